"""Fit a dynamic model, which is a Cox model of stacked rows, and give its risks for the next window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.messages import InputError, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.design import LandmarkDesign, Shape
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.model import DynamicModel, Windows
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, LandmarkRecipe, TimeDependentRecipe
from prognosa_models.modelling.dynamic.stacking import Stack, stack_intervals, stack_landmarks
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import TIME_TOLERANCE

# No column of a user's can have these names.
_START, _STOP, _EVENT, _PATIENT, _WEIGHT = (f"\0{name}" for name in ("start", "stop", "event", "patient", "weight"))


def fitting_rows(recipe: DynamicRecipe, history: History, progress: Progress) -> Stack:
    return (
        stack_intervals(recipe, history, progress)
        if isinstance(recipe, TimeDependentRecipe)
        else stack_landmarks(recipe, history, progress)
    )


def kernel_weights(stack: Stack, bandwidth: float) -> Floats:
    """Gaussian, and never quite 0."""
    return np.exp(-np.minimum((stack.age / bandwidth) ** 2 / 2, 25))


def as_cox(recipe: DynamicRecipe, history: History, stack: Stack) -> tuple[CoxRecipe, Dataset]:
    """The ordinary model that it comes to, leaving aside what changes with the landmark."""
    ids = history.patients[recipe.roles["id"]]
    numbers = {_START: stack.start, _STOP: stack.stop, _PATIENT: ids.values[stack.patient].astype(float)}
    roles = {"entry": _START}
    if isinstance(recipe, LandmarkRecipe):
        roles = {"entry" if recipe.baseline == "smooth" else "strata": _START, "cluster": _PATIENT}
        if recipe.bandwidth:
            numbers[_WEIGHT], roles["weights"] = kernel_weights(stack, recipe.bandwidth), _WEIGHT
    columns = {name: Column(name, "continuous", values) for name, values in numbers.items()}
    columns[_EVENT] = Column(_EVENT, "categorical", stack.event.astype(np.int32), ("0", "1"))
    cox = plain_recipe(recipe, **roles, time=_STOP, event=_EVENT)
    return cox, Dataset({**stack.predictors.columns, **columns}, len(stack.start))


def plain_recipe(recipe: DynamicRecipe, **roles: str | None) -> CoxRecipe:
    terms = tuple(term.changed(landmark_degree=0, landmark_knots=None) for term in recipe.terms)
    shared = {"data": recipe.data, "terms": terms, "interactions": recipe.interactions, "ties": recipe.ties}
    return CoxRecipe.model_validate({**shared, **roles, "event_value": "1"})


def stacked_cohort(recipe: DynamicRecipe, history: History, stack: Stack, progress: Progress) -> Cohort:
    """Its `rows` are positions in the stack."""
    cohort, shapes, last = select_cohort(*as_cox(recipe, history, stack), progress), [], 1.0
    if isinstance(recipe, LandmarkRecipe):
        landmarks, window = recipe.grid()
        _check_landmarks(recipe, stack, landmarks, window)
        shapes, last = (
            [Shape.of(at, term, landmarks) for at, term in enumerate(recipe.terms) if term.shaped],
            landmarks[-1],
        )
        shapes += [Shape(None, recipe.baseline_degree)] * (recipe.baseline == "smooth")
        if (most := max((len(shape.names) for shape in shapes), default=0)) >= len(np.unique(stack.start)):
            raise InputError(
                "These changes with the landmark need at least {count} landmarks with patients.", count=most + 1
            ).about("landmarks")
    design = LandmarkDesign(cohort.terms, cohort.design.interactions, shapes=tuple(shapes), last=float(last))
    cohort = replace(cohort.with_design(design, (*cohort.values, stack.start[cohort.rows])), outcome=stack.ends.outcome)
    if (competing := stack.competing) is None:
        return cohort
    return replace(cohort, follow_up=replace(cohort.follow_up, competing=competing[cohort.rows]))


def _check_landmarks(recipe: LandmarkRecipe, stack: Stack, landmarks: Floats, window: float) -> None:
    """With a baseline for each landmark, each must be able to estimate its own."""
    if recipe.baseline == "smooth" and window <= (landmarks[1] - landmarks[0]) * (1 + TIME_TOLERANCE):
        raise InputError(
            "A smooth baseline needs a window longer than the step between landmarks. Use closer landmarks, or the "
            "stratified supermodel."
        ).about("window")
    whole = stack.stop >= (stack.start + window) * (1 - TIME_TOLERANCE)
    at = np.searchsorted(landmarks, stack.start)
    able = np.all([np.bincount(at, flags, len(landmarks)) for flags in (stack.event, whole)], axis=0)
    if recipe.baseline != "smooth" and not able.all():
        raise InputError(
            "These landmarks have no event, or nobody who was followed through the window: {times}. Change the "
            "landmarks, or use the smooth baseline.",
            times=landmarks[~able].tolist(),
        ).about("landmarks")


@dataclass(frozen=True, eq=False)
class DynamicDevelopment:
    recipe: DynamicRecipe
    history: History
    stack: Stack
    cohort: Cohort
    fits: Sequence[Fitting]
    """One, or one for each landmark."""

    @cached_property
    def model(self) -> DynamicModel:
        return DynamicModel(
            *self.recipe.grid(),
            [replace(fit.model, rival=fit.rival.model if fit.rival else None) for fit in self.fits],
            self._errors,
        )

    def fit_of(self, own: Windows) -> Fitting:
        fit = self.fits[own.number]
        return fit.rival if own.competing and fit.rival else fit

    def _errors(self, own: Windows, progress: Progress) -> Floats:
        """They allow for a patient's many rows in the baseline too."""
        fit = self.fit_of(own)
        likelihood, patient = fit.cohort.likelihood, self.stack.patient[fit.cohort.rows]
        assert isinstance(likelihood, CoxLikelihood)
        scores = likelihood.cluster_scores(fit.whitened.z, fit.eta, patient)
        slopes = np.linalg.solve(fit.solution.information, scores.T)
        baseline, by_row, effects = fit.hazard, likelihood.hazard_influence(fit.eta), fit.transform @ slopes
        found = np.tile(np.pad(effects @ effects.T, (0, 1)), (len(own.rows), 1, 1))
        typical = (fit.model.design.typical({len(fit.model.terms): own.time}) - fit.model.centre) @ fit.transform
        for at, (z, first, last) in enumerate(zip(typical, own.opens, own.closes, strict=True)):
            progress(at / len(found))
            gained = (baseline.cumulative[last] - baseline.cumulative[first]) or np.nan
            gradient = z - (baseline.mean_x[last] - baseline.mean_x[first]) / gained
            level = np.bincount(patient, by_row(first, last)) / gained + gradient @ slopes
            found[at, -1] = found[at, :, -1] = np.append(effects @ level, level @ level)
        return found


def develop_dynamic(recipe: DynamicRecipe, history: History, progress: Progress) -> DynamicDevelopment:
    if not recipe.terms:
        raise InputError("Tick at least one predictor.").about("terms")
    stack = fitting_rows(recipe, history, part(progress, 0, 0.2))
    cohort = stacked_cohort(recipe, history, stack, part(progress, 0.2, 0.35))
    if not isinstance(recipe, LandmarkRecipe) or recipe.baseline != "separate":
        return DynamicDevelopment(recipe, history, stack, cohort, [fit_cohort(cohort, part(progress, 0.35, 1))])
    fits, landmarks = [], recipe.grid()[0]
    for at, time in enumerate(landmarks):
        try:
            stage = part(progress, *(0.35 + 0.65 * (at + end) / len(landmarks) for end in (0, 1)))
            fits.append(fit_cohort(cohort.take(cohort.follow_up.stratum == at), stage))
        except InputError as error:
            place = msg("Landmark {time}", time=cohort.outcome.duration(time))
            raise InputError("{place}: {cause}", place=place, cause=error.message).about("terms") from None
    return DynamicDevelopment(recipe, history, stack, cohort, fits)
