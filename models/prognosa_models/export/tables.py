"""A table as HTML for Word and Excel, and as delimited text. Users' text is never taken for markup or a formula."""

import csv
import io
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

from prognosa_models.document.blocks import Table
from prognosa_models.files import replacing
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, silent, watched

MOST_COPIED_ROWS = 100_000
NUMBER = re.compile(r"-?[\d,]+(\.\d+)?(e[-+]\d+)?%?")
# What may follow a minus sign in our own cells: numbers and intervals, which call no function and name no cell.
_NEGATIVE_VALUE = re.compile(r"-\d([\d\s.,%()（）～–-]|e[-+]\d|\bto\b)*")
_AS_TEXT = 'mso-number-format:"\\@";'


def _rows(table: Table, progress: Progress) -> Iterator[list[str]]:
    yield [str(heading) for heading in table.headings]
    for position in watched(range(table.rows), progress):
        yield [str(cell) for cell in table.row(position)]


def _inert(cell: str) -> str:
    # Signs alone, such as the + and ++ of a urine test, are no formula.
    formula = cell.lstrip()[:1] in ("=", "+", "-", "@") and cell.strip("+-") and not _NEGATIVE_VALUE.fullmatch(cell)
    return f"'{cell}" if formula else cell


def clipboard_contents(table: Table, progress: Progress = silent) -> tuple[str, str]:
    """Tab-separated text, and a three-line HTML table with its title and notes."""
    if table.rows > MOST_COPIED_ROWS:
        raise InputError(
            "Only tables of up to {limit} rows can be copied. Save this one as CSV.", limit=MOST_COPIED_ROWS
        )
    text, lines = io.StringIO(), []
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for position, row in enumerate(_rows(table, progress)):
        writer.writerow(map(_inert, row))
        rules = "border-top:1.5pt solid black;border-bottom:0.75pt solid black;" if not position else ""
        rules += "border-bottom:1.5pt solid black;" if position == table.rows else ""
        tag, cells = "td" if position else "th", []
        for column, cell in enumerate(row):
            words = column < table.text_columns
            # Excel would turn 1-2 into a date and 000123 into 123, and run a formula.
            literal = _AS_TEXT if words or not NUMBER.fullmatch(cell) else ""
            style = f"{rules}{literal}padding:2pt 6pt;text-align:{'left' if words else 'right'}"
            cells.append(f"<{tag} style='{style}'>{escape(cell)}</{tag}>")
        lines.append(f"<tr>{''.join(cells)}</tr>")
    title, notes = escape(str(table.title)), escape(" ".join(map(str, table.notes)))
    html = (
        f"<html><head><meta charset=\"utf-8\"></head><body><p style='{_AS_TEXT}'><b>{title}</b></p>"
        f'<table style="border-collapse:collapse">{"".join(lines)}</table>'
        f"<p style='{_AS_TEXT}'><small>{notes}</small></p></body></html>"
    )
    return text.getvalue(), html


def save_csv(table: Table, path: Path, progress: Progress = silent) -> None:
    """With a byte-order mark, without which Excel misreads Chinese."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        csv.writer(text).writerows(map(_inert, row) for row in _rows(table.unrounded or table, progress))
        text.detach()
