"""The numbers of a dynamic model's fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.dynamic.common import landmark_counts
from prognosa_models.analyses.effect_views import comparison_id, value_id
from prognosa_models.analyses.fit.facts import DynamicFacts, FitFacts
from prognosa_models.modelling.dynamic.design import LandmarkDesign
from prognosa_models.modelling.dynamic.development import DynamicDevelopment
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe, TimeDependentRecipe, spread_over
from prognosa_models.modelling.effects import Comparison, comparisons, contrast, curve_values, histogram, plotted_range
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats, Indices


def _effects(
    development: DynamicDevelopment, each: Comparison, values: Floats | float, times: Floats
) -> dict[str, Floats]:
    """Of some values at one landmark, or of one value at some landmarks."""
    design, fits = development.cohort.design, development.fits
    given = {} if each.partner is None else {each.partner: each.partner_value}
    if len(fits) == 1:
        return fits[0].model.effects(contrast(design, each.at, values, {**given, len(design.terms): times}))
    own = (fits[at].model for at in np.searchsorted(development.recipe.grid()[0], times))
    found = [model.effects(contrast(design, each.at, values, given)) for model in own]
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def fit_dynamic(development: DynamicDevelopment, progress: Progress) -> Result[FitFacts]:
    recipe, cohort, stack, fits = development.recipe, development.cohort, development.stack, development.fits
    design = cohort.design
    assert isinstance(design, LandmarkDesign)
    landmarks = recipe.grid()[0] if isinstance(recipe, LandmarkRecipe) else np.zeros(1)
    changing = {shape.term for shape in design.shapes} if len(fits) == 1 else set(range(len(design.terms)))
    patients, shown = (
        len(np.unique(stack.patient)),
        sorted(spread_over(landmarks.tolist()) | {landmarks[0], landmarks[-1]}),
    )
    summary = {"n": patients, "rows": len(cohort), "events": cohort.events, "parameters": design.size * len(fits)}
    summary |= {
        "patients_with_event": len(np.unique(stack.patient[stack.event])),
        "dropped": development.history.patients.rows - patients,
    }
    summary |= (
        {} if stack.competing is None else {"patients_with_competing": len(np.unique(stack.patient[stack.competing]))}
    )
    summary["unmatched"] = int((development.history.patient < 0).sum())
    tables, rows = {"summary": Numbers.of_values(summary), "coefficients": _coefficients(development, landmarks)}, []
    for at, term in enumerate(design.terms):
        progress(at / len(design.terms))
        for each in comparisons(cohort, at):
            id = "|".join(
                [
                    comparison_id(term, each.value),
                    *([] if each.partner is None else [value_id(design.terms[each.partner], each.partner_value)]),
                ]
            )
            place = {
                "term": at + 1,
                "value": each.value,
                "partner": np.nan if each.partner is None else each.partner + 1,
            }
            place |= {"partner_value": each.partner_value, "time": np.nan}
            for time in shown if at in changing else [np.nan]:
                found = {
                    name: values.item()
                    for name, values in _effects(development, each, each.value, np.nan_to_num([time])).items()
                }
                rows.append((id + f"|landmark={time:.10g}" * (at in changing), place | {"landmark": time} | found))
            if at in changing:
                grid = np.linspace(landmarks[0], landmarks[-1], 81) if len(fits) == 1 else landmarks
                tables[f"by_landmark:{id}"] = Numbers({"value": grid, **_effects(development, each, each.value, grid)})
        if term.knots:
            low, high = plotted_range(term, cohort.values[at])
            values, middle = curve_values(term, low, high), landmarks[[len(landmarks) // 2]]
            tables[f"curve:{term.variable}"] = Numbers(
                {"value": values, **_effects(development, Comparison(at, 0), values, middle)}
            )
            tables[f"histogram:{term.variable}"] = Numbers(histogram(cohort.values[at], low, high))
    tables["hazard_ratios"] = Numbers.of_rows(rows)
    if len(fits) == 1:
        tables["tests"] = _tests(development, design)
    if isinstance(recipe, LandmarkRecipe):
        tables["landmarks"] = landmark_counts(stack, landmarks)
    if rivals := [fit.rival for fit in fits if fit.rival]:
        other = fit_dynamic(replace(development, fits=rivals), part(progress, 1, 1)).tables
        tables |= {f"competing_{id}": other[id] for id in ("hazard_ratios", "coefficients")}
    assert isinstance(recipe, LandmarkRecipe | TimeDependentRecipe)
    own = DynamicFacts(recipe=recipe, design=design, middle=float(landmarks[len(landmarks) // 2]))
    plain = cohort.recipe.changed(
        time=recipe.time, event=recipe.event, cluster=None, strata=None, entry=None, weights=None
    )
    return Result(
        FitFacts(outcome=cohort.outcome, recipe=plain, design=design.plain, candidates=design.plain, dynamic=own),
        tables,
    )


def _coefficients(development: DynamicDevelopment, landmarks: Floats) -> Numbers:
    models, names = [fit.model for fit in development.fits], development.cohort.design.names
    found = [model.coefficient_limits() for model in models]
    columns = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
    ids = names if len(models) == 1 else [f"{name}|landmark={time:.10g}" for time in landmarks for name in names]
    return Numbers(columns | {"z": columns["estimate"] / columns["se"]}, ids)


def _tests(development: DynamicDevelopment, design: LandmarkDesign) -> Numbers:
    """A predictor's test takes in its changes with the landmark, which also have a test of their own."""
    model, rows = development.fits[0].model, []
    for at, block in enumerate(design.blocks):
        own: Sequence[tuple[str, Indices | slice]] = [
            ("", design.columns_of(at) if at < len(design.terms) else block.columns)
        ]
        if at < len(design.terms) and design.terms[at].knots:
            own = [*own, ("nonlinear_", design.columns_of(at, nonlinear=True))]
        tests = ((prefix, model.test(columns)) for prefix, columns in own)
        rows.append(
            (block.id, {prefix + name: getattr(test, name) for prefix, test in tests for name in ("chi2", "df", "p")})
        )
    return Numbers.of_rows(rows)
