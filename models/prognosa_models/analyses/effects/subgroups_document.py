"""The subgroup analysis as a reading, a forest plot and a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.effects import common
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import methods
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table, indented
from prognosa_models.document.figures import Figure, Line, Panel, Points, Rectangles
from prognosa_models.document.plots import ForestRow, forest, shortened
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.inference import LEVEL


class SubgroupFacts(FitFacts):
    at: int
    value: float
    groups: tuple[FixedTerm, ...]

    @property
    def compared(self) -> Text:
        term = self.design.terms[self.at]
        return msg("{name}: {detail}", name=term.title, detail=views.comparison(term, self.value))


class _Line(NamedTuple):
    label: Text
    row: Mapping[str, float]
    """An effect or, under a column's name, its interaction test."""

    @property
    def heading(self) -> bool:
        return "n" not in self.row

    def effect(self, outcome: Outcome) -> Text:
        return common.NOT_ESTIMABLE if np.isnan(self.row["estimate"]) else views.effect_text(outcome, self.row)


def subgroups_document(result: Result[SubgroupFacts]) -> Document:
    facts, effects, tests = result.facts, result.tables["effects"], result.tables["interactions"]
    outcome, lines = facts.outcome, [_Line(msg("All patients"), effects["overall"])]
    for group in facts.groups:
        lines.append(_Line(shortened(group.title, 26), tests[group.variable]))
        lines += [
            _Line(views.value_text(group, k), effects[views.value_id(group, k)]) for k in range(len(group.levels))
        ]
    text = msg(
        "{name} in all patients ({comparison}): {effect}.",
        comparison=facts.compared,
        name=views.effect_heading(outcome),
        effect=lines[0].effect(outcome),
    )
    blocks: list[Block] = [Paragraph(text), Paragraph(_verdict(result))]
    for group in facts.groups:
        blocks += common.left_out(group.title, tests[group.variable]["missing"])
    blocks += common.cautions(facts, refitted=True)

    counts = ["n", *["events"] * (outcome.kind != "linear")]
    cells: list[list[Text]] = [
        [line.label, *[""] * (len(counts) + 2), f.p_value(line.row["p"])]
        if line.heading
        else [
            indented(line.label) if at else line.label,
            *(f.count(line.row[name]) for name in counts),
            line.effect(outcome),
            f.p_value(line.row["p"]),
            "",
        ]
        for at, line in enumerate(lines)
    ]
    headings = [msg("Subgroup"), *[msg("Patients"), msg("Events")][: len(counts)], views.effect_heading(outcome)]
    notes = [
        common.adjustment(facts, facts.at),
        msg(
            "The model is fitted again in each subgroup, without what does not vary there. P for interaction is the "
            "Wald test of the whole predictor × subgroup, added to the model of all the subgroups together."
        ),
    ]
    if np.isnan(effects.columns["estimate"]).any():
        notes.append(
            msg(
                "“Not estimable” means too few patients, events or values. The test leaves out a subgroup "
                "without a finite estimate."
            )
        )
    key = (
        msg("Numbers in brackets are patients.")
        if len(counts) == 1
        else msg("Numbers in brackets are events/patients.")
    )
    title = msg("Effect by subgroup ({name})", name=facts.compared)
    return Document(
        msg("Subgroups for {event}", event=outcome.name),
        (
            *blocks,
            Figure("forest", title, (_forest(outcome, lines),), notes=(key, notes[0])),
            Table.of(
                "effects",
                title,
                [*headings, msg("P value"), msg("P for\ninteraction")],
                cells,
                notes=[*notes, *methods(facts)],
            ),
        ),
    )


def _verdict(result: Result[SubgroupFacts]) -> Text:
    p = [(group.title, result.tables["interactions"][group.variable]["p"]) for group in result.facts.groups]
    if differing := [title for title, value in p if value < LEVEL]:
        return msg(
            "The effect may differ by {names} (P for interaction < 0.05). Among several tests, some are small by "
            "chance.",
            names=differing,
        )
    if tested := [title for title, value in p if np.isfinite(value)]:
        return msg(
            "There is no evidence that the effect differs by {names}. Judge that by P for interaction, not by each "
            "subgroup's own P value.",
            names=tested,
        )
    return msg("No interaction could be tested.")


def _forest(outcome: Outcome, lines: list[_Line]) -> Panel:
    rows: list[ForestRow] = []
    texts: list[Text] = []
    for line in lines:
        if line.heading:
            rows.append(ForestRow(line.label, np.nan, np.nan, np.nan))
            texts.append(common.interaction_line(line.row["p"]) if np.isfinite(line.row["p"]) else "")
        else:
            size = "/".join(f.count(line.row[name]) for name in ("events", "n") if name in line.row)
            label = msg("{name} ({unit})", name=line.label, unit=size)
            rows.append(ForestRow(label, line.row["estimate"], line.row["lower"], line.row["upper"]))
            texts.append(line.effect(outcome))
    panel = forest(rows, views.effect_heading(outcome), views.is_ratio(outcome))
    x, height = panel.x, np.array([at for at, _ in panel.right])
    headings = height[[line.heading for line in lines]]
    marks = (
        Rectangles(np.full(len(headings), x.low), np.full(len(headings), x.high), headings - 0.3, headings + 0.3),
        Line([rows[0].estimate] * 2, [panel.y.low, height[0]], 1, thin=True),
        *panel.marks,
        Points(rows[0].estimate, height[0], 1, "diamond", 8),
    )
    return replace(panel, marks=marks, right=tuple(zip(height, texts, strict=True)))
