"""Draw resamples as counts over rows, and spread the work on them over threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

import numpy as np

from prognosa_models.progress import Cancelled, Progress
from prognosa_models.stats.arrays import Floats, Indices

T = TypeVar("T")

_CELLS_PER_BATCH = 100_000
_MOST_THREADS = 8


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


def in_batches(work: Callable[[range, Progress], T], resamples: int, rows: int, progress: Progress) -> list[T]:
    """Call `work` on consecutive ranges of resamples. The ranges depend on the sizes alone, not on the machine."""
    # Large samples still share each pass over the design matrix between a few resamples, as far as memory allows.
    size = max(min(_CELLS_PER_BATCH // rows, 128), min(2_000_000 // rows, 8), 1)
    stop = Event()

    def check(_share: float) -> None:
        if stop.is_set():
            raise Cancelled

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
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
