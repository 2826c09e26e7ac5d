"""From raw cells and the user's settings to a typed column. No cell is blanked without a word in the findings."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from math import isfinite, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data import spelling
from prognosa_models.data.cells import MISSING_CODE, Cells
from prognosa_models.data.dataset import Column, DateOrder, Findings, OddCell, number_text
from prognosa_models.data.levels import arranged, cell_key, identifier_order, natural_order, recoded
from prognosa_models.data.limits import MAX_LEVELS, mapped
from prognosa_models.data.source import RawColumn
from prognosa_models.data.variables import DATE_ORDERS, MISSING_DATE_WORDS, Variable
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.progress import Progress, silent

_CUSTOMARY_CODES = (-9999, -999, -99, -9, 99, 888, 998, 999, 8888, 9998, 9999, 99999, 999999)
_ROUNDED_IDENTIFIER = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")


@dataclass
class _Reading:
    """The cells read as one kind."""

    cells: Cells
    values: NDArray[Any]
    odd: list[int]
    levels: tuple[str, ...] = ()
    unit: str = ""
    merged: tuple[tuple[str, tuple[str, ...]], ...] = ()
    date_order: DateOrder | None = None
    ambiguous: list[int] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)


def judge(
    raw: RawColumn, variable: Variable, decimal: str = ".", date_1904: bool = False, progress: Progress = silent
) -> Column:
    # Numbers that the settings mention are handled as texts, so that one mechanism serves words and codes.
    mentioned = [*(variable.missing or ()), *variable.cells]
    keys = {cell_key(text) for text in mentioned}
    mentioned += [code for code, label in raw.value_labels.items() if cell_key(label) in keys]
    if mentioned and raw.numbers is not None:
        raw = raw.spelled(np.isin(raw.numbers, [spelling.parse_number(text) for text in mentioned]))
    cells = Cells(raw, variable, decimal, date_1904, progress)
    proposed, numbered = cells.proposal
    kind = variable.kind or proposed
    if kind == "categorical":
        reading = _categories(cells, numbers_only=numbered and variable.kind is None)
    else:
        reading = {"continuous": _numbers, "date": _dates, "identifier": _identifiers}[kind](cells)

    cells = reading.cells

    def counted(positions: list[int]) -> tuple[tuple[str, int], ...]:
        pairs = [(cells.raw.texts[i], int(cells.counts[i])) for i in positions]
        return tuple(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    meanings = {cells.raw.texts[i]: cells.decided[i] for i in cells.decided.keys() - reading.odd}
    findings = Findings(
        proposed,
        cells.missing_words,
        counted(cells.missing),
        tuple(OddCell(text, count, meanings.get(text)) for text, count in counted([*{*reading.odd, *cells.decided}])),
        reading.merged,
        reading.date_order,
        bool(reading.ambiguous),
        tuple(reading.notes),
    )
    undecided = counted(reading.ambiguous) + counted(reading.odd)
    unit = raw.unit or reading.unit
    column = Column(raw.name, kind, reading.values, reading.levels, raw.label, unit, None, undecided, findings)
    return dressed(replace(column, as_written=_as_written(cells.raw, reading.ambiguous + reading.odd)), variable)


def _as_written(raw: RawColumn, undecided: list[int]) -> NDArray[np.object_] | None:
    if not undecided:
        return None
    texts = np.full(len(raw.texts) + 1, "", object)
    texts[undecided] = [raw.texts[i] for i in undecided]
    return texts[raw.codes]


def dressed(column: Column, variable: Variable) -> Column:
    """With the settings that change no value: label, unit, level order and reference."""
    label = column.label if variable.label is None else variable.label
    column = replace(column, label=label, unit=column.unit if variable.unit is None else variable.unit)
    return arranged(column, variable.levels, variable.reference) if column.kind == "categorical" else column


def rejudge(column: Column, variable: Variable, progress: Progress = silent) -> Column:
    """Apply settings to a column that a step made."""
    if variable.kind in (None, column.kind) and not variable.missing and not variable.cells:
        return dressed(replace(column, findings=column.findings or Findings(column.kind)), variable)
    if column.kind == "continuous":
        raw = RawColumn(column.name, column.numbers(), label=column.label, unit=column.unit)
    else:
        coded = column.categories()
        raw = RawColumn(column.name, None, coded.values, coded.levels, column.label, column.unit)
    settings = variable.changed(
        kind=variable.kind or column.kind,
        missing=variable.missing or (),
        levels=(*variable.levels, *column.levels[:MAX_LEVELS]),
    )
    judged = judge(raw, settings, progress=progress)
    assert judged.findings
    return replace(judged, findings=replace(judged.findings, proposed=column.kind))


def _spelled(cells: Cells, rows: NDArray[np.bool_] | None = None) -> Cells:
    raw = cells.raw.spelled(rows, cells.progress)
    return cells if raw is cells.raw else replace(cells, raw=raw)


def _floats(cells: Cells, stored: NDArray[np.float64] | None, of_texts: NDArray[np.float64]) -> _Reading:
    """Each row's value from its stored number or its text. A text without a value is odd."""
    unread = np.isnan(of_texts)
    odd = [
        *np.flatnonzero(cells.open & unread).tolist(),
        *(i for i, text in cells.decided.items() if text and unread[i]),
    ]
    if cells.raw.codes is None:
        assert stored is not None
        return _Reading(cells, stored, odd)
    values = np.append(of_texts, np.nan)[cells.raw.codes]
    return _Reading(cells, values if stored is None else np.where(cells.raw.codes < 0, stored, values), odd)


def _numbers(cells: Cells) -> _Reading:
    suspects = [*_labelled_missing_codes(cells), *_customary_missing_codes(cells.numbers)]
    if suspects and cells.raw.numbers is not None:
        cells = _spelled(cells, np.isin(cells.raw.numbers, suspects))
    texts = cells.raw.texts
    numbers = np.where(np.isin(cells.text_numbers, suspects), np.nan, cells.text_numbers)

    # 1,234 among values near 1 has more likely been typed with the other decimal mark.
    grouping = "," if cells.decimal == "." else "."
    grouped = [i for i, text in enumerate(texts) if grouping in text and spelling.EITHER_MARK.fullmatch(text)]
    if grouped:
        others = np.concatenate([cells.stored_numbers, np.delete(numbers, grouped)])
        others = np.abs(others[~np.isnan(others)])
        if len(others) and others.max() < 100:
            numbers[grouped] = np.nan

    units = {unit for _, _, unit in cells.quantities.values()}
    unit = units.pop() if len(units) == 1 and not len(cells.numbers) else ""
    if unit:
        for i, (sign, number, _) in cells.quantities.items():
            numbers[i] = nan if sign else number
    for i, meaning in cells.decided.items():
        numbers[i] = cells.typed_number(meaning)
    reading = _floats(cells, cells.raw.numbers, numbers)
    reading.unit = unit
    if any(quantity[::2] == ("", "") for quantity in cells.quantities.values()):
        reading.notes.append(msg("Some cells have another decimal mark. If all do, import again with that mark."))
    reading.notes += _missing_code_notes(reading.values)
    return reading


def _labelled_missing_codes(cells: Cells) -> list[float]:
    """Labelled values such as 999 "unknown" that lie outside the measurements, yet are not declared missing."""
    codes = [float(code) for code in cells.raw.value_labels if MISSING_CODE.fullmatch(code)]
    rest = cells.numbers[~np.isin(cells.numbers, codes)] if codes else np.zeros(0)
    return [code for code in codes if len(rest) and not rest.min() <= code <= rest.max()]


def _customary_missing_codes(numbers: NDArray[np.float64]) -> list[float]:
    """999 among ages, or -99 among positive values. Taken for a measurement, it would wreck any model."""
    if not len(numbers) or not np.isin([numbers.min(), numbers.max()], _CUSTOMARY_CODES).any():
        return []
    coded = np.isin(numbers, _CUSTOMARY_CODES)
    if (rest := numbers[~coded]).size < 2:
        return []
    low, high = rest.min(), rest.max()
    return [
        code
        for code in np.unique(numbers[coded]).tolist()
        if code < 0 <= low or max(code - high, low - code) > high - low
    ]


def _missing_code_notes(values: NDArray[np.float64]) -> list[Message]:
    notes = []
    for side in (1, -1):
        end = side * np.fmax.reduce(side * values, initial=-np.inf)
        if MISSING_CODE.fullmatch(number_text(end)):
            rest = values[(values != end) & ~np.isnan(values)]
            if len(rest) > 1 and (end < 0 <= rest.min() or np.abs(rest - end).min() > np.ptp(rest)):
                notes.append(
                    msg("{value} stands apart. If it means “unknown”, add it to the missing codes.", value=end)
                )
    return notes


def _dates(cells: Cells) -> _Reading:
    cells = replace(cells, default_words=MISSING_DATE_WORDS) if cells.raw.texts else cells
    stored = None
    if cells.raw.numbers is not None:
        stored = cells.as_dates(cells.raw.numbers)
        cells = _spelled(replace(cells, default_words=MISSING_DATE_WORDS), np.isnan(stored))
    days = cells.as_dates(cells.text_numbers)
    either = {i: day for i, day in cells.text_dates.items() if isinstance(day, dict)}
    order = (cells.variable.date_order or _evident_order(list(either.values()))) if either else None
    for i, day in cells.text_dates.items():
        days[i] = day if not isinstance(day, dict) else day.get(order, nan) if order else nan
    days[spelling.is_placeholder(days)] = np.nan
    for i, meaning in cells.decided.items():
        day = spelling.parse_date(meaning)
        days[i] = day if not isinstance(day, dict) else day.get(order, nan) if order else nan
    reading = _floats(cells, stored, days)
    reading.date_order = order
    if order is None:
        reading.ambiguous, reading.odd = list(either), [i for i in reading.odd if i not in either]
    return reading


def _evident_order(dates: list[dict[DateOrder, float]]) -> DateOrder | None:
    """The order that reads every date, if no other order would too and differently."""
    possible = [order for order in DATE_ORDERS if all(order in day for day in dates)]
    return (
        possible[0] if possible and all(day[order] == day[possible[0]] for order in possible for day in dates) else None
    )


def _categories(cells: Cells, numbers_only: bool) -> _Reading:
    cells = _spelled(cells)
    raw = cells.raw
    if cells.open.sum() > MAX_LEVELS:
        raise InputError(
            "“{name}” has more than {limit} different values, too many for categories. Choose another type.",
            name=raw.name,
            limit=MAX_LEVELS,
        )
    odd = cells.words if numbers_only else []
    spellings: dict[int, str] = {}
    for i in {*np.flatnonzero(cells.open).tolist()}.difference(odd):
        text, number = raw.texts[i], cells.text_numbers[i]
        plain = number_text(number) if isfinite(number) and (numbers_only or not spelling.is_code(text)) else text
        spellings[i] = raw.value_labels.get(text) or raw.value_labels.get(plain) or " ".join(plain.split())
    spellings |= {i: raw.value_labels.get(meaning, meaning) for i, meaning in cells.decided.items() if meaning}

    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for i, name in spellings.items():
        uses[cell_key(name)][name] += int(cells.counts[i])
    shown = {key: min(names, key=lambda name: (-names[name], name)) for key, names in uses.items()}
    labelled = [shown[key] for key in map(cell_key, raw.value_labels.values()) if key in shown]
    levels = tuple(dict.fromkeys([*labelled, *natural_order(shown.values())]))
    positions = {cell_key(level): position for position, level in enumerate(levels)}
    targets = np.full(len(raw.texts), -1)
    members = defaultdict(list)
    for i, name in spellings.items():
        targets[i] = positions[cell_key(name)]
        members[targets[i]].append(raw.texts[i])
    merged = tuple((level, tuple(sorted(members[i]))) for i, level in enumerate(levels) if len(members[i]) > 1)
    return _Reading(cells, _codes(raw, targets), odd, levels, merged=merged)


def _identifiers(cells: Cells) -> _Reading:
    if not cells.raw.texts and len(cells.stored_numbers) and np.abs(cells.stored_numbers).max() < 1e15:
        # Spelling puts the numbers in order already.
        raw = cells.raw.spelled(progress=cells.progress)
        assert raw.codes is not None
        return _Reading(cells, raw.codes, [], raw.texts)
    cells = _spelled(cells)
    texts = cells.raw.texts
    odd = [i for i, text in enumerate(texts) if "+" in text and cells.open[i] and _ROUNDED_IDENTIFIER.fullmatch(text)]
    kept = cells.open.copy()
    kept[odd] = False
    names = [text for text, wanted in zip(texts, kept.tolist(), strict=True) if wanted]
    targets = np.where(kept, np.cumsum(kept) - 1, -1)
    if any(cells.decided.values()):
        index = {name: position for position, name in enumerate(names)}
        for i, meaning in cells.decided.items():
            targets[i] = index.setdefault(meaning, len(index)) if meaning else -1
        names = list(index)
    order = identifier_order(names, cells.progress)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    codes = _codes(cells.raw, recoded(targets.astype(np.int32), ranks))
    reading = _Reading(cells, codes, odd, tuple(mapped(names.__getitem__, order.tolist(), cells.progress)))
    if odd:
        reading.notes.append(
            msg(
                "A spreadsheet has rounded long identifiers, and their last digits are lost. Export them again as text."
            )
        )
    return reading


def _codes(raw: RawColumn, targets: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.full(len(raw.filled()), -1, np.int32) if raw.codes is None else recoded(raw.codes, targets)
