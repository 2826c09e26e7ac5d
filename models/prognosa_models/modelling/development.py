"""Fit a recipe to a data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort, design_matrix, select_cohort
from prognosa_models.modelling.faults import refusal
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.concordance import Pairs
from prognosa_models.stats.cox import LARGEST_ETA, CoxLikelihood
from prognosa_models.stats.regression import (
    Collinear,
    NotEstimable,
    Solution,
    Whitened,
    covariance_root,
    maximise,
    whiten,
)

# A copy of a column in another unit, rounded for export, is not exactly collinear but has no usable estimate either.
_LARGEST_INFLATION = 1e6


@dataclass(frozen=True, eq=False)
class Development:
    """A fitted model beside the patients it came from: what diagnostics and internal validation work on."""

    recipe: CoxRecipe
    cohort: Cohort
    likelihood: CoxLikelihood
    design: Whitened
    offset: Floats
    solution: Solution
    root: Floats
    """Of the covariance, in whitened coordinates."""
    inflation: Floats
    model: FittedModel

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.cohort.follow_up)


def develop(recipe: CoxRecipe, data: Dataset, progress: Progress = silent) -> Development:
    cohort = select_cohort(recipe, data, part(progress, 0, 0.2))
    if not cohort.terms:
        raise InputError("Tick at least one predictor.").about("terms")
    follow_up = cohort.follow_up
    likelihood, offset = CoxLikelihood(follow_up, recipe.ties), cohort.offset - cohort.offset.mean()
    try:
        design = whiten(design_matrix(cohort.terms, cohort.values, part(progress, 0.2, 0.3)), part(progress, 0.3, 0.4))
    except Collinear as fault:
        raise refusal(cohort, "collinear", fault.direction).about("terms") from None
    inflation = design.inflation(cohort.slices)
    if inflation.max() > _LARGEST_INFLATION:
        raise refusal(cohort, "collinear", design.weakest_direction(cohort.slices)).about("terms")
    try:
        solution = maximise(likelihood, design.z, offset, np.ones(len(cohort)), part(progress, 0.4, 0.95))
    except NotEstimable as fault:
        raise refusal(cohort, fault.failure, design.transform @ fault.direction).about("terms") from None
    # One patient out of range ranks first or last either way. With more, the baseline hazard would be wrong.
    if (np.abs(solution.eta) > LARGEST_ETA).sum() > 1:
        raise refusal(cohort, "not_converged", design.transform @ solution.coefficients).about("terms")

    scores = None
    if recipe.cluster or recipe.weights:
        cluster = np.arange(len(cohort)) if cohort.cluster is None else cohort.cluster
        scores = likelihood.cluster_scores(design.z, solution.eta, cluster)
    root = covariance_root(solution.information, scores)

    sets = follow_up.risk_sets
    last_rows = np.flatnonzero(np.diff(follow_up.stratum, append=-1))
    strata = None
    if recipe.strata:
        column = data[recipe.strata]
        strata = FixedTerm(variable=column.name, title=column.title, unit="", form="categorical", levels=cohort.strata)
    model = FittedModel(
        cohort.outcome,
        cohort.terms,
        design.transform @ solution.coefficients,
        design.transform @ root,
        design.centre,
        recipe.offset,
        float(cohort.offset.mean()),
        strata,
        Baseline(sets.time, sets.stratum, likelihood.cumulative_hazard(solution.eta), follow_up.time[last_rows]),
    )
    return Development(recipe, cohort, likelihood, design, offset, solution, root, inflation, model)
