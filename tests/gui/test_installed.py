"""What the window does for an installed program: the self-test, and files that macOS hands over."""

import subprocess
import sys

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QApplication

from prognosa.self_test import dialog
from prognosa_resources import EXAMPLES


def test_the_self_test_passes_from_the_help_menu_and_touches_nothing(start, tmp_path, monkeypatch):
    user, home = start("zh"), tmp_path / "home"
    monkeypatch.setenv("PROGNOSA_HOME", str(home))
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    user.menu("self_test")
    shown = user.dialog
    assert not shown.save.isEnabled()
    user.wait(shown.save.isEnabled, 400)
    report = shown.report.toPlainText()
    assert shown.verdict.text() == "自检通过。" and report.count("[通过]") == 23 and "[失败]" not in report, report
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
    user.click(shown.copy)
    user.will_choose(tmp_path / "自检.txt")
    user.click(shown.save)
    assert QApplication.clipboard().text() == report == (tmp_path / "自检.txt").read_text(encoding="utf-8-sig").strip()


def test_a_self_test_that_dies_or_cannot_start_has_failed(user, monkeypatch):
    for command in ([sys.executable, "-c", "print('[PASS] one'); raise SystemExit(3)"], ["no-such-program"]):
        monkeypatch.setattr(dialog, "COMMAND", command)
        user.menu("self_test")
        user.wait(user.dialog.save.isEnabled)
        assert "failed" in user.dialog.verdict.text() and "did not reach its end" in user.dialog.report.toPlainText()
        user.press(user.dialog, "Close")


def test_cancelling_stops_the_self_test(user):
    user.menu("self_test")
    states = []
    user.dialog.process.stateChanged.connect(states.append)
    user.press(user.dialog, "Cancel")
    assert states[-1] == QProcess.ProcessState.NotRunning and not user.dialog


OPENING = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from prognosa import start
from prognosa_widgets.controls import tell

def launch(application, language, real=start.launch):
    start._warm_up = lambda _: None
    program = real(application, language)
    program.files.open = lambda path: (print(path.name, bool(application.activeModalWidget())), application.exit(0))
    QTimer.singleShot(500, tell(program.window, "In the way").reject)
    QTimer.singleShot(0, lambda: application.sendEvent(application, QFileOpenEvent(sys.argv[1])))
    application.aboutToQuit.connect(program.session.jobs.stop)
    return program

start.launch = launch
start.start(None, "en")
"""


def test_a_file_from_the_system_is_opened_once_no_dialog_is_in_the_way(tmp_path, monkeypatch):
    monkeypatch.setenv("PROGNOSA_HOME", str(tmp_path))
    command = [sys.executable, "-c", OPENING, EXAMPLES / "landmark.toml"]
    assert subprocess.run(command, capture_output=True, text=True, timeout=60).stdout == "landmark.toml False\n"
