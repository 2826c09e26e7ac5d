"""The numbers of one fit, as a model file holds them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from prognosa_models.modelling.design import Design
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.fitting import FEWEST_TOLD
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options, Positive
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import FollowUp

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]
# From the mean row of those at risk at every event, each patient's own row could be worked out. So it is given only
# over stretches of follow-up in which enough patients leave it.
_STRETCHES = 30


def require(condition: object) -> None:
    if not condition:
        raise ValueError("the parts of the model do not fit together")


class Stretch(Options):
    steps: Annotated[int, Field(ge=1)]
    """From the first step to the end of this stretch."""
    mean_x: Vector
    """The centred mean row of those at risk, summed over the hazard up to there."""


class StratumHazard(Options):
    longest_follow_up: float
    times: Vector
    cumulative_hazard: Vector
    variance: Vector = ()
    stretches: tuple[Stretch, ...] = ()

    def errors(self, size: int) -> tuple[Floats, Floats]:
        """The variance and `mean_x`, at time 0 and at each step. NaN where the file has none."""
        hazard = np.append(0, self.cumulative_hazard)
        if not self.stretches:
            return np.full(len(hazard), np.nan), np.full((len(hazard), size), np.nan)
        known = np.array([[0] * size, *(each.mean_x for each in self.stretches)])
        ends = hazard[[0, *(each.steps for each in self.stretches)]]
        return np.append(0, self.variance), np.column_stack([np.interp(hazard, ends, column) for column in known.T])


class Estimates(Options):
    coefficients: Vector
    centre: Vector
    intercept: float | None = None
    """The linear predictor at the centre."""
    covariance_root: Matrix | None = None
    """Times its transpose it is the covariance, with the intercept last. There is none after ridge or LASSO."""
    residual_df: Positive | None = None
    residual_sd: Positive | None = None
    baseline: tuple[StratumHazard, ...] = ()
    robust_covariance: Matrix | None = None
    windows: tuple[Vector | None, ...] = ()
    """Of a dynamic model, at each landmark: the covariance of a typical patient's log hazard over the window with each
    coefficient, and then its variance. They go with the robust covariance."""
    predictor_covariance: Matrix | None = None
    """Of a fixed-time model's columns in the development data: the lower triangle."""
    competing: Estimates | None = None
    """Of a cause-specific model: those of the competing event."""

    @staticmethod
    def of(model: FittedModel, exits: FollowUp | None, times: Sequence[float]) -> Estimates:
        """Without `exits`, the patients' follow-up, there is nothing for the limits of a fixed-time model's risks."""
        root, baseline = model.covariance_root, model.baseline
        own = {"coefficients": model.coefficients.tolist(), "centre": model.centre.tolist()}
        if model.covariance is not None:
            own["predictor_covariance"] = [row[: at + 1] for at, row in enumerate(model.covariance.tolist())]
        if isinstance(baseline, Intercept):
            root = np.vstack([root, baseline.root])
            numbers = {
                "intercept": baseline.value,
                "residual_sd": baseline.residual_sd,
                "residual_df": model.residual_df,
            }
            own |= {name: value for name, value in numbers.items() if np.isfinite(value)}
        else:
            leaving = (
                np.bincount(baseline.slots_at(exits.stratum, exits.time), minlength=len(baseline.time)).astype(float)
                if exits
                else None
            )
            own["competing"] = (
                Estimates.of(replace(model.rival, covariance=None), exits, times) if model.rival else None
            )
            own["baseline"] = [_stratum(model, baseline, at, leaving, times) for at in range(len(baseline.longest))]
        return Estimates(**own, covariance_root=root.tolist() if model.has_errors else None)

    def with_windows(self, errors: Floats, competing: bool) -> Self:
        if competing and self.competing:
            return self.changed(competing=self.competing.with_windows(errors, False))
        windows = [row.tolist() if np.isfinite(row).all() else None for row in errors[:, -1]]
        return self.changed(robust_covariance=errors[0, :-1, :-1].tolist(), windows=windows)

    def window_errors(self, landmarks: Floats, times: Floats) -> Floats:
        """Between landmarks they are interpolated."""
        size = len(self.coefficients) + 1
        known = np.array([row or [np.nan] * size for row in self.windows])
        found = np.tile(np.pad(np.array(self.robust_covariance), (0, 1)), (len(times), 1, 1))
        found[:, -1] = found[:, :, -1] = np.column_stack([np.interp(times, landmarks, column) for column in known.T])
        return found

    def check(self, design: Design, strata: int, windows: int) -> None:
        size, joint = design.size, design.size + (not strata)
        require((len(self.coefficients), len(self.centre)) == (size, design.fixed_blocks[-1].columns.stop))
        require((len(self.baseline), len(self.windows), self.intercept is None) == (strata, windows, bool(strata)))
        require(self.covariance_root is None or np.shape(self.covariance_root) == (joint, joint))
        require(
            self.predictor_covariance is None
            or [*map(len, self.predictor_covariance)] == [*range(1, len(self.centre) + 1)]
        )
        require(not windows or np.shape(self.robust_covariance or ()) == (size, size))
        require(all(row is None or len(row) == size + 1 for row in self.windows))
        require(not strata or any(own.times for own in self.baseline))
        if self.competing:
            require(strata and self.competing.competing is None and not design.varying)
            self.competing.check(design, strata, windows)
        for own in self.baseline:
            require(len(own.times) == len(own.cumulative_hazard) and (np.diff(own.times) > 0).all())
            require((np.diff(own.cumulative_hazard, prepend=0) >= 0).all() and min(own.variance, default=0) >= 0)
            require(not own.stretches or len(own.variance) == own.stretches[-1].steps == len(own.times))
            require(all(len(each.mean_x) == size and each.steps <= len(own.times) for each in own.stretches))

    def model(
        self, outcome: Outcome, design: Design, offset: str | None, offset_centre: float, strata: FixedTerm | None
    ) -> FittedModel:
        size, baseline = design.size, self.baseline
        root = np.full((size + 1, 1), np.nan) if self.covariance_root is None else np.array(self.covariance_root)
        level: Baseline | Intercept
        if self.intercept is not None:
            level = Intercept(self.intercept, root[-1], self.residual_sd or np.nan)
        else:
            variance, mean_x = map(np.concatenate, zip(*(own.errors(size) for own in baseline), strict=True))
            level = Baseline(
                np.concatenate([(-np.inf, *own.times) for own in baseline]),
                np.repeat(np.arange(len(baseline)), [len(own.times) + 1 for own in baseline]),
                np.concatenate([(0.0, *own.cumulative_hazard) for own in baseline]),
                np.array([own.longest_follow_up for own in baseline]),
                variance,
                mean_x @ root[:size],
            )
        numbers = (np.array(self.coefficients), root[:size], self.residual_df or np.inf, np.array(self.centre))
        return FittedModel(
            outcome,
            design,
            *numbers,
            offset,
            offset_centre,
            strata,
            level,
            self.competing.model(outcome, design, offset, offset_centre, strata) if self.competing else None,
            covariance=None if self.predictor_covariance is None else _symmetric(self.predictor_covariance),
        )


def _symmetric(lower: Matrix) -> Floats:
    matrix = np.zeros((len(lower),) * 2)
    matrix[np.tril_indices(len(lower))] = np.concatenate(lower)
    return matrix + np.tril(matrix, -1).T


def _stratum(
    model: FittedModel, baseline: Baseline, at: int, leaving: Floats | None, times: Sequence[float]
) -> StratumHazard:
    slots = np.flatnonzero(baseline.stratum == at)[1:]
    own = StratumHazard(
        longest_follow_up=baseline.longest[at],
        times=baseline.time[slots].tolist(),
        cumulative_hazard=baseline.cumulative_hazard[slots].tolist(),
    )
    if leaving is None or baseline.variance is None or baseline.drift is None or not model.has_errors:
        return own
    wanted = [int((slots <= baseline.slots(time)[at]).sum()) for time in times]
    if not len(
        ends := _stretch_ends(np.append(0, np.cumsum(leaving[slots])), np.append(0, own.cumulative_hazard), wanted)
    ):
        return own
    sd = np.linalg.norm(model.covariance_root, axis=1)
    mean_x = np.linalg.lstsq((model.covariance_root / sd[:, None]).T, baseline.drift[slots[ends - 1]].T)[0].T / sd
    stretches = [{"steps": end, "mean_x": row} for end, row in zip(ends.tolist(), mean_x.tolist(), strict=True)]
    return own.changed(variance=baseline.variance[slots].tolist(), stretches=stretches)


def _stretch_ends(leaving: Floats, hazard: Floats, wanted: Sequence[int]) -> Indices:
    """The patients are counted up to each step, from none. Wanted ends come before those spread over the hazard."""
    ends, even = [0], np.searchsorted(hazard, np.linspace(0, hazard[-1], _STRETCHES + 1))
    for end in (len(leaving) - 1, *wanted, *even.tolist()):
        if np.abs(leaving[ends] - leaving[end]).min() >= FEWEST_TOLD:
            ends.append(end)
    return np.array(sorted(ends[1:]), np.intp)
