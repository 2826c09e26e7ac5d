"""A table's cells as they were read, before any judgement of type."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from prognosa_models.data.dataset import number_text
from prognosa_models.data.limits import BATCH
from prognosa_models.messages import Message, msg
from prognosa_models.options import Options
from prognosa_models.progress import Progress, silent


class ReadOptions(Options):
    """None leaves the choice to the reader."""

    sheet: str | None = None
    encoding: str | None = None
    separator: Annotated[str, Field(pattern=r"^[\t -!#-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    header_row: Annotated[int, Field(ge=0)] | None = None
    """Counted from 1, blank rows included. 0 means that there is no header."""


@dataclass(frozen=True, eq=False)
class RawColumn:
    """Each cell is a number, a text or blank. An array that would say nothing is None, but never both."""

    name: str
    numbers: NDArray[np.float64] | None
    """NaN where the cell is not a number."""
    codes: NDArray[np.int32] | None = None
    """Positions in `texts`, with -1 where the cell is not a text."""
    texts: tuple[str, ...] = ()
    """Distinct and trimmed. Dates that the file stores as such are written in ISO form."""
    label: str = ""
    unit: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    """The file's label of each code, in the order of the codes."""
    declared_missing: tuple[str, ...] = ()
    """The texts that the file declares missing."""

    def filled(self) -> NDArray[np.bool_]:
        if self.numbers is None:
            assert self.codes is not None
            return self.codes >= 0
        filled: NDArray[np.bool_] = ~np.isnan(self.numbers)
        return filled if self.codes is None else filled | (self.codes >= 0)

    def cell_text(self, row: int) -> str:
        if self.codes is not None and self.codes[row] >= 0:
            return self.texts[int(self.codes[row])]
        return "" if self.numbers is None or np.isnan(self.numbers[row]) else number_text(self.numbers[row])

    def text_counts(self) -> NDArray[np.intp]:
        if self.codes is None:
            return np.zeros(0, np.intp)
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def take(self, rows: NDArray[np.bool_]) -> RawColumn:
        numbers, codes = self.numbers, self.codes
        return replace(
            self, numbers=None if numbers is None else numbers[rows], codes=None if codes is None else codes[rows]
        )

    def spelled(self, rows: NDArray[np.bool_] | None = None, progress: Progress = silent) -> RawColumn:
        """The column with the numbers in these rows, or in all, turned into texts."""
        if self.numbers is None:
            return self
        moved = ~np.isnan(self.numbers) if rows is None else rows & ~np.isnan(self.numbers)
        if not moved.any():
            return self
        distinct, positions = np.unique(self.numbers[moved], return_inverse=True)
        whole = bool((distinct == np.trunc(distinct)).all() and np.abs(distinct).max() < 1e15)
        distinct = distinct.astype(np.int64) if whole else distinct
        names: list[str] = []
        for start in range(0, len(distinct), BATCH):
            progress(start / len(distinct))
            names += map(str if whole else number_text, distinct[start : start + BATCH].tolist())
        if self.texts or not whole:
            index = {text: position for position, text in enumerate(self.texts)}
            positions = np.array([index.setdefault(name, len(index)) for name in names])[positions]
            names = list(index)
        codes = np.full(len(moved), -1, np.int32) if self.codes is None else self.codes.copy()
        codes[moved] = positions
        numbers = None if rows is None else np.where(moved, np.nan, self.numbers)
        return replace(self, numbers=numbers, codes=codes, texts=tuple(names))


class _StoredColumn(Options):
    name: str
    label: str = ""
    unit: str = ""
    value_labels: tuple[tuple[str, str], ...] = ()
    declared_missing: tuple[str, ...] = ()


class _StoredSource(Options):
    rows: int
    columns: tuple[_StoredColumn, ...]
    options: ReadOptions
    sheets: tuple[str, ...] = ()
    left_out: tuple[tuple[int, str], ...] = ()
    date_1904: bool = False


@dataclass(frozen=True, eq=False)
class Source:
    columns: tuple[RawColumn, ...]
    rows: int
    options: ReadOptions
    """As resolved: reading with these gives this source again."""
    sheets: tuple[str, ...] = ()
    left_out: tuple[tuple[int, str], ...] = ()
    """The number and first text of each row below the header that is not data: units, totals, notes, headers."""
    date_1904: bool = False
    """Whether the workbook counts its date serials from 1904."""
    digest: str = field(init=False)
    """A hash of everything that typing depends on."""

    def __post_init__(self) -> None:
        meta, arrays = self.to_parts()
        content = [meta["columns"], self.options.decimal, self.date_1904, [(key, len(arrays[key])) for key in arrays]]
        digest = hashlib.sha256(json.dumps(content).encode())
        for array in arrays.values():
            digest.update(np.ascontiguousarray(array).data)
        object.__setattr__(self, "digest", digest.hexdigest())

    @property
    def notes(self) -> tuple[Message, ...]:
        return tuple(
            msg("Row {row} (“{text}”) is not data and was left out.", row=row, text=text) for row, text in self.left_out
        )

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Column i has `numbers_i` (float64), or `codes_i` (int32), or both. With codes come `texts_i`, the distinct
        texts end to end in UTF-8 (uint8), and `lengths_i`, the characters in each (int32)."""
        arrays: dict[str, NDArray[Any]] = {}
        for i, column in enumerate(self.columns):
            if column.numbers is not None:
                arrays[f"numbers_{i}"] = column.numbers
            if column.codes is not None:
                batches = [column.texts[start : start + BATCH] for start in range(0, len(column.texts) + 1, BATCH)]
                arrays[f"codes_{i}"] = column.codes
                arrays[f"texts_{i}"] = np.frombuffer(b"".join(["".join(batch).encode() for batch in batches]), np.uint8)
                arrays[f"lengths_{i}"] = np.concatenate([np.fromiter(map(len, batch), np.int32) for batch in batches])
        stored = _StoredSource(
            rows=self.rows,
            columns=tuple(
                _StoredColumn(
                    name=column.name,
                    label=column.label,
                    unit=column.unit,
                    value_labels=tuple(column.value_labels.items()),
                    declared_missing=column.declared_missing,
                )
                for column in self.columns
            ),
            options=self.options,
            sheets=self.sheets,
            left_out=self.left_out,
            date_1904=self.date_1904,
        )
        return stored.model_dump(mode="json", exclude_defaults=True), arrays

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Source:
        """Raises ValueError if the parts do not fit together."""
        stored = _StoredSource.model_validate(meta)
        if len({column.name for column in stored.columns}) != len(stored.columns):
            raise ValueError("column names repeat")
        columns = tuple(_restored(column, i, arrays, stored.rows) for i, column in enumerate(stored.columns))
        return cls(columns, stored.rows, stored.options, stored.sheets, stored.left_out, stored.date_1904)


def _restored(stored: _StoredColumn, i: int, arrays: Mapping[str, NDArray[Any]], rows: int) -> RawColumn:
    def array(key: str, dtype: type, length: int | None = None) -> NDArray[Any]:
        found = arrays.get(f"{key}_{i}")
        if found is None or found.dtype != dtype or found.ndim != 1 or length not in (None, len(found)):
            raise ValueError(f"{key}_{i} is absent, or of the wrong type or shape")
        return found

    codes, texts = None, []
    if f"codes_{i}" in arrays:
        codes, lengths = array("codes", np.int32, rows), array("lengths", np.int32)
        joined = array("texts", np.uint8).tobytes().decode()
        if (lengths < 1).any() or lengths.sum() != len(joined) or ((codes < -1) | (codes >= len(lengths))).any():
            raise ValueError(f"the codes and texts of column {i} disagree")
        texts = [joined[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths).tolist()])]
    numbers = array("numbers", np.float64, rows) if codes is None or f"numbers_{i}" in arrays else None
    if numbers is not None and (
        np.isinf(numbers).any() or (codes is not None and (codes[~np.isnan(numbers)] >= 0).any())
    ):
        raise ValueError(f"column {i} has an infinite number, or a cell that is both a number and a text")
    labels = dict(stored.value_labels)
    return RawColumn(
        stored.name, numbers, codes, tuple(texts), stored.label, stored.unit, labels, stored.declared_missing
    )
