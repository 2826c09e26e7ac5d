"""Opening and saving, always in the background and never at the cost of unsaved work."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QApplication, QWidget

from prognosa.jobs import Job
from prognosa.preferences import Preferences
from prognosa.recovery import Autosave
from prognosa.session import Session
from prognosa_models.analyses.sharing.model_file import SharedModel
from prognosa_models.data.preparing import DataSpec
from prognosa_models.data.reading import SUFFIXES, read_pasted, read_source
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.files import file_name, free_path
from prognosa_models.messages import Text, msg, tr
from prognosa_models.modelling import model_file
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.progress import Progress
from prognosa_models.project.archive import SUFFIX, ChangedOnDiskError, checksum_of, open_project, save_project
from prognosa_models.project.examples import load_example
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project
from prognosa_models.project.runner import load_plan
from prognosa_widgets.controls import choose_to_open, choose_to_save, show_dialog, tell
from prognosa_widgets.docks.model_commands import model_name
from prognosa_widgets.wizards.importing import ImportWizard

Then = Callable[[], object]


class FileCommands:
    def __init__(
        self, parent: Callable[[], QWidget], session: Session, preferences: Preferences, autosave: Autosave
    ) -> None:
        """`parent` gives the window of the moment, which a change of language replaces."""
        self._parent, self._session, self._preferences, self._autosave = parent, session, preferences, autosave
        self._saving: tuple[Job, object, Path] | None = None

    def _job(self, title: Text, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        self._session.jobs.add(Job("files", title, work, done, self._session.trouble.emit))

    def _used(self, path: Path) -> None:
        self._session.folder = path.parent
        self._preferences.remember(path)

    def after_saving_changes(self, then: Then) -> None:
        if self._session.modified:
            answers = (tr("Save"), partial(self.save, then)), (tr("Don't save"), then)
            tell(self._parent(), tr("Save the changes to this project first?"), *answers)
        else:
            then()

    def new(self) -> None:
        self.after_saving_changes(lambda: self._session.reset(Project(), None))

    def choose_project(self) -> None:
        kinds = tr("Projects, plans and model files") + f" (*{SUFFIX} *.toml *{model_file.SUFFIX})"
        if path := choose_to_open(self._parent(), tr("Open project"), self._session.folder, kinds):
            self.open(path)

    def choose_data(self, replacing: str | None = None) -> None:
        kinds = tr("Data files") + f" (*{' *'.join(SUFFIXES)});;" + tr("All files") + " (*)"
        if path := choose_to_open(self._parent(), tr("Open data"), self._session.folder, kinds):
            self.import_data(path, replacing)

    def choose_model(self) -> None:
        kinds = tr("Model file") + f" (*{model_file.SUFFIX})"
        if path := choose_to_open(self._parent(), tr("Open a model file"), self._session.folder, kinds):
            self._open_model(path)

    def _open_model(self, path: Path) -> None:
        """Into the open project, with the card that describes it."""
        session, opening = self._session, self._session.opening

        def done(recipe: AnyRecipe) -> None:
            if session.opening is opening:
                self._used(path)
                item = Item("model", session.project.plan.free_name("model", path.stem))
                session.edit(session.project.with_item(item, recipe), tr("Open a model file"), item)
                session.analyse(SharedModel(model=item.name))

        self._job(msg("Opening {name}", name=path.name), lambda _: model_file.open_model(path), done)

    def paste_data(self) -> None:
        if text := QApplication.clipboard().text():
            self.import_data(text)
        else:
            tell(self._parent(), tr("The clipboard holds no table. Copy the cells with their headings first."))

    def open(self, path: Path) -> None:
        """A project, a plan, a model file or a data file."""
        if path.suffix.lower() == SUFFIX:
            checksums: list[str] = []

            def work(progress: Progress) -> Project:
                # First, so that a save by someone else meanwhile counts as a change.
                checksums.append(checksum_of(path))
                return open_project(path, progress)

            self._load(path.name, work, path.absolute(), partial(self._used, path), checksums=checksums)
        elif path.suffix.lower() == ".toml":
            self._load(path.name, partial(load_plan, path), None, opened=partial(self._planned, path))
        elif path.suffix.lower() == model_file.SUFFIX:
            self._open_model(path)
        else:
            self.import_data(path)

    def open_example(self, id: str) -> None:
        self._load(msg("the example"), partial(load_example, id), None, opened=self._planned)

    def _planned(self, path: Path | None = None) -> None:
        if path:
            self._used(path)
        self._session.run(*self._session.due)

    def _load(
        self,
        name: Text,
        work: Callable[[Progress], Project],
        path: Path | None,
        opened: Then,
        saved: bool = True,
        checksums: Sequence[str] = (),
    ) -> None:
        def begin() -> None:
            plan = self._session.project.plan

            def done(project: Project) -> None:
                def adopt() -> None:
                    self._session.reset(project, path, saved and path is not None, checksums)
                    opened()
                    self._session.changed.emit()

                # The user may have gone on editing while the file was being read.
                adopt() if self._session.project.plan is plan else self.after_saving_changes(adopt)

            self._job(msg("Opening {name}", name=name), work, done)

        self.after_saving_changes(begin)

    def offer_recovery(self, otherwise: Then) -> None:
        if (orphan := self._autosave.orphan()) is None:
            otherwise()
            return

        def recover() -> None:
            work, opened = partial(open_project, orphan.path), partial(self._autosave.take_over, orphan)
            self._load(msg("the recovered project"), work, orphan.origin, opened, False, orphan.checksums)

        def give_up() -> None:
            orphan.remove()
            self.offer_recovery(otherwise)

        text = tr(
            "Prognosa did not close normally. Unsaved work on “{name}” from {time} can be recovered.",
            name=orphan.origin.stem if orphan.origin else tr("Untitled"),
            time=orphan.saved.strftime("%Y-%m-%d %H:%M"),
        )
        box = tell(self._parent(), text, (tr("Recover"), recover), (tr("Discard"), give_up))
        box.rejected.connect(otherwise)

    def import_data(self, origin: Path | str, replacing: str | None = None) -> None:
        """From a file or pasted text. A data set that is replaced keeps its settings, steps and models."""
        old = self._session.project.plan.data[replacing] if replacing else DataSpec()
        same = isinstance(origin, Path) and str(origin) == old.path
        options = ReadOptions(**{name: getattr(old, name) for name in ReadOptions.model_fields if same})

        def read(chosen: ReadOptions) -> None:
            name = origin.name if isinstance(origin, Path) else tr("Pasted data")
            work = (
                partial(read_source, origin, chosen)
                if isinstance(origin, Path)
                else partial(read_pasted, origin, chosen)
            )
            opening = self._session.opening

            def done(source: Source) -> None:
                if self._session.opening is opening:
                    self._imported(origin, chosen, replacing, source)

            self._job(msg("Reading {name}", name=name), work, done)

        show_dialog(ImportWizard(self._parent(), self._session, origin, options, read))

    def _imported(self, origin: Path | str, options: ReadOptions, replacing: str | None, source: Source) -> None:
        project = self._session.project
        plan, path = project.plan, str(origin.absolute()) if isinstance(origin, Path) else ""
        name = replacing or plan.free_name("data", Path(path).stem if path else tr("Pasted data"))
        spec = plan.data.get(name, DataSpec()).changed(path=path, **dict(options))
        project = project.with_item(Item("data", name), spec, source)
        if not plan.data and not plan.model:
            project = project.with_item(Item("model", model_name(plan)), CoxRecipe(data=name))
        if path:
            self._used(Path(path))
        self._session.edit(project, tr("Import data"), Item("data", name))

    @property
    def _path(self) -> Path | None:
        """A “Save as” counts from its start, or Save would meanwhile write over the file that was to be left."""
        job, opening, path = self._saving or (None, None, None)
        under_way = job and job in self._session.jobs.listed and opening is self._session.opening
        return path if under_way else self._session.path

    def save(self, then: Then | None = None) -> None:
        self._write(path, then) if (path := self._path) else self.save_as(then)

    def save_as(self, then: Then | None = None) -> None:
        session = self._session
        proposal = self._path or session.folder / (file_name(next(iter(session.project.plan.data), "project")) + SUFFIX)
        choose_to_save(self._parent(), proposal, {SUFFIX: tr("Prognosa project")}, lambda path: self._write(path, then))

    def _write(self, path: Path, then: Then | None, replace: bool = False) -> None:
        session, project, opening = self._session, self._session.project, self._session.opening
        # The user has already been asked about any other file.
        checksums, guarded = session.checksums, path == self._path and not replace

        def work(progress: Progress) -> None:
            # Here, because a save that is cancelled too late has been made all the same.
            checksums.append(save_project(project, path, progress, checksums if guarded else None))

        def done(_: None) -> None:
            self._used(path)
            if session.opening is opening:
                session.path, session.saved = path, project
                session.changed.emit()
                if then:
                    # Edits made during the save must not go with the project.
                    then() if session.project.plan is project.plan else self.after_saving_changes(then)

        def failed(error: Exception) -> None:
            if not isinstance(error, ChangedOnDiskError) or session.opening is not opening:
                session.trouble.emit(error)
                return
            text = tr(
                "{cause}\n\nKeep both saves your work as “{copy}”. Replacing the file loses the other changes.",
                cause=error.message,
                copy=(copy := free_path(path)).name,
            )
            answers = (
                (tr("Keep both"), lambda: self._write(free_path(copy), then)),
                (tr("Replace it"), partial(self._write, path, then, True)),
            )
            tell(self._parent(), text, *answers)

        job = Job("files", msg("Saving {name}", name=path.name), work, done, failed)
        self._saving = session.jobs.add(job), opening, path
