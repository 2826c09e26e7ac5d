"""The result of a bootstrap validation, as a document."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.curves import curve_blocks
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.names import measure_name, style_of, with_limits
from prognosa_models.analyses.validation.reading import benefit_reading, repeated
from prognosa_models.analyses.validation.subgroups import subgroup_blocks
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Line, Mark, Panel, Points
from prognosa_models.document.plots import bars
from prognosa_models.messages import Remedy, Text, msg
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.smoothing import local_linear


class BootstrapFacts(ValidationFacts):
    recipe: Recipe
    seed: int


def unusable_warning(unusable: int, total: int) -> Iterator[Paragraph]:
    if unusable:
        text = msg(
            "{unusable} of the {total} resamples could not be used; the reasons are listed below. Where they are "
            "many, the corrected values are still too favourable.",
            unusable=unusable,
            total=total,
        )
        yield Paragraph(text, "warning" if unusable > 0.05 * total else "plain")


def resampling_notes(usable: int, seed: int) -> list[Text]:
    return [
        msg("{usable} resamples, seed {seed}. Knots and cut-points stay fixed.", usable=usable, seed=str(seed)),
        msg(
            "The interval is the apparent value less the 2.5th and 97.5th percentiles of the optimism. It is "
            "approximate, and too favourable where overfitting is heavy."
        ),
    ]


def present_bootstrap(result: Result[BootstrapFacts]) -> Document:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    performance, summary = tables["performance"], tables["summary"]
    total, usable, unusable = (int(summary[row]["value"]) for row in ("resamples", "usable", "unusable"))
    measures, columns = performance.ids or (), ("apparent", "training", "test", "optimism")
    notes = [
        *resampling_notes(usable, facts.seed),
        msg("Training and test are a resample's model on that resample and on the original patients."),
        msg(
            "The Monte Carlo error of the corrected value ({measure}) is {error}.",
            measure=measure_name(measures[0], kind),
            error=f.significant(performance.at(0)["simulation_se"], 1),
        ),
        *[msg("The calibration errors are those of the corrected curve.")] * ("ici" in measures),
        *repeated(facts.recipe, bool(facts.window)),
        *document.measure_notes(facts),
    ]
    headings = (
        msg("Measure"),
        msg("Apparent"),
        msg("Training"),
        msg("Test"),
        msg("Optimism"),
        msg("Corrected (95% CI)"),
    )
    rows = (
        [measure_name(id, kind), *(style_of(id, kind)(row[c]) for c in columns), with_limits(row, style_of(id, kind))]
        for id, row in zip(measures, performance.rows(), strict=True)
    )
    title = msg("Performance corrected for optimism")
    blocks = [*document.horizon_note(facts), *_reading(result), *unusable_warning(unusable, total)]
    blocks.append(Table.of("performance", document.about(title, facts), headings, rows, notes=notes))
    if len(facts.horizons) > 1:
        blocks += document.side_by_side(
            "horizons", msg("Corrected values at each horizon"), tables, document.horizon_series(facts), kind
        )
    blocks += curve_blocks(facts, tables, corrected=True)
    if "instability" in tables:
        blocks.append(_instability(result))
    panels = tuple(_spread(result, measure) for measure in measures if f"histogram:{measure}" in tables)
    note = msg("Bars show the apparent value less the optimism of each resample.")
    blocks.append(Figure("resamples", msg("Spread over the resamples"), panels, 2, (note,)))
    blocks += document.unusable_blocks(facts, msg("Unusable resamples"), msg("Resamples"))
    blocks += subgroup_blocks(facts, tables)
    return Document(msg("Bootstrap validation of the model for {event}", event=facts.outcome.name), tuple(blocks))


def _reading(result: Result[BootstrapFacts]) -> Iterator[Block]:
    performance, recipe = result.tables["performance"], result.facts.recipe
    first, slope = performance.at(0), performance["calibration_slope"]
    yield Paragraph(
        msg(
            "In new patients from the same population, expect {measure} = {corrected}, against the apparent "
            "{apparent}, and a calibration slope of {slope}.",
            measure="R²" if recipe.kind == "linear" else "C",
            corrected=with_limits(first),
            apparent=f.three(first["apparent"]),
            slope=with_limits(slope),
        )
    )
    if slope["corrected"] < 0.9:
        text = msg(
            "A slope below 0.9 points to overfitting: high predictions will be too high and low ones too low. The "
            "lower it is, the more even these corrected values flatter the model. Consider fewer parameters."
        )
        yield Paragraph(text, "warning")
        if (
            recipe.applies("shrinkage")
            and not recipe.shrinkage
            and not recipe.varying_terms
            and not result.facts.window
        ):
            yield Remedy(msg("Shrink the coefficients"), {"shrinkage": True})
    elif slope["corrected"] > 1.1:
        yield Paragraph(msg("A slope above 1.1 means that the predictions are shrunk too far towards the mean."))
    else:
        yield Paragraph(msg("A slope near 1 suggests little overfitting."))
    yield from benefit_reading(result.tables)


def _spread(result: Result[BootstrapFacts], measure: str) -> Panel:
    spread, row = result.tables[f"histogram:{measure}"].columns, result.tables["performance"][measure]
    top = spread["count"].max() * 1.05
    marks = (
        bars(spread),
        Line([row["corrected"]] * 2, [0, top], 0, label=msg("Corrected")),
        Line([row["apparent"]] * 2, [0, top], 1, dashed=True, label=msg("Apparent")),
    )
    name = measure_name(measure, result.facts.outcome.kind)
    x = linear_axis(min(spread["left"][0], row["apparent"]), max(spread["right"][-1], row["apparent"]), name)
    return Panel(x, linear_axis(0, top, msg("Resamples"), margin=0), marks, height=50)


def instability_text(result: Result[BootstrapFacts]) -> Text:
    change = result.tables["summary"]["mape"]["value"]
    if result.facts.outcome.kind == "linear":
        return f.measurement(change)
    return msg("{value} percentage points", value=f.one(100 * change))


def _instability(result: Result[BootstrapFacts]) -> Figure:
    spread, points = (result.tables[id].columns for id in ("instability", "instability_points"))
    linear, own = result.facts.outcome.kind == "linear", spread["predicted"]
    axis = partial(linear_axis, margin=0.02) if linear else share_axis
    low, high = min(own[0], spread["lower"].min()), max(own[-1], spread["upper"].max())
    x = axis(low if linear else 0, high, msg("Prediction of the model"))

    def smooth(end: Floats) -> Floats:
        return np.clip(own + local_linear(own, end - own, own, 0.3)[0], low, high) if np.ptp(own) else end

    marks: tuple[Mark, ...] = (
        Points(points["predicted"], points["refitted"], "faint", size=2),
        Line([x.low, x.high], [x.low, x.high], "ink", thin=True),
        *(Line(own, smooth(spread[end]), 0, dashed=True) for end in ("lower", "upper")),
    )
    panels = (
        Panel(x, replace(x, label=msg("Prediction after resampling")), marks, 76),
        Panel(
            x,
            axis(0, spread["mape"].max(), msg("Mean absolute difference")),
            (Points(own, spread["mape"], size=3),),
            76,
        ),
    )
    note = msg(
        "The resamples' models differ from the original model's predictions by {change} on average. Left: their "
        "predictions for up to 150 patients, with the smoothed range of 95% of them. Right: each patient's mean "
        "absolute difference.",
        change=instability_text(result),
    )
    return Figure(
        "instability", document.about(msg("Instability of the predictions"), result.facts), panels, 2, (note,)
    )
