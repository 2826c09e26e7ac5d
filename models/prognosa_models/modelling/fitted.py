"""A fitted model: all that prediction needs, and no patient rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.modelling.design import Design
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import ChiSquare, critical_values, two_sided_p, wald_test
from prognosa_models.stats.rubin import degrees_of_freedom, pooled_wald


@dataclass(frozen=True, eq=False)
class Baseline:
    """The cumulative hazard of a patient at the model's centre: a step function for each stratum."""

    time: Floats
    """Each stratum's steps begin with one at −inf, of height 0."""
    stratum: Indices
    cumulative_hazard: Floats
    longest: Floats
    """The longest follow-up in each stratum. Beyond it the hazard is unknown."""
    variance: Floats | None = None
    """Of the cumulative hazard, were the coefficients known. Only `predict` needs this and the next."""
    drift: Floats | None = None
    """The mean row of those at risk, summed over the hazard, times the covariance root."""

    @property
    def first_event(self) -> float:
        return float(self.time[np.isfinite(self.time)].min())

    def steps_to(self, horizon: float) -> Indices:
        """Every stratum's steps up to the horizon."""
        return np.flatnonzero(np.isfinite(self.time) & (np.arange(len(self.time)) <= self.slots(horizon)[self.stratum]))

    def gained(self, first: Indices, last: Indices) -> tuple[Floats, Floats, Floats]:
        """The hazard, its variance and the drift, after some slots up to others."""
        assert self.variance is not None and self.drift is not None
        hazard, variance, drift = (
            each[last] - each[first] for each in (self.cumulative_hazard, self.variance, self.drift)
        )
        return hazard, variance, drift

    def ended_before(self, horizon: float) -> Flags:
        """The strata in which nobody was followed up to the horizon."""
        return self.longest * (1 + TIME_TOLERANCE) < horizon

    def slots(self, horizon: float) -> Indices:
        """Where each stratum's step function stands at the horizon."""
        return self.slots_at(np.arange(len(self.longest)), np.full(len(self.longest), horizon))

    def slots_at(self, strata: Indices, times: Floats) -> Indices:
        """Where the step function of each of these strata stands at its own time."""
        steps, rank = self._ranked
        reached = np.searchsorted(steps, times * (1 + TIME_TOLERANCE), "right")
        return np.searchsorted(self.stratum * len(steps) + rank, strata * len(steps) + reached) - 1

    @cached_property
    def _ranked(self) -> tuple[Floats, Indices]:
        return np.unique(self.time, return_inverse=True)


@dataclass(frozen=True, eq=False)
class Intercept:
    """The linear predictor of a patient at the model's centre."""

    value: float
    root: Floats
    """Its row of the covariance root."""
    residual_sd: float = np.nan


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The linear predictor is `design.at_time(x − centre, t) @ coefficients`, plus the offset less `offset_centre`,
    plus any intercept."""

    outcome: Outcome
    design: Design
    coefficients: Floats
    covariance_root: Floats
    """NaN after ridge or LASSO, whose estimates have no valid standard errors."""
    residual_df: float
    """Finite for a linear model, whose tests are t and F."""
    centre: Floats
    offset: str | None
    offset_centre: float
    strata: FixedTerm | None
    baseline: Baseline | Intercept
    rival: FittedModel | None = None
    """Of a cause-specific model: that of the competing event, with the same design, centre and strata."""
    between: Floats | None = None
    """Of a pooled model, columns × imputations with any intercept last: a root of the variance between them."""
    covariance: Floats | None = None
    """Of the columns in the development data, from which a missing predictor can be estimated."""

    @property
    def terms(self) -> tuple[FixedTerm, ...]:
        return self.design.terms

    @property
    def has_errors(self) -> bool:
        return bool(np.isfinite(self.covariance_root).all())

    def test(self, columns: slice | Indices) -> ChiSquare:
        return self.test_of(np.eye(len(self.coefficients))[columns])

    def test_of(self, contrasts: Floats) -> ChiSquare:
        """That all of them are zero."""
        estimates, root = contrasts @ self.coefficients, contrasts @ self.covariance_root
        if self.between is None or not self.has_errors:
            return wald_test(estimates, root, self.residual_df)
        return pooled_wald(estimates, root, contrasts @ self.between[: len(self.coefficients)], self.residual_df)

    def limits(self, contrasts: Floats) -> dict[str, Floats]:
        """On the scale of the linear predictor. A further column of the contrasts is for the intercept."""
        values, root, pooled = self.coefficients, self.covariance_root, {}
        if contrasts.shape[1] > len(values) and isinstance(self.baseline, Intercept):
            values, root = np.append(values, self.baseline.value), np.vstack([root, self.baseline.root])
        estimate, se = contrasts @ values, np.linalg.norm(contrasts @ root, axis=1)
        known, df = np.where(se > 0, se, np.nan), np.full(len(se), self.residual_df)
        if self.between is not None:
            share = np.nan_to_num((np.linalg.norm(contrasts @ self.between[: len(values)], axis=1) / known) ** 2)
            df = degrees_of_freedom(share, self.between.shape[1], self.residual_df)
            pooled = {
                "missing_information": (share + 2 * (1 - share) / (df + 3)) * known / known,
                "df": np.minimum(df, 1e9),
            }
        margin, p = critical_values(df) * se, two_sided_p(estimate, known, df)
        return {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin, "p": p} | pooled

    def coefficient_limits(self) -> dict[str, Floats]:
        return self.limits(np.eye(len(self.coefficients)))

    def effects(self, contrasts: Floats) -> dict[str, Floats]:
        """For each row of differences between two patients' columns: the hazard ratio, odds ratio or difference in
        means with its 95% limits and P value, and `linear` with its `se` on the scale of the linear predictor."""
        found = self.limits(contrasts)
        return (
            found
            | {"linear": found["estimate"]}
            | {end: self.as_effect(found[end]) for end in ("estimate", "lower", "upper")}
        )

    def as_effect(self, linear: Floats) -> Floats:
        return linear if self.outcome.kind == "linear" else np.exp(np.minimum(linear, 700))
