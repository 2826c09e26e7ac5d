"""The blocks that the results of all designs are made of."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prognosa_models.analyses.effect_views import landmark_name, prediction_name, window_risk_name
from prognosa_models.analyses.using.common import filled_note
from prognosa_models.analyses.validation import figures
from prognosa_models.analyses.validation.facts import ValidationFacts, landmark_warnings, small_groups
from prognosa_models.analyses.validation.figures import Series, Tables, in_panels
from prognosa_models.analyses.validation.names import (
    FAILURES,
    column_with_limits,
    measure_name,
    reported,
    risk_text,
    style_of,
    with_limits,
)
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Heading, Paragraph, Table
from prognosa_models.document.figures import Figure, Panel
from prognosa_models.document.plots import ForestRow, shortened
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.recipe import Kind

IDEALS = {"calibration_slope": 1.0, "oe": 1.0, "calibration_in_the_large": 0.0}
_SIDE_BY_SIDE, _MOST_DRAWN = 3, 8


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


def calibration_blocks(
    facts: ValidationFacts, tables: Tables, series: Sequence[Series], id: str, title: Text
) -> Iterator[Block]:
    panels = [figures.calibration_panel(tables, [each], facts.outcome, each.label) for each in series]
    notes = [
        msg(
            "The curve is a spline, with its 95% band, from the 1st to the 99th percentile of the predictions. Bars "
            "show how they are distributed. Where it runs below the diagonal, predictions are too high."
        )
    ]
    grouped = [(each, table) for each in series if (table := tables.get(f"calibration_groups{each.suffix}"))]
    if grouped and "lower" not in grouped[0][1].columns:
        notes.append(msg("Points are groups of patients, and are not corrected for optimism."))
    yield in_panels(id, title, panels, notes)
    style = f.measurement if facts.outcome.kind == "linear" else f.percent
    rows = [
        [
            *[each.label] * (len(series) > 1),
            str(at),
            f.count(row["n"]),
            style(row["predicted"]),
            msg("Not estimable")
            if np.isnan(row["observed"])
            else f.interval(row["observed"], row.get("lower", np.nan), row.get("upper", np.nan), style),
        ]
        for each, table in grouped
        for at, row in enumerate(table.rows(), 1)
    ]
    if rows:
        headings: list[Text] = [
            *[""] * (len(series) > 1),
            msg("Group"),
            msg("Patients"),
            msg("Predicted"),
            msg("Observed"),
        ]
        note = msg("A group is not estimable if none of its patients was followed to the horizon.")
        yield Table.of(
            f"{id}_groups",
            msg("Calibration by group"),
            headings,
            rows,
            len(headings) - 3,
            [note] * bool(facts.horizons or facts.window),
        )


def threshold_tables(tables: Tables, series: Sequence[Series], id: str, notes: Sequence[Text] = ()) -> Iterator[Table]:
    def rows(table: str) -> Iterator[tuple[list[Text], dict[str, float]]]:
        for each in series:
            for row in tables[table + each.suffix].rows():
                yield [*[each.label] * (len(series) > 1), risk_text(row["threshold"])], row

    def whole(share: float) -> str:
        return f.one(100 * share)

    first: list[Text] = [*[""] * (len(series) > 1), msg("Threshold")]
    benefit = (
        [
            *start,
            column_with_limits(row, "model", f.three, ""),
            f.three(row["all"]),
            column_with_limits(row, "standardised", f.three),
        ]
        for start, row in rows("net_benefit")
    )
    note = msg(
        "Patients at or above the threshold are treated. A net benefit of 0.01 is worth one more event found per 100 "
        "patients with nobody treated needlessly. The standardised value is its share of the overall risk."
    )
    headings = (*first, msg("Net benefit"), msg("Treat all"), msg("Standardised"))
    yield Table.of(
        f"net_benefit{id}", msg("Net benefit at the thresholds"), headings, benefit, len(first), (note, *notes)
    )
    names = {"sensitivity": msg("Sensitivity"), "specificity": msg("Specificity"), "ppv": msg("PPV"), "npv": msg("NPV")}
    shares = (
        [*start, *(column_with_limits(row, name, whole) for name in names)] for start, row in rows("classification")
    )
    note = msg("Percentages with 95% limits. PPV and NPV are the positive and the negative predictive value.")
    headings = (*first, *names.values())
    yield Table.of(
        f"classification{id}", msg("Classification at the thresholds"), headings, shares, len(first), (note, *notes)
    )


def landmark_blocks(
    facts: ValidationFacts, tables: Tables, series: Sequence[Series], notes: Sequence[Text]
) -> Iterator[Block]:
    """Brier score, C and AUC against the landmark, with the series overlaid."""
    yield from (Paragraph(text, "warning") for text in landmark_warnings(facts))
    drawn, band = ("brier", "c", "auc"), msg("Bands are 95% limits at each landmark.")
    for measure in drawn:
        title = about(msg("{measure} by {name}", measure=measure_name(measure, "cox"), name=msg("landmark")), facts)
        yield in_panels(
            f"{measure}_by_landmark",
            title,
            [figures.landmark_panel(tables, series, measure, facts.outcome)],
            [band, *notes],
        )
    for label, suffix in series:
        rows = (
            [
                f.plain(row["landmark"]),
                f.count(row["n"]),
                f.count(row["events"]),
                *(column_with_limits(row, m, f.three) for m in drawn),
            ]
            for row in tables[f"landmarks{suffix}"].rows()
        )
        headings = (
            msg("Landmark"),
            msg("Patients"),
            msg("Events"),
            *(measure_name(measure, "cox") for measure in drawn),
        )
        title = msg("{name}: {detail}", name=msg("Each landmark"), detail=label) if label else msg("Each landmark")
        yield Table.of(f"landmarks{suffix}", title, headings, rows, notes=notes, folded=True)


def curve_blocks(facts: ValidationFacts, tables: Tables, corrected: bool = False) -> Iterator[Block]:
    """Whichever of the calibration, ROC, over-time and decision curves the result has."""
    series, marked = horizon_series(facts), [msg("Values are corrected for optimism.")] * corrected
    if facts.window:
        yield from landmark_blocks(facts, tables, [Series("", "")], marked)
        yield Heading(msg("At the landmarks in detail"))
        yield from side_by_side("at_landmarks", about(msg("Performance"), facts), tables, series, "cox", marked)
    first = series[0].suffix
    if f"calibration{first}" in tables:
        yield from calibration_blocks(facts, tables, series, "calibration", about(msg("Calibration"), facts, True))
    if f"roc{first}" in tables:
        panel = figures.roc_panel(tables, series if len(series) > 1 else [Series("", first)])
        notes = [msg("The curve is the apparent one, and is not corrected for optimism.")] * corrected
        yield in_panels("roc", about(msg("ROC curve"), facts, True), [panel], notes)
    if "over_time" in tables:
        panels = [figures.over_time_panel(tables, [Series("", "")], name, facts.outcome) for name in ("c", "auc")]
        note = msg("Each value takes in the events up to that time. Bands are 95% limits.")
        title = msg("{name}: {detail}", name=msg("Discrimination over time"), detail=facts.outcome.name)
        yield in_panels("over_time", title, panels, [note, *marked])
    if f"decision_curve{first}" in tables:
        panels = [figures.decision_panel(tables, [each], each.label) for each in series]
        note = msg("The model helps at the thresholds where its curve is above both of the others.")
        yield in_panels("decision_curve", about(msg("Decision curve"), facts, True), panels, [note])
        yield from threshold_tables(tables, series, "", marked)


def overlaid(
    facts: ValidationFacts,
    tables: Tables,
    series: Sequence[Series],
    prefix: str,
    which: Sequence[str],
    notes: Sequence[Text] = (),
) -> Iterator[Figure]:
    """Each kind of curve in one panel, where the result has it."""
    builders: dict[str, tuple[Text, Callable[[], Panel]]] = {
        "calibration": (msg("Calibration"), lambda: figures.calibration_panel(tables, series, facts.outcome)),
        "roc": (msg("ROC curve"), lambda: figures.roc_panel(tables, series)),
        "decision_curve": (msg("Decision curve"), lambda: figures.decision_panel(tables, series)),
        "over_time": (msg("C over time"), lambda: figures.over_time_panel(tables, series, "c", facts.outcome)),
    }
    for id in (id for id in which if all(id + each.suffix in tables for each in series)):
        title, build = builders[id]
        title = (
            msg("{name}: {detail}", name=title, detail=facts.outcome.name) if id == "over_time" else about(title, facts)
        )
        yield in_panels(prefix + id, title, [build()], notes)


def subgroup_warnings(facts: ValidationFacts) -> Iterator[Block]:
    if facts.by:
        yield Heading(msg("Performance by {name}", name=facts.by))
    if facts.small_groups:
        yield Paragraph(small_groups(facts), "warning")
    if facts.ungrouped:
        yield Paragraph(
            msg("Patients in no subgroup, for lack of {name}: {count}.", name=facts.by, count=facts.ungrouped)
        )


def subgroup_blocks(facts: ValidationFacts, tables: Tables) -> Iterator[Block]:
    yield from subgroup_warnings(facts)
    if not (series := group_series(facts)):
        return
    kind, panels = facts.outcome.kind, []
    for measure in (
        name for name in key_measures(kind) if name in (tables[f"performance{series[0].suffix}"].ids or ())
    ):
        rows = [
            ForestRow(label, reported(row := tables[f"performance{suffix}"][measure]), row["lower"], row["upper"])
            for label, suffix in (*series, Series(msg("All patients"), ""))
        ]
        panels.append(
            figures.measure_forest(rows, measure_name(measure, kind), IDEALS.get(measure), style_of(measure, kind), 1)
        )
    note = msg(
        "It is one model throughout. C is lower in a group whose patients are more alike, even if the model is as "
        "right there."
    )
    yield Figure("subgroups", about(msg("Subgroups"), facts), tuple(panels), notes=(note,) * (kind != "linear"))
    yield from side_by_side(
        "subgroup_performance", msg("All measures by subgroup"), tables, series, kind, (), bool(facts.window)
    )
    drawn = series[: _MOST_DRAWN * (len(series) <= _MOST_DRAWN)]
    if drawn and "calibration" in tables:
        yield from calibration_blocks(facts, tables, drawn, "subgroup_calibration", msg("Calibration by subgroup"))
    if drawn and "decision_curve" in tables:
        panels = [figures.decision_panel(tables, [each], each.label) for each in drawn]
        yield in_panels("subgroup_decision_curve", msg("Decision curves by subgroup"), panels, ())
    if "net_benefit" in tables:
        yield from threshold_tables(tables, series, ":subgroups")


def unusable_blocks(facts: ValidationFacts, title: Text, heading: Text) -> Iterator[Block]:
    if facts.unusable:
        rows = ((FAILURES[u.failure], msg("{names}", names=u.predictors), f.count(u.resamples)) for u in facts.unusable)
        yield Table.of("unusable", title, (msg("Reason"), msg("Predictor"), heading), rows, 2)
