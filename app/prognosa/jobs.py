"""Background work: one QThread class, and the queue that owns every thread until it has ended."""

import traceback
from collections.abc import Callable, Hashable
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

from prognosa_models.messages import Text
from prognosa_models.progress import Cancelled, Progress


class Job(QThread):
    """`work` runs in the thread and must touch no widget. `done` and `failed` run on the main thread, unless the job
    was cancelled first: an answer that was already on its way is dropped too."""

    cancelling = Signal()

    def __init__(
        self,
        lane: Hashable,
        title: Text,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object],
        failed: Callable[[Exception], object],
    ) -> None:
        super().__init__()
        self.lane, self.title = lane, title
        self._work, self._done, self._failed = work, done, failed
        self.share, self.cancelled = 0.0, False
        self._began: float | None = None
        self._value: Any = None
        self._error: Exception | None = None

    @property
    def waiting(self) -> bool:
        return self._began is None

    @property
    def seconds_left(self) -> float | None:
        elapsed = monotonic() - (self._began or monotonic())
        return elapsed * (1 - self.share) / self.share if self.share > 0.01 and elapsed > 0.5 else None

    def begin(self) -> None:
        self._began = monotonic()
        self.start()

    def cancel(self) -> None:
        self.cancelled = True
        self.cancelling.emit()

    def run(self) -> None:
        try:
            self._value = self._work(self._progress)
        except Exception as error:
            # Its frames hold the job's arrays in a cycle, which would wait long for a full collection.
            traceback.clear_frames(error.__traceback__)
            self._error = error

    def deliver(self) -> None:
        if not self.cancelled:
            self._failed(self._error) if self._error else self._done(self._value)

    def _progress(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = max(self.share, min(share, 1))


class Jobs(QObject):
    """Jobs of one lane run one after another, and lanes run side by side."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.all: list[Job] = []

    @property
    def listed(self) -> list[Job]:
        return [job for job in self.all if job.title and not job.cancelled]

    def add(self, job: Job) -> Job:
        self.all.append(job)
        job.finished.connect(self._finished, Qt.ConnectionType.QueuedConnection)
        job.cancelling.connect(self._advance)
        self._advance()
        return job

    def cancel(self, which: Callable[[Job], bool]) -> None:
        for job in [job for job in self.all if not job.cancelled and which(job)]:
            job.cancel()

    def stop(self) -> None:
        """Cancel everything and wait for it. A thread is never terminated."""
        self.cancel(lambda job: job.waiting)
        self.cancel(lambda job: True)
        for job in self.all:
            job.wait()

    def _advance(self) -> None:
        self.all = [job for job in self.all if not (job.cancelled and job.waiting)]
        busy = {job.lane for job in self.all if not job.waiting}
        for job in self.all:
            if job.lane not in busy:
                busy.add(job.lane)
                job.begin()
        self.changed.emit()

    def _finished(self) -> None:
        job = self.sender()
        if isinstance(job, Job) and job in self.all:
            job.wait()
            self.all.remove(job)
            try:
                job.deliver()
            finally:
                job.deleteLater()
                self._advance()
