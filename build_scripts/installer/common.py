"""What the build and the trial share."""

import argparse
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSION: str = runpy.run_path(str(ROOT / "models/prognosa_models/__init__.py"))["__version__"]
WINDOWED, CONSOLE, LIBRARY = "Prognosa", "prognosa-cli", "prognosa-lib"
OLDEST_MACOS = "14.0"


def read_options(description: str) -> tuple[str, Path, Path]:
    """The system, its working folder, and the folder of the finished files."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--wine", action="store_true", help="for Windows, on Linux")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "build/installer", help="for downloads and work in progress"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="for the finished files")
    options = parser.parse_args()
    system = "wine" if options.wine else sys.platform
    return system, options.work.resolve() / system, options.out.resolve()


def say(text: str) -> None:
    print(f"== {text}", flush=True)


def run(*command: object, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> None:
    words = [*map(str, command)]
    if status := subprocess.call(words, env={**os.environ, **(env or {})}, cwd=cwd):
        sys.exit(f"Failed with status {status}: {shlex.join(words)}")


def require(**packages: str) -> None:
    """Each key is a program, and its value says where to get it."""
    if missing := [f"{name} ({package})" for name, package in packages.items() if not shutil.which(name)]:
        sys.exit(f"Install these first: {', '.join(missing)}")


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def ensure_display() -> None:
    """On Linux without one, the script starts again under Xvfb."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        require(**{"xvfb-run": "xvfb and xauth"})
        os.execvp("xvfb-run", ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24", sys.executable, *sys.argv])


def release(system: str, ending: str) -> str:
    return f"Prognosa-{VERSION}-{system}{ending}"
