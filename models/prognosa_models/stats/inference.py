"""Wald tests and intervals, and summaries of a likelihood."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prognosa_models.stats.arrays import Floats

Z_95 = NormalDist().inv_cdf(0.975)
LEVEL = 0.05
"""Below this P value a reading speaks of evidence."""


class ChiSquare(NamedTuple):
    chi2: float
    df: int
    residual_df: float = np.inf
    """Finite where the variance is estimated too, as in a linear model. Then chi2 / df has an F distribution."""

    @property
    def p(self) -> float:
        from scipy.special import chdtrc, fdtrc

        exact = np.isfinite(self.residual_df)
        return float(fdtrc(self.df, self.residual_df, self.chi2 / self.df) if exact else chdtrc(self.df, self.chi2))


def wald_test(coefficients: Floats, root: Floats, residual_df: float = np.inf) -> ChiSquare:
    """That all the coefficients are zero, given their rows of the covariance root. NaN if those are singular."""
    scale = np.linalg.norm(root, axis=1)
    if not (scale > 0).all():
        return ChiSquare(np.nan, len(coefficients), residual_df)
    solved, _, rank, _ = np.linalg.lstsq(root / scale[:, None], coefficients / scale, rcond=1e-14)
    return ChiSquare(float(solved @ solved) if rank == len(coefficients) else np.nan, len(coefficients), residual_df)


def two_sided_p(estimate: Floats, se: Floats, residual_df: float | Floats = np.inf) -> Floats:
    from scipy.special import stdtr

    p: Floats = 2 * stdtr(residual_df, -np.abs(estimate / se))
    return p


def critical_values(residual_df: Floats) -> Floats:
    """The multiples of a standard error that give 95% limits."""
    from scipy.special import stdtrit

    return np.where(np.isfinite(residual_df), stdtrit(residual_df, 0.975), Z_95)


def critical_value(residual_df: float) -> float:
    return float(critical_values(np.array(residual_df))) if np.isfinite(residual_df) else Z_95


def nagelkerke_r2(log_likelihood: Floats, null_log_likelihood: Floats, n: Floats) -> Floats:
    r2: Floats = np.expm1(-2 * (log_likelihood - null_log_likelihood) / n) / np.expm1(2 * null_log_likelihood / n)
    return r2
