"""The pseudo-likelihood of Fine and Gray (JASA 1999), in time that grows with the rows and not with their square.

A patient with a competing event at T stays in the risk set, with the weight G(t−) / G(T−) at a later time t, where G is
the Kaplan-Meier estimate of being uncensored. That weight is a product of one factor for the patient and one for the
time, so every sum over a risk set is a running sum. Ties are Breslow's, each stratum has its G, and nobody enters late.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA, CoxLikelihood, Pass
from prognosa_models.stats.follow_up import RiskSets
from prognosa_models.stats.kernels import DEATH_WEIGHT, HAZARD, VARIANCE
from prognosa_models.stats.measures.loops import totals


def _running(table: Floats, sets: RiskSets, backwards: bool = False, own: bool = True) -> Floats:
    """Down the slots of each stratum, or up them. Without `own`, a slot's sum stops just short of it."""
    summed = np.array(table, order="C")
    if not own:
        summed = np.roll(summed, -1 if backwards else 1, axis=0)
        summed[np.roll(sets.opens, -1) if backwards else sets.opens] = 0
    kernels.accumulate(summed, sets.opens, backwards)
    return summed


def _over(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.maximum(denominator, 1e-300)


@dataclass(frozen=True, eq=False)
class FineGrayLikelihood(CoxLikelihood):
    @cached_property
    def _competing(self) -> Flags:
        assert self.follow_up.competing is not None and self.follow_up.entry is None
        return self.follow_up.competing

    @cached_property
    def _censorings(self) -> RiskSets:
        return replace(self.follow_up, event=~self.follow_up.any_cause.event, competing=None).risk_sets

    @cached_property
    def _just_before(self) -> tuple[Indices, Indices]:
        """The slot of the censoring curve just before each row's time, and before each of our own slots'."""
        sets, censorings = self._sets, self._censorings
        of_rows = censorings.leave - (censorings.time[censorings.leave] == self.follow_up.time).astype(np.intp)
        of_slots = np.zeros(len(sets.time), np.intp)
        of_slots[sets.leave[sets.event_rows]] = of_rows[sets.event_rows]
        return of_rows, of_slots

    def _censoring(self, counts: Floats) -> tuple[Floats, Floats]:
        """Slots of the censoring curve × samples: the weight at risk, and the share of it that is censored."""
        sets, weights = self._censorings, counts * self.follow_up.weight
        at_risk = _running(totals(sets.leave[None], weights, len(sets.time)).T, sets, True)
        censored = totals(sets.leave[None, sets.event_rows], weights[:, sets.event_rows], len(sets.time)).T
        return at_risk, _over(censored, at_risk)

    def _factors(self, counts: Floats) -> tuple[Floats, Floats]:
        """Samples × rows of 1 / G(T−), or 0 without a competing event; and slots × samples of G(t−)."""
        logs = np.log(np.maximum(1 - self._censoring(counts)[1], 1e-30))
        uncensored, (of_rows, of_slots) = np.exp(_running(logs, self._censorings)), self._just_before
        return self._competing / uncensored.T.take(of_rows, axis=1), uncensored[of_slots]

    def _pass(
        self, eta: Floats, counts: Floats, emphasis: Floats | None = None, full: bool = True, kept: int = 1
    ) -> Pass:
        assert emphasis is None
        sets, deaths, size = self._sets, self._sets.event_rows, len(self._sets.time)
        eta, weights = np.clip(eta, -LARGEST_ETA, LARGEST_ETA), counts * self.follow_up.weight
        risk, (stays, uncensored) = np.exp(eta) * weights, self._factors(counts)
        total = _running(totals(sets.leave[None], risk, size).T, sets, True)
        total += uncensored * _running(totals(sets.leave[None], risk * stays, size).T, sets, own=False)
        dying = totals(sets.leave[None, deaths], weights[:, deaths], size).T
        steps = _over(dying, total)
        cumulative, later = _running(steps, sets).T, _running(steps * uncensored, sets, True, own=False).T
        exposure = cumulative.take(sets.leave, axis=1) + stays * later.take(sets.leave, axis=1)
        slots = np.zeros((size, kernels.SLOT_COLUMNS))
        slots[:, HAZARD], slots[:, VARIANCE], slots[:, DEATH_WEIGHT] = (
            each[:, -1] for each in (steps, _over(steps, total), dying)
        )
        logs = (dying * np.log(np.maximum(total, 1e-300))).sum(axis=0) if full else 0
        observed = np.vecdot(eta[:, deaths], weights[:, deaths])
        return Pass(weights * self.follow_up.event - risk * exposure, observed - logs, slots, cumulative[-kept:])

    def _afterwards(self, running: Floats, uncensored: Floats) -> Floats:
        """Slots × columns: what a running total gains after each slot, each gain weighted by G."""
        gains = np.diff(running, axis=0, prepend=0) * ~self._sets.opens[:, None]
        return _running(gains * uncensored, self._sets, True, own=False)

    def _exposed(self, running: Floats, counts: Floats) -> Floats:
        stays, uncensored = self._factors(counts[None])
        later: Floats = stays[0] * self._afterwards(running[:, None], uncensored)[self._sets.leave, 0]
        return super()._exposed(running, counts) + later

    def _at_risk(self, x: Floats, risk: Floats, counts: Floats) -> Floats:
        (stays, uncensored), gone = self._factors(counts[None]), np.zeros((len(self._sets.time), x.shape[1]))
        kernels.add_rows(x, risk * stays[0], self._sets.leave, gone)
        return super()._at_risk(x, risk, counts) + uncensored * _running(gone, self._sets, own=False)

    def cluster_scores(self, x: Floats, eta: Floats, cluster: Indices) -> Floats:
        """With each row's part in estimating G."""
        scores, counts, target = (
            super().cluster_scores(x, eta, cluster),
            np.ones((1, len(x))),
            cluster.astype(np.uint32),
        )
        sets, censorings, weight = self._sets, self._censorings, self.follow_up.weight
        (stays, uncensored), baseline = self._factors(counts), self.baseline(x, eta)
        staying = self._risk(eta, counts[0]) * stays[0]
        hazard, means = (self._afterwards(each, uncensored) for each in (baseline.cumulative[:, None], baseline.mean_x))
        kernels.add_rows(means[sets.leave], staying, target, scores)

        # For each time of censoring: what the score would gain if those who stay lost their weight from then on.
        censored, gone = censorings.event_rows, np.zeros((len(censorings.time), x.shape[1] + 1))
        kernels.add_rows(np.column_stack([x, counts[0]]), staying, censorings.leave, gone)
        gone, start = _running(gone, censorings, own=False), np.zeros(len(gone), np.intp)
        tied = sets.time[sets.leave[censored]] == self.follow_up.time[censored]
        start[censorings.leave[censored]] = sets.leave[censored] - tied.astype(np.intp)
        at_risk, share = self._censoring(counts)
        gain = _over(gone[:, :-1] * hazard[start] - gone[:, -1:] * means[start], at_risk)
        kernels.add_rows(gain[censorings.leave[censored]], weight[censored], target[censored], scores)
        kernels.add_rows(_running(gain * share, censorings)[censorings.leave], -weight, target, scores)
        return scores
