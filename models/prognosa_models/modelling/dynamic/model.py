"""A fitted dynamic model: the risk for the next window, from what is known at a time. It holds no patient rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.competing import incidence_hazards
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.prediction import encode
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import Z_95

_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Windows:
    """Some rows as one of the fits sees them."""

    number: int
    competing: bool
    """Whether the fit is that of the competing event."""
    baseline: Baseline
    rows: Indices
    time: Floats
    opens: Indices
    closes: Indices
    """The slots of the baseline at each row's time and at the end of its window."""


def window_hazards(
    causes: Sequence[Windows], etas: Sequence[Floats], hazards: Sequence[Floats], window: float
) -> Floats:
    """Samples × rows of −log(1 − risk), from each cause's linear predictors and cumulative baselines by sample."""
    own = causes[0]
    if len(causes) > 1:
        both = [each.baseline for each in causes]
        return incidence_hazards(both, etas, hazards, own.baseline.stratum[own.opens], own.time, window)
    gained: Floats = hazards[0].take(own.closes, axis=1) - hazards[0].take(own.opens, axis=1)
    return gained * np.exp(np.clip(etas[0], -LARGEST_ETA, LARGEST_ETA))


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

    def fit_of(self, own: Windows) -> FittedModel:
        fit = self.fits[own.number]
        return fit.rival if own.competing and fit.rival else fit

    def windows(self, time: Floats) -> Iterator[list[Windows]]:
        """For each fit, those of each cause."""
        times, which = np.unique(time, return_inverse=True)
        strata = np.zeros(len(times), np.intp) if self.between_landmarks else np.searchsorted(self.landmarks, times)
        for number, fit in enumerate(self.fits):
            separate, causes = len(self.fits) > 1, list[Windows]()
            rows = np.flatnonzero(strata[which] == number) if separate else np.arange(len(time))
            for baseline in (each.baseline for each in (fit, fit.rival) if each and len(rows)):
                assert isinstance(baseline, Baseline)
                if times[-1] + self.window > baseline.longest.max() * (1 + TIME_TOLERANCE) and not separate:
                    raise InputError(
                        "No patient with every predictor was followed to the end of the last window."
                    ).about("window")
                opens, closes = (
                    baseline.slots_at(strata * (not separate), times + ahead)[which[rows]] for ahead in (0, self.window)
                )
                causes.append(Windows(number, bool(causes), baseline, rows, time[rows], opens, closes))
            yield from [causes] * bool(causes)

    def columns(self, predictors: Dataset, time: Floats) -> Iterator[tuple[list[Windows], Floats]]:
        """With the rows of the design, centred."""
        values = [*(encode(term, predictors) for term in self.fits[0].terms), time]
        for causes in self.windows(time):
            fit = self.fit_of(causes[0])
            yield causes, fit.design.matrix([each[causes[0].rows] for each in values]) - fit.centre

    def _hazards(self, causes: list[Windows], x: Floats, shifts: Floats) -> Floats:
        """For each row of `shifts`, which are added to the causes' linear predictors."""
        etas = [x @ self.fit_of(own).coefficients + shifts[:, [at]] for at, own in enumerate(causes)]
        return window_hazards(
            causes, etas, [np.tile(own.baseline.cumulative_hazard, (len(shifts), 1)) for own in causes], self.window
        )

    def hazards(self, predictors: Dataset, time: Floats) -> Floats:
        """−log(1 − risk) over the window that follows each row's time."""
        found = np.empty(len(time))
        for causes, x in self.columns(predictors, time):
            found[causes[0].rows] = self._hazards(causes, x, np.zeros((1, 2)))[0]
        return found

    def risks(self, predictors: Dataset, time: Floats, progress: Progress) -> Floats:
        """For a few rows: the risk and its 95% limits. Of two causes, each hazard's error over the window is taken to
        be independent of the other's, and to scale it evenly."""
        hazard, variance = self.hazards(predictors, time), np.zeros(len(time))
        for causes, x in self.columns(predictors, time):
            fit, rows = self.fit_of(causes[0]), causes[0].rows
            apart = x + fit.centre - fit.design.typical({len(fit.terms): causes[0].time})
            apart = np.column_stack([apart, np.ones(len(x))])
            moved = self._hazards(causes, x, _NUDGE * np.eye(2)) / np.where(hazard[rows] > 0, hazard[rows], np.nan)
            for own, slope in zip(causes, np.log(moved) / _NUDGE, strict=False):
                part = slope**2 * np.einsum("ni,nij,nj->n", apart, self.errors(own, progress), apart)
                variance[rows] += np.where(own.competing & (own.opens == own.closes), 0, part)
        spread = np.exp(np.minimum(Z_95 * np.sqrt(np.maximum(variance, 0)), LARGEST_ETA))
        risks: Floats = -np.expm1([-hazard, -hazard / spread, -hazard * spread])
        return risks
