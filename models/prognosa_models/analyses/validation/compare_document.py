"""The result of a comparison of models, as a document."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.bootstrap_document import resampling_notes, unusable_warning
from prognosa_models.analyses.validation.case_mix import Trait
from prognosa_models.analyses.validation.curves import landmark_blocks, overlaid, threshold_tables
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Series, Tables
from prognosa_models.analyses.validation.names import column_with_limits, measure_name, risk_text
from prognosa_models.analyses.validation.subgroups import subgroup_warnings
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table, advice, indented
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import shortened
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.dynamic.recipe import CARRIED_FORWARD
from prognosa_models.modelling.study import LEAST

_EVENTS, _OTHERS = indented(msg("With the event")), indented(msg("Without the event"))
RECLASSIFICATION: dict[str, Text] = {
    "idi": msg("IDI"),
    "idi_events": _EVENTS,
    "idi_non_events": _OTHERS,
    "nri": msg("Continuous NRI (−2 to 2)"),
    "nri_events": _EVENTS,
    "nri_non_events": _OTHERS,
    "nri_half": indented(msg("Halved (−1 to 1)")),
    "categorical_nri": msg("Categorical NRI (−2 to 2)"),
    "categorical_nri_events": _EVENTS,
    "categorical_nri_non_events": _OTHERS,
}


class CompareFacts(ValidationFacts):
    models: tuple[str, ...]
    """The reference first."""
    seed: int | None = None
    """None in new data."""
    carried_forward: bool = False
    suspect: tuple[Trait, ...] = ()


def _four(value: float) -> str:
    return f.decimals(value, 4)


def _reported(row: Mapping[str, float]) -> tuple[float, float, float]:
    names = (
        ("corrected", "corrected_lower", "corrected_upper") if "corrected" in row else ("estimate", "lower", "upper")
    )
    return row[names[0]], row[names[1]], row[names[2]]


def present_comparison(result: Result[CompareFacts]) -> Document:
    facts, tables, summary = result.facts, result.tables, result.tables["summary"]
    blocks: list[Block] = [*document.horizon_note(facts)]
    if facts.suspect:
        names = [trait.name for trait in facts.suspect]
        blocks.append(
            Paragraph(
                msg("Check the unit and the coding of: {names}. They are far from the development data.", names=names),
                "warning",
            )
        )
    blocks += _reading(facts, tables)
    blocks += [Paragraph(CARRIED_FORWARD, "muted")] * facts.carried_forward
    notes: list[Text] = []
    if facts.seed is not None:
        blocks += unusable_warning(int(summary["unusable"]["value"]), int(summary["resamples"]["value"]))
        notes = [
            msg("Values are corrected for optimism."),
            *resampling_notes(int(summary["usable"]["value"]), facts.seed),
        ]
    blocks += _of_view(facts, tables, "", notes)
    if tests := tables.get("likelihood_ratio"):
        rows = (
            (name, f.two(row.get("f", row["chi2"])), f.count(row["df"]), f.p_value(row["p"]))
            for name, row in zip(tests.ids or (), tests.rows(), strict=True)
        )
        note = msg(
            "Where one model is the other with more terms, this is the most powerful test that they add anything."
        )
        title = msg("Likelihood-ratio test against {name}", name=facts.models[0])
        blocks.append(
            Table.of(
                "likelihood_ratio",
                title,
                (msg("Model"), "F" if "f" in tests.columns else "χ²", msg("df"), "P"),
                rows,
                notes=[note],
            )
        )
    elif facts.seed is not None and not facts.window:
        text = msg(
            "There is no likelihood-ratio test: it needs nested models, fitted by the standard method without weights "
            "or clusters."
        )
        blocks.append(Paragraph(text, "muted"))
    blocks += document.unusable_blocks(facts, msg("Unusable resamples"), msg("Resamples"))
    if facts.window:
        series = [Series(shortened(name, 22), f":model={name}") for name in facts.models]
        blocks += landmark_blocks(facts, tables, series, notes[:1])
    for time, (label, suffix) in zip(facts.landmarks, document.horizon_series(facts), strict=False):
        where = msg("at landmark {time}", time=facts.outcome.duration(time))
        blocks += _section(label, where, _of_view(facts, tables, suffix, notes[:1]))
    for time in facts.horizons[1:]:
        label, own = facts.outcome.duration(time), facts.changed(horizons=(time,))
        blocks += _section(label, label, _of_view(own, tables, f":horizon={time:.10g}", notes[:1]))
    blocks += subgroup_warnings(facts)
    for label, suffix in document.group_series(facts):
        blocks += _section(label, label, _of_view(facts, tables, suffix, notes[:1], figures=len(facts.groups) <= 4))
    return Document(msg("Comparison of models for {event}", event=facts.outcome.name), tuple(blocks))


def _section(heading: Text, where: Text, blocks: Iterable[Block]) -> Iterator[Block]:
    """A table or figure is also read away from its heading, so its title says what it is limited to."""
    yield Heading(heading)
    for block in blocks:
        if isinstance(block, Table | Figure):
            block = replace(block, title=msg("{name} ({unit})", name=block.title, unit=where))
        yield block


def _suffix(facts: CompareFacts, view: str, model: str) -> str:
    return view + f":model={model}" * (model != facts.models[1])


def _reading(facts: CompareFacts, tables: Tables) -> Iterator[Paragraph]:
    summary, linear = tables["summary"], facts.outcome.kind == "linear"
    for model in facts.models[1:]:
        value, lower, upper = _reported(tables[f"differences{_suffix(facts, '', model)}"]["r2" if linear else "c"])
        names = {"model": model, "reference": facts.models[0]}
        if lower > 0 or upper < 0:
            verdict = msg("“{model}” tells patients apart better.", model=model if lower > 0 else facts.models[0])
        else:
            verdict = msg("That does not show either to be the better.")
        values = {
            "measure": "R²" if linear else "C",
            "value": f.interval(value, lower, upper, f.three),
            "verdict": verdict,
        }
        yield Paragraph(
            msg(
                "In the new patients, {measure} of “{model}” less that of “{reference}” is {value}. {verdict}",
                **names,
                **values,
            )
            if facts.seed is None
            else msg(
                "Corrected for optimism, {measure} of “{model}” less that of “{reference}” is {value}. {verdict}",
                **names,
                **values,
            )
        )
    used, left_out = (plural("{n} patient", "{n} patients", int(summary[row]["value"])) for row in ("n", "left_out"))
    yield Paragraph(msg("All models are measured in the same {patients}.", patients=used))
    if summary["left_out"]["value"]:
        text = msg("Left out because not every model can use them: {patients}.", patients=left_out)
        again = msg("{first} The models were built again without them.", first=text)
        yield Paragraph(text if facts.seed is None else again, "warning")


def _of_view(
    facts: CompareFacts, tables: Tables, view: str, notes: list[Text], figures: bool = True
) -> Iterator[Block]:
    kind, series = facts.outcome.kind, [Series(shortened(name, 22), f"{view}:model={name}") for name in facts.models]
    yield from document.side_by_side(
        f"performance{view}",
        document.about(msg("Performance"), facts),
        tables,
        series,
        kind,
        notes,
        bool(facts.window) and "landmark" not in view,
    )
    for model in facts.models[1:]:
        suffix, pair = _suffix(facts, view, model), {"model": model, "reference": facts.models[0]}
        differences = tables[f"differences{suffix}"]
        names = [
            msg("Net benefit at {threshold}", threshold=risk_text(float(threshold)))
            if threshold
            else measure_name(measure, kind)
            for measure, _, threshold in (id.partition("=") for id in differences.ids or ())
        ]
        note = msg("A positive difference favours “{model}”.", model=model)
        if "brier" in (differences.ids or ()):
            note = msg("A positive difference favours “{model}”, except in the Brier score.", model=model)
        elif kind == "linear":
            note = msg("A positive difference favours “{model}”, except in the mean squared error.", model=model)
        yield _contrast_table(
            f"differences{suffix}", msg("Differences: “{model}” less “{reference}”", **pair), differences, names, [note]
        )
        if (moved := tables.get(f"reclassification{suffix}")) is not None:
            said: list[Text] = [
                msg(
                    "Positive values favour “{model}”: it moves events up and non-events down. Both indices can reward "
                    "a miscalibrated model.",
                    model=model,
                ),
                advice(msg("Rely on the net benefit. The halved NRI is what R's survIDINRI prints.")),
            ]
            title = msg("Reclassification from “{reference}” to “{model}”", **pair)
            yield _contrast_table(f"reclassification{suffix}", title, moved, [*RECLASSIFICATION.values()], said)
            yield _moves(tables[f"moves{suffix}"], f"moves{suffix}", facts, model)
    if figures:
        prefix = view.lstrip(":").replace("=", "_") + "_" * bool(view)
        apparent: list[Text] = [msg("The curve is the apparent one, and is not corrected for optimism.")] * (
            facts.seed is not None
        )
        yield from overlaid(facts, tables, series, prefix, ("roc",), apparent)
        yield from overlaid(facts, tables, series, prefix, ("over_time", "calibration", "decision_curve"), notes[:1])
    if not view and f"net_benefit{series[0].suffix}" in tables:
        yield from threshold_tables(tables, series, "", notes[:1])


def _contrast_table(id: str, title: Text, table: Numbers, names: list[Text], notes: list[Text]) -> Table:
    corrected = "corrected" in table.columns

    def cells(measure: str, row: Mapping[str, float]) -> list[Text]:
        if measure in LEAST and measure in RECLASSIFICATION:
            row = {name: float(np.clip(value, LEAST[measure], 1)) for name, value in row.items()}
        style = _four if measure == "brier" else f.significant if measure == "mse" else f.three
        return [
            column_with_limits(row, "estimate", style, ""),
            *([f.interval(*_reported(row), style)] if corrected else []),
        ]

    rows = (
        [name, *cells(measure, row)] for name, measure, row in zip(names, table.ids or (), table.rows(), strict=True)
    )
    headings = (msg("Apparent (95% CI)"), msg("Corrected (95% CI)")) if corrected else (msg("Estimate (95% CI)"),)
    return Table.of(id, title, (msg("Measure"), *headings), rows, notes=notes)


def _moves(table: Numbers, id: str, facts: CompareFacts, model: str) -> Table:
    ends = [risk_text(float(start)) for start in table.columns]
    bands = [f"<{ends[1]}", *(f"{low}–{high}" for low, high in pairwise(ends[1:])), f"≥{ends[-1]}"]
    states = [state for state in (msg("With the event"), msg("Without the event")) for _ in bands]
    rows: Iterator[list[Text]] = (
        [state, band, *map(f.count, row.values())]
        for state, band, row in zip(states, bands * 2, table.rows(), strict=True)
    )
    notes = [
        msg(
            "Rows are the categories of “{reference}”, and columns those of “{model}”, as the models stand.",
            model=model,
            reference=facts.models[0],
        )
    ]
    notes += [msg("With censoring, the numbers are estimates.")] * bool(facts.horizons or facts.window)
    title = msg("Patients by risk category: “{reference}” and “{model}”", reference=facts.models[0], model=model)
    return Table.of(id, title, ("", shortened(facts.models[0], 20), *bands), rows, 2, notes)
