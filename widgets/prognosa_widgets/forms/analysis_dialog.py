"""The options of an analysis, with a way on where its model cannot take it."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtWidgets import QWidget

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.messages import tr
from prognosa_models.project.plan import Item
from prognosa_widgets.controls import button, literal, tip
from prognosa_widgets.docks.model_commands import add_variant, fit_of, share_outcome, variant_text
from prognosa_widgets.forms.checked_form import OptionsDialog, analysis_form
from prognosa_widgets.workspace import Workspace


class AnalysisDialog(OptionsDialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        kind: type[Analysis],
        values: Mapping[str, Any],
        name: str | None,
        made: Sequence[str] = (),
    ) -> None:
        """`made` are models that were added for its sake. They stay only if it runs on them."""
        super().__init__(parent, kind.title, kind.help, analysis_form(workspace, kind, values), tr("Run"), self._run)
        self._workspace, self._name, self._made = workspace, name, [*made]
        self.variant = button("", self._use_variant, symbol="model")
        self.variant.setToolTip(tip(tr("Your model stays as it is. The copy is added to the project.")))
        self.variant.hide()
        self.buttons.insertWidget(0, self.variant)
        self.checked.judged.connect(self._offer_variant)
        self.rejected.connect(self._clear_up)

    def _offer_variant(self) -> None:
        remedy = self.checked.error and self.checked.error.remedy
        # With several models, it is not known which of them the remedy is for.
        models = [name for name, field in self.checked.form.fields.items() if field.shown.picks == "model"]
        self.variant.setVisible(bool(remedy) and models == ["model"])
        if remedy:
            self.variant.setText(literal(tr("Use a copy of the model: {change}", change=variant_text(remedy))))

    def _use_variant(self) -> None:
        form, before = self.checked.form, {*self._workspace.project.plan.model}
        if self.checked.error and (remedy := self.checked.error.remedy):
            name = add_variant(self._workspace, form.values()["model"], remedy)
            self._made += {name} - before
            form.load(form.values() | {"model": name})
            form.edited.emit("model")

    def _run(self, options: Analysis) -> None:
        workspace = self._workspace
        if isinstance(options, KaplanMeier):
            share_outcome(workspace, options)
        workspace.analyse(options, self._name)
        self._clear_up()
        shown = workspace.selection
        for model in self._made:
            if model in workspace.project.plan.model and fit_of(workspace, model) is None:
                workspace.analyse(Fit(model=model))
        workspace.select(shown)

    def _clear_up(self) -> None:
        project = self._workspace.project
        for item in (Item("model", name) for name in self._made):
            if item in project.plan and not [*project.plan.dependants(item)]:
                project = project.without(item)
        if project is not self._workspace.project:
            self._workspace.edit(project, tr("Delete"))
