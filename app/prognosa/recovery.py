"""Autosave, and finding what a killed program left behind."""

import secrets
from datetime import datetime
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QLockFile, QObject, QTimer

from prognosa.faults import log_fault
from prognosa.jobs import Job
from prognosa.session import Session
from prognosa_models.files import replacing
from prognosa_models.progress import Progress
from prognosa_models.project.archive import SUFFIX, save_project
from prognosa_models.project.project import Project

_SOONEST_MS = 2000


def _lock(copy: Path) -> QLockFile:
    """Held for as long as the copy's program lives. Qt sees that a lock is stale when its process has gone."""
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


def _note(copy: Path) -> Path:
    """Names the file that the project was saved in, if it ever was."""
    return copy.with_suffix(".origin")


def _remove(copy: Path) -> None:
    copy.unlink(missing_ok=True)
    _note(copy).unlink(missing_ok=True)


class Orphan:
    """An autosaved project whose program did not end normally."""

    def __init__(self, path: Path, lock: QLockFile) -> None:
        self.path, self._lock = path, lock
        self.saved = datetime.fromtimestamp(path.stat().st_mtime)
        note = _note(path)
        self.origin = Path(note.read_text(encoding="utf-8", errors="replace")) if note.exists() else None

    def remove(self) -> None:
        _remove(self.path)
        self._lock.unlock()


class Autosave(QObject):
    """Keeps a copy of unsaved work in the user's own folder, and removes it once the work is saved or given up."""

    def __init__(self, session: Session, folder: Path) -> None:
        super().__init__()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._session = session
        self.path = folder / f"{secrets.token_hex(8)}{SUFFIX}"
        self._lock = _lock(self.path)
        self._lock.tryLock(0)
        self._written: Project | None = None
        self._timer = QTimer(self, singleShot=True, interval=_SOONEST_MS)
        self._timer.timeout.connect(self._write)
        session.changed.connect(self._schedule)

    def orphan(self) -> Orphan | None:
        """The newest."""
        for path in sorted(self.path.parent.glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime):
            if path != self.path and (lock := _lock(path)).tryLock(0):
                return Orphan(path, lock)
        return None

    def take_over(self, orphan: Orphan) -> None:
        """The recovered copy becomes this program's, so that the work is never without one."""
        orphan.path.replace(self.path)
        orphan.remove()
        self._schedule()

    def close(self) -> None:
        self._timer.stop()
        _remove(self.path)
        self._lock.unlock()

    def _schedule(self) -> None:
        if not self._session.modified:
            self._written = None
            self._session.jobs.cancel(lambda job: job.lane == "autosave")
            _remove(self.path)
        elif self._session.project is not self._written and not self._timer.isActive():
            self._timer.start()

    def _write(self) -> None:
        project, origin = self._session.project, self._session.path
        if not self._session.modified or any(job.lane == "autosave" for job in self._session.jobs.all):
            self._schedule()
            return

        def work(progress: Progress) -> float:
            started = monotonic()
            if origin:
                with replacing(_note(self.path)) as note:
                    note.write(str(origin).encode())
            save_project(project, self.path, progress)
            return monotonic() - started

        def done(seconds: float) -> None:
            # A large project is copied less often, so that copying never takes more than a tenth of the time.
            self._written = project
            self._timer.setInterval(max(_SOONEST_MS, round(10_000 * seconds)))
            self._schedule()

        self._session.jobs.add(Job("autosave", "", work, done, log_fault))
