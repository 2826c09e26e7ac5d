"""What goes into the frozen program and what stays out. The self-test shows whether too much was left out."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PureWindowsPath

PACKAGES = ("prognosa", "prognosa_widgets", "prognosa_models", "prognosa_resources")
UNUSED_MODULES = [
    *("ssl", "_ssl", "sqlite3", "tkinter", "_tkinter", "readline", "curses", "pydoc_data", "setuptools"),
    *("PySide6.QtNetwork", "PySide6.QtDBus", "PySide6.QtUiTools", "PySide6.QtPrintSupport"),
    *("PIL._avif", "PIL._webp", "PIL._imagingcms", "PIL._imagingft", "PIL._imagingtk", "PIL.ImageTk", "PIL.ImageQt"),
    *("lxml.html", "lxml.isoschematron", "lxml.objectify", "pyqtgraph.opengl"),
    *("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool"),
]
_UNUSED_FILES = re.compile(
    r"""
      (.*/)?(opengl32sw|ucrtbase|api-ms-win-[^/]*)\.dll
    | PySide6/(Qt/)?translations/(?!qtbase_zh_CN\.qm).*
    | babel/locale-data/(?!(root|en|en_US|en_US_POSIX|zh|zh_Hans|zh_Hans_CN)\.dat|LICENSE).*
    | matplotlib/mpl-data/(sample_data|images|plot_directive)/.*
    | pyqtgraph/icons/peegee/.*
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Every Windows 10 from version 1809 has these. Wine has others too, such as the C++ runtime, which would hide a gap.
_OF_WINDOWS = re.compile(
    r"(api-ms-win-.*|advapi32|authz|bcrypt|bcryptprimitives|comctl32|comdlg32|crypt32|d2d1|d3d9|d3d11|d3d12|dbghelp"
    r"|dwmapi|dwrite|dxgi|gdi32|icuuc|imm32|iphlpapi|kernel32|mpr|mscms|msvcrt|netapi32|ntdll|ole32|oleaut32|propsys"
    r"|psapi|rpcrt4|setupapi|shcore|shell32|shlwapi|uiautomationcore|user32|userenv|uxtheme|version|winmm|ws2_32"
    r"|wtsapi32)\.dll"
)

Entry = tuple[str, str, str]
"""PyInstaller's: the name in the program, the source, and the kind."""


def used(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not _UNUSED_FILES.fullmatch(PureWindowsPath(entry[0]).as_posix())]


def modules(site: Path) -> dict[str, Path]:
    """All of ours, since some are imported by name."""
    paths = sorted(path for package in PACKAGES for path in (site / package).rglob("*.py") if path.stem != "__main__")
    return {".".join(path.relative_to(site).with_suffix("").parts).removesuffix(".__init__"): path for path in paths}


def with_loops(found: Mapping[str, Path]) -> list[str]:
    """numba keeps what it compiles only if it finds the source."""
    return [name for name, path in found.items() if re.search(rb"(?m)^\s*@compiled\b", path.read_bytes())]


def digest(found: Mapping[str, Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in found.values())).hexdigest()


def lacking_on_windows(binaries: Iterable[Entry], imports: Callable[[str], Iterable[str]]) -> list[str]:
    """Libraries that are needed, and neither part of Windows nor where the one that needs them will look."""
    sources = {PureWindowsPath(name): source for name, source, _ in binaries}
    # Python and Qt search the top folder, and a wheel's libraries are in folders that its package adds to the search.
    shared = {path.name.lower() for path in sources if len(path.parts) == 1 or path.parts[0].endswith(".libs")}
    lacking = []
    for path, source in sources.items():
        family = ("PySide6", "shiboken6") if path.parts[0] == "PySide6" else ()
        near = {each.name.lower() for each in sources if each.parent == path.parent or each.parts[0] in family}
        needed = {name.lower() for name in imports(source)} - shared - near
        lacking += [f"{name} for {path}" for name in sorted(needed) if not _OF_WINDOWS.fullmatch(name)]
    return lacking
