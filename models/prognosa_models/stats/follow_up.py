"""Survival outcomes, and who is at risk when."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.kernels import Positions

TIME_TOLERANCE = float(np.sqrt(np.finfo(float).eps))
"""Times closer than this share of the mean distinct time are tied, as in R's survival package."""


def merge_near_ties(times: Floats) -> Floats:
    """Replace times that differ only by rounding error (0.1 + 0.2 and 0.3) by the smallest of them."""
    distinct, position = np.unique(times, return_inverse=True)
    starts = np.diff(distinct, prepend=-np.inf) > TIME_TOLERANCE * np.abs(distinct).mean()
    merged: Floats = distinct[starts][np.cumsum(starts) - 1][position]
    return merged


@dataclass(frozen=True, eq=False)
class FollowUp:
    """One value per row in each array. A row is at risk at t when entry < t ≤ time. Build it with `of`.

    Row order does not matter, but everything is faster when rows are sorted by stratum and time.
    """

    time: Floats
    event: Flags
    entry: Floats | None
    stratum: Indices
    weight: Floats
    competing: Flags | None = None
    """Whose follow-up ended with an event that rules out the one of interest. To `risk_sets` they are censored."""

    @staticmethod
    def of(
        time: Floats,
        event: Flags,
        entry: Floats | None = None,
        stratum: Indices | None = None,
        weight: Floats | None = None,
        competing: Flags | None = None,
    ) -> FollowUp:
        """The one place where the tolerance for tied times is applied."""
        rows = len(time)
        merged = merge_near_ties(np.asarray(time if entry is None else np.concatenate([time, entry]), float))
        return FollowUp(
            merged[:rows],
            np.asarray(event, bool),
            None if entry is None else merged[rows:],
            np.zeros(rows, np.intp) if stratum is None else np.asarray(stratum, np.intp),
            np.ones(rows) if weight is None else np.array(weight, float),
            competing,
        )

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Indices | Flags, rescale: bool = True) -> FollowUp:
        """Strata are numbered afresh, and weights are brought back to a mean of 1."""
        weight, stratum = self.weight[rows], np.unique(self.stratum[rows], return_inverse=True)[1]
        entry = None if self.entry is None else self.entry[rows]
        weight, competing = (
            weight / (weight.mean() if rescale else 1),
            None if self.competing is None else self.competing[rows],
        )
        return FollowUp(self.time[rows], self.event[rows], entry, stratum, weight, competing)

    @property
    def any_cause(self) -> FollowUp:
        return self if self.competing is None else self._merged

    @cached_property
    def _merged(self) -> FollowUp:
        assert self.competing is not None
        return replace(self, event=self.event | self.competing, competing=None)

    @property
    def other_cause(self) -> FollowUp:
        """With the competing event as the event, and the event as censoring."""
        assert self.competing is not None
        return replace(self, event=self.competing, competing=None)

    @cached_property
    def risk_sets(self) -> RiskSets:
        event_times = np.unique(self.time[self.event])
        span = len(event_times) + 1

        def keys(times: Floats) -> Indices:
            return self.stratum * span + np.searchsorted(event_times, times, side="right")

        exits = keys(self.time)
        slots = np.sort(np.concatenate([np.arange(self.stratum.max() + 1) * span, exits[self.event]]))
        # `np.unique` hashes integers, which takes ten times as long.
        slots = slots[np.diff(slots, prepend=-1) > 0]

        def slot_of(key: Indices) -> Positions:
            return (np.searchsorted(slots, key, side="right") - 1).astype(np.uint32)

        return RiskSets(
            time=np.concatenate([[-np.inf], event_times])[slots % span],
            stratum=slots // span,
            opens=slots % span == 0,
            enter=slot_of(self.stratum * span if self.entry is None else keys(self.entry)),
            leave=slot_of(exits),
            event_rows=np.flatnonzero(self.event).astype(np.uint32),
        )


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Time cut into slots: for each stratum one empty slot that opens it, then one for each of its event times.

    Row i is at risk in the slots after `enter[i]` up to and including `leave[i]`.
    """

    time: Floats
    stratum: Indices
    opens: Flags
    enter: Positions
    leave: Positions
    event_rows: Positions


def kaplan_meier_before(follow_up: FollowUp, times: Floats) -> Floats:
    """The Kaplan-Meier estimate just before each of `times`, over all strata and without weights."""
    event_times, deaths = np.unique(follow_up.time[follow_up.event], return_counts=True)
    entered = len(follow_up) if follow_up.entry is None else np.searchsorted(np.sort(follow_up.entry), event_times)
    at_risk = entered - np.searchsorted(np.sort(follow_up.time), event_times)
    survival: Floats = np.concatenate([[1.0], np.cumprod(1 - deaths / at_risk)])[np.searchsorted(event_times, times)]
    return survival
