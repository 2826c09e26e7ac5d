"""A small project for each saved analysis, which between them use nearly every option."""

from functools import cache
from pathlib import Path

from prognosa_models.project.archive import open_project
from prognosa_models.project.plan import Item

SAVED = Path(__file__).parents[1] / "project/saved"


@cache
def projects():
    found = {}
    for path in sorted(SAVED.glob("format-*.prognosa")):
        whole = open_project(path)
        for name in whole.plan.analysis:
            needed = [Item("analysis", name)]
            for item in needed:
                needed += whole.plan.needs(item)
            found[f"{path.stem} {name}"] = whole._rebuilt(
                {item: item.name for item in whole.plan.items() if item in needed}
            )
    return found
