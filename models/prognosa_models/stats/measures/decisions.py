"""What comes of treating the patients whose risk is at or above a threshold."""

from collections.abc import Callable

import numpy as np

from prognosa_models.stats.arrays import Flags, Floats
from prognosa_models.stats.measures import loops
from prognosa_models.stats.measures.accuracy import Named
from prognosa_models.stats.measures.measure import Measure
from prognosa_models.stats.measures.sample import Sample

SHARES = ("sensitivity", "specificity", "ppv", "npv")


def treating(risk: Measure, thresholds: Floats | float) -> Measure:
    """The net benefit for each patient treated, among patients of this risk."""
    return risk.times(1 / (1 - thresholds), -thresholds / (1 - thresholds))


def decisions(sample: Sample, thresholds: Floats, chosen: Floats) -> Named:
    """The decision curve over all the increasing thresholds, and the rest at those of them that are chosen.

    Net benefit takes the Kaplan-Meier risk of the treated (Vickers and others, BMC Med Inform Decis Mak 2008), and is
    unknown where their follow-up ends early. The shares count patients by what they stand for, as the ROC curve does.
    """
    known, observed, reach = sample.known, sample.observed, sample.predicted.reach(thresholds)
    follow_up, size, at = observed.follow_up, len(thresholds), np.searchsorted(thresholds, chosen)

    def treated(weights: Floats) -> Floats:
        return loops.totals(reach, weights, size + 1)[:, :0:-1].cumsum(axis=1)[:, ::-1]

    true, false = treated(known.shares * known.had), treated(known.shares * known.free)
    share, survival = true + false, false / (true + false)
    if follow_up.entry is not None or not (known.had | known.free).all():
        pairs, (survival, neither) = observed.either_pairs, np.ones((2, *true.shape))
        walk = (reach, sample.weights, pairs.rows, pairs.joins, known.ended)
        loops.nested_survival(*walk, known.ended & ~known.had, np.empty(size), survival)
        if follow_up.competing is None:
            neither, going = survival, false
        else:
            loops.nested_survival(*walk, np.zeros(len(observed), bool), np.empty(size), neither)
            going = treated(known.shares * known.going)
        survival[(going == 0) & (neither > 1e-12)] = np.nan
        share = share if follow_up.entry is not None else treated(sample.weights) / sample.weights.sum(axis=1)[:, None]
    curve = np.where(share == 0, 0, share * treating(Measure(1 - survival), thresholds).value)

    def positive(k: int) -> Flags:
        return reach > k

    def influence(k: int) -> Floats:
        benefit = sample.mean(positive(k)) * treating(sample.within(positive(k)).known.risk, thresholds[k])
        assert benefit.influence
        return np.nan_to_num(benefit.influence())

    benefit = Measure(curve[:, at], lambda: np.vstack([*map(influence, at)]))
    yield "decision_curve", Measure(curve)
    yield "net_benefit", benefit
    yield "standardised_net_benefit", benefit / (overall := known.risk)

    risk, true, false = overall.value, true[:, at], false[:, at]
    untreated = np.where(1 - true - false > 1e-12, 1 - true - false, np.nan)
    shares: dict[str, tuple[Floats, Callable[[int], Measure]]] = {
        "sensitivity": (true / risk, lambda k: known.mean(positive(k), known.had)),
        "specificity": (1 - false / (1 - risk), lambda k: known.mean(~positive(k), known.free)),
        "ppv": (true / (true + false), lambda k: known.mean(known.had, positive(k))),
        "npv": ((1 - risk - false) / untreated, lambda k: known.mean(known.free, ~positive(k))),
    }
    for name, (value, measure) in shares.items():
        yield name, Measure(value) if len(value) > 1 else Measure.joined([measure(k).on("share") for k in at])
