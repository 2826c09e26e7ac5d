"""One predictor's effect as two straight pieces that meet at an estimated breakpoint."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.effects import common
from prognosa_models.analyses.effects.threshold_search import Search
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import methods
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Panel, Points
from prognosa_models.document.plots import effect_curve, rule
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import contrast, curve_values, histogram, plotted_range
from prognosa_models.modelling.fitting import fit_cohort
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.terms import FixedTerm, fix_term
from prognosa_models.options import RESAMPLES, Seed
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.breakpoints import inner_values, two_pieces
from prognosa_models.stats.inference import LEVEL

_FEWEST_INNER_VALUES = 3


class ThresholdFacts(FitFacts):
    at: int
    term: FixedTerm
    """As a straight line."""
    seed: int


class Threshold(common.OfContinuous):
    title = msg("Threshold analysis")
    help = msg("Search for a breakpoint at which one predictor's slope changes, and test it against one straight line.")
    facts = ThresholdFacts

    kind: Literal["threshold"] = "threshold"
    model: common.Model
    predictor: common.Continuous
    resamples: Annotated[int, Field(ge=100, le=10_000), RESAMPLES] = 500
    seed: Seed = 1

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        _, cohort, at = self._straightened(inputs, progress)
        low, high = inner_values(cohort.values[at])[[0, -1]]
        return [msg("The breakpoint is searched for from {low} to {high}.", low=low, high=high)]

    def _straightened(self, inputs: Inputs, progress: Progress) -> tuple[Development, Cohort, int]:
        development = inputs.development(self.model, progress)
        cohort, data = development.cohort, inputs.dataset(development.recipe.data, part(progress, 1, 1))
        common.require_refittable(development)
        if development.fitting.firth:
            raise InputError("This needs a model without Firth's correction.").about("model")
        at = common.position(development, data, self.predictor, continuous=True)
        common.require_single_effect(development, at)
        term = cohort.terms[at]
        if len(inner_values(cohort.values[at])) < _FEWEST_INNER_VALUES:
            raise InputError("“{name}” has too few distinct values for a breakpoint.", name=term.title).about(
                "predictor"
            )
        if term.knots:
            term = fix_term(Term(variable=term.variable, form="linear"), data[term.variable], cohort.rows)[0]
        return development, cohort.with_design(cohort.design.with_term(at, term)), at

    def compute(self, inputs: Inputs, progress: Progress) -> Result[ThresholdFacts]:
        development, cohort, at = self._straightened(inputs, part(progress, 0, 0.03))
        search = Search(fit_cohort(cohort, part(progress, 0.03, 0.04)), at)
        found = search.find(part(progress, 0.04, 0.1))
        drawn = search.resample(found, self.resamples, self.seed, part(progress, 0.1, 1))
        model, term, x = search.line.model, cohort.terms[at], cohort.values[at]
        # The cohort's own estimate comes first, and its resamples' after it.
        breakpoints, below, above = np.vstack([[found.breakpoint, *found.slopes], drawn]).T

        def summarised(values: Floats) -> dict[str, Floats]:
            enough = 2 * len(drawn) >= self.resamples
            lower, upper = np.quantile(values[1:], [0.025, 0.975], axis=0) if enough else [values[0] * np.nan] * 2
            return {"estimate": values[0], "lower": lower, "upper": upper}

        def effects(linear: Floats) -> dict[str, Floats]:
            return {name: model.as_effect(values) for name, values in summarised(linear).items()}

        def height(values: Floats) -> Floats:
            left, right = two_pieces(values, breakpoints[:, None])
            return np.asarray(below[:, None] * left + above[:, None] * right)

        low, high = plotted_range(term, x)
        grid = curve_values(term.changed(reference=found.breakpoint), low, high)
        sizes = [float(side.sum()) for side in (x <= found.breakpoint, x > found.breakpoint)]
        slopes = effects(term.per * np.column_stack([below, above, above - below]))
        summary = {"n": len(cohort), "p": found.p, "resamples": self.resamples, "usable": len(drawn)}
        tables = {
            "breakpoint": Numbers.of([term.variable], **summarised(breakpoints)),
            "slopes": Numbers.of(["below", "above", "change"], **slopes, n=[*sizes, np.nan]),
            "line": Numbers(model.effects(contrast(cohort.design, at, term.per)), [term.variable]),
            "summary": Numbers.of_values(summary),
            "profile": Numbers(dict(zip(("value", "log_likelihood", "z"), found.profile.T, strict=True))),
            "curve": Numbers({"value": grid, **effects(height(grid) - height(breakpoints[:1]))}),
            "histogram": Numbers(histogram(x, low, high)),
        }
        return Result(ThresholdFacts.of(development, at=at, term=term, seed=self.seed), tables)

    @staticmethod
    def present(result: Result[ThresholdFacts]) -> Document:
        facts, tables, term = result.facts, result.tables, result.facts.term
        outcome, slopes, summary = facts.outcome, tables["slopes"], tables["summary"]
        curve, where, ratio = tables["curve"].columns, tables["breakpoint"].at(0)["estimate"], views.is_ratio(outcome)
        title, point = msg("{event} by {name}", event=outcome.name, name=term.title), _position(where)
        p, heading = summary["p"]["value"], views.effect_heading(outcome)
        x = views.value_axis(term, curve["value"][0], curve["value"][-1])
        y, marks = effect_curve(curve, tables["histogram"].columns, x, heading, ratio)
        marks += (rule(x, y, at_x=where), Points(where, ratio * 1.0, "ink", "diamond", 6))
        caption = msg("Breakpoint {value}; P against one line {p}", value=point, p=f.p_statement(p))
        adjusted = common.adjustment(facts, facts.at)
        key = (
            msg("The reference is {value}.", value=term.title + " = " + point),
            adjusted,
            msg("The 95% band allows for the uncertain breakpoint, so it can be lopsided."),
            msg("Bars show where the patients are. The extreme 1% at each end is not drawn."),
        )
        lines = (
            (msg("One straight line"), summary["n"]["value"], tables["line"].at(0)),
            (f"{term.title} ≤ {point}", slopes["below"]["n"], slopes["below"]),
            (f"{term.title} > {point}", slopes["above"]["n"], slopes["above"]),
            (msg("Above against below"), np.nan, slopes["change"]),
        )
        low, high = tables["profile"].columns["value"][[0, -1]]
        notes = (
            adjusted,
            msg("The breakpoint is searched for from {low} to {high}.", low=low, high=high),
            msg(
                "The P value (Davies' bound) allows for the search. So do the limits of the breakpoint and both "
                "slopes: percentiles of {count} bootstrap resamples that repeat it (seed {seed}).",
                count=int(summary["usable"]["value"]),
                seed=str(facts.seed),
            ),
        )
        table = Table.of(
            "slopes",
            msg("{name}: {detail}", name=term.title, detail=views.comparison(term, term.per)),
            (msg("Range"), msg("Patients"), heading),
            ((name, f.count(n), views.effect_text(outcome, row)) for name, n, row in lines),
            notes=(*notes, *methods(facts)),
        )
        # A report has a threshold in its main text, and a mere best breakpoint in its supplement.
        id = "threshold" if p < LEVEL else "best_breakpoint"
        figure = Figure(id, title, (Panel(x, y, marks, 72, caption),), notes=key, narrow=True)
        return Document(Threshold.title, (*_reading(result), *common.cautions(facts, refitted=True), figure, table))


def _position(value: float) -> str:
    return f.plain(float(f.significant(value))) if np.isfinite(value) else f.NOT_AVAILABLE


def _reading(result: Result[ThresholdFacts]) -> Iterator[Paragraph]:
    summary, point = result.tables["summary"], result.tables["breakpoint"].at(0)
    p, resamples, usable = (summary[id]["value"] for id in ("p", "resamples", "usable"))
    said = {
        "name": result.facts.term.title,
        "p": f.p_statement(p),
        "value": _position(point["estimate"]),
        "limits": f.limits(point["lower"], point["upper"], _position),
    }
    if p >= LEVEL:
        text = msg(
            "There is no evidence of a threshold in {name} (P {p}). The search always finds a best breakpoint, here "
            "{value} (95% CI {limits}): do not report it as a finding.",
            **said,
        )
        yield Paragraph(text, "warning")
    else:
        text = msg(
            "Two slopes fit {name} better than one (P {p}). They meet at {value} (95% CI {limits}). A smooth bend "
            "gives such a result too, so compare it with the spline figure.",
            **said,
        )
        yield Paragraph(text)
        low, high = result.tables["profile"].columns["value"][[0, -1]]
        if point["lower"] <= low or point["upper"] >= high:
            text = msg("The interval reaches the end of the search, so the breakpoint may lie beyond it.")
            yield Paragraph(text, "warning")
    if usable < 0.95 * resamples:
        text = msg(
            "Only {usable} of the {count} resamples had an estimate, so limits are unreliable or left out.",
            usable=int(usable),
            count=int(resamples),
        )
        yield Paragraph(text, "warning")
