"""Where the table lies among the titles, units, totals and notes that people put around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data.source import RawColumn
from prognosa_models.data.spelling import EITHER_MARK, is_value, narrow, parse_number
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress

Rows = Sequence[Sequence[str]]
HEAD_ROWS = 200
"""How many rows the proposals look at."""

_UNIT = re.compile(
    r"[(\[].+[)\]]|(?!n/a)[\w^*×μµ]+/[\w^/.]+|%|[mcdkμµunp]?[mgl]|mmhg|bpm|°c|℃|(?:year|yr|month|week|day|hour)s?"
    r"|[岁天月年周次个]",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|[合总小共]\s*计|总和|平均[值数]?|均值)\W*", re.I
)
_NOTE = re.compile(
    r"[*#※]|(?:notes?|source|exported|generated|printed)\b|(?:备?注|说明|(?:数据)?来源)\s*\d?:|制表|填表|导出|打印"
    r"|共\s*\d+|\(?\d+ (?:rows|records)",
    re.IGNORECASE,
)
_LONGEST_FOOTER = 20


@dataclass(frozen=True)
class Layout:
    header_row: int
    skip: int
    """Rows of the file above the data."""
    names: tuple[str, ...]
    """One for each column in the first rows, which may be empty or repeated."""
    units: tuple[str, ...]
    left_out: tuple[tuple[int, str], ...]


def find_layout(head: Rows, header_row: int | None) -> Layout:
    if not any(map(any, head)):
        raise InputError("There is no table here: every cell is empty.")
    width = max(map(len, head))
    rows = [[*row, *[""] * (width - len(row))] for row in head]
    measured = value_columns(rows)
    if header_row is None:
        header_row = _propose_header(rows, measured)
    blank = [""] * width
    if header_row == 0:
        # Titles are skipped even so.
        first = next((i for i, row in enumerate(rows) if _is_data(row, measured) or _fill(row) > 1), 0)
        return Layout(0, first if width > 1 else 0, tuple(blank), tuple(blank), ())
    if header_row > len(rows) or not any(rows[header_row - 1]):
        raise InputError("Row {row} is empty. Choose another header row (header_row).", row=header_row)

    names, skip = rows[header_row - 1], header_row
    above = rows[header_row - 2] if header_row > 1 else blank
    below = rows[skip] if skip < len(rows) else blank
    if _is_words(below) and any(below[i] and not names[i] for i in measured):
        names, skip = _two_rows(names, below), skip + 1
    elif _fill(above) > 1 and _is_words(above):
        names = _two_rows(above, names)
    below = rows[skip] if skip < len(rows) else blank
    if _is_words(below) and _is_units(below, measured):
        units = tuple(cell.strip("()[]（）") if _UNIT.fullmatch(narrow(cell)) else "" for cell in below)
        return Layout(header_row, skip + 1, tuple(names), units, ((skip + 1, next(filter(None, units))),))
    return Layout(header_row, skip, tuple(names), tuple(blank), ())


def value_columns(rows: Rows) -> list[int]:
    """The columns in which most of the filled cells are numbers or dates."""
    found = []
    for i in range(max(map(len, rows), default=0)):
        cells = [row[i] for row in rows[-60:] if i < len(row) and row[i]]
        values = sum(map(is_value, cells))
        if values and 2 * values >= len(cells) - 2:
            found.append(i)
    return found


def _fill(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_words(row: Sequence[str]) -> bool:
    return any(row) and not any(map(is_value, row))


def _is_data(row: Sequence[str], measured: list[int]) -> bool:
    cells = [row[i] for i in measured if row[i]]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _is_units(row: Sequence[str], measured: list[int]) -> bool:
    units = [i for i, cell in enumerate(row) if _UNIT.fullmatch(narrow(cell))]
    words = sum(any(map(str.isalnum, cell)) for i, cell in enumerate(row) if i not in units)
    return any(i in measured for i in units) and words < len(units)


def _propose_header(rows: Rows, measured: list[int]) -> int:
    """The fullest row of words above the data, or 0 if there is none."""
    usual = median(_fill(row) for row in rows if any(row))
    start = next((i for i, row in enumerate(rows) if _fill(row) >= usual and _is_data(row, measured)), None)
    if start is None:
        fullest = max(map(_fill, rows))
        return next(i for i, row in enumerate(rows, 1) if 2 * _fill(row) > fullest)
    candidates = [i for i in range(start) if not _is_data(rows[i], measured)]
    best = max(candidates, key=lambda i: _fill(rows[i]), default=None)
    if best is not None and _fill(rows[best]) >= min(2, usual):
        return best + 1
    # Names may be numbers too, as in "patient, 3, 6, 12" for months, but then one of them stands over numbers.
    return start + 1 if any(rows[start][i] and not is_value(rows[start][i]) for i in measured) else 0


def _two_rows(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Names from a header with merged cells. The upper row is used where the lower is blank or repeats itself."""
    counts, names, group = Counter(lower), [], ""
    for top, bottom in zip(upper, lower, strict=True):
        group = top or group
        names.append(top if not bottom else f"{group} {bottom}" if counts[bottom] > 1 else bottom)
    return names


def propose_decimal(rows: Rows, separator: str | None) -> Literal[".", ","]:
    cells = {narrow(cell) for row in rows for cell in row if "," in cell or "." in cell}
    points = [cell for cell in cells if np.isnan(parse_number(cell, ",")) and np.isfinite(parse_number(cell, "."))]
    commas = [cell for cell in cells if np.isnan(parse_number(cell, ".")) and np.isfinite(parse_number(cell, ","))]
    # Outside continental files, 1,2 and 1,3,4 are lists of codes.
    lists = separator != ";" and (
        all(re.fullmatch("[1-9],[1-9]", cell) for cell in commas)
        or any(re.fullmatch(r"\d\d?(,\d\d?){2,}", cell) for cell in cells)
    )
    if len(commas) > len(points) and not lists and (separator not in (",", None) or not points):
        return ","
    unclear = sorted(cell for cell in cells if EITHER_MARK.fullmatch(cell) and ("," in cell or separator == ";"))
    if unclear and not points and separator not in (",", None):
        raise InputError(
            "It is not clear whether “{cell}” has a decimal mark or a thousands mark. "
            "Choose the decimal mark (decimal).",
            cell=unclear[0],
        )
    return "."


def unique_names(names: Sequence[str]) -> list[str]:
    """An empty name becomes V3 in the third column, and the second "age" becomes "age (2)"."""
    tidy = [" ".join(name.split()) for name in names]
    given = set(tidy)
    result: dict[str, None] = {}
    for position, name in enumerate(tidy, 1):
        stem = candidate = name or f"V{position}"
        repeat = 1
        while candidate in result or (candidate != name and candidate in given):
            repeat += 1
            candidate = f"{stem} ({repeat})"
        result[candidate] = None
    return list(result)


def trimmed(
    columns: Sequence[RawColumn], layout: Layout, complete: bool, progress: Progress
) -> tuple[tuple[RawColumn, ...], int, tuple[tuple[int, str], ...]]:
    """The named columns without blank rows, repeated headers and footers; the row count; and what was left out."""
    filled = np.zeros(len(columns[0].filled()), np.int16)
    used = []
    for i, column in enumerate(columns):
        progress(0.5 * i / len(columns))
        cells = column.filled()
        filled += cells
        if column.name or cells.any():
            used.append(replace(column, unit=layout.units[i]) if i < len(layout.units) else column)
    keep = filled > 0
    dropped = _repeated_headers(used) if layout.header_row else []
    keep[dropped] = False
    if complete and len(used) > 1:
        for row in np.flatnonzero(keep)[:0:-1][:_LONGEST_FOOTER].tolist():
            if not _is_footer(used, row, after_gap=not filled[row - 1]):
                break
            dropped.append(row)
            keep[row] = False
    if not keep.any():
        raise InputError("The table has column names but no rows of data. Check the sheet and the header row.")
    left_out = tuple(
        (layout.skip + row + 1, next(filter(None, (column.cell_text(row) for column in used)))[:60])
        for row in sorted(dropped)
    )
    result: list[RawColumn] = []
    for column, name in zip(used, unique_names([column.name for column in used]), strict=True):
        progress(0.5 + 0.5 * len(result) / len(used))
        result.append(replace(column if keep.all() else column.take(keep), name=name))
    return tuple(result), int(keep.sum()), layout.left_out + left_out


def _repeated_headers(columns: Sequence[RawColumn]) -> list[int]:
    same: NDArray[np.bool_] | None = None
    for column in sorted((column for column in columns if column.name), key=lambda column: len(column.texts)):
        if column.codes is None or column.name not in column.texts:
            return []
        here = column.codes == column.texts.index(column.name)
        same = here if same is None else same & here
    return [] if same is None else list(np.flatnonzero(same).tolist())


def _is_footer(columns: Sequence[RawColumn], row: int, after_gap: bool) -> bool:
    cells = [(column, narrow(text)) for column in columns if (text := column.cell_text(row))]
    first, text = cells[0]
    if first.codes is None or first.codes[row] < 0 or is_value(text):
        return len(cells) < len(columns) and all(_is_sum(column, row) for column, _ in cells)
    # "Total" is also a kind of gastrectomy, but then it is not alone in its column, or in being a word in its row.
    if (first.codes == first.codes[row]).sum() > 1:
        return False
    if _TOTAL.fullmatch(text):
        return all(any(map(str.isdigit, other)) or not any(map(str.isalpha, other)) for _, other in cells[1:])
    if _NOTE.match(text):
        return len(cells) == 1 or (2 * len(cells) <= len(columns) and text[0] not in "*#")
    return (
        len(cells) == 1
        and first is columns[0]
        and (after_gap or len(text.split()) > 2 or bool(re.search("[:,;]", text)))
    )


def _is_sum(column: RawColumn, row: int) -> bool:
    if column.numbers is None:
        return False
    above = column.numbers[:row]
    return bool((above > 0).sum() > 2 and np.isclose(column.numbers[row], np.nansum(above), rtol=1e-9))
