"""Steps that exclude rows."""

from math import isfinite
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.data.groups import ROUNDING
from prognosa_models.data.levels import level_position, recoded
from prognosa_models.data.limits import mapped
from prognosa_models.data.spelling import parse_date, parse_number
from prognosa_models.data.steps.base import BaseStep, Context, finished, taken
from prognosa_models.messages import InputError, Message, msg, plural
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress

_TESTS = {
    "in": msg("is one of"),
    "not_in": msg("is not one of"),
    "=": msg("equals"),
    "!=": msg("does not equal"),
    "<": msg("is below"),
    "<=": msg("is at most"),
    ">": msg("is above"),
    ">=": msg("is at least"),
    "present": msg("is not missing"),
    "missing": msg("is missing"),
}
# The signs of (cell - value) that pass each comparison.
_PASSING = {"=": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class Condition(Options):
    column: Annotated[str, Shown(msg("Column"), msg("The column to test."), picks="column")]
    test: Annotated[
        Literal["in", "not_in", "=", "!=", "<", "<=", ">", ">=", "present", "missing"],
        Shown(msg("Condition"), msg("What must be true of a row that is kept."), _TESTS),
    ]
    levels: Annotated[
        tuple[str, ...],
        Shown(
            msg("Levels"), msg("The levels to test for."), picks="level", of="column", when=("test", ("in", "not_in"))
        ),
    ] = ()
    value: Annotated[
        str,
        Shown(msg("Value"), msg("A number, a level, or a date such as 2019-03-05."), when=("test", tuple(_PASSING))),
    ] = ""

    def describe(self, dataset: Dataset) -> Message:
        """It goes into flow charts and reports, so it names no patient."""
        if self.test in ("present", "missing"):
            return msg("{column} {test}", column=self.column, test=_TESTS[self.test])
        value: object = self.value if self.test in _PASSING else self.levels
        if dataset[self.column].kind == "identifier":
            value = plural("{n} listed identifier", "{n} listed identifiers", len(self.levels) or 1)
        return msg("{column} {test} {value}", column=self.column, test=_TESTS[self.test], value=value)

    def evaluate(self, dataset: Dataset) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The rows known to meet the condition, and those known not to."""
        column = dataset[self.column]
        column.require_decided()
        if self.test in ("present", "missing"):
            met = column.missing == (self.test == "missing")
            return met, ~met
        if self.test in ("in", "not_in") or (self.test in ("=", "!=") and column.coded):
            levels = (self.value,) if self.test in _PASSING else self.levels
            if not levels:
                raise InputError("Choose the levels of “{name}” to test for.", name=self.column)
            coded = column.categories()
            met = np.isin(coded.values, [level_position(coded, level) for level in levels]) == (
                self.test in ("in", "=")
            )
        else:
            met = np.isin(self._signs(column), _PASSING[self.test])
        return met & ~column.missing, ~met & ~column.missing

    def _signs(self, column: Column) -> NDArray[np.float64]:
        limit = (parse_date if column.kind == "date" else parse_number)(self.value.strip())
        values = column.dates() if column.kind == "date" else column.numbers()
        if isinstance(limit, dict) or not isfinite(limit):
            raise InputError(
                "“{name}” cannot be compared with “{value}”. Write a number as 2.5 and a date as 2019-03-05.",
                name=self.column,
                value=self.value,
            )
        if column.kind == "date" and limit.is_integer():
            # "At most 31 December" takes in the whole of that day.
            values = np.floor(values)
        return np.where(np.abs(values - limit) <= ROUNDING * abs(limit), 0, np.sign(values - limit))


class Keep(BaseStep):
    title = msg("Keep rows")
    help = msg("Keep the rows that meet your conditions; the rest appear as an exclusion in the flow chart.")

    kind: Literal["keep"] = "keep"
    conditions: Annotated[
        tuple[Condition, ...], Field(min_length=1), Shown(msg("Keep rows where"), msg("One row for each condition."))
    ]
    match: Annotated[
        Literal["all", "any"],
        Shown(
            msg("A row must meet"),
            msg("Whether every condition is needed, or one is enough."),
            {"all": msg("All the conditions"), "any": msg("At least one condition")},
        ),
    ] = "all"
    missing: Annotated[
        Literal["exclude", "keep"],
        Shown(
            msg("If a missing value leaves it open"),
            msg("What to do with a row that cannot be judged; such rows are counted either way."),
            {"exclude": msg("Exclude the row"), "keep": msg("Keep the row")},
        ),
    ] = "exclude"
    reason: Annotated[
        str, Shown(msg("Reason for exclusion"), msg("The words for the flow chart, such as “Younger than 18”."))
    ] = ""

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        met, failed = np.array([condition.evaluate(dataset) for condition in self.conditions]).swapaxes(0, 1)
        met, failed = (met.all(0), failed.any(0)) if self.match == "all" else (met.any(0), failed.all(0))
        notes = []
        if unknown := int((~met & ~failed).sum()):
            notes.append(
                plural(
                    "{n} row was kept although a value was missing.",
                    "{n} rows were kept although a value was missing.",
                    unknown,
                )
                if self.missing == "keep"
                else plural(
                    "{n} row was excluded because a value was missing.",
                    "{n} rows were excluded because a value was missing.",
                    unknown,
                )
            )
        conditions = [condition.describe(dataset) for condition in self.conditions]
        if self.reason.strip():
            description = msg("{reason}", reason=self.reason.strip())
        elif self.match == "any" and len(conditions) > 1:
            description = msg("Met none of: {conditions}", conditions=conditions)
        else:
            description = msg("Did not meet: {conditions}", conditions=conditions)
        rows = np.flatnonzero(~failed if self.missing == "keep" else met)
        return finished(
            dataset, taken(dataset.columns.values(), rows, context.progress), description, notes, excludes=True
        )


class Deduplicate(BaseStep):
    title = msg("Drop duplicates")
    help = msg("Keep one row for each identifier; rows without an identifier are all kept.")

    kind: Literal["deduplicate"] = "deduplicate"
    key: Annotated[
        str, Shown(msg("Identifier"), msg("The column that tells one patient from another."), picks="column")
    ]
    keep: Annotated[
        Literal["identical", "first", "last", "lowest", "highest"],
        Shown(
            msg("Row to keep"),
            msg("Which of a patient's rows stays."),
            {
                "identical": msg("Any, but stop if they differ"),
                "first": msg("The first in the file"),
                "last": msg("The last in the file"),
                "lowest": msg("The earliest or lowest"),
                "highest": msg("The latest or highest"),
            },
        ),
    ] = "identical"
    order: Annotated[
        str | None,
        Shown(
            msg("According to"),
            msg("The date or number that decides; on a tie the first in the file stays."),
            picks="column",
            kinds=("date", "number"),
            when=("keep", ("lowest", "highest")),
        ),
    ] = None

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        identifier = dataset[self.key].categories()
        keys = key_codes(identifier, {}, context.progress)
        rank = np.arange(dataset.rows, dtype=float)
        if self.keep in ("lowest", "highest"):
            if not self.order:
                raise InputError("Choose the date or number that decides which row to keep (order).")
            column = dataset[self.order]
            rank = column.dates() if column.kind == "date" else column.numbers()
        rank = -rank if self.keep in ("last", "highest") else rank
        order = np.lexsort((rank, keys))
        leads = np.append(True, np.diff(keys[order]) != 0) | (keys[order] < 0)
        dropped, kept = order[~leads], order[leads][np.cumsum(leads) - 1][~leads]

        differs = np.zeros(len(dropped), bool)
        for column in dataset.columns.values():
            context.progress(0.5)
            if column.name != identifier.name:
                differs |= (column.values[dropped] != column.values[kept]) & ~(
                    column.missing[dropped] & column.missing[kept]
                )
        if self.keep != "identical":
            # Where nothing but the order of the file chose between different rows, the user should know.
            differs &= self.keep in ("first", "last") or (rank[dropped] == rank[kept]) | np.isnan(rank[kept])
        codes = np.unique(identifier.values[dropped[differs]])
        found = plural(
            "{n} identifier has rows that differ: {keys}.",
            "{n} identifiers have rows that differ: {keys}.",
            len(np.unique(keys[dropped[differs]])),
            keys=[identifier.levels[code] for code in codes[:13]],
        )
        if len(codes) and self.keep == "identical":
            raise InputError("{found} Choose which row to keep (keep).", found=found)
        notes = [msg("{found} Their order in the file decided.", found=found)] if len(codes) else []
        if blank := int((keys < 0).sum()):
            notes.append(plural("{n} row has no identifier.", "{n} rows have no identifier.", blank))
        columns = taken(dataset.columns.values(), np.sort(order[leads]), context.progress)
        return finished(dataset, columns, msg("Repeated rows for the same {key}", key=self.key), notes, excludes=True)


def key_codes(column: Column, index: dict[str, int], progress: Progress, padding: str = "") -> NDArray[np.int32]:
    """Each row's position in `index`, which grows. Case, spacing and character width do not tell keys apart."""
    return recoded(
        column.values,
        mapped(lambda level: index.setdefault(level_key(level).lstrip(padding), len(index)), column.levels, progress),
    )
