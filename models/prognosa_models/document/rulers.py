"""Horizontal rulers whose labels never overlap: what a nomogram is drawn with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from prognosa_models.document.figures import Axis, Colour, Label, Line, Mark, Panel, segments
from prognosa_models.document.lettering import balanced, text_width
from prognosa_models.messages import Text

# The size of the font as a share of a ruler's length, where that is shortest: in a window of the smallest size.
_EM = 0.027
_GAP = 0.014
# For one journal column: the same share, and the width of the names as a multiple of the size of the font.
_COMPACT_EM, _COMPACT_NAME = 0.054, 7.5
# In millimetres.
_LINE, _TICK, _SPACE = 4.0, 1.1, 4.2


@dataclass(frozen=True)
class Tick:
    position: float
    """From 0 to 1."""
    text: str
    rank: float
    """Lower ranks get their place first."""
    required: bool = False
    """Where there is no room it moves to another line, and is not left out."""
    value: float = 0
    em: float = _EM

    @property
    def span(self) -> tuple[float, float]:
        """A long label at either end is shifted inwards."""
        width = text_width(self.text) * self.em
        left = min(max(self.position - width / 2, -0.03), 1.03 - width)
        return left, left + width


@dataclass(frozen=True)
class Ruler:
    name: Text
    """Empty where it continues the one above."""
    ends: tuple[float, float]
    ticks: tuple[Tick, ...]
    minor: tuple[float, ...] = ()
    colour: Colour = "ink"
    apart: bool = False
    """Whether it starts a new part of the figure."""


def placed(ticks: Sequence[Tick]) -> list[tuple[Tick, int]]:
    """The ticks that get a label, each with its line: 0 is above the ruler, and 1, 2 and so on are below it."""
    found: list[tuple[Tick, int]] = []

    def free(tick: Tick, line: int) -> bool:
        left, right = tick.span
        return all(left > other.span[1] + _GAP or right < other.span[0] - _GAP for other, at in found if at == line)

    # Even the shortest ruler shows its outermost round values, or its direction and reach could not be told.
    by_position = sorted((tick for tick in ticks if tick.rank <= 2), key=lambda tick: tick.position)
    outermost = by_position[:1] + by_position[-1:] if len(ticks) and ticks[0].value != ticks[-1].value else []
    for tick in sorted(ticks, key=lambda tick: (tick not in outermost, tick.rank, tick.position)):
        if tick.required or len(found) == 1:
            found.append((tick, next(line for line in count() if free(tick, line))))
        elif free(tick, 0) and all(abs(tick.position - other.position) > _GAP for other, _ in found):
            found.append((tick, 0))
    return found


def ruler_panel(rulers: Sequence[Ruler]) -> Panel:
    compact = [
        replace(
            ruler,
            name="\n".join(balanced(str(ruler.name), _COMPACT_NAME)),
            ticks=tuple(replace(tick, em=_COMPACT_EM) for tick in ruler.ticks),
        )
        for ruler in rulers
    ]
    return replace(_panel(rulers), compact=_panel(compact))


def _panel(rulers: Sequence[Ruler]) -> Panel:
    marks: list[Mark] = []
    names, y = [], 0.0
    for ruler in rulers:
        labels = placed(ruler.ticks)
        y -= _LINE + _TICK + (_SPACE if ruler.name else 2) + _SPACE * ruler.apart
        y -= (overhang := _LINE / 2 * max(str(ruler.name).count("\n") - 1, 0))
        names.append((y, ruler.name))
        marks.append(Line(ruler.ends, [y, y], ruler.colour, thin=ruler.colour == "ink"))
        if ruler.minor:
            marks.append(segments(ruler.minor, y, ruler.minor, y + _TICK / 2, ruler.colour, thin=True))
        if labels:
            across, ends = (
                [tick.position for tick, _ in labels],
                [y - _TICK if line else y + _TICK for _, line in labels],
            )
            marks.append(segments(across, y, across, ends, ruler.colour, thin=True))
        for tick, line in labels:
            height = y - _TICK - _LINE * (line - 0.5) if line else y + _TICK + _LINE / 2
            marks.append(Label(sum(tick.span) / 2, height, tick.text))
        y -= max(overhang, _LINE * max((line for _, line in labels), default=0))
    x, up = Axis(-0.04, 1.04, line=False), Axis(y - _SPACE, -_SPACE / 2, ticks=tuple(names), line=False)
    return Panel(x, up, tuple(marks), height=_SPACE - y + 2)
