"""What the term editor shows: one term's histogram and, where the model can be fitted, its curve."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.analyses.effect_views import RATIO_AXIS, test_line
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats
from prognosa_models.document.axes import linear_axis, ratio_axis
from prognosa_models.document.figures import Panel, Points
from prognosa_models.document.plots import histogram_bars, ratio_curve, shortened, with_unit
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.modelling.development import develop
from prognosa_models.modelling.effects import curve_values, histogram, plotted_range, ratios
from prognosa_models.modelling.recipe import CoxRecipe, Term
from prognosa_models.modelling.terms import FixedTerm, fix_term
from prognosa_models.progress import Progress


@dataclass(frozen=True)
class Preview:
    term: FixedTerm
    panel: Panel
    span: tuple[float, float]
    problem: Message | None
    """Why there is no curve."""


def preview(
    recipe: CoxRecipe, term: Term, data: Dataset, span: tuple[float, float] | None, progress: Progress
) -> Preview:
    """`span` holds the x axis still during a drag. Raises `InputError` if the term itself is at fault."""
    recipe, column, development, problem = recipe.with_term(term), data[term.variable], None, None
    at = recipe.terms.index(term)
    complete = ~column.missing
    for name in (*recipe.roles.values(), *recipe.scoring_columns):
        complete &= ~data[name].missing
    rows = np.flatnonzero(complete if complete.any() else ~column.missing)
    if not len(rows):
        raise InputError("“{name}” has no values.", name=column.name)
    try:
        development = develop(recipe, data, progress)
        fixed = development.model.terms[at]
    except InputError as error:
        fixed, problem = fix_term(term, column, rows)[0], error.message

    numbers = column.numbers()[rows]
    low, high = span or plotted_range(fixed, numbers)
    x, bars = linear_axis(low, high, with_unit(shortened(fixed.title), fixed.unit)), histogram(numbers, low, high)
    if development is None:
        y = ratio_axis(0.5, 2, RATIO_AXIS)
        return Preview(fixed, Panel(x, y, (histogram_bars(bars, y, 0.8),)), (low, high), problem)

    model, columns = development.model, development.model.slices[at]
    overall = model.test(columns).p
    if fixed.knots:
        curve = ratios(model, at, curve_values(fixed, low, high))
        tests = test_line(overall, model.test(slice(columns.start + 1, columns.stop)).p)
    else:
        edges = np.clip([low, *fixed.cuts, high], low, high)
        curve = ratios(model, at, np.repeat(np.arange(len(fixed.levels), dtype=float), 2))
        curve["value"] = np.repeat(edges, 2)[1:-1]
        tests = msg("P overall {overall}", overall=formats.p_statement(overall))
    aic = 2 * development.cohort.parameters - 2 * development.solution.log_likelihood
    reference = [Points(fixed.reference, 1, "ink", "diamond", 6)] if fixed.knots else []
    title = msg("{tests}; AIC {aic}", tests=tests, aic=formats.one(aic))
    return Preview(fixed, Panel(x, *ratio_curve(curve, bars, x, RATIO_AXIS, reference), title=title), (low, high), None)
