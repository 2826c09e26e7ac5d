"""Fill in missing values: at random by chained equations, or by their expected values.

Each step of the chain draws a bootstrap sample of the patients who have the variable, regresses its columns on all
others in that sample, and gives each patient who lacks it the value of one of the five whose predicted columns are
nearest. Matching on all of a variable's columns serves categories and splines alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices, products, weighted_gram
from prognosa_models.stats.kernels import compiled

DONORS = 5
_RIDGE = 1e-6
# Donors are looked for among so many on either side along the best predicted direction, which bounds the time.
_REACH, _MOST_DIRECTIONS = 128, 6


@compiled
def _nearest(pool: Floats, wanted: Floats, start: Indices, rank: Indices, found: Indices) -> None:
    """The pool is sorted by its first column, and `start` is where each wanted row would stand in it."""
    distances, places = np.empty(DONORS), np.zeros(DONORS, np.intp)
    for i in range(len(wanted)):
        last, below, above = rank[i], start[i] - 1, start[i]
        distances[:] = np.inf
        for _ in range(min(2 * _REACH, len(pool))):
            if above == len(pool) or (below >= 0 and wanted[i, 0] - pool[below, 0] < pool[above, 0] - wanted[i, 0]):
                at, below = below, below - 1
            else:
                at, above = above, above + 1
            distance = (pool[at, 0] - wanted[i, 0]) ** 2
            if distance >= distances[last]:
                break
            for column in range(1, pool.shape[1]):
                distance += (pool[at, column] - wanted[i, column]) ** 2
            if distance < distances[last]:
                place = last
                while place and distances[place - 1] > distance:
                    distances[place], places[place] = distances[place - 1], places[place - 1]
                    place -= 1
                distances[place], places[place] = distance, at
        found[i] = places[last]


def _matches(pool: Floats, wanted: Floats, random: np.random.Generator) -> Indices:
    """A little noise makes each patient of a tie choose afresh among the donors of that tie."""
    if pool.shape[1] > 1:
        directions = np.linalg.svd(pool.T @ pool).U[:, :_MOST_DIRECTIONS]
        directions *= np.where(directions.sum(axis=0) < 0, -1, 1)
        pool, wanted = pool @ directions, wanted @ directions
    for each in (pool, wanted):
        each[:, 0] += 1e-6 * random.random(len(each))
    order, found = np.argsort(pool[:, 0]), np.empty(len(wanted), np.intp)
    pool = pool[order]
    rank = random.integers(min(DONORS, len(pool)), size=len(wanted), dtype=np.intp)
    _nearest(pool, wanted, np.searchsorted(pool[:, 0], wanted[:, 0]), rank, found)
    return order[found]


def _standardised(columns: Floats, known: Flags) -> Floats:
    """Uncorrelated and of variance 1 where known, so that neither units nor close knots matter."""
    centred = columns - columns[known].mean(axis=0)
    centred /= np.where((scale := centred[known].std(axis=0)) > 0, scale, 1)
    values, vectors = np.linalg.eigh(centred[known].T @ centred[known] / known.sum())
    whitened: Floats = centred @ (vectors * (values > 1e-9) / np.sqrt(np.maximum(values, 1e-9))) @ vectors.T
    return whitened


@dataclass(frozen=True, eq=False)
class Chain:
    """A variable is a block of columns, whose rows mean nothing where it is lacking."""

    blocks: Sequence[Floats]
    lacking: Sequence[Flags]
    pairs: Sequence[tuple[int, int]] = ()
    """The blocks whose products help to impute the others."""

    @cached_property
    def _matrix(self) -> tuple[Floats, list[slice]]:
        own = [_standardised(block, ~flags) for block, flags in zip(self.blocks, self.lacking, strict=True)]
        own += [products(own[first], own[second]) for first, second in self.pairs]
        edges = np.cumsum([0, *(block.shape[1] for block in own)])
        return np.hstack([*own, np.ones((len(own[0]), 1))]), [slice(*ends) for ends in pairwise(edges)]

    def donors(
        self, counts: Floats, iterations: int, random: np.random.Generator, progress: Progress
    ) -> dict[int, tuple[Indices, Indices]]:
        """For each block with gaps: the rows that lack it, and those whose values they get. A row stands for as many
        patients as its count. Raises `LookupError` if no row has the variable."""
        if any(flags.all() for flags in self.lacking):
            raise LookupError
        (x, columns), found = self._matrix, {}
        x, plans = x.copy(), []
        for at, flags in enumerate(self.lacking):
            if flags.any():
                givers = np.repeat(np.arange(len(x)), (counts * ~flags).astype(np.intp))
                joint = [(index, pair) for index, pair in enumerate(self.pairs, len(self.blocks)) if at in pair]
                others = np.delete(np.arange(x.shape[1]), np.r_[tuple(columns[i] for i in (at, *dict(joint)))])
                plans.append((at, np.flatnonzero(flags), givers, joint, others))
        for iteration in range(1 + (iterations if len(plans) > 1 else 1)):
            for at, takers, givers, joint, others in plans:
                progress(iteration / (iterations + 1))
                pool = givers[np.sort(random.integers(len(givers), size=len(givers) if iteration else len(takers)))]
                if iteration:
                    times = np.bincount(pool, minlength=len(x))
                    gram = weighted_gram(x[times > 0], times[times > 0] / len(pool))
                    weights = np.zeros((x.shape[1], self.blocks[at].shape[1]))
                    ridged = gram[np.ix_(others, others)] + _RIDGE * np.eye(len(others))
                    weights[others] = np.linalg.solve(ridged, gram[others, columns[at]])
                    predicted = x @ weights
                    chosen = pool[_matches(predicted[pool], predicted[takers], random)]
                else:
                    chosen = random.permutation(pool)
                x[takers, columns[at]], found[at] = x[chosen, columns[at]], (takers, chosen)
                for index, (first, second) in joint:
                    x[takers, columns[index]] = products(x[takers, columns[first]], x[takers, columns[second]])
        return found


def with_expected(x: Floats, lacking: Flags, covariance: Floats) -> Floats:
    """Centred rows, with each lacking cell replaced by its linear regression on the row's other cells."""
    scale = np.sqrt(np.diag(covariance))
    scale = np.where(scale > 0, scale, 1)
    precision = np.linalg.inv(covariance / np.outer(scale, scale) + 1e-9 * np.eye(len(scale)))
    filled, sizes = np.where(lacking, 0, x), lacking.sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        every = np.flatnonzero(sizes == size)
        for rows in np.array_split(every, 1 + len(every) * size * len(scale) // 2_000_000):
            at = np.nonzero(lacking[rows])[1].reshape(-1, size)
            pull = np.take_along_axis(filled[rows] / scale @ precision, at, axis=1)
            solved = np.linalg.solve(precision[at[:, :, None], at[:, None, :]], pull[:, :, None])[:, :, 0]
            filled[rows[:, None], at] = -solved * scale[at]
    return filled
