"""Score the patients of any data set with a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.messages import InputError
from prognosa_models.modelling.competing import incidence_with_error
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.imputing import mean_rows
from prognosa_models.modelling.outcome import check_horizon
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Flags, Floats, Indices, products
from prognosa_models.stats.glm import expit
from prognosa_models.stats.imputation import with_expected
from prognosa_models.stats.inference import Z_95, critical_value
from prognosa_models.stats.survivors import relative, summed_steps

Missing = Literal["complete", "expected", "impute"]
DRAWS = (20, 1)
_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Patients:
    """As a model sees them. Build them with `of`."""

    x: Floats
    """Centred."""
    offset: Floats
    stratum: Indices

    @staticmethod
    def of(model: FittedModel, x: Floats, stratum: Indices | int = 0, offset: Floats | float | None = None) -> Patients:
        """From rows of the design's `matrix` or `typical`, which are overwritten. No offset means the mean offset."""
        x -= model.centre
        shift = np.zeros(len(x)) + (0 if offset is None else offset - model.offset_centre)
        return Patients(x, shift, np.zeros(len(x), np.intp) + stratum)

    def expecting(self, model: FittedModel, lacking: Flags) -> Patients:
        """The rule for missing predictors: each lacking cell takes the value to expect from the patient's others."""
        if model.covariance is None:
            raise InputError("This model file has nothing from which to estimate a missing predictor.").about(
                "if_missing"
            )
        return Patients(with_expected(self.x, lacking, model.covariance), self.offset, self.stratum)

    def linear_predictor(self, model: FittedModel, time: float = 0.0) -> Floats:
        intercept = model.baseline.value if isinstance(model.baseline, Intercept) else 0
        eta: Floats = model.design.at_time(self.x, time) @ model.coefficients + self.offset + intercept
        return eta


@dataclass(frozen=True, eq=False)
class Scored:
    """The rows of a data set that a model can score."""

    complete: Flags
    patients: Patients
    outside: dict[str, Flags]
    """By a predictor's title, the patients beyond the range that the model has seen."""
    filled: Flags
    """The patients who lack a predictor."""


def require_unit(unit: str, column: Column) -> None:
    if unit and column.unit and level_key(unit) != level_key(column.unit):
        raise InputError(
            "The model expects “{name}” in {expected}, and these data have it in {found}. Convert it first.",
            name=column.name,
            expected=unit,
            found=column.unit,
        )


def encode(term: FixedTerm, data: Dataset) -> Floats:
    require_unit(term.unit, column := data[term.variable])
    return term.encode(column)


def read_patients(
    model: FittedModel,
    data: Dataset,
    progress: Progress = silent,
    missing: Missing = "complete",
    draws: tuple[int, int] = DRAWS,
) -> Scored:
    """A patient with no predictor at all is never scored. `draws` is the number of imputations, and their seed."""
    values: Sequence[Floats] = [encode(term, data) for term in model.terms]
    stratum = encode(model.strata, data) if model.strata else np.zeros(data.rows)
    offset = data[model.offset].numbers() if model.offset else np.zeros(data.rows)
    gaps = np.isnan(values)
    complete = ~np.isnan(stratum + offset) & ~(gaps.any(axis=0) if missing == "complete" else gaps.all(axis=0))
    values, gaps = [encoded[complete] for encoded in values], gaps[:, complete]
    if missing == "impute" and gaps.any():
        x = mean_rows(model.design, values, *draws, progress)
    else:
        x = model.design.matrix(values, progress)
    patients = Patients.of(model, x, stratum[complete].astype(np.intp), offset[complete])
    if missing == "expected" and gaps.any():
        patients = patients.expecting(model, model.design.lacking([*gaps]))
    outside = {}
    for term in model.terms:
        if term.form != "categorical":
            numbers = data[term.variable].numbers()[complete]
            outside[term.title] = (numbers < term.observed[0]) | (numbers > term.observed[1])
    return Scored(complete, patients, outside, np.asarray(gaps.any(axis=0)))


def check_model_horizon(model: FittedModel, horizon: float | None) -> None:
    baseline = model.baseline
    if isinstance(baseline, Intercept):
        if horizon is not None:
            raise InputError("Only a Cox model has a horizon. Leave it out.").about("horizon")
    elif horizon is None:
        longest = model.outcome.duration(baseline.longest.max())
        raise InputError("Give a horizon. Follow-up lasts up to {longest}.", longest=longest).about("horizon")
    else:
        check_horizon(horizon, baseline.first_event, baseline.longest.max(), model.outcome)


def predict(model: FittedModel, patients: Patients, horizon: float | None, progress: Progress = silent) -> Floats:
    """Three rows: the risk (by the horizon, for a Cox model) or the mean outcome, and its 95% limits.

    Limits allow for the baseline as well as the coefficients, and are NaN for a penalised model. All are NaN in a
    stratum whose follow-up ends before the horizon.
    """
    baseline = model.baseline
    check_model_horizon(model, horizon)
    found = np.empty((3, len(patients.x)))
    # Where effects vary, patients who are alike share the work, so they are taken together.
    size = 1 + (len(patients.x) if model.design.varying else _CELLS // (model.design.size + 64 * bool(model.rival)))
    for start in range(0, len(patients.x), size):
        progress(start / len(patients.x))
        rows = slice(start, start + size)
        some = Patients(patients.x[rows], patients.offset[rows], patients.stratum[rows])
        if isinstance(baseline, Intercept):
            margin = critical_value(model.residual_df) * np.linalg.norm(
                baseline.root + some.x @ model.covariance_root, axis=1
            )
            ends = some.linear_predictor(model) + np.array([np.zeros(len(margin)), -margin, margin])
            found[:, rows] = ends if model.outcome.kind == "linear" else expit(ends)
        else:
            assert horizon is not None
            if model.rival:
                hazard, se = incidence_with_error(model, some.x, some.offset, some.stratum, horizon)
            elif model.design.varying:
                hazard, se = _varying_hazard(model, baseline, some, horizon, progress)
            else:
                hazard, se = _proportional_hazard(model, baseline, some, horizon)
            hazard[baseline.ended_before(horizon)[some.stratum]] = np.nan
            # On the log(−log) scale. Where a stratum has had no event yet the estimate is 0, and has no interval.
            with np.errstate(invalid="ignore", over="ignore"):
                spread = np.exp(Z_95 * se / hazard)
                found[:, rows] = -np.expm1([-hazard, -hazard / spread, -hazard * spread])
    return found


def _proportional_hazard(
    model: FittedModel, baseline: Baseline, patients: Patients, horizon: float
) -> tuple[Floats, Floats]:
    """Each patient's cumulative hazard and its standard error."""
    assert baseline.variance is not None and baseline.drift is not None
    slots = baseline.slots(horizon)[patients.stratum]
    hazard, risk = baseline.cumulative_hazard[slots], relative(patients.linear_predictor(model))
    gradient = hazard[:, None] * (patients.x @ model.covariance_root) - baseline.drift[slots]
    return hazard * risk, risk * np.sqrt(baseline.variance[slots] + np.vecdot(gradient, gradient))


def _varying_hazard(
    model: FittedModel, baseline: Baseline, patients: Patients, horizon: float, progress: Progress
) -> tuple[Floats, Floats]:
    design, slots = model.design, baseline.steps_to(horizon)
    steps, variance, drift = baseline.gained(slots - 1, slots)
    g, u = design.time_basis(baseline.time[slots]), patients.x[:, design.varying_columns]
    fixed, over_time = np.split(model.coefficients, [len(model.centre)])
    effects, of = g @ over_time.reshape(u.shape[1], -1).T, baseline.stratum[slots]
    sums = summed_steps(u, patients.stratum, effects, np.column_stack([steps, steps[:, None] * g, drift]), of, progress)
    hazard, with_time, drift = np.hsplit(sums, [1, 1 + g.shape[1]])
    gradient = np.hstack([patients.x * hazard, products(u, with_time)]) @ model.covariance_root - drift
    variance = summed_steps(u, patients.stratum, 2 * effects, variance[:, None], of, progress)[:, 0]
    risk = relative(patients.x @ fixed + patients.offset)
    return risk * hazard[:, 0], risk * np.sqrt(variance + np.vecdot(gradient, gradient))
