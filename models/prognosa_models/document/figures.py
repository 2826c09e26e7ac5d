"""A figure is data: panels, axes and a few kinds of mark. The renderers know nothing else."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from prognosa_models.document.formats import Format
from prognosa_models.messages import Text
from prognosa_models.stats.arrays import Floats

Colour = int | Literal["ink", "muted", "faint"]
"""A position in the figure's palette, or a grey that follows the theme."""

# Okabe and Ito's colours, which stay distinct under colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a7b00", "#7f7f7f")
BAND_OPACITY = 0.18


@dataclass(frozen=True, eq=False)
class Line:
    """NaN breaks the line."""

    x: ArrayLike
    y: ArrayLike
    colour: Colour = 0
    dashed: bool = False
    thin: bool = False
    label: Text = ""
    """Its entry in the legend."""


@dataclass(frozen=True, eq=False)
class Band:
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: Colour = 0


@dataclass(frozen=True, eq=False)
class Points:
    x: ArrayLike
    y: ArrayLike
    colour: Colour = 0
    shape: Literal["circle", "square", "diamond", "left", "right", "down"] = "circle"
    """A direction is an arrowhead with its tip at the point."""
    size: float = 5
    """In typographic points."""


@dataclass(frozen=True, eq=False)
class Rectangles:
    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike
    colour: Colour = "faint"


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: Text
    anchor: tuple[float, float] = (0.5, 0.5)
    """The point of the text that stands at (x, y): 0, 0.5 or 1 from its left, and from its bottom."""
    colour: Colour = "ink"


Mark = Line | Band | Points | Rectangles | Label
Ticks = tuple[tuple[float, Text], ...]


def segments(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, colour: Colour, thin: bool = False) -> Line:
    """Separate straight strokes, as one broken line."""
    a, b, c, d, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    return Line(np.stack([a, c, gap], -1).ravel(), np.stack([b, d, gap], -1).ravel(), colour, thin=thin)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    label: Text = ""
    ticks: Ticks = ()
    log: bool = False
    line: bool = True
    style: Format | None = None
    """How a tick is written. Only an axis that has one can be given another range."""
    percent: bool = False

    def place(self, values: ArrayLike) -> Floats:
        """Positions from 0 to 1 along the axis. Renderers draw these, so neither needs a log mode of its own."""
        scale = np.log if self.log else np.asarray
        with np.errstate(divide="ignore"):
            low, high, scaled = scale(self.low), scale(self.high), scale(np.array(values, float, ndmin=1))
        placed: Floats = np.clip((scaled - low) / (high - low), -20, 20)
        return placed

    def value(self, position: ArrayLike) -> Floats:
        """The inverse of `place`."""
        share = np.asarray(position, float)
        return np.asarray(
            self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        )


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    height: float = 58
    """In millimetres, with its axes."""
    title: Text = ""
    right: Ticks = ()
    """Labels down the right side, at values of y."""
    least_width: float = 0
    """What its drawing needs beyond room for its labels, as a multiple of the size of the font."""
    compact: Panel | None = None
    """The same drawn for one journal column, which is printed where this one would need smaller text."""


@dataclass(frozen=True)
class Figure:
    id: str
    title: Text
    panels: tuple[Panel, ...]
    columns: int = 1
    notes: tuple[Text, ...] = ()
    narrow: bool = False
    """One journal column wide instead of two."""
    palette: tuple[str, ...] = PALETTE
    lettered: bool = False

    @property
    def legend(self) -> tuple[Line, ...]:
        lines = (mark for panel in self.panels for mark in panel.marks if isinstance(mark, Line) and mark.label)
        return tuple({str(line.label): line for line in lines}.values())

    @property
    def colours(self) -> list[int]:
        """The positions in the palette that it uses."""
        used = (mark.colour for panel in self.panels for mark in panel.marks)
        return sorted({colour % len(self.palette) for colour in used if isinstance(colour, int)})


@dataclass(frozen=True)
class Plate:
    """What is printed as one figure: a figure alone, or several as lettered parts."""

    parts: tuple[Figure, ...]
    columns: int = 1
    width: float | None = None
    height: float | None = None
    """In millimetres. None leaves it to the figures."""
