"""How well predictions tell patients apart. Nothing here takes longer than sorting the rows."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from prognosa_models.stats.arrays import Floats, Indices, spread
from prognosa_models.stats.kernels import Positions
from prognosa_models.stats.measures import loops
from prognosa_models.stats.measures.calibration import Recalibration
from prognosa_models.stats.measures.censoring import Known, states
from prognosa_models.stats.measures.measure import Measure
from prognosa_models.stats.measures.sample import Sample

FALSE_POSITIVES = np.linspace(0, 1, 401)
KAPPA = np.sqrt(8 / np.pi)


class Concordance:
    """Harrell's C, and Uno's (Stat Med 2011), which weighs each pair so that it does not depend on the censoring."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._ranks = sample, sample.predicted.ranks
        self._below, self._held = sample.observed.pairs.below(self._ranks, sample.weights)

    def harrell(self) -> Measure:
        weights, pairs = self._sample.weights, self._sample.observed.pairs
        value = np.vecdot(weights, self._below) / np.vecdot(weights, self._held)

        def influence() -> Floats:
            _, as_death, as_partner = pairs.influence(
                self._ranks, weights, self._below, self._held, np.ones(weights.shape[1])
            )
            return (as_death + as_partner)[None]

        return Measure(value[:, None], influence, "unit")

    def uno(self, times: Sequence[float]) -> Measure:
        """Over the deaths up to each of the increasing times. A partner who had a competing event earlier is weighted
        for being uncensored until then (Wolbers and others, Biostatistics 2014)."""
        sample, ranks, step = self._sample, self._ranks, self._sample.censoring.step
        observed, weights = sample.observed, sample.weights
        # The pairs; the rows' weights and the deaths' emphasis; and the weight of lower partners and of all.
        kinds = [(observed.pairs, weights, step**2, self._below, self._held)]
        if observed.follow_up.competing is not None:
            followed, gone = observed.split_pairs
            kinds = [(followed, weights, step**2, *followed.below(ranks, weights))]
            kinds.append((gone, weights * step, np.ones(step.shape), *gone.below(ranks, weights * step)))
        first = np.atleast_2d(sum(~states(observed.follow_up, time)[0] for time in times))
        totals = [
            [loops.totals(first, own * emphasis * part, len(times) + 1) for part in parts]
            for _, own, emphasis, *parts in kinds
        ]
        concordant, pairs = np.sum(totals, axis=0).cumsum(axis=2)[:, :, :-1]

        def influence(at: int) -> Floats:
            sample.progress(0)
            known, whole = sample.censoring.at(times[at]), (concordant[0, at] / pairs[0, at], pairs[0, at])
            (as_death, as_partner), *rest = (
                own.influence(ranks, each, below, held, emphasis[0] * known.had, whole)[1:]
                for own, each, emphasis, below, held in kinds
            )
            earlier = sum(death + partner for death, partner in rest)
            return as_death + as_partner + earlier + sample.censoring.through(2 * as_death + earlier, known)

        return Measure(concordant / pairs, lambda: np.array([*map(influence, range(len(times)))]), "unit")


def _placements(ranks: Positions, weights: Floats) -> Floats:
    """As shares of each sample's whole weight."""
    below = np.empty(ranks.shape)
    loops.placements(ranks, weights / weights.sum(axis=1)[:, None], np.empty(ranks.shape[1] + 1), below)
    return below


def auc(known: Known, ranks: Positions) -> Measure:
    """Those who have had the event against those who are free of it: for a binary outcome, the C statistic."""
    free = known.shares * known.free
    among_cases = known.mean(_placements(ranks, free), known.had)

    def influence() -> Floats:
        assert among_cases.influence
        above = 1 - _placements(ranks, known.shares * known.had)
        return among_cases.influence() + known.influence((free * (above - among_cases.value))[0] / free.sum())

    return Measure(among_cases.value, influence, "unit")


def roc(sample: Sample) -> Measure:
    """For one sample: the sensitivity at each of `FALSE_POSITIVES`."""
    known, ranks = sample.known, sample.predicted.ranks
    false, true = (
        np.append(0, loops.totals(ranks, known.shares * flags, ranks.shape[1] + 1)[0, ::-1].cumsum())
        for flags in (known.free, known.had)
    )
    return Measure(np.interp(FALSE_POSITIVES, false / false[-1], true / true[-1])[None])


@cache
def _logistic_series() -> Floats:
    """1 / (1 + x) as a polynomial, within 4e-9 from 0 to 1."""
    fitted = np.polynomial.Chebyshev.interpolate(lambda x: 1 / (1 + x), 11, [0, 1])
    return np.asarray(fitted.convert(kind=np.polynomial.Polynomial, domain=[-1, 1]).coef, float)


def _earlier_pairs(gaps: Floats, weights: Floats) -> Floats:
    """For rows in order: the sum over earlier rows of their weight over 1 + exp(−distance)."""
    sums, series = np.empty(gaps.shape), _logistic_series()
    loops.decaying_sums(np.exp(-gaps), np.ascontiguousarray(weights), series, np.empty(len(series)), sums)
    return sums


def gonen_heller(sample: Sample, slope: Measure) -> Measure:
    """The concordance that proportional hazards imply (Biometrika 2005), for the predictor times its calibration slope.

    The function of a pair's distance is a polynomial in exp(−distance), so it can be carried along the sorted rows.
    """

    def sort() -> tuple[Indices, Floats]:
        order = np.argsort(sample.link, axis=1)
        ordered = np.take_along_axis(sample.link, order, axis=1)
        return order, np.diff(ordered, axis=1, prepend=ordered[:, :1])

    order, gaps = sample.predicted.once("gaps", sort)
    weights = np.take_along_axis(spread(sample.weights, gaps.shape), order, axis=1)
    # The copies of a resampled patient are pairs too.
    total, alone = weights.sum(axis=1), sample.weights @ sample.observed.follow_up.weight
    pairs, sign = (total**2 - alone) / 2, np.sign(slope.value[:, 0])
    copies = (np.vecdot(weights, weights) - alone) / 4

    def at(size: Floats) -> Floats:
        value: Floats = (np.vecdot(weights, _earlier_pairs(gaps * size, weights)) + copies) / pairs
        return value

    size = np.abs(slope.value)
    value = at(size)

    def influence() -> Floats:
        assert slope.influence
        backwards = _earlier_pairs(np.roll(gaps, -1, axis=1)[:, ::-1] * size, weights[:, ::-1])[:, ::-1]
        by_row = np.empty(gaps.shape)
        by_row[0, order[0]] = weights * (_earlier_pairs(gaps * size, weights) + backwards - value * (total - weights))
        change = (at(size * 1.001) - at(size * 0.999)) / (0.002 * size)
        both: Floats = sign * by_row / pairs + change * slope.influence()
        return both

    return Measure((0.5 + sign * (value - 0.5))[:, None], influence, "unit")


@lru_cache(4)
def _running_normal_scores(rows: int) -> Floats:
    from scipy.special import ndtri

    return np.append(0, np.cumsum(ndtri((np.arange(rows) + 0.625) / (rows + 0.25))))


def royston_d(sample: Sample) -> Measure:
    """Royston and Sauerbrei (Stat Med 2004): the log hazard ratio between the upper and the lower half."""
    ranks = sample.predicted.ranks
    rows, scores = ranks.shape[1], np.empty(ranks.shape)
    loops.mean_scores(ranks, sample.weights, _running_normal_scores(rows), np.empty(rows + 1), scores)
    # In the size of the predictor, the coefficient is near 1.
    size = float(sample.link[0].std()) or 1.0
    return Recalibration(sample, scores[:, None] * size, np.zeros(rows)).slope().times(KAPPA * size)
