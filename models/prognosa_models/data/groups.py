"""Groups from cut-points. An interval includes its upper cut."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from prognosa_models.messages import InputError

ROUNDING = 1e-12
"""Relative error that arithmetic may leave: a BMI of 25.000000000000004 is 25."""


def group_labels(cuts: Sequence[float]) -> tuple[str, ...]:
    """`≤45`, `45–60`, `>60`."""
    _require_rising(cuts)
    for digits in range(6, 18):
        names = [np.format_float_positional(cut + 0.0, digits, fractional=False, trim="-") for cut in cuts]
        if len(set(names)) == len(names):
            break
    return (f"≤{names[0]}", *(f"{low}–{high}" for low, high in pairwise(names)), f">{names[-1]}")


def group_codes(values: NDArray[np.float64], cuts: Sequence[float]) -> NDArray[np.int32]:
    """Each value's position in `group_labels(cuts)`, with -1 for missing."""
    _require_rising(cuts)
    edges = np.array(cuts, float)
    return np.where(np.isnan(values), -1, np.searchsorted(edges + ROUNDING * np.abs(edges), values)).astype(np.int32)


def _require_rising(cuts: Sequence[float]) -> None:
    if len(cuts) == 0 or any(high <= low for low, high in pairwise(cuts)):
        raise InputError("Give one or more cut-points, from the lowest to the highest and without repeats.")
