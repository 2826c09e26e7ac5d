"""The licences of whatever the frozen program holds, found from the files that went into it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from string import Template

from common import HERE, VERSION

NAME = "THIRD-PARTY-NOTICES.txt"
_LICENCE = re.compile(r"(licen[sc]e|copying|copyright|notice)(?!.*\.(py|pyc|pyi|rtf|docx)$)", re.IGNORECASE)
# Ours, and Qt's, which has no licence in its wheels and is covered by the preface.
_WITHOUT_FILES = {"prognosa", "pyside6_essentials", "shiboken6"}

Work = tuple[str, list[Path]]


def _key(path: object) -> str:
    return os.path.normcase(os.path.realpath(str(path)))


def _licences(paths: Iterable[Path]) -> list[Path]:
    return sorted(p for p in paths if (_LICENCE.match(p.name) or p.parent.name == "licenses") and p.is_file())


def _wheels(left: set[str]) -> Iterator[Work]:
    """Each of these takes the files that it accounts for out of `left`."""
    for each in metadata.distributions():
        files = [Path(str(each.locate_file(file))) for file in each.files or ()]
        if left & (own := {*map(_key, files)}) or each.name.lower() == "pyinstaller":
            left -= own
            if each.name.lower().replace("-", "_") not in _WITHOUT_FILES:
                yield f"{each.name} {each.version}", _licences(files)


def _conda_packages(left: set[str]) -> Iterator[Work]:
    for path in Path(sys.base_prefix).glob("conda-meta/*.json"):
        each = json.loads(path.read_bytes())
        if left & (own := {_key(Path(sys.base_prefix, file)) for file in each["files"]}):
            left -= own
            folder = Path(each["extracted_package_dir"], "info/licenses")
            texts = (file for file in folder.rglob("*") if file.is_file() and _LICENCE.match(file.name))
            installed = (Path(sys.base_prefix, file) for file in each["files"] if file.startswith("share/licenses/"))
            yield f"{each['name']} {each['version']}", sorted((*texts, *installed))


def _python(left: set[str]) -> Iterator[Work]:
    if own := {path for path in left if path.startswith(_key(sys.base_prefix)) and sys.base_prefix != "/usr"}:
        left -= own
        places = (Path(folder, "LICENSE.txt") for folder in (sys.base_prefix, sysconfig.get_path("stdlib")))
        yield f"Python {sys.version.split()[0]}", _licences(places)


def _debian_packages(left: set[str]) -> Iterator[Work]:
    if not left or not shutil.which("dpkg-query"):
        return
    # A package lists a file under /lib or /usr/lib, which may be one folder.
    names = {
        name: path for path in left for real in [os.path.realpath(path)] for name in (real, real.removeprefix("/usr"))
    }
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True).stdout
    found = re.findall(r"(?m)^([\w.+-]+)(?::\w+)?: (.+)$", owners)
    left -= {names[name] for _, name in found}
    for package in {package for package, _ in found}:
        version = subprocess.check_output(["dpkg-query", "--show", "--showformat=${Version} ", package], text=True)
        yield f"{package} {version.split()[0]}", [Path("/usr/share/doc", package, "copyright")]


def text(sources: Iterable[str]) -> str:
    """It stops the build rather than leave out a licence."""
    from prognosa_resources import EXAMPLES, FONT, ICONS

    # A namespace package has no file, and PyInstaller's archive of the standard library is Python's.
    left = {_key(path) for path in sources if Path(path).is_file() and Path(path).name != "base_library.zip"}
    works = [work for find in (_wheels, _conda_packages, _python, _debian_packages) for work in find(left)]
    if unknown := [*sorted(left), *(title for title, files in works if not files)]:
        sys.exit("\n  ".join(["No licence was found for:", *unknown]))
    works.sort(key=lambda work: work[0].lower())
    works += [
        ("Noto Sans SC", [FONT.with_name("LICENSE.txt")]),
        ("Lucide icons", [ICONS / "LICENSE.txt"]),
        ("Example data", [EXAMPLES / "README.md"]),
        *((f"GNU {name}", [HERE / "licences" / f"{name}.txt"]) for name in ("LGPL-3", "GPL-3", "LGPL-2.1")),
    ]
    qt = metadata.version("PySide6-Essentials")
    preface = Template((HERE / "licences/preface.txt").read_text(encoding="utf-8"))
    parts = [preface.substitute(version=VERSION, qt=qt, series=qt.rpartition(".")[0])]
    for title, files in works:
        parts.append(f"{'=' * 79}\n{title}\n{'=' * 79}")
        parts += dict.fromkeys(file.read_text(encoding="utf-8", errors="replace").strip() for file in files)
    return "\n\n".join(parts) + "\n"
