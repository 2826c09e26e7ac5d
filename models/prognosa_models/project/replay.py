"""A project as a plan file that gives its results again."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel

from prognosa_models import __version__
from prognosa_models.data.preparing import DataSpec
from prognosa_models.files import digest, free_path, replacing, write_file
from prognosa_models.messages import InputError
from prognosa_models.modelling import model_file
from prognosa_models.progress import Progress, part
from prognosa_models.project.archive import SUFFIX, save_project
from prognosa_models.project.plan import Plan
from prognosa_models.project.project import Project
from prognosa_models.project.runner import read_data

# A plan may leave these out, and they are then taken from the options beside them.
_ALWAYS = ("kind", "by")
_COMPANION = re.compile(r"^# Written with (.+) \(([0-9a-f]{64})\)$", re.MULTILINE)


def as_written(value: Any) -> Any:
    """Without what is left at its default."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {
            name: as_written(own)
            for name, own in sorted(value, key=lambda entry: entry[0] != "kind")
            if own is not None and (name in _ALWAYS or own != fields[name].get_default(call_default_factory=True))
        }
    if isinstance(value, dict):
        return {str(key): as_written(own) for key, own in value.items()}
    if isinstance(value, tuple):
        return [*map(as_written, value)]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _text(plan: Path) -> str:
    with suppress(OSError):
        return plan.read_text(encoding="utf-8", errors="replace")
    return ""


def _companions(plan: Path) -> list[Path]:
    """The files that were written with this plan, are unchanged, and that no other plan beside it names."""
    others = [_text(other) for other in plan.parent.glob("*.toml") if other.is_file() and other != plan]
    return [
        plan.parent / name
        for name, written in _COMPANION.findall(_text(plan))
        if name == Path(name).name
        and digest(plan.parent / name) == written
        and not any(name in each for each in others)
    ]


def export_plan(project: Project, path: Path, progress: Progress) -> Path | None:
    """Data whose file is gone or has changed go into a project file beside the plan, which is returned."""
    content, plan, lost = as_written(project.plan), project.plan, []
    earlier, written = _companions(path), list[Path]()

    def companion(ending: str) -> Path:
        wanted = path.with_name(f"{path.stem}-{ending}")
        spare = (each for each in earlier if each.suffix == wanted.suffix and each not in written)
        written.append(next(spare, None) or free_path(wanted))
        return written[-1]

    for at, (name, spec) in enumerate(plan.data.items()):
        stage = part(progress, 0.8 * at / len(plan.data), 0.8 * (at + 1) / len(plan.data))
        with suppress(InputError, ValueError):
            stays = Path(spec.path).is_absolute() and Path(spec.path).resolve() not in map(Path.resolve, earlier)
            if stays and read_data(name, spec, stage).digest == project.sources[name].digest:
                content["data"][name]["path"] = Path(os.path.relpath(spec.path, path.resolve().parent)).as_posix()
                continue
        lost.append(name)
    copy = companion(f"data{SUFFIX}") if lost else None
    # Opened first, so that no companion is replaced where the plan cannot be written.
    with replacing(path) as file:
        if copy:
            bare = Plan(data=dict.fromkeys(lost, DataSpec()))
            save_project(Project(bare, {name: project.sources[name] for name in lost}), copy, part(progress, 0.8, 1))
            for name in lost:
                content["data"][name]["path"] = copy.name
        for name, recipe in plan.model.items():
            if recipe.file:
                write_file(model := companion(f"model{model_file.SUFFIX}"), recipe.file)
                content["model"][name] = {"path": model.name}
        heading = f"# Prognosa {__version__}: prognosa run THIS_FILE --out DIR --report\n"
        heading += "".join(f"# Written with {each.name} ({digest(each)})\n" for each in written)
        file.write(f"{heading}\n{tomli_w.dumps(content)}".encode())
    return copy
