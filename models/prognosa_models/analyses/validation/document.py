"""The captions, notes and tables of measures that the results of all designs share."""

from collections.abc import Iterator, Sequence

from prognosa_models.analyses.effect_views import landmark_name, prediction_name, window_risk_name
from prognosa_models.analyses.using.common import filled_note
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Series, Tables
from prognosa_models.analyses.validation.names import (
    FAILURES,
    measure_name,
    style_of,
    with_limits,
)
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Paragraph, Table
from prognosa_models.document.plots import shortened
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.recipe import Kind

IDEALS = {"calibration_slope": 1.0, "oe": 1.0, "calibration_in_the_large": 0.0}
_SIDE_BY_SIDE = 3


def key_measures(kind: Kind) -> tuple[str, ...]:
    return (
        ("r2", "calibration_slope", "calibration_in_the_large")
        if kind == "linear"
        else ("c", "calibration_slope", "oe")
    )


def horizon_series(facts: ValidationFacts) -> list[Series]:
    """The horizons in order of time, or the landmarks that are shown in detail."""
    if facts.window:
        return [Series(landmark_name(facts.outcome, time), f":landmark={time:.10g}") for time in facts.landmarks]
    return [
        Series(facts.outcome.duration(time), "" if time == facts.horizons[0] else f":horizon={time:.10g}")
        for time in sorted(facts.horizons)
    ] or [Series("", "")]


def group_series(facts: ValidationFacts) -> list[Series]:
    return [Series(f.at_level(shortened(facts.by, 14), shortened(name, 14)), f":group={name}") for name in facts.groups]


def about(title: Text, facts: ValidationFacts, every_horizon: bool = False) -> Text:
    """A caption that names the event and the horizon."""
    if facts.window:
        return msg("{name}: {detail}", name=title, detail=window_risk_name(facts.outcome, facts.window))
    outcome, several = facts.outcome, every_horizon and len(facts.horizons) > 1
    if outcome.kind == "cox" and (several or not facts.horizons):
        return msg("{name}: {detail}", name=title, detail=outcome.name)
    return msg("{name}: {detail}", name=title, detail=prediction_name(outcome, next(iter(facts.horizons), None)))


def horizon_note(facts: ValidationFacts) -> list[Paragraph]:
    """For the head of a result that has several."""
    if len(facts.horizons) < 2:
        return []
    text = msg("The text is about the main horizon, {time}.", time=facts.outcome.duration(facts.horizons[0]))
    return [Paragraph(text, "muted")]


def measure_notes(facts: ValidationFacts) -> list[Text]:
    given = msg("The offset is taken as given: the slope and R² are those of the rest of the prediction.")
    competing = msg(
        "Observed risks are Aalen-Johansen estimates, and calibration is by Fine-Gray regression. For C, AUC, the "
        "Brier score and net benefit, a patient with the competing event ({competing}) is one without the event. "
        "So C is Wolbers' version.",
        competing=facts.outcome.competitor,
    )
    notes: list[Text] = [*_ideals(facts), *[given] * facts.offset, *[competing] * bool(facts.outcome.competing)]
    if facts.small_landmarks:
        notes.append(
            msg("The counts include, and the means leave out, these landmarks: {times}.", times=facts.small_landmarks)
        )
    return notes + [filled_note(facts.missing, facts.filled)] * bool(facts.filled)


def _ideals(facts: ValidationFacts) -> list[Text]:
    if facts.window:
        return [
            msg(
                "C and the slope compare patients at the same landmark. The other measures are means over the "
                "landmarks, weighted by their patients. Intervals allow for each patient's many rows."
            )
        ]
    if facts.outcome.kind == "linear":
        return [msg("Ideal values are 1 for R² and the slope, and 0 for the rest, which are in the outcome's unit.")]
    if facts.outcome.kind == "cox" and not facts.horizons:
        return [msg("Over all of follow-up. The ideal slope is 1.")]
    notes: list[Text] = [
        msg(
            "Ideal values are 1 for the slope and for observed / expected, and 0 for calibration-in-the-large, the "
            "errors and the Brier score."
        )
    ]
    return notes + [msg("Follow-up is cut at the horizon, and censoring is allowed for.")] * bool(facts.horizons)


def side_by_side(
    id: str,
    title: Text,
    tables: Tables,
    series: Sequence[Series],
    kind: Kind,
    notes: Sequence[Text] = (),
    stacked: bool = False,
) -> Iterator[Table]:
    """Every measure of each series, in as many tables as it takes to fit the page."""
    size = -(-len(series) // -(-len(series) // _SIDE_BY_SIDE))
    for start in range(0, len(series), size):
        some = series[start : start + size]
        samples, found = ([tables[name + each.suffix] for each in some] for name in ("sample", "performance"))
        counts = {"n": msg("Rows") if stacked else msg("Patients")} | (
            {} if kind == "linear" else {"events": msg("Rows with an event") if stacked else msg("Events")}
        )
        rows: list[list[Text]] = [[name, *(f.count(s[row]["value"]) for s in samples)] for row, name in counts.items()]
        rows += [
            [measure_name(measure, kind), *(with_limits(table[measure], style_of(measure, kind)) for table in found)]
            for measure in found[0].ids or ()
            if measure != "dxy"
        ]
        headings = (msg("Measure"), *(each.label or msg("Estimate (95% CI)") for each in some))
        shown = notes if start + size >= len(series) else ()
        own = msg("{title} (continued)", title=title) if start else title
        yield Table.of(f"{id}:{start}" if start else id, own, headings, rows, notes=shown)


def performance_tables(facts: ValidationFacts, tables: Tables, title: Text, notes: Sequence[Text] = ()) -> list[Table]:
    series = horizon_series(facts) if len(facts.horizons) > 1 else [Series("", "")]
    notes = [*notes, *measure_notes(facts)]
    return [
        *side_by_side(
            "performance", about(title, facts, True), tables, series, facts.outcome.kind, notes, bool(facts.window)
        )
    ]


def unusable_blocks(facts: ValidationFacts, title: Text, heading: Text) -> Iterator[Block]:
    if facts.unusable:
        rows = ((FAILURES[u.failure], msg("{names}", names=u.predictors), f.count(u.resamples)) for u in facts.unusable)
        yield Table.of("unusable", title, (msg("Reason"), msg("Predictor"), heading), rows, 2)
