"""The project file: a zip of `project.json` and raw arrays. docs/files.md describes the format."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prognosa_models import __version__
from prognosa_models.analyses.base import Analysis, Numbers, Result
from prognosa_models.data.source import Source
from prognosa_models.files import replacing
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, silent
from prognosa_models.project.plan import Item, Plan
from prognosa_models.project.project import Project, Stored

SUFFIX = ".prognosa"
FORMAT = 3
_MANIFEST = "project.json"
_DTYPES = ("<f8", "<i4", "|u1")
_CHUNK = 1 << 20
_LARGEST_UNPACKED = 16 << 30
_LARGEST_MANIFEST = 500 << 20


def save_project(project: Project, path: Path, progress: Progress = silent) -> None:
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
    total, written = sum(array.nbytes for array in arrays), 0
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps({**manifest, "sources": sources, "results": results}, indent=1))
        for at, array in enumerate(arrays):
            with archive.open(f"arrays/{at}", "w", force_zip64=True) as member:
                for start in range(0, array.nbytes, _CHUNK):
                    progress(written / total)
                    written += member.write(array.view(np.uint8)[start : start + _CHUNK].data)


def open_project(path: Path, progress: Progress = silent) -> Project:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError("“{name}” could not be opened: {cause}.", name=path.name, cause=error.strerror) from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > _LARGEST_UNPACKED or archive.getinfo(_MANIFEST).file_size > _LARGEST_MANIFEST:
                raise InputError("“{name}” unpacks to more than a project may hold (16 GB).", name=path.name)
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(
                    "“{name}” was saved by a newer Prognosa ({version}). Install that version or a later one "
                    "to open it.",
                    name=path.name,
                    version=str(manifest.get("version")),
                )
            return _restore(manifest, archive, size, progress)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ):
        raise InputError(
            "“{name}” is damaged, or is not a Prognosa project. If it was copied, copy it again; otherwise use a "
            "backup.",
            name=path.name,
        ) from None


def _restore(manifest: dict[str, Any], archive: zipfile.ZipFile, size: int, progress: Progress) -> Project:
    done = 0

    def arrays(members: Mapping[str, Mapping[str, str]]) -> dict[str, NDArray[Any]]:
        nonlocal done
        found = {}
        for name, member in members.items():
            content = bytearray()
            with archive.open(member["file"]) as stream:
                while chunk := stream.read(_CHUNK):
                    content += chunk
                    if (done := done + len(chunk)) > size:
                        raise ValueError("an array is used twice")
                    progress(done / size)
            found[name] = np.frombuffer(content, _DTYPES[_DTYPES.index(member["type"])])
        return found

    plan = Plan.model_validate(manifest["plan"])
    entries = {name: manifest["sources"][name] for name in plan.data}
    bare = Project(
        plan, {name: Source.from_parts(entry["table"], arrays(entry["arrays"])) for name, entry in entries.items()}
    )
    results = {}
    for name, entry in manifest["results"].items():
        analysis: Analysis = plan.analysis[name]
        tables = {id: Numbers(arrays(t["columns"]), t["ids"], t["labels"]) for id, t in entry["tables"].items()}
        result = Result(analysis.facts.model_validate(entry["facts"]), tables)
        # A result that cannot be shown is damage, and is better found now than on a click.
        analysis.present(result)
        # Keys are worked out afresh, so that they may change from one release to the next.
        results[name] = Stored(
            bare.key(Item("analysis", name)) if entry["current"] else "", result, str(entry["version"])
        )
    splits = {digest: frozenset(map(str, tried)) for digest, tried in manifest.get("splits", {}).items()}
    return Project(plan, bare.sources, results, splits)
