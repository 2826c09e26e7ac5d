"""Show the window first, and get everything slow ready behind it."""

import gc
import importlib
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prognosa.home import home
from prognosa_models.messages import Language, set_language, tr
from prognosa_models.progress import Progress

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from prognosa.program import Program


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def start(file: Path | None, language: Language | None) -> int:
    if not has_display():
        set_language(language or "en")
        print(
            tr("There is no display for the window. To work without one: prognosa run PLAN_OR_PROJECT --out DIR"),
            file=sys.stderr,
        )
        return 2
    gc.disable()
    from prognosa.application import Application

    application = Application()
    program = launch(application, language)
    application.file_wanted.connect(program.files.open)
    program.files.offer_recovery(lambda: program.files.open(file) if file else None)
    return application.exec()


def launch(application: QApplication, language: Language | None, folder: Path | None = None) -> Program:
    from PySide6.QtCore import QTimer

    from prognosa.jobs import Job
    from prognosa.program import Program

    # The window gets its turn sooner while a worker runs Python code.
    sys.setswitchinterval(0.0001)
    application.setQuitOnLastWindowClosed(False)
    program = Program(application, folder or home(), language)
    program.ended.connect(application.quit)
    sys.excepthook = lambda _kind, error, _traceback: program.report(error)

    # Python collects garbage on whichever thread happens to allocate, and a Qt object must die on its own thread.
    gc.disable()
    collector = QTimer(program, interval=500)
    collector.timeout.connect(partial(_collect, {*sys.modules}))
    warm_up = Job("warm-up", "", _warm_up, lambda _: _load_plotting(), program.report)
    warm_up.finished.connect(collector.start)
    QTimer.singleShot(30, program, lambda: program.session.jobs.add(warm_up))
    return program


def _collect(known: set[str]) -> None:
    if len(sys.modules) > len(known) + 50:
        # What a large library has just loaded is there for good, and going through it would hold up the window.
        known.update(sys.modules.copy())
        gc.freeze()
    young, middle, old = gc.get_count()
    if young > 1000:
        gc.collect(2 if old >= 5 else 1 if middle >= 5 else 0)


def _warm_up(progress: Progress) -> None:
    """Load the large libraries and compile the numerical loops while the user is choosing a file."""
    from prognosa_models.project.examples import load_example
    from prognosa_models.project.runner import Runner

    runner = Runner(load_example("external-validation", progress))
    for name in [*runner.project.plan.analysis][:2]:
        runner.run(name, progress)


def _load_plotting() -> None:
    """On the main thread: pyqtgraph sets up Qt classes as it loads, which crashes if the window is using them."""
    importlib.import_module("prognosa_widgets.views.panel")
    gc.freeze()
