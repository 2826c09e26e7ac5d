"""The effect of one term: at the values that a table reports, and as a curve."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Floats

_BINS = 30
_QUARTILES = [0.25, 0.5, 0.75]


def contrast(
    design: Design, at: int, values: ArrayLike, given: Mapping[int, ArrayLike] | None = None, time: ArrayLike = 0.0
) -> Floats:
    """For `FittedModel.effects`: values of a term against its reference, with any other terms given or else typical."""
    given = given or {}
    change = design.typical({**given, at: values}) - design.typical({**given, at: design.terms[at].reference})
    return design.at_time(change, time)


class Comparison(NamedTuple):
    """One line of a table of effects. An effect that depends on another term, or on time, takes several lines."""

    at: int
    value: float
    partner: int | None = None
    partner_value: float = np.nan
    time: float = np.nan

    def contrast(self, design: Design) -> Floats:
        given = {} if self.partner is None else {self.partner: self.partner_value}
        row: Floats = contrast(design, self.at, self.value, given, np.nan_to_num(self.time))[0]
        return row


def comparisons(cohort: Cohort, at: int) -> list[Comparison]:
    design, follow_up = cohort.design, cohort.follow_up
    settings: list[tuple[int | None, float]] = [
        (other, value)
        for other in design.partners(at)
        for value in telling_values(design.terms[other], cohort.values[other])
    ]
    times = (
        sorted({float(f"{t:.3g}") for t in np.quantile(follow_up.time[follow_up.event], _QUARTILES, method="nearest")})
        if at in design.varying
        else [np.nan]
    )
    return [
        Comparison(at, value, partner, partner_value, time)
        for value in reported_values(design.terms[at], cohort.values[at])
        for partner, partner_value in settings or [(None, np.nan)]
        for time in times
    ]


def telling_values(term: FixedTerm, values: Floats) -> Floats:
    """Where to hold a term on which another's effect depends: each level, both of two values, or the quartiles."""
    if term.levels:
        return np.arange(len(term.levels), dtype=float)
    quartiles = np.unique(np.quantile(values, _QUARTILES))
    return np.array(term.observed) if np.isin(values, term.observed).all() or len(quartiles) == 1 else quartiles


def reported_values(term: FixedTerm, values: Floats) -> Floats:
    """Every level, one step of a linear term, or a spline's quartiles, leaving out the reference itself."""
    if term.levels:
        return np.delete(np.arange(len(term.levels), dtype=float), int(term.reference))
    if not term.knots:
        return np.array([term.per])
    for shares in (_QUARTILES, [0.05, 0.95], [0, 1]):
        chosen = np.unique(np.quantile(values, shares))
        # The median and the 50% quantile can differ in their last digit.
        chosen = chosen[~np.isclose(chosen, term.reference, 1e-14, 1e-14 * np.ptp(chosen))]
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
    for places in (places for places in (0, 1) if (numbers == numbers.round(places)).all() and high - low >= 1):
        # Bins that hold unequal numbers of rounded values would show a false comb.
        unit = 10**places
        width = np.ceil((high - low) * unit / _BINS)
        edges = np.arange(np.ceil(low * unit) - 0.5, high * unit + width, width) / unit
        break
    return {"left": edges[:-1], "right": edges[1:], "count": np.histogram(numbers, edges)[0].astype(float)}
