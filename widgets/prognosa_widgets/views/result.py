"""The selected analysis: its state, and its result."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from prognosa_models.messages import Text, tr
from prognosa_models.options import shown_fields
from prognosa_models.project.plan import Item
from prognosa_models.project.presentation import FigureEdit
from prognosa_models.project.project import Stored
from prognosa_widgets.controls import STRETCH, button, column, discard, framed, label, row, scrolling, set_role
from prognosa_widgets.theme import GAP, WIDE
from prognosa_widgets.views.document import DocumentView
from prognosa_widgets.workspace import Workspace


class ResultView(QFrame):
    def __init__(self, workspace: Workspace, edit_options: Callable[[str], object]) -> None:
        super().__init__()
        self._workspace = workspace
        self._name = ""
        self._stored: Stored | None = None
        self._edits: list[FigureEdit] = []
        self.view: DocumentView | None = None
        self.setProperty("role", "page")
        self.message, self._place = label(), label(role="muted")
        self.rerun = button(tr("Run"), lambda: workspace.run(self._name), "primary")
        self.options = button(tr("Options…"), lambda: edit_options(self._name), "link", "edit")
        self.remedy = button("", self._apply_remedy, "primary")
        self.banner = framed(line := row(self.message, self.rerun, self.remedy, margin=GAP))
        line.setStretch(0, 1)
        heading = row(self._place, self.options)
        heading.setStretch(0, 1)
        self._content = column()
        page = self._page = framed(column(heading, self._content, STRETCH, spacing=0), "page")
        page.setContentsMargins(WIDE + GAP, GAP, WIDE, WIDE)
        self.area = scrolling(page)
        self.setLayout(column(self.banner, self.area, spacing=0))

    def _apply_remedy(self) -> None:
        if (failure := self._workspace.failure(self._name)) and failure.remedy:
            self._workspace.apply(failure.remedy)

    def show_analysis(self, name: str, unfinished: bool = False) -> None:
        """`unfinished` is for an analysis whose options are being typed, and are not yet usable."""
        project = self._workspace.project
        stored, edits = project.results.get(name), [e for e in project.plan.figures.edits if e.analysis == name]
        if stored is not self._stored or edits != self._edits:
            # After a change to a figure, the page stays where it was.
            self._page.setMinimumHeight(self._page.height() * (stored is self._stored))
            if self.view:
                discard(self.view)
            self.view = DocumentView(project.document(name), self._workspace) if stored else None
            if self.view:
                self._content.addWidget(self.view)
            if stored is not self._stored:
                self.area.verticalScrollBar().setValue(0)
        self._name, self._stored, self._edits = name, stored, edits
        state: str = "unfinished" if unfinished else self._workspace.state(name)
        needs = [item.name for item in project.plan.needs(Item("analysis", name))]
        # An analysis of a model names the model's data first, and then any others that it is applied to.
        self._place.setText(" › ".join(dict.fromkeys(filter(None, (self._workspace.selected("data"), *needs, name)))))
        self.options.setVisible(len(shown_fields(type(project.plan.analysis[name]))) > 1)
        failure = self._workspace.failure(name) if state == "failed" else None
        self.remedy.setText(str(failure.remedy.label) if failure and failure.remedy else "")
        self.remedy.setVisible(bool(self.remedy.text()))
        banners: dict[str, tuple[str, Text]] = {
            "outdated": ("warning", tr("Outdated: the data or the options have changed since this was computed.")),
            "unfinished": ("warning", tr("This is for earlier values. Complete or correct those in the panel.")),
            "running": ("notice", tr("Running…")),
            "failed": ("error", failure.message if failure else ""),
            "idle": ("notice", tr("This has not been run yet.")),
        }
        role, text = banners.get(state, ("", ""))
        set_role(self.banner, role)
        self.message.setText(str(text))
        self.banner.setVisible(state != "current")
        self.rerun.setVisible(state in ("outdated", "idle"))
        self.rerun.setText(tr("Run again") if stored else tr("Run"))
        if self.view:
            # Numbers that no longer hold are greyed, and can be neither copied nor saved.
            self.view.analysis = name
            self.view.setEnabled(state == "current")
