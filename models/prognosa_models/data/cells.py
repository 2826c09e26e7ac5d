"""A column's cells once the user's settings have had their say, and the kind of variable that they suggest."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data import spelling
from prognosa_models.data.dataset import DateOrder, Kind, level_key, number_text
from prognosa_models.data.levels import cell_key
from prognosa_models.data.limits import mapped
from prognosa_models.data.source import RawColumn
from prognosa_models.data.variables import MISSING_WORDS, Variable
from prognosa_models.progress import Progress

MISSING_CODE = re.compile(r"-\d+|9+[789]|88+|77+")
"""Numbers that people use for "unknown"."""
_FEW = 5
"""Whole numbers with no more distinct values than this are categories."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Arrays with an entry for each of `raw.texts`, worked out only when they are needed."""

    raw: RawColumn
    variable: Variable
    decimal: str
    date_1904: bool
    progress: Progress
    default_words: tuple[str, ...] = MISSING_WORDS

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return self.raw.text_counts()

    @property
    def missing_words(self) -> tuple[str, ...]:
        return self.default_words if self.variable.missing is None else self.variable.missing

    @cached_property
    def _settled(self) -> tuple[list[int], dict[int, str]]:
        raw, variable = self.raw, self.variable
        words = {cell_key(word) for word in self.missing_words}
        meanings = {level_key(text): meaning.strip() for text, meaning in variable.cells.items()}
        if variable.missing is None and not meanings and not raw.declared_missing:
            # Na is sodium.
            short = [
                i for i, text in enumerate(raw.texts) if len(text) <= 6 and not text[-1].isdigit() and text != "Na"
            ]
            return [i for i in short if self.counts[i] and level_key(raw.texts[i]) in words], {}
        missing, decided = [], {}
        for i, key in enumerate(mapped(level_key, raw.texts, self.progress)):
            text = raw.texts[i]
            if not self.counts[i] or (text == "Na" and key not in meanings and variable.missing is None):
                continue
            if key in meanings:
                decided[i] = variable.cells.get(text, meanings[key]).strip()
            elif text in raw.declared_missing or words & {
                key,
                cell_key(text, self.decimal),
                level_key(raw.value_labels.get(text, text)),
            }:
                missing.append(i)
        return missing, decided

    @property
    def missing(self) -> list[int]:
        """The texts that are missing words or codes."""
        return self._settled[0]

    @property
    def decided(self) -> dict[int, str]:
        """The texts whose meaning the user gave."""
        return self._settled[1]

    @cached_property
    def open(self) -> NDArray[np.bool_]:
        """The texts that occur and are neither missing nor decided."""
        remaining = self.counts > 0
        remaining[[*self.missing, *self.decided]] = False
        return remaining

    @cached_property
    def open_texts(self) -> list[str]:
        return [text for text, wanted in zip(self.raw.texts, self.open.tolist(), strict=True) if wanted]

    @cached_property
    def stored_numbers(self) -> NDArray[np.float64]:
        """The cells that the file holds as numbers."""
        numbers = self.raw.numbers
        if numbers is None:
            return np.zeros(0)
        blank = np.isnan(numbers)
        return numbers[~blank] if blank.any() else numbers

    @cached_property
    def text_numbers(self) -> NDArray[np.float64]:
        numbers = np.full(len(self.counts), np.nan)
        numbers[self.open] = mapped(
            lambda text: spelling.parse_number(text, self.decimal), self.open_texts, self.progress
        )
        return numbers

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Every stored number, and each text that is a number."""
        parsed = self.text_numbers[~np.isnan(self.text_numbers)]
        return np.concatenate([self.stored_numbers, parsed]) if len(parsed) else self.stored_numbers

    @cached_property
    def words(self) -> list[int]:
        """The open texts that are not numbers."""
        positions: list[int] = np.flatnonzero(self.open & np.isnan(self.text_numbers)).tolist()
        return positions

    @cached_property
    def text_dates(self) -> dict[int, float | dict[DateOrder, float]]:
        days = mapped(lambda i: spelling.parse_date(self.raw.texts[i]), self.words, self.progress)
        return {i: day for i, day in zip(self.words, days, strict=True) if isinstance(day, dict) or isfinite(day)}

    @cached_property
    def quantities(self) -> dict[int, tuple[str, float, str]]:
        found = mapped(lambda i: spelling.parse_quantity(self.raw.texts[i], self.decimal), self.words, self.progress)
        return {i: quantity for i, quantity in zip(self.words, found, strict=True) if quantity}

    def as_dates(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.fmax(spelling.compact_dates(numbers), spelling.serial_dates(numbers, self.date_1904))

    def typed_number(self, text: str) -> float:
        readings = (spelling.parse_number(text, mark) for mark in (".", self.decimal))
        return next((number for number in readings if isfinite(number)), nan)

    @cached_property
    def proposal(self) -> tuple[Kind, bool]:
        """The kind, and whether it is categories coded as numbers, among which a word is odd."""
        filled = len(self.stored_numbers) + int(self.counts[self.open].sum())
        if not filled:
            return "continuous", False
        distinct = _distinct(self.stored_numbers) + int(self.open.sum())
        if self._labelled():
            return "categorical", False
        repeats = distinct <= 20 and filled >= 5 * distinct
        if spelling.names_identifier(self.raw.name) and (distinct > _FEW or not repeats):
            return "categorical" if repeats else "identifier", False
        number_cells = filled - int(self.counts[self.words].sum())
        if self._dates(number_cells):
            return "date", False
        codes = sum(
            count
            for text, count in zip(self.open_texts, self.counts[self.open].tolist(), strict=True)
            if spelling.is_code(text)
        )
        # One 05 among a hundred ages is a slip of the hand.
        if codes * 20 >= filled:
            return "categorical" if repeats else "identifier", False
        measured = _distinct(self.numbers) + len(self.quantities)
        others = len(self.words) - len(self.quantities)
        if 2 * number_cells >= filled or (measured > 10 and measured > others) or self._fractions(others):
            return ("categorical", True) if self._few_whole_numbers(number_cells) else ("continuous", False)
        return "identifier" if distinct > 200 or (distinct > 20 and 2 * distinct > filled) else "categorical", False

    def _labelled(self) -> bool:
        """Whether the file labels most of the values."""
        if not self.raw.value_labels or _distinct(self.stored_numbers) > 2 * len(self.raw.value_labels):
            return False
        codes = {*map(number_text, np.unique(self.stored_numbers)), *self.open_texts}
        return 2 * len(codes & self.raw.value_labels.keys()) > len(codes)

    def _dates(self, number_cells: int) -> bool:
        named = spelling.names_date(self.raw.name)
        date_cells = int(self.counts[list(self.text_dates)].sum())
        if date_cells:
            # Excel turns the odd measurement into a date, which does not make a column of dates.
            numbers_fit = date_cells >= number_cells or (
                (named or 20 * date_cells >= number_cells) and np.isfinite(self.as_dates(self.numbers)).mean() > 0.5
            )
            other_cells = int(self.counts[self.words].sum()) - date_cells
            return bool(numbers_fit) and (date_cells >= other_cells or 2 * len(self.text_dates) > len(self.words))
        if not number_cells or self.numbers.max() < 20_000 or len(self.words) > _distinct(self.numbers):
            return False
        if named:
            return bool(np.isfinite(self.as_dates(self.numbers)).mean() >= 0.9)
        return bool(self.numbers.min() > 1e7 and np.isfinite(spelling.compact_dates(self.numbers)).mean() >= 0.98)

    def _fractions(self, others: int) -> bool:
        """Whether a few measurements stand among many cells that say "not tested" or "<0.01"."""
        return _distinct(self.numbers) >= min(others, _FEW) and bool((self.numbers != np.floor(self.numbers)).any())

    def _few_whole_numbers(self, number_cells: int) -> bool:
        numbers = self.numbers
        distinct = _distinct(numbers)
        if not 0 < distinct <= _FEW or len(self.quantities) > _FEW or (numbers != np.floor(numbers)).any():
            return False
        return bool((np.abs(numbers).max() <= 9 and number_cells > distinct) or number_cells >= 5 * distinct)


def _distinct(numbers: NDArray[np.float64]) -> int:
    """Exact up to 1,000, which is far beyond every threshold here."""
    early = len(np.unique(numbers[:4000]))
    if early > 1000 or len(numbers) <= 4000:
        return early
    return 1 + int(np.count_nonzero(np.diff(np.sort(numbers))))
