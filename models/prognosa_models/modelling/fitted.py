"""A fitted model: all that prediction needs, and no patient rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.modelling.cohort import column_slices
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import ChiSquare, wald_test


@dataclass(frozen=True, eq=False)
class Baseline:
    """The cumulative hazard of a patient at the model's centre: a step function for each stratum."""

    time: Floats
    stratum: Indices
    cumulative_hazard: Floats
    longest: Floats
    """The longest follow-up in each stratum. Beyond it the hazard is unknown."""

    def ended_before(self, horizon: float) -> Flags:
        """The strata in which nobody was followed up to the horizon."""
        return self.longest * (1 + TIME_TOLERANCE) < horizon

    def slots(self, horizon: float) -> Indices:
        """Where each stratum's step function stands at the horizon."""
        reached = np.bincount(self.stratum, self.time <= horizon * (1 + TIME_TOLERANCE)).astype(np.intp)
        return np.searchsorted(self.stratum, np.arange(len(self.longest))) + reached - 1


@dataclass(frozen=True, eq=False)
class FittedModel:
    outcome: Outcome
    terms: tuple[FixedTerm, ...]
    coefficients: Floats
    covariance_root: Floats
    centre: Floats
    """The linear predictor is (x − centre) @ coefficients, plus the offset less `offset_centre`."""
    offset: str | None
    offset_centre: float
    strata: FixedTerm | None
    baseline: Baseline

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        return column_slices(self.terms)

    @property
    def standard_errors(self) -> Floats:
        errors: Floats = np.linalg.norm(self.covariance_root, axis=1)
        return errors

    def test(self, columns: slice) -> ChiSquare:
        return wald_test(self.coefficients[columns], self.covariance_root[columns])

    def contrast(self, at: int, values: Floats, reference: float) -> tuple[Floats, Floats]:
        """The change in the linear predictor from `reference` to each value of a term, and its standard error."""
        term, columns = self.terms[at], self.slices[at]
        change = term.basis(values) - term.basis(np.array([reference]))
        return change @ self.coefficients[columns], np.linalg.norm(change @ self.covariance_root[columns], axis=1)
