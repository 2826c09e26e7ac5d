"""A measure on many samples at once, and its uncertainty on one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.inference import Z_95, critical_value

Scale = Literal["plain", "unit", "log", "share", "signed"]
"""Limits are Wald's; Wald's kept within 0 to 1; Wald's of the logarithm; Wilson's at the effective sample size; or
Wald's kept within −1 to 1."""


def _by_part(factor: Floats | float) -> Floats:
    return np.reshape(factor, (-1, 1))


@dataclass(frozen=True, eq=False)
class Measure:
    value: Floats
    """Samples × parts, such as times or thresholds. NaN where it does not exist."""
    influence: Callable[[], Floats] | None = None
    """For a single sample. Parts × rows: the derivative of the value by the logarithm of each row's weight."""
    scale: Scale = "plain"
    covariance: Callable[[], Floats] | None = None
    """That of a regression model, which independent and unweighted rows get in place of the influence's."""
    df: float = np.inf
    size: Callable[[], Floats] | None = None
    """Of a share: the effective number of patients, for when it is 0 or 1 and so seems to have no error."""

    def _with(self, other: Measure, value: Floats, by_self: Floats | float, by_other: Floats | float) -> Measure:
        def influence() -> Floats:
            assert self.influence and other.influence
            return _by_part(by_self) * self.influence() + _by_part(by_other) * other.influence()

        return Measure(value, influence if self.influence and other.influence else None)

    def __sub__(self, other: Measure) -> Measure:
        return self._with(other, self.value - other.value, 1, -1)

    def __mul__(self, other: Measure) -> Measure:
        return self._with(other, self.value * other.value, other.value, self.value)

    def __truediv__(self, other: Measure) -> Measure:
        return self._with(other, self.value / other.value, 1 / other.value, -self.value / other.value**2)

    def times(self, factor: Floats | float, plus: Floats | float = 0.0) -> Measure:
        influence, covariance = self.influence, self.covariance
        return Measure(
            self.value * factor + plus,
            influence and (lambda: _by_part(factor) * influence()),
            covariance=covariance and (lambda: np.outer(factor, factor) * covariance()),
            df=self.df,
        )

    def on(self, scale: Scale) -> Measure:
        return replace(self, scale=scale)

    def spent(self) -> Measure:
        """With any influence worked out now, so that what it was made from can be let go."""
        found = self.influence() if self.influence and len(self.value) == 1 else None
        return Measure(self.value, None if found is None else lambda: found, self.scale)

    @staticmethod
    def mean_over(parts: Sequence[tuple[Indices, Measure]], rows: int) -> Measure:
        """Of one measure in several sets of rows, weighted by their sizes. Sets that lack it are left out."""
        values = np.array([part.value for _, part in parts])
        weights = np.isfinite(values) * np.array([len(own) for own, _ in parts])[:, None, None]
        weights = weights / weights.sum(axis=0)

        def influence() -> Floats:
            whole = np.zeros((1, rows))
            for weight, (own, part) in zip(weights[:, 0, 0], parts, strict=True):
                whole[:, own] = weight * part.influence() if weight and part.influence else 0
            return whole

        return Measure((np.nan_to_num(values) * weights).sum(axis=0), influence, parts[0][1].scale)

    @staticmethod
    def joined(parts: Sequence[Measure]) -> Measure:
        def influence() -> Floats:
            return np.vstack([part.influence() for part in parts if part.influence])

        def size() -> Floats:
            return np.concatenate([part.size() for part in parts if part.size])

        value = np.hstack([part.value for part in parts])
        return Measure(value, parts[0].influence and influence, parts[0].scale, size=parts[0].size and size)


@dataclass(frozen=True, eq=False)
class Estimated:
    """One sample's value of a measure, with the covariance of its parts."""

    value: Floats
    covariance: Floats
    scale: Scale = "plain"
    df: float = np.inf
    size: Floats | float = np.nan

    @staticmethod
    @np.errstate(all="ignore")
    def of(measure: Measure, cluster: Indices | None, robust: bool) -> Estimated:
        value, df = measure.value[0], np.inf
        if not measure.influence or not np.isfinite(value).any():
            covariance = np.full((len(value),) * 2, np.nan)
        elif measure.covariance and not robust:
            covariance, df = measure.covariance(), measure.df
        else:
            root = measure.influence()
            root = root if cluster is None else np.array([np.bincount(cluster, part) for part in root])
            covariance = root @ root.T
        size = measure.size() if measure.size else np.nan
        return Estimated(np.where(np.isfinite(value), value, np.nan), covariance, measure.scale, df, size)

    @staticmethod
    def averaged(repeats: Sequence[Estimated]) -> Estimated:
        """The repeats share their patients, so averaging them gains no precision."""
        values, covariances = (np.array([getattr(r, name) for r in repeats]) for name in ("value", "covariance"))
        return replace(repeats[0], value=mean_of_most(values), covariance=mean_of_most(covariances))

    @property
    def se(self) -> Floats:
        return np.where(np.isnan(self.value), np.nan, np.sqrt(np.abs(np.diag(self.covariance))))

    @np.errstate(all="ignore")
    def limits(self) -> tuple[Floats, Floats]:
        value, se = self.value, self.se
        if self.scale == "share":
            inverse = Z_95**2 * np.where(se > 1e-12, se**2 / (value * (1 - value)), 1 / self.size)
            half = np.sqrt(inverse * np.maximum(value * (1 - value), 0) + inverse**2 / 4)
            lower, upper = ((value + inverse / 2 + sign * half) / (1 + inverse) for sign in (-1, 1))
        else:
            # Perfect discrimination in a few patients has no standard error, which is not to say that it is certain.
            margin = critical_value(self.df) * np.where((self.scale == "unit") & (se < 1e-12), np.nan, se)
            lower, upper = (
                value * np.exp(sign * margin / value) if self.scale == "log" else value + sign * margin
                for sign in (-1, 1)
            )
        if self.scale in ("plain", "log"):
            return lower, upper
        least = -1 if self.scale == "signed" else 0
        return lower.clip(least, 1), upper.clip(least, 1)


def mean_of_most(values: Floats) -> Floats:
    """Over the first axis, of the values that exist. NaN where most do not: the rest would be a biased few."""
    known = np.isfinite(values)
    count = known.sum(axis=0)
    return np.where(2 * count > len(values), np.where(known, values, 0).sum(axis=0) / np.maximum(count, 1), np.nan)
