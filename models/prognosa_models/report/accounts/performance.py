"""What the measures of a validation came to."""

from collections.abc import Iterator
from typing import Any

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.validation.document import key_measures
from prognosa_models.analyses.validation.names import reported, style_of
from prognosa_models.analyses.validation.reading import benefit_reading
from prognosa_models.document import formats as f
from prognosa_models.messages import Every, Text, msg
from prognosa_models.report.accounts.phrases import rows, with_ci
from prognosa_models.report.sentences import Sentence, finding, method


def value_of(table: Numbers, measure: str, kind: Any) -> Text:
    row = table[measure]
    return with_ci(reported(row), row["lower"], row["upper"], style_of(measure, kind))


def performance(result: Result[Any], where: Text) -> Iterator[Sentence]:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    table, first = tables["performance"], key_measures(kind)[0]
    where = (
        msg("{where}, at {time}", where=where, time=facts.outcome.duration(facts.horizons[0]))
        if facts.horizons
        else where
    )
    values = {
        "measure": "R²" if kind == "linear" else "C",
        "value": value_of(table, first, kind),
        "slope": value_of(table, "calibration_slope", kind),
    }
    yield finding(
        msg("{where}, {measure} was {value} and the calibration slope {slope}.", where=where, **values),
        "performance",
        items="23a",
    )
    yield from unevaluated(result)
    if "apparent" in table.columns:
        yield finding(
            msg(
                "The apparent value of {measure} was {value}.",
                measure=values["measure"],
                value=f.three(table[first]["apparent"]),
            )
        )
        if result.facts.filled:
            text = msg(
                "It is not the fit's own value, because here missing predictors were estimated without the outcome, as "
                "they would be in practice."
            )
            yield finding(text)
    if "oe" in (table.ids or ()):
        text = msg(
            "The ratio of observed to expected risk was {ratio}, and the Brier score {brier}.",
            ratio=value_of(table, "oe", kind),
            brier=value_of(table, "brier", kind),
        )
        yield finding(text, "performance")
    elif kind == "linear":
        yield finding(
            msg(
                "On average the observed value exceeded the prediction by {value}.",
                value=value_of(table, "calibration_in_the_large", kind),
            ),
            "performance",
        )
    if any(id.partition(":")[0] == "calibration" for id in tables):
        yield finding(msg("We plotted observed against predicted values."), "calibration")
    for paragraph in benefit_reading(tables):
        text = msg(
            "We report the longest run of thresholds (at least three) over which net benefit exceeded that of treating "
            "everyone and of treating no one by more than about 1% of the overall risk."
        )
        yield method("measures", text, items="12e")
        yield finding(paragraph.text, "decision_curve")
    if facts.groups:
        yield finding(msg("We also measured performance by {name}.", name=facts.by), items="23a")


def unevaluated(result: Result[Any]) -> Iterator[Sentence]:
    if not (times := result.facts.small_landmarks):
        return
    used = next(table for id, table in result.tables.items() if id.partition(":")[0] == "landmarks").columns
    text = msg(
        "These landmarks had too few events or too little follow-up to be evaluated: {times}. The means over landmarks "
        "rest on the others, which had {rows}, {count} with an event; C and the slope use all rows.",
        times=Every(map(result.facts.outcome.duration, times)),
        rows=rows(used["n"].sum()),
        count=int(used["events"].sum()),
    )
    yield finding(text)
