"""The cumulative incidence that two cause-specific hazards give.

Over a step in which the two hazards gain u and v, a patient who is free of both has the event with the chance
u / (u + v) × (1 − exp(−u − v)), as in R's survival package. A long curve is taken in blocks of steps, with a term for
which cause comes first within each block, so that a patient costs the same however many event times there are.
"""

from dataclasses import dataclass

import numpy as np

from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.kernels import compiled

_BLOCKS = 64


def block_edges(first: Floats, second: Floats) -> Indices:
    """For cumulative hazards at the same times: where to cut, so that each block has a like share of both."""
    if len(first) <= _BLOCKS + 1:
        return np.arange(len(first))
    share = sum((each - each[0]) / (np.ptp(each) or 1) for each in (first, second)) + np.linspace(0, 1e-9, len(first))
    return np.union1d(np.searchsorted(share, np.linspace(0, share[-1], _BLOCKS + 1)[:-1]), [len(first) - 1])


@compiled
def _incidence(own: Floats, other: Floats, first: Floats, second: Floats, skew: Floats, found: Floats) -> None:
    for sample in range(own.shape[0]):
        for i in range(own.shape[1]):
            a, b, free, risk = own[sample, i], other[sample, i], 1.0, 0.0
            for k in range(first.shape[1]):
                u = a * first[sample, k]
                total = u + b * second[sample, k]
                if total > 0.0:
                    ending = -np.expm1(-total)
                    risk += free * (u / total * ending - a * np.sqrt(1 - ending) * b * skew[sample, k])
                    free *= 1 - ending
            found[sample, i] = min(max(risk, 0.0), 1 - 1e-16)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Samples × blocks."""

    first: Floats
    second: Floats
    skew: Floats
    """By how much the second hazard runs ahead of the first within the block."""

    @staticmethod
    def of(first: Floats, second: Floats, edges: Indices) -> Blocks:
        """From samples × times of the cumulative hazards."""
        ahead = np.pad(np.cumsum(np.diff(first) * (second[:, 1:] + second[:, :-1]) / 2, axis=1), ((0, 0), (1, 0)))
        first, second, ahead = (each.take(edges, axis=1) for each in (first, second, ahead))
        skew = np.diff(ahead) - np.diff(first) * (second[:, 1:] + second[:, :-1]) / 2
        return Blocks(np.diff(first), np.diff(second), skew * (np.diff(edges) > 1))

    def risks(self, own: Floats, other: Floats) -> Floats:
        """Samples × rows, from the linear predictors of the two causes."""
        found = np.empty(own.shape)
        own, other = (np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA, order="C")) for eta in (own, other))
        _incidence(own, other, self.first, self.second, self.skew, found)
        return found

    def slopes(self, own: Floats, other: Floats) -> tuple[Floats, Floats]:
        """For one sample, rows × blocks: the derivatives of the risk by each cause's baseline steps."""
        a, b = (np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA))[:, None] for eta in (own, other))
        u = a * self.first
        total = np.maximum(u + b * self.second, 1e-300)
        free, mean = np.exp(total - np.cumsum(total, axis=1)), -np.expm1(-total) / total
        bend = np.where(total < 1e-6, -0.5, (np.exp(-total) - mean) / total)
        gained = free * u * mean
        shared = free * u * bend - (gained.sum(axis=1)[:, None] - np.cumsum(gained, axis=1))
        return a * (free * mean + shared), b * shared
