"""The options that uses of a model share."""

from typing import Annotated, Literal

from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.prediction import Missing
from prognosa_models.options import Shown

PredictingModel = Annotated[str, Shown(msg("Model"), msg("The model that makes the predictions."), picks="model")]
IfMissing = Annotated[
    Literal["complete", "expected"],
    Shown(
        msg("Missing predictor"),
        msg(
            "An estimate is the value to expect from the patient's other predictors. Such a prediction is marked, and "
            "has no limits."
        ),
        {"complete": msg("Give no prediction"), "expected": msg("Estimate it")},
    ),
]


def filled_note(missing: Missing, count: int) -> Text:
    patients = plural("{n} patient", "{n} patients", count)
    if missing == "impute":
        return msg(
            "For {patients} with a missing predictor, the linear predictor is the mean over imputations from the "
            "predictors of the new data. The outcome had no part in them.",
            patients=patients,
        )
    return msg(
        "To score {patients} with a missing predictor, we estimated it from their other predictors, by regression in "
        "the development data and without their outcome.",
        patients=patients,
    )
