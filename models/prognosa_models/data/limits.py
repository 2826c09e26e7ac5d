"""How much data the program takes, and the size of the pieces that it works in."""

from collections.abc import Callable, Sequence

from prognosa_models.messages import InputError
from prognosa_models.progress import Progress

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_LEVELS = 10_000

BATCH = 20_000
"""Python objects to handle in one call, so that the window's thread gets its turn."""


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            "The table is too large: the limits are {rows} rows, {columns} columns and {cells} cells. "
            "Export only the rows and columns that you need.",
            rows=MAX_ROWS,
            columns=MAX_COLUMNS,
            cells=MAX_CELLS,
        )


def mapped[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """`function` of each item, in batches between which the work can be cancelled."""
    results: list[Result] = []
    for start in range(0, len(items), BATCH):
        progress(start / len(items))
        results += map(function, items[start : start + BATCH])
    return results
