"""The self-test from the Help menu. It is a second run of the program, which shares nothing with the open project."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QProcess, QProcessEnvironment
from PySide6.QtGui import QColor, QTextCharFormat
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QProgressBar, QWidget

from prognosa_models.files import write_file
from prognosa_models.messages import InputError, current_language, tr
from prognosa_widgets.controls import STRETCH, button, choose_to_save, column, label, row, set_role, tell
from prognosa_widgets.theme import WIDE, colours

COMMAND = [sys.executable, *([] if getattr(sys, "frozen", False) else ["-P", "-m", "prognosa"]), "self-test"]


class SelfTestDialog(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Self-test"))
        self.verdict, self._bar = label(tr("Running…"), "heading"), QProgressBar(textVisible=False, maximum=0)
        self.report = QPlainTextEdit(readOnly=True)
        about = tr(
            "The worked examples are computed and compared with R, each kind of file is read or written, and at the "
            "end a second window opens for a moment. It takes a minute or two. Your work and settings are not touched."
        )
        self.copy = button(tr("Copy"), lambda: QApplication.clipboard().setText(self.report.toPlainText()))
        proposal, kinds = folder / "prognosa-self-test.txt", {".txt": tr("Text file")}
        self.save = button(tr("Save…"), partial(choose_to_save, self, proposal, kinds, self._write))
        self._close = button(tr("Cancel"), self.reject)
        foot = row(self.copy, self.save, STRETCH, self._close)
        self.setLayout(column(self.verdict, label(about, "muted"), self._bar, self.report, foot, margin=WIDE))
        self.resize(720, 620)
        for each in (self.copy, self.save):
            each.setEnabled(False)

        # Its temporary files are kept here, so that they go even if it is stopped.
        self._scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("TMPDIR", self._scratch.name)
        self.process = QProcess(self)
        self.process.setProcessEnvironment(environment)
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(self._ended)
        self.process.errorOccurred.connect(self._troubled)
        out = str(Path(self._scratch.name, "report.txt"))
        self.process.start(COMMAND[0], [*COMMAND[1:], "--language", current_language(), "--out", out])

    def _read(self) -> None:
        while self.process.canReadLine():
            self._add(bytes(self.process.readLine().data()).decode(errors="replace").rstrip())

    def _add(self, line: str) -> None:
        marks = {tr("[PASS]"): colours().good, tr("[FAIL]"): colours().error, " ": colours().muted, "": colours().ink}
        look = QTextCharFormat()
        look.setForeground(QColor(next(colour for mark, colour in marks.items() if line.startswith(mark))))
        self.report.setCurrentCharFormat(look)
        self.report.appendPlainText(line)

    def _troubled(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._add(self.process.errorString())
            self._ended(-1, QProcess.ExitStatus.CrashExit)

    def _ended(self, code: int, status: QProcess.ExitStatus) -> None:
        passed = code == 0 and status == QProcess.ExitStatus.NormalExit
        if not passed and tr("[FAIL]") not in self.report.toPlainText():
            self._add(f"{tr('[FAIL]')} {tr('The self-test did not reach its end.')}")
            self._add(bytes(self.process.readAllStandardError().data()).decode(errors="replace"))
        failure = tr("The self-test failed. Do not rely on this installation. Install Prognosa again, and repeat it.")
        self.verdict.setText(tr("The self-test passed.") if passed else failure)
        set_role(self.verdict, "heading" if passed else "error")
        self._bar.hide()
        self._close.setText(tr("Close"))
        for each in (self.copy, self.save):
            each.setEnabled(True)

    def _write(self, path: Path) -> None:
        try:
            write_file(path, (self.report.toPlainText() + "\n").encode("utf-8-sig"))
        except InputError as error:
            tell(self, error.message)

    def done(self, result: int) -> None:
        self.process.kill()
        self.process.waitForFinished()
        self._scratch.cleanup()
        super().done(result)
