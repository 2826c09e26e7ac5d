"""A validation's results within subgroups."""

from collections.abc import Iterator

from prognosa_models.analyses.validation import figures
from prognosa_models.analyses.validation.curves import calibration_blocks, threshold_tables
from prognosa_models.analyses.validation.document import IDEALS, about, group_series, key_measures, side_by_side
from prognosa_models.analyses.validation.facts import ValidationFacts, small_groups
from prognosa_models.analyses.validation.figures import Series, Tables, in_panels
from prognosa_models.analyses.validation.names import (
    measure_name,
    reported,
    style_of,
)
from prognosa_models.document.blocks import Block, Heading, Paragraph
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import ForestRow
from prognosa_models.messages import msg

_MOST_DRAWN = 8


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
