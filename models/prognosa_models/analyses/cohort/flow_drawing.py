"""Boxes and arrows: the participants run down the left, and those who leave or join stand on the right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from prognosa_models.document.figures import Axis, Label, Line, Mark, Panel, Points
from prognosa_models.document.lettering import text_width, wrap
from prognosa_models.messages import Text, tr

# Across, the unit is the width of a Chinese character when the page is at its narrowest. Down, it is a millimetre.
_PADDING, _INDENT = 0.8, 1.1
_LINE, _MARGIN, _GAP = 4.5, 2.0, 4.0


@dataclass(frozen=True)
class Entry:
    text: Text
    count: int | None = None
    depth: int = 0
    """1 is an item of a list, and 2 a remark on that item."""


Box = Sequence[Entry]


@dataclass(frozen=True)
class Link:
    """An arrow down to `box`, with a branch to or from `side` unless that is empty."""

    box: Box
    side: Box = ()
    inward: bool = False


def draw_flow(first: Box, links: Sequence[Link]) -> Panel:
    return replace(_flow(first, links, 48, 22.3, 19.3), compact=_flow(first, links, 27, 15.3, 9.8))


def _flow(first: Box, links: Sequence[Link], width: float, main_end: float, side_start: float) -> Panel:
    main = (0.3, main_end) if any(link.side for link in links) else (width / 2 - 13, width / 2 + 13)
    stem = sum(main) / 2
    marks, y = _box(first, main, 0, centred=True)
    for link in links:
        start, y = y, y - 2 * _GAP
        if link.side:
            side, bottom = _box(link.side, (side_start, width - 0.3), start - _GAP, centred=False)
            middle, y = (start - _GAP + bottom) / 2, bottom - _GAP
            head = Points(stem, middle, "ink", "left") if link.inward else Points(side_start, middle, "ink", "right")
            marks += [*side, Line([stem, side_start], [middle, middle], "ink", thin=True), head]
        marks += [Line([stem, stem], [start, y], "ink", thin=True), Points(stem, y, "ink", "down")]
        box, y = _box(link.box, main, y, centred=True)
        marks += box
    return Panel(Axis(0, width, line=False), Axis(y - 1, 1, line=False), tuple(marks), 5 - y, least_width=width)


def _box(entries: Box, edges: tuple[float, float], top: float, centred: bool) -> tuple[list[Mark], float]:
    """The marks, and where the box ends."""
    (left, right), y = edges, top - _MARGIN
    marks: list[Mark] = []
    for entry in entries:
        indent = 0 if centred else _INDENT * entry.depth
        x, room = (left + right) / 2 if centred else left + _PADDING + indent, right - left - 2 * _PADDING - indent
        lines = wrap(str(entry.text), room)
        if entry.count is not None:
            count = tr("(n = {count})", count=entry.count)
            if (centred and not entry.depth) or text_width(f"{lines[-1]} {count}") > room:
                lines.append(count)
            else:
                lines[-1] += f" {count}"
        if entry.depth == 1 and not centred:
            marks.append(Points(x - 0.7 * _INDENT, y - _LINE / 2, "ink", size=2.5))
        for line in lines:
            marks.append(Label(x, y - _LINE / 2, line, (0.5 * centred, 0.5)))
            y -= _LINE
    y -= _MARGIN
    marks.append(Line([left, right, right, left, left], [top, top, y, y, top], "ink", thin=True))
    return marks, y
