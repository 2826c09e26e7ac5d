"""A dynamic model's fit, as the user reads it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.dynamic.common import counts_table
from prognosa_models.analyses.fit.document import compared
from prognosa_models.analyses.fit.facts import DynamicFacts, FitFacts
from prognosa_models.analyses.fit.reading import BOTH_CAUSES, cause_specific_note
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table
from prognosa_models.document.figures import Band, Figure, Line, Panel
from prognosa_models.document.plots import effect_axis, rule, shortened
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.dynamic.recipe import CARRIED_FORWARD, LandmarkRecipe
from prognosa_models.stats.inference import LEVEL

_BASELINES = {
    "smooth": msg("It is one supermodel, whose baseline hazard changes smoothly with the landmark."),
    "stratified": msg("It is one supermodel, with a baseline hazard for each landmark."),
    "separate": msg("Each landmark has a Cox model of its own, so there is no test of change."),
}


def dynamic_document(result: Result[FitFacts], dynamic: DynamicFacts) -> Document:
    facts, tables, recipe = result.facts, result.tables, dynamic.recipe
    blocks: list[Block] = [*_reading(result, dynamic), Heading(msg("Effects")), *_effects(result, dynamic)]
    blocks += islice(_effects(result, dynamic, "competing_"), int(facts.outcome.cause_specific))
    if tests := tables.get("tests"):
        curved = "nonlinear_p" in tests.columns
        rows = (
            [
                block.title,
                f.two(row["chi2"]),
                f.count(row["df"]),
                f.p_value(row["p"]),
                *([f.p_value(row["nonlinear_p"])] if curved else []),
            ]
            for block, row in zip(dynamic.design.blocks, tests.rows(), strict=True)
        )
        titles: list[Text] = [msg("Predictor"), "χ²", msg("df"), msg("P value")]
        titles += [msg("P for non-linearity")] * curved
        note = msg(
            "A predictor's test takes in its change with the landmark. A line with “× landmark” tests that change "
            "alone."
        )
        blocks.append(
            Table.of(
                "tests", msg("Wald tests of each predictor"), titles, rows, notes=[note] * bool(dynamic.design.shapes)
            )
        )
    blocks.append(Heading(msg("Details")))
    blocks += [counts_table(tables["landmarks"])] if "landmarks" in tables else []
    coefficients = tables["coefficients"]
    cells = (
        (name, f.significant(row["estimate"]), f.significant(row["se"]), f.two(row["z"]), f.p_value(row["p"]))
        for name, row in zip(coefficients.ids or (), coefficients.rows(), strict=True)
    )
    notes = [msg("“landmark” is the landmark divided by the last one, {last}.", last=dynamic.design.last)] * bool(
        dynamic.design.shapes
    )
    notes += [
        msg("{name} has knots at {knots}.", name=term.title, knots=term.knots)
        for term in facts.design.terms
        if term.knots
    ]
    notes += [
        msg("{name} has knots at {knots}.", name="landmark", knots=knots)
        for knots in {shape.knots for shape in dynamic.design.shapes}
        if knots
    ]
    headings = (msg("Column"), msg("Coefficient"), msg("Standard error"), "z", msg("P value"))
    blocks.append(
        Table.of("coefficients", msg("Coefficients"), headings, cells, notes=notes, folded="tests" not in tables)
    )
    name = (
        msg("Landmark model")
        if isinstance(recipe, LandmarkRecipe)
        else msg("Baseline-only Cox model")
        if recipe.baseline_only
        else msg("Time-dependent Cox model")
    )
    return Document(msg("{model} for {event}", model=name, event=facts.outcome.name), tuple(blocks))


def _reading(result: Result[FitFacts], dynamic: DynamicFacts) -> Iterator[Paragraph]:
    outcome, recipe, tests = result.facts.outcome, dynamic.recipe, result.tables.get("tests")
    summary = {id: int(count) for id, count in result.tables["summary"].values().items()}
    size = {
        "patients": plural("{n} patient", "{n} patients", summary["n"]),
        "events": plural("{n} event", "{n} events", summary["patients_with_event"]),
        "rows": plural("{n} row", "{n} rows", summary["rows"]),
    }
    if isinstance(recipe, LandmarkRecipe):
        landmarks, window = recipe.grid()
        yield Paragraph(
            msg(
                "At {count} landmarks from {first} to {last}, the model predicts the next {window} from what is known "
                "by then. It uses {patients} with {events}, stacked into {rows}. {baseline}",
                count=len(landmarks),
                first=float(landmarks[0]),
                last=outcome.duration(landmarks[-1]),
                window=outcome.duration(window),
                baseline=_BASELINES[recipe.baseline],
                **size,
            )
        )
    else:
        yield Paragraph(
            msg(
                "The model uses {patients} with {events}, in {rows}. Each enters once every predictor has been "
                "measured.",
                **size,
            )
        )
        yield Paragraph(
            msg("It keeps each patient's first values, however long ago they were measured.")
            if recipe.baseline_only
            else CARRIED_FORWARD
        )
    if tests:
        clear = [block for block, row in zip(dynamic.design.blocks, tests.rows(), strict=True) if row["p"] < LEVEL]
        terms, plain = result.facts.design.terms, dynamic.design.plain.blocks
        if names := [block.title for block in clear if block in plain[: len(terms)]]:
            yield Paragraph(msg("Associated with the outcome, given the others (P < 0.05): {names}.", names=names))
        if names := [terms[block.terms[0]].title for block in clear if block not in plain and block.terms]:
            yield Paragraph(msg("Evidence that the effect changes with the landmark (P < 0.05): {names}.", names=names))
    if summary["dropped"]:
        yield Paragraph(
            msg(
                "Patients not used, because follow-up ended too early or a value was lacking: {count}.",
                count=summary["dropped"],
            ),
            "warning",
        )
    if summary["unmatched"]:
        yield Paragraph(
            msg("Rows of measurements that belong to no patient of the data: {count}.", count=summary["unmatched"]),
            "warning",
        )


def _effects(result: Result[FitFacts], dynamic: DynamicFacts, cause: str = "") -> Iterator[Block]:
    """Of the event or, with the prefix of its tables, of the competing event."""
    outcome, design, table = result.facts.outcome, result.facts.design, result.tables[f"{cause}hazard_ratios"]
    cells: list[list[Text]] = []
    panels, previous, heading = {}, None, views.effect_heading(outcome)
    for id, row in zip(table.ids or (), table.rows(), strict=True):
        term, detail, changes = (
            design.terms[int(row["term"]) - 1],
            compared(outcome, design, row),
            bool(np.isfinite(row["landmark"])),
        )
        when = f.plain(row["landmark"]) if changes else msg("Any")
        cells.append(
            [term.title * (term is not previous), detail, when, views.effect_text(outcome, row), f.p_value(row["p"])]
        )
        previous, id = term, id.rpartition("|landmark=")[0]
        if changes and id not in panels and not cause:
            curve = result.tables[f"by_landmark:{id}"].columns
            x, y = (
                views.landmark_axis(outcome, curve["value"]),
                effect_axis(curve["estimate"], curve["lower"], curve["upper"], heading, True),
            )
            marks = (
                rule(x, y, at_y=1),
                Band(curve["value"], curve["lower"], curve["upper"]),
                Line(curve["value"], curve["estimate"]),
            )
            panels[id] = Panel(
                x, y, marks, title=msg("{name}: {detail}", name=shortened(term.title, 20), detail=detail)
            )
    columns = [at for at in range(5) if at != 2 or np.isfinite(table.columns["landmark"]).any()]
    headings = (msg("Predictor"), msg("Comparison"), msg("Landmark"), heading, msg("P value"))
    notes: list[Text] = [msg("Each effect is adjusted for the other predictors.")] * (len(design.terms) > 1)
    if isinstance(dynamic.recipe, LandmarkRecipe):
        notes.append(msg("It is the mean effect over the window. Standard errors are clustered by patient."))
    notes += [BOTH_CAUSES if cause else cause_specific_note(outcome)] * outcome.cause_specific
    rows = ([line[at] for at in columns] for line in cells)
    yield Table.of(
        f"{cause}hazard_ratios",
        msg("Effects on the competing event, {event}", event=outcome.competitor)
        if cause
        else msg("Effects on {event}", event=outcome.name),
        (headings[at] for at in columns),
        rows,
        len(columns) - 2,
        notes,
    )
    if panels:
        yield Figure(
            "by_landmark",
            msg("Hazard ratio against the landmark"),
            tuple(panels.values()),
            min(len(panels), 2),
            narrow=len(panels) == 1,
        )
    curves = tuple(
        views.curve_panel(
            outcome,
            term,
            result.tables[f"curve:{term.variable}"].columns,
            result.tables[f"histogram:{term.variable}"].columns,
            "",
        )
        for term in design.terms
        if term.knots
    )
    if curves:
        note = msg("An effect that changes is shown at the landmark {time}.", time=outcome.duration(dynamic.middle))
        yield Figure(
            "splines",
            msg("Spline curves for {event}", event=outcome.name),
            curves,
            min(len(curves), 2),
            (note,) * bool(panels),
            len(curves) == 1,
        )
