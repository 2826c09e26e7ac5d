"""Harrell's C in n log n time.

A pair is a death and another patient of its stratum who was then at risk and did not die at that same time. It is
concordant when the death has the higher prediction, and half so when the two are equal. It weighs the product of its
patients' weights. This is `survival::concordance(reverse = TRUE)`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Floats, Indices, spread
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
    def of(follow_up: FollowUp) -> Pairs:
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

    @staticmethod
    def after_competing(follow_up: FollowUp) -> Pairs:
        """Each death with the earlier competing events, as a walk forwards through one stratum."""
        rows = np.flatnonzero(follow_up.any_cause.event)
        rows = rows[np.lexsort((~follow_up.event[rows], follow_up.time[rows]))]
        dies = follow_up.event[rows].astype(float)
        return Pairs(rows.astype(np.uint32), 1 - dies, dies, follow_up.weight)

    def below(self, ranks: Positions, weights: Floats) -> tuple[Floats, Floats]:
        """Samples × rows, for each death: the weight of its partners that rank lower, and of all its partners."""
        return self._walk(ranks, weights, self.rows, self.joins, self.dies)

    def influence(
        self,
        ranks: Positions,
        weights: Floats,
        below: Floats,
        held: Floats,
        emphasis: Floats,
        whole: tuple[float, float] | None = None,
    ) -> tuple[float, Floats, Floats]:
        """For one sample, whose deaths count `emphasis` times: C, and each row's influence on it as a death and as a
        partner (the infinitesimal jackknife). `whole` is C and its weight of pairs, where these are only some."""
        # Walking forwards with the roles swapped finds, for each row, the deaths that it was compared with.
        forwards = (self.rows[::-1].copy(), (self.dies * emphasis[self.rows])[::-1].copy(), self.joins[::-1].copy())
        deaths_below, deaths = self._walk(ranks, weights, *forwards)
        pairs = float(weights[0] * emphasis @ held[0]) or np.nan
        c = float(weights[0] * emphasis @ below[0]) / pairs
        c, pairs = whole or (c, pairs)
        as_partner = (weights * (deaths - deaths_below - c * deaths))[0] / pairs
        return c, (weights * emphasis * (below - c * held))[0] / pairs, as_partner

    def estimate(self, predictions: Floats, cluster: Indices | None = None) -> Estimate:
        ranks, weights = rank_predictions(predictions[None]), self.weight[None]
        c, as_death, as_partner = self.influence(ranks, weights, *self.below(ranks, weights), np.ones(len(predictions)))
        influence = as_death + as_partner
        return Estimate(c, float(np.linalg.norm(influence if cluster is None else np.bincount(cluster, influence))))

    @staticmethod
    def _walk(ranks: Positions, weights: Floats, rows: Positions, adds: Floats, asks: Floats) -> tuple[Floats, Floats]:
        below, held = np.zeros(ranks.shape), np.zeros(ranks.shape)
        tree, level = np.empty((2, ranks.shape[1] + 1))
        kernels.count_below(ranks, spread(weights, ranks.shape), rows, adds, asks, tree, level, below, held)
        return below, held
