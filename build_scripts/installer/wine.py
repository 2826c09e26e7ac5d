"""Windows programs on Linux: a Windows Python, and Wine prefixes that have what Wine 8 lacks of Windows 10."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import emptied, require, run, say

PYTHON, ICU = "3.14.6", "78"
_UCRT = "ucrt=10.0.26100.0"
_GCC = "x86_64-w64-mingw32-gcc"
_IN_C = {
    "bcryptprimitives": """
        BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
        __declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE to, SIZE_T size) { return SystemFunction036(to, size); }
    """,
    # Qt is told that the screen has no colour profile.
    "mscms": "".join(
        f"__declspec(dllexport) void *{name}(void) {{ return 0; }}"
        for name in ("OpenColorProfileW", "WcsCreateIccProfile", "GetColorProfileFromHandle", "CloseColorProfile")
    ),
}


def require_tools() -> None:
    require(
        wine="wine and wine64", makensis="nsis", micromamba="from conda-forge", **{_GCC: "gcc-mingw-w64-x86-64-win32"}
    )


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def _conda(work: Path, name: str, *packages: str) -> Path:
    """Kept from one build to the next."""
    folder = work / name
    stamp = folder / "packages.txt"
    if not stamp.exists() or stamp.read_text() != str(packages):
        say(f"Fetching {' '.join(packages)}")
        shutil.rmtree(folder, ignore_errors=True)
        source = ("--platform", "win-64", "--override-channels", "-c", "conda-forge")
        run("micromamba", "create", "-q", "-y", "-r", work / "conda", "-p", folder, *source, *packages)
        # It holds only pip, and Windows would take it for Lib.
        shutil.rmtree(folder / "lib", ignore_errors=True)
        stamp.write_text(str(packages))
    return folder


def python(work: Path) -> Path:
    return _conda(work, "python", f"python={PYTHON}", _UCRT)


def make_stand_ins(work: Path) -> None:
    """Libraries that Windows has and Wine lacks. They go into a prefix's system32, and never into the program."""
    folder, icu = emptied(work / "system32"), _conda(work, "icu", f"icu={ICU}") / "Library/bin"
    for library in (python(work) / "ucrtbase.dll", icu / f"icuuc{ICU}.dll", icu / f"icudt{ICU}.dll"):
        shutil.copy(library, folder)
    for name, code in _IN_C.items():
        (source := work / f"{name}.c").write_text(f"#include <windef.h>\n{code}")
        run(_GCC, "-shared", "-o", folder / f"{name}.dll", source, "-ladvapi32")
    # Windows has ICU's functions without the version in their names.
    exports = re.findall(rf"(?<=\0)(u\w+)_{ICU}(?=\0)".encode(), (icu / f"icuuc{ICU}.dll").read_bytes())
    forwards = [f"{name} = icuuc{ICU}.{name}_{ICU}" for name in sorted({*map(bytes.decode, exports)})]
    (source := work / "icuuc.def").write_text("\n".join(["LIBRARY icuuc.dll", "EXPORTS", *forwards, ""]))
    run(_GCC, "-shared", "-o", folder / "icuuc.dll", source)


@dataclass(frozen=True)
class Wine:
    environment: Mapping[str, str]

    def run(self, *command: object, cwd: Path) -> None:
        """Through pipes, because Windows Python cannot start with a file of Linux's as a standard stream."""
        words, pipe = ["wine", *map(str, command)], subprocess.PIPE
        with subprocess.Popen(
            words, env=self.environment, cwd=cwd, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
        ) as it:
            for line in it.stdout or ():
                print(line.decode(errors="replace").rstrip(), flush=True)
        if it.returncode:
            sys.exit(f"Failed with status {it.returncode}: {shlex.join(words)}")


@contextmanager
def running(prefix: Path, work: Path, **variables: str) -> Iterator[Wine]:
    """The prefix is made if it is new. Everything that runs in it is stopped at the end."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("WINE", "PYTHON"))} | {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe,wbemprox=d;ucrtbase,mscms=n,b",
        "LC_ALL": "C.UTF-8",
        **variables,
    }

    def quietly(*command: str, check: bool = True) -> None:
        # Wine's services outlive the command that starts them, and would hold its pipes open.
        nothing = subprocess.DEVNULL
        subprocess.run(command, env=environment, stdin=nothing, stdout=nothing, stderr=nothing, check=check)

    def stop() -> None:
        quietly("wineserver", "-k", check=False)
        quietly("wineserver", "-w")

    try:
        if not (prefix / "system.reg").exists():
            say(f"Making the Wine prefix {prefix}")
            quietly("wine", "wineboot", "-i")
            quietly("wine", "winecfg", "-v", "win10")
        stop()
        for library in (work / "system32").iterdir():
            (target := prefix / "drive_c/windows/system32" / library.name).unlink(missing_ok=True)
            shutil.copy(library, target)
        quietly("wineserver", "-p")
        quietly("wine", "wineboot")
        yield Wine(environment)
    finally:
        stop()
