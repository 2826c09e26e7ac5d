"""Numbers, dates and column names as people type them."""

import re
from datetime import date
from functools import lru_cache
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data.dataset import DateOrder

# NFKC would go too far here: it turns 10² into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord(wide): ord(plain) for wide, plain in zip("−–。’\u3000\u00a0\u202f\u2009", "--.'    ", strict=True)
}
_NUMBER = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<group>[{other} '])\d{{3}}(?:(?P=group)\d{{3}})*)(?:[{point}]\d*)?"
        rf"|[{point}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for point, other in (".,", ",.")
}
_QUANTITY = re.compile(r"(?P<sign>[<>≤≥≦≧=~约]*) *(?P<number>[+-]?\d[\d.,]*) *(?P<unit>[^\d.,]*)")
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""1,234 and 1.234, whose mark may be decimal or may group thousands."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DATE = re.compile(
    r"(?:(\d{4})(\d\d)(\d\d)|(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.年 ]*(?<!\d(?=\d))(\d{1,2}|[a-z]{3,9})"
    r"(?:st|nd|rd|th)?[-/.,月 ]*(?<!\d(?=\d))(\d{1,4})[日号.]?)"
    r"(?:(?:[t:]|,? +|(?<=日))(?P<clock>\d{1,2}[:时]\d\d?(?:[:分]\d\d?(?:\.\d+)?)?)[分秒]? *(?P<half>[ap]m)?"
    r" *(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?"
)
_EPOCH = date(1970, 1, 1).toordinal()
_LAST_YEAR = 2200

_IDENTIFIER_NAME = re.compile(
    r"(?:^|[^a-z])(?:id|pid|mrn|nr|patnr|patid|u?subjid)$|^id[^a-z]|(?-i:[a-z]I[Dd])$|^name$"
    r"|(?:patient|subject|case|record|study)[ _.]?(?:id|no\.?|number)$|号$|号码|身份证|电话|姓名",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(r"(?:^|[^a-z])(?:dob|dt)(?:$|[^a-z])|date|datum|日期|时间|日$", re.IGNORECASE)


def names_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def names_date(name: str) -> bool:
    return bool(_DATE_NAME.search(name))


def narrow(text: str) -> str:
    """With ASCII in place of full-width digits, letters and marks."""
    return text if text.isascii() else text.translate(_NARROW)


def parse_number(text: str, decimal: str = ".") -> float:
    """NaN unless the whole text is one finite number."""
    match = _NUMBER[decimal].fullmatch(narrow(text))
    if not match:
        return nan
    number = float((match[0].replace(match["group"], "") if match["group"] else match[0]).replace(",", "."))
    return number if isfinite(number) else nan


def parse_quantity(text: str, decimal: str = ".") -> tuple[str, float, str] | None:
    """The sign, number and unit of a text such as `<0.01` or `18 mm`, with either decimal mark."""
    match = _QUANTITY.fullmatch(narrow(text))
    if match:
        for mark in (decimal, ".", ","):
            if isfinite(number := parse_number(match["number"], mark)):
                return match["sign"], number, match["unit"]
    return None


def is_code(text: str) -> bool:
    """Whether these digits would lose something as a number: leading zeros, or more figures than a float holds."""
    return text.isdigit() and (len(text) > 15 or (len(text) > 1 and text[0] in "0０"))


def parse_date(text: str) -> float | dict[DateOrder, float]:
    """Days since 1970-01-01, or NaN. A date such as 03/04/2020 gives its value in each order that is possible.

    A time zone is ignored, because the date at the bedside is the one that counts.
    """
    match = _DATE.fullmatch(narrow(text).lower())
    if not match:
        return nan
    days = _calendar_days(*(match.group(1, 2, 3) if match[1] else match.group(4, 5, 6)), "年" in text)
    if not match["clock"]:
        return days
    hour, minute, second, *_ = (*map(float, re.split("[:时分]", match["clock"])), 0.0)
    if hour > 24 or minute > 59 or second >= 61:
        return nan
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    time = (hour * 3600 + minute * 60 + second) / 86400
    return {order: day + time for order, day in days.items()} if isinstance(days, dict) else days + time


@lru_cache(maxsize=1 << 15)
def _calendar_days(first: str, second: str, third: str, year_first: bool) -> float | dict[DateOrder, float]:
    if year_first or (len(first) == 4 and first.isdigit()):
        return _day(first, second, third)
    if first.isalpha():
        return _day(third, first, second)
    if second.isalpha():
        return _day(third, second, first)
    orders: dict[DateOrder, float] = {
        "dmy": _day(third, second, first),
        "mdy": _day(third, first, second),
        "ymd": _day(first, second, third),
    }
    return {order: day for order, day in orders.items() if isfinite(day)} or nan


def _day(year: str, month: str, day: str) -> float:
    if len(year) not in (2, 4) or len(day) > 2:
        return nan
    named = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)]
    try:
        # Two-digit years turn at 1930, as in Excel.
        full_year = int(year) if len(year) == 4 else 1930 + (int(year) - 30) % 100
        return float(date(full_year, named[0] if named else int(month), int(day)).toordinal() - _EPOCH)
    except ValueError:
        return nan


def is_placeholder(days: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Dates that databases and spreadsheets write for "no date", such as 1900-01-01 and 9999-12-31."""
    day = np.floor(days) + _EPOCH
    stand_ins = [date(*parts).toordinal() for parts in ((1753, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 1))]
    return np.isin(day, stand_ins) | (day < date(1500, 1, 1).toordinal()) | (day > date(_LAST_YEAR, 1, 1).toordinal())


def compact_dates(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Numbers such as 20190305 as days since 1970-01-01, and NaN for the rest."""
    possible = (numbers > 1900_01_01) & (numbers < _LAST_YEAR * 10_000) & (numbers == np.floor(numbers))
    digits = np.where(possible, numbers, 1970_01_01).astype(np.int64)
    month, day = digits // 100 % 100, digits % 100
    months = ((digits // 10_000 - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    valid = possible & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    return np.where(valid, days.astype(np.int64), np.nan)


def serial_dates(numbers: NDArray[np.float64], date_1904: bool) -> NDArray[np.float64]:
    """Excel serials from 1910 to 2099 as days since 1970-01-01. A bare year and the code 9999 are not among them."""
    valid = (numbers >= 3654) & (numbers <= 73050) & (numbers != 9999)
    return np.where(valid, numbers - (24107 if date_1904 else 25569), np.nan)


def is_value(text: str) -> bool:
    """Whether the text is a number, with either decimal mark, or a date."""
    if isfinite(parse_number(text, ".")) or isfinite(parse_number(text, ",")):
        return True
    day = parse_date(text)
    return isinstance(day, dict) or isfinite(day)
