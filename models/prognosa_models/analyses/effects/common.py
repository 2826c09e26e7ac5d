"""What the effect analyses share: their options, refusals and cautions."""

from collections.abc import Iterator
from typing import Annotated, Any

from prognosa_models.analyses.base import Analysis, Context
from prognosa_models.analyses.diagnostics.complete import require_complete
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats
from prognosa_models.document.blocks import Paragraph
from prognosa_models.messages import InputError, Text, concerning, msg, plural
from prognosa_models.modelling.development import Development
from prognosa_models.options import Shown

NOT_ESTIMABLE = msg("Not estimable")

Model = Annotated[str, Shown(msg("Model"), msg("The model whose effects are shown."), picks="model")]
Continuous = Annotated[
    str,
    Shown(
        msg("Predictor"), msg("A continuous predictor of the model."), picks="term", of="model", kinds=("continuous",)
    ),
]


class OfContinuous(Analysis):
    """About one continuous predictor."""

    menu = "examine"

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        terms = context.recipe.terms if context.recipe else ()
        splines = (term.variable for term in terms if term.form in ("spline", "auto"))
        return {name: value for name, value in (("model", context.model), ("predictor", next(splines, None))) if value}


def position(development: Development, data: Dataset, name: str, continuous: bool = False) -> int:
    """Where the predictor stands among the terms of the final model."""
    design = development.model.design
    with concerning("predictor"):
        at = design.position(data[name].name)
        if at is None:
            raise InputError("“{name}” is not among the model's predictors.", name=name)
        if continuous and design.terms[at].levels:
            raise InputError("“{name}” is in the model as categories. Make it linear or a spline.", name=name)
        if at in design.varying:
            raise InputError("The effect of “{name}” changes over time. The fit shows it.", name=name)
    return at


def require_refittable(development: Development, field: str = "model") -> None:
    require_complete(development.cohort)
    if development.fitting.penalised or development.model.design.varying:
        raise InputError("This needs a model without ridge, LASSO or effects that change over time.").about(field)


def require_single_effect(development: Development, at: int) -> None:
    if development.model.design.partners(at):
        raise InputError(
            "“{name}” is in an interaction, so it has no single effect. Use a model without that interaction.",
            name=development.model.terms[at].title,
        ).about("predictor")


def adjustment(facts: FitFacts, at: int) -> Text:
    others = [block.title for block in facts.design.blocks if at not in block.terms]
    return msg("Adjusted for: {names}.", names=in_full(others)) if others else msg("Not adjusted for other predictors.")


def cautions(facts: FitFacts, refitted: bool) -> Iterator[Paragraph]:
    recipe = facts.recipe
    if recipe.method == "backward" or any(term.form == "auto" for term in recipe.terms):
        yield Paragraph(
            msg("The same data chose the model's terms, so intervals are too narrow and P values too small."), "warning"
        )
    if recipe.shrinkage:
        yield Paragraph(
            msg("These estimates are not shrunk, unlike the model's.")
            if refitted
            else msg("The model's estimates are shrunk.")
        )


def left_out(name: str, rows: float) -> Iterator[Paragraph]:
    if rows:
        text = msg(
            "“{name}” is missing in {rows}, left out of its groups.",
            name=name,
            rows=plural("{n} row", "{n} rows", int(rows)),
        )
        yield Paragraph(text, "warning")


def interaction_line(p: float) -> Text:
    return msg("P for interaction {p}", p=formats.p_statement(p))


def in_full(items: list[Text]) -> list[object]:
    """A message cuts a long list short, but not a list of short lists."""
    return [items[start : start + 10] for start in range(0, len(items), 10)]
