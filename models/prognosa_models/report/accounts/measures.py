"""How performance was measured, in any design of validation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.using.common import filled_note
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.names import risk_text
from prognosa_models.messages import Every, Text, msg
from prognosa_models.report.sentences import Sentence, method

_RARER = {
    "uno_c": (msg("Uno's C"), "uno"),
    "auc": (msg("the time-dependent AUC"), "auc"),
    "gonen_heller_c": (msg("Gönen and Heller's C"), "gonen"),
    "royston_d": (msg("Royston's D"), "royston"),
}


def of_validation(text: Text, *cites: str, items: str = "12a 12c") -> Sentence:
    return method("validation", text, *cites, items=items)


def measures(options: Validation | None, result: Result[Any]) -> Iterator[Sentence]:
    """Only those that the result has."""
    facts, kind = result.facts, result.facts.outcome.kind
    parts = {id.partition(":")[0] for id in result.tables}
    has = {row for id, table in result.tables.items() if id.startswith("performance") for row in table.ids or ()}

    def said(text: Text, *cites: str) -> Sentence:
        return method("measures", text, *cites, items="12e")

    if facts.window:
        yield of_validation(
            msg(
                "Performance was measured at each landmark over the following window, and averaged with weights for "
                "the patients; C and the slope compared patients at the same landmark."
            ),
            items="12e",
        )
    elif facts.horizons:
        yield of_validation(
            msg("Predictions were evaluated at {times}.", times=Every(map(facts.outcome.duration, facts.horizons))),
            items="8a",
        )
    if facts.by:
        yield of_validation(
            msg("Performance was also measured within each level of {name}.", name=facts.by), items="14"
        )
    if facts.filled:
        yield of_validation(filled_note(facts.missing, facts.filled), items="11")
    if kind == "linear":
        yield said(msg("Accuracy was measured by R² and the mean squared error."))
    elif facts.outcome.competing:
        text = msg(
            "Every measure allowed for the competing event: observed risks were Aalen-Johansen estimates, calibration "
            "used Fine-Gray regression, and a patient with the competing event counted as one without the event."
        )
        yield said(text, "van_geloven")
        yield said(
            msg("Discrimination was measured by Harrell's C, as Wolbers adapted it to competing risks."), "wolbers"
        )
    else:
        yield said(
            msg("Discrimination was measured by Harrell's C.")
            if kind == "cox"
            else msg("Discrimination was measured by the C statistic."),
            "harrell",
        )
    if others := [name for name in _RARER if name in has]:
        text = msg("We also calculated {names}.", names=Every(_RARER[name][0] for name in others))
        yield replace(said(text, *(_RARER[name][1] for name in others)), pooled=True)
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
    yield from map(said, _intervals(result, has))
    if benefit := next((table for id, table in result.tables.items() if id.startswith("net_benefit")), None):
        yield said(msg("Clinical usefulness was assessed by decision curves."), "decision")
        yield of_validation(
            msg(
                "Net benefit and classification were tabulated at risk thresholds of {values}.",
                values=Every(map(risk_text, benefit.columns["threshold"])),
            ),
            items="15",
        )


def _intervals(result: Result[Any], has: set[str]) -> Iterator[Text]:
    """A bootstrap's account says how its own were made."""
    if any("corrected" in table.columns for id, table in result.tables.items() if id.startswith("performance")):
        return
    if "c" in has:
        yield msg("Where the predictions were taken as given, C had a Wald interval from its influence function.")
    if "oe" in has:
        yield msg("The ratio of observed to expected risk had such an interval on the logarithmic scale.")
    if "ici" in has:
        yield msg(
            "Limits for ICI, E50 and E90 came from 400 draws of the error in the curve's coefficients. Noise alone "
            "makes these distances positive, so the lower limit was found by inversion, and can be 0."
        )


def unusable(result: Result[Any]) -> Iterator[Sentence]:
    counts = result.tables["summary"].values()
    if counts.get("unusable"):
        text = msg(
            "In {count} resamples or folds the model could not be estimated, and they were left out; {usable} were "
            "used.",
            count=int(counts["unusable"]),
            usable=int(counts["usable"]),
        )
        yield of_validation(text)
