"""The model written out in full, so that a reader can work out a prediction by hand."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.using.common import PredictingModel
from prognosa_models.analyses.using.horizons import Horizons, settled_horizons, well_followed
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.competing import Stretch, baselines
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options
from prognosa_models.progress import Progress

RULES = {
    "cox": msg("Risk by time t = 1 − S0(t) ^ exp(LP)"),
    "logistic": msg("Risk = 1 / (1 + exp(−LP))"),
    "linear": msg("Prediction = LP"),
}
_BOTH_CAUSES = msg(
    "Risk by time t = Σ F × u / (u + v) × (1 − exp(−u − v)), summed over the listed times up to t, where "
    "u = h0(time) × exp(LP), v = h2(time) × exp(LP2), and F = exp(−Σ (u + v)) over the earlier times"
)


class EquationFacts(Options):
    outcome: Outcome
    design: Design
    offset: str | None
    strata: tuple[str, ...]
    horizons: tuple[float, ...]


class Equation(Analysis):
    title = msg("Equation")
    help = msg("Write the model out in full, with its baseline, so that others can use and validate it.")
    facts = EquationFacts
    menu = "use"
    travels = True

    kind: Literal["equation"] = "equation"
    model: PredictingModel
    horizons: Horizons = ()

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        settled_horizons(inputs.portable(self.model, progress).fixed[1], self.horizons)
        return []

    def compute(self, inputs: Inputs, progress: Progress) -> Result[EquationFacts]:
        model = (portable := inputs.portable(self.model, progress)).fixed[1]
        horizons, baseline = settled_horizons(model, self.horizons, well_followed(portable)), model.baseline
        constant = -(model.centre @ model.coefficients[: len(model.centre)]) - model.offset_centre
        constant += baseline.value if isinstance(baseline, Intercept) else 0
        tables = {
            "equation": Numbers.of(["constant", *model.design.names], coefficient=[constant, *model.coefficients])
        }
        if model.rival:
            other = [-(model.centre @ model.rival.coefficients) - model.offset_centre, *model.rival.coefficients]
            tables["equation"] = Numbers.of(tables["equation"].ids, **tables["equation"].columns, competing=other)
            tables["baseline_hazard"] = _both_hazards(model, max(horizons))
        elif isinstance(baseline, Baseline):
            tables |= _baseline_tables(model, baseline, horizons)
        strata = tuple(f.at_level(model.strata.title, level) for level in model.strata.levels) if model.strata else ()
        facts = EquationFacts(
            outcome=model.outcome, design=model.design, offset=model.offset, strata=strata, horizons=horizons
        )
        return Result(facts, tables)

    @staticmethod
    def present(result: Result[EquationFacts]) -> Document:
        facts, coefficients = result.facts, result.tables["equation"].columns["coefficient"]
        outcome, design = facts.outcome, facts.design
        rule = RULES[outcome.kind]
        if design.varying:
            rule = msg("Risk by time t = 1 − exp(−Σ h0(time) × exp(LP)), summed over the listed times up to t")
        lines = linear_predictor(coefficients[0], design.names, coefficients[1:])
        lines += (offset := [f"    + [{facts.offset}]"] * bool(facts.offset))
        if outcome.cause_specific:
            rule, other = _BOTH_CAUSES, result.tables["equation"].columns["competing"]
            first, *rest = linear_predictor(other[0], design.names, other[1:])
            lines += [first.replace("LP", "LP2", 1), *rest, *offset]
        text = msg(
            "A name in square brackets is the patient's value. [name=level] is 1 for that level and otherwise 0, and * "
            "multiplies two such values."
        )
        blocks: list[Block] = [Paragraph(rule, "formula"), Paragraph("\n".join(lines), "formula"), Paragraph(text)]
        if definitions := [*_definitions(design)]:
            blocks += [
                Paragraph(msg("The non-linear columns of the splines are:")),
                Paragraph("\n".join(definitions), "formula"),
            ]
        notes: list[Text] = [
            msg("{name} is in {unit}.", name=term.variable, unit=term.unit) for term in design.terms if term.unit
        ]
        notes += [msg("A group includes its upper cut-point.")] * any(term.cuts for term in design.terms)
        blocks += _baseline_blocks(result)
        names: list[Text] = [msg("Constant"), *design.names]
        rows = (
            (name, *map(_exact, row.values()))
            for name, row in zip(names, result.tables["equation"].rows(), strict=True)
        )
        headings = (msg("Column"), msg("Coefficient"), *[msg("Competing event")] * outcome.cause_specific)
        blocks.append(Table.of("equation", msg("Coefficients"), headings, rows, notes=notes))
        return Document(msg("Equation of the model for {event}", event=outcome.name), tuple(blocks))


def _baseline_tables(model: FittedModel, baseline: Baseline, horizons: Sequence[float]) -> dict[str, Numbers]:
    if not model.design.varying:
        survival = {
            f"{horizon:.10g}": np.where(
                baseline.ended_before(horizon), np.nan, np.exp(-baseline.cumulative_hazard[baseline.slots(horizon)])
            )
            for horizon in horizons
        }
        return {"baseline_survival": Numbers(survival, model.strata.levels if model.strata else ["all"])}
    # The printed columns are not centred, so what centring takes off their products with time goes into the baseline.
    steps = baseline.steps_to(max(horizons))
    fixed, times = len(model.centre), baseline.time[steps]
    shift = model.design.at_time(model.centre[None], times)[:, fixed:] @ model.coefficients[fixed:]
    hazard = (baseline.cumulative_hazard[steps] - baseline.cumulative_hazard[steps - 1]) * np.exp(-shift)
    return {"baseline_hazard": Numbers.of(stratum=baseline.stratum[steps] + 1, time=times, hazard=hazard)}


def _both_hazards(model: FittedModel, horizon: float) -> Numbers:
    both, parts = baselines(model), []
    for stratum in range(len(both[0].longest)):
        slots = Stretch.of(both, stratum, -np.inf, horizon).slots
        time = np.maximum(*(each.time[own[1:]] for each, own in zip(both, slots, strict=True)))
        steps = (np.diff(each.cumulative_hazard[own]) for each, own in zip(both, slots, strict=True))
        parts.append([np.full(len(time), stratum + 1), time, *steps])
    return Numbers(dict(zip(("stratum", "time", "hazard", "competing"), np.hstack(parts), strict=True)))


def _baseline_blocks(result: Result[EquationFacts]) -> Iterator[Block]:
    facts = result.facts
    names: list[Text] = [msg("Strata")] * bool(facts.strata)
    if survival := result.tables.get("baseline_survival"):
        rows: Iterator[list[Text]] = (
            [*facts.strata[at : at + 1], facts.outcome.duration(horizon), _exact(value)]
            for at, row in enumerate(survival.rows())
            for horizon, value in zip(facts.horizons, row.values(), strict=True)
        )
        note = msg("S0 is the chance of being free of the event when LP is 0.")
        note = msg("S0 is 1 less the cumulative incidence when LP is 0.") if facts.outcome.competing else note
        yield Table.of(
            "baseline_survival", msg("Baseline survival"), (*names, "t", "S0(t)"), rows, 1 + len(names), [note]
        )
    if steps := result.tables.get("baseline_hazard"):

        def cells(position: int) -> list[Text]:
            row = steps.at(position)
            return [
                *facts.strata[int(row["stratum"]) - 1 : int(row["stratum"])],
                *(_exact(value) for name, value in row.items() if name != "stratum"),
            ]

        headings: tuple[Text, ...] = (*names, msg("{name} ({unit})", name="time", unit=facts.outcome.unit), "h0(time)")
        headings += ("h2(time)",) * facts.outcome.cause_specific
        yield Table("baseline_hazard", msg("Baseline hazard"), headings, len(steps), cells, 1 + len(names))


def linear_predictor(constant: float, names: Iterable[str], coefficients: Iterable[float]) -> list[str]:
    terms = (f"    {_signed(value)} × [{name}]" for name, value in zip(names, coefficients, strict=True))
    return [f"LP = {_exact(constant)}", *terms]


def _exact(value: float) -> str:
    """The cubes of a spline nearly cancel, so rounding to the usual few digits would change the prediction."""
    return f"{value + 0.0:.12g}" if np.isfinite(value) else f.NOT_AVAILABLE


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {_exact(abs(value))}"


def _definitions(design: Design) -> Iterator[str]:
    for name, knots in [*((term.variable, term.knots) for term in design.terms), ("time", design.time_knots)]:
        for column, knot in enumerate(knots[:-2], 1):
            *_, before_last, last = knots
            own, first, second = (f"max([{name}] {_signed(-at)}, 0)³" for at in (knot, before_last, last))
            weights = np.array([knot - last, before_last - knot]) / (last - before_last)
            primes, divisor = "'" * column, _exact((last - knots[0]) ** 2)
            cubes = f"{own} {_signed(weights[0])} × {first} {_signed(weights[1])} × {second}"
            yield f"[{name}{primes}] = ({cubes}) / {divisor}"
