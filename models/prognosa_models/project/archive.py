"""The project file: a zip of `project.json` and raw arrays. docs/files.md describes the format."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prognosa_models import __version__
from prognosa_models.analyses.base import Analysis, Numbers, Result
from prognosa_models.data.limits import require_size
from prognosa_models.data.source import Source
from prognosa_models.files import replacing
from prognosa_models.messages import InputError, msg
from prognosa_models.progress import Cancelled, Progress, part, silent
from prognosa_models.project.plan import Item, Plan
from prognosa_models.project.project import Project, Stored

SUFFIX = ".prognosa"
FORMAT = 3
_MANIFEST = "project.json"
_CHECKSUM = "checksum"
_DTYPES = ("<f8", "<i4", "|u1")
_CHUNK = 1 << 20
_LARGEST_UNPACKED = 16 << 30
_LARGEST_MANIFEST = 500 << 20
# Each takes some 30 times the memory of its brackets.
_MOST_CONTAINERS = 5_000_000


class ChangedOnDiskError(InputError):
    """The file holds work that the project to be saved over it has never seen."""

    def __init__(self, name: str) -> None:
        super().__init__("")
        self.message = msg(
            "“{name}” was not saved, because another window or person has changed it since you opened it.", name=name
        )


def _checksum(archive: zipfile.ZipFile) -> str:
    """From the zip's directory alone, against which each member is checked as it is read."""
    members = (each for each in archive.infolist() if each.filename != _CHECKSUM and not each.is_dir())
    lines = sorted(f"{each.filename} {each.file_size} {each.CRC:08x}\n" for each in members)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def checksum_of(path: Path) -> str:
    """Tells one saved state of a project from another. Empty if the file cannot be read as one."""
    with suppress(OSError, ValueError, RuntimeError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _checksum(archive)
    return ""


def _require_room(manifest: bytes | bytearray, size: int, path: Path) -> None:
    containers = manifest.count(b"[") + manifest.count(b"{")
    if size > _LARGEST_UNPACKED or len(manifest) > _LARGEST_MANIFEST or containers > _MOST_CONTAINERS:
        raise InputError("“{name}” unpacks to more than a project may hold (16 GB).", name=path.name)


def save_project(
    project: Project, path: Path, progress: Progress = silent, over: Collection[str] | None = None, comment: bytes = b""
) -> str:
    """Returns its checksum. With `over`, an existing file is replaced only if it has one of those."""
    arrays: list[NDArray[Any]] = []

    def members(named: Mapping[str, NDArray[Any]]) -> dict[str, dict[str, str]]:
        first = len(arrays)
        arrays.extend(np.ascontiguousarray(array) for array in named.values())
        return {name: {"file": f"arrays/{at}", "type": arrays[at].dtype.str} for at, name in enumerate(named, first)}

    sources = {}
    for name, source in project.sources.items():
        meta, parts = source.to_parts()
        sources[name] = {"table": meta, "arrays": members(parts)}
    results = {
        name: {
            "current": project.is_current(name),
            "version": stored.version,
            "facts": stored.result.facts.model_dump(mode="json"),
            "tables": {
                id: {"ids": table.ids, "labels": table.labels, "columns": members(table.columns)}
                for id, table in stored.result.tables.items()
            },
        }
        for name, stored in project.results.items()
    }
    manifest = {"format": FORMAT, "version": __version__, "plan": project.plan.model_dump(mode="json")}
    manifest["splits"] = {digest: sorted(tried) for digest, tried in project.splits.items()}
    text = json.dumps({**manifest, "checksum": True, "sources": sources, "results": results}, indent=1).encode()
    total, written = sum(array.nbytes for array in arrays), 0
    # Or it could never be opened again.
    _require_room(text, total + len(text), path)
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = comment
            archive.writestr(_MANIFEST, text)
            for at, array in enumerate(arrays):
                with archive.open(f"arrays/{at}", "w", force_zip64=True) as member:
                    for start in range(0, array.nbytes, _CHUNK):
                        progress(written / total)
                        written += member.write(array.view(np.uint8)[start : start + _CHUNK].data)
            archive.writestr(_CHECKSUM, checksum := _checksum(archive))
        progress(1)
        if over is not None and path.exists() and checksum_of(path) not in over:
            raise ChangedOnDiskError(path.name)
    return checksum


def open_project(path: Path, progress: Progress = silent) -> Project:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError("“{name}” could not be opened: {cause}.", name=path.name, cause=error.strerror) from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _open(archive, path, progress)
    except InputError, Cancelled, MemoryError:
        raise
    except Exception:
        # The content is anyone's, and can upset whatever reads it in any way.
        raise InputError(
            "“{name}” is damaged, or is not a Prognosa project. If it was copied, copy it again; otherwise use a "
            "backup.",
            name=path.name,
        ) from None


def _read(archive: zipfile.ZipFile, name: str, most: int, progress: Progress = silent) -> bytearray:
    member, content = archive.getinfo(name), bytearray()
    # The other methods unpack all at once, whatever size the member claims.
    if member.file_size > most or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("the member is too large, or packed by another method")
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK):
            content += chunk
            progress(len(content) / member.file_size)
    return content


def _open(archive: zipfile.ZipFile, path: Path, progress: Progress) -> Project:
    size, sealed = sum(member.file_size for member in archive.infolist()), _CHECKSUM in archive.namelist()
    _require_room(b"", size, path)
    if sealed and _read(archive, _CHECKSUM, 64) != _checksum(archive).encode():
        raise InputError(
            "“{name}” is damaged, or was changed outside Prognosa, so its numbers cannot be trusted. Use a backup.",
            name=path.name,
        )
    _require_room(text := _read(archive, _MANIFEST, _LARGEST_MANIFEST), size, path)
    manifest = json.loads(text)
    if manifest["format"] > FORMAT:
        raise InputError(
            "“{name}” was saved by a newer Prognosa ({version}). Install that version or a later one to open it.",
            name=path.name,
            version=str(manifest.get("version")),
        )
    if manifest.get("checksum") and not sealed:
        raise ValueError("the checksum is gone")
    try:
        return _restore(manifest, archive, size, progress)
    except InputError as error:
        raise ValueError("no project is saved with such options") from error


def _restore(manifest: dict[str, Any], archive: zipfile.ZipFile, size: int, progress: Progress) -> Project:
    done = 0

    def arrays(members: Mapping[str, Mapping[str, str]], most: Callable[[str], int]) -> dict[str, NDArray[Any]]:
        nonlocal done
        found = {}
        for name, member in members.items():
            start, done = done, done + archive.getinfo(member["file"]).file_size
            if done > size:
                raise ValueError("an array is used twice")
            content = _read(archive, member["file"], most(name), part(progress, start / size, done / size))
            found[name] = np.frombuffer(content, _DTYPES[_DTYPES.index(member["type"])])
        return found

    def source(entry: Mapping[str, Any]) -> Source:
        require_size(rows := entry["table"]["rows"], len(entry["table"]["columns"]))
        parts = arrays(entry["arrays"], lambda name: 8 * rows if name.startswith(("numbers", "codes")) else size)
        return Source.from_parts(entry["table"], parts)

    def numbers(entry: Mapping[str, Any]) -> Numbers:
        names = [each for each in (entry["ids"], entry["labels"]) if each is not None]
        lengths = {archive.getinfo(each["file"]).file_size / 8 for each in entry["columns"].values()}
        if (
            len(lengths | {len(each) for each in names if each}) > 1
            or any(each["type"] != _DTYPES[0] for each in entry["columns"].values())
            or not all(isinstance(each, list) and {*map(type, each)} <= {str} for each in names)
        ):
            raise ValueError("the table's parts do not fit together")
        return Numbers(arrays(entry["columns"], lambda _: size), entry["ids"], entry["labels"])

    plan = Plan.model_validate(manifest["plan"])
    bare = Project(plan, {name: source(manifest["sources"][name]) for name in plan.data})
    results = {}
    for name, entry in manifest["results"].items():
        analysis: Analysis = plan.analysis[name]
        tables = {id: numbers(table) for id, table in entry["tables"].items()}
        result = Result(analysis.facts.model_validate(entry["facts"]), tables)
        # A result that cannot be shown is damage, and is better found now than on a click.
        analysis.present(result)
        # Keys are worked out afresh, so that they may change from one release to the next.
        results[name] = Stored(
            bare.key(Item("analysis", name)) if entry["current"] else "", result, str(entry["version"])
        )
    splits = {digest: frozenset(map(str, tried)) for digest, tried in manifest.get("splits", {}).items()}
    return Project(plan, bare.sources, results, splits)
