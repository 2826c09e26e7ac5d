"""The main window: docks around the selected result. It shows the session and holds no state of its own."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabWidget, QWidget

from prognosa.menus import add_menus, make_actions
from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.dynamic.patient import DynamicPatient
from prognosa_models.analyses.planning.common import Calculator
from prognosa_models.analyses.using.patient import Patient
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.compare import Compare
from prognosa_models.messages import tr
from prognosa_models.modelling.nesting import Twin
from prognosa_models.project.plan import Item
from prognosa_widgets.controls import discard, show_dialog, tip
from prognosa_widgets.docks.data import DataDock
from prognosa_widgets.docks.model import ModelDock
from prognosa_widgets.docks.model_commands import add_twin, fit_of
from prognosa_widgets.docks.project import ProjectDock
from prognosa_widgets.docks.sample_size import SampleSizeDock
from prognosa_widgets.docks.tasks import TasksDock
from prognosa_widgets.forms.analysis_dialog import AnalysisDialog
from prognosa_widgets.forms.live_panel import LivePanel
from prognosa_widgets.forms.patient_panel import PatientPanel
from prognosa_widgets.views.grid import DataView
from prognosa_widgets.views.result import ResultView
from prognosa_widgets.views.welcome import Welcome
from prognosa_widgets.wizards.designs import Design
from prognosa_widgets.wizards.validation import ValidationWizard

if TYPE_CHECKING:
    from prognosa.program import Program


class MainWindow(QMainWindow):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program, self.session = program, program.session
        self.may_close = False
        self._shown: Item | None = None
        self._awaiting_data = False
        self.welcome: Welcome | None = None
        self.data_view, self.result = DataView(self.session), ResultView(self.session, self.edit_analysis)
        self.centre = QStackedWidget()
        self.centre.addWidget(self.data_view)
        self.centre.addWidget(self.result)
        self.centre.setMinimumWidth(480)
        self.setCentralWidget(self.centre)
        self.setAcceptDrops(True)

        self.project, self.tasks = ProjectDock(self.session, self.edit_analysis), TasksDock()
        self.data = DataDock(self.session, program.files.import_data, program.files.choose_data)
        self.model = ModelDock(self.session)
        self.sample_size = SampleSizeDock(self.session)
        self.docks = {
            "project": _dock("project", tr("Project"), self.project),
            "tasks": _dock("tasks", tr("Tasks"), self.tasks),
            "data": _dock("data", tr("Data"), self.data),
            "model": _dock("model", tr("Model"), self.model),
            "sample_size": _dock("sample_size", tr("Sample size"), self.sample_size),
        }
        self.commands = make_actions(self)
        add_menus(self, self.commands)
        if not self.restoreGeometry(program.preferences.layout("geometry")):
            if self.screen().availableSize().height() < 960:
                self.setWindowState(Qt.WindowState.WindowMaximized)
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)) * 0.92)
        self.reset_layout()
        self.restoreState(program.preferences.layout("docks"))
        self.session.changed.connect(self.refresh)
        self.session.jobs.changed.connect(self._show_tasks)
        self.sample_size.judged.connect(lambda: self._show_centre(self.session.selection))
        self.refresh()
        self._show_tasks()

    def reset_layout(self) -> None:
        project, tasks, data, model, sample_size = self.docks.values()
        for dock in self.docks.values():
            dock.setFloating(False)
            side = (
                Qt.DockWidgetArea.LeftDockWidgetArea
                if dock in (project, tasks)
                else Qt.DockWidgetArea.RightDockWidgetArea
            )
            self.addDockWidget(side, dock)
            dock.show()
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.tabifyDockWidget(data, model)
        self.tabifyDockWidget(model, sample_size)
        data.raise_()
        self.resizeDocks([project, model], [215, 385], Qt.Orientation.Horizontal)
        self.resizeDocks([project, tasks], [480, 170], Qt.Orientation.Vertical)

    def refresh(self) -> None:
        session, selection = self.session, self.session.selection
        name = session.path.stem if session.path else tr("Untitled")
        self.setWindowTitle(f"{name}{'*' * session.modified} – Prognosa" if selection or session.path else "Prognosa")
        for dock in (self.project, self.data, self.model, self.sample_size):
            dock.refresh()
        self.commands.refresh()
        for id, steps in (("undo", session.undo_steps), ("redo", session.redo_steps)):
            action = self.commands[id]
            action.setToolTip(
                tip(
                    tr("{name}: {detail}", name=action.text(), detail=steps[-1].description) if steps else action.text()
                )
            )
        self._show_centre(selection)
        self._raise_dock(selection)

    def _show_centre(self, selection: Item | None) -> None:
        if selection is None:
            self.centre.setCurrentWidget(self.welcome or self._make_welcome())
            self.data_view.grid.show_dataset(None)
            return
        if self.welcome:
            discard(self.welcome)
            self.welcome = None
        analysis = {"analysis": selection.name, "model": fit_of(self.session, selection.name)}.get(selection.section)
        if analysis:
            self.result.show_analysis(analysis, analysis == self.sample_size.unfinished)
        else:
            self.data_view.show_data(self.session.selected("data") or "")
        self.centre.setCurrentWidget(self.result if analysis else self.data_view)

    def _raise_dock(self, selection: Item | None) -> None:
        """Bring forward the dock for the next step of the work."""
        session = self.session
        if selection != self._shown and selection:
            self._awaiting_data = selection.section == "data" and session.prepared(selection.name) is None
            options = session.project.plan[selection]
            of_model = options.of_model() if isinstance(options, Analysis) else selection.section == "model"
            self.docks["sample_size" if isinstance(options, Calculator) else "model" if of_model else "data"].raise_()
        self._shown = selection
        if self._awaiting_data and selection and (prepared := session.prepared(selection.name)):
            self._awaiting_data = False
            clean = prepared.dataset and not any(column.undecided for column in prepared.dataset.columns.values())
            if clean and (model := session.selected("model")) and not session.project.plan.model[model].terms:
                self.docks["model"].raise_()

    def _make_welcome(self) -> Welcome:
        welcome = self.welcome = Welcome(self.program.preferences.recent)
        files = self.program.files
        welcome.data_wanted.connect(files.choose_data)
        welcome.paste_wanted.connect(files.paste_data)
        welcome.project_wanted.connect(files.choose_project)
        welcome.size_wanted.connect(self.show_sample_size)
        welcome.file_chosen.connect(files.open)
        welcome.example_chosen.connect(files.open_example)
        welcome.language_chosen.connect(self.program.set_language)
        self.centre.addWidget(welcome)
        return welcome

    def _show_tasks(self) -> None:
        self.tasks.show_tasks(self.session.jobs.listed)

    def new_analysis(self, kind: type[Analysis]) -> None:
        self._ask_options(kind, kind.proposal(self.session.context()), None)

    def edit_analysis(self, name: str) -> None:
        options = self.session.project.plan.analysis[name]
        self._ask_options(type(options), dict(options), name)

    def validate(self, design: Design | None = None, name: str | None = None) -> None:
        show_dialog(
            ValidationWizard(self, self.session, self.session.context(), self.program.files.choose_data, design, name)
        )

    def show_sample_size(self) -> None:
        self.docks["sample_size"].show()
        self.docks["sample_size"].raise_()

    def compare_with_twin(self, *forms: Twin) -> None:
        values, before = Compare.proposal(self.session.context()), {*self.session.project.plan.model}
        twins = [add_twin(self.session, values["model"], form) for form in forms]
        values |= {"reference": twins[0], "others": tuple(twins[1:])}
        show_dialog(AnalysisDialog(self, self.session, Compare, values, None, [t for t in twins if t not in before]))

    def _ask_options(self, kind: type[Analysis], values: dict[str, Any], name: str | None) -> None:
        if issubclass(kind, Validation) and kind is not Compare:
            self.validate(Design(kind, values=values), name)
        elif issubclass(kind, Calculator):
            self.sample_size.start(kind) if name is None else self.session.select(Item("analysis", name))
            self.show_sample_size()
        elif kind is DynamicPatient:
            show_dialog(LivePanel(self, self.session, kind, values, name))
        elif kind is Patient:
            show_dialog(PatientPanel(self, self.session, values, name))
        else:
            show_dialog(AnalysisDialog(self, self.session, kind, values, name))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        for url in reversed(event.mimeData().urls()):
            if url.isLocalFile():
                self.program.files.open(Path(url.toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.program.preferences.put("geometry", self.saveGeometry())
        self.program.preferences.put("docks", self.saveState())
        if self.may_close:
            self.session.changed.disconnect(self.refresh)
            self.session.jobs.changed.disconnect(self._show_tasks)
        else:
            event.ignore()
            self.program.ask_to_quit()


def _dock(id: str, title: str, content: QWidget) -> QDockWidget:
    dock = QDockWidget(title)
    dock.setObjectName(id)
    dock.setWidget(content)
    return dock
