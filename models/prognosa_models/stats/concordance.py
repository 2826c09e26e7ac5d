"""Harrell's C in n log n time.

A pair is a death and another patient of its stratum who was then at risk and did not die at that same time. It is
concordant when the death has the higher prediction, and half so when the two are equal. It weighs the product of its
patients' weights. This is `survival::concordance(reverse = TRUE)`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.kernels import Positions


class Estimate(NamedTuple):
    value: float
    se: float


def rank_predictions(predictions: Floats) -> Positions:
    """Samples × rows. Patients with the same predictors tie, though matrix products round them differently."""
    predictions = np.ascontiguousarray(predictions)
    ranks = np.empty(predictions.shape, np.uint32)
    tolerance = 1e-13 * np.abs(predictions).max(axis=1)
    kernels.dense_ranks(predictions, np.argsort(predictions, axis=1), tolerance, ranks)
    return ranks


@dataclass(frozen=True, eq=False)
class Pairs:
    """The comparable pairs, as a walk back through time: rows join the risk set, leave it, or die against it."""

    rows: Positions
    joins: Floats
    dies: Floats
    weight: Floats

    @staticmethod
    def of(follow_up: FollowUp) -> "Pairs":
        sets, everyone = follow_up.risk_sets, np.arange(len(follow_up))
        deaths = sets.event_rows
        # Nobody needs to be taken out of the last risk set of the walk.
        leavers = everyone[sets.enter > 0]
        leave, enter = sets.leave.astype(np.intp), sets.enter.astype(np.intp)
        # Within a slot: the censored join, late entrants leave, the deaths are compared, and then they join.
        moment = np.concatenate(
            [4 * leave + np.where(follow_up.event, 0, 3), 4 * enter[leavers] + 2, 4 * leave[deaths] + 1]
        )
        order = np.argsort(-moment, kind="stable")
        joins = np.repeat([1.0, -1.0, 0.0], [len(everyone), len(leavers), len(deaths)])[order]
        rows = np.concatenate([everyone, leavers, deaths])[order].astype(np.uint32)
        return Pairs(rows, joins, (joins == 0).astype(float), follow_up.weight)

    def concordance(self, ranks: Positions, counts: Floats) -> Floats:
        """One C per sample; NaN for a sample without pairs."""
        weights = counts * self.weight
        below, held = self._walk(ranks, weights, self.rows, self.joins, self.dies)
        with np.errstate(invalid="ignore"):
            c: Floats = np.vecdot(weights, below) / np.vecdot(weights, held)
        return c

    def estimate(self, predictions: Floats, cluster: Indices | None = None) -> Estimate:
        """C with its infinitesimal-jackknife standard error."""
        ranks, weights = rank_predictions(predictions[None]), self.weight[None]
        below, held = self._walk(ranks, weights, self.rows, self.joins, self.dies)
        # Walking forwards with the roles swapped finds, for each row, the deaths that it was compared with.
        forwards = (self.rows[::-1].copy(), self.dies[::-1].copy(), self.joins[::-1].copy())
        deaths_below, deaths = self._walk(ranks, weights, *forwards)
        if not (pairs := float(self.weight @ held[0])):
            return Estimate(np.nan, np.nan)
        c = float(self.weight @ below[0]) / pairs
        influence = self.weight * (below + deaths - deaths_below - c * (held + deaths))[0] / pairs
        return Estimate(c, float(np.linalg.norm(influence if cluster is None else np.bincount(cluster, influence))))

    @staticmethod
    def _walk(ranks: Positions, weights: Floats, rows: Positions, adds: Floats, asks: Floats) -> tuple[Floats, Floats]:
        below, held = np.zeros(ranks.shape), np.zeros(ranks.shape)
        tree, level = np.empty((2, ranks.shape[1] + 1))
        kernels.count_below(ranks, np.ascontiguousarray(weights), rows, adds, asks, tree, level, below, held)
        return below, held
