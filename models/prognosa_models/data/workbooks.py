"""Spreadsheets: Excel, WPS and OpenDocument, and the web pages that hospital systems save under Excel's name."""

import re
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from prognosa_models.data.collecting import Collector, cell_text
from prognosa_models.data.dataset import level_key
from prognosa_models.data.decoding import codec, propose_encoding, telling_sample, unreadable_text
from prognosa_models.data.layout import HEAD_ROWS, find_layout, propose_decimal, trimmed
from prognosa_models.data.limits import BATCH, MAX_COLUMNS, MAX_UNPACKED_BYTES, require_size
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, part

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

Result = TypeVar("Result")
_XLS_1904_RECORD = b"\x22\x00\x02\x00\x01\x00"


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Sequence[object]]
    """From the sheet's row 1."""
    height: int
    width: int
    name: str | None = None
    names: tuple[str, ...] = ()
    encoding: str | None = None
    date_1904: bool = False


def read_sheet(sheet: Sheet, options: ReadOptions, progress: Progress, max_rows: int | None) -> Source:
    require_size(sheet.height - HEAD_ROWS, sheet.width)
    top = list(islice(sheet.rows, HEAD_ROWS + (options.header_row or 0)))
    head = [[cell_text(cell) for cell in row] for row in top]
    layout = find_layout(head, options.header_row)
    typed = [[cell for cell in row if isinstance(cell, str)] for row in top[layout.skip :]]
    decimal = options.decimal or propose_decimal(typed, None)
    collectors = [Collector() for _ in range(sheet.width)]
    rows, done = islice(chain(top[layout.skip :], sheet.rows), max_rows), 0
    while batch := list(islice(rows, max(2 * BATCH // sheet.width, 50))):
        progress(0.9 * done / sheet.height)
        for collector, cells in zip_longest(collectors, zip_longest(*batch), fillvalue=None):
            assert collector
            collector.add_objects(cells or [None] * len(batch))
        done += len(batch)
    raw = [
        collector.column(name)
        for collector, name in zip(collectors, chain(layout.names, [""] * sheet.width), strict=False)
    ]
    columns, count, left_out = trimmed(raw, layout, done != max_rows, part(progress, 0.9, 1))
    resolved = ReadOptions(sheet=sheet.name, encoding=sheet.encoding, decimal=decimal, header_row=layout.header_row)
    return Source(columns, count, resolved, sheet.names, left_out, sheet.date_1904)


def sheet_names(path: Path, progress: Progress) -> tuple[str, ...]:
    with _workbook(path, progress)[0] as book:
        return _worksheets(book)


def open_sheet(path: Path, options: ReadOptions, progress: Progress) -> Sheet:
    from python_calamine import SheetVisibleEnum

    book, date_1904 = _workbook(path, progress)
    with book:
        names = _worksheets(book)
        if options.sheet is None:
            visible = {sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
            wanted = [name for name in names if name in visible] or list(names)
        else:
            alike = [name for name in names if level_key(name) == level_key(options.sheet)]
            wanted = [options.sheet] if options.sheet in names else alike[:1]
        if not wanted:
            raise InputError("The workbook has no sheet “{name}”. It has: {names}.", name=options.sheet, names=names)
        sheet = _patiently(lambda: max(map(book.get_sheet_by_name, wanted), key=_table_cells), progress)
    if sheet.start is None:
        return Sheet(iter(()), 0, 0, sheet.name, names)
    rows = sheet.iter_rows(preserve_errors=True)
    return Sheet(rows, sheet.start[0] + sheet.height, sheet.width, sheet.name, names, None, date_1904)


def _table_cells(sheet: "CalamineSheet") -> float:
    """About how many cells are filled. A stray cell far below or beside some notes does not make them a table."""
    top = sheet.to_python(nrows=max(1, BATCH // max(sheet.width, 1)))
    return sum(cell != "" for row in top for cell in row) * sheet.height / max(len(top), 1)


def _worksheets(book: "CalamineWorkbook") -> tuple[str, ...]:
    from python_calamine import SheetTypeEnum

    return tuple(sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)


def _workbook(path: Path, progress: Progress) -> tuple["CalamineWorkbook", bool]:
    """The workbook, and whether its date serials count from 1904, which matters for those not formatted as dates."""
    from python_calamine import CalamineWorkbook

    def opened() -> tuple[CalamineWorkbook, bool]:
        with path.open("rb") as file:
            start = file.read(1 << 16)
            if start.startswith(b"PK"):
                with zipfile.ZipFile(file) as archive:
                    _require_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
                    settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
                date_1904 = bool(re.search(rb"""date1904=["'](1|true)""", settings))
            else:
                _require_unpacked_size(path.stat().st_size)
                date_1904 = _XLS_1904_RECORD in start[:8192]
                file.seek(max(0, path.stat().st_size - (1 << 16)))
                if "EncryptedPackage".encode("utf-16-le") in start + file.read():
                    raise _protected()
            file.seek(0)
            # Given a file and not its name, calamine goes by the content, so a wrong suffix does no harm.
            return CalamineWorkbook.from_filelike(file), date_1904

    return _patiently(opened, progress)


def _patiently(work: Callable[[], Result], progress: Progress) -> Result:
    """calamine frees the GIL but reports no progress, so it runs in a thread that cancelling can walk away from."""
    from python_calamine import CalamineError, PasswordError

    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([future], 0.1).done:
        progress(0)
    try:
        return future.result()
    except PasswordError:
        raise _protected() from None
    except (CalamineError, zipfile.BadZipFile):
        raise InputError(
            "The file is damaged or incomplete, or is not a workbook. Copy it again, or open it in Excel or WPS and "
            "save it as .xlsx."
        ) from None


def _require_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            "The workbook unpacks to more than {size} MB. Save the sheet that you need as CSV.",
            size=MAX_UNPACKED_BYTES // 10**6,
        )


def _protected() -> InputError:
    return InputError("The file is protected by a password. Save a copy without the password, and import that.")


def open_web_page(path: Path, options: ReadOptions, progress: Progress) -> Sheet:
    size = path.stat().st_size
    _require_unpacked_size(size)
    with path.open("rb") as file:
        encoding = options.encoding or propose_encoding(telling_sample(file, progress))
    page = _Tables()
    try:
        with path.open(encoding=codec(encoding)) as text:
            while block := text.read(1 << 16):
                progress(text.buffer.tell() / size)
                page.feed(block)
    except UnicodeError:
        raise unreadable_text() from None
    if page.open or not any(page.tables):
        raise InputError(
            "The file is a web page or XML without a complete table. Open it in Excel or WPS and save it as .xlsx."
        )
    rows = max(page.tables, key=lambda table: sum(map(len, table)))
    return Sheet(iter(rows), len(rows), max(map(len, rows)), encoding=encoding)


class _Tables(HTMLParser):
    """The text of each table. A merged cell's text is in its first cell, as in a workbook."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[str]]] = []
        self.open: list[list[list[str]]] = []
        self._cell: int | None = None
        self._covered_until: dict[int, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.open.append([])
            self._cell, self._covered_until = None, {}
        elif tag == "tr" and self.open:
            self.open[-1].append([])
            self._cell = None
        elif tag in ("td", "th") and self.open and self.open[-1]:
            table = self.open[-1]
            row = table[-1]
            while self._covered_until.get(len(row), 0) >= len(table):
                row.append("")
            spans = {
                name: min(int(value), MAX_COLUMNS)
                for name, value in attrs
                if "span" in name and value and value.isdecimal()
            }
            self._cell = len(row)
            for _ in range(spans.get("colspan") or 1):
                self._covered_until[len(row)] = len(table) + spans.get("rowspan", 1) - 1
                row.append("")
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._cell = None
        if tag == "table" and self.open:
            self.tables.append(self.open.pop())

    def handle_data(self, data: str) -> None:
        if self._cell is not None:
            self.open[-1][-1][self._cell] += data
