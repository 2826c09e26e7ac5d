"""Models that are simpler versions of each other."""

from typing import Literal

import numpy as np

from prognosa_models.modelling.kinds import AnyRecipe, revised
from prognosa_models.modelling.resampled import Repeater, chooses
from prognosa_models.stats.inference import ChiSquare

Twin = Literal["groups", "linear", "changing", "first"]
CURVED = ("spline", "auto")


def twin(recipe: AnyRecipe, form: Twin) -> AnyRecipe:
    """The same model with each spline cut at its quartiles or made a straight line; or a landmark model's predictors in
    a Cox model, with their values as they change or as they were at first."""
    if form in ("changing", "first"):
        return revised(recipe, kind="time_dependent_cox", baseline_only=form == "first")
    plain = {"form": form, "knots": None, "reference": None}
    return recipe.changed(terms=tuple(term.changed(**plain) if term.form in CURVED else term for term in recipe.terms))


def likelihood_ratio(first: Repeater, second: Repeater) -> dict[str, float] | None:
    """For models of the same rows, if the columns of one can make those of the other. For linear models the P value is
    that of the F test, which is the same test made exact."""
    small, large = sorted((first, second), key=lambda each: each.full.model.design.size)
    for each in (small, large):
        recipe = each.candidates.recipe
        if chooses(each.candidates) or recipe.shrinkage or recipe.robust or each.full.rival or each.candidates.gaps:
            return None
    df = large.full.model.design.size - small.full.model.design.size
    if not df or any(
        getattr(small.candidates.recipe, name, None) != getattr(large.candidates.recipe, name, None)
        for name in ("strata", "ties", "offset")
    ):
        return None
    if not _within(small, large):
        return None
    chi2 = max(2 * (large.full.log_likelihood - small.full.log_likelihood), 0)
    if large.candidates.recipe.kind != "linear":
        return {"chi2": chi2, "df": df, "p": ChiSquare(chi2, df).p}
    f = float(np.expm1(chi2 / len(large.candidates)) * large.full.model.residual_df / df)
    return {"chi2": chi2, "df": df, "f": f, "p": ChiSquare(f * df, df, large.full.model.residual_df).p}


def _within(small: Repeater, large: Repeater) -> bool:
    inner, outer = small.full.model.design, large.full.model.design
    if inner.varying and (
        inner.time_knots != outer.time_knots
        or not {inner.terms[at] for at in inner.varying} <= {outer.terms[at] for at in outer.varying}
    ):
        return False
    # Whitened columns are orthonormal, so a column lies in their span if its projection keeps its length.
    z, basis = small.full.whitened.z, large.full.whitened.z
    return bool(np.allclose(((basis.T @ z / len(z)) ** 2).sum(axis=0), 1, rtol=0, atol=1e-6))
