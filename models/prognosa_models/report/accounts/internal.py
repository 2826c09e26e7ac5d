"""Validation in a model's own patients."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.validation.apparent import Apparent
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_models.analyses.validation.bootstrap_document import instability_text
from prognosa_models.analyses.validation.clusters import InternalExternal
from prognosa_models.analyses.validation.cross_validation import CrossValidation
from prognosa_models.analyses.validation.document import key_measures
from prognosa_models.analyses.validation.names import measure_name, style_of
from prognosa_models.analyses.validation.reading import repeated
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, msg
from prognosa_models.report.accounts.measures import measures, of_validation, unusable
from prognosa_models.report.accounts.performance import performance, value_of
from prognosa_models.report.sentences import Sentence, account_of, finding


@account_of(Apparent)
def _apparent(options: Apparent, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield of_validation(
        msg(
            "The apparent performance of “{name}” was measured in the patients that it was fitted to.",
            name=options.model,
        )
    )
    yield from measures(options, result)
    yield from performance(result, msg("Without correction for overfitting"))


@account_of(Bootstrap)
def _bootstrap(options: Bootstrap, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    text = msg(
        "The model “{name}” was validated internally with {count} bootstrap resamples (seed {seed}).",
        name=options.model,
        count=options.resamples,
        seed=str(options.seed),
    )
    yield of_validation(text, "harrell", "evaluation_1")
    yield of_validation(
        msg(
            "It was built again in each, with any knots and cut-points held fixed, and the mean optimism was taken "
            "off the apparent performance. Intervals came from the percentiles of the optimism, and are approximate."
        )
    )
    yield from map(of_validation, repeated(result.facts.recipe, bool(result.facts.window)))
    yield from unusable(result)
    yield from measures(options, result)
    yield from performance(result, msg("After correction for optimism"))
    if "instability" in result.tables:
        yield of_validation(
            msg(
                "Instability was measured as the mean absolute difference between the predictions of the bootstrap "
                "models and those of the original model."
            ),
            "instability",
        )
        text = msg(
            "The bootstrap models' predictions differed from the original model's by {value} on average.",
            value=instability_text(result),
        )
        yield finding(text, "instability")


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
    yield of_validation(text, "evaluation_1")
    yield of_validation(
        msg(
            "It was built again without each fold, with any knots and cut-points held fixed, and the out-of-fold "
            "predictions were measured together."
        )
    )
    yield from map(of_validation, repeated(result.facts.recipe, bool(result.facts.window), held_out=True))
    yield from unusable(result)
    yield from measures(options, result)
    yield from performance(result, msg("In cross-validation"))


@account_of(InternalExternal)
def _clusters(options: InternalExternal, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, pooled, kind = result.facts, result.tables["pooled"], result.facts.outcome.kind
    text = msg(
        "In internal-external cross-validation, each level of {cluster} was left out in turn, and “{name}” was built "
        "again from the rest.",
        cluster=facts.cluster,
        name=options.model,
    )
    yield of_validation(text, "clusters", items="12a 12d")
    yield from map(of_validation, repeated(facts.recipe, bool(facts.window), held_out=True))
    if facts.unfitted:
        yield of_validation(msg("No model could be built without: {names}.", names=Every(facts.unfitted)))
    yield of_validation(
        msg(
            "Performance was pooled by random-effects meta-analysis, with restricted maximum likelihood and "
            "Hartung-Knapp intervals."
        ),
        "hartung",
        items="12d",
    )
    yield from measures(options, result)
    for measure in (name for name in key_measures(kind) if name in (pooled.ids or ())):
        row, style = pooled[measure], style_of(measure, kind)
        values = {
            "measure": measure_name(measure, kind),
            "value": value_of(pooled, measure, kind),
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
    yield from performance(result, msg("In all the patients left out, taken together"))
