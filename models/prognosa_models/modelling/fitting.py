"""Estimate the coefficients of a cohort's design as it stands, choosing nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.messages import InputError, Remedy, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.faults import refusal
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.terms import MOST_LEVELS
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.concordance import Estimate, Pairs
from prognosa_models.stats.cox import LARGEST_ETA, BaselineHazard, CoxLikelihood
from prognosa_models.stats.firth import Firth
from prognosa_models.stats.glm import EXACT_FIT, FreeIntercept, LinearLikelihood, LogisticLikelihood
from prognosa_models.stats.inference import nagelkerke_r2
from prognosa_models.stats.refitting import Refitter
from prognosa_models.stats.regression import (
    Collinear,
    NotEstimable,
    Solution,
    Whitened,
    covariance_root,
    maximise,
    whiten,
)
from prognosa_models.stats.survivors import Survivors
from prognosa_models.stats.time_varying import VaryingCox

# A copy of a column in another unit, rounded for export, is not exactly collinear but has no usable estimate either.
_LARGEST_INFLATION = 1e6
FEWEST_TOLD = 10
"""The fewest patients whose mean values may leave the project."""


@dataclass(frozen=True, eq=False)
class Fitting:
    """A fitted model beside the patients it came from: what diagnostics work on.

    The solution is in whitened coordinates and the cohort's working scale. `transform` takes it to the model's.
    """

    cohort: Cohort
    whitened: Whitened
    transform: Floats
    solution: Solution
    varying: VaryingCox | None = None
    firth: Firth | None = None
    shrinkage: float = 1.0
    """By which the model's coefficients fall short of the solution's."""
    penalised: bool = False

    @cached_property
    def eta(self) -> Floats:
        """The model's centred linear predictor in the working scale; with effects that vary, its constant part."""
        offset = self.cohort.working_offset
        return offset + self.shrinkage * (self.solution.eta - offset)

    @cached_property
    def log_likelihood(self) -> float:
        if self.shrinkage == 1:
            return self.solution.log_likelihood
        return float(self.cohort.likelihood.log_likelihood(self.eta[None], np.ones((1, len(self.eta))))[0])

    @property
    def aic(self) -> float:
        return 2 * (self.cohort.design.size + uncounted_parameters(self.cohort)) - 2 * self.log_likelihood

    @property
    def r2(self) -> float:
        """Nagelkerke's, or for a linear model the share of variance explained."""
        fitted, null, n = self.log_likelihood, self.solution.null_log_likelihood, len(self.cohort)
        if self.cohort.recipe.kind == "linear":
            return float(-np.expm1(-2 * (fitted - null) / n))
        return float(nagelkerke_r2(np.array(fitted), np.array(null), np.array(n)))

    def effects(self, contrasts: Floats, progress: Progress) -> dict[str, Floats]:
        """As `FittedModel.effects`, but after Firth's correction with limits and P values by profile likelihood."""
        found = self.model.effects(contrasts)
        for line in np.flatnonzero(contrasts.any(axis=1)) if self.firth else ():
            assert self.firth
            firth = self.firth.reporting(part(progress, line / len(contrasts), (line + 1) / len(contrasts)))
            direction = np.pad(contrasts[line] @ self.transform, (0, firth.z.shape[1] - len(self.transform)))
            *ends, found["p"][line] = firth.profile(direction)
            found["lower"][line], found["upper"][line] = self.model.as_effect(np.array(ends))
        return found

    def concordance(self, progress: Progress = silent) -> Estimate:
        """Apparent. A linear model has none."""
        if self.varying:
            return self.varying.concordance_estimate(self.solution.coefficients, progress)
        # The predictor of one cause's hazard is not a risk, so it is judged as a hazard.
        cause_specific = self.cohort.outcome.cause_specific
        return (Pairs.of(self.cohort.follow_up) if cause_specific else self.cohort.observed.pairs).estimate(
            self.eta, self.cohort.cluster
        )

    @cached_property
    def _glm_rows(self) -> tuple[float, Floats, Floats]:
        """The intercept, and each row's weighted residual and curvature."""
        likelihood, counts = self.cohort.likelihood, np.ones(len(self.eta))
        assert not isinstance(likelihood, CoxLikelihood)
        intercept = likelihood.intercept(self.eta, counts)
        return intercept, *likelihood.row_terms(self.eta + intercept, counts)[1:]

    @cached_property
    def root(self) -> Floats:
        """Of the covariance in whitened coordinates, with a last row for the intercept if there is one."""
        cohort, z, information = self.cohort, self.whitened.z, self.solution.information
        likelihood, robust = cohort.likelihood, cohort.recipe.robust
        if self.penalised:
            return np.full((len(self.transform) + (cohort.recipe.kind != "cox"), 1), np.nan)
        cluster = np.arange(len(z)) if cohort.cluster is None else cohort.cluster
        if isinstance(likelihood, CoxLikelihood):
            scores = likelihood.cluster_scores(z, self.solution.eta, cluster) if robust else None
            return covariance_root(information, scores) * self.shrinkage
        _, residuals, curvature = replace(self, shrinkage=1)._glm_rows if self.shrinkage != 1 else self._glm_rows
        # Measured at the centre of the information, the intercept is uncorrelated with the other coefficients.
        mean, joint = curvature @ z / curvature.sum(), np.pad(information, (0, 1))
        joint[-1, -1] = curvature.sum()
        scores = None
        if robust:
            scores = np.column_stack([np.bincount(cluster, residuals * x) for x in (*(z - mean).T, 1)])
        root = covariance_root(joint, scores)
        if isinstance(likelihood, LinearLikelihood) and not robust:
            root *= np.sqrt(len(z) / (len(z) - len(joint)))
        root[:-1] *= self.shrinkage
        root[-1] -= mean @ root[:-1]
        return root

    @cached_property
    def hazard(self) -> BaselineHazard:
        """In whitened coordinates: running totals or, with effects that vary, what each slot adds."""
        assert isinstance(self.cohort.likelihood, CoxLikelihood)
        if self.varying:
            return self.varying.baseline_steps(self.solution.coefficients)
        return self.cohort.likelihood.baseline(self.whitened.z, self.eta)

    @cached_property
    def model(self) -> FittedModel:
        cohort, size = self.cohort, len(self.transform)
        linear = cohort.recipe.kind == "linear"
        return FittedModel(
            cohort.outcome,
            cohort.design,
            self.transform @ self.solution.coefficients * self.shrinkage,
            self.transform @ self.root[:size],
            len(cohort) - size - 1 if linear and not cohort.recipe.robust and not self.penalised else np.inf,
            self.whitened.centre,
            cohort.recipe.offset,
            float(cohort.offset.mean()),
            cohort.strata,
            self._baseline(),
        )

    def shrunk(self, factor: float) -> Fitting:
        return replace(self, shrinkage=factor)

    @cached_property
    def alone(self) -> FittedModel:
        """The model of this one cause, with what the limits of its predictions need."""
        model = replace(self.model, covariance=self._covariance())
        if isinstance(baseline := model.baseline, Intercept):
            return model
        variance, drift = self._summed(self.hazard.variance), self._summed(self.hazard.mean_x @ self.root)
        return replace(model, baseline=replace(baseline, variance=variance, drift=drift))

    @cached_property
    def predictor(self) -> FittedModel:
        return replace(self.alone, rival=self.rival.alone) if self.rival else self.alone

    def _covariance(self) -> Floats:
        """Its covariances would give away the values of the few patients of a rare level, so those are left out."""
        whitened, cohort = self.whitened, self.cohort
        back = np.linalg.inv(whitened.scale[:, None] * whitened.transform) * whitened.scale
        covariance: Floats = back.T @ (whitened.z.T @ whitened.z / len(cohort)) @ back
        for block in cohort.design.fixed_blocks:
            own = ((cohort.terms[at], cohort.values[at]) for at in block.terms)
            codes = [v if t.levels else v == t.observed[0] for t, v in own if t.levels or np.isin(v, t.observed).all()]
            sizes = np.bincount(np.asarray(sum(MOST_LEVELS**at * c for at, c in enumerate(codes)), np.intp).ravel())
            if codes and sizes[sizes > 0].min() < FEWEST_TOLD:
                within = covariance[block.columns, block.columns].copy()
                covariance[block.columns] = covariance[:, block.columns] = 0
                covariance[block.columns, block.columns] = (
                    within if len(codes) == len(block.terms) else np.diag(np.diag(within))
                )
        return covariance

    @cached_property
    def rival(self) -> Fitting | None:
        """Of a cause-specific model: the fit of the same columns to the competing event."""
        if self.cohort.follow_up.competing is None or self.cohort.outcome.subdistribution:
            return None
        other = self.cohort.other_cause
        try:
            if not other.events:
                raise InputError("None of the rows used has it.")
            return fit_cohort(other)
        except InputError as error:
            refused = InputError("The model of the competing event cannot be fitted. {cause}", cause=error.message)
            refused.remedy = (
                Remedy(msg("Use Fine-Gray"), {"hazard": "subdistribution"}) if other.recipe.applies("hazard") else None
            )
            raise refused.about("hazard") from None

    @cached_property
    def refitter(self) -> Refitter:
        return Refitter.of(self.cohort.likelihood, self.whitened.z, self.cohort.working_offset, self.solution)

    def _summed(self, part_of_hazard: Floats) -> Floats:
        if not self.varying:
            return part_of_hazard
        sets, running = self.cohort.follow_up.risk_sets, np.cumsum(part_of_hazard, axis=0)
        summed: Floats = running - running[sets.opens][sets.stratum]
        return summed

    def _baseline(self) -> Baseline | Intercept:
        cohort, likelihood = self.cohort, self.cohort.likelihood
        if isinstance(likelihood, LogisticLikelihood):
            return Intercept(self._glm_rows[0], self.root[-1])
        if isinstance(likelihood, LinearLikelihood):
            squares = likelihood.held_out(self.eta[None], *np.ones((2, 1, len(cohort))))[0]
            sd = np.nan if self.penalised else np.sqrt(squares / (len(cohort) - len(self.transform) - 1))
            return Intercept(
                cohort.response.mean() + cohort.scale * self._glm_rows[0], cohort.scale * self.root[-1], sd
            )
        follow_up, sets = cohort.follow_up, cohort.follow_up.risk_sets
        cumulative = self._summed(self.hazard.cumulative) if self.varying else likelihood.cumulative_hazard(self.eta)
        return Baseline(sets.time, sets.stratum, cumulative, follow_up.time[np.diff(follow_up.stratum, append=-1) != 0])


def uncounted_parameters(cohort: Cohort) -> int:
    """The intercept and the residual variance."""
    return {"cox": 0, "logistic": 1, "linear": 2}[cohort.recipe.kind]


def firth_problem(cohort: Cohort, z: Floats, counts: Floats, progress: Progress) -> Firth:
    likelihood = cohort.likelihood
    if isinstance(likelihood, LogisticLikelihood):
        return Firth(
            FreeIntercept(likelihood), np.column_stack([z, np.ones(len(z))]), cohort.working_offset, counts, progress
        )
    return Firth(likelihood, z, cohort.working_offset, counts, progress)


def solution_at(cohort: Cohort, z: Floats, coefficients: Floats) -> Solution:
    """For coefficients that were not found by maximum likelihood."""
    likelihood, offset, counts = cohort.likelihood, cohort.working_offset, np.ones(len(z))
    there = likelihood.derivatives(z, eta := offset + z @ coefficients, counts)
    null = float(likelihood.log_likelihood(offset[None], counts[None])[0])
    return Solution(coefficients, there.information, there.log_likelihood, null, eta)


def require_unimputed(cohort: Cohort) -> None:
    if cohort.gaps:
        raise InputError(
            "This is not pooled over imputations. Run it on a copy of the model that leaves out the patients with "
            "missing values."
        ).about("model")


def _maximum(cohort: Cohort, z: Floats, near: Fitting | None, progress: Progress) -> Solution:
    likelihood, offset, counts = cohort.likelihood, cohort.working_offset, np.ones(len(z))
    if near:
        # What is wrong with a model is judged from zero, where the curvature is sound.
        with suppress(NotEstimable):
            found = maximise(likelihood, z, offset, counts, progress, (near.solution.eta - offset) @ z / len(z))
            return replace(found, null_log_likelihood=near.solution.null_log_likelihood)
    return maximise(likelihood, z, offset, counts, progress)


def fit_cohort(
    cohort: Cohort, progress: Progress = silent, firth: bool = False, near: Fitting | None = None
) -> Fitting:
    """By maximum likelihood, or with Firth's correction. What cannot be estimated is refused by name. `near` is a
    similar model of the same patients and outcome, from which the solver has less far to go."""
    require_unimputed(cohort)
    design, counts = cohort.design, np.ones(len(cohort))
    columns = [block.columns for block in design.fixed_blocks]
    try:
        whitened = whiten(design.matrix(cohort.values, part(progress, 0, 0.1)), part(progress, 0.1, 0.2))
    except Collinear as fault:
        raise refusal(cohort, "collinear", fault.direction) from None
    # A product is bound to resemble its factors, so only the terms themselves are judged by this.
    if whitened.inflation(columns[: len(design.terms)]).max() > _LARGEST_INFLATION:
        raise refusal(cohort, "collinear", whitened.weakest_direction(columns[: len(design.terms)]))
    varying, transform = _over_time(cohort, whitened) if design.varying else (None, whitened.transform * cohort.scale)
    problem, stage = None, part(progress, 0.2, 1)
    try:
        if varying:
            solution = varying.maximise(counts, stage)
        elif firth:
            problem = firth_problem(cohort, whitened.z, counts, stage)
            solution = solution_at(cohort, whitened.z, problem.coefficients[: design.size])
        else:
            solution = _maximum(cohort, whitened.z, near, stage)
    except NotEstimable as fault:
        raise refusal(cohort, fault.failure, transform @ fault.direction[: design.size]) from None
    # One patient out of range ranks first or last either way. With more, the baseline would be wrong.
    if cohort.recipe.kind != "linear" and (np.abs(solution.eta) > LARGEST_ETA).sum() > 1:
        raise refusal(cohort, "not_converged", transform @ solution.coefficients)
    fitting = Fitting(cohort, whitened, transform, solution, varying, problem)
    if cohort.recipe.kind == "linear" and fitting.r2 > 1 - 100 * EXACT_FIT:
        raise InputError(
            "The predictors reproduce the outcome exactly. Remove those that it was worked out from."
        ).about("terms")
    return fitting


def _over_time(cohort: Cohort, whitened: Whitened) -> tuple[VaryingCox, Floats]:
    """The model in whitened columns of both the terms and time, and the way back to the design's own."""
    design, sets, likelihood = cohort.design, cohort.follow_up.risk_sets, cohort.likelihood
    assert isinstance(likelihood, CoxLikelihood)
    u = whiten(np.ascontiguousarray(design.matrix(cohort.values)[:, design.varying_columns]))
    times = whiten(np.ascontiguousarray(design.time_basis(sets.time[~sets.opens])))
    g = np.zeros((len(sets.time), times.z.shape[1]))
    g[~sets.opens] = times.z
    fixed, transform = len(whitened.centre), np.zeros((design.size,) * 2)
    transform[:fixed, :fixed], transform[fixed:, fixed:] = whitened.transform, np.kron(u.transform, times.transform)
    transform[design.varying_columns, fixed:] = -np.kron(u.transform, times.centre @ times.transform)
    survivors = Survivors.of(cohort.follow_up, u.z)
    return VaryingCox(
        cohort.follow_up, likelihood.ties, whitened.z, u.z, g, cohort.working_offset, survivors
    ), transform
