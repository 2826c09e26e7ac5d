"""The result of an internal-external validation, as a document."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.curves import curve_blocks
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Series, measure_forest
from prognosa_models.analyses.validation.names import column_with_limits, measure_name, risk_text, style_of, with_limits
from prognosa_models.analyses.validation.reading import repeated
from prognosa_models.analyses.validation.subgroups import subgroup_blocks
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import ForestRow
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.study import FEWEST

SCALES = {"c": "logit", "uno_c": "logit", "auc": "logit", "oe": "log", "mse": "log"}
"""On which each measure is pooled, where that is not its own."""

_UNEVEN = 0.75


class ClusterFacts(ValidationFacts):
    recipe: Recipe
    cluster: str
    unfitted: tuple[str, ...]
    unclustered: int


def present_clusters(result: Result[ClusterFacts]) -> Document:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    clusters, pooled = tables["clusters"], tables["pooled"]
    measures = [name for name in document.key_measures(kind) if name in (pooled.ids or ())]
    blocks: list[Block] = [*document.horizon_note(facts), *_reading(facts, clusters, pooled, measures)]
    for label, suffix in [*[Series(msg("All landmarks"), "")] * bool(facts.window), *document.horizon_series(facts)]:
        title: Text = msg("Pooled performance")
        title = (
            msg("{name}: {detail}", name=title, detail=label)
            if len(facts.horizons) > 1 or facts.window
            else document.about(title, facts)
        )
        blocks.append(_pooled_table(facts, tables[f"pooled{suffix}"], f"pooled{suffix}", title))
    for measure in measures:
        total = pooled[measure]
        rows = [
            ForestRow(name, row[measure], row[f"{measure}_lower"], row[f"{measure}_upper"])
            for name, row in zip(clusters.ids or (), clusters.rows(), strict=True)
        ]
        rows.append(ForestRow(msg("Pooled"), total["estimate"], total["lower"], total["upper"]))
        rows.append(ForestRow(msg("Prediction interval"), np.nan, total["prediction_lower"], total["prediction_upper"]))
        name = measure_name(measure, kind)
        panel = measure_forest(rows, name, document.IDEALS.get(measure), style_of(measure, kind), 2)
        note = msg("τ² = {tau2}; I² = {i2}.", tau2=f.significant(total["tau2"], 2), i2=f.percent(total["i2"]))
        blocks.append(
            Figure(
                f"forest_{measure}",
                msg("{measure} by {name}", measure=name, name=facts.cluster),
                (panel,),
                notes=(note,),
            )
        )
    counts = {"n": msg("Rows") if facts.window else msg("Patients")} | (
        {} if kind == "linear" else {"events": msg("Events")}
    )
    cells = (
        [name, *(f.count(row[c]) for c in counts), *(column_with_limits(row, m, style_of(m, kind)) for m in measures)]
        for name, row in zip(clusters.ids or (), clusters.rows(), strict=True)
    )
    headings = (facts.cluster, *counts.values(), *(measure_name(measure, kind) for measure in measures))
    blocks.append(Table.of("clusters", msg("Performance in each cluster"), headings, cells))
    blocks += document.unusable_blocks(facts, msg("Clusters without a model"), msg("Clusters"))
    blocks.append(Heading(msg("All clusters together")))
    note = msg(
        "Each patient has the prediction of the model that was built without their cluster. These intervals do not "
        "allow for differences between clusters."
    )
    blocks += document.performance_tables(facts, tables, msg("Performance"), [note])
    blocks += (*curve_blocks(facts, tables), *subgroup_blocks(facts, tables))
    return Document(
        msg("Internal-external validation of the model for {event}", event=facts.outcome.name), tuple(blocks)
    )


def _reading(facts: ClusterFacts, clusters: Numbers, pooled: Numbers, measures: list[str]) -> Iterator[Paragraph]:
    for measure in measures:
        row, style = pooled[measure], style_of(measure, facts.outcome.kind)
        values = {
            "measure": measure_name(measure, facts.outcome.kind),
            "count": int(row["clusters"]),
            "value": with_limits(row, style),
        }
        expected = f.limits(row["prediction_lower"], row["prediction_upper"], style)
        yield Paragraph(
            msg("{measure}: {value} over {count} clusters. In a new cluster, expect {range}.", range=expected, **values)
            if row["clusters"] > 2
            else msg("{measure}: {value} over {count} clusters.", **values)
        )
    if uneven := [measure_name(each, facts.outcome.kind) for each in measures if pooled[each]["i2"] > _UNEVEN]:
        text = msg(
            "These differ between clusters by far more than chance (I² above {limit}): {names}. The pooled value may "
            "not hold in a new cluster, where the model may need to be updated.",
            limit=risk_text(_UNEVEN),
            names=uneven,
        )
        yield Paragraph(text, "warning")
    if measures and pooled[measures[0]]["clusters"] < 5:
        yield Paragraph(msg("With fewer than five clusters, the variation between them is very uncertain."), "warning")
    errors = [clusters.columns.get(f"{name}_se", np.zeros(len(clusters))) for name in measures]
    lacking = [
        name for name, *own in zip(clusters.ids or (), *errors, strict=True) if not all(se > 1e-12 for se in own)
    ]
    # Lists are cut short in a sentence, and every one is to be named.
    for start in range(0, len(small := [name for name in lacking if name not in facts.unfitted]), 12):
        text = msg(
            "Too small to estimate, and left out of the pooling: {names}. A cluster needs {count} patients with the "
            "event and {count} without it, or {twice} with a measurement.",
            names=small[start : start + 12],
            count=FEWEST,
            twice=2 * FEWEST,
        )
        yield Paragraph(text, "warning")
    if facts.unfitted:
        yield Paragraph(
            msg("The model could not be built without these, so they were not tested: {names}.", names=facts.unfitted),
            "warning",
        )
    if facts.unclustered:
        yield Paragraph(
            msg(
                "Patients who lack {name} helped to build the models and were not tested: {count}.",
                name=facts.cluster,
                count=facts.unclustered,
            )
        )


def _pooled_table(facts: ClusterFacts, pooled: Numbers, id: str, title: Text) -> Table:
    kind = facts.outcome.kind
    rows = (
        [
            measure_name(measure, kind),
            with_limits(row, style := style_of(measure, kind)),
            f.limits(row["prediction_lower"], row["prediction_upper"], style),
            f.significant(row["tau2"], 2),
            f.percent(row["i2"]),
        ]
        for measure, row in zip(pooled.ids or (), pooled.rows(), strict=True)
    )
    note = msg("Random effects by REML, with Hartung-Knapp intervals. The prediction interval is for a new cluster.")
    scale = (
        msg("The mean squared error is pooled as a logarithm, and its τ² is on that scale.")
        if kind == "linear"
        else msg("Concordance is pooled as a logit, and observed / expected as a logarithm; τ² is on that scale.")
    )
    headings = (msg("Measure"), msg("Pooled (95% CI)"), msg("Prediction interval"), "τ²", "I²")
    return Table.of(
        id, title, headings, rows, notes=(note, scale, *repeated(facts.recipe.changed(cluster=None), held_out=True))
    )
