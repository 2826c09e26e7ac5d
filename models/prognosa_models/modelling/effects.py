"""The effect of one term: at the values that a table reports, and as a curve."""

from itertools import pairwise

import numpy as np

from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import Z_95

_BINS = 30


def ratios(model: FittedModel, at: int, values: Floats) -> dict[str, Floats]:
    """Ratios to the term's reference, with 95% limits."""
    effect, se = model.contrast(at, values, model.terms[at].reference)
    with np.errstate(over="ignore"):
        return {
            "value": values,
            "estimate": np.exp(effect),
            "lower": np.exp(effect - Z_95 * se),
            "upper": np.exp(effect + Z_95 * se),
            "log_estimate": effect,
            "se": se,
        }


def reported_values(term: FixedTerm, values: Floats) -> Floats:
    """Every level, one step of a linear term, or a spline's quartiles, leaving out the reference itself."""
    if term.levels:
        return np.delete(np.arange(len(term.levels), dtype=float), int(term.reference))
    if not term.knots:
        return np.array([term.per])
    for shares in ([0.25, 0.5, 0.75], [0.05, 0.95], [0, 1]):
        chosen = np.setdiff1d(np.quantile(values, shares), [term.reference])
        if len(chosen):
            break
    return chosen


def plotted_range(term: FixedTerm, numbers: Floats) -> tuple[float, float]:
    """The 1st to the 99th percentile, widened to take in the knots, cuts and reference that lie within the data."""
    marks = np.clip([*term.knots, *term.cuts, *([term.reference] if term.knots else [])], *term.observed)
    ends = np.concatenate([np.quantile(numbers, [0.01, 0.99]), marks])
    return (float(ends.min()), float(ends.max())) if np.ptp(ends) else term.observed


def curve_values(term: FixedTerm, low: float, high: float) -> Floats:
    """An even grid, with more points where close knots make the curve bend."""
    between_knots = [np.linspace(left, right, 10) for left, right in pairwise(term.knots)]
    values = np.concatenate([np.linspace(low, high, 101), [term.reference], *between_knots])
    return np.unique(values[(values >= low) & (values <= high)])


def histogram(numbers: Floats, low: float, high: float) -> dict[str, Floats]:
    edges = np.linspace(low, high, _BINS + 1)
    if (numbers == numbers.round()).all() and high - low >= 1:
        # Bins that hold unequal numbers of whole values would show a false comb.
        width = np.ceil((high - low) / _BINS)
        edges = np.arange(np.ceil(low) - 0.5, high + width, width)
    return {"left": edges[:-1], "right": edges[1:], "count": np.histogram(numbers, edges)[0].astype(float)}
