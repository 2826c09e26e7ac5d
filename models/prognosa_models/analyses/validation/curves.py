"""The curves of a validation, each with its notes and its table."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prognosa_models.analyses.validation import figures
from prognosa_models.analyses.validation.document import about, horizon_series, side_by_side
from prognosa_models.analyses.validation.facts import ValidationFacts, landmark_warnings
from prognosa_models.analyses.validation.figures import Series, Tables, in_panels
from prognosa_models.analyses.validation.names import (
    column_with_limits,
    measure_name,
    risk_text,
    with_limits,
)
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Heading, Paragraph, Table
from prognosa_models.document.figures import Figure, Panel
from prognosa_models.messages import Text, msg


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
        performance, id = tables[f"performance{first}"], "c" if facts.outcome.kind == "logistic" else "auc"
        if len(series) == 1 and id in (performance.ids or ()):
            row = performance[id]
            area = f.three(row["apparent"]) if corrected else with_limits(row)
            notes.insert(0, msg("The area under the curve is {value}.", value=area))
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
