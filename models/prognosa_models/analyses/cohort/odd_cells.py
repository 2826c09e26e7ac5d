"""Cells that did not fit their column, and what was made of them."""

from collections.abc import Iterator

from prognosa_models.data.dataset import Column
from prognosa_models.data.spelling import parse_quantity
from prognosa_models.messages import Text, msg, plural

_MOST_QUOTED = 4


def is_limit(text: str) -> bool:
    """Whether a cell says that its value lies beyond a number, as <0.01 does."""
    return bool((quantity := parse_quantity(text)) and quantity[0].strip("=~约"))


def _rows(count: int) -> Text:
    return plural("{n} row", "{n} rows", count)


def decisions(column: Column) -> Iterator[Text]:
    """For a report. Only a limit is quoted, since any other text may be about a patient."""
    decided = [
        cell for cell in (column.findings.odd if column.findings else ()) if cell.meaning not in (None, cell.text)
    ]
    limits = [cell for cell in decided if is_limit(cell.text)]
    limits = limits if len(limits) <= _MOST_QUOTED else []
    for cell in limits:
        taken = cell.meaning or msg("missing")
        yield msg(
            "In {name}, “{cell}” was taken as {value} ({rows}).",
            name=column.title,
            cell=cell.text,
            value=taken,
            rows=_rows(cell.count),
        )
    others = [cell for cell in decided if cell not in limits]
    if count := sum(cell.count for cell in others if not cell.meaning):
        yield msg("In {name}, text in {rows} was taken as missing.", name=column.title, rows=_rows(count))
    if count := sum(cell.count for cell in others if cell.meaning):
        yield msg("In {name}, text in {rows} was replaced by a value.", name=column.title, rows=_rows(count))
