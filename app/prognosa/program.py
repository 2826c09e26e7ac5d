"""The running program: one session, and the window of the moment."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QObject, QTimer, QTranslator, Signal
from PySide6.QtWidgets import QApplication, QMessageBox

from prognosa.export_commands import ExportCommands
from prognosa.faults import log_fault, start_log
from prognosa.file_commands import FileCommands
from prognosa.preferences import Preferences
from prognosa.recovery import Autosave
from prognosa.session import Session
from prognosa.window import MainWindow
from prognosa_models.messages import InputError, Language, set_language, tr
from prognosa_widgets.controls import tell
from prognosa_widgets.theme import apply_theme, icon


class Program(QObject):
    ended = Signal()

    def __init__(self, application: QApplication, home: Path, language: Language | None = None) -> None:
        """`home` is the user's own folder for settings, the log and autosaved work."""
        super().__init__()
        self._application, self._translator = application, QTranslator()
        self.preferences, self.log = Preferences(home), start_log(home / "log")
        if language:
            self.preferences.put("language", language)
        self.session = Session(next((path.parent for path in self.preferences.recent), Path.home()))
        self.autosave = Autosave(self.session, home / "recovery")
        self.files = FileCommands(lambda: self.window, self.session, self.preferences, self.autosave)
        self.exports = ExportCommands(lambda: self.window, self.session)
        self.session.trouble.connect(self.report)
        self.window = self._open_window()

    def _open_window(self) -> MainWindow:
        language = self.preferences.language
        set_language(language)
        self._application.removeTranslator(self._translator)
        if language == "zh":
            self._translator.load("qtbase_zh_CN", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath))
            self._application.installTranslator(self._translator)
        apply_theme(self._application, self.preferences.dark)
        self._application.setWindowIcon(icon("prognosa"))
        window = MainWindow(self)
        window.show()
        return window

    def set_language(self, language: str) -> None:
        self.preferences.put("language", language)
        QTimer.singleShot(0, self, self._reopen_window)

    def toggle_theme(self) -> None:
        self.preferences.put("theme", "light" if self.preferences.dark else "dark")
        QTimer.singleShot(0, self, self._reopen_window)

    def _reopen_window(self) -> None:
        """The window holds no state, so a new one is the surest way to change every word and colour."""
        self._close_window()
        self.window = self._open_window()

    def _close_window(self) -> None:
        self.window.may_close = True
        self.window.close()
        self.window.deleteLater()

    def report(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            text = str(error)
        elif isinstance(error, MemoryError):
            text = tr("There is not enough memory for this. Close other programs, or use fewer rows or predictors.")
        else:
            log_fault(error)
            text = tr(
                "Something unexpected went wrong. Your project is unharmed.\n\n"
                "Details, without patient data, are in {path}",
                path=str(self.log),
            )
        if not any(box.text() == text and box.isVisible() for box in self.window.findChildren(QMessageBox)):
            tell(self.window, text)

    def ask_to_quit(self) -> None:
        # Not from inside the window's own close event.
        self.files.after_saving_changes(partial(QTimer.singleShot, 0, self, self.quit))

    def quit(self) -> None:
        if any(job.lane == "files" and not job.cancelled for job in self.session.jobs.all):
            QTimer.singleShot(50, self, self.quit)
            return
        self._close_window()
        self.session.jobs.stop()
        self.autosave.close()
        self.ended.emit()
