"""Whether the effect of each continuous predictor follows a straight line."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.diagnostics.continuous import OfContinuous, common_start, in_form, method_caveat
from prognosa_models.analyses.diagnostics.scatter import scatter_figures, scatter_panel, scatter_tables
from prognosa_models.analyses.effect_views import value_axis
from prognosa_models.analyses.fit.analysis import test_row
from prognosa_models.data.dataset import Column
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import shortened
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.effects import plotted_range
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.forms import DEFAULT_KNOTS, Term
from prognosa_models.modelling.learning import chosen_forms
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.terms import FixedTerm, fix_term
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.inference import LEVEL
from prognosa_models.stats.resampling import side_by_side
from prognosa_models.stats.residuals import martingale_residuals, working_residuals

type _Fit = Callable[[Cohort, Progress], Fitting]


class LinearityFacts(Options):
    outcome: Outcome
    recipe: Recipe
    terms: tuple[FixedTerm, ...]
    """Those examined, in the form that the model gives them."""


class Linearity(OfContinuous):
    title = msg("Is it linear?")
    help = msg("Plot residuals against each continuous predictor, and test a curve against a straight line.")
    facts = LinearityFacts

    kind: Literal["linearity"] = "linearity"

    def uses_firth(self, recipe: Recipe) -> bool:
        return recipe.method == "firth"

    def compute(self, inputs: Inputs, progress: Progress) -> Result[LinearityFacts]:
        development, columns = self.examined(inputs, part(progress, 0, 0.2))
        cohort, firth = development.candidates, self.uses_firth(development.recipe)
        if development.learnt:
            cohort = chosen_forms(cohort, development.learnt)
        cohort = cohort.with_design(replace(cohort.design, varying=(), time_knots=()))
        near = None if firth else common_start(cohort, part(progress, 0.2, 0.2))
        fit = partial(fit_cohort, firth=firth, near=near)

        def examine(at: int, stage: Progress) -> tuple[tuple[str, dict[str, float]], dict[str, Numbers]]:
            column = columns[at]
            test = _test(cohort, at, column, fit, stage)
            line, x = fix_term(Term(variable=column.name, form="linear"), column, cohort.rows)
            y, weight = _residuals(in_form(cohort, at, line, column), at, fit, stage)
            centre, mean = np.average(x, weights=weight), np.average(y, weights=weight)
            slope = (weight * (x - centre)) @ y / (weight @ (x - centre) ** 2)
            straight, limits = (float(mean - slope * centre), float(slope)), plotted_range(line, x)
            if len(np.unique(x[(x >= limits[0]) & (x <= limits[1])])) < 2:
                limits = line.observed
            scatter = scatter_tables(column.name, x, y, weight, cohort.cluster, straight, limits, stage)
            return (column.name, test), scatter

        found = side_by_side(examine, [*columns], len(cohort), part(progress, 0.2, 1))
        tests, tables = [test for test, _ in found], {id: table for _, own in found for id, table in own.items()}
        facts = LinearityFacts(
            outcome=cohort.outcome, recipe=cohort.recipe, terms=tuple(cohort.terms[at] for at in columns)
        )
        return Result(facts, {"tests": Numbers.of_rows(tests), **tables})

    @staticmethod
    def present(result: Result[LinearityFacts]) -> Document:
        return Document(Linearity.title, (*_reading(result), *_figures(result), _table(result)))


def _test(cohort: Cohort, at: int, column: Column, fit: _Fit, progress: Progress) -> dict[str, float]:
    """The one that a fit reports for this spline, and so robust where the model is."""
    try:
        spline = fix_term(Term(variable=column.name, form="spline", knots=DEFAULT_KNOTS), column, cohort.rows)[0]
        model = fit(in_form(cohort, at, spline, column), progress).model
    except InputError:
        return dict.fromkeys(("chi2", "df", "p", "knots"), np.nan)
    return test_row(model.test(model.design.columns_of(at, nonlinear=True))) | {"knots": len(spline.knots)}


def _residuals(cohort: Cohort, at: int, fit: _Fit, progress: Progress) -> tuple[Floats, Floats]:
    """And their weights, for a cohort in which the term is linear."""
    if isinstance(likelihood := cohort.likelihood, CoxLikelihood):
        others = cohort.without(at)
        eta = fit(others, progress).eta if others.terms else cohort.working_offset
        return martingale_residuals(likelihood, eta), cohort.follow_up.weight
    blocks = (index for index, block in enumerate(cohort.design.blocks) if index == at or at not in block.terms)
    fitting = fit(cohort.only(blocks), progress)
    residuals, weight = working_residuals(likelihood, fitting.eta)
    slope, x = fitting.model.coefficients[fitting.model.design.blocks[at].columns][0], cohort.values[at]
    return cohort.scale * residuals + slope * (x - x.mean()), weight


def _reading(result: Result[LinearityFacts]) -> list[Block]:
    facts, blocks = result.facts, list[Block]()
    tested = [*zip(facts.terms, result.tables["tests"].columns["p"], strict=True)]
    if curved := [term.title for term, p in tested if p < LEVEL]:
        blocks.append(Paragraph(msg("Evidence of a non-linear effect (P < 0.05): {names}.", names=curved)))
    if straight := [term.title for term, p in tested if p >= LEVEL]:
        text = msg("No clear evidence against a straight line, which does not prove one: {names}.", names=straight)
        blocks.append(Paragraph(text))
    if misfit := [term.title for term, p in tested if p < LEVEL and term.form == "linear"]:
        text = msg("The model treats these as linear, and a spline would fit better: {names}.", names=misfit)
        blocks.append(Paragraph(text, "warning"))
    if untested := [term.title for term, p in tested if np.isnan(p)]:
        blocks.append(Paragraph(msg("No spline can be estimated for: {names}.", names=untested), "warning"))
    if facts.recipe.varying_terms:
        blocks.append(Paragraph(msg("Effects that change over time are taken as constant here."), "warning"))
    return [*blocks, *method_caveat(facts.recipe, facts.recipe.method == "firth")]


def _interacting(facts: LinearityFacts) -> bool:
    return any(term.variable in pair for term in facts.terms for pair in facts.recipe.pairs)


def _figures(result: Result[LinearityFacts]) -> list[Figure]:
    facts, outcome = result.facts, result.facts.outcome
    label: Text
    if outcome.kind == "cox":
        title, label = msg("Martingale residuals"), msg("Martingale residual")
        about = msg("Each panel shows observed less expected events, in the model without that predictor.")
    else:
        title = msg("Partial residuals")
        unit = msg("log odds") if outcome.kind == "logistic" else outcome.outcome_unit or shortened(outcome.event, 16)
        label = msg("Partial residual ({unit})", unit=unit)
        about = msg("Each panel shows the predictor's linear effect, plus what the model then leaves unexplained.")
    panels = []
    for term, test in zip(facts.terms, result.tables["tests"].rows(), strict=True):
        values = result.tables[f"smoother:{term.variable}"].columns["value"]
        x = value_axis(term, values[0], values[-1])
        heading = "" if np.isnan(test["p"]) else msg("P non-linear {p}", p=f.p_statement(test["p"]))
        panels.append(scatter_panel(result.tables, term.variable, x, label, heading, msg("Straight line")))
    notes = [about, msg("If the effect is linear, the smoother stays near the dashed line.")]
    notes += [msg("A predictor's own interactions are left out of its panel.")] * _interacting(facts)
    return scatter_figures("residuals", title, panels, notes)


def _table(result: Result[LinearityFacts]) -> Table:
    tests = result.tables["tests"]
    statistic, symbol = ("f", "F") if "f" in tests.columns else ("chi2", "χ²")
    rows = (
        (term.title, f.count(row["knots"]), f.two(row[statistic]), f.count(row["df"]), f.p_value(row["p"]))
        for term, row in zip(result.facts.terms, tests.rows(), strict=True)
    )
    headings = (msg("Predictor"), msg("Knots"), msg("Non-linear {symbol}", symbol=symbol), msg("df"), msg("P value"))
    notes = [msg("Wald tests, with the other predictors as they are in the model.")]
    notes += [msg("A predictor's tests take in its interactions.")] * _interacting(result.facts)
    return Table.of("tests", msg("A spline against a straight line"), headings, rows, notes=notes)
