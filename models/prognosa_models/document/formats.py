"""The one way in which numbers become text, for the screen, the clipboard and files alike."""

import math
import re
from collections.abc import Callable, Sequence

from prognosa_models.messages import Text, msg, render

Format = Callable[[float], str]
NOT_AVAILABLE = "–"


def decimals(value: float, places: int) -> str:
    if not math.isfinite(value):
        return NOT_AVAILABLE
    # Halves go up, as on paper: the nudge carries them past both binary rounding and rounding to even. Adding 0.0
    # turns a rounded −0.000 into 0.000.
    return f"{round(value * (1 + 1e-14), places) + 0.0:.{places}f}"


def one(value: float) -> str:
    return decimals(value, 1)


def two(value: float) -> str:
    return decimals(value, 2)


def three(value: float) -> str:
    return decimals(value, 3)


def significant(value: float, digits: int = 4) -> str:
    if not math.isfinite(value) or not value:
        return decimals(value, 0)
    magnitude = math.floor(math.log10(abs(value)))
    return decimals(value, max(digits - 1 - magnitude, 0)) if -7 < magnitude < 9 else f"{value:.{digits - 1}e}"


def measurement(value: float) -> str:
    """In the outcome's own unit, whose size is unknown."""
    return significant(value, 3)


def plain(value: float) -> str:
    """A value of a variable, without trailing zeros."""
    return render(float(value)) if math.isfinite(value) else NOT_AVAILABLE


def positions(values: Sequence[float]) -> list[str]:
    """Such as knots, in prose: to four digits of their range, and at least three of their own."""

    def places(value: float, digits: int) -> int:
        return digits - 1 - math.floor(math.log10(abs(value))) if value else 0

    shared = max(places(max(values) - min(values), 4), 0)
    return [_among_words(plain(round(value, max(shared, places(value, 3))))) for value in values]


def at_level(name: Text, level: str) -> str:
    """A level such as ">60" brings its own operator."""
    return f"{name} {level}" if level.startswith(("<", ">", "≤", "≥")) else f"{name} = {level}"


def column_name(id: str) -> str:
    """In "size=>50" the two signs would read as "at least"."""
    return re.sub("=(?=[<>≤≥])", " ", id)


def count(value: float) -> str:
    return f"{round(value):,}" if math.isfinite(value) else NOT_AVAILABLE


def ratio(value: float) -> str:
    """Two decimals, or more where two would make it 1.00 or 0.00."""
    if value < 0.1:
        return significant(value, 2) if value >= 1e-4 else "<0.0001"
    if value >= 100:
        return decimals(value, 0) if value < 1e4 else ">10000"
    return decimals(value, 3 if 0.0005 <= abs(value - 1) < 0.005 else 2)


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else three(value)


def p_statement(value: float) -> str:
    """What follows the letter P."""
    text = p_value(value)
    return f"{text[0]} {text[1:]}" if text[0] in "<>" else f"= {text}"


def percent(share: float) -> str:
    if not math.isfinite(share):
        return NOT_AVAILABLE
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{one(100 * share)}%"


def _among_words(number: str) -> str:
    """With a true minus, which cannot be read as a dash. A number alone keeps the hyphen that spreadsheets need."""
    return number.replace("-", "−")


def limits(lower: float, upper: float, style: Format) -> Text:
    if math.isnan(lower) and math.isnan(upper):
        return NOT_AVAILABLE
    return msg("{lower} to {upper}", lower=_among_words(style(lower)), upper=_among_words(style(upper)))


def interval(estimate: float, lower: float, upper: float, style: Format) -> Text:
    if math.isnan(estimate) or (math.isnan(lower) and math.isnan(upper)):
        return style(estimate)
    return msg("{estimate} ({limits})", estimate=_among_words(style(estimate)), limits=limits(lower, upper, style))
