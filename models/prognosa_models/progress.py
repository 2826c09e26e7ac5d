"""How long work reports its progress and learns that it should stop."""

from collections.abc import Callable, Iterator

Progress = Callable[[float], None]
"""Takes the share done, from 0 to 1, and raises `Cancelled` to stop the work. Call it every 0.2 s or sooner."""


class Cancelled(Exception):
    """The work is no longer wanted."""


def silent(_share: float) -> None:
    """The progress callback for work that nobody watches."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """A callback for one stage of the work, whose own 0 to 1 is `start` to `stop` of the whole."""
    return lambda share: progress(start + share * (stop - start))


def watched(rows: range, progress: Progress) -> Iterator[int]:
    """The rows, with progress reported every so often."""
    for start in range(0, len(rows), 1000):
        progress(start / len(rows))
        yield from rows[start : start + 1000]
