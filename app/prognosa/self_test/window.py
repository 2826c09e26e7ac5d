"""The check that opens the real window, with a user's folder of its own."""

import os
import sys
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QFontInfo, QImageReader
from PySide6.QtWidgets import QApplication, QGraphicsView

from prognosa.program import Program
from prognosa.self_test.checks import Failure, damaged, require
from prognosa.start import has_display, launch
from prognosa_models.messages import LANGUAGES, Text, msg
from prognosa_resources import FONT_FAMILY

_PATIENCE = 600


def check_window(folder: Path) -> Text:
    if not has_display():
        # It warns of each thing that only a screen can do.
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
    application = QApplication(["Prognosa"])
    hook, program = sys.excepthook, launch(application, "en", folder)
    try:
        require(b"svg" in [bytes(kind.data()) for kind in QImageReader.supportedImageFormats()], damaged("Qt SVG"))
        fonts = (application.font(), program.window.project.font(), program.window.menuBar().font())
        require({QFontInfo(font).family() for font in fonts} == {FONT_FAMILY}, damaged(FONT_FAMILY))
        program.files.open_example("splines-or-groups")
        for language in LANGUAGES:
            program.set_language(language)
            _settle(program)
            require(program.session.project.results and not program.session.due, msg("The example was not computed."))
            require(_has_figure(program), msg("No figure was drawn."))
            ours, qts = program.window.commands["save"].text(), application.translate("QPlatformTheme", "Cancel")
            require(ours.isascii() == qts.isascii() == (language == "en"), damaged(LANGUAGES[language]))
    finally:
        program.session.jobs.stop()
        program.quit()
        sys.excepthook = hook
    on_screen = application.platformName() != "offscreen"
    return "" if on_screen else msg("There is no display, so it was drawn in memory.")


def _settle(program: Program) -> None:
    """Until every job has ended and the result is drawn."""
    deadline, closed = monotonic() + _PATIENCE, list[bool]()
    program.ended.connect(lambda: closed.append(True))
    while True:
        QTimer.singleShot(100, (loop := QEventLoop()).quit)
        loop.exec()
        require(not closed and monotonic() < deadline, msg("The window was closed, or did not answer."))
        if program.log.exists():
            raise Failure(program.log.read_text(encoding="utf-8"))
        view = program.window.result.view
        if not program.session.jobs.all and (not view or view.complete):
            return


def _has_figure(program: Program) -> bool:
    images = (view.grab().toImage() for view in program.window.result.findChildren(QGraphicsView))
    return any(len({*bytes(image.constBits())}) > 50 for image in images)
