"""Choose among whole terms by AIC, on any sample of the rows. A block is one term's whitened columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.refitting import quasi_newton
from prognosa_models.stats.regression import Likelihood, NotEstimable, Solution, maximise
from prognosa_models.stats.resampling import batch_size


class Removal(NamedTuple):
    block: int
    aic: float
    """Of the model without it."""


def block_slices(blocks: Sequence[Floats]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate((block.shape[1] for block in blocks), initial=0))]


@dataclass(frozen=True, eq=False)
class Selector:
    likelihood: Likelihood
    offset: Floats
    counts: Floats
    progress: Progress

    def fit(self, blocks: Sequence[Floats], start: Floats | None = None) -> Solution:
        z = np.hstack([np.empty((len(self.counts), 0)), *blocks])
        return maximise(self.likelihood, z, self.offset, self.counts, lambda _: self.progress(0), start)

    def alternatives(self, blocks: Sequence[Floats], at: int, forms: Sequence[Floats]) -> list[Solution | None]:
        """The fit with each form in place of one block; None where it has no estimate."""
        others = [block for other, block in enumerate(blocks) if other != at]
        solutions: list[Solution | None] = []
        rest, curve = np.zeros(sum(block.shape[1] for block in others)), np.zeros(len(self.counts))
        for form in forms:
            try:
                # The forms of one variable are much alike, so the last curve's projection is a good start.
                solution = self.fit([*others, form], np.append(rest, curve @ form / len(curve)))
            except NotEstimable:
                solution = None
            # A curve that runs out of range wins on likelihood, but is all but separated and gives no usable model.
            if solution and (np.abs(solution.eta - self.offset)[self.counts > 0] > LARGEST_ETA).sum() > 1:
                solution = None
            if solution:
                rest, curve = solution.coefficients[: len(rest)], form @ solution.coefficients[len(rest) :]
            solutions.append(solution)
        return solutions

    def eliminate(
        self, blocks: Sequence[Floats], held: Mapping[int, set[int]], forced: set[int]
    ) -> tuple[list[int], Solution, list[Removal]]:
        """Backward elimination, as R's `step`: drop the block whose removal lowers the AIC most, until none does.

        A block stays while any of those that `held` lists for it, its interactions, are in the model. Returns the
        blocks kept, their fit, and the removals after a first entry for the full model.
        """
        kept, solution = [*range(len(blocks))], self.fit(blocks)
        removals = [Removal(-1, aic(solution))]
        while free := [
            at for at, block in enumerate(kept) if block not in forced and not held.get(block, set()) & {*kept}
        ]:
            present = [blocks[block] for block in kept]
            columns = [block_slices(present)[at] for at in free]
            coefficients, log_likelihoods = self._without(np.hstack(present), solution, columns)
            sizes = np.array([len(solution.coefficients) - (c.stop - c.start) for c in columns])
            best = int(np.argmin(scores := 2 * sizes - 2 * log_likelihoods))
            if scores[best] >= aic(solution):
                break
            gone = kept.pop(free[best])
            solution = self.fit([blocks[block] for block in kept], np.delete(coefficients[best], columns[best]))
            removals.append(Removal(gone, aic(solution)))
        return kept, solution, removals

    def _without(self, z: Floats, full: Solution, dropped: Sequence[slice]) -> tuple[Floats, Floats]:
        """The coefficients and log-likelihood with each set of columns held at zero, all refitted together."""
        lower = np.linalg.cholesky(full.information)
        to_coefficients = np.linalg.inv(lower)
        free = np.tile(np.eye(len(lower)), (len(dropped), 1, 1))
        for projection, columns in zip(free, dropped, strict=True):
            fixed = to_coefficients[:, columns]
            projection -= fixed @ np.linalg.solve(fixed.T @ fixed, fixed.T)
        size, coefficients, log_likelihoods = batch_size(len(z)), [], []
        for first in range(0, len(dropped), size):
            projections = free[first : first + size]
            counts = np.tile(self.counts, (len(projections), 1))

            def score(
                points: Floats, active: Indices, projections: Floats = projections, counts: Floats = counts
            ) -> Floats:
                self.progress(0)
                residuals = self.likelihood.residuals(
                    points @ to_coefficients @ z.T + self.offset, counts[: len(active)]
                )
                gradient: Floats = (projections[active] @ (residuals @ z @ to_coefficients.T)[:, :, None])[:, :, 0]
                return gradient

            points, converged = quasi_newton(score, projections @ (full.coefficients @ lower))
            found = points @ to_coefficients
            for at in np.flatnonzero(~converged).tolist():
                columns = dropped[first + at]
                found[at] = 0
                found[at, np.delete(np.arange(len(lower)), columns)] = self.fit(
                    [np.delete(z, columns, axis=1)]
                ).coefficients
            coefficients.append(found)
            log_likelihoods.append(self.likelihood.log_likelihood(found @ z.T + self.offset, counts))
        return np.vstack(coefficients), np.concatenate(log_likelihoods)


def aic(solution: Solution) -> float:
    """Without the intercept and the residual variance, which every model that is compared has."""
    return 2 * len(solution.coefficients) - 2 * solution.log_likelihood
