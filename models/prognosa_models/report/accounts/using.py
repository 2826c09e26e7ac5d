"""The ways in which a model is given to its users."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses.base import Analysis, Result
from prognosa_models.analyses.dynamic.patient import DynamicPatient
from prognosa_models.analyses.sharing.calculator import Bedside
from prognosa_models.analyses.sharing.model_file import SharedModel
from prognosa_models.analyses.using.common import filled_note
from prognosa_models.analyses.using.equation import Equation
from prognosa_models.analyses.using.nomogram import Nomogram
from prognosa_models.analyses.using.patient import Patient
from prognosa_models.analyses.using.predict import Predict
from prognosa_models.analyses.using.risk_groups import RiskGroups
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document, Paragraph
from prognosa_models.messages import Every, msg
from prognosa_models.report.accounts.phrases import patients
from prognosa_models.report.sentences import Sentence, account_of, finding, method, reading


@account_of(Nomogram)
def _nomogram(_options: Nomogram, _result: Result[Any], _document: Document) -> Iterator[Sentence]:
    yield method("use", msg("The model was drawn as a nomogram."), "splines")
    yield finding(
        msg("In the nomogram, each predictor's value gives points, and their total gives the prediction."),
        "nomogram",
        "points",
        "totals",
    )


@account_of(Equation)
def _equation(_options: Equation, _result: Result[Any], document: Document) -> Iterator[Sentence]:
    yield finding(
        msg("The full model is as follows."), "equation", "baseline_survival", "baseline_hazard", items="12g 22"
    )
    yield from (
        Sentence(block.text, formula=block.tone == "formula")
        for block in document.blocks
        if isinstance(block, Paragraph)
    )


@account_of(Predict)
def _predict(options: Predict, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    summary, style = (
        result.tables["summary"].values(),
        f.significant if result.facts.outcome.kind == "linear" else f.percent,
    )
    text = msg(
        "Among {patients} of “{data}”, the median prediction was {median} (interquartile range {limits}).",
        patients=patients(summary["scored"]),
        data=options.data,
        median=style(summary["median"]),
        limits=f.limits(summary["lower_quartile"], summary["upper_quartile"], style),
    )
    yield finding(text, "risks", items="15")
    if summary.get("estimated"):
        yield method("use", msg("The model was applied to the patients of “{data}”.", data=options.data))
        yield method("use", filled_note("expected", int(summary["estimated"])), items="27a")
    if lacking := summary["incomplete"] + summary["past_follow_up"]:
        yield finding(msg("No prediction could be made for {patients}.", patients=patients(lacking)))


@account_of(RiskGroups)
def _groups(options: RiskGroups, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, table = result.facts, result.tables["risk_groups"]
    cuts = msg("quantiles of the development data") if options.by == "quantiles" else msg("given risks")
    text = msg(
        "Patients were grouped by their predicted risk by {time}, cut at {cuts}, and each group's risk was estimated "
        "by the {method} method.",
        time=facts.curves.outcome.duration(facts.horizon),
        cuts=cuts,
        method="Aalen-Johansen" if facts.curves.outcome.competing else "Kaplan-Meier",
    )
    yield method("use", text, "aalen" if facts.curves.outcome.competing else "kaplan", items="15")
    known = (
        msg("{risk} in those with predicted risk {range}", risk=f.percent(row["observed"]), range=id)
        for id, row in zip(table.ids or (), table.rows(), strict=True)
        if np.isfinite(row["observed"])
    )
    yield finding(
        msg("The observed risk was {values}.", values=Every(known)),
        "kaplan_meier",
        "risk_groups",
    )
    if left_out := result.tables["summary"].values().get("left_out"):
        text = msg(
            "The groups leave out {patients} who lacked a predictor or the outcome.", patients=patients(left_out)
        )
        yield finding(text)
    if facts.apparent:
        yield finding(
            msg("These are the patients that the model was fitted to, so this is a description and not a validation.")
        )


@account_of(Patient, DynamicPatient)
def _patient(_options: Analysis, _result: Result[Any], document: Document) -> Iterator[Sentence]:
    yield finding(
        msg("For one patient as an example, the prediction was {value}.", value=reading(document, "answer")[0]),
        "survival",
        "incidence",
        "values",
        "patient",
        "risk",
    )


@account_of(SharedModel, Bedside)
def _shared(options: SharedModel | Bedside, _result: Result[Any], _document: Document) -> Iterator[Sentence]:
    if isinstance(options, Bedside):
        yield finding(msg("We made a calculator that works offline in a web browser."), items="22")
        yield finding(msg("It asks for the value of each predictor."), "inputs", items="27b")
    else:
        yield finding(
            msg("We saved the model, with its covariance and baseline, as a file that holds no patient rows."),
            items="22",
        )
    if options.population:
        yield finding(msg("It is intended for: {population}.", population=options.population.rstrip(".。")), items="3b")
