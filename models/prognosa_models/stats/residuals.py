"""Residuals that show the shape of an effect: against its predictor, or against time."""

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.glm import LinearLikelihood, LogisticLikelihood


def martingale_residuals(likelihood: CoxLikelihood, eta: Floats) -> Floats:
    """Each row's events less those expected of it, whatever its weight."""
    residuals: Floats = likelihood.residuals(eta[None], np.ones((1, len(eta))))[0] / likelihood.follow_up.weight
    return residuals


def working_residuals(likelihood: LogisticLikelihood | LinearLikelihood, eta: Floats) -> tuple[Floats, Floats]:
    """On the scale of eta, and the weight of each: its precision times the row's own weight."""
    counts = np.ones(len(eta))
    _, slope, curvature = likelihood.row_terms(eta + likelihood.intercept(eta, counts), counts)
    # A risk that rounds to 0 or 1 has no curvature left to divide by.
    curvature = np.maximum(curvature, 1e-14 * curvature.max())
    return slope / curvature, curvature


def scaled_schoenfeld_residuals(likelihood: CoxLikelihood, x: Floats, eta: Floats) -> Floats:
    """Deaths × columns: by how much each death would have the coefficient differ at its time (Grambsch and Therneau
    1994)."""
    scale = x.std(axis=0)
    z = np.ascontiguousarray((x - x.mean(axis=0)) / scale)
    residuals = likelihood.schoenfeld_residuals(z, eta)
    information = likelihood.derivatives(z, eta, np.ones(len(z))).information
    # The information is a weighted sum over the deaths, so their total weight averages it, not their number.
    deaths = likelihood.follow_up.weight @ likelihood.follow_up.event
    scaled: Floats = deaths * np.linalg.solve(information, residuals.T).T / scale
    return scaled
