"""Say which variables stand in the way of an estimate, and what to do about it."""

import numpy as np

from prognosa_models.messages import InputError, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.regression import Failure


def culprits(cohort: Cohort, failure: Failure, coefficients: Floats) -> list[int]:
    """The terms that make up a direction in the space of the coefficients."""
    # A few thousand rows give each part's spread, and the extremes keep a rare level in sight.
    spreads = np.zeros(len(cohort.terms))
    for at, (term, values, columns) in enumerate(zip(cohort.terms, cohort.values, cohort.slices, strict=True)):
        if term.levels:
            sample = np.arange(len(term.levels), dtype=float)
        else:
            sample = np.append(values[:: 1 + len(values) // 2000], term.observed)
        spreads[at] = np.ptp(term.basis(sample) @ coefficients[columns])
    share = 1e-3 if failure == "collinear" else 0.3
    return np.flatnonzero((spreads >= share * spreads.max()) & (spreads > 0)).tolist()


def refusal(cohort: Cohort, failure: Failure, coefficients: Floats) -> InputError:
    found = culprits(cohort, failure, coefficients)
    names = [cohort.terms[at].title for at in found]
    if failure == "no_events":
        return InputError("No patient has the event while another is still at risk, so nothing can be estimated.")
    if failure == "collinear" and len(found) > 1:
        return InputError(
            "These predictors carry the same information (collinearity): {names}. Remove one of them.", names=names
        )
    if failure == "collinear":
        return InputError(
            "The effect of “{names}” cannot be estimated: it does not vary enough among patients at risk together. "
            "Use fewer knots or levels, or remove it.",
            names=names,
        )
    if failure == "not_converged":
        return InputError(
            "The fit did not converge. The unsettled predictors are: {names}. Check them for extreme values, or "
            "simplify them.",
            names=names,
        )
    if len(found) == 1 and (levels := _separated_levels(cohort, found[0], coefficients)):
        return InputError(
            "“{names}” has no finite estimate (separation) for {levels}. Merge that level with another, or remove the "
            "variable.",
            names=names,
            levels=levels,
        )
    return InputError(
        "These predictors foretell the outcome perfectly for some patients (separation), so their estimates are "
        "infinite: {names}. Check that none is a consequence of the outcome; then simplify or remove them.",
        names=names,
    )


def _separated_levels(cohort: Cohort, at: int, coefficients: Floats) -> list[object]:
    term = cohort.terms[at]
    present, codes, sizes = np.unique(cohort.values[at], return_inverse=True, return_counts=True)
    if not term.levels and len(present) > 2:
        return []
    effects = term.basis(present) @ coefficients[cohort.slices[at]]
    events = np.bincount(codes, cohort.follow_up.event).astype(int)
    apart = np.abs(effects - effects[np.lexsort((sizes, events > 0))[-1]])
    return [
        msg(
            "level {level} ({events} among {patients})",
            level=term.levels[int(present[level])] if term.levels else present[level],
            events=plural("{n} event", "{n} events", int(events[level])),
            patients=plural("{n} patient", "{n} patients", int(sizes[level])),
        )
        for level in np.flatnonzero(apart > 0.3 * apart.max())
    ]
