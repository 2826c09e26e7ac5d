"""The start of the installed program, whose own folder may be read-only and which may have no console."""

import os
import sys
from pathlib import Path

from prognosa import cli
from prognosa.home import home


def main() -> int:
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    # numba drops what another executable compiled. That keeps an upgrade fresh, and means a folder for each of the two.
    os.environ["NUMBA_CACHE_DIR"] = str(home() / "cache" / Path(sys.executable).stem)
    # PyInstaller names a new folder at every start, and matplotlib would list the computer's fonts each time.
    os.environ["MPLCONFIGDIR"] = str(home() / "cache" / "matplotlib")
    # Programs that this one starts, such as a word processor, must not load its libraries.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if theirs := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = theirs
    return cli.main()
