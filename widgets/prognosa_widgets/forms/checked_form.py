"""A form that tries its options in the background, so that a problem shows before Run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QDialog, QWidget

from prognosa_models.analyses.base import Analysis
from prognosa_models.messages import InputError, Text, tr
from prognosa_models.options import Options
from prognosa_models.progress import Progress
from prognosa_models.project.runner import Runner
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row, say, scrolling
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.forms.offers import Scope
from prognosa_widgets.theme import GAP, WIDE
from prognosa_widgets.workspace import Workspace

_TALLEST = 690
Trial = Callable[[Any, Runner, Progress], Sequence[Text]]
"""Raises `InputError`, or says what the options would do."""


class CheckedForm(QWidget):
    judged = Signal()

    def __init__(self, options: type[Options], values: Mapping[str, Any], scope: Scope, trial: Trial) -> None:
        super().__init__()
        self._workspace, self._trial = scope.workspace, trial
        self.options: Any = None
        """None while there is a known problem."""
        self.error: InputError | None = None
        self._lines: Sequence[Text] = ()
        self._prompt = False
        self._beside: InputError | None = None
        self.form = OptionsForm(options, scope)
        self.problem, self.outlook = label(role="error"), label()
        self._outlook_frame = framed(column(self.outlook, margin=GAP), "notice")
        content = framed(column(self.form, STRETCH))
        content.setContentsMargins(0, 0, GAP, 0)
        self.area = scrolling(content)
        self.setLayout(column(self.area, self.problem, self._outlook_frame))
        self.area.verticalScrollBar().valueChanged.connect(self._repeat_problem)
        self.area.verticalScrollBar().rangeChanged.connect(self._repeat_problem)
        self._unfolding = False
        self.form.unfolded.connect(self._unfolded)
        self.area.verticalScrollBar().rangeChanged.connect(self._show_unfolded)
        self.area.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.form.load(values)
        self.form.edited.connect(self._try)
        self._try()

    def _try(self, edited: str = "") -> None:
        self._unfolding &= not edited
        try:
            options = self.options = self.form.validated()
        except InputError as error:
            self._workspace.ask(self, lambda *_: None, lambda _: None)
            # A field that the user has yet to reach is not a mistake.
            self._judge(None, (), error, error.field != edited and not self.form.values().get(error.field or ""))
            return
        self._judge(options, (), None)
        self._workspace.ask(
            self,
            lambda runner, progress: self._trial(options, runner, progress),
            lambda lines: self._judge(options, lines, None),
            lambda error: self._judge(None, (), error),
        )

    def _judge(self, options: Any, lines: Sequence[Text], error: InputError | None, prompt: bool = False) -> None:
        self.options, self.error, self._lines, self._prompt = options, error, lines, prompt
        if error and self.form.is_ahead(error.field):
            error = None
        elif error and prompt and (field := self.form.fields.get(error.field or "")):
            error, lines = None, [tr("Still to fill in: {name}", name=field.shown.label)]
        beside_field = self.form.show_problem(error)
        say(self.problem, error.message if error and not beside_field else None)
        self._beside = error if beside_field else None
        QTimer.singleShot(0, self, self._repeat_problem)
        self.outlook.setText("\n".join(map(str, lines)))
        self._outlook_frame.setVisible(bool(lines))
        self.judged.emit()

    def _repeat_problem(self) -> None:
        """Where its field has scrolled out of sight, a button that cannot be pressed would have no reason."""
        if self._beside and self.isVisible():
            field = self.form.fields[self._beside.field or ""]
            seen = not (field.problem if field.problem.isVisible() else field.cell).visibleRegion().isEmpty()
            say(self.problem, None if seen else self._beside.message)

    def _unfolded(self) -> None:
        self._unfolding = True

    def _show_unfolded(self) -> None:
        """The form takes several rounds of layout to grow. The view follows until the user scrolls or edits."""
        if self._unfolding:
            self.area.verticalScrollBar().setValue(self.form.more.y())

    def _scrolled(self, value: int) -> None:
        self._unfolding &= value == min(self.form.more.y(), self.area.verticalScrollBar().maximum())

    def show_stage(self, stage: range | None) -> None:
        self.form.show_stage(stage)
        self._judge(self.options, self._lines, self.error, self._prompt)

    @property
    def passable(self) -> bool:
        """Whether nothing is known to be wrong on this page or before it."""
        return self.error is None or self.form.is_ahead(self.error.field)


class OptionsDialog(QDialog):
    def __init__(
        self, parent: QWidget, title: Text, help: Text, form: CheckedForm, verb: Text, then: Callable[[Any], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(str(title))
        self.checked = form
        self.go = button(verb, self.accept, "primary")
        self.go.setDefault(True)
        self.buttons = row(STRETCH, button(tr("Cancel"), self.reject), self.go)
        self.setLayout(column(label(title, "heading"), label(help), form, self.buttons, margin=WIDE))
        form.area.verticalScrollBar().rangeChanged.connect(self._grow)
        form.judged.connect(self._update)
        self.accepted.connect(lambda: then(form.options))
        self._update()
        self.resize(620, min(form.form.heightForWidth(570) + 230, _TALLEST))

    def _grow(self, _least: int, hidden: int) -> None:
        """For fields that have appeared since it opened."""
        room = self.screen().availableGeometry()
        if (height := min(self.height() + hidden, _TALLEST, room.height() - 40)) > self.height():
            self.resize(self.width(), height)
            self.move(self.x(), max(room.top(), min(self.y(), room.bottom() - self.frameGeometry().height())))

    def _update(self) -> None:
        self.go.setEnabled(self.checked.options is not None)


def analysis_form(workspace: Workspace, kind: type[Analysis], values: Mapping[str, Any]) -> CheckedForm:
    return CheckedForm(
        kind, values, Scope(workspace), lambda options, runner, progress: options.check(runner, progress)
    )
