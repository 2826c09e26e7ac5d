"""Comparing independent groups on one variable. Each sample is sorted, has no NaN and is not empty.

Sorting makes every sum, and so every result, the same whatever the order of the rows.
"""

from collections.abc import Sequence
from math import comb, inf, nan, sqrt
from typing import Literal, NamedTuple

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.inference import ChiSquare

Method = Literal[
    "welch", "anova", "mann_whitney", "mann_whitney_exact", "kruskal_wallis", "chi_square", "fisher", "fisher_simulated"
]
_EXACT_BELOW = 50


class Comparison(NamedTuple):
    method: Method
    p: float
    statistic: float = nan
    df: float = nan


def moments(sample: Floats) -> tuple[float, float]:
    """The mean and the variance. A constant such as 0.1 has a variance of exactly 0, and one value has none."""
    if sample[0] == sample[-1]:
        return float(sample[0]), 0.0 if len(sample) > 1 else nan
    return float(sample.mean()), float(sample.var(ddof=1))


def mean_difference(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The absolute standardised difference from two `moments`, with the variances averaged without weights."""
    gap, spread = abs(first[0] - second[0]), sqrt((first[1] + second[1]) / 2)
    return gap / spread if spread else inf if gap else 0.0


def share_difference(first: Indices, second: Indices) -> float:
    """The standardised difference of two groups' counts by level (Yang and Dalton 2012).

    It is the Mahalanobis distance of the shares under the mean of their multinomial covariances, and so the usual
    formula where there are two levels. Groups that have no level in common are infinitely far apart.
    """
    if not ((first > 0) & (second > 0)).any():
        return inf
    seen = first + second > 0
    a, b = (counts[seen][1:] / counts.sum() for counts in (first, second))
    covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
    return sqrt((a - b) @ np.linalg.solve(covariance, a - b))


def compare_means(samples: Sequence[Floats]) -> Comparison | None:
    """Welch's t test for two groups, and one-way analysis of variance for more. None without any spread."""
    from scipy.special import fdtrc, stdtr

    n = np.array([len(sample) for sample in samples], float)
    mean, variance = np.array([moments(sample) for sample in samples]).T
    if len(samples) == 2:
        errors = variance / n
        if not errors.sum() > 0:
            return None
        t, df = (mean[0] - mean[1]) / sqrt(errors.sum()), errors.sum() ** 2 / (errors**2 / (n - 1)).sum()
        return Comparison("welch", float(2 * stdtr(df, -abs(t))), t, df)
    within, df = np.nansum((n - 1) * variance), len(samples) - 1
    if not within:
        return None
    left = n.sum() - len(samples)
    ratio = (n @ (mean - n @ mean / n.sum()) ** 2 / df) / (within / left)
    return Comparison("anova", float(fdtrc(df, left, ratio)), ratio, df)


def compare_ranks(samples: Sequence[Floats], progress: Progress = silent) -> Comparison | None:
    """Mann-Whitney for two groups and Kruskal-Wallis for more, corrected for ties. None if all values are the same.

    As in R, Mann-Whitney is exact for untied groups of under 50 each, and otherwise has a continuity correction.
    """
    values, ties = np.unique(np.concatenate(samples), return_counts=True)
    if len(values) == 1:
        return None
    n = np.array([len(sample) for sample in samples], float)
    total = n.sum()
    centred_rank = np.cumsum(ties) - ties / 2 - total / 2
    variance = ties @ centred_rank**2 / (total - 1)
    excess = np.empty(len(samples))
    for at, sample in enumerate(samples):
        progress(at / len(samples))
        excess[at] = centred_rank[np.searchsorted(values, sample)].sum()
    if len(samples) > 2:
        test = ChiSquare(float((excess**2 / n).sum() / variance), len(samples) - 1)
        return Comparison("kruskal_wallis", test.p, *test)
    middle = n.prod() / 2
    if n.max() < _EXACT_BELOW and len(values) == total:
        tail = _lower_tail_of_u(round(middle - abs(excess[0])), int(n[0]), int(n[1]))
        return Comparison("mann_whitney_exact", min(2 * tail, 1), middle + excess[0])
    test = ChiSquare(max(abs(excess[0]) - 0.5, 0) ** 2 / (variance * n.prod() / total), 1)
    return Comparison("mann_whitney", test.p, middle + excess[0])


def _lower_tail_of_u(u: int, m: int, n: int) -> float:
    """The ways to get each U are the coefficients of the product of (1 − q^(n+i)) / (1 − q^i) for i up to m."""
    ways = [1] + [0] * u
    for i in range(1, m + 1):
        for at in range(u, n + i - 1, -1):
            ways[at] -= ways[at - n - i]
        for at in range(i, u + 1):
            ways[at] += ways[at - i]
    return sum(ways) / comb(m + n, m)
