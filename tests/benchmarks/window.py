"""Timings in the real window. `run.py` starts each in a process of its own."""

import gc
import os
import sys
import time
from pathlib import Path

import prognosa  # noqa: F401  (pins BLAS to one thread before NumPy loads)


class Watch:
    """Runs the real event loop, and notes the longest time for which a 1 ms timer got no turn."""

    def __init__(self):
        from PySide6.QtWidgets import QApplication

        from prognosa.start import launch
        from tests.gui.driver import User

        gc.disable()
        self.application = QApplication([])
        self.user = User(launch(self.application, "en"))
        self.user.settle = lambda: None
        self.session = self.user.session

    def until(self, condition=None, action=lambda: None):
        """Seconds taken, and the longest stall in milliseconds."""
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        loop, timer, ticks = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer), []
        condition = condition or self.idle

        def tick():
            ticks.append(time.perf_counter())
            if len(ticks) == 1:
                action()
            elif len(ticks) > 3 and condition():
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return ticks[-1] - ticks[0], 1000 * max(b - a for a, b in zip(ticks, ticks[1:]))  # noqa: B905, RUF007

    def idle(self):
        return self.user.drawn and all(job.lane == "autosave" for job in self.session.jobs.all)

    def warm(self):
        return self.until(lambda: gc.get_freeze_count() > 0)

    def report(self, name, action):
        print("  {}: {:.2f} s, longest stall {:.0f} ms".format(name, *self.until(action=action)))


def start(began):
    watch = Watch()
    watch.until(watch.user.window.windowHandle().isExposed)
    print(time.time() - float(began))


def warm_up():
    print("ready {:.1f} s after the window, longest stall {:.0f} ms".format(*Watch().warm()))


def drag():
    watch = Watch()
    watch.warm()
    user = watch.user
    watch.until(action=lambda: user.click(user.window.welcome.examples["spline-cox"]))
    watch.until(action=lambda: user.click(user.window.model.terms.detail("age")))
    editor, times = user.dialog, []
    for step in range(60):
        shown, started = editor.shown, time.perf_counter()
        editor.plot.dragged.emit(1, 40 + step / 5)
        watch.until(lambda: editor.shown is not shown)  # noqa: B023
        editor.plot.viewport().repaint()
        times.append(1000 * (time.perf_counter() - started))
    print(f"Knot drag on gbsg, to the repainted curve: median {sorted(times)[30]:.0f} ms, longest {max(times):.0f} ms")


def scale(*arguments):
    from tests.benchmarks.scale import in_window

    watch = Watch()
    watch.warm()
    in_window(watch, *arguments)


def report(folder):
    watch = Watch()
    watch.warm()
    user, session = watch.user, watch.session
    watch.until(action=lambda: user.click(user.window.welcome.examples["spline-cox"]))
    assert not session.due
    session.folder = Path(folder)
    watch.report("open the dialog", lambda: user.menu("report"))
    watch.report("write", lambda: user.click(user.dialog.go))
    assert any(Path(folder).glob("*/report.docx"))


if __name__ == "__main__":
    {"start": start, "warm-up": warm_up, "drag": drag, "scale": scale, "report": report}[sys.argv[1]](*sys.argv[2:])
    sys.stdout.flush()
    os._exit(0)
