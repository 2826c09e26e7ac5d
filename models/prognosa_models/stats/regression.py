"""Maximum likelihood for any model with a linear predictor: one Newton solver, and what it finds wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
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
    """`eta` is the linear predictor, and `counts` says how often each row is in the sample.

    Adding a constant to eta changes nothing: an intercept, like a baseline hazard, is at its best value for each eta.
    """

    def derivatives(self, x: Floats, eta: Floats, counts: Floats) -> Derivatives:
        """For one sample, with respect to the coefficients of x."""

    def residuals(self, eta: Floats, counts: Floats) -> Floats:
        """Samples × rows: the derivative of each sample's log-likelihood with respect to its eta."""

    def log_likelihood(self, eta: Floats, counts: Floats) -> Floats:
        """One per sample."""

    def held_out(self, eta: Floats, training: Floats, test: Floats) -> Floats:
        """One per sample: the deviance that the test counts add to a model of the training counts."""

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

    @cached_property
    def _back(self) -> Floats:
        return np.linalg.inv(self.scale[:, None] * self.transform).astype(float, copy=False)

    def span(self, columns: slice) -> Floats:
        """An orthonormal basis, in whitened coordinates, of some of the original columns."""
        basis: Floats = np.linalg.qr(self._back[:, columns]).Q
        return basis

    def inflation(self, terms: Sequence[slice]) -> Floats:
        """For each term, the largest variance inflation by the other terms of any combination of its columns."""
        inverse = np.linalg.pinv(np.hstack([self.span(term) for term in terms]), rtol=0)
        return np.array([np.linalg.norm(inverse[term], 2) ** 2 for term in terms])

    def weakest_direction(self, terms: Sequence[slice]) -> Floats:
        """The original coefficients with which the terms come nearest to cancelling each other."""
        spans = [self.span(term) for term in terms]
        mix = np.linalg.svd(np.hstack(spans), full_matrices=False).Vh[-1]
        return np.concatenate(
            [(self.transform @ span @ mix[term])[term] for span, term in zip(spans, terms, strict=True)]
        )


def whiten(z: Floats, progress: Progress = silent) -> Whitened:
    """The C-contiguous matrix that is passed in is overwritten, and becomes the whitened one."""
    centre, gram, blocks = np.ones(len(z)) @ z / len(z), np.zeros((z.shape[1],) * 2), row_blocks(len(z))
    for rows in blocks:
        z[rows] -= centre
        gram += z[rows].T @ z[rows] / len(z)
    scale = np.sqrt(np.diag(gram))
    if (constant := scale <= 1e-11 * np.abs(centre)).any():
        raise Collinear(constant.astype(float))

    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    # A single column keeps its sign.
    vectors *= np.where(vectors[0] < 0, -1, 1)
    transform = vectors / np.sqrt(np.maximum(values, 1e-10)) / scale[:, None]
    for rows in blocks:
        progress(rows.start / len(z))
        z[rows] = z[rows] @ transform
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


def require_identified(start: Derivatives) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the information, if the sample can tell all the coefficients apart."""
    if not start.log_likelihood and not start.information.any():
        raise NotEstimable("no_events", np.zeros_like(start.score))
    values, vectors = np.linalg.eigh(start.information)
    if len(values) and _singular(values):
        raise NotEstimable("collinear", vectors[:, 0])
    return values, vectors


def newton(
    derivatives: Callable[[Floats], Derivatives], spread: Callable[[Floats], float], start: Floats, progress: Progress
) -> tuple[Floats, Derivatives, Derivatives]:
    """Newton's method, halving steps that go downhill: the maximum, and the derivatives there and at the start.

    `spread` gives the range of the linear predictor that some coefficients make.
    """
    coefficients = start
    now = first = derivatives(start)
    values, vectors = require_identified(first)
    if not len(start):
        return start, first, first

    last_step, last_decrement = coefficients, np.inf
    for iteration in range(_MOST_ITERATIONS):
        progress(1 - 0.7**iteration)
        step = vectors @ (now.score @ vectors / values)
        decrement = float(step @ now.score)
        # Near a finite maximum the steps collapse. Towards an infinite one the gain dies away but the steps do not.
        if last_decrement < _LEVELLED_OFF and np.linalg.norm(step) > 0.5 * np.linalg.norm(last_step):
            raise NotEstimable("separated", step)
        if decrement < _CONVERGED:
            # So far out that the gain is lost in rounding, an infinite maximum passes for a finite one.
            if _singular(values):
                raise NotEstimable("separated", vectors[:, 0])
            return coefficients + step, now, first
        # A rare and strong predictor makes Newton overshoot to where no curvature is left to find the way back by.
        if (reach := spread(step)) > _LONGEST_STEP and (excess := reach / (_LONGEST_STEP + spread(coefficients))) > 1:
            step, decrement = step / excess, np.inf
        for _ in range(_MOST_HALVINGS):
            new = derivatives(coefficients + step)
            if new.log_likelihood >= now.log_likelihood - 1e-11 * abs(now.log_likelihood):
                values, vectors = np.linalg.eigh(new.information)
                if values[0] > 0:
                    break
            step, decrement = step / 2, np.inf
            progress(1 - 0.7**iteration)
        else:
            break
        coefficients, now, last_step, last_decrement = coefficients + step, new, step, decrement
    # Complete separation on a continuous column leaves the range of floating point before the gain dies away.
    if spread(coefficients) > 30:
        raise NotEstimable("separated", coefficients)
    raise NotEstimable("not_converged", last_step)


def maximise(
    likelihood: Likelihood,
    z: Floats,
    offset: Floats,
    counts: Floats,
    progress: Progress = silent,
    start: Floats | None = None,
) -> Solution:
    """The columns of z should be whitened. With a `start`, the solution has no null likelihood."""
    drawn = slice(None) if counts.all() else counts > 0
    coefficients, last, first = newton(
        lambda coefficients: likelihood.derivatives(z, offset + z @ coefficients, counts),
        lambda coefficients: float(np.ptp((z @ coefficients)[drawn])),
        np.zeros(z.shape[1]) if start is None else start,
        progress,
    )
    null = first.log_likelihood if start is None else np.nan
    return Solution(coefficients, last.information, last.log_likelihood, null, offset + z @ coefficients)


def covariance_root(information: Floats, cluster_scores: Floats | None = None) -> Floats:
    """A matrix F with covariance F F': the inverse information, or the sandwich over scores summed by cluster.

    Keeping the root instead of the covariance keeps twice the digits for strongly correlated coefficients.
    """
    root: Floats = np.linalg.inv(np.linalg.cholesky(information)).T
    if cluster_scores is not None:
        # Block by block, because NumPy's QR holds up every other thread.
        while len(blocks := row_blocks(len(cluster_scores))) > 1:
            cluster_scores = np.vstack([np.linalg.qr(cluster_scores[rows], mode="r") for rows in blocks])
        root = root @ (root.T @ np.asarray(np.linalg.qr(cluster_scores, mode="r")).T)
    return root
