"""Score the patients of any data set with a fitted model."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.data.dataset import Dataset, level_key
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import design_matrix
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.outcome import check_horizon
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.inference import Z_95


@dataclass(frozen=True, eq=False)
class Patients:
    """The rows of a data set that have all that a model needs, as the model sees them."""

    complete: Flags
    x: Floats
    """Centred."""
    linear_predictor: Floats
    stratum: Indices
    outside: dict[str, Flags]
    """By a predictor's title, the patients beyond the range that the model has seen."""


def _encode(term: FixedTerm, data: Dataset) -> Floats:
    column = data[term.variable]
    if term.unit and column.unit and level_key(term.unit) != level_key(column.unit):
        raise InputError(
            "The model expects “{name}” in {expected}, and these data have it in {found}. Convert it first.",
            name=term.variable,
            expected=term.unit,
            found=column.unit,
        )
    return term.encode(column)


def read_patients(model: FittedModel, data: Dataset, progress: Progress = silent) -> Patients:
    values = [_encode(term, data) for term in model.terms]
    stratum = _encode(model.strata, data) if model.strata else np.zeros(data.rows)
    offset = data[model.offset].numbers() - model.offset_centre if model.offset else np.zeros(data.rows)
    complete = ~np.isnan(sum(values, start=stratum + offset))
    x = design_matrix(model.terms, tuple(encoded[complete] for encoded in values), progress)
    x -= model.centre
    outside = {}
    for term in model.terms:
        if term.form != "categorical":
            numbers = data[term.variable].numbers()[complete]
            outside[term.title] = (numbers < term.observed[0]) | (numbers > term.observed[1])
    return Patients(complete, x, x @ model.coefficients + offset[complete], stratum[complete].astype(np.intp), outside)


def check_model_horizon(model: FittedModel, horizon: float) -> None:
    baseline = model.baseline
    check_horizon(horizon, baseline.time[np.isfinite(baseline.time)].min(), baseline.longest.max(), model.outcome)


def predict_risk(model: FittedModel, patients: Patients, horizon: float) -> Floats:
    """The risk of the event by the horizon. NaN in a stratum whose follow-up ends earlier."""
    check_model_horizon(model, horizon)
    baseline = model.baseline
    hazard = baseline.cumulative_hazard[baseline.slots(horizon)]
    hazard[baseline.ended_before(horizon)] = np.nan
    risk: Floats = -np.expm1(-hazard[patients.stratum] * _relative_hazard(patients))
    return risk


def risk_interval(development: Development, patients: Patients, horizon: float) -> tuple[Floats, Floats]:
    """95% limits on the log(−log) scale, for the uncertainty of both the coefficients and the baseline hazard."""
    model, design = development.model, development.design
    baseline = development.likelihood.baseline(design.z, development.solution.eta)
    slots = model.baseline.slots(horizon)
    hazard = np.where(model.baseline.ended_before(horizon), np.nan, baseline.cumulative[slots])[patients.stratum]
    variance = baseline.variance[slots][patients.stratum]
    gradient = patients.x @ model.covariance_root
    gradient *= hazard[:, None]
    gradient -= (baseline.mean_x[slots] @ development.root)[patients.stratum]
    # Where a stratum has had no event yet the estimate is 0, and this interval does not exist.
    with np.errstate(invalid="ignore", over="ignore"):
        spread = np.exp(Z_95 * np.sqrt(variance + np.vecdot(gradient, gradient)) / hazard)
        expected = hazard * _relative_hazard(patients)
        return -np.expm1(-expected / spread), -np.expm1(-expected * spread)


def _relative_hazard(patients: Patients) -> Floats:
    relative: Floats = np.exp(np.minimum(patients.linear_predictor, 300))
    return relative
