"""Steps that put columns end to end: appending a table, and folding visits into rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.data.levels import arranged, cell_key, natural_order, recoded
from prognosa_models.data.limits import mapped, require_size
from prognosa_models.data.spelling import parse_number
from prognosa_models.data.steps.base import BaseStep, Context, Name, finished, taken
from prognosa_models.messages import InputError, msg, plural
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress


class Append(BaseStep):
    title = msg("Append another table")
    help = msg("Add the rows of another data set below these, matching columns by name.")

    kind: Literal["append"] = "append"
    data: Annotated[str, Shown(msg("Other data set"), msg("The data set whose rows are added."), picks="data")]
    origin_name: Annotated[
        str | None,
        Shown(
            msg("New origin column"), msg("If named, this column is 1 for the rows already here and 2 for those added.")
        ),
    ] = None

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.data,)

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        other = context.other(self.data)
        partners = {name: other.find(name) for name in dataset.columns}
        partners = {
            name: c if c and (c.name == name or c.name not in partners) else None for name, c in partners.items()
        }
        paired = {column.name for column in partners.values() if column}
        if not paired:
            raise InputError("“{data}” has no column of the same name as one here.", data=self.data)
        extra = [column for column in other.columns.values() if column.name not in paired]
        require_size(dataset.rows + other.rows, len(dataset.columns) + len(extra))
        pairs = [(c, partners[name] or c.take(np.full(other.rows, -1))) for name, c in dataset.columns.items()]
        pairs += [(column.take(np.full(dataset.rows, -1)), column) for column in extra]
        columns = [_stacked(pair[0].name, pair, context.progress) for pair in pairs]
        if self.origin_name:
            origin = np.repeat(np.arange(2, dtype=np.int32), [dataset.rows, other.rows])
            columns.append(Column(self.origin_name, "categorical", origin, ("1", "2")))
        lone = [*(name for name, partner in partners.items() if not partner), *(column.name for column in extra)]
        notes = [msg("Only one table has these columns, so they are missing in the other's rows: {names}.", names=lone)]
        return finished(dataset, columns, msg("Appended {data}", data=self.data), notes if lone else ())


class Measurement(Options):
    column: Annotated[
        str, Shown(msg("Column"), msg("A column that holds one measurement at one time."), picks="column")
    ]
    name: Annotated[Name, Shown(msg("New column"), msg("The same name for every time of this measurement."))]
    time: Annotated[Name, Shown(msg("Time"), msg("When it was measured, as a number or the name of a visit."))]


class WideToLong(BaseStep):
    title = msg("Wide to long")
    help = msg("Turn a column for each visit into a row for each visit; the other columns are repeated.")

    kind: Literal["wide_to_long"] = "wide_to_long"
    measurements: Annotated[
        tuple[Measurement, ...],
        Field(min_length=2),
        Shown(msg("Measurements"), msg("One row for each column to fold in.")),
    ]
    time_name: Annotated[
        Name, Shown(msg("New time column"), msg("The name of the column that says which visit a row is."))
    ]
    drop_empty: Annotated[
        bool, Shown(msg("Leave out empty visits"), msg("A patient with no measurement at any visit then has no row."))
    ] = False

    def apply(self, dataset: Dataset, context: Context) -> Dataset:
        cells = {(item.name, cell_key(item.time)): dataset[item.column] for item in self.measurements}
        if len(cells) < len(self.measurements):
            raise InputError("Two columns have the same new name and time. Change one of them.")
        for column in cells.values():
            column.require_decided()
        times = {cell_key(item.time): item.time for item in self.measurements}
        numeric = all(isfinite(parse_number(time)) for time in times.values())
        keys = natural_order(times) if numeric else list(times)
        folded = {column.name for column in cells.values()}
        repeated = [column for column in dataset.columns.values() if column.name not in folded]
        names = list(dict.fromkeys(item.name for item in self.measurements))
        require_size(dataset.rows * len(keys), len(repeated) + len(names) + 1)

        measured = []
        for name in names:
            blank = next(column for (other, _), column in cells.items() if other == name).take(
                np.full(dataset.rows, -1)
            )
            column = _stacked(name, [cells.get((name, key), blank) for key in keys], context.progress)
            measured.append(replace(column, label=""))
        # Stacking gives visit after visit, and the result has patient after patient.
        rows = np.arange(dataset.rows * len(keys)).reshape(len(keys), -1).T.ravel()
        notes = []
        if self.drop_empty:
            rows = rows[~np.all([column.missing for column in measured], axis=0)[rows]]
            if lost := dataset.rows - len(np.unique(rows % dataset.rows)):
                notes.append(
                    plural("{n} row had no measurement and is gone.", "{n} rows had no measurement and are gone.", lost)
                )
        visit = (rows // dataset.rows).astype(np.int32)
        time = Column(self.time_name, "categorical", visit, tuple(times[key] for key in keys))
        if numeric:
            time = Column(self.time_name, "continuous", np.array([parse_number(level) for level in time.levels])[visit])
        columns = [
            *taken(repeated, rows % dataset.rows, context.progress),
            time,
            *taken(measured, rows, context.progress),
        ]
        return finished(
            dataset, columns, msg("One row for each {time}: {names}", time=self.time_name, names=names), notes
        )


def _stacked(name: str, parts: Sequence[Column], progress: Progress) -> Column:
    """The columns end to end. Undecided cells stay undecided."""
    progress(0.5)
    filled = [part for part in parts if not part.missing.all()] or [parts[0]]
    undecided = sum((Counter(dict(part.undecided)) for part in parts), Counter[str]())
    units = sorted({cell_key(part.unit): part.unit for part in filled if part.unit}.values())
    if len(units) > 1:
        raise InputError("“{name}” would mix the units {units}. Convert one of them first.", name=name, units=units)
    kinds = {part.kind for part in filled}
    result = replace(filled[0], name=name, unit="".join(units), undecided=tuple(undecided.items()))
    if undecided:
        written = [np.full(len(p.values), "", object) if p.as_written is None else p.as_written for p in parts]
        result = replace(result, as_written=np.concatenate(written))
    parts = [
        replace(part if part in filled else filled[0].take(np.full(len(part.values), -1)), undecided=())
        for part in parts
    ]
    if kinds == {"date"}:
        return replace(result, values=np.concatenate([part.values for part in parts]))
    if "continuous" in kinds and all(part.numeric for part in parts):
        values = np.concatenate([part.numbers() for part in parts])
        return replace(result, kind="continuous", values=values, levels=(), reference=None)
    # Codes in one table and words in the other would become different levels for the same thing.
    if "date" in kinds or (
        "identifier" not in kinds and len({part.numeric for part in parts}) > 1 and not _overlap(filled)
    ):
        raise InputError(
            "“{name}” would mix different kinds of value, such as {values}. "
            "Give the columns the same type and coding first.",
            name=name,
            values=[part.cell_text(int(part.missing.argmin())) for part in filled],
        )
    key = level_key if "identifier" in kinds else cell_key
    index: dict[str, int] = {}
    levels: list[str] = []

    def position(level: str) -> int:
        found = index.setdefault(key(level), len(levels))
        if found == len(levels):
            levels.append(level)
        return found

    coded = [part.categories() for part in parts]
    values = np.concatenate([recoded(part.values, mapped(position, part.levels, progress)) for part in coded])
    result = replace(
        result, kind="identifier" if "identifier" in kinds else "categorical", values=values, levels=tuple(levels)
    )
    if result.kind == "categorical" and all(list(part.levels) == natural_order(part.levels) for part in coded):
        return arranged(result, natural_order(levels), None)
    return result


def _overlap(parts: Sequence[Column]) -> bool:
    return all(part.coded for part in parts) and bool(set.intersection(*(set(part.levels) for part in parts)))
