"""Wald tests and intervals, and summaries of a likelihood."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prognosa_models.stats.arrays import Floats

Z_95 = NormalDist().inv_cdf(0.975)


class ChiSquare(NamedTuple):
    chi2: float
    df: int

    @property
    def p(self) -> float:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi2))


def wald_test(coefficients: Floats, root: Floats) -> ChiSquare:
    """That all the coefficients are zero, given their rows of the covariance root. NaN if those are singular."""
    scale = np.linalg.norm(root, axis=1)
    solved, _, rank, _ = np.linalg.lstsq(root / scale[:, None], coefficients / scale, rcond=1e-14)
    return ChiSquare(float(solved @ solved) if rank == len(coefficients) else np.nan, len(coefficients))


def normal_p(estimate: Floats, se: Floats) -> Floats:
    """Two-sided."""
    from scipy.special import ndtr

    p: Floats = 2 * ndtr(-np.abs(estimate / se))
    return p


def nagelkerke_r2(log_likelihood: Floats, null_log_likelihood: Floats, n: Floats) -> Floats:
    r2: Floats = np.expm1(-2 * (log_likelihood - null_log_likelihood) / n) / np.expm1(2 * null_log_likelihood / n)
    return r2
