"""The fitted model: its effects, tests and apparent performance."""

from typing import Annotated, Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import comparison_id, spline_curve
from prognosa_models.analyses.fit_document import FitFacts, fit_document
from prognosa_models.messages import msg
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import histogram, plotted_range, ratios, reported_values
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.inference import Z_95, ChiSquare, nagelkerke_r2, normal_p
from prognosa_models.stats.proportional_hazards import proportional_hazards_tests


class Fit(Analysis):
    title = msg("Fit")
    help = msg("Estimate the model, and show its effects, tests and apparent performance.")
    facts = FitFacts
    present = staticmethod(fit_document)

    kind: Literal["fit"] = "fit"
    model: Annotated[str, Shown(msg("Model"), msg("The model to fit."), picks="model")]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FitFacts]:
        development = inputs.development(self.model, part(progress, 0, 0.7))
        cohort, model, recipe = development.cohort, development.model, development.recipe
        tables = {"summary": _summary(development), "coefficients": _coefficients(development)}
        progress(0.75)
        tables |= {"tests": _tests(development), "hazard_ratios": _ratios(development)}
        tables["missing"] = Numbers.of([*cohort.missing], rows=[*cohort.missing.values()])
        knots = [(term.variable, {str(k): knot for k, knot in enumerate(term.knots, 1)}) for term in model.terms]
        tables["knots"] = Numbers.of_rows([row for row in knots if row[1]])
        for at, term in enumerate(model.terms):
            progress(0.8)
            if term.knots:
                low, high = plotted_range(term, cohort.values[at])
                tables[f"curve:{term.variable}"] = spline_curve(model, at, low, high)
                tables[f"histogram:{term.variable}"] = Numbers(histogram(cohort.values[at], low, high))
        tables["proportional_hazards"] = _proportional_hazards(development, part(progress, 0.85, 1))
        facts = FitFacts(outcome=model.outcome, terms=model.terms, ties=recipe.ties, roles=recipe.roles)
        return Result(facts, tables)


def _test_row(test: ChiSquare, prefix: str = "") -> dict[str, float]:
    return {f"{prefix}chi2": test.chi2, f"{prefix}df": test.df, f"{prefix}p": test.p}


def _summary(development: Development) -> Numbers:
    cohort, solution = development.cohort, development.solution
    fitted, null = solution.log_likelihood, solution.null_log_likelihood
    c = development.pairs.estimate(solution.eta, cohort.cluster)
    lower, upper = np.clip([c.value - Z_95 * c.se, c.value + Z_95 * c.se], 0, 1)
    ratio, wald = ChiSquare(2 * (fitted - null), cohort.parameters), development.model.test(slice(None))
    values = {
        "rows_in_data": cohort.rows_in_data,
        "n": len(cohort),
        "dropped": cohort.rows_in_data - len(cohort),
        "events": cohort.events,
        "censored": len(cohort) - cohort.events,
        "parameters": cohort.parameters,
        "log_likelihood": fitted,
        "lr_chi2": ratio.chi2,
        "lr_p": ratio.p,
        "wald_chi2": wald.chi2,
        "wald_p": wald.p,
        "aic": 2 * cohort.parameters - 2 * fitted,
        "nagelkerke_r2": float(nagelkerke_r2(np.array(fitted), np.array(null), np.array(len(cohort)))),
    }
    rows = {name: {"value": value} for name, value in values.items()}
    rows["c"] = {"value": c.value, "se": c.se, "lower": lower, "upper": upper}
    rows["dxy"] = {"value": 2 * c.value - 1, "se": 2 * c.se, "lower": 2 * lower - 1, "upper": 2 * upper - 1}
    return Numbers.of_rows([*rows.items()])


def _coefficients(development: Development) -> Numbers:
    model = development.model
    estimate, se = model.coefficients, model.standard_errors
    return Numbers.of(
        [name for term in model.terms for name in term.column_names],
        estimate=estimate,
        se=se,
        lower=estimate - Z_95 * se,
        upper=estimate + Z_95 * se,
        z=estimate / se,
        p=normal_p(estimate, se),
    )


def _tests(development: Development) -> Numbers:
    model, rows = development.model, []
    for term, columns, inflation in zip(model.terms, model.slices, development.inflation, strict=True):
        row = _test_row(model.test(columns)) | {"variance_inflation": inflation}
        if term.knots:
            row |= _test_row(model.test(slice(columns.start + 1, columns.stop)), "nonlinear_")
        rows.append((term.variable, row))
    return Numbers.of_rows(rows)


def _ratios(development: Development) -> Numbers:
    model, rows = development.model, []
    for at, (term, values) in enumerate(zip(model.terms, development.cohort.values, strict=True)):
        for row in Numbers(ratios(model, at, reported_values(term, values))).rows():
            p = float(normal_p(np.array(row["log_estimate"]), np.array(row["se"])))
            rows.append(
                (comparison_id(term, row["value"]), {"term": at + 1, **row, "reference": term.reference, "p": p})
            )
    return Numbers.of_rows(rows)


def _proportional_hazards(development: Development, progress: Progress) -> Numbers:
    design, cohort = development.design, development.cohort
    spans = [design.span(columns) for columns in (*cohort.slices, slice(None))]
    tests = proportional_hazards_tests(development.likelihood, design.z, development.solution, spans, progress)
    names = [*(term.variable for term in cohort.terms), "global"]
    return Numbers.of_rows([(name, _test_row(test)) for name, test in zip(names, tests, strict=True)])
