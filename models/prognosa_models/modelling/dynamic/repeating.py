"""The rows on which a dynamic model is judged, and its refits to resampled patients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.development import DynamicDevelopment, plain_recipe
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.model import DynamicModel, Windows, window_hazards
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, LandmarkRecipe
from prognosa_models.modelling.dynamic.stacking import Stack, stack_landmarks
from prognosa_models.modelling.faults import culprits
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.resampled import Fault
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.measures.sample import Predicted
from prognosa_models.stats.refitting import Refitter
from prognosa_models.stats.resampling import batch_size


@dataclass(frozen=True, eq=False)
class Landmarked(Cohort):
    """A row for each patient at each landmark, its stratum, with time counted from there and cut at the window.

    `rows` are positions in the table of patients, and each patient is a cluster.
    """

    landmark: Floats
    window: float
    predictors: Dataset

    @staticmethod
    def of(model: DynamicModel, recipe: DynamicRecipe, history: History, stack: Stack) -> Landmarked:
        """The recipe, the history and the stack may be those of new patients."""
        window, order = model.window, np.lexsort((stack.stop, stack.start))
        patient, start, event = stack.patient[order], stack.start[order], stack.event[order]
        follow_up = FollowUp.of(
            np.minimum(stack.stop[order] - start, window),
            event,
            None,
            np.searchsorted(np.unique(start), start),
            None,
            None if stack.competing is None else stack.competing[order],
        )
        return Landmarked(
            recipe=plain_recipe(recipe, time=recipe.time, event=recipe.event, cluster=recipe.id),
            outcome=model.fits[0].outcome,
            rows=patient,
            follow_up=follow_up,
            response=event.astype(float),
            design=model.fits[0].design,
            values=(),
            alternatives={},
            offset=np.zeros(len(order)),
            cluster=np.unique(history.patients[recipe.roles["id"]].values[patient], return_inverse=True)[1],
            strata=None,
            rows_in_data=history.patients.rows,
            missing={},
            landmark=start,
            window=window,
            predictors=stack.predictors.take(order),
        )

    def take(self, chosen: Flags) -> Landmarked:
        some = super().take(chosen)
        assert isinstance(some, Landmarked)
        return replace(some, landmark=self.landmark[chosen], predictors=self.predictors.take(np.flatnonzero(chosen)))

    @property
    def patients(self) -> int:
        return len(np.unique(self.rows))

    @property
    def effective_size(self) -> int:
        return len(np.unique(self.rows[self.follow_up.event]))

    def forecast(self, model: DynamicModel) -> Forecast:
        return Forecast.constant(Predicted.of_hazards(model.hazards(self.predictors, self.landmark)[None]))


def own_landmarks(development: DynamicDevelopment, progress: Progress) -> Landmarked:
    recipe, history = development.recipe, development.history
    stack = development.stack if isinstance(recipe, LandmarkRecipe) else stack_landmarks(recipe, history, progress)
    return Landmarked.of(development.model, recipe, history, stack)


@dataclass(frozen=True, eq=False)
class DynamicRepeater:
    """As `Repeater`. A model is given by its cumulative hazard over the window, for each of the candidates' rows."""

    development: DynamicDevelopment
    candidates: Landmarked

    @cached_property
    def _parts(self) -> list[tuple[list[Windows], Floats, list[Refitter]]]:
        """For each fit: its causes, their rows whitened, and a refitter for each."""
        parts = []
        for causes, x in self.development.model.columns(self.candidates.predictors, self.candidates.landmark):
            fits = [*map(self.development.fit_of, causes)]
            parts.append((causes, x @ fits[0].whitened.transform, [fit.refitter for fit in fits]))
        return parts

    def batch_size(self) -> int:
        """Larger than for one landmark, since each batch pays for measuring at all of them."""
        rows = len(self.candidates) + len(self.development.cohort)
        return max(batch_size(rows), min(1_000_000 // rows, 100))

    @cached_property
    def own(self) -> Floats:
        return self.development.model.hazards(self.candidates.predictors, self.candidates.landmark)[None]

    def refit(self, counts: Floats, progress: Progress) -> tuple[Floats, dict[int, Fault]]:
        """A patient who is judged at no landmark, and so is never drawn, counts once."""
        patients, hazards, faults = np.ones((len(counts), self.candidates.rows_in_data)), np.empty(counts.shape), {}
        patients[:, self.candidates.rows] = counts
        for causes, rows, refitters in self._parts:
            etas, baselines = [], []
            for fit, refitter in zip(map(self.development.fit_of, causes), refitters, strict=True):
                likelihood, z = fit.cohort.likelihood, fit.whitened.z
                assert isinstance(likelihood, CoxLikelihood)
                drawn = patients.take(self.development.stack.patient[fit.cohort.rows], axis=1)
                eta, failures = refitter.refit(drawn, progress)
                eta[[*failures]] = fit.eta
                etas.append(eta @ z / len(z) @ rows.T)
                baselines.append(likelihood.cumulative_hazards(eta, drawn))
                for at, failure in failures.items():
                    blocks = culprits(fit.cohort, failure.failure, fit.transform @ failure.direction)
                    faults[at] = Fault(failure.failure, tuple(block.id for block in blocks))
            hazards[:, causes[0].rows] = window_hazards(causes, etas, baselines, self.candidates.window)
        return hazards, faults

    def forecast(self, models: Floats, counts: Floats, progress: Progress, rows: Indices | None = None) -> Forecast:
        return Forecast.constant(Predicted.of_hazards(models if rows is None else models.take(rows, axis=1)))
