"""SPSS, Stata and SAS files, with their labels and declared missing values."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import numpy as np

from prognosa_models.data.collecting import Collector, cell_text
from prognosa_models.data.decoding import codec, propose_encoding, unreadable_text
from prognosa_models.data.layout import unique_names
from prognosa_models.data.limits import BATCH, mapped, require_size
from prognosa_models.data.source import RawColumn, ReadOptions, Source
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, part, silent

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_WIDTH = ".0123456789"
"""What may follow the name of a SAS format."""
_BYTES = "ISO-8859-1"
"""Reads each byte as one character, so that the bytes can be examined."""


class _Watched(io.BufferedReader):
    """pyreadstat holds the GIL throughout. Reading through Python code lets other threads run, and progress be told."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(io.FileIO(path), 1 << 16)
        self._size, self._progress, self._due = path.stat().st_size, progress, 0.0
        self.stopped: Exception | None = None

    def read(self, size: int | None = -1, /) -> bytes:
        if monotonic() > self._due and not self.stopped:
            self._due = monotonic() + 0.02
            # Reading frees the GIL too often and too briefly for a waiting thread to catch it.
            sleep(0.0005)
            try:
                self._progress(self.tell() / self._size)
            except Exception as error:
                # An exception cannot pass through the C library, but an early end of file stops it.
                self.stopped = error
        return b"" if self.stopped else super().read(size)


def read_labelled(path: Path, options: ReadOptions, progress: Progress, max_rows: int | None) -> Source:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(64)
    if b"ENCRYPTED" in start:
        raise InputError("The file is protected by a password. Save a copy without the password, and import that.")
    if suffix == ".xpt" and path.stat().st_size % 80:
        raise _damaged(path)
    # SAS transport files, and Stata files before version 14, do not say what their encoding is.
    undeclared = suffix == ".xpt" or (
        suffix == ".dta" and not any(b"<release>%d" % n in start for n in range(118, 122))
    )
    settings: dict[str, object] = {} if suffix == ".xpt" else {"user_missing": True}
    settings["encoding"] = _iconv_name(options.encoding) if options.encoding else _BYTES if undeclared else None
    _, meta = _call(READERS[suffix], path, silent, metadataonly=True, **settings)
    require_size(meta.number_rows or 0, meta.number_columns)
    expected = meta.number_rows
    data, meta = _call(READERS[suffix], path, part(progress, 0, 0.6), row_limit=max_rows or 0, **settings)
    encoding = options.encoding
    if undeclared and not encoding and (sample := _foreign_bytes(data, meta, part(progress, 0.6, 0.6))):
        encoding = propose_encoding(sample)
        settings["encoding"] = _iconv_name(encoding)
        data, meta = _call(READERS[suffix], path, part(progress, 0.6, 0.6), row_limit=max_rows or 0, **settings)
    rows = len(next(iter(data.values()), ()))
    require_size(rows, len(data))
    if expected and rows < min(expected, max_rows or expected):
        raise _damaged(path)
    if not rows:
        raise InputError("There is no table here: every cell is empty.")

    labels = dict(meta.variable_value_labels)
    if suffix == ".sas7bdat" and (catalogue := _catalogue(path)):
        formats = _call("read_sas7bcat", catalogue, silent, encoding=settings["encoding"])[1].value_labels
        formats = {form.rstrip(_WIDTH): labels for form, labels in formats.items()}
        used = {name: (form or "").rstrip(_WIDTH) for name, form in meta.original_variable_types.items()}
        labels = {name: formats[form] for name, form in used.items() if form in formats}
    columns = []
    for i, name in enumerate(meta.column_names):
        stage = part(progress, 0.6 + 0.4 * i / meta.number_columns, 0.6 + 0.4 * (i + 1) / meta.number_columns)
        columns.append(_column(name, data.pop(name), meta, labels.get(name, {}), stage))

    names = unique_names([column.name for column in columns])
    named = tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))
    return Source(named, rows, ReadOptions(encoding=encoding))


def _call(reader: str, path: Path, progress: Progress, **settings: object) -> tuple[dict[str, Any], Any]:
    import pyreadstat

    with _Watched(path, progress) as file:
        try:
            result: tuple[dict[str, Any], Any] = getattr(pyreadstat, reader)(file, output_format="dict", **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
            about_text = isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error)
            raise file.stopped or (unreadable_text() if about_text else _damaged(path)) from None
        if file.stopped:
            raise file.stopped
        return result


def _catalogue(path: Path) -> Path | None:
    """SAS keeps value labels in a file beside the data: of the same name, called `formats`, or the only one there."""
    found = {other.stem.lower(): other for other in path.parent.glob("*.sas7bcat")}
    return found.get(path.stem.lower()) or found.get("formats") or (found.popitem()[1] if len(found) == 1 else None)


def _column(name: str, cells: Sequence[Any], meta: Any, labels: Mapping[Any, str], progress: Progress) -> RawColumn:
    tags = {tag: f".{tag}" for tag in meta.missing_user_values.get(name, ())}
    collector = Collector()
    for start in range(0, len(cells), BATCH):
        progress(start / len(cells))
        batch = cells[start : start + BATCH]
        collector.add_objects([tags.get(cell, cell) for cell in batch] if tags else batch)
    column = collector.column(name)
    if column.numbers is not None and meta.readstat_variable_types[name] == "float":
        # Single precision holds 0.1 as 0.10000000149, which would fall above a cut at 0.1.
        distinct, positions = np.unique(column.numbers.astype(np.float32), return_inverse=True)
        typed = np.array(mapped(lambda number: float(str(number)), distinct, part(progress, 1, 1)))  # type: ignore[arg-type]
        column = replace(column, numbers=np.where(np.abs(column.numbers) < 2**24, typed[positions], column.numbers))

    declared = list(tags.values())
    for span in meta.missing_ranges.get(name, ()):
        if isinstance(span["lo"], int | float) and column.numbers is not None:
            within = (column.numbers >= span["lo"]) & (column.numbers <= span["hi"])
            declared += map(cell_text, np.unique(column.numbers[within]).tolist())
            column = column.spelled(within)
        else:
            low, high = cell_text(span["lo"]), cell_text(span["hi"])
            declared += [text for text in column.texts if low <= text <= high]
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    return replace(
        column,
        label=meta.column_names_to_labels.get(name) or "",
        value_labels={cell_text(tags.get(code, code)): labels[code] for code in codes if labels[code].strip()},
        declared_missing=tuple(declared),
    )


def _foreign_bytes(data: Mapping[str, Sequence[Any]], meta: Any, progress: Progress) -> bytes:
    """A sample of the file's texts that are not ASCII."""
    labels = [label for labels in meta.variable_value_labels.values() for label in labels.values()]
    worded = [data[name] for name, kind in meta.readstat_variable_types.items() if kind == "string"]
    found: dict[str, None] = {}
    for texts in (meta.column_names, meta.column_labels, labels, *worded):
        for start in range(0, len(texts), BATCH):
            progress(0)
            if len(found) < 2000:
                found |= {text: None for text in texts[start : start + BATCH] if text and not text.isascii()}
    return "\n".join(found).encode(_BYTES)


def _iconv_name(encoding: str) -> str:
    return codec(encoding).removesuffix("-sig").upper()


def _damaged(path: Path) -> InputError:
    return InputError(
        "The file is damaged or incomplete, or is not a {suffix} file. Copy or export it again.", suffix=path.suffix
    )
