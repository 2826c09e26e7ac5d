"""Bootstrap estimates of optimism (Efron 1983; Harrell, Lee and Mark 1996), with the measures of `rms::validate`.

A judge measures models that were each fitted to a row of counts: on that sample (training), and on every row once
(test). Columns follow its `measures`, and NaN is a measure that does not exist for that model.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.concordance import Pairs, rank_predictions
from prognosa_models.stats.glm import LinearLikelihood
from prognosa_models.stats.inference import nagelkerke_r2
from prognosa_models.stats.refitting import calibration_slopes
from prognosa_models.stats.regression import Likelihood, NotEstimable
from prognosa_models.stats.time_varying import VaryingCox


@dataclass(frozen=True, eq=False)
class _Judge:
    likelihood: Likelihood
    offset: Floats
    information: float
    """A guess at that of the calibration slope."""
    unshrunk: bool
    """A maximum-likelihood fit has slope 1 on its own sample, which need not be worked out."""

    def slopes(self, predictors: Floats, counts: Floats, progress: Progress, own: bool = False) -> Floats:
        if own and self.unshrunk:
            return np.where(predictors.any(axis=1), 1.0, np.nan)
        return calibration_slopes(self.likelihood, predictors, self.offset, counts, self.information, progress)


@dataclass(frozen=True, eq=False)
class EventJudge(_Judge):
    pairs: Pairs
    measures: ClassVar = ("c", "calibration_slope", "nagelkerke_r2")

    def __call__(self, predictors: Floats, counts: Floats, progress: Progress) -> tuple[Floats, Floats]:
        ranks = rank_predictions(predictors + self.offset)

        def on(sample: Floats, own: bool) -> Floats:
            slopes = self.slopes(predictors, sample, progress, own)
            # As in rms, R² is that of the recalibrated predictor.
            fitted = self.likelihood.log_likelihood(predictors * np.nan_to_num(slopes)[:, None] + self.offset, sample)
            distinct = sample if own else sample[:1]
            null = self.likelihood.log_likelihood(np.broadcast_to(self.offset, distinct.shape), distinct)
            progress(0)
            r2 = nagelkerke_r2(fitted, null, sample.sum(axis=1))
            return np.column_stack([self.pairs.concordance(ranks, sample), slopes, r2])

        return on(counts, own=True), on(np.ones(counts.shape), own=False)


@dataclass(frozen=True, eq=False)
class LinearJudge(_Judge):
    likelihood: LinearLikelihood
    measures: ClassVar = ("r2", "calibration_slope", "mse")

    def __call__(self, predictors: Floats, counts: Floats, progress: Progress) -> tuple[Floats, Floats]:
        def on(sample: Floats, own: bool) -> Floats:
            squares = self.likelihood.held_out(predictors + self.offset, counts, sample)
            total = self.likelihood.held_out(np.broadcast_to(self.offset, sample.shape), sample, sample)
            slopes = self.slopes(predictors, sample, progress, own)
            return np.column_stack([1 - squares / total, slopes, squares / (sample @ self.likelihood.weight)])

        return on(counts, own=True), on(np.ones(counts.shape), own=False)


@dataclass(frozen=True, eq=False)
class VaryingJudge:
    """Models are given by their coefficients, since their predictors change over time."""

    model: VaryingCox
    likelihood: Likelihood
    measures: ClassVar = EventJudge.measures

    def __call__(self, coefficients: Floats, counts: Floats, progress: Progress) -> tuple[Floats, Floats]:
        found = np.full((2, len(counts), 3), np.nan)
        for at, (point, sample) in enumerate(zip(coefficients, counts, strict=True)):
            both = np.stack([sample, np.ones(len(sample))])
            try:
                slopes, fitted = np.array([self.model.recalibrated(point, each, progress) for each in both]).T
            except NotEstimable:
                continue
            null = self.likelihood.log_likelihood(np.broadcast_to(self.model.offset, both.shape), both)
            c = self.model.concordance(point, both, progress)
            found[:, at] = np.column_stack([c, slopes, nagelkerke_r2(fitted, null, both.sum(axis=1))])
        return found[0], found[1]


Judge = EventJudge | LinearJudge | VaryingJudge
