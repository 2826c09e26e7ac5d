"""The running program: one session, and the window of the moment."""

from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QObject, QTimer, QTranslator, Signal
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox

from prognosa.export_commands import ExportCommands
from prognosa.faults import log_fault, start_log
from prognosa.file_commands import FileCommands
from prognosa.preferences import Preferences
from prognosa.recovery import Autosave
from prognosa.session import Session
from prognosa.window import MainWindow
from prognosa_models.files import failure_text
from prognosa_models.messages import Language, set_language, tr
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
        self.session.replaced.connect(self._close_dialogs)
        self._quitting = QTimer(self, singleShot=True, interval=0)
        self._quitting.timeout.connect(self._quit_when_saved)
        self._given_up = self.session.project.plan
        self.window = self._open_window()

    def _close_dialogs(self) -> None:
        """They are about the project that has gone. A plain message stays to be read."""
        if menu := QApplication.activePopupWidget():
            menu.close()
        for dialog in self.window.findChildren(QDialog):
            plain = isinstance(dialog, QMessageBox) and len(dialog.buttons()) == 1
            if dialog.isVisible() and dialog.isModal() and not plain:
                dialog.reject()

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
        # The user must learn that a file was not written.
        self._quitting.stop()
        if (text := failure_text(error)) is None:
            log_fault(error)
            text = tr(
                "Something unexpected went wrong. Your project is unharmed.\n\n"
                "Details, without patient data, are in {path}",
                path=str(self.log),
            )
        if not any(box.text() == text and box.isVisible() for box in self.window.findChildren(QMessageBox)):
            tell(self.window, text)

    def ask_to_quit(self) -> None:
        def begin() -> None:
            self._given_up = self.session.project.plan
            # Not from inside the window's own close event.
            self._quitting.start(0)

        self.files.after_saving_changes(begin)

    def _quit_when_saved(self) -> None:
        """Files that are being written are finished first, and the user can go on working meanwhile."""
        if any(job.lane == "files" and not job.cancelled for job in self.session.jobs.all):
            self._quitting.start(50)
        elif self.session.project.plan is self._given_up:
            self.quit()
        else:
            self.ask_to_quit()

    def quit(self) -> None:
        self._quitting.stop()
        self._close_window()
        self.session.jobs.stop()
        self.autosave.close()
        self.ended.emit()
