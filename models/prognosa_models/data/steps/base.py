"""What all preparation steps share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StringConstraints

from prognosa_models.data.dataset import Column, Dataset, StepOutcome
from prognosa_models.data.variables import Variable
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, silent

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
NEW_NAME = Shown(msg("New column"), msg("The name of the column to make, which must not be in use."))


@dataclass(frozen=True)
class Context:
    others: Mapping[str, Dataset] = field(default_factory=dict)
    progress: Progress = silent
    replaying: bool = False
    """Whether the data are new ones, which need not have every level that the step mentions."""

    def other(self, name: str) -> Dataset:
        if name not in self.others:
            raise InputError("There is no data set “{name}”. Import it first.", name=name)
        return self.others[name]


class BaseStep(Options):
    title: ClassVar[Message]
    help: ClassVar[Message]
    kind: str

    @property
    def needs(self) -> tuple[str, ...]:
        """The other data sets that the step uses."""
        return ()

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        """The new data set, with one more outcome in its history."""
        raise NotImplementedError


@dataclass(frozen=True)
class Derived:
    columns: tuple[Column, ...]
    description: Message
    notes: tuple[Message, ...] = ()
    learnt: Derivation | None = None


class Derivation(BaseStep):
    """A step that makes new columns from others in the same row, and so can be replayed on new data. It never
    overwrites a column: a name then always means one scale."""

    sets_scale: ClassVar[bool] = False
    """Whether the result rests on constants that a column of the same name in new data may not share."""

    name: Annotated[Name, NEW_NAME]
    variables: dict[str, Variable] = Field(default_factory=dict)
    """Settings of the new columns that travel with the step when it is replayed. Not for forms."""

    @property
    def inputs(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.name,)

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        raise NotImplementedError

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        derived = self.derive(dataset, context)
        outcome = StepOutcome(derived.description, dataset.rows, dataset.rows, False, derived.notes, derived.learnt)
        return Dataset(
            by_name([*dataset.columns.values(), *derived.columns]), dataset.rows, (*dataset.history, outcome)
        )


class OfOneColumn(Derivation):
    column: Annotated[
        str, Shown(msg("Column"), msg("The column of numbers to start from."), picks="column", kinds=("number",))
    ]

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)


def by_name(columns: Iterable[Column]) -> dict[str, Column]:
    named: dict[str, Column] = {}
    for column in columns:
        if named.setdefault(column.name, column) is not column:
            raise InputError("There is already a column “{name}”. Choose another name.", name=column.name)
    return named


def taken(columns: Iterable[Column], rows: NDArray[np.intp], progress: Progress) -> list[Column]:
    result = []
    for column in columns:
        progress(0.5)
        result.append(column.take(rows))
    return result


def finished(
    before: Dataset,
    columns: Iterable[Column],
    description: Message,
    notes: Iterable[Message] = (),
    excludes: bool = False,
) -> Dataset:
    named = by_name(columns)
    rows = len(next(iter(named.values())).values)
    if not rows:
        raise InputError("No rows would be left.")
    outcome = StepOutcome(description, before.rows, rows, excludes, tuple(notes))
    return replace(before, columns=named, rows=rows, history=(*before.history, outcome))


def row_numbers(rows: NDArray[np.bool_]) -> list[int]:
    """The first few, as the grid numbers them."""
    numbers: list[int] = (np.flatnonzero(rows)[:13] + 1).tolist()
    return numbers
