"""Absolute risk from the cause-specific models of an event and of its competitor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.incidence import Blocks, block_edges


def baselines(model: FittedModel) -> tuple[Baseline, Baseline]:
    assert model.rival and isinstance(model.baseline, Baseline) and isinstance(model.rival.baseline, Baseline)
    return model.baseline, model.rival.baseline


@dataclass(frozen=True, eq=False)
class Stretch:
    """Of one stratum's follow-up."""

    slots: Sequence[Indices]
    """Of each baseline, at the start and at every later event of either cause."""
    edges: Indices

    @staticmethod
    def of(both: Sequence[Baseline], stratum: int, start: float, end: float) -> Stretch:
        times = np.union1d(*(each.time[each.stratum == stratum] for each in both))
        times = np.append(start, times[(times > start * (1 + TIME_TOLERANCE)) & (times <= end * (1 + TIME_TOLERANCE))])
        slots = [each.slots_at(np.full(len(times), stratum), times) for each in both]
        return Stretch(
            slots, block_edges(*(each.cumulative_hazard[own] for each, own in zip(both, slots, strict=True)))
        )

    def blocks(self, hazards: Sequence[Floats]) -> Blocks:
        """From each cause's cumulative hazard, as samples × slots."""
        first, second = (each.take(own, axis=1) for each, own in zip(hazards, self.slots, strict=True))
        return Blocks.of(first, second, self.edges)

    def gained(self, both: Sequence[Baseline]) -> list[tuple[Floats, Floats, Floats]]:
        """For each cause and block: the hazard, its variance and the drift."""
        return [
            each.gained(own[self.edges[:-1]], own[self.edges[1:]]) for each, own in zip(both, self.slots, strict=True)
        ]


def incidence_hazards(
    both: Sequence[Baseline],
    etas: Sequence[Floats],
    hazards: Sequence[Floats],
    stratum: Indices,
    start: Floats | float,
    window: float,
) -> Floats:
    """Samples × rows of −log(1 − risk) over the window after each row's start, so that the rest of the program can take
    it as a cumulative hazard. The linear predictors and baseline hazards are those of each cause, by sample."""
    starts, when = np.unique(np.broadcast_to(start, stratum.shape), return_inverse=True)
    found, group = np.empty(etas[0].shape), stratum * len(starts) + when
    for rows in np.split(order := np.argsort(group, kind="stable"), np.flatnonzero(np.diff(group[order])) + 1):
        first = starts[when[rows[0]]]
        stretch = Stretch.of(both, int(stratum[rows[0]]), first, max(first, 0) + window)
        found[:, rows] = stretch.blocks(hazards).risks(etas[0].take(rows, axis=1), etas[1].take(rows, axis=1))
    return -np.log1p(-found)


def incidence_with_error(
    model: FittedModel, x: Floats, offset: Floats, stratum: Indices, horizon: float
) -> tuple[Floats, Floats]:
    """The same, and its standard error by the delta method. The two causes' estimates are taken as independent."""
    both, fits = baselines(model), [fit for fit in (model, model.rival) if fit]
    hazard, se = np.empty((2, len(x)))
    for at in np.unique(stratum).tolist():
        stretch, rows = Stretch.of(both, at, -np.inf, horizon), stratum == at
        own, other = (x[rows] @ fit.coefficients + offset[rows] for fit in fits)
        blocks, variance = stretch.blocks([each.cumulative_hazard[None] for each in both]), 0
        for fit, slopes, (steps, own_variance, drift) in zip(
            fits, blocks.slopes(own, other), stretch.gained(both), strict=True
        ):
            gradient = (slopes @ steps)[:, None] * (x[rows] @ fit.covariance_root) - slopes @ drift
            variance += slopes**2 @ np.maximum(own_variance, 0) + np.vecdot(gradient, gradient)
        risk = blocks.risks(own[None], other[None])[0]
        hazard[rows], se[rows] = -np.log1p(-risk), np.sqrt(variance) / (1 - risk)
    return hazard, se
