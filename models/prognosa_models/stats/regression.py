"""Maximum likelihood for any model with a linear predictor: one Newton solver, and what it finds wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices, row_blocks

Failure = Literal["no_events", "collinear", "separated", "not_converged"]

_MOST_ITERATIONS = 60
_MOST_HALVINGS = 20
# The Newton decrement is twice the log-likelihood still to gain, and the squared distance to go in standard errors.
_CONVERGED = 1e-12
_LEVELLED_OFF = 1e-6
# How much more than its present range the linear predictor may change in one step.
_LONGEST_STEP = 10.0


class Derivatives(NamedTuple):
    log_likelihood: float
    score: Floats
    information: Floats


class Likelihood(Protocol):
    """`eta` is the linear predictor, and `counts` says how often each row is in the sample."""

    def derivatives(self, x: Floats, eta: Floats, counts: Floats) -> Derivatives:
        """For one sample, with respect to the coefficients of x."""

    def residuals(self, eta: Floats, counts: Floats) -> Floats:
        """Samples × rows: the derivative of each sample's log-likelihood with respect to its eta."""

    def log_likelihood(self, eta: Floats, counts: Floats) -> Floats:
        """One per sample."""

    def informative_pairs(self) -> tuple[Indices, Indices]:
        """Pairs of rows such that a sample identifies the coefficients if the differences of its pairs span them."""


class NotEstimable(Exception):
    """`direction` is the combination of the solver's coefficients that is at fault."""

    def __init__(self, failure: Failure, direction: Floats) -> None:
        super().__init__(failure)
        self.failure, self.direction = failure, direction


class Collinear(Exception):
    """x @ `direction` is constant."""

    def __init__(self, direction: Floats) -> None:
        super().__init__()
        self.direction = direction


@dataclass(frozen=True, eq=False)
class Whitened:
    """A design matrix with uncorrelated columns of variance 1: z = (x − centre) @ transform.

    Fitting in these coordinates makes the result independent of units, and keeps close knots from looking collinear.
    """

    z: Floats
    centre: Floats
    scale: Floats
    transform: Floats

    def span(self, columns: slice) -> Floats:
        """An orthonormal basis, in whitened coordinates, of some of the original columns."""
        basis: Floats = np.linalg.qr(np.linalg.inv(self.scale[:, None] * self.transform)[:, columns]).Q
        return basis

    def inflation(self, terms: Sequence[slice]) -> Floats:
        """For each term, the largest variance inflation by the other terms of any combination of its columns."""
        inverse = np.linalg.inv(np.hstack([self.span(term) for term in terms]))
        return np.array([np.linalg.norm(inverse[term], 2) ** 2 for term in terms])

    def weakest_direction(self, terms: Sequence[slice]) -> Floats:
        """The original coefficients with which the terms come nearest to cancelling each other."""
        spans = [self.span(term) for term in terms]
        mix = np.linalg.svd(np.hstack(spans)).Vh[-1]
        return np.concatenate(
            [(self.transform @ span @ mix[term])[term] for span, term in zip(spans, terms, strict=True)]
        )


def whiten(x: Floats, progress: Progress = silent) -> Whitened:
    centre = x.mean(axis=0)
    blocks = row_blocks(len(x))
    gram = sum(((block := x[rows] - centre).T @ block for rows in blocks), start=np.zeros(())) / len(x)
    scale = np.sqrt(np.diag(gram))
    if (constant := scale <= 1e-12 * np.abs(centre)).any():
        raise Collinear(constant.astype(float))

    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    transform = vectors / np.sqrt(np.maximum(values, 1e-10)) / scale[:, None]
    z = np.empty(x.shape)
    for rows in blocks:
        progress(rows.start / len(x))
        np.matmul(x[rows] - centre, transform, out=z[rows])
    if values[0] < 1e-10:
        # A Gram matrix resolves only half of the digits. A second round recovers the rest.
        values, vectors = np.linalg.eigh(z.T @ z / len(z))
        if values[0] < 1e-12:
            raise Collinear(transform @ vectors[:, 0])
        for rows in blocks:
            z[rows] = z[rows] @ (vectors / np.sqrt(values))
        transform = transform @ (vectors / np.sqrt(values))
    return Whitened(z, centre, scale, transform)


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: Floats
    information: Floats
    log_likelihood: float
    null_log_likelihood: float
    eta: Floats


def _singular(eigenvalues: Floats) -> bool:
    return bool(eigenvalues[0] <= 1e-11 * max(eigenvalues[-1], 1))


def maximise(
    likelihood: Likelihood, z: Floats, offset: Floats, counts: Floats, progress: Progress = silent
) -> Solution:
    """Newton's method from zero, halving steps that go downhill. The columns of z should be whitened."""
    coefficients, eta = np.zeros(z.shape[1]), offset
    now = null = likelihood.derivatives(z, eta, counts)
    if not null.log_likelihood and not null.information.any():
        raise NotEstimable("no_events", coefficients)
    values, vectors = np.linalg.eigh(null.information)
    if _singular(values):
        raise NotEstimable("collinear", vectors[:, 0])

    last_step, last_decrement, drawn = coefficients, np.inf, counts > 0
    for iteration in range(_MOST_ITERATIONS):
        progress(1 - 0.7**iteration)
        step = vectors @ (now.score @ vectors / values)
        decrement = float(step @ now.score)
        # Near a finite maximum the steps collapse. Towards an infinite one the gain dies away but the steps do not.
        if last_decrement < _LEVELLED_OFF and np.linalg.norm(step) > 0.5 * np.linalg.norm(last_step):
            raise NotEstimable("separated", step)
        change = z @ step
        if decrement < _CONVERGED:
            # So far out that the gain is lost in rounding, an infinite maximum passes for a finite one.
            if _singular(values):
                raise NotEstimable("separated", vectors[:, 0])
            return Solution(coefficients + step, now.information, now.log_likelihood, null.log_likelihood, eta + change)
        # A rare and strong predictor makes Newton overshoot to where no curvature is left to find the way back by.
        if (excess := np.ptp(change[drawn]) / (_LONGEST_STEP + np.ptp((eta - offset)[drawn]))) > 1:
            step, change, decrement = step / excess, change / excess, np.inf
        for _ in range(_MOST_HALVINGS):
            new_eta = eta + change
            new = likelihood.derivatives(z, new_eta, counts)
            if new.log_likelihood >= now.log_likelihood - 1e-11 * abs(now.log_likelihood):
                values, vectors = np.linalg.eigh(new.information)
                if values[0] > 0:
                    break
            step, change, decrement = step / 2, change / 2, np.inf
            progress(1 - 0.7**iteration)
        else:
            break
        coefficients, eta, now, last_step, last_decrement = coefficients + step, new_eta, new, step, decrement
    # Complete separation on a continuous column leaves the range of floating point before the gain dies away.
    if np.ptp((eta - offset)[drawn]) > 30:
        raise NotEstimable("separated", coefficients)
    raise NotEstimable("not_converged", last_step)


def covariance_root(information: Floats, cluster_scores: Floats | None = None) -> Floats:
    """A matrix F with covariance F F': the inverse information, or the sandwich over scores summed by cluster.

    Keeping the root instead of the covariance keeps twice the digits for strongly correlated coefficients.
    """
    root: Floats = np.linalg.inv(np.linalg.cholesky(information)).T
    if cluster_scores is not None:
        root = root @ (root.T @ np.asarray(np.linalg.qr(cluster_scores, mode="r")).T)
    return root
