"""Carry out a recipe on a data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.fitting import Fitting, fit_cohort, solution_at
from prognosa_models.modelling.imputing import imputed
from prognosa_models.modelling.learning import Learner, Learnt, chosen_forms, whiten_by_block
from prognosa_models.modelling.pooled import Pooled, fit_any
from prognosa_models.modelling.recipe import PENALISED, Recipe
from prognosa_models.modelling.resampled import Repeater
from prognosa_models.modelling.resampled_imputing import repeater_of
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.regression import NotEstimable
from prognosa_models.stats.resampling import in_batches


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
    def repeater(self) -> Repeater:
        return repeater_of(self.candidates, self.fitting)

    @property
    def model(self) -> FittedModel:
        return self.fitting.model


def develop(recipe: Recipe, data: Dataset, progress: Progress = silent) -> Development:
    candidates = select_cohort(recipe, data, part(progress, 0, 0.15))
    if not candidates.terms:
        raise InputError("Tick at least one predictor.").about("terms")
    fitted = 0.2 if recipe.shrinkage else 1
    if candidates.gaps:
        candidates = imputed(candidates, part(progress, 0.15, 0.7 * fitted + 0.03))
        learnt, fitting = _pooled(candidates, part(progress, 0.7 * fitted + 0.03, fitted))
    else:
        learnt = _learn(candidates, part(progress, 0.15, 0.8 * fitted)) if _chooses(candidates) else None
        cohort = chosen_forms(candidates, learnt).only(learnt.kept) if learnt else candidates
        if learnt and recipe.method in PENALISED:
            fitting = _penalised(cohort, learnt.coefficients, part(progress, 0.8, 1))
        else:
            fitting = fit_cohort(cohort, part(progress, 0.15, fitted), firth=recipe.method == "firth")
    if recipe.shrinkage:
        fitting = fitting.shrunk(repeater_of(candidates, fitting).shrinkage(part(progress, fitted, 1)))
        if not fitting.shrinkage:
            raise InputError(
                "The bootstrap finds no signal at all, so shrinkage would leave nothing of the model."
            ).about("shrinkage")
    # What cannot be estimated is refused now, and not at the first prediction.
    _ = fitting.rival
    return Development(candidates, learnt, fitting)


def _chooses(candidates: Cohort) -> bool:
    return bool(candidates.alternatives) or candidates.recipe.method not in ("likelihood", "firth")


def _penalised(cohort: Cohort, coefficients: Sequence[Floats], progress: Progress = silent) -> Fitting:
    whitened = whiten_by_block(cohort, progress)
    solution = solution_at(cohort, whitened.z, np.concatenate(coefficients))
    return Fitting(cohort, whitened, whitened.transform * cohort.scale, solution, penalised=True)


def _pooled(candidates: Cohort, progress: Progress) -> tuple[Learnt | None, Fitting]:
    """Forms go by their mean AIC. Elimination keeps what half of the imputations keep. Penalised fits are averaged."""
    recipe, count, cohort = candidates.recipe, candidates.recipe.imputations, candidates
    if not _chooses(candidates):
        return None, fit_any(candidates, progress)

    def each(whole: Cohort, stage: Progress) -> list[Learnt]:
        return in_batches(
            lambda at, check: _learn(whole.imputation(at[0]), check, some=False), count, 1, len(whole), stage
        )

    learnt = Learnt({}, {}, [*range(len(cohort.design.blocks))], [], np.empty(0), [])
    if candidates.alternatives:
        plain = replace(candidates, recipe=recipe.model_copy(update={"method": "likelihood"}))
        found = each(plain, part(progress, 0, 0.4))
        aics = {at: np.mean([one.aics[at] for one in found], axis=0) for at in candidates.alternatives}
        forms = {at: int(np.argmin(np.nan_to_num(own, nan=np.inf))) for at, own in aics.items()}
        learnt = replace(learnt, forms=forms, aics={at: own.tolist() for at, own in aics.items()})
        cohort = chosen_forms(candidates, learnt)
    if recipe.method == "likelihood":
        return learnt, fit_any(cohort, part(progress, 0.4, 1))
    found, blocks = each(cohort, part(progress, 0.4, 0.9)), cohort.design.blocks
    shares = np.mean([np.isin(range(len(blocks)), one.kept) for one in found], axis=0)
    kept = np.flatnonzero(shares > 0 if recipe.method in PENALISED else shares >= 0.5).tolist()
    learnt = _keeping_some(replace(learnt, kept=kept, shares=shares))
    final = cohort.only(kept)
    if recipe.method == "backward":
        return learnt, fit_any(final, part(progress, 0.9, 1))

    def fit(at: int) -> Fitting:
        own = dict(zip(found[at].kept, found[at].coefficients, strict=True))
        return _penalised(final.imputation(at), [own.get(block, np.zeros(len(blocks[block].names))) for block in kept])

    penalty = float(np.median([one.penalty for one in found]))
    return replace(learnt, penalty=penalty), Pooled.of(final, fit, part(progress, 0.9, 1))


def _learn(candidates: Cohort, progress: Progress, some: bool = True) -> Learnt:
    try:
        learnt = Learner(candidates).learn(np.ones(len(candidates)), progress)
    except NotEstimable:
        # The plain fit names what is wrong.
        fit_cohort(candidates, part(progress, 1, 1))
        raise InputError("The fit did not converge. Simplify the model, or use a larger penalty.").about(
            "terms"
        ) from None
    return _keeping_some(learnt) if some else learnt


def _keeping_some(learnt: Learnt) -> Learnt:
    if not learnt.kept:
        raise InputError(
            "This method keeps no predictor: none improves the model enough. Keep some by choice, or use the "
            "standard method."
        ).about("method")
    return learnt
