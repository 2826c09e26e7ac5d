"""Firth's penalised likelihood, log L + ½ log |I| (Firth 1993; Heinze and Schemper 2001, 2002), for any model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.glm import FreeIntercept
from prognosa_models.stats.inference import Z_95, ChiSquare
from prognosa_models.stats.regression import Derivatives, NotEstimable, covariance_root, require_identified
from prognosa_models.stats.resampling import batch_size

# The largest change in any row's linear predictor that the differences in `_bend` make.
_NUDGE = 1e-3


class Differentiable(Protocol):
    def derivatives(self, x: Floats, eta: Floats, counts: Floats) -> Derivatives: ...

    def residuals(self, eta: Floats, counts: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Firth:
    """The columns of z take in the intercept, if the model has one."""

    likelihood: Differentiable
    z: Floats
    offset: Floats
    counts: Floats
    progress: Progress

    def derivatives(self, coefficients: Floats) -> Derivatives:
        """Of the likelihood without the penalty."""
        return self.likelihood.derivatives(self.z, self.offset + self.z @ coefficients, self.counts)

    def _value_and_gradient(self, coefficients: Floats) -> tuple[float, Floats]:
        self.progress(0.5)
        plain, eta = self.derivatives(coefficients), self.offset + self.z @ coefficients
        values, vectors = np.linalg.eigh(plain.information)
        if not values[0] > 1e-13 * values[-1]:
            return -1e300, np.zeros(len(coefficients))
        bend = self._bend(eta, vectors / np.sqrt(values))
        return plain.log_likelihood + 0.5 * float(np.log(values).sum()), plain.score - 0.5 * bend @ self.z

    def _bend(self, eta: Floats, root: Floats) -> Floats:
        """The gradient of log |I| is minus the sum, over the columns of a root of the inverse of I, of the score's
        second derivative along that column. This is that sum for the residuals."""
        if isinstance(self.likelihood, FreeIntercept):
            along = self.z @ root
            exact: Floats = np.vecdot(along, along) * self.likelihood.bend(eta, self.counts)
            return exact
        # Central differences give it for any likelihood, to about seven digits.
        here, bend = self.likelihood.residuals(eta[None], self.counts[None]), np.zeros(len(eta))
        for start in range(0, len(root), size := batch_size(len(eta))):
            self.progress(0.5)
            changes = root[:, start : start + size].T @ self.z.T
            steps = _NUDGE / np.abs(changes).max(axis=1)
            changes *= steps[:, None]
            counts = np.tile(self.counts, (len(steps), 1))
            ends = self.likelihood.residuals(eta + changes, counts) + self.likelihood.residuals(eta - changes, counts)
            bend += steps**-2 @ (ends - 2 * here)
        return bend

    def _climb(self, start: Floats, directions: Floats, flat: float = 1e-6) -> tuple[Floats, float, Floats]:
        """The maximum over start + directions @ x, with its value and gradient, which ends below `flat`."""
        from scipy.optimize import minimize

        seen: dict[bytes, tuple[float, Floats]] = {}

        def height(x: Floats) -> tuple[float, Floats]:
            if (key := x.tobytes()) not in seen:
                seen[key] = self._value_and_gradient(start + directions @ x)
            return seen[key]

        def downhill(x: Floats) -> tuple[float, Floats]:
            return -height(x)[0], -height(x)[1] @ directions

        best = np.zeros(directions.shape[1])
        if len(best):
            found = minimize(downhill, best, jac=True, method="BFGS", options={"gtol": flat})
            if not (found.fun < 1e300 and np.abs(found.jac).max() < 1e-3):
                raise NotEstimable("not_converged", directions @ found.x)
            best = found.x
        (value, gradient), start = height(best), start + directions @ best
        if value <= -1e300:
            raise NotEstimable("not_converged", start)
        return start, value, gradient

    def _root(self, coefficients: Floats) -> Floats:
        return covariance_root(self.derivatives(coefficients).information)

    @cached_property
    def _maximum(self) -> tuple[Floats, float]:
        point = np.zeros(self.z.shape[1])
        require_identified(self.derivatives(point))
        # Under separation the curvature at the maximum is far from that at zero, so the end is reached in a second go.
        for _ in range(2):
            point, value, _gradient = self._climb(point, self._root(point))
        return point, value

    @property
    def coefficients(self) -> Floats:
        return self._maximum[0]

    def reporting(self, progress: Progress) -> Firth:
        """The same maximum for another job, which may be cancelled on its own."""
        other = replace(self, progress=progress)
        other.__dict__["_maximum"] = self._maximum
        return other

    def profile(self, contrast: Floats) -> tuple[float, float, float]:
        """95% limits of contrast @ coefficients by the profile penalised likelihood, and the P value for its being 0.

        Wald limits are too short on the side towards which the data are separated. One that is not found is NaN.
        """
        best, top = self._maximum
        root = self._root(best)
        se = float(np.linalg.norm(along := contrast @ root))
        basis = root @ np.linalg.svd(along[None]).Vh.T
        forward, others = root @ along / se, basis[:, 1:]

        def deviance(point: Floats, step: float, halvings: int = 6) -> tuple[Floats, float, float]:
            """A step further on, in standard errors: the best point, its deviance, and the slope of that."""
            try:
                # Only the height matters here, and its error is the square of the gradient that is left.
                there, value, gradient = self._climb(point + step * forward, others, 1e-4)
            except NotEstimable:
                if not halvings:
                    raise
                # A long step can land where the information has vanished, and nothing shows the way up.
                return deviance(deviance(point, step / 2, halvings - 1)[0], step / 2, halvings - 1)
            return there, max(2 * (top - value), 0), float(-2 * gradient @ forward)

        def limit(side: int) -> float:
            point, inside, outside, distance = best, 0.0, np.inf, Z_95
            for _ in range(60):
                # Always outwards, from the last point inside the limit, so as to stay on the ridge of the maximum.
                there, drop, slope = deviance(point, side * (distance - inside))
                point, inside, outside = (there, distance, outside) if drop < Z_95**2 else (point, inside, distance)
                # Newton's method on the square root of the deviance, which is nearly straight. An outlier can give the
                # penalty a hump, and then the distance is doubled or the bracket halved.
                step = (Z_95 - np.sqrt(drop)) * 2 * np.sqrt(drop) / abs(slope) if side * slope > 0 < drop else np.inf
                if abs(step) < 1e-4 and abs(drop - Z_95**2) < 1e-2:
                    return float(contrast @ there + side * step * se)
                if outside - inside < 1e-6:
                    return float(contrast @ there)
                bracketed = inside < distance + step < min(outside, 2 * distance)
                distance = distance + step if bracketed else min(2 * distance, (inside + outside) / 2)
            return np.nan

        found = [np.nan] * 3
        for at, side in enumerate((-1, 1, 0)):
            with suppress(NotEstimable):
                found[at] = limit(side) if side else ChiSquare(deviance(best, float(-contrast @ best / se))[1], 1).p
        return found[0], found[1], found[2]
