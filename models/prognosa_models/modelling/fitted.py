"""A fitted model: all that prediction needs, and no patient rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.modelling.design import Design
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import ChiSquare, critical_value, two_sided_p, wald_test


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

    @property
    def terms(self) -> tuple[FixedTerm, ...]:
        return self.design.terms

    @property
    def has_errors(self) -> bool:
        return bool(np.isfinite(self.covariance_root).all())

    def test(self, columns: slice | Indices) -> ChiSquare:
        return wald_test(self.coefficients[columns], self.covariance_root[columns], self.residual_df)

    def limits(self, estimate: Floats, se: Floats) -> dict[str, Floats]:
        """On the scale of the linear predictor."""
        margin = critical_value(self.residual_df) * se
        p = two_sided_p(estimate, np.where(se > 0, se, np.nan), self.residual_df)
        return {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin, "p": p}

    def coefficient_limits(self) -> dict[str, Floats]:
        return self.limits(self.coefficients, np.linalg.norm(self.covariance_root, axis=1))

    def effects(self, contrasts: Floats) -> dict[str, Floats]:
        """For each row of differences between two patients' columns: the hazard ratio, odds ratio or difference in
        means with its 95% limits and P value, and `linear` with its `se` on the scale of the linear predictor."""
        found = self.limits(contrasts @ self.coefficients, np.linalg.norm(contrasts @ self.covariance_root, axis=1))
        return (
            found
            | {"linear": found["estimate"]}
            | {end: self.as_effect(found[end]) for end in ("estimate", "lower", "upper")}
        )

    def as_effect(self, linear: Floats) -> Floats:
        return linear if self.outcome.kind == "linear" else np.exp(np.minimum(linear, 700))
