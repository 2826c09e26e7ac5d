"""Restricted cubic splines (Harrell, Regression Modeling Strategies, section 2.4), with the conventions of rms."""

from collections.abc import Sequence

import numpy as np

from prognosa_models.stats.arrays import Floats

FEWEST_KNOTS, MOST_KNOTS = 3, 7
_HEAVY_TIE = 0.05
_SMALL_SAMPLE = 100


def spline_basis(x: Floats, knots: Sequence[float]) -> Floats:
    """Rows × (knots − 1): x, then truncated cubes that are linear beyond the last knot, over (last − first knot)²."""
    first, before_last, last = knots[0], knots[-2], knots[-1]
    # Beyond the last knot the cubes would cancel and lose digits, so the straight line is written out.
    inside, beyond = np.minimum(x, last), np.maximum(x - last, 0)

    def cube(knot: float) -> Floats:
        distance = np.maximum(inside - knot, 0)
        cubed: Floats = distance * distance * distance
        return cubed

    tail = cube(before_last) / (last - before_last)
    basis = np.empty((len(x), len(knots) - 1), order="F")
    basis[:, 0] = x
    for column, knot in enumerate(knots[:-2], 1):
        curve = cube(knot) - tail * (last - knot) + beyond * (3 * (last - knot) * (before_last - knot))
        basis[:, column] = curve / (last - first) ** 2
    return basis


def default_knots(x: Floats, count: int) -> tuple[float, ...]:
    """`count` distinct knots at the default quantiles. Ties can leave fewer, even fewer than a spline needs.

    Before giving up, twice as many quantiles are tried, and all the distinct ones are kept: that can be more knots.
    """
    x = np.sort(x)
    distinct, frequency = np.unique(x, return_counts=True)
    if len(distinct) <= count + 2:
        return tuple(distinct[1:-1].tolist())

    # A pile of values at an end (zeros, a detection limit) is set aside, and its neighbour becomes the outer knot.
    heavy = frequency / len(x) >= _HEAVY_TIE
    low, high = (False, False) if heavy[1:-1].any() else (bool(heavy[0]), bool(heavy[-1]))
    fixed = [distinct[1]] * low + [distinct[-2]] * high
    rest = x[((x > distinct[1]) | (not low)) & ((x < distinct[-2]) | (not high))]

    outer = 0.1 if count == 3 else 0.025 if count == 7 else 0.05
    free = count - len(fixed)
    shares = [0.5] if free == 1 else np.linspace(0.5 if free == 2 else outer, 1 - outer, free)
    knots = np.quantile(rest, shares)
    if len(np.unique([*knots, *fixed])) < FEWEST_KNOTS:
        knots = np.quantile(rest, np.linspace(outer, 1 - outer, 2 * free))
    if 5 <= len(rest) < _SMALL_SAMPLE and len(np.unique([*knots, *fixed])) >= FEWEST_KNOTS:
        if not low:
            knots[0] = rest[4]
        if not high:
            knots[free - 1] = rest[-5]
    # Interpolating between equal values can give two knots a rounding error apart.
    return tuple(sorted({float(f"{knot:.14g}") for knot in (*knots, *fixed)}))
