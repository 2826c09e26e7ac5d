"""Kaplan-Meier curves and the log-rank test, without weights. The strata of a `FollowUp` are the groups.

lifelines makes the curve and the test statistic where it can. It cannot with delayed entry (its test has none, and its
curve fails once a risk set empties), and on many rows it can be neither cancelled nor kept from holding up the window.
The same formulas then run on the counts here.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE, FollowUp
from prognosa_models.stats.inference import Z_95, ChiSquare

Transform = Literal["log-log", "log"]
MOST_ROWS_FOR_LIFELINES = 20_000
_HALF_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Sample:
    """One group's follow-up. `time` and `entry` are each sorted, so they do not pair up; `event` goes with `time`."""

    time: Floats
    event: Flags
    entry: Floats | None
    competing: Flags | None = None

    @staticmethod
    def of(follow_up: FollowUp, rows: Flags | slice = slice(None)) -> Sample:
        time = follow_up.time[rows]
        order = np.argsort(time, stable=True)
        entry = None if follow_up.entry is None else np.sort(follow_up.entry[rows])
        competing = None if follow_up.competing is None else follow_up.competing[rows][order]
        return Sample(time[order], follow_up.event[rows][order], entry, competing)

    def reversed(self) -> Sample:
        """Censoring as the event, for the length of follow-up (Schemper and Smith 1996)."""
        return Sample(self.time, ~(self.event if self.competing is None else self.event | self.competing), self.entry)

    def other_cause(self) -> Sample:
        assert self.competing is not None
        return Sample(self.time, self.competing, self.entry, self.event)

    def at_risk(self, times: Floats) -> Indices:
        entered = len(self.time) if self.entry is None else np.searchsorted(self.entry, times)
        return entered - np.searchsorted(self.time, times)

    def events_by(self, times: Floats) -> Indices:
        return np.searchsorted(self.time[self.event], times, side="right")


class Estimates(NamedTuple):
    survival: Floats
    se: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """Values from each event time on. Where survival is 0 it has no standard error and no limits."""

    sample: Sample
    time: Floats
    steps: Estimates

    @property
    def interrupted(self) -> bool:
        """Whether, with patients still to enter, nobody is at risk for a while or the curve has fallen to zero."""
        entry, time = self.sample.entry, self.sample.time
        if entry is None:
            return False
        return bool((entry[1:] > time[:-1]).any() or (self.time[self.steps.survival == 0] <= entry[-1]).any())

    def at(self, times: Floats) -> Estimates:
        """NaN outside follow-up. Before the first event survival is 1, without limits."""
        sample = self.sample
        position = np.searchsorted(self.time, times * (1 + TIME_TOLERANCE), side="right")
        inside = times <= sample.time[-1] * (1 + TIME_TOLERANCE)
        if sample.entry is not None:
            inside &= times > sample.entry[0]
        pairs = zip((1, 0, np.nan, np.nan), self.steps, strict=True)
        return Estimates(*(np.where(inside, np.append(start, values)[position], np.nan) for start, values in pairs))

    def median(self) -> tuple[float, float, float]:
        """With Brookmeyer and Crowley's limits, where the band reaches one half. NaN is "not reached"."""
        steps = self.steps
        return self._halfway(steps.survival), self._halfway(steps.lower), self._halfway(steps.upper)

    def _halfway(self, values: Floats) -> float:
        """On a stretch at exactly one half that ends in a drop, its middle, as R prints it."""
        reached, below = values < 0.5 + _HALF_TOLERANCE, values < 0.5 - _HALF_TOLERANCE
        if not reached.any():
            return np.nan
        first = reached.argmax()
        return float(self.time[first] + self.time[below.argmax() if below.any() else first]) / 2


def kaplan_meier(sample: Sample, transform: Transform = "log-log", progress: Progress = silent) -> Curve:
    """With pointwise 95% limits from Greenwood's variance on the chosen scale."""
    progress(0)
    time, deaths = np.unique(sample.time[sample.event], return_counts=True)
    at_risk = sample.at_risk(time).astype(float)
    progress(0.5)
    if _suits_lifelines([sample]):
        from lifelines import KaplanMeierFitter

        # lifelines turns NumPy's warnings off and leaves them so.
        with np.errstate():
            fitted = KaplanMeierFitter().fit(sample.time, sample.event)
        survival = fitted.survival_function_.iloc[:, 0].loc[time].to_numpy()
    else:
        survival = np.cumprod(1 - deaths / at_risk)
    alive = np.where(survival > 0, survival, np.nan)
    spread = np.sqrt(np.cumsum(deaths / (at_risk * np.maximum(at_risk - deaths, 1))))
    if transform == "log":
        lower, upper = alive * np.exp(-Z_95 * spread), np.minimum(alive * np.exp(Z_95 * spread), 1)
    else:
        power = np.exp(-Z_95 * spread / np.log(alive))
        lower, upper = alive**power, alive ** (1 / power)
    return Curve(sample, time, Estimates(survival, alive * spread, lower, upper))


def log_rank(samples: list[Sample], progress: Progress = silent) -> tuple[ChiSquare, Floats]:
    """The test, and the events expected in each group. It is NaN where the groups are never at risk together."""
    times, deaths = np.unique(np.concatenate([s.time[s.event] for s in samples]), return_counts=True)
    at_risk = np.empty((len(samples), len(times)))
    for at, sample in enumerate(samples):
        progress(at / len(samples))
        at_risk[at] = sample.at_risk(times)
    total = at_risk.sum(0)
    share = at_risk / total
    expected = share @ deaths.astype(float)
    variance = -(share * (deaths * (total - deaths) / np.maximum(total - 1, 1))) @ share.T
    # Rows sum to zero. Taking the diagonal from that leaves an exact zero for a group that meets no other.
    np.fill_diagonal(variance, 0)
    np.fill_diagonal(variance, -variance.sum(1))
    progress(1)
    excess = np.array([sample.event.sum() for sample in samples]) - expected
    solved, _, df, _ = np.linalg.lstsq(variance, excess, rcond=1e-12)
    chi2 = max(float(excess @ solved), 0) if df else np.nan
    # lifelines counts a degree of freedom for every group, even one that is never at risk at an event.
    if df == len(samples) - 1 and _suits_lifelines(samples):
        from lifelines.statistics import multivariate_logrank_test

        group = np.repeat(np.arange(len(samples)), [len(sample.time) for sample in samples])
        time, event = np.concatenate([s.time for s in samples]), np.concatenate([s.event for s in samples])
        chi2 = float(multivariate_logrank_test(time, group, event).test_statistic)
    return ChiSquare(chi2, int(df)), expected


def _suits_lifelines(samples: list[Sample]) -> bool:
    return samples[0].entry is None and sum(len(sample.time) for sample in samples) <= MOST_ROWS_FOR_LIFELINES
