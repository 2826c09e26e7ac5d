"""The numbers of a fit."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.dynamic.fit import fit_dynamic
from prognosa_models.analyses.dynamic.fit_document import dynamic_document
from prognosa_models.analyses.effect_views import EFFECT_TABLES, comparison_id, spline_curve, value_id
from prognosa_models.analyses.fit.choices import choice_tables
from prognosa_models.analyses.fit.document import fit_document
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.imputed import imputation_tables
from prognosa_models.document.blocks import Document
from prognosa_models.messages import InputError, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import comparisons, contrast, histogram, plotted_range, reported_values
from prognosa_models.modelling.fitted import FittedModel, Intercept
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.kinds import DYNAMIC, EVERY_KIND
from prognosa_models.modelling.pooled import Pooled
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.inference import Z_95, ChiSquare
from prognosa_models.stats.proportional_hazards import proportional_hazards_tests
from prognosa_models.stats.rubin import pooled_chi_squares


class Fit(Analysis):
    title = msg("Fit")
    help = msg("Estimate the model, and show its effects, tests and apparent performance.")
    facts = FitFacts
    menu = "fit"
    kinds = EVERY_KIND

    kind: Literal["fit"] = "fit"
    model: Annotated[str, Shown(msg("Model"), msg("The model to fit."), picks="model")]

    @staticmethod
    def present(result: Result[FitFacts]) -> Document:
        return dynamic_document(result, result.facts.dynamic) if result.facts.dynamic else fit_document(result)

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FitFacts]:
        if inputs.recipe(self.model).kind in DYNAMIC:
            return fit_dynamic(inputs.dynamic(self.model, part(progress, 0, 0.9)), part(progress, 0.9, 1))
        development = inputs.development(self.model, part(progress, 0, 0.7))
        fitting, cohort, model = development.fitting, development.cohort, development.model
        tables = {"summary": _summary(development, part(progress, 0.7, 0.75)), "coefficients": _coefficients(model)}
        tables[EFFECT_TABLES[model.outcome.kind]] = effect_table(fitting, part(progress, 0.75, 0.8))
        tables["missing"] = Numbers.of([*cohort.missing], rows=[*cohort.missing.values()])
        knots = [(term.variable, term.knots) for term in model.terms] + [("time", model.design.time_knots)]
        tables["knots"] = Numbers.of_rows(
            [(id, {str(k): at for k, at in enumerate(row, 1)}) for id, row in knots if row]
        )
        tables |= _curves(fitting, part(progress, 0.8, 0.85)) | choice_tables(development)
        if model.has_errors:
            tables["tests"] = _tests(fitting)
        if development.candidates.gaps:
            tables |= imputation_tables(development)
            with suppress(InputError):
                if model.has_errors:
                    complete = fit_cohort(cohort.complete_cases, part(progress, 0.85, 0.85))
                    tables["complete_cases"] = effect_table(complete, part(progress, 0.85, 0.85), cohort)
        if fitting.rival:
            tables["competing_coefficients"] = _coefficients(fitting.rival.model)
            tables["competing_hazard_ratios"] = effect_table(fitting.rival, part(progress, 0.85, 0.85))
        # The score test holds only at the maximum of a true likelihood, and is moot once effects may vary.
        plain = not (fitting.penalised or fitting.firth or fitting.varying or cohort.outcome.subdistribution)
        if isinstance(cohort.likelihood, CoxLikelihood) and plain:
            tables["proportional_hazards"] = proportional_hazards(fitting, part(progress, 0.85, 1))
        return Result(FitFacts.of(development), tables)


def proportional_hazards(fitting: Fitting, progress: Progress) -> Numbers:
    likelihood, blocks = fitting.cohort.likelihood, fitting.cohort.design.blocks

    def of(one: Fitting, stage: Progress) -> list[ChiSquare]:
        assert isinstance(likelihood, CoxLikelihood)
        spans = [one.whitened.span(columns) for columns in (*(block.columns for block in blocks), slice(None))]
        return proportional_hazards_tests(likelihood, one.whitened.z, one.solution, spans, stage)

    if isinstance(fitting, Pooled):
        tests = [*map(pooled_chi_squares, zip(*(of(one, silent) for one in fitting.parts(progress)), strict=True))]
    else:
        tests = of(fitting, progress)
    return Numbers.of_rows([*zip([*(block.id for block in blocks), "global"], map(test_row, tests), strict=True)])


def test_row(test: ChiSquare, prefix: str = "") -> dict[str, float]:
    exact = {f"{prefix}f": test.chi2 / test.df} if np.isfinite(test.residual_df) else {}
    return {f"{prefix}chi2": test.chi2, f"{prefix}df": test.df, f"{prefix}p": test.p, **exact}


def _summary(development: Development, progress: Progress) -> Numbers:
    fitting, cohort, model = development.fitting, development.cohort, development.model
    n, size, kind = len(cohort), cohort.design.size, model.outcome.kind
    values = {"rows_in_data": cohort.rows_in_data, "n": n, "dropped": cohort.rows_in_data - n, "parameters": size}
    values |= {
        "candidate_parameters": development.candidates.candidate_parameters,
        "effective_size": cohort.effective_size,
    }
    rows: dict[str, dict[str, float]] = {name: {"value": value} for name, value in values.items()}
    gaps = development.candidates.gaps
    found = {"imputed": float(gaps.incomplete.sum())} if gaps else {"log_likelihood": fitting.log_likelihood}
    found["r2" if kind == "linear" else "nagelkerke_r2"] = r2 = fitting.r2
    if model.has_errors:
        wald = model.test(slice(None))
        found |= {"wald_chi2": wald.chi2, "wald_p": wald.p}
    if model.outcome.subdistribution:
        del found["nagelkerke_r2"]
    elif not (fitting.penalised or fitting.firth or fitting.shrinkage != 1 or gaps):
        ratio = ChiSquare(2 * (fitting.log_likelihood - fitting.solution.null_log_likelihood), size)
        found |= {"lr_chi2": ratio.chi2, "lr_p": ratio.p, "aic": fitting.aic}
    if development.recipe.shrinkage:
        found["shrinkage"] = fitting.shrinkage
    if development.learnt and fitting.penalised:
        found["penalty"] = development.learnt.penalty
    if kind != "linear":
        found |= cohort.endings
        c = fitting.concordance(progress)
        lower, upper = np.clip([c.value - Z_95 * c.se, c.value + Z_95 * c.se], 0, 1)
        rows["c"] = {"value": c.value, "se": c.se, "lower": lower, "upper": upper}
        rows["dxy"] = {"value": 2 * c.value - 1, "se": 2 * c.se, "lower": 2 * lower - 1, "upper": 2 * upper - 1}
    elif isinstance(model.baseline, Intercept) and not fitting.penalised:
        found |= {
            "adjusted_r2": 1 - (1 - r2) * (n - 1) / (n - size - 1),
            "residual_sd": model.baseline.residual_sd,
        }
    return Numbers.of_rows([*rows.items(), *((name, {"value": value}) for name, value in found.items())])


def _coefficients(model: FittedModel) -> Numbers:
    names, found = model.design.names, model.coefficient_limits()
    if isinstance(model.baseline, Intercept):
        contrasts = np.vstack([np.append(-model.centre, 1), np.eye(len(names), len(names) + 1)])
        uncentred = replace(model.baseline, value=model.baseline.value - model.offset_centre)
        names, found = ["intercept", *names], replace(model, baseline=uncentred).limits(contrasts)
    return Numbers(found | {"z": found["estimate"] / found["se"]}, names)


def _tests(fitting: Fitting) -> Numbers:
    """As `anova.rms`: a predictor's tests take in its interactions."""
    model, design, rows = fitting.model, fitting.model.design, []
    inflation = fitting.whitened.inflation([block.columns for block in design.blocks[: len(design.terms)]])
    for at, block in enumerate(design.blocks):
        if at < len(design.terms):
            row = test_row(model.test(design.columns_of(at))) | {"variance_inflation": inflation[at]}
            nonlinear = design.columns_of(at, nonlinear=True) if design.terms[at].knots else None
        else:
            row = test_row(model.test(block.columns))
            linear = [
                not any(design.terms[member].knots and index for member, index in zip(block.terms, cell, strict=False))
                for cell in np.ndindex(*(len(design.terms[member].column_names) for member in block.terms))
            ]
            columns = np.arange(design.size)[block.columns].reshape(len(linear), -1)
            nonlinear = columns[:, 1:].ravel() if block.over_time else columns[~np.array(linear), 0]
        if nonlinear is not None and len(nonlinear):
            row |= test_row(model.test(nonlinear), "nonlinear_")
        rows.append((block.id, row))
    return Numbers.of_rows(rows)


def effect_table(fitting: Fitting, progress: Progress, quartiles_of: Cohort | None = None) -> Numbers:
    """`term` and `partner` count from 1 along the model's terms."""
    design = fitting.model.design
    compared = [each for at in range(len(design.terms)) for each in comparisons(quartiles_of or fitting.cohort, at)]
    contrasts = np.array([each.contrast(design) for each in compared])
    found, ids = fitting.effects(contrasts, progress), []
    for each in compared:
        conditions = [value_id(design.terms[each.partner], each.partner_value)] if each.partner is not None else []
        conditions += [f"time={each.time:.10g}"] * bool(np.isfinite(each.time))
        ids.append("|".join([comparison_id(design.terms[each.at], each.value), *conditions]))
    at, value, partner, partner_value, time = np.array(
        [[np.nan if v is None else v for v in each] for each in compared]
    ).T
    reference = np.array([design.terms[each.at].reference for each in compared])
    places = {
        "term": at + 1,
        "value": value,
        "reference": reference,
        "partner": partner + 1,
        "partner_value": partner_value,
        "time": time,
    }
    return Numbers(places | found, ids)


def _curves(fitting: Fitting, progress: Progress) -> dict[str, Numbers]:
    cohort, model, tables = fitting.cohort, fitting.model, {}
    times = cohort.follow_up.time[cohort.follow_up.event]
    for at, term in enumerate(model.terms):
        progress(at / len(model.terms))
        if term.knots:
            low, high = plotted_range(term, cohort.values[at])
            middle = float(np.median(times)) if at in model.design.varying else 0
            tables[f"curve:{term.variable}"] = spline_curve(model, at, low, high, time=middle)
            tables[f"histogram:{term.variable}"] = Numbers(histogram(cohort.values[at], low, high))
        if at in model.design.varying:
            grid = np.linspace(times.min(), times.max(), 101)
            tables["event_times"] = Numbers(histogram(times, grid[0], grid[-1]))
            for value in reported_values(term, cohort.values[at]):
                effects = model.effects(contrast(model.design, at, value, time=grid))
                tables[f"over_time:{comparison_id(term, value)}"] = Numbers({"value": grid, **effects})
    return tables
