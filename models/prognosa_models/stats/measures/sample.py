"""What a measure is given: outcomes, predictions, and how often each patient counts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Flags, Floats, Indices, spread
from prognosa_models.stats.concordance import Pairs, rank_predictions
from prognosa_models.stats.cox import LARGEST_ETA, CoxLikelihood, Ties
from prognosa_models.stats.fine_gray import FineGrayLikelihood
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.glm import LinearLikelihood, LogisticLikelihood, expit
from prognosa_models.stats.kernels import Positions
from prognosa_models.stats.measures.censoring import Censoring, Known, states
from prognosa_models.stats.measures.measure import Measure

Kind = Literal["cox", "logistic", "linear"]
_MOST_CLIPPING = 0.005


@dataclass(frozen=True, eq=False)
class Observed:
    """The outcome of each patient. Strata are kept apart only where there is no horizon."""

    kind: Kind
    follow_up: FollowUp
    response: Floats
    offset: Floats
    """A part of every prediction's link that is taken as given, and has no calibration slope."""
    cluster: Indices | None = None
    robust: bool = False
    ties: Ties = "efron"
    horizon: float | None = None

    def until(self, horizon: float | None) -> Observed:
        """With later events no longer counting as events."""
        if horizon is None:
            return self
        old = self.follow_up
        competing = None if old.competing is None else states(old.other_cause, horizon)[0]
        cut = replace(old, event=states(old, horizon)[0], stratum=np.zeros(len(old), np.intp), competing=competing)
        return replace(self, follow_up=cut, response=cut.event.astype(float), horizon=horizon)

    def take(self, rows: Indices) -> Observed:
        cluster = None if self.cluster is None else self.cluster[rows]
        # Within one cluster, its patients are all the variation that there is.
        cluster, follow_up = None if cluster is None or not np.ptp(cluster) else cluster, self.follow_up.take(rows)
        return replace(
            self, follow_up=follow_up, response=self.response[rows], offset=self.offset[rows], cluster=cluster
        )

    def __len__(self) -> int:
        return len(self.response)

    @property
    def has_risks(self) -> bool:
        return self.kind == "logistic" or self.horizon is not None

    @cached_property
    def counts(self) -> tuple[int, int]:
        """The patients with the event, and those known to be without it."""
        had, free = states(self.follow_up, self.horizon or 0) if self.has_risks else (self.follow_up.event, None)
        return int(had.sum()), len(self) - int(had.sum()) if free is None else int(free.sum())

    @cached_property
    def origin_and_unit(self) -> tuple[float, float]:
        """Of the link, in which a measurement has the same size as the other outcomes."""
        return (float(self.response.mean()), float(self.response.std()) or 1.0) if self.kind == "linear" else (0, 1)

    @cached_property
    def likelihood(self) -> CoxLikelihood | LogisticLikelihood | LinearLikelihood:
        if self.follow_up.competing is not None:
            return FineGrayLikelihood(self.follow_up)
        if self.kind == "cox":
            return CoxLikelihood(self.follow_up, self.ties)
        if self.kind == "logistic":
            return LogisticLikelihood(self.response, self.follow_up.weight)
        return LinearLikelihood(self.link(self.response), self.follow_up.weight, self.origin_and_unit[1])

    @cached_property
    def pairs(self) -> Pairs:
        """Harrell's. A patient with a competing event outlasts every event (Wolbers and others, Epidemiology 2009)."""
        own = self.follow_up
        return Pairs.of(own if own.competing is None else replace(own, time=np.where(own.competing, np.inf, own.time)))

    @cached_property
    def either_pairs(self) -> Pairs:
        """For events of either cause."""
        return self.pairs if self.follow_up.competing is None else Pairs.of(self.follow_up.any_cause)

    @cached_property
    def split_pairs(self) -> tuple[Pairs, Pairs]:
        """With competing events: those whose partner was still followed, and those whose partner had had one."""
        return Pairs.of(self.follow_up), Pairs.after_competing(self.follow_up)

    @cached_property
    def everyone(self) -> Censoring:
        return Censoring(self.follow_up, self.follow_up.weight[None])

    def link(self, value: Floats) -> Floats:
        """The logit, the complementary log-log, or the measurement standardised."""
        origin, unit = self.origin_and_unit
        if self.kind == "linear":
            return (value - origin) / unit
        linked: Floats = np.log(value / (1 - value) if self.kind == "logistic" else -np.log1p(-value))
        return linked

    def value(self, link: Floats) -> Floats:
        origin, unit = self.origin_and_unit
        if self.kind == "cox":
            return -np.expm1(-np.exp(np.minimum(link, LARGEST_ETA)))
        return expit(link) if self.kind == "logistic" else origin + unit * link


def clipping(risks: Floats) -> float:
    """Inside a logarithm, risks of 0 or 1 are moved in by half of the least distance that any other risk keeps."""
    distance = np.minimum(risks, 1 - risks)
    return float(np.clip(distance.min(initial=1, where=distance > 0) / 2, 1e-15, _MOST_CLIPPING))


@dataclass(frozen=True, eq=False)
class Predicted:
    """Samples × rows."""

    value: Floats
    """A risk or a measurement. Where there is no horizon, just the linear predictor."""
    linear: Floats
    """The logit, the logarithm of the cumulative hazard, or the measurement. It is finite."""
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @staticmethod
    def of_linear(kind: Kind, linear: Floats) -> Predicted:
        return Predicted(expit(linear) if kind == "logistic" else linear, linear)

    @staticmethod
    def of_hazards(hazard: Floats) -> Predicted:
        """A stratum in which nobody has had the event yet has a hazard of 0."""
        floor = 0 if hazard.all() else hazard.min(axis=1, initial=1, where=hazard > 0)[:, None] / 2
        return Predicted(-np.expm1(-hazard), np.log(np.maximum(hazard, floor)))

    def take(self, rows: Indices | None) -> Predicted:
        return self if rows is None else Predicted(self.value.take(rows, axis=1), self.linear.take(rows, axis=1))

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """For what several samples of the same predictions share."""
        if key not in self._kept:
            self._kept[key] = work()
        kept: T = self._kept[key]
        return kept

    @cached_property
    def ranks(self) -> Positions:
        return rank_predictions(self.linear)

    def reach(self, thresholds: Floats) -> Positions:
        """How many of the increasing thresholds each prediction is at or above."""
        return self.once(
            ("reach", *thresholds), lambda: np.searchsorted(thresholds - 1e-12, self.value, "right").astype(np.uint32)
        )


@dataclass(frozen=True, eq=False)
class Sample:
    observed: Observed
    predicted: Predicted
    counts: Floats | None = None
    """Samples × rows. None is everyone once."""
    progress: Progress = silent

    @cached_property
    def weights(self) -> Floats:
        """One row where every sample has the same."""
        weight = self.observed.follow_up.weight
        return weight[None] if self.counts is None else self.counts * weight

    @cached_property
    def each_count(self) -> Floats:
        return spread(np.ones(1) if self.counts is None else self.counts, self.predicted.linear.shape)

    @cached_property
    def link(self) -> Floats:
        linear = self.predicted.linear
        return self.observed.link(linear) if self.observed.kind == "linear" else linear

    @cached_property
    def censoring(self) -> Censoring:
        return self.observed.everyone if self.counts is None else Censoring(self.observed.follow_up, self.weights)

    @cached_property
    def known(self) -> Known:
        return self.censoring.at(self.observed.horizon or 0)

    def within(self, rows: Flags) -> Sample:
        """Of a single sample."""
        return replace(self, counts=self.each_count * rows)

    def mean(self, values: Floats | Flags) -> Measure:
        """Over all patients. With delayed entry those seen are survivors, so they count by what they stand for."""
        if self.observed.follow_up.entry is not None:
            return self.known.mean(values)
        total = self.weights.sum(axis=1)
        value = np.vecdot(self.weights, values) / total
        return Measure(value[:, None], lambda: self.weights * (values - value) / total)
