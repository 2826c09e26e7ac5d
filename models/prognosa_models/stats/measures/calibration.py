"""Agreement of predicted and observed, from regressions of the outcome on the link of the prediction."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from prognosa_models.stats.arrays import Floats, spread, weighted_gram
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.inference import nagelkerke_r2
from prognosa_models.stats.measures.measure import Measure
from prognosa_models.stats.measures.sample import Sample
from prognosa_models.stats.refitting import separate_fits
from prognosa_models.stats.splines import spline_basis


class Recalibration:
    """A regression in each sample on that sample's columns (samples × columns × rows), of which there may be none.

    Its level is the intercept or, for survival, the logarithm of the baseline cumulative hazard at the horizon.
    """

    def __init__(self, sample: Sample, x: Floats, offset: Floats) -> None:
        self._sample, self._x, self._offset = sample, x, offset
        self._likelihood = sample.observed.likelihood
        self.coefficients = (
            separate_fits(self._likelihood, x, offset, sample.each_count, sample.progress)
            if x.shape[1]
            else np.empty((len(x), 0))
        )

    @cached_property
    def eta(self) -> Floats:
        eta: Floats = np.einsum("sk,skn->sn", np.nan_to_num(self.coefficients), self._x) + self._offset
        return eta

    @cached_property
    def level(self) -> Floats:
        if isinstance(self._likelihood, CoxLikelihood):
            return np.log(self._likelihood.cumulative_hazards(self.eta, self._sample.each_count)[:, -1])
        return self._likelihood.solved(self.eta, self._sample.each_count)[0]

    @cached_property
    def log_likelihood(self) -> Floats:
        return self._likelihood.log_likelihood(self.eta, self._sample.each_count)

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """Of the coefficients and then the level, in one sample: the influence, and the model's own covariance."""
        x, eta, counts = np.ascontiguousarray(self._x[0].T), self.eta[0], self._sample.each_count[0]
        if isinstance(self._likelihood, CoxLikelihood):
            return _cox_errors(self._likelihood, x, eta, counts)
        x = np.column_stack([x, np.ones(len(x))])
        _, residuals, curvature = self._likelihood.row_terms(eta + self.level[0], counts)
        covariance = np.linalg.pinv(weighted_gram(x, curvature), hermitian=True)
        return covariance @ (x.T * residuals), covariance * (counts.sum() / self._df if self._df < np.inf else 1)

    @property
    def _df(self) -> float:
        linear = self._sample.observed.kind == "linear"
        return float(self._sample.each_count[0].sum() - self._x.shape[1] - 1) if linear else np.inf

    def _part(self, value: Floats, at: slice) -> Measure:
        return Measure(value, lambda: self._errors[0][at], covariance=lambda: self._errors[1][at, at], df=self._df)

    def slope(self) -> Measure:
        return self._part(self.coefficients[:, :1], slice(1))

    def intercept(self) -> Measure:
        return self._part(self.level[:, None], slice(-1, None))

    def whole(self) -> Measure:
        """The coefficients and then the level, with errors that do not take the curve's form for granted."""
        value = np.column_stack([self.coefficients, self.level])
        return Measure(np.where(np.isfinite(value).all(axis=1)[:, None], value, np.nan), lambda: self._errors[0])

    def row_terms(self) -> Floats:
        """For one sample: what each row adds to the log-likelihood, up to a constant for each unit of weight."""
        likelihood, eta, counts = self._likelihood, self.eta[0], self._sample.each_count[0]
        weight, event = self._sample.weights[0], self._sample.observed.follow_up.event
        if not isinstance(likelihood, CoxLikelihood):
            logs: Floats = -weight * np.logaddexp(0, (eta + self.level[0]) * (1 - 2 * event))
            return logs
        inverse = likelihood.inverse_risk(eta)
        terms: Floats = weight * np.where(event & (counts > 0), eta + np.log(inverse) - 1, 0)
        terms += likelihood.residuals(self.eta, counts[None])[0]
        return terms


def _cox_errors(likelihood: CoxLikelihood, x: Floats, eta: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Counts are 0 or 1 here, so they can go into the weights."""
    rows = np.flatnonzero(counts)
    own = (
        likelihood
        if len(rows) == len(counts)
        else replace(likelihood, follow_up=likelihood.follow_up.take(rows, False))
    )
    x, eta = x[rows], eta[rows]
    inverse = np.linalg.pinv(own.derivatives(x, eta, counts[rows]).information, hermitian=True)
    slopes, baseline = inverse @ own.cluster_scores(x, eta, np.arange(len(x))).T, own.baseline(x, eta)
    level = own.hazard_influence(eta)(0, len(baseline.cumulative) - 1) - baseline.mean_x[-1] @ slopes
    influence, covariance = np.zeros((len(slopes) + 1, len(counts))), np.pad(inverse, (0, 1))
    influence[:, rows] = np.vstack([slopes, level / baseline.cumulative[-1]])
    # The level's own variance is too small wherever the slope is not 1.
    covariance[-1, -1] = influence[-1] @ influence[-1]
    return influence, covariance if own.follow_up.competing is None else influence @ influence.T


def with_slope(sample: Sample) -> Recalibration:
    offset = sample.observed.offset / sample.observed.origin_and_unit[1]
    return Recalibration(sample, (sample.link - offset)[:, None], offset)


def with_offset(sample: Sample, offset: Floats) -> Recalibration:
    """Nothing but the level is estimated."""
    return Recalibration(sample, np.empty((len(sample.link), 0, sample.link.shape[1])), offset)


def in_the_large(sample: Sample) -> Measure:
    """The level with the slope fixed at 1: for a measurement, the mean of observed less predicted."""
    return with_offset(sample, sample.link).intercept().times(sample.observed.origin_and_unit[1])


def curve_columns(link: Floats, knots: Sequence[float]) -> Floats:
    """Samples × columns × rows. Without knots the curve is a line on the scale of the link."""
    if not len(knots):
        return link[:, None]
    return np.ascontiguousarray(spline_basis(link.ravel(), knots).T.reshape(-1, *link.shape).swapaxes(0, 1))


def smooth_curve(sample: Sample, knots: Sequence[float]) -> Measure:
    """The coefficients of a restricted cubic spline of the link (Austin, Harrell and van Klaveren, Stat Med 2020)."""
    x = sample.predicted.once(("curve", *knots), lambda: curve_columns(sample.link, knots))
    return Recalibration(sample, x, np.zeros(x.shape[2])).whole()


def nagelkerke(sample: Sample, fitted: Recalibration) -> Measure:
    """As in rms, that of the recalibrated predictor."""
    observed, counts = sample.observed, sample.each_count
    distinct = counts[:1] if sample.counts is None else counts
    null, n = (
        observed.likelihood.log_likelihood(spread(observed.offset, distinct.shape), distinct),
        distinct.sum(axis=1),
    )
    value = np.where(np.isnan(fitted.coefficients[:, 0]), np.nan, nagelkerke_r2(fitted.log_likelihood, null, n))

    def influence() -> Floats:
        weight, empty = sample.weights[0], with_offset(sample, observed.offset).row_terms()
        gain, base = (terms - weight * terms.sum() / weight.sum() for terms in (fitted.row_terms() - empty, empty))
        most, left = -np.expm1(2 * null / n), np.exp(-2 * (fitted.log_likelihood - null) / n)
        change: Floats = 2 * (left * gain + value * (1 - most) * base)[None] / (n * most)
        return change

    return Measure(value[:, None], influence, "unit")
