"""Ridge and LASSO over a path of penalties, with cross-validation.

The objective is −log L / n + λ Σ √df ‖θ‖ for the LASSO and −log L / n + λ Σ ‖θ‖² / 2 for ridge, summed over terms, where
θ are the coefficients of a term's columns once these are uncorrelated and of variance 1. A term therefore enters or
leaves whole, whatever its basis or reference level (Simon and Tibshirani 2012). With one column a term this is glmnet.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.regression import Likelihood, NotEstimable, maximise

_STEPS, _MOST_ITERATIONS = 100, 60
# The squared length of a step, in units of the mean log-likelihood. That step is still taken.
_CONVERGED = 1e-9
_ITERATIONS_PER_CURVATURE = 4


@dataclass(frozen=True, eq=False)
class Path:
    """From the largest penalty down. Without folds, `deviance` and `se` are NaN."""

    penalties: Floats
    coefficients: Floats
    deviance: Floats
    """Cross-validated, per patient."""
    se: Floats

    @property
    def best(self) -> int:
        return int(np.argmin(self.deviance))

    @property
    def simplest(self) -> int:
        """The largest penalty within one standard error of the best."""
        return int(np.argmax(self.deviance <= self.deviance[self.best] + self.se[self.best]))


@dataclass(frozen=True, eq=False)
class Penalised:
    likelihood: Likelihood
    z: Floats
    offset: Floats
    weight: Floats
    groups: Sequence[slice]
    forced: Flags
    """The groups that are not penalised."""
    lasso: bool

    @property
    def _sizes(self) -> Indices:
        return np.array([group.stop - group.start for group in self.groups])

    def _start(self, counts: Floats) -> tuple[Floats, float]:
        """The fit of the forced terms alone, and the least LASSO penalty that leaves it so."""
        point, free = np.zeros(self.z.shape[1]), np.repeat(self.forced, self._sizes)
        solution = maximise(self.likelihood, np.ascontiguousarray(self.z[:, free]), self.offset, counts)
        point[free] = solution.coefficients
        score = self.likelihood.residuals(solution.eta[None], counts[None])[0] @ self.z / (counts @ self.weight)
        lengths = np.array([np.linalg.norm(score[group]) for group in self.groups]) / np.sqrt(self._sizes)
        return point, max(float(lengths[~self.forced].max(initial=0)) * (1 + 1e-9), 1e-12)

    def at(self, penalty: float, counts: Floats, progress: Progress) -> Floats:
        """The coefficients for one given penalty."""
        start, largest = self._start(counts)
        penalties = np.geomspace(max(largest * (1 if self.lasso else 1000), penalty), penalty, 20)
        path = self._follow(penalties, start, counts[None], counts[None][:0], progress, stop_early=False)
        if len(path.penalties) < len(penalties):
            raise NotEstimable("not_converged", path.coefficients[-1])
        coefficients: Floats = path.coefficients[-1]
        return coefficients

    def cross_validate(self, counts: Floats, fold: Indices, progress: Progress) -> Path:
        start, largest = self._start(counts)
        wide = self.z.shape[1] > np.count_nonzero(counts)
        penalties = largest * (
            np.geomspace(1, 1e-2 if wide else 1e-4, _STEPS) if self.lasso else np.geomspace(1e3, 1e-3, _STEPS)
        )
        test = counts * (fold == np.unique(fold[counts > 0])[:, None])
        return self._follow(penalties, start, np.vstack([counts, counts - test]), test, progress, stop_early=self.lasso)

    def _follow(
        self, penalties: Floats, start: Floats, counts: Floats, test: Floats, progress: Progress, stop_early: bool
    ) -> Path:
        """The whole sample (the first row of `counts`) and every fold go down the path together, by proximal Newton
        steps. It ends where one of them no longer settles, which is where the penalty has stopped restraining it."""
        totals, test_totals = counts @ self.weight, test @ self.weight
        ends = np.array([group.stop for group in self.groups], np.uint32)
        unit, none = (np.sqrt(self._sizes) if self.lasso else 1.0) * ~self.forced, np.zeros(len(ends))
        points = np.tile(start, (len(counts), 1))
        eta = points @ self.z.T + self.offset
        history, losses, gram, scratch = [], [], np.empty((len(counts), len(start), len(start))), np.empty(len(start))
        for index, penalty in enumerate(penalties):
            if index > 2 and self.lasso:
                # The path is smooth, so its last stride is a good guess at the next; a term that is out stays out.
                points = points + (points - history[-2]) * (points != 0) * (history[-2] != 0)
                eta = points @ self.z.T + self.offset
            for iteration in range(_MOST_ITERATIONS):
                progress(index / len(penalties))
                if iteration % _ITERATIONS_PER_CURVATURE == (0 if index == 0 else _ITERATIONS_PER_CURVATURE - 1):
                    for sample, total in enumerate(totals):
                        gram[sample] = (
                            self.likelihood.derivatives(self.z, eta[sample], counts[sample]).information / total
                        )
                gradient, moved = self.likelihood.residuals(eta, counts) @ self.z / totals[:, None], points.copy()
                costs = (penalty * unit, none) if self.lasso else (none, penalty * unit)
                kernels.descend(gram, gradient, moved, ends, *costs, scratch)
                step = moved - points
                # A long step is cut short, since the curvature was measured elsewhere.
                length = np.linalg.norm(step, axis=1, keepdims=True)
                points = np.where(length > 1, points + step / np.maximum(length, 1), moved)
                eta = points @ self.z.T + self.offset
                if settled := np.vecdot(step, (gram @ step[:, :, None])[:, :, 0]).max() < _CONVERGED:
                    break
            if not settled and index:
                break
            history.append(points)
            losses.append(self.likelihood.held_out(eta[1:], counts[1:], test) / test_totals if len(test) else [np.nan])
            # As the penalty fades the fit stops changing.
            if (
                stop_early
                and index > 5
                and np.linalg.norm(points[0] - history[-2][0]) < 3e-4 * np.linalg.norm(points[0] - start)
            ):
                break
        loss, shares = np.array(losses), test_totals / test_totals.sum() if len(test) else np.ones(1)
        mean = loss @ shares
        se = np.sqrt((loss - mean[:, None]) ** 2 @ shares / max(len(shares) - 1, 1))
        return Path(penalties[: len(history)], np.array([each[0] for each in history]), mean, se)
