"""Builders for the panels that several analyses share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from prognosa_models.document import formats
from prognosa_models.document.axes import linear_axis, ratio_axis
from prognosa_models.document.figures import Axis, Band, Colour, Line, Mark, Panel, Points, Rectangles, segments
from prognosa_models.document.lettering import text_width
from prognosa_models.messages import Text, msg
from prognosa_models.stats.arrays import Floats

_ROW_HEIGHT = 5.6


def shortened(text: str, letters: int = 30) -> str:
    """A user's name cut in the middle to about the width of so many Latin letters."""
    room = 0.6 * letters
    if text_width(text) <= room:
        return text
    keep = max((n for n in range(1, letters) if text_width(f"{text[:n]}…{text[-n:]}") <= room), default=1)
    return f"{text[:keep]}…{text[-keep:]}"


def with_unit(title: str, unit: Text) -> Text:
    said = isinstance(unit, str) and normalize("NFKC", title).endswith(normalize("NFKC", f"({unit})"))
    return msg("{name} ({unit})", name=title, unit=unit) if unit and not said else title


def rule(x: Axis, y: Axis, *, at_x: float | None = None, at_y: float | None = None) -> Line:
    """A dashed line across the whole panel."""
    across, up = ([axis.low, axis.high] if at is None else [at, at] for axis, at in ((x, at_x), (y, at_y)))
    return Line(across, up, "muted", dashed=True, thin=True)


def bars(histogram: Mapping[str, Floats], colour: Colour = "faint") -> Rectangles:
    gap = 0.06 * (histogram["right"] - histogram["left"])
    return Rectangles(histogram["left"] + gap, histogram["right"] - gap, 0 * gap, histogram["count"], colour)


def histogram_bars(histogram: Mapping[str, Floats], y: Axis, share: float = 0.25) -> Rectangles:
    """Along the foot of a panel, the tallest reaching `share` of its height."""
    top = y.value(share * histogram["count"] / max(histogram["count"].max(), 1))
    return replace(bars(histogram), bottom=np.full(len(top), y.low), top=top)


def effect_axis(estimate: Floats, lower: Floats, upper: Floats, label: Text, ratio: bool, foot: float = 0) -> Axis:
    """Takes in no effect (1 or 0). Limits far beyond the estimates are cut off, or they would flatten the rest.
    `foot` is the share to leave free at the low end."""
    ends = (np.log(np.clip(values, 1e-6, 1e6)) if ratio else values for values in (estimate, lower, upper))
    estimate, lower, upper = (np.append(values[np.isfinite(values)], 0) for values in ends)
    reach = np.log(6) if ratio else max(np.ptp(estimate), np.median(upper) - np.median(lower))
    low = max(min(lower.min(), estimate.min()), estimate.min() - reach)
    high = min(max(upper.max(), estimate.max()), estimate.max() + reach)
    low -= foot * (high - low)
    return ratio_axis(np.exp(low), np.exp(high), label) if ratio else linear_axis(low, high, label, margin=0.05)


def effect_curve(
    curve: Mapping[str, Floats],
    histogram: Mapping[str, Floats],
    x: Axis,
    label: Text,
    ratio: bool,
    extra: Sequence[Mark] = (),
) -> tuple[Axis, tuple[Mark, ...]]:
    """The y axis and the marks of a ratio or a difference with its band, over the variable's histogram."""
    y = effect_axis(curve["estimate"], curve["lower"], curve["upper"], label, ratio, foot=0.15)
    band, line = Band(curve["value"], curve["lower"], curve["upper"]), Line(curve["value"], curve["estimate"])
    return y, (histogram_bars(histogram, y), rule(x, y, at_y=ratio * 1.0), band, line, *extra)


@dataclass(frozen=True)
class ForestRow:
    label: Text
    estimate: float
    lower: float
    upper: float


def with_arrows(panel: Panel) -> Panel:
    """In a panel of rows over an axis, an interval that runs past either end gets an arrowhead there."""
    if panel.y.line or not panel.x.line:
        return panel
    marks = [mark for mark in panel.marks if not (isinstance(mark, Points) and mark.shape in ("left", "right"))]
    for line in [mark for mark in marks if isinstance(mark, Line)]:
        x, y = np.asarray(line.x, float), np.asarray(line.y, float)
        if len(x) % 3 == 0 and np.isnan(x[2::3]).all():
            low, high = y[::3][x[::3] < panel.x.low], y[::3][x[1::3] > panel.x.high]
            marks += [Points(np.full(len(low), panel.x.low), low, line.colour, "left", 7)] * bool(len(low))
            marks += [Points(np.full(len(high), panel.x.high), high, line.colour, "right", 7)] * bool(len(high))
    return replace(panel, marks=tuple(marks))


def forest(rows: Sequence[ForestRow], label: Text, ratio: bool) -> Panel:
    estimate, lower, upper = np.array([(row.estimate, row.lower, row.upper) for row in rows]).T
    height, x = np.arange(len(rows), 0, -1.0), effect_axis(estimate, lower, upper, label, ratio)
    y = Axis(0.4, len(rows) + 0.6, ticks=tuple(zip(height, (row.label for row in rows), strict=True)), line=False)
    texts = (
        formats.interval(r.estimate, r.lower, r.upper, formats.ratio if ratio else formats.measurement) for r in rows
    )
    marks = (
        rule(x, y, at_x=ratio * 1.0),
        segments(lower, height, upper, height, 0),
        Points(estimate, height, 0, "square"),
    )
    return with_arrows(Panel(x, y, marks, 14 + _ROW_HEIGHT * len(rows), right=tuple(zip(height, texts, strict=True))))
