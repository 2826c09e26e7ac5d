"""Checks of a model, and closer looks at its effects."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.diagnostics.knots import Knots
from prognosa_models.analyses.diagnostics.linearity import Linearity
from prognosa_models.analyses.diagnostics.schoenfeld import Schoenfeld
from prognosa_models.analyses.dynamic.forms import LandmarkForms
from prognosa_models.analyses.dynamic.stacked import Stacked
from prognosa_models.analyses.dynamic.trajectories import Trajectories
from prognosa_models.analyses.effects.spline_figure import SplineFigure
from prognosa_models.analyses.effects.subgroups import Subgroups
from prognosa_models.analyses.effects.threshold import Threshold
from prognosa_models.analyses.effects.univariable import Univariable
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, msg
from prognosa_models.report.accounts.fit import proportional_hazards
from prognosa_models.report.accounts.phrases import patients, with_ci, with_p
from prognosa_models.report.sentences import Sentence, account_of, finding, method, reading
from prognosa_models.stats.inference import LEVEL


@account_of(Linearity)
def _linearity(_options: Linearity, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    residuals = msg("martingale residuals") if result.facts.outcome.kind == "cox" else msg("partial residuals")
    yield method(
        "checks",
        msg("Linearity was examined with smoothed {residuals}, and tested against a spline.", residuals=residuals),
        items="12b",
    )
    tests = zip(result.facts.terms, result.tables["tests"].rows(), strict=True)
    names = Every(with_p(term.title, row["p"]) for term, row in tests if np.isfinite(row["p"]))
    yield finding(
        msg("We tested for a departure from a straight line in {names}.", names=names)
        if names
        else msg("The residuals were plotted."),
        "residuals",
        "tests",
    )


@account_of(Knots)
def _knots(_options: Knots, result: Result[Any], document: Document) -> Iterator[Sentence]:
    counts = Every(sorted({int(count) for count in result.tables["forms"].columns["knots"] if count}))
    if counts:
        text = msg(
            "A straight line was compared by AIC with splines of {counts} knots, as far as each predictor's values "
            "allowed.",
            counts=counts,
        )
        yield method("checks", text, "akaike", items="12b")
    yield from (finding(text, "forms") for text in reading(document, "plain")[:1])


@account_of(Schoenfeld)
def _schoenfeld(_options: Schoenfeld, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield from proportional_hazards(result, "residuals")
    yield method("checks", msg("Scaled Schoenfeld residuals were plotted against time."))


@account_of(SplineFigure)
def _spline(_options: SplineFigure, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, name = result.facts, result.facts.term.title
    if facts.absolute:
        text = msg(
            "Predictions were drawn against {name}, with the other predictors at their reference or median.", name=name
        )
    else:
        text = msg(
            "The model's effect of {name} was drawn against a reference of {value}.",
            name=name,
            value=facts.term.reference,
        )
    yield method("checks", text)
    if facts.group:
        yield method(
            "checks",
            msg(
                "For a curve at each level of {name}, the model gained that variable and its interaction.",
                name=facts.group.title,
            ),
        )
    yield finding(msg("We examined the shape of the association with {name}.", name=name), "spline", "values")
    names = {
        "overall": msg("an overall association"),
        "nonlinear": msg("non-linearity"),
        "interaction": msg("interaction"),
    }
    if (tests := result.tables.get("tests")) and (
        each := Every(with_p(names[id], tests[id]["p"]) for id in tests.ids or () if np.isfinite(tests[id]["p"]))
    ):
        yield finding(msg("We tested for {names}.", names=each))


@account_of(Threshold)
def _threshold(_options: Threshold, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, summary, found = result.facts, result.tables["summary"].values(), result.tables["breakpoint"].at(0)
    yield method(
        "checks",
        msg(
            "A breakpoint in the effect of {name} was sought by profile likelihood, and tested against one straight "
            "line by Davies' method.",
            name=facts.term.title,
        ),
        "davies",
    )
    yield method(
        "checks",
        msg(
            "Its interval came from {count} usable bootstrap resamples (seed {seed}).",
            count=int(summary["usable"]),
            seed=str(facts.seed),
        ),
    )
    values = {"name": facts.term.title, "p": f.p_statement(summary["p"])}
    if summary["p"] < LEVEL:
        place = with_ci(found["estimate"], found["lower"], found["upper"], f.significant)
        text = msg(
            "Two straight pieces fitted {name} better than one (P {p}), with the breakpoint at {place}. A smooth bend "
            "would give the same result.",
            **values,
            place=place,
        )
    else:
        text = msg("There was no evidence of a threshold in {name} (P {p}).", **values)
    yield finding(text, "threshold", "best_breakpoint", "slopes")


@account_of(Univariable)
def _univariable(_options: Univariable, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield method("checks", msg("Each predictor was also fitted alone, in the same form and the same patients."))
    yield finding(
        msg(
            "Unadjusted and adjusted effects were estimated in the same {patients}.",
            patients=patients(result.tables["summary"]["n"]["value"]),
        ),
        "effects",
        items="21",
    )


@account_of(Subgroups)
def _subgroups(_options: Subgroups, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, overall = result.facts, result.tables["effects"]["overall"]
    names = Every(group.title for group in facts.groups)
    yield method(
        "checks",
        msg(
            "The model was fitted again within the levels of {names}, and interactions were tested by Wald tests, "
            "without adjustment for multiplicity.",
            names=names,
        ),
    )
    value = with_ci(overall["estimate"], overall["lower"], overall["upper"], views.effect_format(facts.outcome))
    yield finding(
        msg("In all patients, the estimate for {name} was {value}.", name=facts.compared, value=value),
        "forest",
        "effects",
    )
    tests = zip(names, result.tables["interactions"].rows(), strict=True)
    if each := Every(with_p(str(name), row["p"]) for name, row in tests if np.isfinite(row["p"])):
        yield finding(msg("We tested for an interaction with {names}.", names=each))


@account_of(Trajectories)
def _trajectories(_options: Trajectories, _result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield finding(
        msg("We described the repeated measurements and the time between them."),
        "trajectories",
        "spacing",
        "visits",
        items="9b",
    )


@account_of(Stacked)
def _stacked(_options: Stacked, _result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield finding(msg("We counted the patients used and left out at each landmark."), "landmarks", items="20a")


@account_of(LandmarkForms)
def _forms(_options: LandmarkForms, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts = result.facts
    text = msg(
        "Other forms of the landmark model were compared by {folds}-fold cross-validation over patients (repeats: "
        "{repeats}; seed {seed}).",
        folds=facts.folds,
        repeats=facts.repeats,
        seed=str(facts.seed),
    )
    yield method("checks", text)
    yield finding(
        msg("Another form had a lower cross-validated Brier score than the model's own.")
        if facts.best
        else msg("We compared the cross-validated Brier scores of the forms."),
        "forms",
        "windows",
    )
