"""A fitted dynamic model: the risk for the next window, from what is known at a time. It holds no patient rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.prediction import encode
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import Z_95


@dataclass(frozen=True, eq=False)
class Windows:
    """Some rows as one of the fits sees them."""

    number: int
    rows: Indices
    time: Floats
    opens: Indices
    closes: Indices
    """The slots of the baseline at each row's time and at the end of its window."""

    def hazards(self, eta: Floats, baseline: Floats) -> Floats:
        """Samples × rows, from each sample's linear predictors and cumulative baseline."""
        gained: Floats = baseline.take(self.closes, axis=1) - baseline.take(self.opens, axis=1)
        return gained * np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA))


@dataclass(frozen=True, eq=False)
class DynamicModel:
    landmarks: Floats
    window: float
    fits: Sequence[FittedModel]
    """One, or one for each landmark."""
    errors: Callable[[Windows, Progress], Floats]
    """For each row, the covariance of the coefficients and, last, a typical patient's log hazard over its window."""

    @property
    def between_landmarks(self) -> bool:
        """Whether it can predict there."""
        return self.fits[0].strata is None

    def windows(self, time: Floats) -> Iterator[Windows]:
        times, which = np.unique(time, return_inverse=True)
        strata = np.zeros(len(times), np.intp) if self.between_landmarks else np.searchsorted(self.landmarks, times)
        for number, fit in enumerate(self.fits):
            baseline, separate = fit.baseline, len(self.fits) > 1
            assert isinstance(baseline, Baseline)
            rows = np.flatnonzero(strata[which] == number) if separate else np.arange(len(time))
            if not len(rows):
                continue
            if times[-1] + self.window > baseline.longest.max() * (1 + TIME_TOLERANCE) and not separate:
                raise InputError("No patient with every predictor was followed to the end of the last window.").about(
                    "window"
                )
            opens, closes = (
                baseline.slots_at(strata * (not separate), times + ahead)[which[rows]] for ahead in (0, self.window)
            )
            yield Windows(number, rows, time[rows], opens, closes)

    def columns(self, predictors: Dataset, time: Floats) -> Iterator[tuple[Windows, Floats]]:
        """With the rows of the design, centred."""
        values = [*(encode(term, predictors) for term in self.fits[0].terms), time]
        for own in self.windows(time):
            fit = self.fits[own.number]
            yield own, fit.design.matrix([each[own.rows] for each in values]) - fit.centre

    def hazards(self, predictors: Dataset, time: Floats) -> Floats:
        """Over the window that follows each row's time."""
        found = np.empty(len(time))
        for own, x in self.columns(predictors, time):
            fit = self.fits[own.number]
            assert isinstance(fit.baseline, Baseline)
            found[own.rows] = own.hazards((x @ fit.coefficients)[None], fit.baseline.cumulative_hazard[None])[0]
        return found

    def risks(self, predictors: Dataset, time: Floats, progress: Progress) -> Floats:
        """For a few rows: the risk and its 95% limits."""
        hazard, variance = self.hazards(predictors, time), np.empty(len(time))
        for own, x in self.columns(predictors, time):
            fit = self.fits[own.number]
            apart = x + fit.centre - fit.design.typical({len(fit.terms): own.time})
            apart = np.column_stack([apart, np.ones(len(x))])
            variance[own.rows] = np.einsum("ni,nij,nj->n", apart, self.errors(own, progress), apart)
        spread = np.exp(np.minimum(Z_95 * np.sqrt(np.maximum(variance, 0)), LARGEST_ETA))
        risks: Floats = -np.expm1([-hazard, -hazard / spread, -hazard * spread])
        return risks
