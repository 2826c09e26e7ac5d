"""What the analyses of the shape of continuous predictors share."""

from collections.abc import Iterator
from typing import Annotated

from prognosa_models.analyses.base import Analysis, Inputs
from prognosa_models.analyses.diagnostics.complete import require_complete
from prognosa_models.data.dataset import Column
from prognosa_models.document.blocks import Paragraph
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part

ExaminedModel = Annotated[str, Shown(msg("Model"), msg("The model to examine."), picks="model")]


class OfContinuous(Analysis):
    menu = "examine"

    model: ExaminedModel
    predictors: Annotated[
        tuple[str, ...],
        Shown(
            msg("Predictors"),
            msg("With none ticked, every continuous predictor is examined."),
            picks="term",
            of="model",
            kinds=("continuous",),
        ),
    ] = ()

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        columns = self.examined(inputs, progress)[1].values()
        return [msg("To be examined: {names}.", names=[column.title for column in columns])]

    def uses_firth(self, recipe: Recipe) -> bool:
        """Whether the variants of this model are fitted with Firth's correction."""
        return False

    def examined(self, inputs: Inputs, progress: Progress) -> tuple[Development, dict[int, Column]]:
        """The model, and the columns to examine by their position in its recipe."""
        development = inputs.development(self.model, part(progress, 0, 0.8))
        recipe = development.recipe
        require_complete(development.candidates)
        data = inputs.dataset(recipe.data, part(progress, 0.8, 0.8))
        columns = {at: data[t.variable] for at, t in enumerate(recipe.terms) if data[t.variable].kind == "continuous"}
        if not columns:
            raise InputError("This model has no continuous predictor.").about("model")
        for name in self.predictors:
            if all(column.name != name for column in columns.values()):
                raise InputError("“{name}” is not a continuous predictor of the model.", name=name).about("predictors")
        if development.fitting.penalised or (development.fitting.firth and not self.uses_firth(recipe)):
            try:
                fit_cohort(development.candidates, part(progress, 0.8, 1))
            except InputError as error:
                raise InputError(
                    "This analysis needs the standard method, which cannot fit the model. {cause}", cause=error.message
                ).about("model") from None
        return development, {at: c for at, c in columns.items() if c.name in self.predictors or not self.predictors}


def in_form(cohort: Cohort, at: int, form: FixedTerm, column: Column) -> Cohort:
    """With one term as a line or a spline, whatever it was."""
    values = (*cohort.values[:at], column.numbers()[cohort.rows], *cohort.values[at + 1 :])
    return cohort.with_design(cohort.design.with_term(at, form), values)


def common_start(cohort: Cohort, progress: Progress) -> Fitting | None:
    """From which each variant of the model has little way to go."""
    try:
        return None if cohort.design.varying else fit_cohort(cohort, progress)
    except InputError:
        return None


def method_caveat(recipe: Recipe, firth: bool) -> Iterator[Paragraph]:
    if recipe.shrinkage or (recipe.method != "likelihood" and not firth):
        yield Paragraph(msg("These models hold every candidate predictor, and have no penalty or shrinkage."))
