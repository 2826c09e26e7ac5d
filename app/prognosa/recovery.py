"""Autosave, and finding what a killed program left behind."""

import json
import secrets
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QLockFile, QObject, QTimer

from prognosa.jobs import Job
from prognosa.session import Session
from prognosa_models.files import remove
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress
from prognosa_models.project.archive import SUFFIX, save_project
from prognosa_models.project.project import Project

_SOONEST_MS = 2000
_RETRY_MS = 30_000
_COPY = f"unsaved{SUFFIX}"


def _lock(folder: Path) -> QLockFile:
    """Held for as long as the folder's program lives. Qt sees that a lock is stale when its process has gone."""
    lock = QLockFile(str(folder.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


def _clear(folder: Path) -> None:
    with suppress(OSError):
        remove(folder.iterdir())
        folder.rmdir()


class Orphan:
    """An autosaved project whose program did not end normally."""

    def __init__(self, path: Path, lock: QLockFile) -> None:
        self.path, self.lock = path, lock
        self.saved = datetime.fromtimestamp(path.stat().st_mtime)
        self.origin: Path | None = None
        self.checksums: list[str] = []
        with suppress(ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            origin, *self.checksums = json.loads(archive.comment)
            self.origin = Path(origin)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        _clear(self.path.parent)
        self.lock.unlock()


class Autosave(QObject):
    """Keeps a copy of unsaved work in the user's own folder, and removes it once the work is saved or given up."""

    def __init__(self, session: Session, folder: Path) -> None:
        super().__init__()
        self._session, self._shared = session, folder
        self.path = folder / secrets.token_hex(8) / _COPY
        self._lock = _lock(self.path.parent)
        self._written: Project | None = None
        self._warned = False
        self._timer = QTimer(self, singleShot=True, interval=_SOONEST_MS)
        self._timer.timeout.connect(self._write)
        session.changed.connect(self._schedule)

    def orphan(self) -> Orphan | None:
        """The newest. Whatever else killed programs left, such as half a copy, is removed."""
        found, folders = [], list[Path]()
        with suppress(OSError):
            folders = [*{self._shared / path.stem for path in self._shared.iterdir()} - {self.path.parent}]
        for folder in folders:
            # On a full disk a lock cannot be taken although nobody holds it.
            if (lock := _lock(folder)).tryLock(0) or lock.error() != QLockFile.LockError.LockFailedError:
                with suppress(OSError):
                    # Version 0.2 kept its copy beside the lock.
                    if (loose := folder.with_suffix(SUFFIX)).exists():
                        folder.mkdir(exist_ok=True)
                        loose.replace(folder / _COPY)
                        remove([folder.with_suffix(".origin")])
                    if (folder / _COPY).exists():
                        found.append(Orphan(folder / _COPY, lock))
                    else:
                        _clear(folder)
        return max(found, key=lambda orphan: orphan.saved, default=None)

    def take_over(self, orphan: Orphan) -> None:
        """The recovered copy becomes this program's, so that the work is never without one."""
        self._session.jobs.cancel(lambda job: job.lane == "autosave")
        self.close()
        self.path, self._lock = orphan.path, orphan.lock
        self._schedule()

    def close(self) -> None:
        self._timer.stop()
        _clear(self.path.parent)
        self._lock.unlock()

    def _schedule(self) -> None:
        if not self._session.modified:
            self._written = None
            self._session.jobs.cancel(lambda job: job.lane == "autosave")
            remove([self.path])
        elif self._session.project is not self._written and not self._timer.isActive():
            self._timer.start()

    def _write(self) -> None:
        session, project, path, lock = self._session, self._session.project, self.path, self._lock
        busy = any(job.lane == "autosave" for job in session.jobs.all)
        if busy or project is self._written or not session.modified:
            self._schedule()
            return
        # Inside the copy, so that it can never be taken for that of another project's file.
        origin = json.dumps([str(session.path), *session.checksums[-20:]]).encode() if session.path else b""

        def work(progress: Progress) -> float:
            started = monotonic()
            self._shared.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (lock.isLocked() or lock.tryLock(0)):
                raise OSError("without its lock, another window would take the copy for an orphan")
            path.parent.mkdir(exist_ok=True)
            save_project(project, path, progress, comment=origin)
            return monotonic() - started

        def done(seconds: float) -> None:
            # A large project is copied less often, so that copying never takes more than a tenth of the time.
            self._written, self._warned = project, False
            self._timer.setInterval(max(_SOONEST_MS, round(10_000 * seconds)))
            self._schedule()

        job = Job("autosave", "", work, done, self._failed)
        # One that is cancelled too late has been written all the same.
        job.finished.connect(self._schedule)
        session.jobs.add(job)

    def _failed(self, error: Exception) -> None:
        self._timer.start(_RETRY_MS)
        if isinstance(error, OSError | InputError):
            error = InputError(
                "Unsaved work cannot be backed up, because the disk is full or “{folder}” cannot be written to. "
                "Save the project often.",
                folder=str(self._shared),
            )
        if not self._warned:
            self._warned = True
            self._session.trouble.emit(error)
