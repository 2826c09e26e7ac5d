"""results.json: every number at ["analyses"][name]["tables"][table][row][column], at full precision."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from prognosa_models import __version__
from prognosa_models.analyses.base import Analysis, Numbers, Result
from prognosa_models.document.blocks import Paragraph
from prognosa_models.files import replacing

_BATCH = 20_000


def write_results(results: Mapping[str, tuple[Analysis, Result[Any]]], path: Path) -> None:
    """Written piece by piece: a million predictions never stand in memory as text."""
    with replacing(path) as file:
        for piece in _pieces(results):
            file.write(piece.encode())


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _pieces(results: Mapping[str, tuple[Analysis, Result[Any]]]) -> Iterator[str]:
    yield f'{{"version": {_json(__version__)}, "analyses": {{'
    for at, (name, (analysis, result)) in enumerate(results.items()):
        document = analysis.present(result)
        reading = [
            str(block.text) for block in document.blocks if isinstance(block, Paragraph) and block.tone != "muted"
        ]
        yield f'{"," * bool(at)}\n {_json(name)}: {{\n  "options": {analysis.model_dump_json()},\n'
        yield f'  "title": {_json(str(document.title))},\n  "reading": {_json(reading)},\n  "tables": {{'
        for position, (id, table) in enumerate(result.tables.items()):
            yield f"{',' * bool(position)}\n   {_json(id)}: {{"
            yield from _rows(table)
            yield "\n   }"
        yield "\n  }\n }"
    yield "\n}}\n"


def _rows(table: Numbers) -> Iterator[str]:
    # Names are labels, so a column called "global" or "age'" can meet an id of ours. The later one is numbered.
    seen: Counter[str] = Counter()
    ids = [_json(id if seen.update([id]) or seen[id] == 1 else f"{id} ({seen[id]})") for id in table.ids or ()]
    names = [*table.columns, *["label"] * bool(table.labels)]
    template = "\n    %s: {" + ", ".join(_json(name).replace("%", "%%") + ": %s" for name in names) + "}"
    for start in range(0, len(table), _BATCH):
        rows = slice(start, start + _BATCH)
        cells = [
            _json(np.where(np.isfinite(v[rows]), v[rows], np.array(None)).tolist())[1:-1].split(", ")
            for v in table.columns.values()
        ]
        cells += [[_json(label) for label in table.labels[rows]]] if table.labels else []
        keys = ids[rows] or [f'"{row + 1}"' for row in range(len(table))[rows]]
        yield "," * bool(start) + ",".join([template % row for row in zip(keys, *cells, strict=True)])
