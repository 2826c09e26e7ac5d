"""The nomogram as a figure and as tables of points."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.effect_views import setting, value_id, value_text
from prognosa_models.document import formats as f
from prognosa_models.document.axes import round_values
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import shortened, with_unit
from prognosa_models.document.rulers import Ruler, Tick, placed, ruler_panel
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options


class Scale(Options):
    term: int
    given: tuple[tuple[int, float], ...]
    """The terms that it interacts with, and where they are held."""

    def id(self, design: Design) -> str:
        return "|".join(
            [design.terms[self.term].variable, *(value_id(design.terms[at], value) for at, value in self.given)]
        )


class NomogramFacts(Options):
    outcome: Outcome
    design: Design
    scales: tuple[Scale, ...]
    horizons: tuple[float, ...]
    strata: tuple[str, ...]


def nomogram_document(result: Result[NomogramFacts]) -> Document:
    facts, design = result.facts, result.facts.design
    low, high = result.tables["total"].columns["points"]
    rulers = [_even(msg("Points"), 0, 100)]
    points: list[list[Text]] = []
    for scale in facts.scales:
        name, pieces = _scale_name(design, scale), [*_pieces(result, scale)]
        rulers += [Ruler(name if not at else "", *piece, colour=0) for at, piece in enumerate(pieces)]
        labelled = {tick for _, ticks in pieces for tick, _ in placed(ticks)}
        # The table has room for the round values that the figure had to leave out.
        shown = {t.text: t for _, ticks in pieces for t in ticks if t in labelled or t.rank <= 3}.values()
        points += [
            [name if not at else "", t.text, f.one(100 * t.position)]
            for at, t in enumerate(sorted(shown, key=lambda t: t.value))
        ]
    rulers.append(_even(msg("Total points"), low, high, apart=True))
    totals: list[list[Text]] = []
    for name, table in _outputs(result):
        style = f.plain if facts.outcome.kind == "linear" else lambda risk: f"{f.plain(100 * risk)}%"
        ticks = [Tick((row["points"] - low) / (high - low), style(row["value"]), row["rank"]) for row in table.rows()]
        rulers.append(Ruler(name, (0, 1), tuple(ticks), colour=1))
        totals += [
            [name if not at else "", style(row["value"]), f.one(row["points"])] for at, row in enumerate(table.rows())
        ]

    reading = msg(
        "Find each of the patient's values on its scale and read the points straight above. Add them up, find the sum "
        "on “Total points”, and read the prediction straight below."
    )
    notes: list[Text] = [msg("The scales span the middle 98% of the patients or a little more.")]
    notes += [msg("Where an effect rises and falls, its scale goes on in the next line.")] * any(
        not r.name for r in rulers
    )
    notes += [
        msg("Of the scales for predictors that interact, use the one that fits the patient, or interpolate.")
    ] * bool(design.interactions)
    title = msg("Nomogram for {event}", event=facts.outcome.name)
    blocks: list[Block] = [
        Paragraph(reading),
        Figure("nomogram", title, (ruler_panel(rulers),), notes=tuple(notes)),
        Table.of("points", msg("Points"), (msg("Predictor"), msg("Value"), msg("Points")), points, 2),
        Table.of("totals", msg("Total points"), ("", msg("Prediction"), msg("Total points")), totals),
    ]
    return Document(title, tuple(blocks))


def _even(name: Text, low: float, high: float, apart: bool = False) -> Ruler:
    labelled = round_values(low, high, 12)
    ticks = [Tick((value - low) / (high - low), f.plain(value), 0, value=value) for value in labelled]
    step = (labelled[1] - labelled[0]) / (4 if f"{labelled[1] - labelled[0]:e}"[0] == "2" else 5)
    minor = (np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9) * step - low) / (high - low)
    return Ruler(name, (0, 1), tuple(ticks), tuple(minor), apart=apart)


def _scale_name(design: Design, scale: Scale) -> Text:
    term = design.terms[scale.term]
    if not scale.given:
        return with_unit(shortened(term.title, 34), term.unit)
    return with_unit(
        shortened(term.title, 22), msg("{names}", names=[setting(design.terms[at], value) for at, value in scale.given])
    )


def _pieces(result: Result[NomogramFacts], scale: Scale) -> Iterator[tuple[tuple[float, float], tuple[Tick, ...]]]:
    term, table = result.facts.design.terms[scale.term], result.tables[f"points:{scale.id(result.facts.design)}"]
    everything = bool(term.levels) or len(table) == 2
    for piece in np.unique(table.columns["piece"]):
        rows = [row for row in table.rows() if row["piece"] == piece]
        ticks = (
            Tick(row["points"] / 100, value_text(term, row["value"]), row["rank"], everything, row["value"])
            for row in rows
            if np.isfinite(row["rank"])
        )
        ends = [row["points"] / 100 for row in rows]
        if labelled := tuple(ticks):
            yield (min(ends), max(ends)), labelled


def _outputs(result: Result[NomogramFacts]) -> Iterator[tuple[Text, Numbers]]:
    facts, tables = result.facts, result.tables
    if "prediction" in tables:
        yield with_unit(shortened(str(facts.outcome.name), 22), facts.outcome.outcome_unit), tables["prediction"]
    if "risk" in tables:
        yield msg("Risk"), tables["risk"]
    for horizon in facts.horizons:
        for level in facts.strata or (None,):
            if (id := f"risk:{horizon:.10g}" + (f"|{level}" if level else "")) in tables:
                name = msg("Risk by {time}", time=facts.outcome.duration(horizon))
                yield with_unit(str(name), shortened(level or "", 14)), tables[id]
