"""The user's settings for a column, and what an editor shows beside them. See also `Column.findings`."""

from dataclasses import dataclass
from math import isfinite

import numpy as np
from pydantic import Field

from prognosa_models.data.dataset import Column, DateOrder, Kind, date_text, number_text
from prognosa_models.data.spelling import EITHER_MARK, parse_date, parse_quantity
from prognosa_models.messages import Message, msg
from prognosa_models.options import Options

KINDS: dict[Kind, Message] = {
    "continuous": msg("Continuous"),
    "categorical": msg("Categorical"),
    "date": msg("Date"),
    "identifier": msg("Identifier"),
}
DATE_ORDERS: dict[DateOrder, Message] = {
    "dmy": msg("Day, month, year"),
    "mdy": msg("Month, day, year"),
    "ymd": msg("Year, month, day"),
}
MISSING_WORDS = ("NA", "N/A", "NaN", "NULL", "#N/A", "#NULL!", "<NA>", ".")
"""What programs write for a missing value. "-" and "None" are not here: they can mean negative, or zero."""
MISSING_DATE_WORDS = (*MISSING_WORDS, "NaT", "None", "-", "--", "—", "/", "无")


class Variable(Options):
    """Whatever is not set is proposed from the cells, or taken from the file."""

    kind: Kind | None = None
    label: str | None = None
    unit: str | None = None
    levels: tuple[str, ...] = ()
    """The order of the levels. Any that are not listed follow."""
    reference: str | None = None
    missing: tuple[str, ...] | None = None
    """The words and codes that mean missing, in place of the default words."""
    cells: dict[str, str] = Field(default_factory=dict)
    """What odd cells mean: a value, or "" for missing."""
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Choice:
    label: Message
    meaning: str
    """For `Variable.cells`."""


def choices(column: Column, text: str) -> tuple[Choice, ...]:
    """The likely meanings of one of the column's odd cells. The user may also type a value."""
    offered = [Choice(msg("Missing"), "")]
    if column.kind == "date":
        day = parse_date(text)
        days = sorted(set(day.values())) if isinstance(day, dict) else [day] * isfinite(day)
        return (*offered, *(Choice(msg("The date {date}", date=date_text(day)), date_text(day)) for day in days))
    quantity = parse_quantity(text)
    if quantity and column.kind != "identifier":
        sign, number, _unit = quantity
        if sign.strip("=~约"):
            offered.append(Choice(msg("The limit, {value}", value=number), number_text(number)))
            if sign[0] in "<≤≦" and number > 0:
                offered.append(Choice(msg("Half the limit, {value}", value=number / 2), number_text(number / 2)))
        else:
            readings = [text.replace(",", "."), text.replace(",", "").replace(".", "")]
            numbers = map(float, readings) if EITHER_MARK.fullmatch(text) else [number]
            offered += [Choice(msg("The number {value}", value=value), number_text(value)) for value in numbers]
    elif text.casefold() in ("-", "none", "no", "negative", "无", "阴性"):
        offered.append(Choice(msg("The number {value}", value=0), "0"))
    if column.coded:
        offered.append(Choice(msg("Keep as it is"), text))
    return tuple(offered)


@dataclass(frozen=True)
class Distribution:
    """A histogram has `edges`, one more than its `counts`. Categories have `levels`. An identifier has neither."""

    rows: int
    missing: int
    """Cells that are still undecided are among these."""
    distinct: int
    counts: tuple[int, ...] = ()
    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    @property
    def share_missing(self) -> float:
        return self.missing / self.rows if self.rows else 0.0


def distribution(column: Column, bins: int = 24) -> Distribution:
    rows, missing = len(column.values), int(column.missing.sum())
    if column.coded:
        counts = column.counts()
        distinct = int(np.count_nonzero(counts))
        if column.kind == "identifier":
            return Distribution(rows, missing, distinct)
        return Distribution(rows, missing, distinct, tuple(counts.tolist()), levels=column.levels)
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    if not len(values):
        return Distribution(rows, missing, 0)
    low, high = values[0], values[-1]
    if high - low < 1e6 and (values == np.floor(values)).all():
        # Whole numbers get bins of whole width, or some bins would hold more possible values than others.
        width = np.ceil((high - low + 1) / bins)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = np.linspace(low, high, bins + 1) if high > low else np.array([low - 0.5, high + 0.5])
    heights = np.histogram(values, edges, weights=counts)[0]
    return Distribution(rows, missing, len(values), tuple(heights.tolist()), tuple(edges.tolist()))
