"""Tables in HTML, which hospital systems save under Excel's suffix."""

import io
from html.parser import HTMLParser
from pathlib import Path

from prognosa_models.data.decoding import codec, propose_encoding, telling_sample, unreadable_text
from prognosa_models.data.limits import MAX_COLUMNS
from prognosa_models.data.source import ReadOptions
from prognosa_models.data.workbooks import Sheet, require_unpacked_size
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress


def open_web_page(path: Path, options: ReadOptions, progress: Progress) -> Sheet:
    size = path.stat().st_size
    require_unpacked_size(size)
    with path.open("rb") as file:
        encoding = options.encoding or propose_encoding(telling_sample(file, progress))
    page = _Tables()
    try:
        with path.open("rb") as file, io.TextIOWrapper(file, codec(encoding)) as text:
            while block := text.read(1 << 16):
                progress(file.tell() / size)
                page.feed(block)
    except UnicodeError:
        raise unreadable_text() from None
    if page.open or not any(page.tables):
        raise InputError(
            "The file is a web page or XML without a complete table. Open it in Excel or WPS and save it as .xlsx."
        )
    rows = max(page.tables, key=lambda table: sum(map(len, table)))
    merged = [cell for table, cell in page.merged if table is rows]
    return Sheet(iter(rows), len(rows), max(map(len, rows)), merged, encoding=encoding)


class _Tables(HTMLParser):
    """The text of each table. A merged cell's text is in its first cell, as in a workbook."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[str]]] = []
        self.open: list[list[list[str]]] = []
        self.merged: list[tuple[list[list[str]], tuple[int, int, int]]] = []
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
            if spans.get("rowspan", 1) > 1:
                self.merged.append((table, (len(table) - 1, len(table) + spans["rowspan"] - 2, len(row))))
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
