"""Reading a file or the clipboard. The file is only ever opened for reading."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

from prognosa_models.data import delimited, labelled, web_pages, workbooks
from prognosa_models.data.collecting import cell_text
from prognosa_models.data.decoding import ENCODINGS
from prognosa_models.data.delimited import SEPARATORS
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, part, silent

__all__ = [
    "ENCODINGS",
    "SEPARATORS",
    "SUFFIXES",
    "applicable_options",
    "first_rows",
    "read_pasted",
    "read_source",
    "sheet_names",
]

_Format = Literal["text", "workbook", "web page", "labelled"]
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".et", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_WORKBOOK_SUFFIXES, *labelled.READERS)
_APPLICABLE: dict[_Format, set[str]] = {
    "text": {"encoding", "separator", "decimal", "header_row"},
    "workbook": {"sheet", "decimal", "header_row"},
    "web page": {"encoding", "decimal", "header_row"},
    "labelled": {"encoding"},
}


def read_source(path: Path, options: ReadOptions, progress: Progress = silent, max_rows: int | None = None) -> Source:
    """`max_rows` limits the rows read below the header, for a preview."""
    with _explained(path):
        form = _format(path)
        if form == "labelled":
            return labelled.read_labelled(path, options, progress, max_rows)
        if form == "text":
            with path.open("rb") as file:
                return delimited.read_delimited(file, options, progress, max_rows)
        sheet = _sheet(path, form, options, part(progress, 0, 0.4))
        return workbooks.read_sheet(sheet, options, part(progress, 0.4, 1), max_rows)


def read_pasted(text: str, options: ReadOptions, progress: Progress = silent, max_rows: int | None = None) -> Source:
    return delimited.read_delimited(_as_file(text), options.changed(encoding="utf_8"), progress, max_rows)


def first_rows(
    origin: Path | str, options: ReadOptions, count: int = 30, progress: Progress = silent
) -> list[list[str]]:
    """The top of a file, or of pasted text, with titles and blank rows: item 0 is `header_row` 1. The rows are equally
    long. SPSS, Stata and SAS files have no header row to choose, and give none."""
    if isinstance(origin, str):
        rows = delimited.read_head(_as_file(origin), options.changed(encoding="utf_8"), progress)[0][:count]
    else:
        with _explained(origin):
            form = _format(origin)
            if form == "labelled":
                return []
            if form == "text":
                with origin.open("rb") as file:
                    rows = delimited.read_head(file, options, progress)[0][:count]
            else:
                top = islice(_sheet(origin, form, options, progress).rows, count)
                rows = [[cell_text(cell) for cell in row] for row in top]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def sheet_names(path: Path, progress: Progress = silent) -> tuple[str, ...]:
    """The sheets to choose from, even when the chosen one cannot be read."""
    with _explained(path):
        return workbooks.sheet_names(path, progress) if _format(path) == "workbook" else ()


def applicable_options(path: Path) -> set[str]:
    """The fields of `ReadOptions` that matter for this file. None do if it cannot be opened."""
    try:
        return set(_APPLICABLE[_format(path)])
    except OSError, InputError:
        return set()


def _as_file(text: str) -> io.BytesIO:
    return io.BytesIO(text.encode(errors="replace"))


def _sheet(path: Path, form: _Format, options: ReadOptions, progress: Progress) -> workbooks.Sheet:
    return (workbooks.open_sheet if form == "workbook" else web_pages.open_web_page)(path, options, progress)


def _format(path: Path) -> _Format:
    """By content where it tells, because hospital systems give the suffix .xls to text and web pages."""
    with path.open("rb") as file:
        start = file.read(2048)
    suffix = path.suffix.lower()
    if not start:
        raise InputError("The file is empty. Copy or export it again.")
    if suffix in labelled.READERS:
        return "labelled"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    plain = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    if plain.startswith(b"<") and any(
        tag in plain for tag in (b"<html", b"<table", b"<?xml", b"<!doctype", b"<meta", b"<style")
    ):
        return "web page"
    binary = not start.startswith((b"\xff\xfe", b"\xfe\xff")) and any(byte < 9 for byte in plain)
    if suffix not in SUFFIXES or binary or plain.startswith(b"%pdf"):
        raise InputError(
            "“{name}” is not a kind of table that can be read, or is damaged or encrypted. "
            "These can be read: {suffixes}.",
            name=path.name,
            suffixes=" ".join(SUFFIXES),
        )
    return "text"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(
            "The file “{path}” was not found. It may have been moved or renamed.", path=str(path)
        ) from None
    except PermissionError:
        raise InputError(
            "“{name}” is locked, or you may not read it. Close it in Excel, WPS or any other program and try again.",
            name=path.name,
        ) from None
    except OSError as error:
        raise InputError(
            "“{name}” could not be read: {cause}", name=path.name, cause=error.strerror or str(error)
        ) from None
    except MemoryError:
        raise InputError(
            "There is not enough memory for this table. Export only the rows and columns that you need."
        ) from None
