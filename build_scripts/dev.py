"""Run, test or check Prognosa from a checkout, with nothing installed but the Python in .python-version.

    python build_scripts/dev.py run [ARGS]           start the program
    python build_scripts/dev.py test [PYTEST ARGS]   run the tests, without a display
    python build_scripts/dev.py check                lint, formatting, types and import layers

Each first sets up .venv with the versions in constraints.txt, and again whenever that file or pyproject.toml changes.
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT, CONSTRAINTS = ROOT / "pyproject.toml", ROOT / "build_scripts" / "constraints.txt"
SERIES = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
STAMP = VENV / "installed.sha256"

# What Qt and its xcb and offscreen platforms link to beyond a base system, with the Debian package of each.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libX11.so.6": "libx11-6",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
CHECKS = {
    "ruff check": ["-m", "ruff", "check", "."],
    "ruff format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy"],
    # It has no __main__, and the launcher script stops working when the checkout is moved.
    "lint-imports": ["-c", "from importlinter.cli import lint_imports_command; lint_imports_command()"],
}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: str, quiet: bool = False) -> bool:
    """Output goes to standard error, which leaves standard output to the program."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    try:
        return subprocess.call(command, stdout=output, stderr=output) == 0
    except OSError:
        return False


def is_wanted(*python: str) -> bool:
    return succeeds(*python, "-c", f"import sys; sys.exit(not sys.version.startswith('{SERIES}.'))", quiet=True)


def wanted_python() -> list[str]:
    """The pinned versions have builds for one series of Python, which need not be the one that runs this."""
    for python in ([sys.executable], [f"python{SERIES}"], ["py", f"-{SERIES}"]):
        if is_wanted(*python):
            return python
    sys.exit(f"Prognosa needs Python {SERIES}, and this is {sys.version.split()[0]}. Install it beside this one.")


def set_up_environment() -> None:
    # The path counts too, because an editable install points at the folder in which it was made.
    wanted = hashlib.sha256(PROJECT.read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT / SERIES)).hexdigest()
    if Path(PYTHON).exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return
    python = wanted_python()
    say(f"Setting up {VENV}. The first time takes a few minutes.")
    STAMP.unlink(missing_ok=True)
    reusable = is_wanted(PYTHON) and succeeds(PYTHON, "-c", "import pip", quiet=True)
    if not reusable and not succeeds(*python, "-m", "venv", "--clear", str(VENV)):
        sys.exit("The environment could not be made. On Debian and Ubuntu: sudo apt-get install python3-venv")
    settings = tomllib.loads(PROJECT.read_text(encoding="utf-8"))
    needed = [*settings["project"]["dependencies"], *settings["project"]["optional-dependencies"]["dev"]]
    backend = [*settings["build-system"]["requires"], "editables"]
    install = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", str(CONSTRAINTS))
    # Constraints do not reach an isolated build, so the backend is installed first and builds the project in place.
    if not (succeeds(*install, *needed, *backend) and succeeds(*install, "--no-build-isolation", "-e", f"{ROOT}[dev]")):
        sys.exit("The packages could not be installed. The cause is shown above.")
    STAMP.write_text(wanted)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_qt_libraries() -> None:
    """Never asks for a password. Without the right to install, it prints the command and carries on."""
    if sys.platform != "linux" or not (missing := [library for library in QT_LIBRARIES if not loads(library)]):
        return
    if shutil.which("apt-get"):
        packages = [QT_LIBRARIES[library] for library in missing]
        commands = [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", *packages]]
    elif shutil.which("dnf"):
        commands = [["dnf", "install", "-y", *(f"{library}()(64bit)" for library in missing)]]
    else:
        say(f"Qt needs these system libraries. Install them with your package manager: {' '.join(missing)}")
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not sudo or succeeds("sudo", "-n", "true", quiet=True):
        say("Installing the system libraries that Qt needs.")
        # One unreachable source fails the update, though the packages may well be found.
        outcomes = [succeeds(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command) for command in commands]
        if outcomes[-1]:
            return
    line = " && ".join(shlex.join([*sudo, *command]) for command in commands)
    say(f"Qt needs system libraries that are missing. Install them with:\n\n    {line}\n")


def check() -> int:
    failed = []
    for name, arguments in CHECKS.items():
        say(f"== {name}")
        if subprocess.call([PYTHON, *arguments], cwd=ROOT):
            failed.append(name)
    say(f"Failed: {', '.join(failed)}" if failed else "All checks passed.")
    return 1 if failed else 0


def main(arguments: list[str]) -> int:
    if arguments[:1] not in (["run"], ["test"]) and arguments != ["check"]:
        say(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    command, *rest = arguments
    set_up_environment()
    if command == "check":
        return check()
    if command == "test":
        install_qt_libraries()
        offscreen = {**os.environ, "QT_QPA_PLATFORM": "offscreen"}
        everything = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
        return subprocess.call([PYTHON, "-m", "pytest", *(rest or everything)], cwd=ROOT, env=offscreen)
    if rest[:1] != ["run"]:
        install_qt_libraries()
    # -P keeps files in the user's folder from shadowing modules.
    program = [PYTHON, "-P", "-m", "prognosa", *rest]
    if os.name == "posix":
        # Signals then reach the program itself.
        os.execv(PYTHON, program)
    return subprocess.call(program)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
