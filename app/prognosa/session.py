"""The open project: its value, its undo history, the selection, and the jobs that compute its results."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import shiboken6
from PySide6.QtCore import QObject, Signal

from prognosa.jobs import Job, Jobs
from prognosa_models.analyses.base import Analysis, Context
from prognosa_models.messages import InputError, Remedy, Text
from prognosa_models.modelling.kinds import revised
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project, Stored
from prognosa_models.project.runner import Prepared, Runner
from prognosa_widgets.docks.model_commands import fit_of
from prognosa_widgets.workspace import State

_UNDO_STEPS = 200


@dataclass(frozen=True, eq=False)
class Step:
    project: Project
    selection: Item | None
    description: Text


class Session(QObject):
    """Implements `Workspace`."""

    changed = Signal()
    replaced = Signal()
    trouble = Signal(Exception)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.jobs = folder, Jobs()
        self.jobs.changed.connect(self._jobs_changed)
        self._running: dict[str, Job] = {}
        self.reset(Project(), None)

    def reset(self, project: Project, path: Path | None, saved: bool = True, checksums: Iterable[str] = ()) -> None:
        """Another project takes the place of this one."""
        self.replaced.emit()
        self.jobs.cancel(lambda job: job.lane not in ("files", "warm-up"))
        self.project, self.path = project, path
        self.checksums = [*checksums]
        """Of the file as it was opened, and as it was saved each time. Any other content is someone else's work."""
        self.selection: Item | None = None
        self._last_model = ""
        self.opening = object()
        """Changes when another project is opened, for jobs that outlast this one."""
        self.saved = project if saved else None
        self.undo_steps: list[Step] = []
        self.redo_steps: list[Step] = []
        self._typing: object = None
        self.drafts: dict[type[Analysis], dict[str, Any]] = {}
        self._runner = Runner(project)
        self._prepared: dict[str, Prepared] = {}
        self._preparing: dict[str, str] = {}
        self._data_jobs: WeakValueDictionary[str, Job] = WeakValueDictionary()
        self._failures: dict[str, InputError] = {}
        items = [*project.plan.items()]
        self._adopt(project, next((item for item in items if item.section == "analysis"), items[0] if items else None))

    @property
    def modified(self) -> bool:
        return self.project is not self.saved and bool(
            self.project.plan.data or self.project.plan.analysis or self.path
        )

    def edit(self, project: Project, description: Text, select: Item | None = None, typing: object = None) -> None:
        if typing is None or typing != self._typing:
            self.undo_steps = [*self.undo_steps[1 - _UNDO_STEPS :], Step(self.project, self.selection, description)]
        self.redo_steps, self._typing = [], typing
        self._adopt(project, select or self.selection)

    def undo(self) -> None:
        self._travel(self.undo_steps, self.redo_steps)

    def redo(self) -> None:
        self._travel(self.redo_steps, self.undo_steps)

    def _travel(self, origin: list[Step], way_back: list[Step]) -> None:
        if origin:
            step, self._typing = origin.pop(), None
            way_back.append(Step(self.project, self.selection, step.description))
            self._adopt(step.project.with_results_of(self.project), step.selection)

    def _adopt(self, project: Project, selection: Item | None) -> None:
        self._leave()
        while selection and selection not in project.plan:
            selection = next(iter(self.project.plan.needs(selection)), None) if selection in self.project.plan else None
        self.project, self.selection = project, selection or next(project.plan.items(), None)
        self._runner = self._runner.on(project)
        wanted = {project.key(Item("analysis", name)) for name in project.plan.analysis}
        for job in [job for key, job in self._running.items() if key not in wanted]:
            job.cancel()
        self._prepared = {name: prepared for name, prepared in self._prepared.items() if name in project.plan.data}
        before, self._preparing = self._preparing, {name: project.key(Item("data", name)) for name in project.plan.data}
        for name, key in self._preparing.items():
            if before.get(name) != key:
                self.jobs.cancel(partial(operator.is_, self._data_jobs.get(name)))
                work, done = partial(self._runner.as_far_as_possible, name), partial(self._data_ready, name, key)
                # In turn: side by side they would leave the window little of the interpreter.
                self._data_jobs[name] = self.jobs.add(Job("data", "", work, done, self.trouble.emit))
        self.changed.emit()

    def _data_ready(self, name: str, key: str, prepared: Prepared) -> None:
        if self._preparing.get(name) == key:
            self._prepared[name] = prepared
            self.changed.emit()

    def prepared(self, data: str) -> Prepared | None:
        return self._prepared.get(data)

    def _leave(self) -> None:
        if self.selection and self.selection.section != "data" and self.selection in self.project.plan:
            self._last_model = self.selected("model") or self._last_model

    def select(self, item: Item | None) -> None:
        if item != self.selection:
            self._leave()
            self.selection = item
            self.changed.emit()

    def selected(self, section: Literal["data", "model"]) -> str | None:
        plan, item = self.project.plan, self.selection
        while item and item.section != section:
            item = next(iter(plan.needs(item)), None) if item.section != "data" else None
        if item is None and section == "model" and (data := self.selected("data")):
            return next((name for name, recipe in reversed(plan.model.items()) if recipe.data == data), None)
        return item.name if item else None

    def context(self) -> Context:
        plan, model = self.project.plan, self.selected("model")
        # A model from a file has no data of its own.
        data = self.selected("data") or (next(reversed(plan.data), "") if model else "")
        # Data without a model of their own are most likely there for the latest one to be tried on.
        if model is None or (not plan.model[model].terms and self.selection == ("data", data)):
            latest = (self._last_model, *reversed(plan.model))
            model = next((name for name in latest if name in plan.model and plan.model[name].terms), model)
        datasets = {name: (ready.dataset if (ready := self.prepared(name)) else None) for name in plan.data}
        analyses = dict(sorted(plan.analysis.items(), key=lambda entry: self.selection == ("analysis", entry[0])))
        return Context(
            data, datasets.get(data), model, plan.model.get(model or ""), datasets, plan.model, analyses, plan.data
        )

    def state(self, analysis: str) -> State:
        key = self.project.key(Item("analysis", analysis))
        if key in self._running:
            return "running"
        if self.project.is_current(analysis):
            return "current"
        return "failed" if key in self._failures else "outdated" if analysis in self.project.results else "idle"

    def failure(self, analysis: str) -> InputError | None:
        return self._failures.get(self.project.key(Item("analysis", analysis))) if analysis else None

    @property
    def due(self) -> list[str]:
        """The analyses that have no current result and are not on their way to one."""
        return [name for name in self.project.plan.analysis if self.state(name) in ("outdated", "idle", "failed")]

    def analyse(self, options: Analysis, name: str | None = None) -> None:
        plan = self.project.plan
        item = Item("analysis", name or plan.free_name("analysis", str(options.title)))
        if item in plan and plan[item] == options:
            self.select(item)
        else:
            self.edit(self.project.with_item(item, options), options.title, item)
        if not self.project.is_current(item.name):
            self.run(item.name)

    def apply(self, remedy: Remedy) -> None:
        if (model := self.selected("model")) is None:
            return
        recipe = revised(self.project.plan.model[model], **remedy.changes)
        self.edit(self.project.with_item(Item("model", model), recipe), remedy.label)
        self.run(*(name for name in self.due if name == fit_of(self, model) or self.selection == ("analysis", name)))

    def run(self, *analyses: str) -> None:
        for name in analyses:
            if (key := self.project.key(Item("analysis", name))) not in self._running:
                self._failures.pop(key, None)
                job = Job("analyses", name, partial(self._runner.run, name), self._computed, partial(self._failed, key))
                self._running[key] = self.jobs.add(job)
        self.changed.emit()

    def after_analyses[T](
        self, title: Text, work: Callable[[Runner, Progress], T], done: Callable[[T], object]
    ) -> None:
        """On the project as it is once those that are running have ended."""
        self.jobs.add(
            Job(
                "analyses",
                title,
                lambda progress: work(self._runner.on(self.project), progress),
                done,
                self.trouble.emit,
            )
        )

    def _computed(self, stored: Stored) -> None:
        # Results are not edits: undo goes back past them, and keeps those that still hold.
        self.project = self.project.with_result(stored)

    def _failed(self, key: str, error: Exception) -> None:
        if isinstance(error, InputError):
            self._failures[key] = error.with_traceback(None)
        else:
            self._failures[key] = InputError("An unexpected error stopped this analysis.")
            self.trouble.emit(error)

    def _jobs_changed(self) -> None:
        running = {key: job for key, job in self._running.items() if job in self.jobs.all and not job.cancelled}
        if len(running) < len(self._running):
            self._running = running
            self.changed.emit()

    def ask[T](
        self,
        owner: QObject,
        work: Callable[[Runner, Progress], T],
        done: Callable[[T], object],
        refused: Callable[[InputError], object] | None = None,
        title: Text = "",
    ) -> None:
        def answered(value: T) -> None:
            if shiboken6.isValid(owner):
                done(value)

        def failed(error: Exception) -> None:
            if not refused or not isinstance(error, InputError):
                self.trouble.emit(error)
            elif shiboken6.isValid(owner):
                refused(error)

        lane = "files" if title else id(owner)
        if not title:
            self.jobs.cancel(lambda job: job.lane == lane)
        job = Job(lane, title, partial(work, self._runner.on(self.project)), answered, failed)
        if not title:
            owner.destroyed.connect(job.cancel)
        self.jobs.add(job)
