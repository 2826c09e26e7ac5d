"""The few loops that NumPy cannot express. Each is compiled on first use and runs without the GIL.

Arrays must be C-contiguous and of the annotated type, or numba compiles the loop once more. Indices are unsigned so
that the compiled code does not test them for Python's negative indexing.
"""

import functools
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from prognosa_models.stats.arrays import Flags, Floats

Positions = NDArray[np.uint32]

_compiling = threading.Lock()
# Sums may be taken in any order, which lets them use vector instructions. NaN and infinity keep their meaning.
_ANY_ORDER = {"reassoc"}


def compiled[**P, R](loop: Callable[P, R]) -> Callable[P, R]:
    """`numba.njit`, with numba's slow import put off until the first call."""
    ready: list[Callable[P, R]] = []

    @functools.wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not ready:
            with _compiling:
                import numba

                fast = numba.njit(nogil=True, error_model="numpy", fastmath=_ANY_ORDER)(loop)
                # Where no folder can be written to, it is compiled at every start.
                with suppress(RuntimeError):
                    fast.enable_caching()
                ready.append(fast)
        try:
            return ready[0](*args, **kwargs)
        except OSError:
            # It has been compiled, but the disk had no room to keep it.
            return ready[0](*args, **kwargs)

    return call


# Columns of the table that `cox_pass` fills, one row per slot. With d tied deaths of mean weight w, the k-th of them
# (from 0) has the share f = k / d of the dying removed from its risk set, leaving the total risk R. Sums run over k.
HAZARD, TIED_HAZARD, VARIANCE, TIED_VARIANCE, TIED_VARIANCE_2 = range(5)  # Σw/R, Σwf/R, Σw/R², Σwf/R², Σwf²/R²
_AT_RISK, _DYING, _DEATHS, DEATH_WEIGHT = range(5, 9)
SLOT_COLUMNS = 9


@compiled
def cox_pass(
    risk: Floats,
    counts: Floats,
    weight: Floats,
    event_rows: Positions,
    enter: Positions,
    leave: Positions,
    opens: Flags,
    emphasis: Floats,
    delayed: bool,
    efron: bool,
    full: bool,
    slots: Floats,
    cumulative: Floats,
    log_risk: Floats,
) -> None:
    """Replace each row of `risk` (samples × patients, exp of the linear predictor) by weighted martingale residuals.

    With `full`, also fill `log_risk` (Σ w log R per sample) and the last sample's variance columns of `slots`.
    `cumulative` has a row for each sample, or one for the last. `emphasis` multiplies the weight of the deaths in each
    slot. See `RiskSets` for slots.
    """
    for sample in range(risk.shape[0]):
        r, count, running = risk[sample], counts[sample], cumulative[sample % len(cumulative)]
        for slot in range(len(opens)):
            for column in range(_AT_RISK, SLOT_COLUMNS):
                slots[slot, column] = 0.0
        for i in range(len(r)):
            r[i] *= count[i] * weight[i]
            slots[leave[i], _AT_RISK] += r[i]
        if delayed:
            for i in range(len(r)):
                slots[enter[i], _AT_RISK] -= r[i]
        for i in event_rows:
            slots[leave[i], _DYING] += r[i]
            slots[leave[i], _DEATHS] += count[i]
            slots[leave[i], DEATH_WEIGHT] += count[i] * weight[i]

        total = logs = 0.0
        for slot in range(len(opens) - 1, -1, -1):
            total = 0.0 if opens[slot] else total + slots[slot, _AT_RISK]
            dying, deaths = slots[slot, _DYING], int(slots[slot, _DEATHS])
            parts = deaths if efron else min(deaths, 1)
            each = 1.0 / max(parts, 1)
            w = emphasis[slot] * slots[slot, DEATH_WEIGHT] * each
            hazard = tied = variance = tied_variance = tied_variance_2 = 0.0
            for k in range(parts):
                share = k * each
                # Subtracting late entrants can round the total to below the risk of the dying themselves.
                inverse = 1.0 / (max(total, dying) - share * dying)
                hazard += w * inverse
                tied += w * inverse * share
                if full:
                    logs -= w * np.log(inverse)
                    variance += w * inverse * inverse
                    tied_variance += w * inverse * inverse * share
                    tied_variance_2 += w * inverse * inverse * share * share
            slots[slot, HAZARD], slots[slot, TIED_HAZARD] = hazard, tied
            if full:
                slots[slot, VARIANCE], slots[slot, TIED_VARIANCE] = variance, tied_variance
                slots[slot, TIED_VARIANCE_2] = tied_variance_2
        log_risk[sample] = logs

        for slot in range(len(opens)):
            total = 0.0 if opens[slot] else total + slots[slot, HAZARD]
            running[slot] = total
        next_event = 0
        for i in range(len(r)):
            residual = -r[i] * (running[leave[i]] - running[enter[i]])
            if next_event < len(event_rows) and event_rows[next_event] == i:
                residual += r[i] * slots[leave[i], TIED_HAZARD] + count[i] * weight[i] * emphasis[leave[i]]
                next_event += 1
            r[i] = residual


@compiled
def logistic_pass(odds: Floats, counts: Floats, weight: Floats, y: Floats, intercepts: Floats) -> None:
    """Find each sample's intercept, at which expected and observed events agree, and replace its row of `odds` (exp of
    the linear predictor) by weighted residuals. A sample of one outcome alone gets NaN and no residuals."""
    for sample in range(odds.shape[0]):
        events = total = 0.0
        for i in range(len(y)):
            events += counts[sample, i] * weight[i] * y[i]
            total += counts[sample, i] * weight[i] * (1 - y[i])
        mixed = events > 0 and total > 0
        intercept, low, high = np.log(events / total) if mixed else np.nan, -700.0, 700.0
        for _ in range(200 if mixed else 0):
            factor, excess, slope, bend = np.exp(intercept), -events, 0.0, 0.0
            for i in range(len(y)):
                q = 1 / (1 + factor * odds[sample, i])
                expected = counts[sample, i] * weight[i] * (1 - q)
                excess += expected
                slope += expected * q
                bend += expected * q * (2 * q - 1)
            low, high = (low, intercept) if excess > 0 else (intercept, high)
            # Halley's step, which triples the correct digits, or bisection where it would leave the bracket.
            step = -excess / (slope - 0.5 * excess * bend / slope)
            if abs(step) < 1e-5 and abs(excess) < 1e-4 * slope:
                intercept += step
                break
            intercept = intercept + step if low < intercept + step < high else 0.5 * (low + high)
        intercepts[sample], factor = intercept, np.exp(intercept) if mixed else 0.0
        for i in range(len(y)):
            odds[sample, i] = mixed * counts[sample, i] * weight[i] * (y[i] - 1 + 1 / (1 + factor * odds[sample, i]))


@compiled
def descend(
    gram: Floats,
    gradient: Floats,
    point: Floats,
    ends: Positions,
    lasso: Floats,
    ridge: Floats,
    moved: Floats,
    tolerance: float,
) -> None:
    """Minimise, for each sample, a quadratic plus penalties on groups of columns, by descent on one group at a time.

    The quadratic has curvature `gram`, and falls along `gradient` at `point`; both are updated. Group g ends before
    `ends[g]` and costs lasso[g] × its length + ridge[g] × its squared length / 2. `moved` is scratch space.
    It stops when no step's squared length is above `tolerance`.
    """
    for sample in range(point.shape[0]):
        for _ in range(1000):
            largest, start = 0.0, 0
            for group in range(len(ends)):
                end, bound, length = int(ends[group]), 1e-12, 0.0
                for j in range(start, end):
                    row_sum = 0.0
                    for k in range(start, end):
                        row_sum += abs(gram[sample, j, k])
                    bound = max(bound, row_sum)
                for j in range(start, end):
                    moved[j] = bound * point[sample, j] + gradient[sample, j]
                    length += moved[j] * moved[j]
                kept = 1 - lasso[group] / np.sqrt(length) if length > lasso[group] ** 2 else 0.0
                for j in range(start, end):
                    change = moved[j] * kept / (bound + ridge[group]) - point[sample, j]
                    if change != 0.0:
                        point[sample, j] = moved[j] * kept / (bound + ridge[group])
                        largest = max(largest, bound * change * change)
                        for k in range(point.shape[1]):
                            gradient[sample, k] -= gram[sample, j, k] * change
                start = end
            if largest < tolerance:
                break


@compiled
def add_rows(x: Floats, factor: Floats, target: Positions, out: Floats) -> None:
    """out[target[i]] += factor[i] * x[i] for every row i."""
    for i in range(x.shape[0]):
        if factor[i] != 0.0:
            row, scale = target[i], factor[i]
            for j in range(x.shape[1]):
                out[row, j] += scale * x[i, j]


@compiled
def accumulate(table: Floats, opens: Flags, backwards: bool) -> None:
    """Running sums down (or up) the columns, in place, that never cross into the next stratum's slots."""
    for step in range(1, len(opens)):
        later = len(opens) - step if backwards else step
        if not opens[later]:
            row, source = np.uint64(later - backwards), np.uint64(later - 1 + backwards)
            for j in range(table.shape[1]):
                table[row, j] += table[source, j]


@compiled
def dense_ranks(values: Floats, order: NDArray[np.intp], tolerance: Floats, ranks: Positions) -> None:
    """Ranks from 1 within each row of `values`. Neighbours in `order` within the row's tolerance share a rank."""
    for sample in range(values.shape[0]):
        rank, previous = 0, -np.inf
        for i in order[sample]:
            rank += values[sample, i] - previous > tolerance[sample]
            previous = values[sample, i]
            ranks[sample, i] = rank


@compiled
def count_below(
    ranks: Positions,
    weights: Floats,
    rows: Positions,
    adds: Floats,
    asks: Floats,
    tree: Floats,
    level: Floats,
    below: Floats,
    held: Floats,
) -> None:
    """Walk through `rows`, keeping a weighted set of ranks in a Fenwick tree, once per sample.

    A step adds its row's weight times `adds` to the set. Or it adds to the row's `below`, times `asks`, the weight of
    the set that ranks lower plus half of that which ranks the same, and to its `held` the weight of the whole set.
    """
    size = np.uint64(len(tree))
    one = np.uint64(1)
    for sample in range(ranks.shape[0]):
        for node in range(len(tree)):
            tree[node] = level[node] = 0.0
        total = 0.0
        for step in range(len(rows)):
            i = rows[step]
            weight = weights[sample, i]
            if weight == 0.0:
                continue
            rank = np.uint64(ranks[sample, i])
            if asks[step] != 0.0:
                found = 0.5 * level[rank]
                rank -= one
                while rank:
                    found += tree[rank]
                    rank &= rank - one
                below[sample, i] += asks[step] * found
                held[sample, i] += asks[step] * total
            elif adds[step] != 0.0:
                weight *= adds[step]
                total += weight
                level[rank] += weight
                while rank < size:
                    tree[rank] += weight
                    rank = (rank | (rank - one)) + one
