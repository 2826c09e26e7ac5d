"""The compiled loops of the measures. `stats.kernels` gives the rules for their arguments."""

import numpy as np

from prognosa_models.stats.arrays import Flags, Floats
from prognosa_models.stats.kernels import Positions, compiled


@compiled
def tally(index: Positions, weights: Floats, totals: Floats) -> None:
    """totals[s, index[s, i]] += weights[s, i]. Either input may have one row, which then serves every sample."""
    for sample in range(totals.shape[0]):
        at, weight = index[sample % len(index)], weights[sample % len(weights)]
        for i in range(len(at)):
            totals[sample, at[i]] += weight[i]


@compiled
def placements(ranks: Positions, weights: Floats, level: Floats, below: Floats) -> None:
    """For each row, the weight that ranks lower plus half of that which ranks the same. `level` is scratch space."""
    for sample in range(ranks.shape[0]):
        rank, weight = ranks[sample], weights[sample % len(weights)]
        level[:] = 0.0
        for i in range(len(rank)):
            level[rank[i]] += weight[i]
        total = 0.0
        for at in range(len(level)):
            total, level[at] = total + level[at], total + 0.5 * level[at]
        for i in range(len(rank)):
            below[sample, i] = level[rank[i]]


@compiled
def mean_scores(ranks: Positions, weights: Floats, running: Floats, level: Floats, scores: Floats) -> None:
    """Lay the rows along a line of order statistics, each as long as its weight, and give each rank the mean of the
    stretch that it covers. `running` is the running sum of the order statistics, from 0."""
    size = len(running) - 1
    for sample in range(ranks.shape[0]):
        rank, weight = ranks[sample], weights[sample % len(weights)]
        level[:] = 0.0
        for i in range(len(rank)):
            level[rank[i]] += weight[i]
        unit, position, before = size / level.sum(), 0.0, 0.0
        for at in range(len(level)):
            if level[at] > 0.0:
                position += level[at] * unit
                whole = min(int(position), size - 1)
                reached = running[whole] + (position - whole) * (running[whole + 1] - running[whole])
                level[at], before = (reached - before) / (level[at] * unit), reached
        for i in range(len(rank)):
            scores[sample, i] = level[rank[i]]


@compiled
def decaying_sums(decay: Floats, weights: Floats, series: Floats, held: Floats, sums: Floats) -> None:
    """For each row, the sum over earlier rows of their weight times a polynomial in the product of the decays between.

    `decay[s, i]` lies between rows i − 1 and i; `series` has the coefficients; `held` is scratch space like it.
    """
    for sample in range(decay.shape[0]):
        held[:] = 0.0
        for i in range(decay.shape[1]):
            power, total = 1.0, 0.0
            for k in range(len(series)):
                kept = held[k] * power
                total += series[k] * kept
                held[k] = kept + weights[sample, i]
                power *= decay[sample, i]
            sums[sample, i] = total


@compiled
def nested_survival(
    reach: Positions,
    weights: Floats,
    rows: Positions,
    joins: Floats,
    event: Flags,
    spared: Flags,
    at_risk: Floats,
    survival: Floats,
) -> None:
    """The Kaplan-Meier estimate in each of nested groups, by the walk of `Pairs`. A row is in the first `reach`. Where
    some events are competing ones, and so `spared`, it is 1 less Aalen and Johansen's."""
    for sample in range(reach.shape[0]):
        weight, surviving = weights[sample % len(weights)], survival[sample]
        at_risk[:] = 0.0
        for step in range(len(rows)):
            i = rows[step]
            change = weight[i] * joins[step]
            if change > 0.0 and event[i]:
                for group in range(reach[sample, i]):
                    surviving[group] = (surviving[group] * at_risk[group] + spared[i] * change) / (
                        at_risk[group] + change
                    )
                    at_risk[group] += change
            elif change != 0.0:
                for group in range(reach[sample, i]):
                    at_risk[group] += change


def totals(index: Positions, weights: Floats, size: int) -> Floats:
    """Samples × `size`: the weight at each index."""
    found = np.zeros((max(len(index), len(weights)), size))
    tally(np.ascontiguousarray(index, np.uint32), np.ascontiguousarray(weights), found)
    return found
