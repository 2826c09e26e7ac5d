"""What the term editor shows: one term's histogram and, where the model can be fitted, its curve."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.effect_views import effect_heading, is_ratio, spline_curve, test_line, value_axis
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats
from prognosa_models.document.figures import Axis, Panel, Points
from prognosa_models.document.plots import effect_curve, histogram_bars
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.modelling.dynamic.development import as_cox, fitting_rows
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.effects import contrast, histogram, plotted_range
from prognosa_models.modelling.fitting import fit_cohort
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.selecting import select_cohort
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
    model: AnyRecipe, term: Term, inputs: Inputs, span: tuple[float, float] | None, progress: Progress
) -> Preview:
    """In the complete cases, before any selection, shrinkage or change with the landmark. Raises `InputError` if the
    term itself is at fault. `span` holds the x axis still during a drag.
    """
    model = model.with_term(term)
    if isinstance(model, DynamicRecipe):
        history = inputs.history(model, progress)
        recipe, data = as_cox(model, history, fitting_rows(model, history, progress))
        return _preview(recipe, model.terms.index(term), data, span, progress)
    return _preview(model, model.terms.index(term), inputs.dataset(model.data, progress), span, progress)


def _preview(recipe: Recipe, at: int, data: Dataset, span: tuple[float, float] | None, progress: Progress) -> Preview:
    term = recipe.terms[at]
    column, fitting, problem = data[term.variable], None, None
    complete = ~column.missing
    for name in (*recipe.roles.values(), *recipe.scoring_columns):
        complete &= ~data[name].missing
    rows = np.flatnonzero(complete if complete.any() else ~column.missing)
    if not len(rows):
        raise InputError("“{name}” has no values.", name=column.name)
    try:
        cohort = select_cohort(recipe, data, progress).complete_cases
        fitting = fit_cohort(cohort, progress, firth=recipe.method == "firth")
        fixed = cohort.terms[at]
    except InputError as error:
        fixed, problem = fix_term(term, column, rows)[0], error.message

    numbers = column.numbers()[rows]
    low, high = span or plotted_range(fixed, numbers)
    x, bars = value_axis(fixed, low, high), histogram(numbers, low, high)
    if fitting is None:
        y = Axis(0, 1, line=False)
        return Preview(fixed, Panel(x, y, (histogram_bars(bars, y, 0.8),)), (low, high), problem)

    model, design, follow_up = fitting.model, fitting.model.design, fitting.cohort.follow_up
    overall, ratio = model.test(design.columns_of(at)).p, is_ratio(model.outcome)
    time = float(np.median(follow_up.time[follow_up.event])) if design.varying else 0
    if fixed.knots:
        curve = dict(spline_curve(model, at, low, high, time=time).columns)
        tests = test_line(overall, model.test(design.columns_of(at, nonlinear=True)).p)
    else:
        curve = model.effects(contrast(design, at, np.repeat(range(len(fixed.levels)), 2), time=time))
        curve["value"] = np.repeat(np.clip([low, *fixed.cuts, high], low, high), 2)[1:-1]
        tests = msg("P overall {overall}", overall=formats.p_statement(overall))
    reference = [Points(fixed.reference, ratio * 1.0, "ink", "diamond", 6)] if fixed.knots else []
    title = msg("{tests}; AIC {aic}", tests=tests, aic=formats.one(fitting.aic))
    title = msg("{name}: {detail}", name=msg("Complete cases"), detail=title) if recipe.missing == "impute" else title
    y, marks = effect_curve(curve, bars, x, effect_heading(model.outcome), ratio, reference)
    return Preview(fixed, Panel(x, y, marks, title=title), (low, high), None)
