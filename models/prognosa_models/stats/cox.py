"""The Cox partial likelihood, with Efron or Breslow ties, weights, delayed entry and strata.

Formulas follow Therneau and Grambsch, Modeling Survival Data (2000). A row's `weight` is a sampling weight: tied deaths
share their mean weight in Efron's sum. Its `count` repeats the row, so that the copies of a death are tied deaths.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prognosa_models.stats import kernels
from prognosa_models.stats.arrays import Floats, Indices, weighted_gram
from prognosa_models.stats.follow_up import FollowUp, RiskSets
from prognosa_models.stats.kernels import DEATH_WEIGHT, HAZARD, TIED_HAZARD, TIED_VARIANCE, TIED_VARIANCE_2, VARIANCE
from prognosa_models.stats.regression import Derivatives

Ties = Literal["efron", "breslow"]

# The square of exp(eta) must stay within floating point.
LARGEST_ETA = 300.0


def _recentred(eta: Floats, counts: Floats) -> Floats:
    """An extreme outlier drags the mean, and so everyone else's eta, out of range. A shift changes no likelihood."""
    if eta.size == 0 or max(eta.max(), -eta.min()) <= LARGEST_ETA:
        return eta
    eta = eta.copy()
    for sample in np.flatnonzero(np.abs(eta).max(axis=1) > LARGEST_ETA):
        eta[sample] -= np.median(eta[sample, counts[sample] > 0])
    return eta


@dataclass(frozen=True, eq=False)
class Pass:
    residuals: Floats
    log_likelihood: Floats
    slots: Floats
    hazards: Floats

    @property
    def cumulative(self) -> Floats:
        last: Floats = self.hazards[-1]
        return last


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    """The cumulative hazard where eta is 0, by slot (see `RiskSets`), and what its uncertainty is made of.

    A patient's cumulative hazard H exp(eta) has the variance exp(2 eta) (variance + g' V g), where V is the covariance
    of the coefficients and g = H x − mean_x.
    """

    cumulative: Floats
    variance: Floats
    mean_x: Floats


@dataclass(frozen=True, eq=False)
class CoxLikelihood:
    follow_up: FollowUp
    ties: Ties = "efron"

    @property
    def _sets(self) -> RiskSets:
        return self.follow_up.risk_sets

    def residuals(self, eta: Floats, counts: Floats) -> Floats:
        """Martingale residuals, times each row's weight and count."""
        return self._pass(_recentred(eta, counts), counts, full=False).residuals

    def log_likelihood(self, eta: Floats, counts: Floats) -> Floats:
        return self._pass(_recentred(eta, counts), counts).log_likelihood

    def derivatives(self, x: Floats, eta: Floats, counts: Floats, emphasis: Floats | None = None) -> Derivatives:
        """`emphasis`, one per slot and not negative, multiplies each event time's contribution."""
        eta = _recentred(eta[None], counts[None])[0]
        sets, done = self._sets, self._pass(eta[None], counts[None], emphasis)
        risk = self._risk(eta, counts)
        exposure = self._exposed(done.cumulative, counts)
        exposure[sets.event_rows] -= done.slots[sets.leave[sets.event_rows], TIED_HAZARD]
        information = weighted_gram(x, risk * np.maximum(exposure, 0))

        # The outer products of Efron's risk-set means sum to a S S' − b (S D' + D S') + c D D', where S sums the risk
        # set and D the dying. Completing the square turns that into two Gram matrices.
        a, b, c = (done.slots[:, column] for column in (VARIANCE, TIED_VARIANCE, TIED_VARIANCE_2))
        root_a = np.sqrt(a)
        b_scaled = np.divide(b, root_a, out=np.zeros_like(b), where=a > 0)
        means = self._slot_sums(x, risk, root_a, b_scaled, counts)
        information -= means.T @ means
        if (tied := c > 0).any():
            spread = np.sqrt(np.maximum(c - b_scaled**2, 0))
            dying = np.zeros((tied.sum() + 1, x.shape[1]))
            target = np.cumsum(tied, dtype=np.uint32)[sets.leave]
            kernels.add_rows(x, risk * self.follow_up.event * spread[sets.leave], target, dying)
            information -= dying.T @ dying
        return Derivatives(float(done.log_likelihood[0]), done.residuals[0] @ x, information)

    def held_out(self, eta: Floats, training: Floats, test: Floats) -> Floats:
        """Verweij and van Houwelingen (1993): test patients join the training risk sets, being too few alone."""
        return 2 * (self.log_likelihood(eta, training) - self.log_likelihood(eta, training + test))

    def informative_pairs(self) -> tuple[Indices, Indices]:
        """Each death with the next patient to leave, where that patient was at risk at the time."""
        sets = self._sets
        order = np.lexsort((~self.follow_up.event, sets.leave))
        first, second = order[:-1], order[1:]
        usable = self.follow_up.event[first] & (sets.enter[second] < sets.leave[first])
        return first[usable], second[usable]

    def cluster_scores(self, x: Floats, eta: Floats, cluster: Indices) -> Floats:
        """Clusters × columns: weighted score residuals, summed within each cluster."""
        sets, counts = self._sets, np.ones(len(eta))
        done, risk = self._pass(eta[None], counts[None]), self._risk(eta, counts)
        slots, deaths = done.slots, sets.event_rows
        scores = np.zeros((cluster.max() + 1, x.shape[1]))
        target = cluster.astype(np.uint32)

        kernels.add_rows(x, done.residuals[0], target, scores)
        kernels.add_rows(
            self.schoenfeld_residuals(x, eta) - x[deaths], self.follow_up.weight[deaths], target[deaths], scores
        )
        spared = self._slot_sums(x, risk, slots[:, TIED_VARIANCE], slots[:, TIED_VARIANCE_2])
        kernels.add_rows(spared[sets.leave[deaths]], -risk[deaths], target[deaths], scores)
        exposed = self._hazard_weighted_means(x, risk, slots)
        kernels.add_rows(exposed[sets.leave], risk, target, scores)
        if self.follow_up.entry is not None:
            kernels.add_rows(exposed[sets.enter], -risk, target, scores)
        return scores

    def schoenfeld_residuals(self, x: Floats, eta: Floats) -> Floats:
        """Deaths × columns, in the order of the rows: each death's x less the mean of its risk set."""
        sets, counts = self._sets, np.ones(len(eta))
        slots, deaths = self._pass(eta[None], counts[None]).slots, sets.event_rows
        weight = np.where(sets.opens, 1, slots[:, DEATH_WEIGHT])
        mean = self._slot_sums(x, self._risk(eta, counts), slots[:, HAZARD] / weight, slots[:, TIED_HAZARD] / weight)
        residuals: Floats = x[deaths] - mean[sets.leave[deaths]]
        return residuals

    def baseline(self, x: Floats, eta: Floats) -> BaselineHazard:
        counts = np.ones(len(eta))
        done = self._pass(eta[None], counts[None])
        variance = done.slots[:, VARIANCE, None].copy()
        kernels.accumulate(variance, self._sets.opens, False)
        means = self._hazard_weighted_means(x, self._risk(eta, counts), done.slots)
        return BaselineHazard(done.cumulative, variance[:, 0], means)

    def inverse_risk(self, eta: Floats) -> Floats:
        """For each death, one over the total risk of those at risk with it. Otherwise 0."""
        slots, sets = self._pass(eta[None], np.ones((1, len(eta))), full=False).slots, self._sets
        return np.where(
            self.follow_up.event, (slots[:, HAZARD] / np.where(sets.opens, 1, slots[:, DEATH_WEIGHT]))[sets.leave], 0
        )

    def hazard_influence(self, eta: Floats) -> Callable[[int, int], Floats]:
        """Each row's influence on the baseline hazard gained after one slot up to another, the coefficients aside."""
        sets, inverse = self._sets, self.inverse_risk(eta) * self.follow_up.weight
        running = np.cumsum(self._pass(eta[None], np.ones((1, len(eta)))).slots[:, VARIANCE])
        risk = self._risk(eta, np.ones(len(eta)))

        def between(first: int, last: int) -> Floats:
            exposure = self._exposed(running.clip(running[first], running[last]), np.ones(len(eta)))
            influence: Floats = inverse * ((first < sets.leave) & (sets.leave <= last)) - risk * exposure
            return influence

        return between

    def cumulative_hazard(self, eta: Floats, counts: Floats | None = None) -> Floats:
        """By slot, where eta is 0."""
        return self._pass(eta[None], (np.ones(len(eta)) if counts is None else counts)[None], full=False).cumulative

    def cumulative_hazards(self, eta: Floats, counts: Floats) -> Floats:
        """Samples × slots."""
        return self._pass(eta, counts, full=False, kept=len(eta)).hazards

    def _pass(
        self, eta: Floats, counts: Floats, emphasis: Floats | None = None, full: bool = True, kept: int = 1
    ) -> Pass:
        sets, weight = self._sets, self.follow_up.weight
        size, deaths = len(sets.opens), sets.event_rows
        values = np.clip(eta, -LARGEST_ETA, LARGEST_ETA, order="C")
        observed = (values[:, deaths] * counts[:, deaths]) @ weight[deaths] if full else 0
        slots, cumulative, log_risk = np.empty((size, kernels.SLOT_COLUMNS)), np.empty((kept, size)), np.empty(len(eta))
        kernels.cox_pass(
            np.exp(values, out=values),
            np.ascontiguousarray(counts),
            weight,
            deaths,
            sets.enter,
            sets.leave,
            sets.opens,
            np.ones(size) if emphasis is None else emphasis,
            self.follow_up.entry is not None,
            self.ties == "efron",
            full,
            slots,
            cumulative,
            log_risk,
        )
        return Pass(values, observed - log_risk, slots, cumulative)

    def _risk(self, eta: Floats, counts: Floats) -> Floats:
        risk: Floats = np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA)) * counts * self.follow_up.weight
        return risk

    def _exposed(self, running: Floats, counts: Floats) -> Floats:
        """What a running total over the slots gains while each row is at risk."""
        gained: Floats = running[self._sets.leave] - running[self._sets.enter]
        return gained

    def _at_risk(self, x: Floats, risk: Floats, counts: Floats) -> Floats:
        """Slots × columns: the sum of risk × x over the risk set."""
        sets = self._sets
        sums = np.zeros((len(sets.opens), x.shape[1]))
        kernels.add_rows(x, risk, sets.leave, sums)
        if self.follow_up.entry is not None:
            kernels.add_rows(x, -risk, sets.enter, sums)
        kernels.accumulate(sums, sets.opens, True)
        return sums

    def _slot_sums(
        self, x: Floats, risk: Floats, of_all: Floats, of_dying: Floats, counts: Floats | None = None
    ) -> Floats:
        """Slots × columns: `of_all` times the sum of risk × x over the risk set, less `of_dying` times the deaths'."""
        sets, sums = self._sets, self._at_risk(x, risk, np.ones(len(x)) if counts is None else counts)
        sums *= of_all[:, None]
        kernels.add_rows(x, -risk * self.follow_up.event * of_dying[sets.leave], sets.leave, sums)
        return sums

    def _hazard_weighted_means(self, x: Floats, risk: Floats, slots: Floats) -> Floats:
        """The risk-set mean of x, integrated over the baseline hazard up to each slot."""
        means = self._slot_sums(x, risk, slots[:, VARIANCE], slots[:, TIED_VARIANCE])
        kernels.accumulate(means, self._sets.opens, False)
        return means
