"""The preparation steps of a data set: add, edit, reorder and remove."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QMenu, QWidget

from prognosa_models.data.dataset import Column, Dataset, StepOutcome
from prognosa_models.data.steps import STEPS
from prognosa_models.data.steps.base import BaseStep
from prognosa_models.document.formats import NOT_AVAILABLE, plain
from prognosa_models.messages import InputError, Text, plural, tr
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Runner
from prognosa_widgets.controls import STRETCH, button, column, icon_button, label, row, show_dialog, tell, tip
from prognosa_widgets.forms.checked_form import CheckedForm, OptionsDialog
from prognosa_widgets.forms.offers import Scope
from prognosa_widgets.theme import TIGHT, colours, icon
from prognosa_widgets.workspace import Workspace


def _with_steps(project: Project, data: str, steps: Sequence[BaseStep]) -> Project:
    return project.with_item(Item("data", data), project.plan.data[data].changed(steps=tuple(steps)))


def _outcome_lines(outcome: StepOutcome) -> list[Text]:
    before, after = outcome.rows_before, outcome.rows_after
    if outcome.excludes:
        excluded = plural("{n} row", "{n} rows", before - after)
        lines: list[Text] = [
            tr("Excluded {rows}, leaving {left}. {reason}", rows=excluded, left=after, reason=outcome.description)
        ]
    else:
        lines = [
            outcome.description,
            *[tr("{before} rows become {after}.", before=before, after=after)] * (before != after),
        ]
    return [*lines, *outcome.notes]


class StepList(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._data = workspace, ""
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setSpacing(2)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.add = button(tr("Add a step"), lambda: None, symbol="add")
        self.add.setMenu(menu := QMenu(self.add, toolTipsVisible=True))
        for step in STEPS.values():
            menu.addAction(str(step.title), partial(self._new, step)).setToolTip(tip(step.help))
        self.tools = {
            "edit": icon_button("edit", tr("Edit"), self._edit),
            "up": icon_button("up", tr("Move up"), partial(self._move, -1)),
            "down": icon_button("down", tr("Move down"), partial(self._move, 1)),
            "delete": icon_button("delete", tr("Delete"), self._delete),
        }
        about = label(tr("Steps run in order, and run again when the file is reloaded."), "muted")
        self.setLayout(column(row(self.add, STRETCH, *self.tools.values(), spacing=0), self.list, about, spacing=TIGHT))
        self.list.itemActivated.connect(self._edit)
        self.list.currentRowChanged.connect(self._enable)

    @property
    def _steps(self) -> list[BaseStep]:
        return [*self._workspace.project.plan.data[self._data].steps]

    def show_steps(self, data: str) -> None:
        self._data, prepared, current = data, self._workspace.prepared(data), self.list.currentRow()
        history = prepared.dataset.history if prepared and prepared.dataset else ()
        self.list.clear()
        for at, step in enumerate(self._steps):
            failed = prepared.problem if prepared and at == len(history) else None
            lines = _outcome_lines(history[at]) if at < len(history) else [str(failed)] * bool(failed)
            item = QListWidgetItem("\n".join(map(str, [f"{at + 1}. {step.title}", *lines])), self.list)
            state = "current" if at < len(history) else "failed" if failed else "idle"
            item.setIcon(
                icon(state, {"current": colours().good, "failed": colours().error, "idle": colours().muted}[state])
            )
        self.list.setCurrentRow(min(current, self.list.count() - 1))
        self._enable()

    def _enable(self) -> None:
        at = self.list.currentRow()
        for name, tool in self.tools.items():
            tool.setEnabled({"up": at > 0, "down": 0 <= at < self.list.count() - 1}.get(name, at >= 0))

    def _commit(self, steps: Sequence[BaseStep], description: Text, current: int) -> None:
        self._workspace.edit(
            _with_steps(self._workspace.project, self._data, steps), description, Item("data", self._data)
        )
        self.list.setCurrentRow(current)

    def _move(self, by: int) -> None:
        steps, at = self._steps, self.list.currentRow()
        steps.insert(at + by, steps.pop(at))
        self._commit(steps, tr("Move a step"), at + by)

    def _delete(self) -> None:
        steps, at = self._steps, self.list.currentRow()
        del steps[at]
        self._commit(steps, tr("Delete"), min(at, len(steps) - 1))

    def _new(self, kind: type[BaseStep]) -> None:
        self._open(kind, {}, len(self._steps))

    def _edit(self) -> None:
        step = self._steps[at := self.list.currentRow()]
        self._open(type(step), dict(step), at)

    def _open(self, kind: type[BaseStep], values: Mapping[str, Any], at: int) -> None:
        def commit(project: Project, _step: BaseStep) -> None:
            self._workspace.edit(project, kind.title, Item("data", self._data))
            self.list.setCurrentRow(at)

        ask_for_step(self, self._workspace, self._data, at, kind, values, commit)


def ask_for_step[S: BaseStep](
    parent: QWidget,
    workspace: Workspace,
    data: str,
    at: int,
    kind: type[S],
    values: Mapping[str, Any],
    then: Callable[[Project, S], object],
) -> None:
    """A form for the step at a position, tried as it is filled in. `then` gets the project that has it."""
    steps = workspace.project.plan.data[data].steps

    def trial(step: BaseStep, runner: Runner, progress: Progress) -> list[Text]:
        before = runner.before_step(data, at, progress)
        after = runner.on(_with_steps(runner.project, data, [*steps[:at], step])).dataset(data, progress)
        made = [found for name, found in after.columns.items() if name not in before.columns][:3]
        first = [tr("{name} begins: {values}", name=found.name, values=_first_values(found)) for found in made]
        return [*_outcome_lines(after.history[-1]), *first]

    def commit(step: S) -> None:
        then(_with_steps(workspace.project, data, [*steps[:at], step, *steps[at + 1 :]]), step)

    def show(before: Dataset) -> None:
        form = CheckedForm(kind, values, Scope(workspace, before, data), trial)
        show_dialog(OptionsDialog(parent, kind.title, kind.help, form, tr("OK"), commit))

    def refused(error: InputError) -> None:
        tell(parent, tr("An earlier step must be mended first. {cause}", cause=error.message))

    # The question belongs to an object of its own, so that it cancels none of the parent's.
    workspace.ask(QObject(parent), lambda runner, progress: runner.before_step(data, at, progress), show, refused)


def _first_values(found: Column) -> list[str]:
    rows = range(min(len(found.values), 6))
    return [
        plain(found.values[at]) if found.kind == "continuous" else found.cell_text(at) or NOT_AVAILABLE for at in rows
    ]
