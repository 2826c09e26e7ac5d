"""Aalen-Johansen curves and Gray's test, without weights or delayed entry."""

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import Z_95, ChiSquare
from prognosa_models.stats.survival_curves import Curve, Estimates, Sample, Transform


def _counts(sample: Sample, times: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """At each time: those at risk, the events, the competing events, and the share free of both just before."""
    assert sample.competing is not None
    at_risk = sample.at_risk(times).astype(float)
    events, others = (
        np.bincount(np.searchsorted(times, sample.time[flags]), minlength=len(times)).astype(float)
        for flags in (sample.event, sample.competing)
    )
    return at_risk, events, others, np.cumprod(np.append(1, 1 - (events + others) / np.maximum(at_risk, 1)))[:-1]


def _endings(*samples: Sample) -> Floats:
    return np.unique(np.concatenate([each.time[~each.reversed().event] for each in samples]))


def aalen_johansen(sample: Sample, transform: Transform = "log-log") -> Curve:
    """As a curve of 1 less the cumulative incidence, with the delta method's variance. Limits are of the incidence."""
    n, events, others, free = _counts(sample, times := _endings(sample))
    risk, ended = np.cumsum(free * events / n), events + others
    lost, both = ended / (n * np.maximum(n - ended, 1)), free * events / n**2
    variance = risk**2 * np.cumsum(lost) - 2 * risk * np.cumsum(risk * lost + both)
    variance += np.cumsum(risk**2 * lost + 2 * risk * both + free * both * (n - events) / n)
    risk, se = risk[events > 0], np.sqrt(np.maximum(variance, 0))[events > 0]
    inner = np.where(risk < 1 - 1e-12, risk, np.nan)
    if transform == "log":
        lower, upper = inner * np.exp(-Z_95 * se / inner), np.minimum(inner * np.exp(Z_95 * se / inner), 1)
    else:
        power = np.exp(np.minimum(-Z_95 * se / (inner * np.log(inner)), 500))
        lower, upper = inner**power, inner ** (1 / power)
    return Curve(sample, times[events > 0], Estimates(np.maximum(1 - risk, 0), se + 0 * inner, 1 - upper, 1 - lower))


def gray_test(samples: list[Sample]) -> ChiSquare:
    """That the groups have one cumulative incidence (Gray, Annals of Statistics 1988, with unit weights)."""

    def over(numerator: Floats, denominator: Floats) -> Floats:
        return np.divide(
            numerator, denominator, out=np.zeros(np.broadcast(numerator, denominator).shape), where=denominator > 0
        )

    times = _endings(*samples)
    n, events, others, free = np.array([_counts(each, times) for each in samples]).swapaxes(0, 1)
    steps, every = free * over(events, n), events.sum(axis=0)
    # A group's size as if nobody were censored, and those of them who have not had the event.
    size = over(n, free)
    whole, without = size.sum(axis=0), size * (1 - np.cumsum(steps, axis=1) + steps)
    score = (events - every * over(without, without.sum(axis=0))).sum(axis=1)
    pooled = over(every, whole)
    left, variance = 1 - np.cumsum(pooled), np.zeros((len(samples),) * 2)
    for r in range(len(samples)):
        direct = size * ((np.arange(len(samples)) == r)[:, None] - over(size[r], whole))
        carried = direct * over(pooled, left + pooled)
        later = carried.sum(axis=1)[:, None] - np.cumsum(carried, axis=1)
        ratio = over(left, free[r] * (1 - over(events[r] + others[r], n[r])))
        by_event, by_other = direct + (1 - ratio) * later, ratio * later
        untied = (
            1 - over(np.maximum(every - 1, 0), whole * free[r] - 1),
            1 - over(np.maximum(others[r] - 1, 0), n[r] - 1),
        )
        variance += (by_event * untied[0] * over(pooled, size[r])) @ by_event.T
        variance += (by_other * untied[1] * over(others[r], size[r] ** 2)) @ by_other.T
    solved, _, df, _ = np.linalg.lstsq(variance, score, rcond=1e-10)
    return ChiSquare(max(float(score @ solved), 0) if df else np.nan, int(df))
