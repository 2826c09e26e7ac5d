"""Run every check, and print and save the report."""

import platform
import sys
import traceback
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import monotonic

from prognosa.self_test.checks import Check, Failure, checks
from prognosa_models import __version__
from prognosa_models.files import make_folder, write_file
from prognosa_models.messages import InputError, Text, current_language, msg, render, set_language, tr


def self_test(report: Path) -> bool:
    """The report is saved after each check, so that one which brings the program down leaves a trace."""
    lines: list[str] = []

    def add(text: str, ending: str = "") -> None:
        lines.append(text)
        # With a byte-order mark, or an older Notepad would guess the encoding.
        write_file(report, "\n".join([*lines, ending]).encode("utf-8-sig"))
        print(text, flush=True)

    every, failed = [*checks(), Check(msg("The window, in both languages"), _window)], 0
    unfinished = "\n" + tr("The self-test did not reach its end.") + "\n"
    make_folder(report.parent)
    add(_heading(), unfinished)
    # The name puts Chinese and a space into every path that is tried.
    with TemporaryDirectory(prefix="Prognosa 自检 ", ignore_cleanup_errors=True) as scratch:
        for check in every:
            passed, line = _outcome(check, Path(mkdtemp(dir=scratch)))
            failed += not passed
            add(line, unfinished)
    verdict = (
        msg("{failed} of {n} checks failed.", failed=failed, n=len(every))
        if failed
        else msg("All {n} checks passed.", n=len(every))
    )
    add(f"\n{verdict}")
    print(report, file=sys.stderr)
    return not failed


def _heading() -> str:
    return "\n".join(
        [
            tr("Self-test of Prognosa {version}", version=__version__),
            datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %z"),
            f"{platform.platform()}, Python {platform.python_version()}",
            sys.executable,
            "",
        ]
    )


def _outcome(check: Check, folder: Path) -> tuple[bool, str]:
    language, started = current_language(), monotonic()
    detail: object
    try:
        passed, detail = True, check.run(folder)
    except (Failure, InputError) as error:
        passed, detail = False, error.message if isinstance(error, InputError) else error.args[0]
    except Exception:
        # No patient's data are here, so the error can be shown whole.
        passed, detail = False, traceback.format_exc().strip()
    # The window sets its own.
    set_language(language)
    line = f"{tr('[PASS]') if passed else tr('[FAIL]')} {check.title} ({monotonic() - started:.1f} s)"
    return passed, "\n".join([line, *(f"    {part}" for part in render(detail).splitlines())])


def _window(folder: Path) -> Text:
    """Qt is loaded last, and inside the check: if it cannot be, that is one failure."""
    from prognosa.self_test.window import check_window

    return check_window(folder)
