"""Build the installers for this system, or with --wine those for Windows on Linux.

Run it with the Python in .python-version. The program is built as a wheel, installed with pinned versions, frozen by
prognosa.spec, and packed.
"""

import os
import platform
import runpy
import shutil
import sys
from pathlib import Path

import macos
import windows
import wine
from common import HERE, OLDEST_MACOS, ROOT, WINDOWED, emptied, ensure_display, read_options, release, require, run, say

PINS = (ROOT / "build_scripts/constraints.txt", HERE / "pins.txt")
_BIN = "Scripts" if os.name == "nt" else "bin"


def _each_pin(option: str) -> list[str]:
    """Relative to the checkout, because uv splits these paths at spaces."""
    return [f"{option}={path.relative_to(ROOT).as_posix()}" for path in PINS]


def _uv(work: Path) -> Path:
    tools = work / "tools"
    if not tools.exists():
        run(sys.executable, "-m", "venv", tools)
    run(tools / _BIN / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-c", PINS[1], "uv")
    return tools / _BIN / "uv"


def _install(work: Path, *where: object) -> None:
    say("Building the wheel, and installing it with the pinned versions")
    uv, wheels, pins = _uv(work), emptied(work / "wheel"), _each_pin("--build-constraints")
    run(uv, "build", "-q", "--wheel", "--python", sys.executable, "--out-dir", wheels, *pins, cwd=ROOT)
    wanted = (*wheels.glob("*.whl"), "pyinstaller", *pins, *_each_pin("--constraints"), "--link-mode=copy")
    # Or a newer Mac would get wheels that the oldest cannot run.
    run(uv, "pip", "install", "-q", *where, *wanted, env={"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}, cwd=ROOT)


def _freezing(work: Path) -> list[list[str]]:
    """Python's arguments, from inside the working folder. -I keeps the checkout out, so that the wheel is frozen."""
    for name in ("icons", "analysis", "frozen"):
        emptied(work / name)
    folders = ["--workpath", "analysis", "--distpath", "frozen"]
    return [
        ["-I", str(HERE / "icons.py"), "icons"],
        ["-I", "-m", "PyInstaller", "--log-level", "WARN", *folders, str(HERE / "prognosa.spec")],
    ]


def freeze_here(work: Path) -> None:
    run(sys.executable, "-m", "venv", "--clear", "--without-pip", work / "python")
    python = work / "python" / _BIN / "python"
    _install(work, "--python", python, *["--python-platform=aarch64-apple-darwin"] * (sys.platform == "darwin"))
    say("Freezing")
    # Of two libraries of one name only one is kept, and Python's own may be newer than the system's.
    own = {"LD_LIBRARY_PATH": str(Path(sys.base_prefix, "lib"))} if sys.platform == "linux" else None
    for arguments in _freezing(work):
        run(python, *arguments, env=own, cwd=work)


def freeze_under_wine(work: Path) -> None:
    python = wine.python(work)
    wine.make_stand_ins(work)
    target = ("--python-platform=x86_64-pc-windows-msvc", f"--python-version={wine.PYTHON}")
    _install(work, "--python", sys.executable, *target, "--target", emptied(python / "Lib/site-packages"))
    path = ";".join(map(wine.windows_path, (python, python / "Library/bin")))
    with wine.running(work / "prefix", work, WINEPATH=path) as prefix:
        say("Freezing under Wine")
        for arguments in _freezing(work):
            prefix.run(python / "python.exe", *arguments, cwd=work)


def main() -> None:
    system, work, out = read_options(__doc__)
    if system == "wine":
        wine.require_tools()
        ensure_display()
    elif system == "win32":
        windows.find_nsis()
        require(makensis="NSIS 3")
    elif system == "darwin":
        macos.require_setup()
    else:
        # They go into the program, since its users may not be allowed to install them.
        runpy.run_path(str(ROOT / "build_scripts/dev.py"))["install_qt_libraries"]()
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    (freeze_under_wine if system == "wine" else freeze_here)(work)
    say("Packing")
    if system in ("wine", "win32"):
        made = windows.pack(work, out)
    elif system == "darwin":
        made = [macos.pack(work, out)]
    else:
        stem = out / release("linux", f"-{platform.machine()}")
        made = [Path(shutil.make_archive(str(stem), "gztar", work / "frozen", WINDOWED))]
    for path in made:
        say(f"{path}: {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
