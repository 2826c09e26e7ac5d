"""The search for the breakpoint of a two-piece linear effect, in the cohort and again in its resamples."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitting import Fitting, fit_cohort, solution_at
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.breakpoints import candidates, davies_p, inner_values, rival_peaks, two_pieces
from prognosa_models.stats.refitting import Refitter
from prognosa_models.stats.resampling import batch_size, bootstrap_counts, in_batches

_CANDIDATES = 37
_CLOSER_LOOKS, _POINTS_PER_LOOK = 4, 7
# A breakpoint whose χ² falls short of the best by this much wins about one resample in 5,000.
_HOPELESS = 50.0


class Found(NamedTuple):
    breakpoint: float
    slopes: Floats
    """Below and above."""
    p: float
    profile: Floats
    """For each candidate that has an estimate: itself, its log likelihood and its signed statistic against one line."""


@dataclass(frozen=True, eq=False)
class Search:
    line: Fitting
    """With the predictor as one straight line."""
    at: int

    @property
    def _cohort(self) -> Cohort:
        return self.line.cohort

    @cached_property
    def _near(self) -> list[Fitting]:
        """The last fit, whose breakpoint is next to the coming one."""
        return [self.line]

    @cached_property
    def _slope_columns(self) -> list[int]:
        design = self._cohort.design
        return [design.blocks[self.at].columns.start, design.blocks[len(design.terms) - 1].columns.stop]

    def _fit(self, breakpoint: float, progress: Progress) -> Fitting:
        cohort, values = self._cohort, [*self._cohort.values]
        values[self.at], above = two_pieces(values[self.at], breakpoint)
        design = replace(cohort.design, terms=(*cohort.terms, cohort.terms[self.at]))
        self._near[0] = fit_cohort(cohort.with_design(design, [*values, above]), progress, near=self._near[0])
        return self._near[0]

    def _statistic(self, fitting: Fitting) -> float:
        """Standard normal under one line: the signed root of the likelihood ratio, or from t, or a robust score."""
        below, above = fitting.transform[self._slope_columns]
        if self._cohort.recipe.robust:
            return self._robust_score(fitting, above - below)
        change = float((above - below) @ fitting.solution.coefficients)
        if self._cohort.recipe.kind != "linear":
            return float(np.sign(change) * np.sqrt(max(2 * (fitting.log_likelihood - self.line.log_likelihood), 0)))
        contrast = np.zeros((1, len(below)))
        contrast[0, self._slope_columns] = -1, 1
        p = float(fitting.model.effects(contrast)["p"][0])
        return float(-np.sign(change) * NormalDist().inv_cdf(max(p / 2, 1e-300)))

    def _robust_score(self, fitting: Fitting, change: Floats) -> float:
        """The variance is taken under one line. Wald's is too small where few patients lie beyond the breakpoint."""
        cohort, z, eta = self._cohort, fitting.whitened.z, self.line.solution.eta
        straight = solution_at(cohort, z, (eta - cohort.working_offset) @ z / len(z))
        step = np.linalg.solve(straight.information, cohort.likelihood.derivatives(z, eta, np.ones(len(z))).score)
        return float(change @ step / np.linalg.norm(change @ replace(fitting, solution=straight).root[: len(step)]))

    def _profile(self, breakpoints: Floats, progress: Progress) -> Floats:
        rows = []
        for done, breakpoint in enumerate(breakpoints):
            share = done / len(breakpoints)
            with suppress(InputError):
                fitting = self._fit(breakpoint, part(progress, share, share))
                rows.append((breakpoint, fitting.log_likelihood, self._statistic(fitting)))
        return np.array(rows).reshape(-1, 3)

    def _closer(self, seen: Floats, progress: Progress) -> Floats:
        """Some neighbouring rows of the profile, with more around their peak."""
        x = self._cohort.values[self.at]
        for look in range(_CLOSER_LOOKS):
            best = seen[:, 1].argmax()
            low, high = seen[np.clip([best - 1, best + 1], 0, len(seen) - 1), 0]
            # The likelihood has a corner at each value in the data, and its peak is often one of them.
            closer = [*np.linspace(low, high, _POINTS_PER_LOOK + 1), x[np.abs(x - seen[best, 0]).argmin()]]
            stage = part(progress, look / _CLOSER_LOOKS, (look + 1) / _CLOSER_LOOKS)
            seen = np.unique(np.vstack([seen, self._profile(np.setdiff1d(closer, seen[:, 0]), stage)]), axis=0)
        return seen

    def find(self, progress: Progress) -> Found:
        x = self._cohort.values[self.at]
        low, high = inner_values(x)[[0, -1]]
        profile = self._profile(candidates(x, low, high, _CANDIDATES), part(progress, 0, 0.6))
        if len(profile) < 2:
            raise InputError("There are too few events or patients to estimate two slopes.").about("predictor")
        peaks, parts = rival_peaks(profile[:, 1]), [profile]
        for done, peak in enumerate(peaks):
            stage = part(part(progress, 0.6, 1), done / len(peaks), (done + 1) / len(peaks))
            parts.append(self._closer(profile[max(peak - 1, 0) : peak + 2], stage))
        seen = np.unique(np.vstack(parts), axis=0)
        breakpoint = float(seen[seen[:, 1].argmax(), 0])
        slopes = self._fit(breakpoint, part(progress, 1, 1)).model.coefficients[self._slope_columns]
        return Found(breakpoint, slopes, davies_p(seen[:, 2]), seen)

    def resample(self, found: Found, resamples: int, seed: int, progress: Progress) -> Floats:
        """The breakpoint and both slopes of each resample that has an estimate."""
        tried, height = found.profile[:, 0], found.profile[:, 1]
        # With weights or clusters the likelihood overstates the evidence, so it rules nothing out.
        hopeful = np.flatnonzero((2 * (height.max() - height) < _HOPELESS) | self._cohort.recipe.robust)
        low, high = tried[np.clip([hopeful[0] - 1, hopeful[-1] + 1], 0, len(tried) - 1)]
        grid = np.union1d(candidates(self._cohort.values[self.at], low, high, _CANDIDATES), found.breakpoint)
        best, estimates = np.full(resamples, -np.inf), np.full((resamples, 3), np.nan)
        for done, breakpoint in enumerate(grid):
            stage = part(progress, done / len(grid), (done + 1) / len(grid))
            try:
                fitting = self._fit(breakpoint, part(stage, 0, 0))
            except InputError:
                continue
            cohort = self._cohort
            refitter = Refitter.of(cohort.likelihood, fitting.whitened.z, cohort.working_offset, fitting.solution)
            work = partial(self._refit, refitter, fitting.transform[self._slope_columns], seed)
            rows = len(cohort)
            heights, below, above = np.hstack(in_batches(work, resamples, batch_size(rows), rows, stage))
            better = heights > best
            best[better] = heights[better]
            estimates[better] = np.column_stack([np.full(resamples, breakpoint), below, above])[better]
        usable: Floats = estimates[np.isfinite(best)]
        return usable

    def _refit(self, refitter: Refitter, to_slopes: Floats, seed: int, which: range, progress: Progress) -> Floats:
        counts = bootstrap_counts(seed, which, self._cohort.units())
        predictors, failures = refitter.refit(counts, progress)
        predictors[[*failures]] = 0
        with np.errstate(invalid="ignore"):
            heights = refitter.likelihood.log_likelihood(predictors + refitter.offset, counts)
        heights[[*failures]] = -np.inf
        # The columns of z are orthonormal, so projecting on them gives the coefficients back.
        return np.vstack([heights, to_slopes @ (predictors @ refitter.z).T / len(refitter.z)])
