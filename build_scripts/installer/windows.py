"""The Windows installer and the portable zip, from the frozen folder."""

import os
import shutil
from pathlib import Path, PureWindowsPath

from common import HERE, VERSION, WINDOWED, release, run

INSTALLER, PORTABLE = release("windows", "-x64-setup.exe"), release("windows", "-x64-portable.zip")


def find_nsis() -> None:
    """Its installer does not put it on the path."""
    os.environ["PATH"] += os.pathsep + str(Path(os.environ["PROGRAMFILES(X86)"], "NSIS"))


def version_information(name: str) -> object:
    from PyInstaller.utils.win32 import versioninfo as v

    numbers = (*map(int, VERSION.split(".")), 0)
    texts = {"ProductName": "Prognosa", "FileDescription": name, "InternalName": name}
    texts |= {"OriginalFilename": f"{name}.exe", "FileVersion": VERSION, "ProductVersion": VERSION}
    strings = v.StringFileInfo([v.StringTable("040904B0", [v.StringStruct(*each) for each in texts.items()])])
    language = v.VarFileInfo([v.VarStruct("Translation", [0x409, 1200])])
    return v.VSVersionInfo(v.FixedFileInfo(numbers, numbers), [strings, language])


def removals(folder: Path) -> str:
    """The uninstaller's list. It names every file, and RMDir leaves a folder that holds anything else."""
    lines = []
    for path in sorted(folder.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(folder))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "!insertmacro Remove"} "$INSTDIR\\{name}"\n')
    return "".join(lines)


def make_installer(folder: Path, work: Path, target: Path, version: str = VERSION) -> None:
    (listing := work / "removals.nsh").write_text(removals(folder), encoding="utf-8")
    values = {
        "VERSION": version,
        "FILES": folder / "*",
        "KILOBYTES": sum(path.stat().st_size for path in folder.rglob("*")) // 1024,
        "REMOVALS": listing,
        "ICON": work / "icons" / "prognosa.ico",
        "INSTALLER": target,
        # NSIS for Windows makes only 32-bit installers, and Wine often runs only 64-bit ones.
        "PROCESSOR": "x86" if os.name == "nt" else "amd64",
    }
    definitions = (f"-D{name}={value}" for name, value in values.items())
    run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *definitions, HERE / "prognosa.nsi")


def pack(work: Path, out: Path) -> list[Path]:
    make_installer(work / "frozen" / WINDOWED, work, out / INSTALLER)
    shutil.make_archive(str(out / PORTABLE).removesuffix(".zip"), "zip", work / "frozen", WINDOWED)
    return [out / INSTALLER, out / PORTABLE]
