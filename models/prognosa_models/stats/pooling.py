"""Random-effects pooling of one measure over clusters."""

from typing import NamedTuple

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import critical_value


class Pooled(NamedTuple):
    estimate: float
    lower: float
    upper: float
    prediction_lower: float
    prediction_upper: float
    tau2: float
    i2: float


def pool(estimates: Floats, se: Floats) -> Pooled:
    """REML, with Hartung and Knapp's interval, for two or more clusters.

    The prediction interval for a new cluster has k − 2 degrees of freedom (Higgins, Thompson and Spiegelhalter 2009).
    """
    from scipy.optimize import minimize_scalar

    k, variance = len(estimates), se**2

    def fitted(tau2: float) -> tuple[Floats, float, float]:
        weight = 1 / (variance + tau2)
        mean = float(weight @ estimates / weight.sum())
        return weight, mean, float(weight @ (estimates - mean) ** 2)

    def deviance(tau: float) -> float:
        weight, _, squares = fitted(tau**2)
        return float(np.log(weight.sum()) - np.log(weight).sum() + squares)

    # The restricted likelihood can have two maxima, so a grid finds the neighbourhood of the higher.
    grid = np.append(0, np.geomspace(se.min() / 100, 2 * np.ptp(estimates) + se.max(), 60))
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    tau = minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-9 * se.min()}).x
    tau2 = float(tau**2) if deviance(tau) < deviance(0) - 1e-12 else 0.0
    (weight, mean, squares), fixed = fitted(tau2), 1 / variance
    error = np.sqrt(squares / (k - 1) / weight.sum())
    margin, wide = (
        critical_value(k - 1) * error,
        critical_value(k - 2) * np.hypot(error, tau2**0.5) if k > 2 else np.nan,
    )
    typical = float((k - 1) * fixed.sum() / (fixed.sum() ** 2 - fixed @ fixed))
    return Pooled(mean, mean - margin, mean + margin, mean - wide, mean + wide, tau2, tau2 / (tau2 + typical))
