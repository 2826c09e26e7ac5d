"""A local-linear smoother (Cleveland 1979) with a standard error, in time proportional to rows × places."""

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices

SPAN = 2 / 3
# Distances below this share of their yardstick count as none, as in R's `lowess`.
_NEGLIGIBLE = 1e-3


def local_linear(
    x: Floats,
    y: Floats,
    places: Floats,
    span: float = SPAN,
    weight: Floats | None = None,
    cluster: Indices | None = None,
    progress: Progress = silent,
) -> tuple[Floats, Floats]:
    """At each place, which must be a value of x: the height of a line through the nearest `span` of the rows, with
    tricube weights, and its sandwich standard error (HC3, summed within clusters; NaN if it rests on one row).

    At all values of x and without weights, the heights are those of `lowess(iter = 0, delta = 0)`.
    """
    order = np.argsort(x)
    x, y, weight = x[order], y[order], np.ones(len(x)) if weight is None else weight[order]
    cluster = None if cluster is None else cluster[order]
    size = min(max(int(span * len(x) + 1e-7), 2), len(x))
    firsts = np.searchsorted(x[: len(x) - size] + x[size:], 2 * places)
    radii = np.maximum(places - x[firsts], x[firsts + size - 1] - places)
    heights, errors = np.empty((2, len(places)))
    for at, (place, radius) in enumerate(zip(places, radii, strict=True)):
        progress(at / len(places))
        reach = (1 - _NEGLIGIBLE) * radius
        rows = slice(np.searchsorted(x, place - reach), np.searchsorted(x, place + reach, side="right"))
        offset = x[rows] - place
        distance = np.abs(offset) / (radius or 1)
        kernel = np.where(distance > _NEGLIGIBLE, 1 - distance * distance * distance, 1)
        share = kernel * kernel * kernel * weight[rows]
        share /= share.sum()
        offset -= (centre := share @ offset)
        variance = share @ (offset * offset)
        # The yardstick is the range of the places, so that a far outlier cannot turn every line into a mean.
        tilt = share * offset / variance if np.sqrt(variance) > _NEGLIGIBLE * np.ptp(places) else 0 * share
        level, slope = share @ y[rows], tilt @ y[rows]
        heights[at] = level - slope * centre
        free = 1 - share - tilt * offset
        influence = (share - tilt * centre) * (y[rows] - level - slope * offset) / np.maximum(free, 1e-8)
        total = np.linalg.norm(influence if cluster is None else np.bincount(cluster[rows], influence))
        errors[at] = total if free.min() > 1e-8 else np.nan
    return heights, errors
