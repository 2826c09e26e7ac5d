"""The log of unexpected errors."""

import logging
import platform
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from prognosa_models import __version__

_log = logging.getLogger("prognosa")
_log.propagate = False


def start_log(folder: Path) -> Path:
    # The program can do without its log.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        folder / "prognosa.log", maxBytes=500_000, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter(f"%(asctime)s Prognosa {__version__} on {platform.system()}: %(message)s"))
    _log.handlers = [handler]
    return Path(handler.baseFilename)


def log_fault(error: BaseException) -> None:
    """The kind of error and where it arose. Its text is left out, because it can quote a patient's values."""
    _log.error("%s\n%s", type(error).__qualname__, "".join(traceback.format_tb(error.__traceback__)))
