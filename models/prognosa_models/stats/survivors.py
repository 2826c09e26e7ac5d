"""Sums over risk sets in which a row's eta is constant + u @ effect(t).

Rows of one stratum with the same u are of one kind, and their risks change in step. The time taken therefore grows as
rows + kinds × event times, and the kinds are as few as the values that the varying predictors take.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.follow_up import FollowUp, RiskSets
from prognosa_models.stats.kernels import compiled

_CELLS = 100_000
_TIED = 1e-12
Changes = tuple[Indices, Indices, Floats, Indices]
"""Where each slot's changes start; each change's row and sign; and each row's kind. Going back through time, a row
joins (+1) at the last slot that it survives, and goes (−1) at the last before it entered."""


def kinds_of(u: Floats, stratum: Indices) -> tuple[Indices, Indices]:
    """One row of each kind, and each row's kind."""
    kind = stratum
    for column in u.T:
        values, code = np.unique(column, return_inverse=True)
        _, first, kind = np.unique(kind * len(values) + code, return_index=True, return_inverse=True)
    return first, kind


def relative(eta: Floats) -> Floats:
    risk: Floats = np.exp(np.minimum(eta, LARGEST_ETA))
    return risk


@compiled
def _sum_back(changes: Changes, slot: int, low: int, risk: Floats, columns: Floats, held: Floats, sums: Floats) -> None:
    """`risk` is for the slots from `slot` and the kinds from `low`. The last column counts the rows."""
    starts, rows, signs, kind = changes
    for at in range(slot + len(risk) - 1, slot - 1, -1):
        for change in range(starts[at], starts[at + 1]):
            i = rows[change]
            # A kind that has emptied keeps no rounding error.
            left = held[-1, kind[i]] + signs[change] * columns[i, -1] > 0
            for j in range(len(held)):
                held[j, kind[i]] = left * (held[j, kind[i]] + signs[change] * columns[i, j])
        own = risk[at - slot]
        for j in range(sums.shape[1]):
            total, line = 0.0, held[j, low:]
            for k in range(len(own)):
                total += own[k] * line[k]
            sums[at, j] = total


@compiled
def _expose(changes: Changes, slot: int, low: int, risk: Floats, steps: Floats, held: Floats, gained: Floats) -> None:
    starts, rows, signs, kind = changes
    for at in range(slot, slot + len(risk)):
        own = risk[at - slot]
        for j in range(len(held)):
            step, line = steps[at, j], held[j, low:]
            for k in range(len(own)):
                line[k] += own[k] * step
        for change in range(starts[at], starts[at + 1]):
            for j in range(len(held)):
                gained[rows[change], j] += signs[change] * held[j, kind[rows[change]]]


@compiled
def _compare_back(
    changes: Changes,
    slot: int,
    low: int,
    shift: Floats,
    deaths: tuple[Indices, Indices, Floats],
    ranked: tuple[Indices, Indices, Floats],
    counts: Floats,
    trees: Floats,
    totals: Floats,
) -> None:
    """Each kind has a stretch of two Fenwick trees, in the order of its constants: one of its survivors, and one of the
    deaths that they were compared with. The first place of the last two rows counts all survivors and all deaths."""
    starts, rows, signs, kind = changes
    (first_death, dead, eta), (edges, place, constant) = deaths, ranked
    for at in range(slot + len(shift) - 1, slot - 1, -1):
        for change in range(starts[at], starts[at + 1]):
            i, sign = rows[change], signs[change]
            base, node = edges[kind[i]] - 1, place[i] - edges[kind[i]] + 1
            while base + node < edges[kind[i] + 1]:
                trees[0, base + node] += sign * counts[i]
                totals[0, i] -= sign * trees[1, base + node]
                node += node & -node
            trees[2, 0] += sign * counts[i]
            totals[1, i] -= sign * trees[3, 0]
        for death in range(first_death[at], first_death[at + 1]):
            half, below = counts[dead[death]] / 2, 0.0
            for k in range(low, low + shift.shape[1] * (half > 0)):
                level, own = eta[death] - shift[at - slot, k - low], constant[edges[k] : edges[k + 1]]
                lower = np.searchsorted(own, level - _TIED)
                tied = lower < len(own) and own[lower] <= level + _TIED
                for node in (lower, np.searchsorted(own, level + _TIED, side="right") if tied else lower):
                    while node:
                        below += trees[0, edges[k] + node - 1]
                        trees[1, edges[k] + node - 1] += half
                        node &= node - 1
            totals[0, dead[death]] += below / 2
            totals[1, dead[death]] += trees[2, 0]
            trees[3, 0] += 2 * half


@dataclass(frozen=True, eq=False)
class Survivors:
    """Those who are at risk in a slot and do not die in it. Kinds are numbered in the order in which they run out."""

    sets: RiskSets
    changes: Changes
    u: Floats
    last: Indices
    """Of each kind, the last slot at risk."""

    @staticmethod
    def of(follow_up: FollowUp, u: Floats) -> Survivors:
        sets, (first, kind) = follow_up.risk_sets, kinds_of(u, follow_up.stratum)
        leave, enter, last = sets.leave.astype(np.intp), sets.enter.astype(np.intp), np.zeros(len(first), np.intp)
        np.maximum.at(last, kind, leave)
        order, rows = np.argsort(last, kind="stable"), np.flatnonzero(leave - follow_up.event > enter)
        slot = np.append((leave - follow_up.event)[rows], enter[rows])
        turn = np.argsort(slot, kind="stable")
        starts = np.searchsorted(slot[turn], np.arange(len(sets.opens) + 1))
        changes = starts, np.tile(rows, 2)[turn], np.where(turn < len(rows), 1.0, -1.0), np.argsort(order)[kind]
        return Survivors(sets, changes, u[first[order]], last[order])

    def _blocks(self, effects: Floats, backwards: bool, progress: Progress) -> Iterator[tuple[int, int, Floats]]:
        """The first slot and the first kind of each block, and its slots × kinds of u @ effect."""
        openings, blocks = np.flatnonzero(self.sets.opens).tolist(), []
        for first, end in zip(openings, [*openings[1:], len(effects)], strict=True):
            while first < end:
                low, high = np.searchsorted(self.last, [first, end]).tolist()
                blocks.append((first, first := min(end, first + 1 + _CELLS // (1 + high - low)), low, high))
        for done, (first, end, low, high) in enumerate(blocks[::-1] if backwards else blocks):
            progress(done / len(blocks))
            yield first, low, effects[first:end] @ self.u[low:high].T

    def sums(self, effects: Floats, columns: Floats, progress: Progress) -> Floats:
        """Slots × all but the last of the columns, each row times exp(u @ effect). The last has the rows' counts."""
        held, sums = np.zeros((columns.shape[1], len(self.u))), np.zeros((len(effects), columns.shape[1] - 1))
        for slot, low, shift in self._blocks(effects, True, progress):
            _sum_back(self.changes, slot, low, relative(shift), columns, held, sums)
        return sums

    def exposure(self, effects: Floats, steps: Floats, progress: Progress) -> Floats:
        """Rows × columns: the steps of the slots that a row survives, each times exp(u @ effect), added up."""
        held, gained = np.zeros((steps.shape[1], len(self.u))), np.zeros((len(self.sets.leave), steps.shape[1]))
        for slot, low, shift in self._blocks(effects, False, progress):
            _expose(self.changes, slot, low, relative(shift), steps, held, gained)
        return gained

    def pairs(self, effects: Floats, constant: Floats, eta: Floats, counts: Floats, progress: Progress) -> Floats:
        """Two rows: the weight of each row's partners in concordant pairs, and in all. `eta` is that of the deaths."""
        kind, dead = self.changes[3], self.sets.event_rows.astype(np.intp)
        order, turn = np.lexsort((constant, kind)), np.argsort(self.sets.leave[dead], kind="stable")
        ranked = np.searchsorted(kind[order], np.arange(len(self.u) + 1)), np.argsort(order), constant[order]
        deaths = np.searchsorted(self.sets.leave[dead[turn]], np.arange(len(effects) + 1)), dead[turn], eta[turn]
        trees, totals = np.zeros((4, len(kind))), np.zeros((2, len(kind)))
        for slot, low, shift in self._blocks(effects, True, progress):
            _compare_back(self.changes, slot, low, shift, deaths, ranked, counts, trees, totals)
        return totals


def summed_steps(
    u: Floats, stratum: Indices, effects: Floats, steps: Floats, of: Indices, progress: Progress
) -> Floats:
    """Rows × columns: the `steps` of a row's stratum, each times exp(u @ that step's `effects`), added up."""
    (first, kind), size = kinds_of(u, stratum), 1 + _CELLS // max(len(steps), 1)
    sums = np.empty((len(first), steps.shape[1]))
    for start in range(0, len(first), size):
        progress(start / len(first))
        rows = first[start : start + size]
        sums[start : start + size] = (relative(u[rows] @ effects.T) * (stratum[rows, None] == of)) @ steps
    return sums[kind]
