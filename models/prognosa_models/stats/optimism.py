"""Bootstrap estimates of optimism (Efron 1983; Harrell, Lee and Mark 1996), with the measures of `rms::validate`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.concordance import Pairs, rank_predictions
from prognosa_models.stats.inference import nagelkerke_r2
from prognosa_models.stats.refitting import Refitter, calibration_slopes
from prognosa_models.stats.regression import Likelihood, NotEstimable, Solution
from prognosa_models.stats.resampling import in_batches

MEASURES = ("c", "calibration_slope", "nagelkerke_r2")


@dataclass(frozen=True, eq=False)
class Optimism:
    """Columns follow `MEASURES`. Rows are the usable resamples, judged on themselves and on the original sample."""

    apparent: Floats
    training: Floats
    test: Floats
    failures: tuple[NotEstimable, ...]


def estimate_optimism(
    likelihood: Likelihood,
    pairs: Pairs,
    z: Floats,
    offset: Floats,
    full: Solution,
    draw: Callable[[range], Floats],
    resamples: int,
    progress: Progress,
) -> Optimism:
    progress(0)
    refitter = Refitter.of(likelihood, z, offset, full)
    progress(0)
    slope_information = float(full.coefficients @ full.information @ full.coefficients)

    def own_performance(eta: Floats, ranks: np.ndarray, counts: Floats) -> Floats:
        null = likelihood.log_likelihood(np.broadcast_to(offset, eta.shape), counts)
        r2 = nagelkerke_r2(likelihood.log_likelihood(eta, counts), null, counts.sum(axis=1))
        # A maximum-likelihood fit has slope 1 on its own sample.
        return np.column_stack([pairs.concordance(ranks, counts), np.ones(len(eta)), r2])

    def batch(which: range, check: Progress) -> tuple[Floats, Floats, list[NotEstimable]]:
        counts = draw(which)
        predictors, failed = refitter.refit(counts, check)
        if failed:
            predictors, counts = (np.delete(array, list(failed), axis=0) for array in (predictors, counts))
        eta, everyone = predictors + offset, np.ones(counts.shape)
        ranks = rank_predictions(eta)
        check(0)
        training = own_performance(eta, ranks, counts)
        slopes = calibration_slopes(likelihood, predictors, offset, everyone, slope_information, check)
        usable = np.isfinite(slopes) & np.isfinite(training).all(axis=1)
        # As in rms, R² in the original sample is that of the recalibrated predictor.
        recalibrated = likelihood.log_likelihood(predictors * np.nan_to_num(slopes)[:, None] + offset, everyone)
        r2 = nagelkerke_r2(recalibrated, np.array(full.null_log_likelihood), np.array(len(z)))
        check(0)
        test = np.column_stack([pairs.concordance(ranks, everyone), slopes, r2])
        unmeasured = [NotEstimable("not_converged", np.zeros(z.shape[1]))] * int((~usable).sum())
        return training[usable], test[usable], [*failed.values(), *unmeasured]

    apparent = own_performance(full.eta[None], rank_predictions(full.eta[None]), np.ones((1, len(z))))[0]
    training, test, failures = zip(*in_batches(batch, resamples, len(z), progress), strict=True)
    return Optimism(apparent, np.vstack(training), np.vstack(test), tuple(f for some in failures for f in some))


def canonical_units(*keys: Floats) -> Indices:
    """Number the rows by their values, so that a seed draws the same patients whatever the order of the file."""
    unit = np.empty(len(keys[0]), np.intp)
    unit[np.lexsort(keys[::-1])] = np.arange(len(unit))
    return unit
