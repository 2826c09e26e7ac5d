"""The validation wizard: choose a design, fill in its pages, then see what will run."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from prognosa_models.analyses.base import Context
from prognosa_models.analyses.validation.common import MEASURES, PREDICTORS, TIMING, Validation
from prognosa_models.analyses.validation.new_data import FromOutside
from prognosa_models.messages import Text, msg, tr
from prognosa_models.options import shown_fields
from prognosa_widgets.controls import STRETCH, button, column, discard, framed, label, row, say
from prognosa_widgets.forms.checked_form import CheckedForm, analysis_form
from prognosa_widgets.theme import GAP, WIDE
from prognosa_widgets.wizards.designs import Design, DesignPage
from prognosa_widgets.workspace import Workspace

_STAGES = {
    range(-1, PREDICTORS): msg("patients and outcome"),
    range(PREDICTORS, TIMING): msg("predictions"),
    range(TIMING, MEASURES + 1): msg("what to measure"),
}


class ValidationWizard(QDialog):
    """With a design it starts on that design's first page, and `name` is an analysis to change."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        context: Context,
        open_data: Callable[[], object],
        design: Design | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Validate a model"))
        self._workspace, self._context = workspace, context
        self._design: Design | None = None
        self._new = name is None
        self._stages: list[range | None] = [None]
        self._form: CheckedForm | None = None
        self._first = self._page = int(design is not None)
        self.choice = DesignPage(context, partial(self._leave_for, open_data))
        self._title, self._help, self._step = label(role="heading"), label(), label(role="muted", wrap=False)
        self.summary, self._outlook, self._problem = label(), label(), label(role="error")
        self._notice = framed(column(self._outlook, margin=GAP), "notice")
        self._place = column(self._title, self._help)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.choice)
        self._pages.addWidget(framed(self._place))
        self._pages.addWidget(
            framed(column(label(tr("What will run"), "heading"), self.summary, STRETCH, self._problem, self._notice))
        )
        self.back = button(tr("Back"), lambda: self._turn(-1))
        self.next = button("", lambda: self._turn(1), "primary")
        self.next.setDefault(True)
        buttons = row(self._step, STRETCH, button(tr("Cancel"), self.reject), self.back, self.next)
        self.setLayout(column(self._pages, buttons, margin=WIDE))
        self.choice.chosen.connect(self._update)
        self.accepted.connect(lambda: workspace.analyse(self.checked.options, name))
        self.finished.connect(self._keep_draft)
        if design:
            self._adopt(design, {})
        self._turn(0)
        self.resize(940, 630)

    @property
    def checked(self) -> CheckedForm:
        assert self._form
        return self._form

    def _keep_draft(self, accepted: int) -> None:
        """An equation is long to type, and mending the data means leaving the wizard."""
        if self._design and issubclass(self._design.kind, FromOutside) and self._new:
            self._workspace.drafts[self._design.kind] = {} if accepted else self.checked.form.values()

    def _leave_for(self, task: Callable[[], object]) -> None:
        self.reject()
        task()

    def _adopt(self, design: Design, proposal: Mapping[str, Any]) -> None:
        if self._form:
            discard(self._form)
        self._design, self._stages = design, _stages(design.kind)
        values, draft = {**proposal, **design.values}, self._workspace.drafts.get(design.kind, {})
        resumed = self._new and draft and draft["data"] == values.get("data")
        self._form = analysis_form(self._workspace, design.kind, draft if resumed else values)
        self._form.judged.connect(self._update)
        self._place.addWidget(self._form, 1)

    def _turn(self, by: int) -> None:
        if not self._page and by and (design := self.choice.design) and design is not self._design:
            self._adopt(design, design.kind.proposal(self._context))
        self._page += by
        if self._page > len(self._stages) + 1:
            self.accept()
            return
        self._pages.setCurrentIndex(min(self._page, 1) + (self._page > len(self._stages)))
        if self._design and self._page:
            stage, kind = [*self._stages, None][self._page - 1], self._design.kind
            title: Text = self._design.title or kind.title
            self._title.setText(tr("{name}: {detail}", name=title, detail=_STAGES[stage]) if stage else str(title))
            say(self._help, (self._design.help or kind.help) if self._page == 1 else None)
            self.checked.show_stage(stage)
        self._update()

    def _update(self) -> None:
        choosing, design = not self._page, self.choice.design
        pages = len(_stages(design.kind) if choosing and design else self._stages) + 2
        self._step.setText(tr("Step {step} of {steps}", step=self._page + 1 - self._first, steps=pages - self._first))
        self.back.setEnabled(self._page > self._first)
        self.next.setText(tr("Run") if self._page == pages - 1 else tr("Next"))
        self.next.setEnabled(design is not None if choosing else self.checked.passable)
        if not choosing:
            options, error = self.checked.options, self.checked.error
            steps = enumerate(options.outline() if options else (), 1)
            self.summary.setText("\n\n".join(f"{number}. {step}" for number, step in steps))
            say(self._problem, error.message if error else None)
            self._outlook.setText(self.checked.outlook.text())
            self._notice.setVisible(bool(self._outlook.text()))


def _stages(kind: type[Validation]) -> list[range | None]:
    """None is a page with every field."""
    return [*_STAGES] if any(shown.stage == PREDICTORS for shown in shown_fields(kind).values()) else [None]
