"""Fit one model to many resamples at once.

A resample is a row of counts over the same design matrix. All of a batch start from the full fit and take quasi-Newton
(BFGS) steps together, so that a step costs two matrix products and no second derivatives. Whatever this fast path
cannot show to be a finite, unique maximum goes to the Newton solver, which has the last word.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices, row_blocks
from prognosa_models.stats.regression import Collinear, Likelihood, NotEstimable, Solution, maximise, whiten

_MOST_ITERATIONS = 30
# The squared length of the last step, in standard errors. That step is still taken.
_CONVERGED = 1e-6
# Separation shows as a variance that keeps growing.
_LARGEST_VARIANCE = 200.0
# One long step can carry a separated sample to where it is flat before the variance has grown.
_LARGEST_CHANGE_IN_ETA = 5.0
_PAIRS_PER_COLUMN = 25


@np.errstate(all="ignore")
def quasi_newton(score: Callable[[Floats, Indices], Floats], start: Floats) -> tuple[Floats, Flags]:
    """Maximise concave functions whose curvature is near the identity. `score` gets the unfinished ones only."""
    samples, columns = start.shape
    found, converged = start.copy(), np.zeros(samples, bool)
    active, point = np.arange(samples), start
    inverse = np.tile(np.eye(columns), (samples, 1, 1))
    step = gradient = score(point, active)
    for _ in range(_MOST_ITERATIONS):
        decrement = np.vecdot(step, gradient)
        sound = np.isfinite(decrement) & (decrement >= 0)
        sound &= inverse.diagonal(axis1=1, axis2=2).max(axis=1) < _LARGEST_VARIANCE
        # After a wild step the curvature can be so overrated that the decrement is small anywhere.
        done = sound & (decrement < _CONVERGED) & (np.vecdot(gradient, gradient) < 4 * _CONVERGED)
        point = point + step
        found[active[done]], converged[active[done]] = point[done], True
        if not (going := sound & ~done).all():
            active, point, step, gradient, inverse = (a[going] for a in (active, point, step, gradient, inverse))
            if not len(active):
                break
        change = gradient - (gradient := score(point, active))
        curvature = np.vecdot(step, change)[:, None]
        mapped = (inverse @ change[:, :, None])[:, :, 0]
        partner = (step * (0.5 + 0.5 * np.vecdot(change, mapped)[:, None] / curvature) - mapped) / curvature
        inverse += np.stack([step, partner], axis=2) @ np.stack([partner, step], axis=1)
        step = (inverse @ gradient[:, :, None])[:, :, 0]
    return found, converged


def _positive_definite(matrices: Floats) -> Flags:
    """For a stack of Gram matrices with diagonals near 1."""
    # After this shift every pivot is positive, and that of a dependent column is of the size of the shift.
    shift = 1e-12 * (1 + np.trace(matrices, axis1=1, axis2=2))[:, None, None] * np.eye(matrices.shape[1])
    pivots = np.linalg.cholesky(matrices + shift).diagonal(axis1=1, axis2=2) ** 2
    sound: Flags = pivots.min(axis=1) > 1e-2
    return sound


@dataclass(frozen=True, eq=False)
class Refitter:
    likelihood: Likelihood
    z: Floats
    offset: Floats
    start: Floats
    to_coefficients: Floats
    """From coordinates in which the full fit's information is the identity."""
    pairs: Indices
    differences: Floats

    @staticmethod
    def of(likelihood: Likelihood, z: Floats, offset: Floats, full: Solution) -> Refitter:
        root = np.linalg.cholesky(full.information)
        pairs = np.stack(likelihood.informative_pairs())
        lengths = [(np.diff(z[pairs[:, rows]], axis=0)[0] ** 2).sum(axis=1) for rows in row_blocks(pairs.shape[1])]
        # A few pairs are proof enough. The longest differences include every rare level; the rest are spread evenly.
        quota = _PAIRS_PER_COLUMN * z.shape[1] // 2
        by_length = np.argsort(-np.concatenate([[], *lengths]))
        kept = np.concatenate([by_length[:quota], by_length[quota :: 1 + len(by_length) // (quota + 1)]])
        differences = (z[pairs[0, kept]] - z[pairs[1, kept]]) / np.sqrt(max(len(kept), 1))
        # Measured against the whole sample's, so that a direction in which the pairs differ little still counts.
        values, vectors = np.linalg.eigh(differences.T @ differences)
        differences = differences @ (vectors / np.sqrt(np.maximum(values, 1e-6)))
        return Refitter(
            likelihood, z, offset, full.coefficients @ root, np.linalg.inv(root), pairs[:, kept], differences
        )

    def refit(self, counts: Floats, progress: Progress) -> tuple[Floats, dict[int, NotEstimable]]:
        """Samples × rows of z @ coefficients, and the samples that have no estimate (their rows are meaningless)."""

        def score(points: Floats, active: Indices) -> Floats:
            progress(0)
            eta = points @ self.to_coefficients @ self.z.T
            eta += self.offset
            sample = counts if len(active) == len(counts) else counts[active]
            gradient: Floats = self.likelihood.residuals(eta, sample) @ self.z @ self.to_coefficients.T
            return gradient

        points, converged = quasi_newton(score, np.tile(self.start, (len(counts), 1)))
        progress(0)
        predictors = points @ self.to_coefficients @ self.z.T
        change = predictors - self.z @ (self.start @ self.to_coefficients)
        change *= counts > 0
        near = np.ptp(change, axis=1) < _LARGEST_CHANGE_IN_ETA
        present = (counts[:, self.pairs[0]] > 0) & (counts[:, self.pairs[1]] > 0)
        identified = _positive_definite((self.differences.T * present[:, None, :]) @ self.differences)
        failures = {}
        for sample in np.flatnonzero(~(converged & near & identified)).tolist():
            try:
                fit = maximise(self.likelihood, self.z, self.offset, counts[sample], progress)
                predictors[sample] = self.z @ fit.coefficients
            except NotEstimable as failure:
                failures[sample] = failure
        return predictors, failures


def separate_fits(likelihood: Likelihood, x: Floats, offset: Floats, counts: Floats, progress: Progress) -> Floats:
    """Samples × columns: a small model for each sample, on its own columns (samples × columns × rows), whose first
    coefficient should be near 1 and the others near 0. NaN where there is no estimate."""
    found, start = np.full(x.shape[:2], np.nan), np.eye(x.shape[1])[0]
    centred = x[:, 0] - (np.vecdot(x[:, 0], counts) / np.maximum(counts.sum(axis=1), 1))[:, None]
    # A model that has kept no predictor has no slope.
    pending = np.vecdot(centred * centred, counts) > 1e-18
    if len(x) > 1 and pending.any():
        first = int(pending.argmax())
        there = likelihood.derivatives(np.ascontiguousarray(x[first].T), offset + x[first, 0], counts[first])
        values, vectors = np.linalg.eigh(np.nan_to_num(there.information))
        root = vectors.T / np.sqrt(np.maximum(values, 1e-12))[:, None]

        def score(points: Floats, active: Indices) -> Floats:
            progress(0)
            own, sample = (x, counts) if len(active) == len(counts) else (x[active], counts[active])
            eta = np.einsum("sk,skn->sn", start + points @ root, own)
            eta += offset
            gradient: Floats = np.vecdot(own, likelihood.residuals(eta, sample)[:, None]) @ root.T
            return gradient

        points, converged = quasi_newton(score, np.zeros(found.shape))
        found[converged & pending] = (start + points @ root)[converged & pending]
        pending &= ~converged
    for sample in np.flatnonzero(pending):
        with suppress(Collinear, NotEstimable):
            whitened = whiten(x[sample].T.copy())
            fit = maximise(likelihood, whitened.z, offset, counts[sample], lambda _: progress(0))
            found[sample] = whitened.transform @ fit.coefficients
    return found
