"""A typed table in memory: what every analysis starts from. Arrays are shared and never written to."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from prognosa_models.messages import InputError, Message
from prognosa_models.options import Options

Kind = Literal["continuous", "categorical", "date", "identifier"]
DateOrder = Literal["dmy", "mdy", "ymd"]


def level_key(text: str) -> str:
    """Spellings that differ only in case, spacing or character width have one key."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def number_text(value: float) -> str:
    """A number as the name of a level: `2`, not `2.0`."""
    return f"{value + 0.0:.15g}"


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")


@dataclass(frozen=True)
class OddCell:
    """A text that does not fit its column."""

    text: str
    count: int
    meaning: str | None = None
    """What the user said it means: a value, or "" for missing. None until then."""


@dataclass(frozen=True)
class Findings:
    """What was seen and decided in a column's cells, for the variable editor. Counts are from before any step."""

    proposed: Kind
    missing_words: tuple[str, ...] = ()
    """The words and codes in force."""
    missing_found: tuple[tuple[str, int], ...] = ()
    """Those that occur, and the file's declared missing values, with counts."""
    odd: tuple[OddCell, ...] = ()
    merged: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each level that has several spellings, with them."""
    date_order: DateOrder | None = None
    """The order in which dates such as 03/04/2020 were read, if there are any."""
    ambiguous_dates: bool = False
    """Whether such dates wait for the user to give their order."""
    notes: tuple[Message, ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: NDArray[Any]
    """Continuous: floats. Date: float days since 1970-01-01. NaN is missing in both. Otherwise int32 positions in
    `levels`, with -1 for missing."""
    levels: tuple[str, ...] = ()
    label: str = ""
    unit: str = ""
    reference: str | None = None
    """The level that models compare the others with, where it is not the first."""
    undecided: tuple[tuple[str, int], ...] = ()
    """Odd cells, as text and count, whose meaning the user has yet to give. They block every use of the column."""
    findings: Findings | None = None
    as_written: NDArray[np.object_] | None = None
    """Where there are undecided cells: the text of each, in its row, and "" in the other rows."""

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def coded(self) -> bool:
        return self.kind in ("categorical", "identifier")

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        missing: NDArray[np.bool_] = self.values < 0 if self.coded else np.isnan(self.values)
        return missing

    @cached_property
    def _level_numbers(self) -> NDArray[np.float64] | None:
        try:
            numbers = np.array([float(level) for level in self.levels])
        except ValueError:
            return None
        return numbers if np.isfinite(numbers).all() else None

    @property
    def numeric(self) -> bool:
        """Whether `numbers` works: a continuous column, or categories such as grades 1, 2 and 3."""
        return self.kind == "continuous" or (self.kind == "categorical" and self._level_numbers is not None)

    def require_decided(self) -> None:
        if self.undecided and self.findings and self.findings.ambiguous_dates:
            raise InputError(
                "In “{name}”, the order of day, month and year is not clear from dates such as {cell}. "
                "Choose the date order (date_order) in the Data panel.",
                name=self.name,
                cell=self.undecided[0][0],
            )
        if self.undecided:
            raise InputError(
                "“{name}” has cells that could not be read: {cells}. Say what they mean in the Data panel.",
                name=self.name,
                cells=[text for text, _ in self.undecided],
            )

    def numbers(self) -> NDArray[np.float64]:
        """The column as floats, with NaN for missing."""
        self.require_decided()
        if self.kind == "continuous":
            return self.values
        if self.kind != "categorical" or self._level_numbers is None:
            raise InputError("“{name}” does not hold numbers.", name=self.name)
        numbers: NDArray[np.float64] = np.append(self._level_numbers, np.nan)[self.values]
        return numbers

    def dates(self) -> NDArray[np.float64]:
        """The column as days since 1970-01-01, with NaN for missing."""
        self.require_decided()
        if self.kind == "date":
            return self.values
        if not self.missing.all():
            raise InputError("“{name}” is not read as dates. Set its type to date in the Data panel.", name=self.name)
        return np.full(len(self.values), np.nan)

    def take(self, rows: NDArray[np.intp]) -> Column:
        """The given rows. Row -1 gives a missing value."""
        blank = np.array([-1 if self.coded else np.nan], self.values.dtype)
        written = None if self.as_written is None else np.append(self.as_written, np.array([""], object))[rows]
        return replace(self, values=np.concatenate([self.values, blank])[rows], as_written=written)

    def categories(self) -> Column:
        """The column with codes and levels. Each distinct number becomes a level."""
        self.require_decided()
        if self.coded:
            return self
        distinct = np.unique(self.values[~self.missing])
        # Numbers that differ only by rounding error have one name, and so are one level.
        names = [self._number_as_text(value) for value in distinct]
        positions = {name: position for position, name in enumerate(dict.fromkeys(names))}
        codes = np.array([*(positions[name] for name in names), -1], np.int32)[np.searchsorted(distinct, self.values)]
        return replace(self, kind="categorical", values=codes, levels=tuple(positions))

    def required_position(self, level: str) -> int:
        if (found := self.position(level)) is None:
            raise InputError(
                "“{name}” has no value “{value}”. It has: {levels}.", name=self.name, value=level, levels=self.levels
            )
        return found

    def position(self, level: str) -> int | None:
        """Where a typed or planned value stands in `levels`, whatever its case, spacing or trailing zeros."""
        keys = [level_key(name) for name in self.levels]
        if level_key(level) in keys:
            return keys.index(level_key(level))
        try:
            number = float(level)
        except ValueError:
            return None
        if number_text(number) in keys:
            return keys.index(number_text(number))
        numbers = self._level_numbers.tolist() if self.kind == "categorical" and self._level_numbers is not None else []
        return numbers.index(number) if number in numbers else None

    def counts(self) -> NDArray[np.intp]:
        """Rows in each of `levels`."""
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def cell_text(self, row: int) -> str:
        value = self.values[row]
        if self.coded:
            return self.levels[value] if value >= 0 else ""
        return "" if np.isnan(value) else self._number_as_text(value)

    def undecided_text(self, row: int) -> str:
        return "" if self.as_written is None else str(self.as_written[row])

    def _number_as_text(self, value: float) -> str:
        return date_text(value) if self.kind == "date" else number_text(value)


@dataclass(frozen=True)
class StepOutcome:
    """What one preparation step did."""

    description: Message
    rows_before: int
    rows_after: int
    excludes: bool
    """Whether the rows that went were excluded participants, as against a change of shape."""
    notes: tuple[Message, ...] = ()
    learnt: Options | None = None
    """The step with the constants that it estimated written in, if it estimated any."""
    kind: str = ""
    """Of the step."""


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: Mapping[str, Column]
    rows: int
    history: tuple[StepOutcome, ...] = ()

    def find(self, name: str) -> Column | None:
        """The column of that name, or the only one that differs from it just in case, spacing or character width."""
        if name in self.columns:
            return self.columns[name]
        key = level_key(name)
        alike = [column for other, column in self.columns.items() if level_key(other) == key]
        # In the shortest names case carries meaning: T is a stage and t a time.
        return alike[0] if len(alike) == 1 and (len(key) > 2 or key == key.upper()) else None

    def take(self, rows: NDArray[np.intp]) -> Dataset:
        return Dataset({name: column.take(rows) for name, column in self.columns.items()}, len(rows))

    def blanked(self, name: str, rows: NDArray[np.bool_]) -> Dataset:
        """With a column missing in these rows, so that a model leaves them out and the others keep their numbers."""
        column = self[name]
        values = np.where(rows, np.array(-1 if column.coded else np.nan, column.values.dtype), column.values)
        return replace(self, columns={**self.columns, column.name: replace(column, values=values)})

    def __getitem__(self, name: str) -> Column:
        column = self.find(name)
        if column is None:
            raise InputError("The data have no column “{name}”. They have: {names}.", name=name, names=[*self.columns])
        return column
