"""Draw resamples as counts over rows, and spread the work on them over threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import numpy as np

from prognosa_models.progress import Cancelled, Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices

_CELLS_PER_BATCH = 100_000
_MOST_THREADS = 8
# Of all threads together. Each cell takes up to 400 bytes while it is being measured.
_CELLS_AT_ONCE = 4_000_000


def bootstrap_counts(seed: int, resamples: range, unit: Indices) -> Floats:
    """Resamples × rows: how often each row's unit (a patient or a cluster, numbered from 0) is drawn.

    Resample b is a fixed stretch of one random stream, so it depends on the seed and on b alone.
    """
    units = int(unit.max()) + 1
    stream = np.random.PCG64(seed).advance(resamples.start * units)
    draws = (np.random.Generator(stream).random((len(resamples), units)) * units).astype(np.intp)
    draws += np.arange(len(resamples))[:, None] * units
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    return counts.astype(float).take(unit, axis=1)


def nested_counts(seed: int, resamples: range, unit: Indices, counts: Floats) -> Floats:
    """Like `bootstrap_counts`, but drawn from a resample: a unit that is in it twice is twice as likely."""
    times = np.zeros(unit.max() + 1, np.intp)
    times[unit] = counts
    drawn = bootstrap_counts(seed, resamples, np.arange(times.sum()))
    running = np.concatenate([np.zeros((len(drawn), 1)), np.cumsum(drawn, axis=1)], axis=1)
    totals: Floats = np.diff(running[:, np.append(0, np.cumsum(times))], axis=1).take(unit, axis=1)
    return totals


def fold_numbers(seed: int | tuple[int, int], folds: int, unit: Indices, event: Flags) -> Indices:
    """Each row's fold. A unit stays whole, and the units with an event are dealt out evenly."""
    with_event = np.bincount(unit, event) > 0
    order = np.lexsort((np.random.default_rng(seed).random(len(with_event)), with_event))
    return (np.argsort(order) % folds)[unit]


def canonical_units(*keys: Floats) -> Indices:
    """Number the rows by their values, so that a seed draws the same patients whatever the order of the file."""
    unit = np.empty(len(keys[0]), np.intp)
    unit[np.lexsort(keys[::-1])] = np.arange(len(unit))
    return unit


def batch_size(rows: int) -> int:
    """Large samples still share each pass over the design matrix between a few resamples, as far as memory allows."""
    return max(min(_CELLS_PER_BATCH // rows, 128), min(2_000_000 // rows, 8), 1)


def side_by_side[I, T](work: Callable[[I, Progress], T], items: Sequence[I], rows: int, progress: Progress) -> list[T]:
    """For jobs that each fit a model of so many rows."""
    return in_batches(lambda at, check: work(items[at.start], check), len(items), 1, rows, progress)


def in_batches[T](
    work: Callable[[range, Progress], T], resamples: int, size: int, rows: int, progress: Progress
) -> list[T]:
    """Call `work` on consecutive ranges of resamples. The ranges must not depend on the machine."""
    stop, threads = Event(), min(os.cpu_count() or 1, _MOST_THREADS, max(_CELLS_AT_ONCE // (rows * max(size, 2)), 1))

    def check(_share: float) -> None:
        if stop.is_set():
            raise Cancelled

    with ThreadPoolExecutor(threads) as pool:
        try:
            batches = [pool.submit(work, range(resamples)[at : at + size], check) for at in range(0, resamples, size)]
            for done, batch in enumerate(batches):
                progress(done / len(batches))
                while wait([batch], timeout=0.05).not_done:
                    progress(done / len(batches))
                batch.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [batch.result() for batch in batches]
