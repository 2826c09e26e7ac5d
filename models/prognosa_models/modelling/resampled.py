"""Repeat a recipe on resamples of its cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.faults import culprits
from prognosa_models.modelling.fitted import Baseline
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.modelling.forecast import Forecast, cause_specific, proportional_hazards
from prognosa_models.modelling.learning import Learner
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.measures.sample import Predicted
from prognosa_models.stats.refitting import separate_fits
from prognosa_models.stats.regression import Failure, NotEstimable
from prognosa_models.stats.resampling import batch_size, bootstrap_counts, in_batches, nested_counts

# The shrinkage of each resample rests on this many of its own. Its noise averages out over the resamples.
NESTED_RESAMPLES = 20
_SLOW_BATCH = 4


Reason = Failure | Literal["empty", "short"]


class Fault(NamedTuple):
    failure: Reason
    blocks: tuple[str, ...]
    """The ids of those at fault, where that is known."""


def chooses(cohort: Cohort) -> bool:
    """Whether the recipe is more than one maximum-likelihood fit of given columns."""
    return cohort.recipe.method != "likelihood" or bool(cohort.alternatives)


@dataclass(frozen=True, eq=False)
class Repeater:
    candidates: Cohort
    full: Fitting

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.candidates)

    def batch_size(self, shrunk: bool = True) -> int:
        slow = (shrunk and self.candidates.recipe.shrinkage) or chooses(self.candidates) or self.full.varying
        return min(batch_size(len(self.candidates)), _SLOW_BATCH if slow else 1000)

    @property
    def own(self) -> Floats:
        """The full fit, as `refit` gives models."""
        full = self.full
        if full.varying:
            return full.solution.coefficients[None]
        return np.concatenate([fit.eta - full.cohort.working_offset for fit in (full, full.rival) if fit])[None]

    def predictors(self, models: Floats) -> tuple[Sequence[Floats], Sequence[Floats]]:
        """For each cause, the linear predictors that were fitted, and those by which patients are scored."""
        each = np.hsplit(models, 1 + bool(self.full.rival))
        return each, each

    def refit(self, counts: Floats, progress: Progress, shrunk: bool = True) -> tuple[Floats, dict[int, Fault]]:
        """Each sample's model: its linear predictor for every row and each cause or, where effects vary over time,
        its coefficients. That of a sample with a fault means nothing."""
        models, faults = self._unshrunk(counts, progress)
        for at in range(len(counts)) if shrunk and self.candidates.recipe.shrinkage else ():
            models[at] *= 0 if at in faults else self._nested_shrinkage(counts[at], progress)
        return models, faults

    def _unshrunk(self, counts: Floats, progress: Progress) -> tuple[Floats, dict[int, Fault]]:
        full, plain = self.full, not chooses(self.candidates)
        if plain and not full.varying:
            models, failures = full.refitter.refit(counts, progress)
            if full.rival:
                others, more = full.rival.refitter.refit(counts, progress)
                models, failures = np.hstack([models, others]), more | failures
        else:
            models, failures = np.zeros((len(counts), self.own.shape[1])), {}
            for at, sample in enumerate(counts):
                try:
                    if full.varying:
                        models[at] = full.varying.maximise(sample, progress, full.solution.coefficients).coefficients
                    else:
                        models[at] = self._learner.learn(sample, progress).predictor
                except NotEstimable as failure:
                    failures[at] = failure
        return models, {at: Fault(failure.failure, self._blamed(failure, plain)) for at, failure in failures.items()}

    def forecast(self, models: Floats, counts: Floats, progress: Progress, rows: Indices | None = None) -> Forecast:
        """For some rows or all, each model with the intercept or the baseline hazard of its own sample."""
        cohort, baseline, varying = self.full.cohort, self.full.model.baseline, self.full.varying
        likelihood, kind, chosen = cohort.likelihood, cohort.recipe.kind, slice(None) if rows is None else rows
        if varying and isinstance(baseline, Baseline):
            each = [varying.hazards(*pair, chosen, progress) for pair in zip(models, counts, strict=True)]
            return Forecast(
                lambda at: Predicted.of_hazards(np.array([h(baseline.steps_to(at or 0)) for h in each])), False
            )
        (whole, *other), scoring = ([each + cohort.working_offset for each in own] for own in self.predictors(models))
        eta, *competing = (np.ascontiguousarray(each[:, chosen]) for each in scoring)
        if not isinstance(likelihood, CoxLikelihood):
            eta = eta + likelihood.solved(whole, counts)[0][:, None]
            eta = cohort.response.mean() + cohort.scale * eta if kind == "linear" else eta
            return Forecast.constant(Predicted.of_linear(kind, eta))
        assert isinstance(baseline, Baseline)
        hazards, strata = likelihood.cumulative_hazards(whole, counts), cohort.strata is not None
        if rival := self.full.rival:
            assert isinstance(rival.cohort.likelihood, CoxLikelihood) and isinstance(rival.model.baseline, Baseline)
            both = hazards, rival.cohort.likelihood.cumulative_hazards(other[0], counts)
            return cause_specific(
                (baseline, rival.model.baseline), (eta, *competing), both, cohort.follow_up.stratum[chosen]
            )
        stratum = cohort.follow_up.stratum[chosen] if strata else [0]
        return proportional_hazards(eta, lambda at: hazards.take(baseline.slots(at)[stratum], axis=1), strata)

    def _blamed(self, failure: NotEstimable, plain: bool) -> tuple[str, ...]:
        cohort, direction = self.candidates, np.abs(failure.direction)
        if plain:
            return tuple(
                block.id for block in culprits(cohort, failure.failure, self.full.transform @ failure.direction)
            )
        if cohort.alternatives or len(direction) < cohort.design.size:
            return ()
        return tuple(
            block.id for block in cohort.design.blocks if direction[block.columns].max() > 0.3 * direction.max()
        )

    def _slopes(self, drawn: Floats, counts: Floats, progress: Progress) -> Floats:
        """Of the models of some resamples, in the sample that they were drawn from."""
        cohort, (models, faults) = self.candidates, self.refit(drawn, progress, shrunk=False)
        x = np.delete(self.predictors(models)[1][0], [*faults], axis=0)[:, None]
        return separate_fits(cohort.likelihood, x, cohort.working_offset, np.tile(counts, (len(x), 1)), progress)[:, 0]

    def shrinkage(self, progress: Progress) -> float:
        """The mean calibration slope of the recipe's bootstrap models in the original sample, kept within 0 to 1."""
        cohort, recipe = self.candidates, self.candidates.recipe

        def batch(which: range, check: Progress) -> Floats:
            return self._slopes(bootstrap_counts(recipe.seed, which, cohort.units()), np.ones(len(cohort)), check)

        size = self.batch_size(shrunk=False)
        return _factor(np.concatenate(in_batches(batch, recipe.resamples, size, len(cohort), progress)))

    def _nested_shrinkage(self, counts: Floats, progress: Progress) -> float:
        cohort, size = self.candidates, batch_size(len(counts))
        ranges = (range(NESTED_RESAMPLES)[at : at + size] for at in range(0, NESTED_RESAMPLES, size))
        draws = (nested_counts(cohort.recipe.seed, which, cohort.units(), counts) for which in ranges)
        return _factor(np.concatenate([self._slopes(drawn, counts, progress) for drawn in draws]))


def _factor(slopes: Floats) -> float:
    known = slopes[np.isfinite(slopes)]
    return float(np.clip(known.mean(), 0, 1)) if len(known) else 0.0
