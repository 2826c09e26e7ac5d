"""Validation in patients that a model has not seen, and updating for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.using.equation import RULES, linear_predictor
from prognosa_models.analyses.validation.external import External
from prognosa_models.analyses.validation.names import risk_text
from prognosa_models.analyses.validation.new_data import OnNewData
from prognosa_models.analyses.validation.published import ExternalEquation
from prognosa_models.analyses.validation.risk_column import ExternalRisks
from prognosa_models.analyses.validation.split import Split
from prognosa_models.analyses.validation.updating import Update
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, Text, msg
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.report.accounts.measures import measures, of_validation
from prognosa_models.report.accounts.performance import performance
from prognosa_models.report.accounts.phrases import events, patients, with_p
from prognosa_models.report.sentences import Sentence, account_of, finding


def _sample(result: Result[Any], described: bool = True) -> Iterator[Sentence]:
    """`described` is whether anything is known of the development data."""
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
    yield finding(text, *["performance"] * (not facts.window), items="21")
    if compared and described:
        yield finding(msg("We compared their case mix with that of the development data."), "case_mix", items="16 20c")
    if counts["dropped"]:
        lost = patients(counts["dropped"])
        text = msg("We could not use {patients}, for lack of a value or of follow-up.", patients=lost)
        plain = msg("We left out {patients} with a missing value.", patients=lost)
        yield of_validation(text if facts.window else plain, items="11")
    elif not facts.filled and not facts.window:
        yield of_validation(msg("No patient had to be left out for a missing value."), items="11")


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
    yield of_validation(how[facts.split])
    yield of_validation(
        msg(
            "The model “{name}” was built again, knots included, from the other {patients}.",
            name=options.model,
            patients=built,
        )
    )
    if (tried := int(result.tables["splits"]["tried"]["value"])) > 1:
        yield of_validation(msg("In all, {count} different splits of these data were tried.", count=tried))
    yield from _sample(result)
    yield from measures(options, result)
    yield from performance(result, msg("In the test patients"))


def validated(options: OnNewData) -> Text:
    if isinstance(options, ExternalRisks):
        return msg("The existing prediction “{name}”", name=options.prediction)
    return (
        msg("The model “{name}”", name=options.model) if isinstance(options, External) else msg("A published equation")
    )


def _published(options: ExternalEquation, outcome: Outcome) -> Iterator[Sentence]:
    terms, constant = options.terms, (options.intercept or 0) - (options.centre or 0)
    names = (f.column_name(name) for term in terms for name in term.names)
    coefficients = (b for term in terms for b in term.coefficients)
    yield finding(msg("The published equation was as follows."), items="12g")
    lines: list[Text] = [RULES[options.regression], *linear_predictor(constant, names, coefficients)]
    for horizon, survival in zip((options.horizon, *options.other_horizons), options.baseline_survival, strict=False):
        lines.append(f"S0({outcome.duration(horizon or 0)}) = {survival:.12g}")
    yield from (Sentence(line, formula=True) for line in lines)
    for term in (term for term in terms if term.form == "spline"):
        text = msg(
            "Names with primes are the non-linear columns of a restricted cubic spline of {name}, with knots at "
            "{knots}, as R's rms writes them.",
            name=term.names[0],
            knots=Every(f"{knot:.12g}" for knot in term.knots),
        )
        yield finding(text)


@account_of(External, ExternalEquation, ExternalRisks)
def _external(options: OnNewData, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield of_validation(
        msg(
            "{what} was validated externally in “{data}”, without fitting anything again.",
            what=validated(options),
            data=options.data,
        ),
        "evaluation_2",
        items="12a 12g",
    )
    for match in options.predictors if isinstance(options, External) else ():
        if match.factor not in (None, 1):
            yield of_validation(
                msg(
                    "To match the model's unit, {name} was multiplied by {factor}.",
                    name=match.column or match.variable,
                    factor=match.factor,
                ),
                items="16",
            )
        if pairs := Every(f"{old} → {new}" for old, new in match.levels.items() if old != new):
            yield of_validation(
                msg(
                    "The levels of {name} were matched to the model's: {pairs}.",
                    name=match.column or match.variable,
                    pairs=pairs,
                ),
                items="16",
            )
    if isinstance(options, ExternalEquation):
        yield from _published(options, result.facts.outcome)
    described = not isinstance(options, ExternalEquation) or any(term.mean is not None for term in options.terms)
    yield from _sample(result, described)
    if isinstance(options, External | ExternalEquation) and options.if_missing == "impute" and result.facts.filled:
        text = msg(
            "Missing predictors were imputed {count} times by chained equations (seed {seed}).",
            count=options.imputations,
            seed=str(options.seed),
        )
        yield of_validation(text, "chained", items="11")
    yield from measures(options, result)
    yield from performance(result, msg("In the new patients"))


@account_of(Update)
def _update(_options: Update, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    updates = result.tables["updates"]
    names = {
        "intercept": msg("a new intercept or baseline"),
        "recalibration": msg("recalibration by one slope"),
        "refit": msg("new estimates of all coefficients"),
    }
    done = [name for name in names if name in (updates.ids or ())]
    yield of_validation(
        msg(
            "Updating was by {ways}, each tested against the one before.",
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
