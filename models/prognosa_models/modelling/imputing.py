"""Impute the missing predictors of a cohort, or of patients who are only to be scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.gaps import require_donors
from prognosa_models.modelling.recipe import ITERATIONS
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.imputation import Chain
from prognosa_models.stats.resampling import canonical_units, in_batches

_MOST_STRATA, _ROWS_PER_PRODUCT = 50, 30


def _outcome_blocks(cohort: Cohort, counts: Floats) -> list[Floats]:
    """For follow-up, the indicator of each kind of event, and then its Nelson-Aalen hazard (White and Royston 2009)."""
    if cohort.recipe.kind != "cox":
        return [cohort.response[:, None]]

    def hazard(follow_up: FollowUp) -> Floats:
        total = CoxLikelihood(follow_up, "breslow").cumulative_hazard(np.zeros(len(counts)), counts)
        return total[follow_up.risk_sets.leave] - total[follow_up.risk_sets.enter]

    own = cohort.follow_up
    causes = [own] if own.competing is None else [own, own.other_cause]
    return [np.column_stack([each.event * 1.0 for each in causes]), np.column_stack([*map(hazard, causes)])]


def has_hazard_products(cohort: Cohort) -> bool:
    causes = 1 + (cohort.follow_up.competing is not None)
    return cohort.recipe.kind == "cox" and len(cohort) >= _ROWS_PER_PRODUCT * cohort.design.size * causes


def _pairs(cohort: Cohort, outcome: Sequence[Floats]) -> list[tuple[int, int]]:
    """The blocks whose products help to impute. The outcome's blocks come after the terms'."""
    terms, interactions = len(cohort.terms), cohort.design.interactions
    # Where two predictors interact, what the outcome says about one depends on the other.
    pairs = {(at, terms + block) for pair in interactions for at in pair for block in range(len(outcome))}
    # So does what the time survived says, in any model. Without that, a strong effect comes out a tenth too weak.
    if has_hazard_products(cohort):
        pairs |= {(at, terms + 1) for at in range(terms)}
    return [*interactions, *sorted(pairs)]


def _chain(
    terms: Sequence[FixedTerm],
    values: Sequence[Floats],
    others: Sequence[Floats],
    pairs: Sequence[tuple[int, int]],
    order: Indices,
) -> Chain:
    blocks = [*(term.basis(own[order]) for term, own in zip(terms, values, strict=True)), *(x[order] for x in others)]
    lacking = [*(np.isnan(own[order]) for own in values), *(np.isnan(x[order, 0]) for x in others)]
    return Chain([np.nan_to_num(block) for block in blocks], lacking, pairs)


def _drawn(
    chain: Chain,
    values: Sequence[Floats],
    order: Indices,
    counts: Floats,
    iterations: int,
    seed: Sequence[int],
    progress: Progress,
) -> list[Floats]:
    found, completed = chain.donors(counts[order], iterations, np.random.default_rng(seed), progress), [*values]
    for at in found.keys() & range(len(values)):
        completed[at] = values[at].copy()
        completed[at][order[found[at][0]]] = values[at][order[found[at][1]]]
    return completed


def _order(values: Sequence[Floats], *first: Floats) -> Indices:
    """By value, so that a seed gives each patient the same draws whatever the order of the file."""
    return np.argsort(canonical_units(*first, *(np.nan_to_num(own, nan=np.inf) for own in values)))


@dataclass(frozen=True, eq=False)
class Imputer:
    """For a cohort with gaps, and for any sample of it."""

    cohort: Cohort
    values: Sequence[Floats]
    order: Indices

    @staticmethod
    def of(cohort: Cohort) -> Imputer:
        assert cohort.gaps
        values = [
            np.where(cohort.gaps.lacking.get(term.variable, False), np.nan, own)
            for term, own in zip(cohort.terms, cohort.values, strict=True)
        ]
        follow_up, more = cohort.follow_up, (column for x in cohort.gaps.auxiliary for column in x.T)
        roles = (follow_up.stratum, follow_up.entry, follow_up.competing, follow_up.weight, cohort.offset)
        rest = [follow_up.time, cohort.response, *(own.astype(float) for own in roles if own is not None)]
        return Imputer(cohort, values, _order([*values, *more, *rest]))

    def of_sample(self, counts: Floats) -> Callable[[Sequence[int], Progress], Cohort]:
        """What draws an imputation, given a seed. Patients outside the sample have no part in it, and their own gaps
        get values that mean nothing."""
        cohort, stratum = self.cohort, self.cohort.follow_up.stratum
        assert cohort.gaps
        known = [own[:, None] for own in (cohort.offset, cohort.follow_up.weight) if np.ptp(own)]
        if 0 < stratum.max() < _MOST_STRATA:
            known.append((stratum[:, None] == np.arange(stratum.max())).astype(float))
        outcome = _outcome_blocks(cohort, counts)
        order, recipe = self.order[counts[self.order] > 0], cohort.recipe
        chain = _chain(
            cohort.terms, self.values, [*outcome, *known, *cohort.gaps.auxiliary], _pairs(cohort, outcome), order
        )

        def draw(seed: Sequence[int], progress: Progress) -> Cohort:
            values = _drawn(
                chain, self._with_stand_ins, order, counts, recipe.iterations, (recipe.seed, *seed), progress
            )
            return replace(cohort, values=tuple(values), gaps=None)

        return draw

    @cached_property
    def _with_stand_ins(self) -> list[Floats]:
        """Spread as the observed values are, because a penalty takes each column's scale from all rows."""
        filled = [own.copy() for own in self.values]
        for own in filled:
            rows, known = self.order[np.isnan(own[self.order])], np.sort(own[~np.isnan(own)])
            own[rows] = np.random.default_rng(0).choice(known, len(rows))
        return filled


def imputed(cohort: Cohort, progress: Progress) -> Cohort:
    """With the recipe's imputations drawn, and the first of them as its values."""
    assert cohort.gaps
    completed, lacking = Imputer.of(cohort).of_sample(np.ones(len(cohort))), cohort.gaps.lacking

    def draw(which: range, check: Progress) -> dict[str, Floats]:
        values = completed(which, check).values
        return {
            t.variable: own[lacking[t.variable]]
            for t, own in zip(cohort.terms, values, strict=True)
            if t.variable in lacking
        }

    found = in_batches(draw, cohort.recipe.imputations, 1, len(cohort), progress)
    gaps = replace(cohort.gaps, draws={name: np.array([each[name] for each in found]) for name in lacking})
    return replace(replace(cohort, gaps=gaps).imputation(0), gaps=gaps)


def mean_rows(
    design: Design,
    values: Sequence[Floats],
    imputations: int,
    seed: int,
    progress: Progress,
    matrix: Callable[[Sequence[Indices]], Floats] | None = None,
) -> Floats:
    """The design's matrix, averaged over imputations that use these patients' predictors and nothing else. Another
    `matrix` is told, for each term, from which rows to take the values."""
    for term, own in zip(design.terms, values, strict=True):
        require_donors(term.variable, int((~np.isnan(own)).sum()), len(own))
    matrix = matrix or (lambda sources: design.matrix([own[at] for own, at in zip(values, sources, strict=True)]))
    order, counts, rows = _order(values), np.ones(len(values[0])), np.isnan(sum(values))
    chain = _chain(design.terms, values, (), design.interactions, order)
    places = [np.arange(len(counts), dtype=float)] * len(values)

    def draw(which: range, check: Progress) -> list[Indices]:
        drawn = _drawn(chain, places, order, counts, ITERATIONS, (seed, *which), check)
        return [own[rows].astype(np.intp) for own in drawn]

    total = matrix([np.arange(len(counts))] * len(values))
    total[rows] = sum(map(matrix, in_batches(draw, imputations, 1, len(rows), progress))) / imputations
    return total
