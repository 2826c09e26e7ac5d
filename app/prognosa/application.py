"""The Qt application. macOS gives it the files to open as events, and not as arguments."""

import sys
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication


class Application(QApplication):
    file_wanted = Signal(Path)

    def __init__(self) -> None:
        # macOS also sends each word of the command line as a file, which Qt drops if it knows the word.
        super().__init__(["Prognosa", *([*sys.orig_argv, *sys.argv] if sys.platform == "darwin" else [])])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._offer(Path(event.file()))
            return True
        return super().event(event)

    def _offer(self, path: Path) -> None:
        """Not while a dialog is open, whose project would be replaced under it."""
        if self.activeModalWidget():
            QTimer.singleShot(200, self, partial(self._offer, path))
        else:
            self.file_wanted.emit(path)
