"""The logistic and the linear likelihood. The intercept is solved for within each, as the Cox baseline hazard is."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Floats, Indices, weighted_gram
from prognosa_models.stats.regression import Derivatives

_LARGEST_ETA = 300.0
# Of the outcome's variance. Below it, the residuals are rounding error.
EXACT_FIT = 1e-14


@dataclass(frozen=True, eq=False)
class _WithIntercept:
    y: Floats
    weight: Floats

    def solved(self, eta: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each sample's intercept, and its residuals."""
        raise NotImplementedError

    def row_terms(self, eta: Floats, counts: Floats) -> tuple[float, Floats, Floats]:
        """For one sample, with eta taking in the intercept: the log-likelihood, and by row its two derivatives."""
        raise NotImplementedError

    def residuals(self, eta: Floats, counts: Floats) -> Floats:
        return self.solved(eta, counts)[1]

    def intercept(self, eta: Floats, counts: Floats) -> float:
        return float(self.solved(eta[None], counts[None])[0][0])

    def derivatives(self, x: Floats, eta: Floats, counts: Floats) -> Derivatives:
        if np.isnan(intercept := self.intercept(eta, counts)):
            return Derivatives(0, np.zeros(x.shape[1]), np.zeros((x.shape[1],) * 2))
        log_likelihood, residuals, curvature = self.row_terms(eta + intercept, counts)
        score, sums = np.stack([residuals, curvature]) @ x
        taken = np.outer(sums, sums) / max(curvature.sum(), 1e-300)
        return Derivatives(log_likelihood, score, weighted_gram(x, curvature) - taken)


def _log_probability(y: Floats, eta: Floats) -> Floats:
    """Of the outcome that happened."""
    against = eta * (1 - 2 * y)
    logs: Floats = -np.maximum(against, 0) - np.log1p(np.exp(-np.abs(against)))
    return logs


def expit(eta: Floats) -> Floats:
    risk: Floats = 1 / (1 + np.exp(np.minimum(-eta, _LARGEST_ETA)))
    return risk


class LogisticLikelihood(_WithIntercept):
    def solved(self, eta: Floats, counts: Floats) -> tuple[Floats, Floats]:
        values, intercepts = np.clip(eta, -_LARGEST_ETA, _LARGEST_ETA, order="C"), np.empty(len(eta))
        kernels.logistic_pass(np.exp(values, out=values), np.ascontiguousarray(counts), self.weight, self.y, intercepts)
        return intercepts, values

    def row_terms(self, eta: Floats, counts: Floats) -> tuple[float, Floats, Floats]:
        weight, logs = counts * self.weight, _log_probability(self.y, eta)
        missed = -np.expm1(logs)
        return float(weight @ logs), weight * missed * (2 * self.y - 1), weight * missed * (1 - missed)

    def _log_likelihood(self, eta: Floats, training: Floats, test: Floats) -> Floats:
        total: Floats = (_log_probability(self.y, eta + self.solved(eta, training)[0][:, None]) * test) @ self.weight
        return total

    def log_likelihood(self, eta: Floats, counts: Floats) -> Floats:
        return self._log_likelihood(eta, counts, counts)

    def held_out(self, eta: Floats, training: Floats, test: Floats) -> Floats:
        return -2 * self._log_likelihood(eta, training, test)

    def informative_pairs(self) -> tuple[Indices, Indices]:
        """Neighbours with the same outcome, of the rarer kind: a level that lacks it is then found wanting."""
        rows = np.flatnonzero(self.y == (self.y.mean() < 0.5))
        return rows[:-1], rows[1:]


@dataclass(frozen=True, eq=False)
class FreeIntercept:
    """The logistic likelihood with the intercept as an ordinary column of x, for a penalty that involves it."""

    likelihood: LogisticLikelihood

    def derivatives(self, x: Floats, eta: Floats, counts: Floats) -> Derivatives:
        log_likelihood, residuals, curvature = self.likelihood.row_terms(eta, counts)
        return Derivatives(log_likelihood, residuals @ x, weighted_gram(x, curvature))

    def residuals(self, eta: Floats, counts: Floats) -> Floats:
        return (self.likelihood.y - expit(eta)) * counts * self.likelihood.weight

    def bend(self, eta: Floats, counts: Floats) -> Floats:
        """The second derivative of each row's residual."""
        risk = expit(eta)
        return risk * (1 - risk) * (2 * risk - 1) * counts * self.likelihood.weight


@dataclass(frozen=True, eq=False)
class LinearLikelihood(_WithIntercept):
    """y is the outcome over `scale`, its standard deviation, so that eta has the same size as in the other models."""

    scale: float = 1.0
    variance: float | None = None
    """None estimates it for each eta. Fixing it makes the log-likelihood the plain sum of squares."""

    def _errors(self, eta: Floats, training: Floats) -> tuple[Floats, Floats]:
        weight, errors = training * self.weight, self.y - eta
        intercepts: Floats = np.vecdot(weight, errors) / weight.sum(axis=-1)
        return intercepts, errors - intercepts[..., None]

    def _variance(self, errors: Floats, weight: Floats) -> Floats:
        estimate: Floats = np.maximum(np.vecdot(weight * errors, errors) / weight.sum(axis=-1), EXACT_FIT)
        return estimate if self.variance is None else np.full_like(estimate, self.variance)

    def _log_likelihood(self, errors: Floats, weight: Floats) -> Floats:
        variance, squares = self._variance(errors, weight), np.vecdot(weight * errors, errors)
        total: Floats = -0.5 * (weight.sum(axis=-1) * np.log(2 * np.pi * variance * self.scale**2) + squares / variance)
        return total

    def solved(self, eta: Floats, counts: Floats) -> tuple[Floats, Floats]:
        (intercepts, errors), weight = self._errors(eta, counts), counts * self.weight
        return intercepts, weight * errors / self._variance(errors, weight)[:, None]

    def row_terms(self, eta: Floats, counts: Floats) -> tuple[float, Floats, Floats]:
        errors, weight = self.y - eta, counts * self.weight
        curvature = weight / self._variance(errors, weight)
        return float(self._log_likelihood(errors, weight)), curvature * errors, curvature

    def log_likelihood(self, eta: Floats, counts: Floats) -> Floats:
        return self._log_likelihood(self._errors(eta, counts)[1], counts * self.weight)

    def held_out(self, eta: Floats, training: Floats, test: Floats) -> Floats:
        """The sum of squared errors, in the outcome's unit."""
        squares: Floats = (self._errors(eta, training)[1] ** 2 * test) @ self.weight * self.scale**2
        return squares

    def informative_pairs(self) -> tuple[Indices, Indices]:
        rows = np.arange(len(self.y))
        return rows[:-1], rows[1:]
