"""Ridge and LASSO over a path of penalties, with cross-validation.

The objective is −log L / n + λ Σ √df ‖θ‖ for the LASSO and −log L / n + λ Σ ‖θ‖² / 2 for ridge, summed over terms,
where θ are the coefficients of a term's columns once these are uncorrelated and of variance 1. A term therefore enters
or leaves whole, whatever its basis or reference level (Simon and Tibshirani 2012). With one column a term it is glmnet.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress, part
from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Flags, Floats, Indices, weighted_gram
from prognosa_models.stats.glm import LinearLikelihood
from prognosa_models.stats.regression import Likelihood, NotEstimable, maximise

_STEPS, _MOST_ITERATIONS = 100, 60
# The squared length of a step, in units of the mean log-likelihood. That step is still taken.
_CONVERGED = 1e-10
# Without folds to fit as well, more digits cost little.
_CONVERGED_ALONE = 1e-12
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
        surface: _Surface | _Squares = _Surface(self, counts, test)
        if isinstance(self.likelihood, LinearLikelihood):
            surface = _Squares.of(self, self.likelihood, counts[0], test, progress)
        points, converged = np.tile(start, (len(counts), 1)), _CONVERGED if len(test) else _CONVERGED_ALONE
        history: list[Floats] = []
        losses, scratch = [], np.empty(len(start))
        for index, penalty in enumerate(penalties):
            here = part(progress, index / len(penalties), index / len(penalties))
            if index > 2 and self.lasso:
                # The path is nearly straight in λ, so its last stride foretells the next; a term that is out stays out.
                stride = penalty / penalties[index - 1] * (points - history[-2])
                points = points + stride * (points != 0) * (history[-2] != 0)
            elif index > 2:
                # Ridge's is smooth in log λ.
                points = 3 * (points - history[-2]) + history[-3]
            lasso, ridge = (penalty * unit, none) if self.lasso else (none, penalty * unit)
            for iteration in range(_MOST_ITERATIONS):
                here(0)
                if iteration % _ITERATIONS_PER_CURVATURE == (0 if index == 0 else _ITERATIONS_PER_CURVATURE - 1):
                    gram = surface.information(points, here) / totals[:, None, None]
                gradient, moved = surface.scores(points) / totals[:, None], points.copy()
                kernels.descend(gram, gradient, moved, ends, lasso, ridge, scratch, 1e-4 * converged)
                step = moved - points
                # A long step is cut short, since the curvature was measured elsewhere.
                length = np.linalg.norm(step, axis=1, keepdims=True)
                points = np.where(length > 1, points + step / np.maximum(length, 1), moved)
                if settled := np.vecdot(step, (gram @ step[:, :, None])[:, :, 0]).max() < converged:
                    break
            if not settled and index:
                break
            history.append(points)
            losses.append(surface.held_out(points[1:]) / test_totals if len(test) else [np.nan])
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


@dataclass(frozen=True, eq=False)
class _Surface:
    """The log-likelihood of each sample, at a row of coefficients for each."""

    problem: Penalised
    counts: Floats
    test: Floats

    def _eta(self, points: Floats) -> Floats:
        eta: Floats = points @ self.problem.z.T
        eta += self.problem.offset
        return eta

    def scores(self, points: Floats) -> Floats:
        return self.problem.likelihood.residuals(self._eta(points), self.counts) @ self.problem.z

    def information(self, points: Floats, progress: Progress) -> Floats:
        found = []
        for eta, counts in zip(self._eta(points), self.counts, strict=True):
            progress(0)
            found.append(self.problem.likelihood.derivatives(self.problem.z, eta, counts).information)
        return np.array(found)

    def held_out(self, points: Floats) -> Floats:
        return self.problem.likelihood.held_out(self._eta(points), self.counts[1:], self.test)


@dataclass(frozen=True, eq=False)
class _Squares:
    """The same for a sum of squares, which needs the rows only once: for the sums of products of z and then y."""

    training: Floats
    test: Floats
    """Like `training`, about the means of the training rows."""
    scale: float

    @staticmethod
    def of(
        problem: Penalised, likelihood: LinearLikelihood, counts: Floats, test: Floats, progress: Progress
    ) -> _Squares:
        y, weight = likelihood.y - problem.offset, problem.weight
        columns, grams = np.column_stack([problem.z, y - y.mean(), np.ones(len(y))]), []
        for sample in (counts, *test):
            progress(0)
            grams.append(weighted_gram(columns[sample > 0], (sample * weight)[sample > 0]))
        held = np.array([np.zeros_like(grams[0]), *grams[1:]])
        training = grams[0] - held
        centring = np.tile(np.eye(columns.shape[1])[:-1], (len(held), 1, 1))
        centring[:, :, -1] = -training[:, -1, :-1] / training[:, -1, -1:]
        return _Squares(centring @ training @ centring.mT, (centring @ held @ centring.mT)[1:], likelihood.scale)

    def scores(self, points: Floats) -> Floats:
        scores: Floats = self.training[:, -1, :-1] - (self.training[:, :-1, :-1] @ points[:, :, None])[:, :, 0]
        return scores

    def information(self, points: Floats, progress: Progress) -> Floats:
        return self.training[:, :-1, :-1]

    def held_out(self, points: Floats) -> Floats:
        errors = np.column_stack([-points, np.ones(len(points))])
        squares: Floats = np.vecdot(errors, (self.test @ errors[:, :, None])[:, :, 0]) * self.scale**2
        return squares
