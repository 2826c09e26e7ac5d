"""Each design of validation, its measures, and what they came to."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.validation.apparent import Apparent
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_models.analyses.validation.clusters import InternalExternal
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.compare import Compare
from prognosa_models.analyses.validation.cross_validation import CrossValidation
from prognosa_models.analyses.validation.document import key_measures
from prognosa_models.analyses.validation.external import External
from prognosa_models.analyses.validation.names import measure_name, reported, risk_text, style_of
from prognosa_models.analyses.validation.new_data import OnNewData
from prognosa_models.analyses.validation.published import ExternalEquation
from prognosa_models.analyses.validation.reading import benefit_reading, repeated
from prognosa_models.analyses.validation.risk_column import ExternalRisks
from prognosa_models.analyses.validation.split import Split
from prognosa_models.analyses.validation.updating import Update
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, Text, msg
from prognosa_models.report.accounts.cohort import events, patients
from prognosa_models.report.accounts.model import with_ci, with_p
from prognosa_models.report.sentences import Sentence, account_of, finding, method


def _said(text: Text, *cites: str, items: str = "12a 12c") -> Sentence:
    return method("validation", text, *cites, items=items)


def _measures(options: Validation | None, result: Result[Any]) -> Iterator[Sentence]:
    """Only those that the result has."""
    facts, kind = result.facts, result.facts.outcome.kind
    parts = {id.partition(":")[0] for id in result.tables}
    has = {row for id, table in result.tables.items() if id.startswith("performance") for row in table.ids or ()}

    def said(text: Text, *cites: str) -> Sentence:
        return method("measures", text, *cites, items="12e")

    if facts.window:
        yield _said(
            msg(
                "Performance was measured at each landmark over the following window, and averaged with weights for "
                "the patients; C and the slope compared patients at the same landmark."
            ),
            items="12e",
        )
    elif facts.horizons:
        yield _said(
            msg("Risks were judged at {times}.", times=Every(map(facts.outcome.duration, facts.horizons))), items="8a"
        )
    if facts.by:
        yield _said(msg("Performance was also measured within each level of {name}.", name=facts.by), items="14")
    if kind == "linear":
        yield said(msg("Accuracy was measured by R² and the mean squared error."))
    else:
        yield said(
            msg("Discrimination was measured by Harrell's C.")
            if kind == "cox"
            else msg("Discrimination was measured by the C statistic."),
            "harrell",
        )
    rarer = {"uno_c": "uno", "auc": "auc", "gonen_heller_c": "gonen", "royston_d": "royston"}
    if others := [name for name in rarer if name in has]:
        yield said(
            msg("We also calculated: {names}.", names=Every(measure_name(name, kind) for name in others)),
            *map(rarer.__getitem__, others),
        )
    yield said(
        msg(
            "The calibration slope was the coefficient of the model's linear predictor in a regression of the outcome."
        ),
        "evaluation_1",
    )
    if "oe" in has:
        yield said(msg("Overall calibration was measured by the ratio of observed to expected risk."))
    if "calibration" in parts and options:
        text = msg(
            "Calibration curves were restricted cubic splines with up to {count} knots, and were summarised by their "
            "distance from the ideal (ICI, E50 and E90).",
            count=options.curve_knots,
        )
        yield said(text, "calibration_survival" if kind == "cox" else "calibration")
    if "brier" in has:
        text = msg(
            "Overall accuracy was measured by the Brier score, with weights from the Kaplan-Meier estimate of "
            "censoring."
        )
        yield said(text, "brier") if kind == "cox" else said(msg("Overall accuracy was measured by the Brier score."))
    if benefit := next((table for id, table in result.tables.items() if id.startswith("net_benefit")), None):
        yield said(msg("Clinical usefulness was assessed by decision curves."), "decision")
        yield _said(
            msg(
                "Net benefit and classification were tabulated at risk thresholds of {values}.",
                values=Every(map(risk_text, benefit.columns["threshold"])),
            ),
            items="15",
        )


def _value(table: Numbers, measure: str, kind: Any) -> Text:
    row = table[measure]
    return with_ci(reported(row), row["lower"], row["upper"], style_of(measure, kind))


def _performance(result: Result[Any], where: Text) -> Iterator[Sentence]:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    table, first = tables["performance"], key_measures(kind)[0]
    where = (
        msg("{where}, at {time}", where=where, time=facts.outcome.duration(facts.horizons[0]))
        if facts.horizons
        else where
    )
    values = {
        "measure": "R²" if kind == "linear" else "C",
        "value": _value(table, first, kind),
        "slope": _value(table, "calibration_slope", kind),
    }
    yield finding(
        msg("{where}, {measure} was {value} and the calibration slope {slope}.", where=where, **values),
        "performance",
        items="23a",
    )
    if "apparent" in table.columns:
        yield finding(
            msg(
                "The apparent value of {measure} was {value}.",
                measure=values["measure"],
                value=f.three(table[first]["apparent"]),
            )
        )
    if "oe" in (table.ids or ()):
        text = msg(
            "The ratio of observed to expected risk was {ratio}, and the Brier score {brier}.",
            ratio=_value(table, "oe", kind),
            brier=_value(table, "brier", kind),
        )
        yield finding(text, "calibration")
    elif kind == "linear":
        yield finding(
            msg(
                "On average the observed value exceeded the prediction by {value}.",
                value=_value(table, "calibration_in_the_large", kind),
            ),
            "calibration",
        )
    yield from (finding(paragraph.text, "decision_curve") for paragraph in benefit_reading(tables))
    if facts.groups:
        yield finding(msg("We also measured performance by {name}.", name=facts.by), items="23a")


def _unusable(result: Result[Any]) -> Iterator[Sentence]:
    counts = result.tables["summary"].values()
    if counts.get("unusable"):
        text = msg(
            "In {count} resamples or folds the model could not be estimated, and they were left out; {usable} were "
            "used.",
            count=int(counts["unusable"]),
            usable=int(counts["usable"]),
        )
        yield _said(text)


@account_of(Apparent)
def _apparent(options: Apparent, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield _said(
        msg(
            "The apparent performance of “{name}” was measured in the patients that it was fitted to.",
            name=options.model,
        )
    )
    yield from _measures(options, result)
    yield from _performance(result, msg("Without correction for overfitting"))


@account_of(Bootstrap)
def _bootstrap(options: Bootstrap, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    text = msg(
        "The model “{name}” was validated internally with {count} bootstrap resamples (seed {seed}).",
        name=options.model,
        count=options.resamples,
        seed=str(options.seed),
    )
    yield _said(text, "harrell", "evaluation_1")
    yield _said(
        msg(
            "It was built again in each, with any knots and cut-points held fixed, and the mean optimism was taken "
            "off the apparent performance. Intervals came from the percentiles of the optimism, and are approximate."
        )
    )
    yield from map(_said, repeated(result.facts.recipe))
    yield from _unusable(result)
    yield from _measures(options, result)
    yield from _performance(result, msg("After correction for optimism"))
    if "instability" in result.tables:
        yield _said(
            msg("Instability was measured as the mean absolute change in a patient's prediction between resamples."),
            "instability",
        )
        change = result.tables["summary"]["mape"]["value"]
        value = (
            f.measurement(change)
            if result.facts.outcome.kind == "linear"
            else msg("{value} percentage points", value=f.one(100 * change))
        )
        yield finding(
            msg("Between resamples, a patient's prediction changed by {value} on average.", value=value), "instability"
        )


@account_of(CrossValidation)
def _cross_validation(options: CrossValidation, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    text = msg(
        "The model “{name}” was validated internally by {folds}-fold cross-validation (repeats: {repeats}; seed "
        "{seed}).",
        name=options.model,
        folds=options.folds,
        repeats=options.repeats,
        seed=str(options.seed),
    )
    yield _said(text, "evaluation_1")
    yield _said(
        msg(
            "It was built again without each fold, with any knots and cut-points held fixed, and the out-of-fold "
            "predictions were measured together."
        )
    )
    yield from map(_said, repeated(result.facts.recipe))
    yield from _unusable(result)
    yield from _measures(options, result)
    yield from _performance(result, msg("In cross-validation"))


@account_of(InternalExternal)
def _clusters(options: InternalExternal, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, pooled, kind = result.facts, result.tables["pooled"], result.facts.outcome.kind
    text = msg(
        "In internal-external cross-validation, each level of {cluster} was left out in turn, and “{name}” was built "
        "again from the rest.",
        cluster=facts.cluster,
        name=options.model,
    )
    yield _said(text, "clusters", items="12a 12d")
    yield from map(_said, repeated(facts.recipe))
    if facts.unfitted:
        yield _said(msg("No model could be built without: {names}.", names=Every(facts.unfitted)))
    yield _said(
        msg(
            "Performance was pooled by random-effects meta-analysis, with restricted maximum likelihood and "
            "Hartung-Knapp intervals."
        ),
        "hartung",
        items="12d",
    )
    yield from _measures(options, result)
    for measure in (name for name in key_measures(kind) if name in (pooled.ids or ())):
        row, style = pooled[measure], style_of(measure, kind)
        values = {
            "measure": measure_name(measure, kind),
            "value": _value(pooled, measure, kind),
            "count": int(row["clusters"]),
        }
        if np.isfinite(row["prediction_lower"]):
            text = msg(
                "{measure}, pooled over {count} clusters, was {value}, with a 95% prediction interval of {limits}.",
                **values,
                limits=f.limits(row["prediction_lower"], row["prediction_upper"], style),
            )
        else:
            text = msg("{measure}, pooled over {count} clusters, was {value}.", **values)
        yield finding(text, "pooled", f"forest_{measure}", items="23a 23b")
    yield from _performance(result, msg("In all the patients left out, taken together"))


def _sample(result: Result[Any]) -> Iterator[Sentence]:
    facts, counts, sample = result.facts, result.tables["summary"].values(), result.tables["sample"].values()
    text = msg("The validation used {patients}.", patients=patients(counts["n"]))
    if "events" in sample and not facts.window:
        count = events(sample["events"])
        count = (
            msg("{events} by {time}", events=count, time=facts.outcome.duration(facts.horizons[0]))
            if facts.horizons
            else count
        )
        text = msg("The validation used {patients}, with {events}.", patients=patients(counts["n"]), events=count)
    compared = "case_mix" in result.tables and np.isfinite(result.tables["case_mix"].columns["development_mean"]).any()
    yield finding(text, "case_mix", items="21 20c" if compared else "21")
    if counts["dropped"]:
        yield _said(
            msg(
                "We could not use {patients}, for lack of a value or of follow-up.",
                patients=patients(counts["dropped"]),
            ),
            items="11",
        )


@account_of(Split)
def _split(options: Split, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, built = result.facts, patients(result.tables["summary"]["development"]["value"])
    how = {
        "time": msg(
            "The patients with {name} from {start} on were kept for testing.", name=facts.column, start=facts.start
        ),
        "place": msg(
            "The patients whose {name} was {levels} were kept for testing.",
            name=facts.column,
            levels=Every(facts.places),
        ),
        "random": msg(
            "A random {share} of the patients were kept for testing (seed {seed}).",
            share=risk_text(options.share),
            seed=str(facts.seed),
        ),
    }
    yield _said(how[facts.split])
    yield _said(
        msg(
            "The model “{name}” was built again, knots included, from the other {patients}.",
            name=options.model,
            patients=built,
        )
    )
    if (tried := int(result.tables["splits"]["tried"]["value"])) > 1:
        yield _said(msg("In all, {count} different splits of these data were tried.", count=tried))
    yield from _sample(result)
    yield from _measures(options, result)
    yield from _performance(result, msg("In the test patients"))


@account_of(External, ExternalEquation, ExternalRisks)
def _external(options: OnNewData, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    what = (
        msg("The model “{name}”", name=options.model) if isinstance(options, External) else msg("A published equation")
    )
    if isinstance(options, ExternalRisks):
        what = msg("The existing prediction “{name}”", name=options.prediction)
    yield _said(
        msg(
            "{what} was validated externally in “{data}”, without fitting anything again.", what=what, data=options.data
        ),
        "evaluation_2",
        items="12a 12g",
    )
    for match in options.predictors if isinstance(options, External) else ():
        if match.factor not in (None, 1):
            yield _said(
                msg(
                    "To match the model's unit, {name} was multiplied by {factor}.",
                    name=match.column or match.variable,
                    factor=match.factor,
                ),
                items="16",
            )
        if pairs := Every(f"{old} → {new}" for old, new in match.levels.items() if old != new):
            yield _said(
                msg(
                    "The levels of {name} were matched to the model's: {pairs}.",
                    name=match.column or match.variable,
                    pairs=pairs,
                ),
                items="16",
            )
    yield from _sample(result)
    yield from _measures(options, result)
    yield from _performance(result, msg("In the new patients"))


@account_of(Update)
def _update(_options: Update, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    updates = result.tables["updates"]
    names = {
        "intercept": msg("a new intercept or baseline"),
        "recalibration": msg("recalibration by one slope"),
        "refit": msg("new estimates of all coefficients"),
    }
    done = [name for name in names if name in (updates.ids or ())]
    yield _said(
        msg(
            "The model was updated for the new patients by {ways}, each tested against the one before.",
            ways=Every(names[name] for name in done),
        ),
        "updating",
        items="12f",
    )
    tests = Every(with_p(names[name], updates[name]["p"]) for name in done if np.isfinite(updates[name]["p"]))
    yield finding(
        msg("We tested the need for {names}.", names=tests), "updates", "landmark_updates", "equation", items="24"
    )
    yield finding(
        msg(
            "The updated models were measured in the patients that they were updated from, so their performance is "
            "optimistic."
        ),
        "performance",
        "calibration",
        items="24",
    )


@account_of(Compare)
def _compare(options: Compare, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    names, counts = Every(msg("“{name}”", name=name) for name in facts.models), tables["summary"].values()
    if options.data:
        yield _said(
            msg(
                "The models {names} were compared as they stood, in the same patients of “{data}”.",
                names=names,
                data=options.data,
            ),
            items="12e",
        )
    else:
        text = msg(
            "The models {names} were compared in the same patients and the same {count} bootstrap resamples (seed "
            "{seed}), with correction for optimism.",
            names=names,
            count=options.resamples,
            seed=str(options.seed),
        )
        yield _said(text, "harrell", items="12c 12e")
        yield from _unusable(result)
    if counts["left_out"]:
        yield _said(
            msg("We left out {patients} whom not every model could use.", patients=patients(counts["left_out"])),
            items="11",
        )
    yield from _measures(options, result)
    if any(id.startswith("reclassification") for id in tables):
        yield method(
            "measures",
            msg(
                "Models were also compared by the integrated discrimination improvement (IDI) and the net "
                "reclassification improvement (NRI)."
            ),
            "idi",
            items="12e",
        )
    first, prefix = key_measures(kind)[0], "corrected_" * (not options.data)
    yield finding(
        msg("The models were measured in the same {patients}.", patients=patients(counts["n"])),
        "performance",
        items="21 23a",
    )

    def difference(row: dict[str, float]) -> Text:
        return with_ci(reported(row), row[f"{prefix}lower"], row[f"{prefix}upper"])

    for at, name in enumerate(facts.models[1:]):
        suffix = f":model={name}" * bool(at)
        own, other = (_value(tables[f"performance:model={each}"], first, kind) for each in (name, facts.models[0]))
        text = msg(
            "{measure} was {own} for “{name}” and {other} for “{reference}”, a difference of {difference}.",
            measure="R²" if kind == "linear" else "C",
            own=own,
            name=name,
            other=other,
            reference=facts.models[0],
            difference=difference(tables[f"differences{suffix}"][first]),
        )
        yield finding(text, "differences")
        if moved := tables.get(f"reclassification{suffix}"):
            yield finding(
                msg(
                    "The IDI was {idi}, and the continuous NRI {nri}.",
                    idi=difference(moved["idi"]),
                    nri=difference(moved["nri"]),
                ),
                "reclassification",
            )
