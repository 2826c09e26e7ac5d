"""Repeat a recipe on resamples of its cohort, and measure the models that come out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.faults import culprits
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.modelling.learning import Learner
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.glm import LinearLikelihood
from prognosa_models.stats.optimism import EventJudge, Judge, LinearJudge, VaryingJudge
from prognosa_models.stats.refitting import Refitter, calibration_slopes
from prognosa_models.stats.regression import Failure, NotEstimable
from prognosa_models.stats.resampling import batch_size, bootstrap_counts, in_batches, nested_counts

# The shrinkage of each resample rests on this many of its own. Its noise averages out over the resamples.
NESTED_RESAMPLES = 20
_SLOW_BATCH = 4


Reason = Failure | Literal["empty"]


class Fault(NamedTuple):
    failure: Reason
    blocks: tuple[str, ...]
    """The ids of those at fault, where that is known."""


@dataclass(frozen=True, eq=False)
class Optimism:
    """Columns follow `measures`. Rows are the usable resamples, judged on themselves and on the original sample."""

    measures: tuple[str, ...]
    apparent: Floats
    training: Floats
    test: Floats
    faults: list[Fault]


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

    @cached_property
    def _refitter(self) -> Refitter:
        full = self.full
        return Refitter.of(full.cohort.likelihood, full.whitened.z, full.cohort.working_offset, full.solution)

    @cached_property
    def _slope_information(self) -> float:
        solution = self.full.solution
        return float(solution.coefficients @ solution.information @ solution.coefficients)

    def _batch_size(self, nested: bool) -> int:
        slow = nested or chooses(self.candidates) or self.full.varying
        return min(batch_size(len(self.candidates)), _SLOW_BATCH if slow else 1000)

    def _refit(self, counts: Floats, progress: Progress) -> tuple[Floats, Floats, list[Fault]]:
        """Before shrinkage: the usable samples' models, as their judge takes them; their counts; the others' faults."""
        full, plain = self.full, not chooses(self.candidates)
        if plain and not full.varying:
            models, failures = self._refitter.refit(counts, progress)
        else:
            models, failures = np.zeros((len(counts), full.varying.size if full.varying else counts.shape[1])), {}
            for at, sample in enumerate(counts):
                try:
                    if full.varying:
                        models[at] = full.varying.maximise(sample, progress, full.solution.coefficients).coefficients
                    else:
                        models[at] = self._learner.learn(sample, progress).predictor
                except NotEstimable as failure:
                    failures[at] = failure
        if not failures:
            return models, counts, []
        faults = [Fault(failure.failure, self._blamed(failure, plain)) for failure in failures.values()]
        return np.delete(models, [*failures], axis=0), np.delete(counts, [*failures], axis=0), faults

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
        cohort, predictors = self.candidates, self._refit(drawn, progress)[0]
        sample = np.tile(counts, (len(predictors), 1))
        return calibration_slopes(
            cohort.likelihood, predictors, cohort.working_offset, sample, self._slope_information, progress
        )

    def shrinkage(self, progress: Progress) -> float:
        """The mean calibration slope of the recipe's bootstrap models in the original sample, kept within 0 to 1."""
        cohort, recipe = self.candidates, self.candidates.recipe

        def batch(which: range, check: Progress) -> Floats:
            return self._slopes(bootstrap_counts(recipe.seed, which, cohort.units), np.ones(len(cohort)), check)

        return _factor(np.concatenate(in_batches(batch, recipe.resamples, self._batch_size(nested=False), progress)))

    def _nested_shrinkage(self, counts: Floats, progress: Progress) -> float:
        cohort, size = self.candidates, batch_size(len(counts))
        ranges = (range(NESTED_RESAMPLES)[at : at + size] for at in range(0, NESTED_RESAMPLES, size))
        draws = (nested_counts(cohort.recipe.seed, which, cohort.units, counts) for which in ranges)
        return _factor(np.concatenate([self._slopes(drawn, counts, progress) for drawn in draws]))

    def _judge(self) -> Judge:
        cohort, recipe = self.full.cohort, self.candidates.recipe
        if self.full.varying:
            return VaryingJudge(self.full.varying, cohort.likelihood)
        unshrunk = recipe.method in ("likelihood", "backward") and not recipe.shrinkage
        if isinstance(cohort.likelihood, LinearLikelihood):
            return LinearJudge(cohort.likelihood, cohort.working_offset, self._slope_information, unshrunk)
        return EventJudge(cohort.likelihood, cohort.working_offset, self._slope_information, unshrunk, cohort.pairs)

    def optimism(self, draw: Callable[[range], Floats], resamples: int, progress: Progress) -> Optimism:
        full, judge, shrunk = self.full, self._judge(), self.candidates.recipe.shrinkage

        def batch(which: range, check: Progress) -> tuple[Floats, Floats, list[Fault]]:
            models, counts, faults = self._refit(draw(which), check)
            if shrunk:
                models *= np.array([self._nested_shrinkage(sample, check) for sample in counts])[:, None]
            training, test = judge(models, counts, check)
            # A model without predictors is never reported, so it must not stand in for one that is. Counting it, with
            # its optimism of zero, would flatter a model that was lucky to keep any.
            usable = np.isfinite(training + test).all(axis=1)
            faults += [Fault("separated" if model.any() else "empty", ()) for model in models[~usable]]
            return training[usable], test[usable], faults

        own = full.solution.coefficients if full.varying else full.eta - full.cohort.working_offset
        progress(0)
        apparent = judge(own[None], np.ones((1, len(full.cohort))), lambda _: progress(0))[0][0]
        training, test, faults = zip(*in_batches(batch, resamples, self._batch_size(shrunk), progress), strict=True)
        return Optimism(
            judge.measures, apparent, np.vstack(training), np.vstack(test), [f for some in faults for f in some]
        )


def _factor(slopes: Floats) -> float:
    known = slopes[np.isfinite(slopes)]
    return float(np.clip(known.mean(), 0, 1)) if len(known) else 0.0
