"""The Predict panel, which asks for the value of each of a model's predictors."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QFormLayout, QWidget

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.using.horizons import settled_horizons
from prognosa_models.analyses.using.patient import Patient, questions
from prognosa_models.document.plots import shortened, with_unit
from prognosa_models.messages import tr
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.portable import Portable
from prognosa_models.modelling.terms import FixedTerm
from prognosa_widgets.controls import label
from prognosa_widgets.forms.editors import ChoiceEditor, TextEditor
from prognosa_widgets.forms.live_panel import LivePanel
from prognosa_widgets.workspace import Workspace


def _asked(portable: Portable, given: list[str]) -> tuple[FittedModel, list[FixedTerm]]:
    return portable.fixed[1], questions(portable, given)


class PatientPanel(LivePanel):
    def __init__(self, parent: QWidget, workspace: Workspace, values: Mapping[str, Any], name: str | None) -> None:
        self._given, self._questions = dict(values.get("values", {})), QFormLayout()
        self.editors: dict[str, ChoiceEditor | TextEditor] = {}
        super().__init__(
            parent, workspace, Patient, values, name, label(tr("The patient's values"), "heading"), self._questions
        )

    def _edited(self, field: str) -> None:
        self._ask_model() if field == "model" else self._predict()

    def _ask_model(self) -> None:
        model, given = self.form.values()["model"], [*self._given]
        self._show_problem(None)
        self._workspace.ask(
            self,
            lambda runner, progress: _asked(runner.portable(model, progress), given),
            self._show_questions,
            self._show_problem,
        )

    def _show_questions(self, found: tuple[FittedModel, list[FixedTerm]]) -> None:
        """Nothing is filled in for the user: a typical value left standing would pass for the patient's."""
        (model, asked), self._given = found, self._given | self._entered()
        while self._questions.rowCount():
            self._questions.removeRow(0)
        self.editors = {}
        for term in asked:
            editor: ChoiceEditor | TextEditor
            if term.form == "categorical":
                editor = ChoiceEditor(tr("Not known"))
                editor.offer([(level, level) for level in term.levels])
            else:
                editor = TextEditor(numeric=True)
                if term.observed[0] < term.observed[1]:
                    editor.setPlaceholderText(tr("{lower} to {upper}", lower=term.observed[0], upper=term.observed[1]))
            editor.put(self._given.get(term.variable))
            editor.edited.connect(self._predict)
            self.editors[term.variable] = editor
            self._questions.addRow(label(with_unit(shortened(term.title, 20), term.unit), wrap=False), editor)
        if self.form.values().get("horizon") is None and (horizons := settled_horizons(model, ())):
            self.form.load(self.form.values() | {"horizon": horizons[-1]})
        self._predict()

    def _entered(self) -> dict[str, str]:
        return {name: editor.get() for name, editor in self.editors.items() if editor.get() is not None}

    def _options(self) -> Analysis:
        return super()._options().changed(values=self._entered())
