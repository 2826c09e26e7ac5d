"""The Data dock: the variables and the preparation steps of the selected data set."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QMenu, QStackedWidget, QTabWidget

from prognosa_models.data.dataset import Dataset
from prognosa_models.data.variables import Distribution, Variable, distribution
from prognosa_models.messages import tr
from prognosa_models.progress import Progress
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row, say, show_dialog
from prognosa_widgets.docks.steps import StepList
from prognosa_widgets.forms.offers import column_text
from prognosa_widgets.forms.variable_editor import VariableEditor, with_variable
from prognosa_widgets.theme import GAP, TIGHT
from prognosa_widgets.views.variable_list import VariableList
from prognosa_widgets.workspace import Workspace


def _distributions(dataset: Dataset, progress: Progress) -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for name, values in dataset.columns.items():
        progress(len(found) / len(dataset.columns))
        found[name] = distribution(values)
    return found


class DataDock(QStackedWidget):
    def __init__(
        self, workspace: Workspace, reload: Callable[[Path, str], object], choose_file: Callable[[str | None], object]
    ) -> None:
        super().__init__()
        self._workspace, self._name = workspace, ""
        self._dataset: Dataset | None = None
        opener = button(tr("Open data…"), lambda: choose_file(None), symbol="data")
        self.addWidget(
            framed(column(label(tr("No data are open."), "muted"), row(opener, STRETCH), STRETCH, margin=GAP))
        )

        self._title, self._notes = label(role="caption"), label(role="muted")
        self.source = button(tr("Source"), lambda: None, "link", "update")
        self.source.setMenu(menu := QMenu(self.source))
        self.reload = menu.addAction(
            tr("Reload the file…"), lambda: reload(Path(workspace.project.plan.data[self._name].path), self._name)
        )
        menu.addAction(tr("Replace with another file…"), lambda: choose_file(self._name))
        heading = row(self._title, self.source)
        heading.setStretch(0, 1)

        self.variables, self.steps = VariableList(), StepList(workspace)
        self.search = QLineEdit(placeholderText=tr("Find a variable"), clearButtonEnabled=True)
        self.edit = button(tr("Edit…"), self._edit_current, symbol="edit")
        self._waiting, self.decide = label(), button(tr("Decide…"), self._decide)
        self._undecided = framed(line := row(self._waiting, self.decide, margin=GAP), "warning")
        line.setStretch(0, 1)
        self.tabs = QTabWidget()
        self.tabs.addTab(
            framed(column(row(self.search, self.edit), self.variables, self._notes, spacing=TIGHT)), tr("Variables")
        )
        self.tabs.addTab(self.steps, tr("Steps"))
        for page in range(2):
            if widget := self.tabs.widget(page):
                widget.setContentsMargins(0, GAP, 0, 0)
        self.addWidget(framed(column(heading, self._undecided, self.tabs, margin=GAP, spacing=TIGHT)))
        self.search.textChanged.connect(self._list_variables)
        self.variables.activated.connect(self._edit_current)
        self.variables.selectionModel().currentChanged.connect(self._enable)

    def refresh(self) -> None:
        name = self._workspace.selected("data")
        self.setCurrentIndex(name is not None)
        if name is None:
            self._dataset = None
            self._list_variables()
            return
        self._name, project, prepared = name, self._workspace.project, self._workspace.prepared(name)
        spec, dataset = project.plan.data[name], prepared.dataset if prepared else None
        self._title.setText(name)
        self.reload.setEnabled(bool(spec.path))
        self.tabs.setTabText(1, tr("Steps ({count})", count=len(spec.steps)) if spec.steps else tr("Steps"))
        self.steps.show_steps(name)
        say(self._notes, "\n".join(map(str, project.sources[name].notes[:3])))
        undecided = [found.name for found in dataset.columns.values() if found.undecided] if dataset else []
        self._waiting.setText(tr("Cells to check in: {names}", names=undecided))
        self._undecided.setVisible(bool(undecided))
        if dataset is not self._dataset:
            self._dataset = dataset
            self._list_variables()
            if dataset:
                self._workspace.ask(
                    self, lambda _, progress: _distributions(dataset, progress), self.variables.show_distributions
                )

    def _list_variables(self) -> None:
        wanted, columns = self.search.text().casefold(), self._dataset.columns.values() if self._dataset else ()
        self.variables.show_columns([found for found in columns if wanted in column_text(found).casefold()])
        self._enable()

    def _enable(self) -> None:
        self.edit.setEnabled(self.variables.current is not None)

    def _edit_current(self) -> None:
        if current := self.variables.current:
            self.edit_variable(current.name)

    def _decide(self) -> None:
        if self._dataset:
            self.edit_variable(*(found.name for found in self._dataset.columns.values() if found.undecided))

    def edit_variable(self, name: str, *following: str) -> None:
        workspace, data = self._workspace, self._name

        def commit(variable: Variable) -> None:
            if variable != workspace.project.plan.data[data].variables.get(name, Variable()):
                workspace.edit(with_variable(workspace.project, data, name, variable), tr("Edit a variable"))
            if following:
                self.edit_variable(*following)

        editor = show_dialog(VariableEditor(self, workspace, data, name, commit))
        editor.ok.setText(tr("Next variable") if following else tr("OK"))
