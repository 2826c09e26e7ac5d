"""Patients, and what was measured in each and when: from two tables, one long table, or a laboratory export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.matching import Match, matched_column
from prognosa_models.data.steps.joining import matching_keys
from prognosa_models.data.time_units import DAYS_IN
from prognosa_models.messages import InputError, concerning, within
from prognosa_models.modelling.dynamic.laboratory import split_tests
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.outcome import own_time_unit, time_unit_of
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Series:
    """One variable's measurements, in order of patient and time, none of them missing."""

    patient: Indices
    time: Floats
    column: Column

    @staticmethod
    def of(patient: Indices, time: Floats, moment: Floats, column: Column) -> Series:
        """`moment` orders measurements that have one time, such as those of a day. Numbers of the same moment are
        averaged, since nothing says which came last."""
        column.require_decided()
        rows = np.flatnonzero((patient >= 0) & ~np.isnan(time) & ~column.missing)
        if ((step := np.diff(patient[rows])) < 0).any() or (np.diff(moment[rows])[step == 0] < 0).any():
            rows = rows[np.lexsort((moment[rows], patient[rows]))]
        first = np.flatnonzero((np.diff(patient[rows], prepend=-1) != 0) | (np.diff(moment[rows], prepend=np.nan) != 0))
        values = column.values[rows]
        if len(first) < len(rows) and column.kind == "continuous":
            values = np.add.reduceat(values, first) / np.diff(first, append=len(rows))
        elif len(first) < len(rows):
            if (differs := values != np.repeat(values[first], np.diff(first, append=len(rows)))).any():
                raise InputError(
                    "“{name}” has two different values for one patient at one time, in these rows: {rows}. Keep one.",
                    name=column.name,
                    rows=np.sort(rows[differs] + 1).tolist(),
                )
            values = values[first]
        return Series(patient[rows[first]], time[rows[first]], replace(column, values=values, as_written=None))

    @cached_property
    def varies(self) -> bool:
        """Within any patient. A long table repeats sex on every row."""
        return bool(np.diff(self.column.values)[np.diff(self.patient) == 0].any())

    @cached_property
    def _keys(self) -> tuple[Floats, Indices]:
        times, rank = np.unique(self.time, return_inverse=True)
        return times, self.patient * (len(times) + 1) + rank

    def passed(self, patient: Indices, time: Floats) -> Indices:
        """Where each patient's measurements up to a time end."""
        times, keys = self._keys
        return np.searchsorted(keys, patient * (len(times) + 1) + np.searchsorted(times, time, "right"))


@dataclass(frozen=True, eq=False)
class History:
    patients: Dataset
    """A row each."""
    fixed: Mapping[str, Column]
    """The patients' columns that can be predictors."""
    changing: Mapping[str, Column]
    """Each over the rows of the measurements or, in a laboratory export, over its own `rows`."""
    patient: Indices
    """Of each row of the measurements, or −1."""
    time: Floats
    moment: Floats
    rows: Mapping[str, Indices] = field(default_factory=dict)
    origin: Floats | None = None
    """Each patient's index date."""
    unit: str = ""
    unit_known: bool = False
    """Whether the times of the measurements say which unit they are in, and so have been converted."""
    _series: dict[str, Series] = field(default_factory=dict)

    @property
    def catalogue(self) -> Dataset:
        """Everything that can be a predictor. The columns are of different lengths."""
        return Dataset({**self.fixed, **self.changing}, 0)

    def series(self, name: str) -> Series | None:
        """None for a column of the patients."""
        if (name := self.catalogue[name].name) in self.changing and name not in self._series:
            rows = self.rows.get(name, slice(None))
            self._series[name] = Series.of(self.patient[rows], self.time[rows], self.moment[rows], self.changing[name])
        return self._series.get(name)

    def times_in(self, column: Column, patient: Indices) -> Floats:
        """In the unit of follow-up. As in a duration, only hours use the time of day."""
        if column.kind != "date":
            own = own_time_unit(column)
            return (
                column.numbers() * DAYS_IN[own] / DAYS_IN[self.unit]
                if own and self.unit in DAYS_IN and own != self.unit
                else column.numbers()
            )
        if self.origin is None:
            raise InputError(
                "“{name}” holds dates. Choose the index date that they are counted from.", name=column.name
            ).about("index_date")
        if self.unit not in DAYS_IN:
            raise InputError("Say which unit follow-up is in, so that it can be converted.").about("time_unit")
        dates, start = column.dates(), np.append(self.origin, np.nan)[patient]
        days: Floats = dates - start if self.unit == "hours" else np.floor(dates) - np.floor(start)
        return days / DAYS_IN[self.unit]

    def matched(self, matches: Sequence[Match], original: Dataset) -> History:
        """Under the names, units and levels of a model's own data."""
        fixed, changing, rows, columns = {**self.fixed}, {**self.changing}, {**self.rows}, {**self.patients.columns}
        for match in matches:
            source, name = self.catalogue[match.column or match.variable].name, original[match.variable].name
            column = matched_column(self.catalogue, match, original[name])
            changing.pop(name, None)
            rows.pop(name, None)
            (changing if source in self.changing else fixed)[name] = column
            rows |= {name: self.rows[source]} if source in self.rows else {}
            columns |= {name: column} if source not in self.changing else {}
        return replace(
            self, patients=Dataset(columns, self.patients.rows), fixed=fixed, changing=changing, rows=rows, _series={}
        )

    def counted_in(self, unit: str, follow_up: str) -> History:
        if unit == self.unit or unit not in DAYS_IN or self.patients.find(follow_up) is None:
            return self
        factor, time = DAYS_IN[self.unit] / DAYS_IN[unit], self.patients[follow_up]
        # Any other time of the patients is marked with its unit, and so is converted if it is used.
        columns = {name: replace(c, unit=c.unit or self.unit) for name, c in self.patients.columns.items()}
        columns[time.name] = Column(time.name, "continuous", time.numbers() * factor, unit=unit)
        return replace(
            self, patients=Dataset(columns, self.patients.rows), time=self.time * factor, unit=unit, _series={}
        )

    def without(self, recipe: DynamicRecipe, patients: Flags) -> History:
        return replace(self, patients=self.patients.blanked(recipe.roles["event"], patients))


def read_history(recipe: DynamicRecipe, data: Dataset, table: Dataset | None, progress: Progress) -> History:
    """`table` has the measurements, unless `data` is one long table."""
    source = recipe.measurements
    if recipe.id is None:
        raise InputError("Choose the column that identifies a patient.").about("id")
    with concerning("id"):
        ours = data[recipe.id].categories()
    with within("measurements"):
        if source.time is None:
            raise InputError("Choose when the measurements were taken.").about("time")
        if (source.test is None) != (source.value is None):
            raise InputError("A laboratory export needs both the test name and the result.").about(
                "value" if source.test else "test"
            )
        with concerning("time"):
            when = (table or data)[source.time]
        with concerning("id"):
            theirs = table[source.id or recipe.id].categories() if table else ours
    moment = when.dates() if when.kind == "date" else when.numbers()
    if table is None:
        patients, patient = _patients_of(data, ours, moment, recipe)
    else:
        patients, patient = data, _matched(ours, theirs, progress)
    with concerning("index_date"):
        origin = patients[recipe.index_date].dates() if recipe.index_date else None
    with concerning("time"):
        unit = time_unit_of(patients[recipe.time], recipe.time_unit) if recipe.time else recipe.time_unit or ""
    own = {source.id or recipe.id, source.time, *(() if table else recipe.roles.values())}
    changing = {
        name: column
        for name, column in (table or data).columns.items()
        if name not in own and column.kind in ("continuous", "categorical")
    }
    fixed = {
        name: column
        for name, column in patients.columns.items()
        if name not in {*recipe.roles.values(), *(() if table else (source.time, source.test, source.value))}
    }
    rows: dict[str, Indices] = {}
    if source.test and source.value:
        with within("measurements"), concerning("test"):
            tests, rows = split_tests((table or data)[source.test], (table or data)[source.value], progress)
        changing = (
            tests
            if table
            else {name: c for name, c in changing.items() if name not in (source.test, source.value)} | tests
        )
    history = History(patients, fixed, changing, patient, np.empty(0), np.empty(0), rows, origin, unit)
    known = when.kind == "date" or bool(own_time_unit(when) and unit in DAYS_IN)
    return replace(history, time=history.times_in(when, patient), moment=moment, unit_known=known)


def _matched(ours: Column, theirs: Column, progress: Progress) -> Indices:
    here, there, size = matching_keys(ours, theirs, progress)
    if (repeated := (np.bincount(here + 1)[here + 1] > 1) & (here >= 0)).any():
        raise InputError(
            "These patients have more than one row in the table of patients: {keys}. If that table holds the "
            "measurements, choose it as one long table.",
            keys=[ours.levels[at] for at in np.unique(ours.values[repeated])[:13]],
        ).about("id")
    position = np.full(size + 1, -1)
    position[here[here >= 0]] = np.flatnonzero(here >= 0)
    return position[there]


def _patients_of(data: Dataset, ids: Column, moment: Floats, recipe: DynamicRecipe) -> tuple[Dataset, Indices]:
    """From a long table. A patient's value of a column is the first recorded, which matters only for the outcome, where
    all must agree, and for a subgroup or the time of an intermediate event."""
    known = np.flatnonzero(~ids.missing)
    order = known[np.argsort(ids.values[known], kind="stable")]
    first = np.flatnonzero(np.diff(ids.values[order], prepend=-1))
    if not len(first):
        raise InputError("“{name}” has no values.", name=ids.name).about("id")
    patient, columns = np.full(data.rows, -1), {}
    patient[order] = np.repeat(np.arange(len(first)), np.diff(first, append=len(order)))
    moment = np.nan_to_num(moment[order], nan=np.inf)
    for name, column in data.columns.items():
        values = np.where(column.missing, np.nan, column.values)[order]
        earliest = np.fmin.reduceat(np.where(np.isnan(values), np.nan, moment), first)[patient[order]]
        own = np.fmin.reduceat(np.where(moment == earliest, values, np.nan), first)
        for role in (role for role, given in recipe.roles.items() if data.find(given) is column):
            if (differs := np.fmax.reduceat(values, first) > np.fmin.reduceat(values, first)).any():
                raise InputError(
                    "“{name}” must be the same in all of a patient's rows, and is not for: {keys}.",
                    name=name,
                    keys=[ids.cell_text(row) for row in order[first[differs]][:13]],
                ).about(role)
        values = np.nan_to_num(own, nan=-1).astype(np.int32) if column.coded else own
        columns[name] = replace(column, values=values, as_written=None)
    return Dataset(columns, len(first)), patient
