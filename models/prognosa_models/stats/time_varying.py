"""The Cox model with effects that change over time: eta(t) = z β + Σ u Γ g(t).

Each risk set is reduced to its deaths and one row that stands for all its survivors. The ordinary Cox likelihood does
the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices, products, weighted_gram
from prognosa_models.stats.concordance import Estimate
from prognosa_models.stats.cox import LARGEST_ETA, BaselineHazard, CoxLikelihood, Ties
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.regression import Derivatives, Solution, newton
from prognosa_models.stats.survivors import Survivors, relative, summed_steps


@dataclass(frozen=True, eq=False)
class VaryingCox:
    """Rows are unweighted. Coefficients are β, then Γ row by row."""

    follow_up: FollowUp
    ties: Ties
    z: Floats
    u: Floats
    g: Floats
    """One row per slot."""
    offset: Floats
    survivors: Survivors

    @property
    def size(self) -> int:
        return int(self.z.shape[1] + self.u.shape[1] * self.g.shape[1])

    def _parts(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The part of eta that is constant, by row; and the coefficients of u, by slot."""
        beta, gamma = np.split(coefficients, [self.z.shape[1]])
        return self.z @ beta + self.offset, self.g @ gamma.reshape(self.u.shape[1], -1).T

    def along(self, coefficients: Floats) -> tuple[VaryingCox, Floats]:
        """The same eta in a model of few columns, and its coefficients there."""
        beta, effects = coefficients[: self.z.shape[1]], self._parts(coefficients)[1]
        reduced = replace(self, z=(self.z @ beta)[:, None], g=effects)
        return reduced, np.append(1, np.eye(self.u.shape[1]))

    @cached_property
    def _reduced(self) -> CoxLikelihood:
        """The deaths, then one survivor for each slot; each slot is a stratum."""
        sets = self.follow_up.risk_sets
        slot = np.concatenate([sets.leave[sets.event_rows], np.arange(len(sets.opens))])
        return CoxLikelihood(
            FollowUp.of(np.ones(len(slot)), np.arange(len(slot)) < len(sets.event_rows), None, slot), self.ties
        )

    def _death_eta(self, coefficients: Floats) -> Floats:
        sets, (constant, effects) = self.follow_up.risk_sets, self._parts(coefficients)
        eta: Floats = constant[sets.event_rows] + np.vecdot(
            self.u[sets.event_rows], effects[sets.leave[sets.event_rows]]
        )
        return eta

    def _reduce(self, coefficients: Floats, counts: Floats, progress: Progress) -> tuple[Floats, Floats, Floats]:
        """x, eta and counts of the reduced rows."""
        sets, static, (constant, effects) = self.follow_up.risk_sets, self.z.shape[1], self._parts(coefficients)
        deaths, columns = sets.event_rows, np.column_stack([self.z, self.u, np.ones(len(counts)), counts])
        columns[:, :-1] *= (counts * relative(constant))[:, None]
        sums = self.survivors.sums(effects, columns, progress)
        present = sums[:, -1] > 0
        total = np.where(present, sums[:, -1], 1)
        means = np.vstack([np.hstack([self.z[deaths], self.u[deaths]]), sums[:, :-1] / total[:, None]])
        x = np.hstack([means[:, :static], products(means[:, static:], np.vstack([self.g[sets.leave[deaths]], self.g]))])
        return x, np.append(self._death_eta(coefficients), np.log(total)), np.append(counts[deaths], present)

    def _by_slot(self) -> Indices:
        """Where each slot's own value stands among the reduced likelihood's slots."""
        return self._reduced.follow_up.risk_sets.leave[-len(self.g) :].astype(np.intp)

    def derivatives(self, coefficients: Floats, counts: Floats, progress: Progress = silent) -> Derivatives:
        x, eta, drawn = self._reduce(coefficients, counts, progress)
        reduced = self._reduced.derivatives(x, eta, drawn)
        hazard = self._reduced.cumulative_hazard(eta, drawn)[self._by_slot()]
        # One row cannot show how the survivors differ from each other, so their covariance is added.
        terms, size = self.g.shape[1], self.u.shape[1]
        factors = hazard[:, None] * np.column_stack([np.ones(len(hazard)), self.g, products(self.g, self.g)])
        constant, effects = self._parts(coefficients)
        exposure = self.survivors.exposure(effects, factors, progress) * (counts * relative(constant))[:, None]
        cross = self.z.T @ products(self.u, exposure[:, 1 : 1 + terms])
        by_pair = (products(self.u, self.u).T @ exposure[:, 1 + terms :]).reshape(size, size, terms, terms)
        varying = by_pair.transpose(0, 2, 1, 3).reshape(size * terms, -1)
        moments = np.block([[weighted_gram(self.z, exposure[:, 0]), cross], [cross.T, varying]])
        survivors = slice(-len(hazard), None)
        moments -= weighted_gram(x[survivors], hazard * np.exp(eta[survivors]) * drawn[survivors])
        return reduced._replace(information=reduced.information + moments)

    def spread(self, coefficients: Floats) -> float:
        return float(np.ptp(np.append(self._death_eta(coefficients), self._parts(coefficients)[0])))

    def maximise(self, counts: Floats, progress: Progress, start: Floats | None = None) -> Solution:
        """The solution's eta is the constant part alone."""
        coefficients, last, first = newton(
            lambda point: self.derivatives(point, counts, lambda _: progress(0)),
            self.spread,
            np.zeros(self.size) if start is None else start,
            progress,
        )
        null = first.log_likelihood if start is None else np.nan
        return Solution(coefficients, last.information, last.log_likelihood, null, self._parts(coefficients)[0])

    def recalibrated(self, coefficients: Floats, counts: Floats, progress: Progress) -> tuple[float, float]:
        """The calibration slope of eta(t), and the log-likelihood with it."""
        small, direction = self.along(coefficients)

        def derivatives(slope: Floats) -> Derivatives:
            value, score, information = small.derivatives(slope * direction, counts, progress)
            return Derivatives(value, score[None] @ direction, (direction @ information @ direction)[None, None])

        slope, last, _ = newton(derivatives, lambda slope: small.spread(slope * direction), np.ones(1), progress)
        return float(slope[0]), last.log_likelihood

    def baseline_steps(self, coefficients: Floats, progress: Progress = silent) -> BaselineHazard:
        """What each slot adds, not the running totals."""
        x, eta, drawn = self._reduce(coefficients, np.ones(len(self.z)), progress)
        whole, at = self._reduced.baseline(x, np.where(drawn > 0, eta, -LARGEST_ETA)), self._by_slot()
        return BaselineHazard(whole.cumulative[at], whole.variance[at], whole.mean_x[at])

    def hazards(
        self, coefficients: Floats, counts: Floats, rows: Indices | slice, progress: Progress
    ) -> Callable[[Indices], Floats]:
        """For the model of one sample: the cumulative hazard of some rows over any slots."""
        sets, (constant, effects) = self.follow_up.risk_sets, self._parts(coefficients)
        _, eta, drawn = self._reduce(coefficients, counts, progress)
        steps = self._reduced.cumulative_hazard(eta, drawn)[self._by_slot()]
        risk, own = relative(constant[rows]), (self.u[rows], self.follow_up.stratum[rows])
        return lambda at: risk * summed_steps(*own, effects[at], steps[at, None], sets.stratum[at], progress)[:, 0]

    def _pairs(self, coefficients: Floats, counts: Floats, progress: Progress) -> Floats:
        constant, effects = self._parts(coefficients)
        return self.survivors.pairs(effects, constant, self._death_eta(coefficients), counts, progress)

    def concordance(self, coefficients: Floats, counts: Floats, progress: Progress = silent) -> Floats:
        """Harrell's C with each pair ranked at the time of its death (Antolini 2005), for each row of counts."""
        concordant, pairs = np.transpose([self._pairs(coefficients, each, progress) @ each for each in counts])
        c: Floats = concordant / np.where(pairs > 0, pairs, np.nan)
        return c

    def concordance_estimate(self, coefficients: Floats, progress: Progress = silent) -> Estimate:
        """With its infinitesimal-jackknife standard error."""
        totals = self._pairs(coefficients, np.ones(len(self.z)), progress)
        c = totals[0].sum() / totals[1].sum()
        return Estimate(float(c), float(np.linalg.norm(totals[0] - c * totals[1]) / (totals[1].sum() / 2)))
