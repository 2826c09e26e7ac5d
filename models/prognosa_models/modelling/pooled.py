"""One model from the fits to several imputations of a cohort."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.concordance import Estimate
from prognosa_models.stats.rubin import between_root, square_root


def pool_models(models: Iterator[FittedModel]) -> FittedModel:
    """Each has what the limits of its predictions need. The baseline is pooled with the coefficients, at one centre, so
    that those limits follow Rubin's rules as well. Only one model is held at a time."""
    estimates, roots, hazards, sds, sums = [], [], [], [], list[Floats]()
    first = next(models)
    for model in chain([first], models):
        baseline, root, change = model.baseline, model.covariance_root, first.centre - model.centre
        assert model.covariance is not None
        if isinstance(baseline, Intercept):
            estimates.append(np.append(model.coefficients, baseline.value + change @ model.coefficients))
            roots.append(np.vstack([root, baseline.root + change @ root]))
            sds.append(baseline.residual_sd)
            own = [model.covariance]
        else:
            assert baseline.variance is not None and baseline.drift is not None
            factor = np.exp(change @ model.coefficients)
            drift = factor * (baseline.drift - np.outer(baseline.cumulative_hazard, change @ root))
            estimates.append(model.coefficients)
            roots.append(root)
            hazards.append(factor * baseline.cumulative_hazard)
            own = [model.covariance, factor**2 * baseline.variance + np.vecdot(drift, drift), drift @ root.T]
        sums = [a + b for a, b in zip(sums, own, strict=True)] if sums else own

    count, size, mean = len(estimates), len(first.coefficients), np.mean(estimates, axis=0)
    between, (covariance, *errors) = between_root(np.array(estimates).T), (each / count for each in sums)
    root = square_root(np.hstack([np.hstack(roots) / np.sqrt(count), between])) if first.has_errors else roots[0]
    if isinstance(first.baseline, Baseline):
        # A patient's variance is that of the hazard, less twice its covariance with x, plus that of x.
        apart, drift = between_root(np.array(hazards).T), np.full((len(hazards[0]), 1), np.nan)
        if first.has_errors:
            scale = np.linalg.norm(root, axis=1)[:, None]
            drift = np.linalg.solve(root / scale, (errors[1] - apart @ between.T).T / scale).T
        variance = np.maximum(errors[0] + np.vecdot(apart, apart) - np.vecdot(drift, drift), 0)
        baseline = replace(first.baseline, cumulative_hazard=np.mean(hazards, axis=0), variance=variance, drift=drift)
    else:
        baseline = Intercept(mean[-1], root[-1], float(np.sqrt(np.mean(np.square(sds)))))
    return replace(
        first,
        coefficients=mean[:size],
        covariance_root=root[:size],
        baseline=baseline,
        between=between,
        covariance=covariance,
        rival=None,
    )


@dataclass(frozen=True, eq=False)
class Pooled(Fitting):
    """Its cohort, and whatever is about single rows, are those of the first imputation."""

    fit: Callable[[int], Fitting] = field(kw_only=True)
    """Of an imputation. Fitting again costs less than keeping every design matrix."""
    pooled: FittedModel = field(kw_only=True)
    other: Pooled | None = field(kw_only=True)

    @staticmethod
    def of(cohort: Cohort, fit: Callable[[int], Fitting], progress: Progress) -> Pooled:
        first, other = fit(0), None
        if first.rival:
            other = Pooled.of(
                cohort.other_cause, lambda at: fit_cohort(cohort.imputation(at).other_cause), part(progress, 0, 0)
            )
        own: dict[str, Any] = {each.name: getattr(first, each.name) for each in fields(Fitting)} | {"cohort": cohort}
        model = pool_models(each.alone for each in _each(fit, cohort.recipe.imputations, progress))
        return Pooled(**own, fit=fit, pooled=model, other=other)

    def parts(self, progress: Progress = silent) -> Iterator[Fitting]:
        return _each(self.fit, self.cohort.recipe.imputations, progress)

    def shrunk(self, factor: float) -> Pooled:
        return Pooled.of(self.cohort, lambda at: self.fit(at).shrunk(factor), silent)

    @cached_property
    def model(self) -> FittedModel:
        return self.pooled

    @cached_property
    def alone(self) -> FittedModel:
        return self.pooled

    @cached_property
    def rival(self) -> Fitting | None:
        return self.other

    @cached_property
    def eta(self) -> Floats:
        cohort, model = self.cohort, self.pooled
        return (
            cohort.working_offset
            + (cohort.design.matrix(cohort.values) - model.centre) @ model.coefficients / cohort.scale
        )

    @property
    def r2(self) -> float:
        return float(np.mean([each.r2 for each in self.parts()]))

    def concordance(self, progress: Progress = silent) -> Estimate:
        values, errors = np.array([each.concordance() for each in self.parts(progress)]).T
        return Estimate(values.mean(), float(np.sqrt((errors**2).mean() + (between_root(values) ** 2).sum())))


def _each(fit: Callable[[int], Fitting], count: int, progress: Progress) -> Iterator[Fitting]:
    for at in range(count):
        progress(at / count)
        yield fit(at)


def fit_any(cohort: Cohort, progress: Progress = silent, firth: bool = False) -> Fitting:
    """As `fit_cohort`, and pooled if the cohort is imputed."""
    if cohort.gaps is None:
        return fit_cohort(cohort, progress, firth)
    return Pooled.of(cohort, lambda at: fit_cohort(cohort.imputation(at)), progress)
