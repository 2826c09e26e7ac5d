"""Builders for the panels that several analyses share."""

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.document import formats
from prognosa_models.document.axes import ratio_axis
from prognosa_models.document.figures import Axis, Band, Line, Mark, Panel, Points, Rectangles, segments
from prognosa_models.messages import Text, msg
from prognosa_models.stats.arrays import Floats

_ROW_HEIGHT = 5.6


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def shortened(text: str, width: int = 30) -> str:
    """A user's name cut to fit an axis. A Chinese character counts as two."""
    if _width(text) <= width:
        return text
    keep = max(n for n in range(1, width) if _width(text[:n] + text[-n:]) < width)
    return f"{text[:keep]}…{text[-keep:]}"


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(text, max(1, width * len(text) // max(_width(text), 1))))


def with_unit(title: str, unit: Text) -> Text:
    return msg("{name} ({unit})", name=title, unit=unit) if unit else title


def rule(x: Axis, y: Axis, *, at_x: float | None = None, at_y: float | None = None) -> Line:
    """A dashed line across the whole panel."""
    across, up = ([axis.low, axis.high] if at is None else [at, at] for axis, at in ((x, at_x), (y, at_y)))
    return Line(across, up, "muted", dashed=True, thin=True)


def histogram_bars(histogram: Mapping[str, Floats], y: Axis, share: float = 0.25) -> Rectangles:
    """Along the foot of a panel, the tallest reaching `share` of its height."""
    gap = 0.06 * (histogram["right"] - histogram["left"])
    top = y.value(share * histogram["count"] / max(histogram["count"].max(), 1))
    return Rectangles(histogram["left"] + gap, histogram["right"] - gap, np.full(len(top), y.low), top)


def ratio_curve(
    curve: Mapping[str, Floats], histogram: Mapping[str, Floats], x: Axis, label: Text, extra: Sequence[Mark] = ()
) -> tuple[Axis, tuple[Mark, ...]]:
    """The y axis and the marks of a ratio with its band, over the variable's histogram."""
    estimate = curve["estimate"]
    # A band that flares in a thin tail is cut off, or it would flatten the curve.
    low, high = max(curve["lower"].min(), estimate.min() / 4), min(curve["upper"].max(), estimate.max() * 4)
    low, high = max(low, 1e-6), min(high, 1e6)
    y = ratio_axis(low / (high / low) ** 0.15, high, label)
    band, line = Band(curve["value"], curve["lower"], curve["upper"]), Line(curve["value"], estimate)
    return y, (histogram_bars(histogram, y), rule(x, y, at_y=1), band, line, *extra)


@dataclass(frozen=True)
class ForestRow:
    label: Text
    estimate: float
    lower: float
    upper: float


def forest(rows: Sequence[ForestRow], label: Text) -> Panel:
    estimate, lower, upper = np.array([(row.estimate, row.lower, row.upper) for row in rows]).T
    height = np.arange(len(rows), 0, -1.0)
    x = ratio_axis(
        max(np.nanmin(lower), np.nanmin(estimate) / 10), min(np.nanmax(upper), np.nanmax(estimate) * 10), label
    )
    y = Axis(0.4, len(rows) + 0.6, ticks=tuple(zip(height, (row.label for row in rows), strict=True)), line=False)
    texts = (formats.interval(row.estimate, row.lower, row.upper, formats.ratio) for row in rows)
    marks = (rule(x, y, at_x=1), segments(lower, height, upper, height, 0), Points(estimate, height, 0, "square"))
    return Panel(x, y, marks, 14 + _ROW_HEIGHT * len(rows), right=tuple(zip(height, texts, strict=True)))
