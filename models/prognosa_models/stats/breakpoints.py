"""Where to look for the breakpoint of two straight pieces, and a test that allows for having looked."""

import math

import numpy as np

from prognosa_models.stats.arrays import Floats, Indices

_OUTER_SHARE = 0.05
_FEWEST_OUTSIDE = 5
_RIVAL, _MOST_PEAKS = 0.25, 3


def inner_values(x: Floats) -> Floats:
    """The distinct values with at least 5% of the rows, and five rows, strictly on either side."""
    values, counts = np.unique(x, return_counts=True)
    reached = np.cumsum(counts)
    fewer = np.minimum(reached - counts, len(x) - reached)
    inner: Floats = values[fewer >= max(_OUTER_SHARE * len(x), _FEWEST_OUTSIDE)]
    return inner


def candidates(x: Floats, low: float, high: float, count: int) -> Floats:
    """From `low` to `high`, evenly in rank. Ranks are interpolated, so that tied values do not use up the points."""
    values, counts = np.unique(x, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    first, last = np.interp([low, high], values, ranks)
    return np.array([low, *np.interp(np.linspace(first, last, count)[1:-1], ranks, values), high])


def rival_peaks(log_likelihood: Floats) -> Indices:
    """The highest local maxima, so near in height that a finer search could put any of them first."""
    padded = np.pad(log_likelihood, 1, constant_values=-np.inf)
    floor = np.maximum(np.maximum(padded[:-2], padded[2:]), log_likelihood.max() - _RIVAL)
    peaks = np.flatnonzero(log_likelihood >= floor)
    return peaks[np.argsort(-log_likelihood[peaks])[:_MOST_PEAKS]]


def davies_p(z: Floats) -> float:
    """Davies' (1987) upper bound on the two-sided P of the largest of normal statistics, given along the search."""
    largest, variation = float(np.abs(z).max()), float(np.abs(np.diff(z)).sum())
    crossings = variation * math.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi)
    return min(math.erfc(largest / math.sqrt(2)) + crossings, 1.0)


def two_pieces(x: Floats, breakpoint: Floats | float) -> tuple[Floats, Floats]:
    """The columns whose coefficients are the slopes below and above the breakpoint."""
    return np.minimum(x - breakpoint, 0), np.maximum(x - breakpoint, 0)
