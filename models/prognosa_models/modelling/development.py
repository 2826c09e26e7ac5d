"""Carry out a recipe on a data set."""

from dataclasses import dataclass, replace

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.fitting import Fitting, fit_cohort, solution_at
from prognosa_models.modelling.learning import Learner, Learnt, whiten_by_block
from prognosa_models.modelling.recipe import PENALISED, Recipe
from prognosa_models.modelling.resampled import Repeater
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.regression import NotEstimable


@dataclass(frozen=True, eq=False)
class Development:
    candidates: Cohort
    """With every term of the recipe."""
    learnt: Learnt | None
    """What the data chose, where the recipe leaves them a choice."""
    fitting: Fitting

    @property
    def recipe(self) -> Recipe:
        return self.candidates.recipe

    @property
    def cohort(self) -> Cohort:
        """With the terms of the final model."""
        return self.fitting.cohort

    @property
    def model(self) -> FittedModel:
        return self.fitting.model


def develop(recipe: Recipe, data: Dataset, progress: Progress = silent) -> Development:
    candidates = cohort = select_cohort(recipe, data, part(progress, 0, 0.15))
    if not candidates.terms:
        raise InputError("Tick at least one predictor.").about("terms")
    learnt, fitted = None, 0.2 if recipe.shrinkage else 1
    if candidates.alternatives or recipe.method not in ("likelihood", "firth"):
        learnt = _learn(candidates, part(progress, 0.15, 0.8 * fitted))
        cohort = chosen_forms(candidates, learnt).only(learnt.kept)
    if learnt and recipe.method in PENALISED:
        whitened = whiten_by_block(cohort, part(progress, 0.8, 1))
        solution = solution_at(cohort, whitened.z, np.concatenate(learnt.coefficients))
        fitting = Fitting(cohort, whitened, whitened.transform * cohort.scale, solution, penalised=True)
    else:
        fitting = fit_cohort(cohort, part(progress, 0.15, fitted), firth=recipe.method == "firth")
    if recipe.shrinkage:
        fitting = replace(fitting, shrinkage=Repeater(candidates, fitting).shrinkage(part(progress, fitted, 1)))
        if not fitting.shrinkage:
            raise InputError(
                "The bootstrap finds no signal at all, so shrinkage would leave nothing of the model."
            ).about("shrinkage")
    return Development(candidates, learnt, fitting)


def chosen_forms(candidates: Cohort, learnt: Learnt) -> Cohort:
    design = candidates.design
    for at, form in learnt.forms.items():
        design = design.with_term(at, candidates.alternatives[at][form])
    return candidates.with_design(design)


def _learn(candidates: Cohort, progress: Progress) -> Learnt:
    try:
        learnt = Learner(candidates).learn(np.ones(len(candidates)), progress)
    except NotEstimable:
        # The plain fit names what is wrong.
        fit_cohort(candidates, part(progress, 1, 1))
        raise InputError("The fit did not converge. Simplify the model, or use a larger penalty.").about(
            "terms"
        ) from None
    if not learnt.kept:
        raise InputError(
            "This method keeps no predictor: none improves the model enough. Keep some by choice, or use the "
            "standard method."
        ).about("method")
    return learnt
