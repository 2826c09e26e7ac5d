"""Spreadsheets: Excel, WPS and OpenDocument."""

import re
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from prognosa_models.data.collecting import Collector, cell_text
from prognosa_models.data.dataset import level_key
from prognosa_models.data.layout import HEAD_ROWS, find_layout, propose_decimal, trimmed
from prognosa_models.data.limits import BATCH, MAX_UNPACKED_BYTES, require_size
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, part

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_XLS_1904_RECORD = b"\x22\x00\x02\x00\x01\x00"


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Sequence[object]]
    """From the sheet's row 1."""
    height: int
    width: int
    merged: Sequence[tuple[int, int, int]]
    """The first row, last row and column of each merged cell, from 0."""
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
    # A cell merged down several rows, such as a patient's number beside each visit, belongs to all of them.
    for first, last, i in sheet.merged:
        if 0 <= first - layout.skip < done and 0 <= i < len(raw):
            for array in (raw[i].numbers, raw[i].codes):
                if array is not None:
                    array[first - layout.skip : last - layout.skip + 1] = array[first - layout.skip]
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
        # calamine gives no merged cells for OpenDocument.
        merges = path.suffix.lower() != ".ods"
        sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in wanted)
        sheet = _patiently(lambda: max(sheets, key=_table_cells), progress)
    if sheet.start is None:
        return Sheet(iter(()), 0, 0, (), sheet.name, names)
    rows = sheet.iter_rows(preserve_errors=True)
    top, left = sheet.start
    merged = [
        (first, last, column - left) for (first, column), (last, _) in (sheet.merged_cell_ranges if merges else ())
    ]
    return Sheet(rows, top + sheet.height, sheet.width, merged, sheet.name, names, None, date_1904)


def _table_cells(sheet: CalamineSheet) -> float:
    """About how many cells are filled. A stray cell far below or beside some notes does not make them a table."""
    top = sheet.to_python(nrows=max(1, BATCH // max(sheet.width, 1)))
    return sum(cell != "" for row in top for cell in row) * sheet.height / max(len(top), 1)


def _worksheets(book: CalamineWorkbook) -> tuple[str, ...]:
    from python_calamine import SheetTypeEnum

    return tuple(sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)


def _workbook(path: Path, progress: Progress) -> tuple[CalamineWorkbook, bool]:
    """The workbook, and whether its date serials count from 1904, which matters for those not formatted as dates."""
    from python_calamine import CalamineWorkbook

    def opened() -> tuple[CalamineWorkbook, bool]:
        with path.open("rb") as file:
            start = file.read(1 << 16)
            if start.startswith(b"PK"):
                with zipfile.ZipFile(file) as archive:
                    require_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
                    settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
                date_1904 = bool(re.search(rb"""date1904=["'](1|true)""", settings))
            else:
                require_unpacked_size(path.stat().st_size)
                date_1904 = _XLS_1904_RECORD in start[:8192]
                file.seek(max(0, path.stat().st_size - (1 << 16)))
                if "EncryptedPackage".encode("utf-16-le") in start + file.read():
                    raise _protected()
            file.seek(0)
            # Given a file and not its name, calamine goes by the content, so a wrong suffix does no harm.
            return CalamineWorkbook.from_filelike(file), date_1904

    return _patiently(opened, progress)


def _patiently[Result](work: Callable[[], Result], progress: Progress) -> Result:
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
    except CalamineError, zipfile.BadZipFile:
        raise InputError(
            "The file is damaged or incomplete, or is not a workbook. Copy it again, or open it in Excel or WPS and "
            "save it as .xlsx."
        ) from None


def require_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            "The workbook unpacks to more than {size} MB. Save the sheet that you need as CSV.",
            size=MAX_UNPACKED_BYTES // 10**6,
        )


def _protected() -> InputError:
    return InputError("The file is protected by a password. Save a copy without the password, and import that.")
