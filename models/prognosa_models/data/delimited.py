"""Tables in text: CSV, TSV and the clipboard."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data.collecting import Collector, cell_text
from prognosa_models.data.decoding import codec, propose_encoding, telling_sample, unreadable_text
from prognosa_models.data.layout import HEAD_ROWS, Layout, Rows, find_layout, propose_decimal, trimmed, value_columns
from prognosa_models.data.limits import MAX_CELLS, MAX_ROWS, require_size
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.data.spelling import is_value, names_identifier
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.progress import Progress, part

SEPARATORS: dict[str, Message] = {
    "\t": msg("Tab"),
    ";": msg("Semicolon"),
    "|": msg("Vertical bar"),
    ",": msg("Comma"),
    " ": msg("Space"),
}
_NUMBER_WIDTH = 32
_BATCH_CELLS = 300_000


def read_head(file: BinaryIO, options: ReadOptions, progress: Progress) -> tuple[list[list[str]], str, str]:
    """The first rows, the encoding and the separator."""
    encoding = options.encoding or propose_encoding(telling_sample(file, progress))
    with _text(file, encoding) as text:
        lines = list(islice(text, 2 * HEAD_ROWS + (options.header_row or 0)))
        if any("\0" in line for line in lines):
            raise unreadable_text()
        separator = options.separator or _propose_separator(lines)
        rows = islice(_records(iter(lines), separator), HEAD_ROWS + (options.header_row or 0))
        return [[cell_text(cell) for cell in row] for row in rows], encoding, separator


def read_delimited(file: BinaryIO, options: ReadOptions, progress: Progress, max_rows: int | None) -> Source:
    head, encoding, separator = read_head(file, options, progress)
    require_size(0, max(map(len, head), default=0))
    layout = find_layout(head, options.header_row)
    body = head[layout.skip :]
    decimal = options.decimal or propose_decimal(body, separator)
    width = max(map(len, head[layout.header_row - 1 : layout.skip] if layout.header_row else body))
    if max_rows is None:
        _refuse_too_long(file, width, progress)
    resolved = ReadOptions(encoding=encoding, separator=separator, decimal=decimal, header_row=layout.header_row)

    # Columns of numbers are read as bytes of fixed width, which spares a Python object for each cell.
    worded = {i for row in body for i, cell in enumerate(row) if cell} - {*value_columns(body)}
    worded |= {i for row in body for i, cell in enumerate(row) if len(cell) > _NUMBER_WIDTH - 8 or "-" in cell[2:5]}
    while isinstance(found := _collect(file, resolved, layout, width, worded, part(progress, 0, 0.9), max_rows), set):
        worded |= found
    raw = []
    for collector, name in zip(found, layout.names, strict=False):
        progress(0.9)
        raw.append(collector.column(name))
        if any(_holds_rows(text, separator, width) for text in raw[-1].texts if "\n" in text):
            raise _open_quote()
    complete = max_rows is None or len(raw[0].filled()) < max_rows
    columns, rows, left_out = trimmed(raw, layout, complete, part(progress, 0.9, 1))
    if complete and not any(row > layout.skip + len(raw[0].filled()) - 1 for row, _ in left_out):
        _refuse_cut_off(file, encoding, separator, body, width)
    return Source(columns, rows, resolved, left_out=left_out)


@contextmanager
def _text(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    file.seek(0)
    text = io.TextIOWrapper(file, codec(encoding), newline=None)
    try:
        yield text
    except UnicodeError:
        raise unreadable_text() from None
    except csv.Error:
        raise _open_quote() from None
    finally:
        text.detach()


def _records(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _propose_separator(lines: list[str]) -> str:
    """The one that cuts the most rows, into the most cells."""
    lines = [line for line in lines if line.strip("".join(SEPARATORS) + "\n")] or lines
    scores: dict[str, int] = {}
    for separator in SEPARATORS:
        try:
            rows = [row for row in _records(iter(lines), separator) if any(map(str.strip, row))]
        except csv.Error:
            continue
        cut = [row for row in rows if len(row) > 1]
        if not cut or (separator == " " and (scores or len(cut) < len(rows))):
            continue
        # A name over a single column of numbers such as 1,5 is not a title over two columns.
        if (
            separator == ","
            and len(rows[0]) == 1
            and len(cut) == len(rows) - 1
            and all(is_value(",".join(row)) for row in cut)
        ):
            return ";"
        usual = Counter(map(len, cut)).most_common(1)[0][1]
        if 2 * len(cut) >= len(rows) or len(rows[-1]) > 1:
            scores[separator] = len(cut) + usual
    return max(
        scores, key=lambda separator: scores[separator], default="\t" if any(map(str.isalnum, "".join(lines))) else ","
    )


def _refuse_too_long(file: BinaryIO, width: int, progress: Progress) -> None:
    """Counting lines takes a moment, where reading up to the limit would take a minute."""
    if file.seek(0, io.SEEK_END) < min(2 * MAX_ROWS, MAX_CELLS):
        return
    file.seek(0)
    lines = 0
    while block := file.read(1 << 20):
        progress(0)
        # Line ends may lie within quotes, so blocks with quotes in them are left to the count made while reading.
        lines += 0 if b'"' in block else int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        require_size(lines - HEAD_ROWS, width)


def _collect(
    file: BinaryIO,
    options: ReadOptions,
    layout: Layout,
    width: int,
    worded: set[int],
    progress: Progress,
    max_rows: int | None,
) -> list[Collector] | set[int]:
    """The cells of each column, or else the columns whose cells proved too long to be read as numbers."""
    import pandas as pd

    assert options.encoding and options.separator and options.decimal
    size = file.seek(0, io.SEEK_END)
    collectors = [Collector() for _ in range(width)]
    # 1.1 and 1.10 are one number but two identifiers.
    fractions = [not names_identifier(name) for name in layout.names]
    rows = 0
    with _text(file, options.encoding) as text:
        for _ in islice(_records(iter(text.readline, ""), options.separator), layout.skip):
            pass
        try:
            # The extra column catches a row with too many cells, whose values have slipped sideways.
            for *batch, extra in _batches(text, options.separator, width + 1, worded, max_rows):
                require_size(rows + len(extra), width)
                if extra.astype(bool).any():
                    raise _too_many_cells(layout.skip + rows + int(extra.astype(bool).argmax()) + 1)
                for i, cells in enumerate(batch):
                    progress(file.tell() / size)
                    if i in worded:
                        collectors[i].add_texts(cells)
                    elif cells.view(np.uint8)[_NUMBER_WIDTH - 1 :: _NUMBER_WIDTH].any():
                        return {i}
                    else:
                        collectors[i].add_bytes(cells, options.decimal, fractions[i])
                rows += len(extra)
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _too_many_cells(layout.skip + int(line[1]) - 2) from None
            raise _open_quote() from None
    return collectors


def _batches(
    text: TextIO, separator: str, width: int, worded: set[int], max_rows: int | None
) -> Iterator[list[NDArray[Any]]]:
    import pandas as pd

    # pandas takes the number of columns from the first two lines, so it is given two of its own.
    reader = pd.read_csv(
        _Prefixed(2 * (separator.join(['""'] * width) + "\n"), text),
        sep=separator,
        header=0,
        names=range(width),
        index_col=False,
        dtype={i: object if i in worded or i == width - 1 else f"S{_NUMBER_WIDTH}" for i in range(width)},
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        iterator=True,
    )
    # The engine gives plain arrays. A data frame would turn each cell into an object, and take half as long again.
    engine = reader._engine
    engine.read(1)
    remaining = MAX_ROWS + 1 if max_rows is None else max_rows
    with suppress(StopIteration):
        while remaining:
            batch = list(engine.read(min(max(_BATCH_CELLS // width, 200), 30_000, remaining))[2].values())
            remaining -= len(batch[0])
            yield batch


class _Prefixed(io.TextIOBase):
    """A text with some lines put in front."""

    def __init__(self, line: str, text: TextIO) -> None:
        self._line, self._text = line, text

    def read(self, size: int | None = -1, /) -> str:
        line, self._line = self._line, ""
        text = self._text.read(-1 if size is None else size)
        if "\0" in text:
            raise unreadable_text()
        return line + text


def _holds_rows(text: str, separator: str, width: int) -> bool:
    """Two stray quotation marks in one column turn all the rows between them into a single cell."""
    whole_rows = width > 2 and text.count(separator) == text.count("\n") * (width - 1)
    return whole_rows and any(map(is_value, text.replace("\n", separator).split(separator)))


def _refuse_cut_off(file: BinaryIO, encoding: str, separator: str, body: Rows, width: int) -> None:
    """A last line that is unfinished, and shorter than the rows at the top, marks a download or copy that broke off."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - (1 << 16)))
    tail = file.read().decode(encoding, "replace")
    last = tail.rsplit("\n", 1)[-1].rsplit("\r", 1)[-1]
    even = all(len(row) >= width for row in body[:-1] if any(row))
    if even and last.strip() and last.count('"') % 2 == 0 and len(next(_records(iter([last]), separator))) < width:
        raise InputError("The file ends in the middle of a row, so it is probably incomplete. Copy or export it again.")


def _too_many_cells(row: int) -> InputError:
    return InputError(
        "Row {row} has more cells than there are column names. Check the separator (separator) and the header row "
        "(header_row), and look in that row for a separator inside a cell.",
        row=row,
    )


def _open_quote() -> InputError:
    return InputError("A quotation mark in the file is not closed in its own row. Remove it, or export the file again.")
