"""What counts as the event, and whether follow-up times can be right."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prognosa_models.data.dataset import Column, level_key
from prognosa_models.data.time_units import ONE, TIME_UNITS
from prognosa_models.messages import InputError, Message, Text, concerning, msg
from prognosa_models.modelling.recipe import Kind
from prognosa_models.options import Options
from prognosa_models.stats.arrays import Flags, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE, FollowUp

_MOST_EVENT_LEVELS = 50
_SPELLINGS = {
    "hours": ("hours", "hour", "h", "小时"),
    "days": ("days", "day", "d", "天", "日"),
    "weeks": ("weeks", "week", "周"),
    "months": ("months", "month", "月", "个月"),
    "years": ("years", "year", "y", "年"),
}
_YES = {"yes", "y", "true", "是", "有"}
_BARE = _YES | {"no", "false", "other", "event", "其他", "发生", "阳性", "阴性"}
_ANY_OUTCOME = {
    "status",
    "outcome",
    "event",
    "endpoint",
    "结局",
    "状态",
    "生存状态",
    "随访结局",
    "结局事件",
    "终点事件",
    "转归",
}
_A_WORD = r"[a-z]{3}|[\u4e00-\u9fff]{2}"


class Outcome(Options):
    """The words for an outcome in headings and on axes."""

    kind: Kind = "cox"
    event: str
    """For a linear model, the outcome."""
    event_value: str = ""
    event_label: str = ""
    time_unit: str = ""
    outcome_unit: str = ""
    competing: tuple[str, ...] = ()
    subdistribution: bool = False

    @property
    def cause_specific(self) -> bool:
        return bool(self.competing) and not self.subdistribution

    @property
    def name(self) -> Text:
        return self.event_label or (self.event if self.kind == "linear" else self._called(self.event_value))

    @property
    def unnamed(self) -> bool:
        return not isinstance(self.name, str)

    def _called(self, *values: str) -> Text:
        """“Relapse”, where the column is relapse and the value yes, or the column is status and the value relapse."""
        keys, joined = {*map(level_key, values)}, " / ".join(values)
        if level_key(self.event) not in _ANY_OUTCOME and keys <= _YES:
            return re.sub("^(是否|有无)(?=.)", "", self.event)
        if level_key(self.event) in _ANY_OUTCOME and all(re.search(_A_WORD, key) for key in keys) and not keys & _BARE:
            return joined
        return msg("{name} = {value}", name=self.event, value=joined)

    @property
    def competitor(self) -> Text:
        return self._called(*self.competing)

    @property
    def unit(self) -> Text:
        return TIME_UNITS.get(self.time_unit, self.time_unit) or msg("time units")

    def duration(self, time: float) -> Message:
        if time == 1 and self.time_unit in ONE:
            return ONE[self.time_unit]
        if self.time_unit == "months":
            # In Chinese a number of months needs a word of its own, or it names a month of the year.
            return msg("{time} months", time=float(time))
        return msg("{time} {unit}", time=float(time), unit=self.unit)


def own_time_unit(column: Column) -> str | None:
    """The unit of time that the column itself is marked with, if any: as its unit, or in brackets after its name."""
    bracketed = re.search(r"[(（]([^()（）]+)[)）]\s*$", column.title)
    marked = level_key(column.unit or (bracketed[1] if bracketed else ""))
    return next((unit for unit, spelt in _SPELLINGS.items() if marked in spelt), None)


def time_unit_of(column: Column, stated: str | None) -> str:
    if stated and (own := own_time_unit(column)) and own != stated:
        raise InputError(
            "“{name}” is in {own}, not {stated}. This option converts nothing; it only names the unit.",
            name=column.name,
            own=TIME_UNITS[own],
            stated=TIME_UNITS[stated],
        ).about("time_unit")
    return stated or own_time_unit(column) or column.unit


class Endings(NamedTuple):
    event: Flags
    level: str
    competing: Flags | None
    competing_levels: tuple[str, ...]
    """Levels are as the data spell them."""


def endings(
    column: Column, event_value: str | None, censored_values: Sequence[str], competing_values: Sequence[str] | None
) -> Endings:
    """`competing_values` is None where there can be none."""
    if not column.coded and len(np.unique(column.values)) > _MOST_EVENT_LEVELS:
        raise InputError("“{name}” has too many different values to be an event column.", name=column.name).about(
            "event"
        )
    column = column.categories()
    if event_value is None:
        raise InputError("Choose the value that means “event”.").about("event_value")

    def position(value: str, field: str) -> int:
        with concerning(field):
            return column.required_position(value)

    event = position(event_value, "event_value")
    censored = {position(value, "censored_values") for value in censored_values}
    if event in censored:
        raise InputError("“{value}” cannot be both the event and censored.", value=event_value).about("censored_values")
    competing = sorted({position(value, "competing_values") for value in competing_values or ()})
    if twice := [column.levels[at] for at in competing if at in (event, *censored)]:
        raise InputError("“{value}” is marked as a competing event and as something else.", value=twice[0]).about(
            "competing_values"
        )
    left = [column.levels[at] for at in np.flatnonzero(column.counts()) if at not in (event, *censored, *competing)]
    if len(left) > (0 if censored else 1) and competing_values is not None:
        raise InputError(
            "Besides the event, “{name}” has: {levels}. Mark each as censored, or as a competing event.",
            name=column.name,
            levels=left,
        ).about("censored_values")
    if len(left) > (0 if censored else 1):
        raise InputError(
            "Besides the event, “{name}” has: {levels}. Mark each as censored, or recode or exclude it.",
            name=column.name,
            levels=left,
        ).about("censored_values")
    flags = np.isin(column.values, competing) if competing else None
    return Endings(column.values == event, column.levels[event], flags, tuple(column.levels[at] for at in competing))


def check_follow_up(follow_up: FollowUp, rows: Indices) -> None:
    """`rows` are the positions in the data set, to point at the faulty ones."""
    if (negative := follow_up.time < 0).any():
        raise InputError(
            "Follow-up time is negative in these rows: {rows}. Correct or exclude them.",
            rows=np.sort(rows[negative] + 1).tolist(),
        ).about("time")
    if follow_up.entry is not None and (late := follow_up.entry >= follow_up.time).any():
        raise InputError(
            "Entry is not before the end of follow-up in these rows: {rows}. Correct or exclude them.",
            rows=np.sort(rows[late] + 1).tolist(),
        ).about("entry")
    if follow_up.entry is not None and follow_up.competing is not None:
        raise InputError("Delayed entry cannot be combined with competing events.").about("entry")
    if not follow_up.event.any():
        raise InputError("None of the rows used has the event.").about("event_value")


def check_horizon(horizon: float, first_event: float, longest: float, outcome: Outcome) -> None:
    if horizon > longest * (1 + TIME_TOLERANCE):
        raise InputError(
            "The horizon of {horizon} is past the longest follow-up, {longest}. Check the unit.",
            horizon=outcome.duration(horizon),
            longest=outcome.duration(longest),
        ).about("horizon")
    if horizon * (1 + TIME_TOLERANCE) < first_event:
        raise InputError(
            "The horizon of {horizon} is before the first event, at {first}. Check the unit.",
            horizon=outcome.duration(horizon),
            first=outcome.duration(first_event),
        ).about("horizon")
