"""Draw a figure for print with matplotlib. It knows marks and axes, and nothing of statistics."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.figure import SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWN, CARETLEFT, CARETRIGHT

from prognosa_models.document.figures import (
    BAND_OPACITY,
    Band,
    Colour,
    Figure,
    Label,
    Line,
    Mark,
    Panel,
    Plate,
    Points,
    Ticks,
)
from prognosa_models.document.lettering import balanced, text_width
from prognosa_models.document.styling import FigureStyle

MM_PER_INCH = 25.4
_GREYS = {"ink": "#000000", "muted": "#666666", "faint": "#d9d9d9"}
_TONES = ("#000000", "#555555", "#000000", "#555555", "#999999", "#999999", "#999999", "#555555")
_DASHES = ((), (1, 1), (5, 1.2, 1, 1.2), (7, 1.5), (), (1, 1), (5, 1.2, 1, 1.2), (3, 1, 1, 1, 1, 1))
_MARKERS: dict[str, str | int] = {"circle": "o", "square": "s", "diamond": "D"}
_MARKERS |= {"left": CARETLEFT, "right": CARETRIGHT, "down": CARETDOWN}
_WIDE, _NARROW, _NARROWEST_PANEL = 180, 85, 42
# In points: what text may be reduced to so that things stand side by side.
_LEAST_SIZE = 6
# As a multiple of the size of the font.
_COMPACT_TITLE = 12
# Panels give their heights for text of this size.
_USUAL_SIZE = 8
_MM_PER_POINT = MM_PER_INCH / 72


@dataclass(frozen=True)
class Part:
    figure: Figure
    row: int
    columns: slice
    width: float


@dataclass(frozen=True)
class Layout:
    """In millimetres."""

    parts: tuple[Part, ...]
    columns: int
    width: float
    heights: tuple[float, ...]
    """Of each row of parts."""
    size: float
    """Of the text, in points. It is less than asked for where labels would otherwise collide."""

    @staticmethod
    def of(plate: Plate, style: FigureStyle) -> Layout:
        columns = min(plate.columns, len(plate.parts))
        width = plate.width or (_NARROW if columns == 1 and all(part.narrow for part in plate.parts) else _WIDE)
        parts, cell = [], 0
        for figure in plate.parts:
            # A figure whose labels are too long to be read in its share of the width takes a row of its own.
            wide = _fitting(_arranged(figure, width / columns, style.size), width / columns) < min(
                style.size, _LEAST_SIZE
            )
            span = columns if wide else 1
            row, first = divmod(cell := cell + (-cell % columns) * wide, columns)
            room, cell = width * span / columns, cell + span
            parts.append(Part(_arranged(figure, room, style.size), row, slice(first, first + span), room))
        fitting = min(_fitting(part.figure, part.width) for part in parts)
        size, heights = max(min(style.size, math.floor(10 * fitting) / 10), 1), np.zeros(parts[-1].row + 1)
        for part in parts:
            heights[part.row] = max(heights[part.row], _own_height(part, size, len(parts) > 1))
        heights *= (plate.height or heights.sum()) / heights.sum()
        return Layout(tuple(parts), columns, width, tuple(heights.tolist()), size)

    @property
    def height(self) -> float:
        return sum(self.heights)


def _fitting(figure: Figure, width: float) -> float:
    """The largest text that it takes, in points."""
    return width / _least_width(figure) / _MM_PER_POINT


def _arranged(figure: Figure, width: float, size: float) -> Figure:
    """With as many panels across as can be read, and in their compact form if that spares the text."""
    forms = figure, replace(figure, panels=tuple(map(_compact, figure.panels)))
    for across in range(min(figure.columns, max(int(width / _NARROWEST_PANEL), 1)), 0, -1):
        figure = max(
            (replace(each, columns=across) for each in forms), key=lambda each: min(_fitting(each, width), size)
        )
        if _fitting(figure, width) >= min(size, _LEAST_SIZE + 1):
            break
    return figure


def _compact(panel: Panel) -> Panel:
    own, clauses = panel.compact or panel, re.split("(?<=; )|(?<=；)", str(panel.title))
    title = "\n".join(line for clause in clauses for line in balanced(clause, _COMPACT_TITLE))
    return replace(own, x=replace(own.x, label=panel.x.label), y=replace(own.y, label=panel.y.label), title=title)


def _rows(figure: Figure) -> list[tuple[Panel, ...]]:
    return [figure.panels[at : at + figure.columns] for at in range(0, len(figure.panels), figure.columns)]


def _widest(ticks: Ticks) -> float:
    return max((text_width(line) for _, text in ticks for line in str(text).split("\n")), default=0)


def _least_width(figure: Figure) -> float:
    """As a multiple of the size of the font."""

    def inner(panel: Panel) -> float:
        lines: dict[float | None, list[tuple[float, float, float]]] = {None: []}
        for mark in (mark for mark in panel.marks if isinstance(mark, Label)):
            lines.setdefault(mark.y, []).append((panel.x.place(mark.x)[0], text_width(str(mark.text)), mark.anchor[0]))
        lines[None] += [(panel.x.place(value)[0], text_width(str(text)), 0.5) for value, text in panel.x.ticks]
        pairs = (pair for line in lines.values() for pair in pairwise(sorted(line)))
        apart = ((a[1] * (1 - a[2]) + b[1] * b[2]) / (b[0] - a[0]) for a, b in pairs if b[0] - a[0] > 0.01)
        return max(8, panel.least_width, 0.85 * _widest(((0, panel.title), (0, panel.x.label))), *apart)

    left, right = (
        max(map(_widest, sides)) for sides in zip(*((p.y.ticks, p.right) for p in figure.panels), strict=True)
    )
    panels = figure.columns * (0.9 * (left + right) + 3 + max(map(inner, figure.panels)))
    return max(panels, 4 + _widest(tuple((0, line.label) for line in figure.legend)))


def _legend_lines(figure: Figure, width: float, size: float) -> int:
    entries = [(4 + 0.9 * text_width(str(line.label))) * size * _MM_PER_POINT for line in figure.legend]
    return min(len(entries), 1) if sum(entries) < width else math.ceil(len(entries) / max(1, int(width / max(entries))))


def _height(figure: Figure, width: float, size: float) -> float:
    lines, scale = _legend_lines(figure, width, size), size / _USUAL_SIZE
    # A plot keeps its shape as it widens, where rows of text keep their spacing.
    plots = all(panel.x.line and panel.y.line for panel in figure.panels)
    own = min(max(width / _NARROW, 0.8), 1.7) if figure.narrow and plots else max(scale, 1) ** 0.5 if plots else scale
    own *= (
        min(width / figure.columns / max(panel.height for panel in figure.panels), 1)
        if plots and figure.columns > 1
        else 1
    )
    return float(own * sum(max(p.height for p in row) for row in _rows(figure)) + scale * (3 * bool(lines) + 4 * lines))


def _own_height(part: Part, size: float, lettered: bool) -> float:
    return _height(part.figure, part.width, size) + 0.7 * size * lettered


def draw(layout: Layout, style: FigureStyle) -> Canvas:
    size = (layout.width / MM_PER_INCH, layout.height / MM_PER_INCH)
    canvas = Canvas(size, layout=ConstrainedLayoutEngine(hspace=0.06, wspace=0.04), facecolor="white")
    # The bundled font has no bold face, and matplotlib's own has.
    bold: dict[str, Any] = {"size": layout.size + 2, "weight": "bold", "family": style.font or "DejaVu Sans"}
    if len(layout.parts) == 1:
        _draw_figure(canvas, layout.parts[0], layout, style, bold)
        return canvas
    grid = canvas.add_gridspec(
        len(layout.heights), layout.columns, height_ratios=layout.heights, hspace=0.01, wspace=0.01
    )
    for at, part in enumerate(layout.parts):
        place = canvas.add_subfigure(grid[part.row, part.columns])
        # Beside a much taller part it keeps its own shape.
        share = _own_height(part, layout.size, True) / max(
            _own_height(other, layout.size, True) for other in layout.parts if other.row == part.row
        )
        if share < 0.8:
            place = place.add_subfigure(place.add_gridspec(2, 1, height_ratios=(share, 1 - share))[0])
        place.suptitle(ascii_uppercase[at], x=0.01, ha="left", **bold)
        _draw_figure(place, replace(part, figure=replace(part.figure, lettered=False)), layout, style, bold)
    return canvas


def _draw_figure(
    place: Canvas | SubFigure, part: Part, layout: Layout, style: FigureStyle, bold: dict[str, Any]
) -> None:
    figure = part.figure

    def pen(colour: Colour, dashed: bool = False) -> dict[str, Any]:
        if not isinstance(colour, int):
            return {"color": _GREYS[colour], "ls": "--" if dashed else "-"}
        at = figure.colours.index(colour % len(figure.palette))
        tone = _TONES[at] if style.greyscale else figure.palette[colour % len(figure.palette)]
        return {"color": tone, "ls": "--" if dashed else (0, _DASHES[at]) if style.greyscale and figure.legend else "-"}

    rows, letters = _rows(figure), iter(ascii_uppercase * figure.lettered)
    grid = place.add_gridspec(len(rows), figure.columns, height_ratios=[max(map(_inner_height, row)) for row in rows])
    for at, panel in enumerate(figure.panels):
        _draw_axes(axes := place.add_subplot(grid[divmod(at, figure.columns)]), panel)
        if panel.x.line and (letter := next(letters, None)):
            axes.annotate(letter, (0, 1), (-2.5 * layout.size, 5), "axes fraction", "offset points", **bold)
        for layer, mark in enumerate(panel.marks):
            _draw_mark(
                axes, panel, mark, pen(mark.colour, getattr(mark, "dashed", False)), 1 + layer / len(panel.marks)
            )
    if figure.legend:
        handles = [Line2D([], [], lw=1.3, **pen(line.colour, line.dashed)) for line in figure.legend]
        across = math.ceil(len(handles) / _legend_lines(figure, part.width, layout.size))
        legend = place.legend(
            handles, ["x"] * len(handles), loc="outside upper center", ncols=across, frameon=False, columnspacing=1.2
        )
        # Given at once, a label that starts with an underscore would be left out.
        for text, line in zip(legend.get_texts(), figure.legend, strict=True):
            text.set_text(str(line.label))


def _inner_height(panel: Panel) -> float:
    return max(panel.height - (12 if panel.x.ticks or panel.x.label else 4), 4)


def _draw_axes(axes: Axes, panel: Panel) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=str(panel.x.label), ylabel=str(panel.y.label))
    # A title that is told where to stand spares matplotlib measuring every tick again.
    axes.set_title(str(panel.title), y=1)
    axes.spines[["top", "right"]].set_visible(False)
    for drawn, axis, side in ((axes.xaxis, panel.x, "bottom"), (axes.yaxis, panel.y, "left")):
        drawn.set_ticks(axis.place([value for value, _ in axis.ticks]), [str(text) for _, text in axis.ticks])
        drawn.set_tick_params(length=3 * axis.line, pad=3.5 if axis.line else 6)
        axes.spines[side].set_visible(axis.line)
    for value, text in panel.right:
        axes.annotate(str(text), (1, panel.y.place(value)[0]), (4, 0), "axes fraction", "offset points", va="center")


def _draw_mark(axes: Axes, panel: Panel, mark: Mark, pen: dict[str, Any], layer: float) -> None:
    x, y, colour = panel.x.place, panel.y.place, pen["color"]
    if isinstance(mark, Line):
        axes.plot(x(mark.x), y(mark.y), **pen, lw=0.6 if mark.thin else 1.3, zorder=layer, solid_capstyle="butt")
    elif isinstance(mark, Band):
        axes.fill_between(x(mark.x), y(mark.low), y(mark.high), color=colour, alpha=BAND_OPACITY, lw=0, zorder=layer)
    elif isinstance(mark, Points):
        marker, size = _MARKERS[mark.shape], 0.8 * mark.size
        axes.plot(x(mark.x), y(mark.y), ls="", marker=marker, color=colour, ms=size, mew=0, zorder=layer)
    elif isinstance(mark, Label):
        across = ("left", "center", "right")[round(2 * mark.anchor[0])]
        up = ("bottom", "center", "top")[round(2 * mark.anchor[1])]
        text = axes.text(x(mark.x)[0], y(mark.y)[0], str(mark.text), color=colour, ha=across, va=up, zorder=layer)
        text.set_in_layout(False)
    else:
        left, right, bottom, top = np.broadcast_arrays(x(mark.left), x(mark.right), y(mark.bottom), y(mark.top))
        corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
        axes.add_collection(PolyCollection(list(corners), color=colour, lw=0, zorder=layer), autolim=False)
