"""Weights that make up for censoring and delayed entry.

A patient whose state at a time is known stands for a share of the Kaplan-Meier curve: a death for its step, and the
event-free for what is left. Without delayed entry these are the inverse-probability-of-censoring weights, with a death
coming before a censoring at the same time. A binary outcome is the case in which every time is 0.

With competing events the curve is that of either event, so the shares of those with the event add up to Aalen and
Johansen's estimate, and a patient with a competing event is known never to have it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.stats.arrays import Flags, Floats
from prognosa_models.stats.follow_up import TIME_TOLERANCE, FollowUp
from prognosa_models.stats.measures.loops import totals
from prognosa_models.stats.measures.measure import Measure


def states(follow_up: FollowUp, time: float) -> tuple[Flags, Flags]:
    """Who has had the event by the time, and who is known to be free of it. Censoring at that very time is free."""
    if follow_up.competing is not None:
        ended, left = states(follow_up.any_cause, time)
        return ended & follow_up.event, left | (ended & follow_up.competing)
    had = follow_up.event & (follow_up.time <= time * (1 + TIME_TOLERANCE))
    free = ~had & (follow_up.time >= time * (1 - TIME_TOLERANCE))
    return had, free if follow_up.entry is None else free & (follow_up.entry < time)


def _over(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(denominator > 1e-9, numerator / np.maximum(denominator, 1e-9), 0)


@dataclass(frozen=True, eq=False)
class Censoring:
    """The follow-up has one stratum. `weights` is samples × rows, with a mean of about 1 where it is not 0."""

    follow_up: FollowUp
    weights: Floats

    @cached_property
    def _slots(self) -> tuple[Floats, Floats, Floats]:
        """Samples × slots: the weight at risk, the weight dying, and survival afterwards."""
        sets, size = self.follow_up.any_cause.risk_sets, len(self.follow_up.any_cause.risk_sets.time)
        leaving = totals(sets.leave[None], self.weights, size)
        if self.follow_up.entry is not None:
            leaving -= totals(sets.enter[None], self.weights, size)
        at_risk = np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1]
        dying = totals(sets.leave[None, sets.event_rows], self.weights[:, sets.event_rows], size)
        return at_risk, dying, np.cumprod(np.maximum(1 - _over(dying, at_risk), 0), axis=1, dtype=float)

    @cached_property
    def step(self) -> Floats:
        """Samples × rows: the share that a unit of weight stands for if it dies at the row's time."""
        at_risk, _, survival = self._slots
        return _over(np.roll(survival, 1, axis=1), at_risk).take(self.follow_up.any_cause.risk_sets.leave, axis=1)

    def at(self, time: float) -> Known:
        ended, going = states(self.follow_up.any_cause, time)
        had, free = states(self.follow_up, time)
        slot = (
            int(np.searchsorted(self.follow_up.any_cause.risk_sets.time, time * (1 + TIME_TOLERANCE), side="right")) - 1
        )
        survival, left = self._slots[2][:, slot], self.weights @ going
        # Where follow-up ends early nothing is known, unless everyone has had the event.
        each = np.where((left > 0) | ((survival < 1e-12) & self.weights.any(axis=1)), _over(survival, left), np.nan)
        return Known(self, slot, had, free, ended, going, self.weights * (self.step * ended + each[:, None] * going))

    def through(self, shares: Floats, known: Known) -> Floats:
        """For one sample. Given the derivatives of something by the logarithms of the rows' shares, what each row's
        weight does to it by way of the estimated curve."""
        sets, (at_risk, dying, _), weight = (
            self.follow_up.any_cause.risk_sets,
            (a[0] for a in self._slots),
            self.weights[0],
        )
        of_free = shares @ known.going
        own = np.bincount(sets.leave, shares * known.ended, len(at_risk))
        later = (own.sum() - np.cumsum(own) + of_free) * (np.arange(len(own)) <= known.slot)
        passed_on = _over(later, at_risk - dying)
        exposure = np.cumsum(_over(own - passed_on * dying, at_risk))
        change = exposure[sets.leave] - exposure[sets.enter] + known.ended * passed_on[sets.leave]
        indirect: Floats = -weight * (change + known.going * _over(of_free, weight @ known.going))
        return indirect


@dataclass(frozen=True, eq=False)
class Known:
    """The patients whose state at one time is known. In each sample their shares add up to 1."""

    censoring: Censoring
    slot: int
    had: Flags
    free: Flags
    ended: Flags
    going: Flags
    """Who has had either event, and who is known to have had neither."""
    shares: Floats

    def influence(self, direct: Floats) -> Floats:
        return (direct + self.censoring.through(direct, self))[None]

    def mean(self, values: Floats | Flags, among: Flags | None = None) -> Measure:
        """Values and flags have a row for each sample, or just one."""
        shares = self.shares if among is None else self.shares * among
        total = shares.sum(axis=1)
        value = np.vecdot(shares, values) / total
        return Measure(
            value[:, None],
            lambda: self.influence((shares * (values - value))[0] / total),
            size=lambda: total**2 / np.vecdot(shares, shares),
        )

    @property
    def risk(self) -> Measure:
        """Kaplan and Meier's, or Aalen and Johansen's. Kept here, it would tie the arrays into a cycle."""
        return self.mean(self.had).on("share")
