"""The validation wizard: choose the settings, then see what will run."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from prognosa_models.analyses.bootstrap import Bootstrap
from prognosa_models.messages import tr
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row
from prognosa_widgets.forms.checked_form import analysis_form
from prognosa_widgets.theme import WIDE
from prognosa_widgets.workspace import Workspace


class ValidationWizard(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, values: Mapping[str, Any], name: str | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Validate a model"))
        self.checked = analysis_form(workspace, Bootstrap, values)
        self._step, self.summary = label(role="muted", wrap=False), label()
        self._pages = QStackedWidget()
        self._pages.addWidget(framed(column(label(Bootstrap.title, "heading"), label(Bootstrap.help), self.checked)))
        self._pages.addWidget(framed(column(label(tr("What will run"), "heading"), self.summary, STRETCH)))
        self.back = button(tr("Back"), lambda: self._turn(-1))
        self.next = button("", lambda: self._turn(1), "primary")
        self.next.setDefault(True)
        buttons = row(self._step, STRETCH, button(tr("Cancel"), self.reject), self.back, self.next)
        self.setLayout(column(self._pages, buttons, margin=WIDE))
        self.checked.judged.connect(self._update)
        self.accepted.connect(lambda: workspace.analyse(self.checked.options, name))
        self._update()
        self.resize(620, 460)

    def _turn(self, by: int) -> None:
        if (page := self._pages.currentIndex() + by) == self._pages.count():
            self.accept()
        else:
            self._pages.setCurrentIndex(page)
            self._update()

    def _update(self) -> None:
        page, options = self._pages.currentIndex() + 1, self.checked.options
        self._step.setText(tr("Step {step} of {steps}", step=page, steps=self._pages.count()))
        self.back.setEnabled(page > 1)
        self.next.setText(tr("Run") if page == self._pages.count() else tr("Next"))
        self.next.setEnabled(options is not None)
        steps = enumerate(options.outline() if options else (), 1)
        self.summary.setText("\n\n".join(f"{number}. {step}" for number, step in steps) or self.checked.problem.text())
