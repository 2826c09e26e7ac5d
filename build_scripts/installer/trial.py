"""Try what build.py made, as a user would: install it under a Chinese path, run its self-test, and remove it."""

import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import macos
import windows
import wine
from common import CONSOLE, LIBRARY, ROOT, WINDOWED, emptied, ensure_display, read_options, release, require, run, say

_PLAN = ROOT / "resources/prognosa_resources/examples/external-validation.toml"
_USER, _FOLDER = "张医生", "我的 程序"
_ENTRY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Prognosa"
_KEYS = (_ENTRY, r"HKCU\Software\Classes\.prognosa", r"HKCU\Software\Classes\Prognosa.Project\shell\open\command")
_IN_USE, _BAD_FOLDER = 3, 4


@dataclass(frozen=True)
class System:
    environment: Mapping[str, str]
    home: Path
    """Where the program keeps the user's settings."""
    launcher: tuple[str, ...] = ()
    spelled: Callable[[Path], str] = str

    def start(self, *command: str | Path, cwd: Path | None = None) -> subprocess.Popen[bytes]:
        words = [*self.launcher, *(self.spelled(word) if isinstance(word, Path) else word for word in command)]
        pipe = subprocess.PIPE
        return subprocess.Popen(words, env=self.environment, cwd=cwd, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)

    def status(self, *command: str | Path, cwd: Path | None = None, quiet: bool = False) -> int:
        process = self.start(*command, cwd=cwd)
        output = process.communicate(timeout=1800)[0]
        if not quiet:
            sys.stdout.buffer.write(output)
        return process.returncode


def expect(claim: str, holds: object) -> None:
    say(f"{'ok' if holds else 'FAILED'}: {claim}")
    if not holds:
        sys.exit(1)


def _soon(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.5)
    return bool(condition())


def _stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def try_programs(system: System, windowed: Path, console: Path, installed: Path, scratch: Path) -> None:
    before, first, second = _stamps(installed), emptied(scratch / "甲"), emptied(scratch / "乙")
    expect("the console program passes its self-test", system.status(console, "self-test", cwd=first) == 0)
    chinese = system.status(windowed, "self-test", "--language", "zh", cwd=first)
    expect("the windowed program passes its self-test", chinese == 0)
    cache = _stamps(system.home / "cache")
    expect("compiled code is in the user's folder", any(path.suffix == ".nbc" for path in cache))
    for program in (console, windowed):
        status = system.status(program, "run", _PLAN, "--out", program.stem, "--report", "--language", "zh", cwd=second)
        expect(f"{program.name} writes a report", status == 0 and (second / program.stem / "report.docx").exists())
    expect("a second start from another folder compiles nothing", _stamps(system.home / "cache") == cache)
    expect("bad input exits with 2", system.status(console, "run", "没有.toml", "--out", "out", cwd=second) == 2)
    expect("nothing is written where the program is", _stamps(installed) == before)


def try_windows(system: System, out: Path, profile: Path, start_menu: Path, scratch: Path) -> None:
    def install(installer: Path, where: Path) -> int:
        # NSIS takes the rest of the line as the folder, and no quotation marks.
        return system.status(installer, "/S", *f"/D={system.spelled(where)}".split(" "))

    def registered() -> list[bool]:
        keys = [system.status("reg", "query", key, quiet=True) == 0 for key in _KEYS]
        return [*keys, (start_menu / "Prognosa.lnk").exists()]

    expect("Prognosa is not installed for this user, whose copy the trial would replace", not any(registered()))
    folder, installer, old = profile / _FOLDER, out / windows.INSTALLER, scratch / "old"
    expect("the installer is under 120 MB", installer.stat().st_size < 120e6)
    outdated = Path(LIBRARY, "old", "old.dll")
    for path in (old / f"{WINDOWED}.exe", old / outdated):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("of an earlier version")
    windows.make_installer(old, scratch.parent, scratch / "old.exe", "0.0.1")
    theirs = {emptied(folder / LIBRARY) / "笔记.txt", folder / "研究.prognosa"}
    for path in theirs:
        path.write_text("the user's")
    expect("an earlier version installs", install(scratch / "old.exe", folder) == 0 and (folder / outdated).exists())
    expect("this one finds it, and installs", system.status(installer, "/S") == 0)
    expect("the earlier version's files are gone", not (folder / outdated).parent.exists())
    expect("it is in the Start menu and the list of programs, and opens projects", all(registered()))
    try_programs(system, folder / f"{WINDOWED}.exe", folder / f"{CONSOLE}.exe", folder, scratch)

    before, uninstaller = _stamps(folder), folder / "prognosa-uninstall.exe"
    # It notes the language as it opens the window.
    with system.start(folder / f"{WINDOWED}.exe", "--language", "zh") as window:
        try:
            expect("the window starts", _soon((system.home / "settings.ini").exists))
            expect("an upgrade is refused while it runs", install(installer, folder) == _IN_USE)
            status = system.status(uninstaller, "/S", *f"_?={system.spelled(folder)}".split(" "))
            expect("so is removal, and nothing changes", status == _IN_USE and _stamps(folder) == before)
        finally:
            window.kill()
    system.status(uninstaller, "/S")
    expect("the uninstaller takes back its entries", _soon(lambda: not any(registered())))
    expect("it leaves the user's files, and nothing else", {*folder.rglob("*")} == {*theirs, folder / LIBRARY})

    shutil.unpack_archive(out / windows.PORTABLE, portable := emptied(scratch / "便携"))
    program = portable / WINDOWED / f"{CONSOLE}.exe"
    expect("the portable copy runs", system.status(program, "run", _PLAN, "--out", "out", cwd=scratch) == 0)
    expect("the installer does not write over it", install(installer, program.parent) == _BAD_FOLDER)


def _wine(out: Path, scratch: Path) -> None:
    with wine.running(prefix := scratch / "prefix", scratch.parent, USER=_USER) as fresh:
        drive = prefix / "drive_c"
        profile = drive / "users" / _USER

        def spelled(path: Path) -> str:
            inside = path.is_relative_to(drive)
            return "C:\\" + "\\".join(path.relative_to(drive).parts) if inside else wine.windows_path(path)

        environment = {name: value for name, value in fresh.environment.items() if name != "PROGNOSA_HOME"}
        system = System(environment, profile / "AppData/Local/Prognosa", ("wine",), spelled)
        try_windows(system, out, profile, profile / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs", scratch)


def _here(scratch: Path, *launcher: str) -> System:
    return System({**os.environ, "PROGNOSA_HOME": str(scratch / _USER)}, scratch / _USER, launcher)


def _windows(out: Path, scratch: Path) -> None:
    windows.find_nsis()
    start_menu = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs")
    try_windows(_here(scratch), out, scratch, start_menu, scratch)


def _linux(out: Path, scratch: Path) -> None:
    """With no network, and the program's folder mounted read-only."""
    require(unshare="util-linux")
    run("tar", "-xf", out / release("linux", f"-{platform.machine()}.tar.gz"), "-C", emptied(scratch / _FOLDER))
    folder, script = scratch / _FOLDER / WINDOWED, 'mount --bind -o ro "$0" "$0" && exec "$@"'
    system = _here(scratch, "unshare", "--map-root-user", "--net", "--mount", "sh", "-c", script, str(folder))
    try_programs(system, folder / WINDOWED, folder / CONSOLE, folder, scratch)


def _macos(out: Path, scratch: Path) -> None:
    volume, application = scratch / "volume", emptied(scratch / _FOLDER) / f"{WINDOWED}.app"
    run("hdiutil", "attach", "-readonly", "-nobrowse", "-mountpoint", volume, out / macos.IMAGE)
    try:
        run("ditto", volume / application.name, application)
    finally:
        run("hdiutil", "detach", "-force", volume)
    programs = application / "Contents/MacOS"
    try_programs(_here(scratch), programs / WINDOWED, programs / CONSOLE, application, scratch)
    run("codesign", "--verify", "--deep", "--strict", application)


def main() -> None:
    system, work, out = read_options(__doc__)
    ensure_display()
    trial = {"wine": _wine, "win32": _windows, "linux": _linux, "darwin": _macos}[system]
    trial(out, emptied(work / "trial"))
    say("The trial passed")


if __name__ == "__main__":
    main()
