"""Gathering a column's cells, a batch at a time, into numbers and distinct texts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data.dataset import number_text
from prognosa_models.data.source import RawColumn

_POWERS = np.array([float(10**power) for power in range(64)])
_NUMBER_TYPES = (float, int)


def cell_text(cell: object) -> str:
    """A cell of a workbook or statistics file as text, with dates in ISO form."""
    if isinstance(cell, str):
        return cell.strip().strip("\ufeff\u200b")
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return "" if np.isnan(cell) else number_text(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    # A spreadsheet's error cell holds its text, such as #DIV/0!, as `value`.
    return "" if cell is None else str(getattr(cell, "value", cell))


class Collector:
    def __init__(self) -> None:
        self._index: dict[str, int] = {"": -1}
        self._batches: list[tuple[int, NDArray[np.float64] | None, NDArray[np.int32] | None]] = []

    def add_texts(self, texts: NDArray[np.object_]) -> None:
        import pandas as pd

        positions, distinct = pd.factorize(texts)
        self._batches.append((len(texts), None, self._codes(distinct.tolist())[positions]))

    def add_objects(self, cells: Sequence[object]) -> None:
        numbers = np.array([cell if type(cell) in _NUMBER_TYPES else np.nan for cell in cells], float)
        others = np.flatnonzero(~np.isfinite(numbers))
        # Infinity is kept as a text, and so is an integer too long for a float.
        others = np.union1d(
            others, [i for i in np.flatnonzero(np.abs(numbers) >= 1e15).tolist() if type(cells[i]) is int]
        )
        rows = others.astype(np.intp)
        self._add_mixed(numbers, rows, self._codes([cells[i] for i in rows.tolist()]))

    def add_bytes(self, cells: NDArray[np.bytes_], decimal: str, fractions: bool) -> None:
        """UTF-8 cells of fixed width, most of which are plain numbers."""
        numbers = _plain_numbers(cells, decimal, fractions)
        rows = np.flatnonzero(np.isnan(numbers))
        rows = rows[cells[rows] != b""]
        distinct, positions = np.unique(cells[rows], return_inverse=True)
        self._add_mixed(numbers, rows, self._codes([text.decode() for text in distinct.tolist()])[positions])

    def _add_mixed(self, numbers: NDArray[np.float64], rows: NDArray[np.intp], found: NDArray[np.int32]) -> None:
        numbers[rows] = np.nan
        codes = None
        if (found >= 0).any():
            codes = np.full(len(numbers), -1, np.int32)
            codes[rows] = found
        self._batches.append((len(numbers), None if np.isnan(numbers).all() else numbers, codes))

    def _codes(self, cells: list[Any]) -> NDArray[np.int32]:
        index = self._index
        return np.array([index.setdefault(text, len(index) - 1) for text in map(cell_text, cells)], np.int32)

    def column(self, name: str) -> RawColumn:
        batches, self._batches = self._batches, []
        numbers = codes = None
        if len(self._index) > 1:
            codes = np.concatenate([np.full(n, -1, np.int32) if part is None else part for n, _, part in batches])
        if codes is None or any(part is not None for _, part, _ in batches):
            numbers = np.concatenate(
                [np.zeros(0), *(np.full(n, np.nan) if part is None else part for n, part, _ in batches)]
            )
        del self._index[""]
        return RawColumn(name, numbers, codes, tuple(self._index))


def _plain_numbers(cells: NDArray[np.bytes_], decimal: str, fractions: bool) -> NDArray[np.float64]:
    """The cells of the form -12.5, and NaN for the rest. Digits that a number would lose, as in 000123, are not plain.

    pandas would parse these as fast, but could not say afterwards which cells had leading zeros.
    """
    table = cells.view(np.uint8).reshape(len(cells), -1)
    first = table[:, 0].copy()
    negative = first == ord("-")
    value = np.zeros(len(cells))
    digits, places, points = np.zeros((3, len(cells)), np.uint8)
    plain = np.ones(len(cells), bool)
    for position in range(table.shape[1]):
        character = table[:, position].copy()
        if not character.any():
            break
        figure = character - np.uint8(ord("0"))
        digit, point = figure < 10, character == ord(decimal)
        plain &= digit | point | (negative if position == 0 else character == 0)
        value *= digit * np.uint8(9) + np.uint8(1)
        value += figure * digit
        digits += digit
        places += digit & (points > 0)
        points += point
    whole = (points == 0) & (digits <= 15) & ((first != ord("0")) | (digits == 1))
    plain &= (digits > 0) & (whole | ((points == 1) & fractions))
    if places.any():
        value /= _POWERS[places]
    np.negative(value, out=value, where=negative)
    value[~plain] = np.nan
    return value
