"""How figures are printed, and the user's changes to them. None of it touches a number."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from prognosa_models.document.axes import linear_axis, log_axis
from prognosa_models.document.figures import Axis, Band, Figure, Label, Line, Mark, Panel, Points, Rectangles
from prognosa_models.document.plots import with_arrows
from prognosa_models.messages import InputError, msg, render
from prognosa_models.options import Options, Shown

_WIDTHS = {"single": 85.0, "one_and_a_half": 140.0, "double": 180.0}
_OWN = msg("Empty keeps the program's own.")


class FigureStyle(Options):
    """For every figure of a project."""

    format: Annotated[
        Literal["tiff", "png", "pdf", "svg"],
        Shown(
            msg("Format"),
            msg("Most journals take TIFF or PDF. PDF and SVG stay sharp at any size."),
            {kind: kind.upper() for kind in ("tiff", "png", "pdf", "svg")},
        ),
    ] = "tiff"
    dpi: Annotated[
        int,
        Field(ge=72, le=1200),
        Shown(msg("Resolution (dpi)"), msg("Journals ask for 300 to 1,200."), when=("format", ("tiff", "png"))),
    ] = 600
    font: Annotated[
        str | None,
        Shown(
            msg("Font"),
            msg("Characters that it lacks, such as Chinese ones, come from Noto Sans SC."),
            picks="font",
            none=msg("Noto Sans SC"),
        ),
    ] = None
    size: Annotated[
        float, Field(ge=5, le=18), Shown(msg("Text size (pt)"), msg("Journals ask for 7 to 12 points."))
    ] = 8
    greyscale: Annotated[bool, Shown(msg("Greyscale"), msg("Lines are then told apart by their dashes."))] = False


class Sized(Options):
    title: Annotated[str, Shown(msg("Title"), msg("The caption, which is set as text below the figure."))] = ""
    column: Annotated[
        Literal["single", "one_and_a_half", "double"] | None,
        Shown(
            msg("Width"),
            msg("The columns of a journal's page that it spans."),
            {
                "single": msg("Single column (85 mm)"),
                "one_and_a_half": msg("One and a half (140 mm)"),
                "double": msg("Double column (180 mm)"),
            },
            none=msg("Automatic, or as typed"),
        ),
    ] = None
    width: Annotated[
        Annotated[float, Field(ge=30, le=400)] | None,
        Shown(msg("Width (mm)"), msg("From 30 to 400."), when=("column", (None,)), none=msg("Automatic")),
    ] = None
    height: Annotated[
        Annotated[float, Field(ge=20, le=600)] | None,
        Shown(msg("Height (mm)"), msg("From 20 to 600."), none=msg("Automatic")),
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse_unused()
        return self

    @property
    def millimetres(self) -> float | None:
        return _WIDTHS[self.column] if self.column else self.width


_Range = Annotated[tuple[float, ...], Field(max_length=2)]
_RANGE_HELP = msg("The lowest and the highest value, as the axis writes them, such as 0, 50.")


class PanelEdit(Options):
    number: Annotated[int, Field(ge=1)] = 1
    of: str = ""
    """What `identity` said of the panel. With it the edit follows its panel, and never lands on another."""
    title: Annotated[str, Shown(msg("Panel title"), _OWN)] = ""
    x_label: Annotated[str, Shown(msg("X label"), _OWN)] = ""
    x_range: Annotated[_Range, Shown(msg("X range"), _RANGE_HELP)] = ()
    y_label: Annotated[str, Shown(msg("Y label"), _OWN)] = ""
    y_range: Annotated[_Range, Shown(msg("Y range"), _RANGE_HELP)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in ("x_range", "y_range"):
            if (ends := getattr(self, name)) and not (
                len(ends) == 2 and 1e-9 * abs(ends[1]) + 1e-30 < ends[1] - ends[0] < 1e30
            ):
                raise InputError("Give two numbers, the lower first.").about(name)
        return self

    def position(self, identities: Sequence[str]) -> int | None:
        alike = [at for at, identity in enumerate(identities) if self.of in ("", identity)]
        return self.number - 1 if self.number - 1 in alike else alike[0] if self.of and len(alike) == 1 else None


class Changes(Sized):
    letters: Annotated[bool, Shown(msg("Letter the panels"), msg("A, B, C and so on."))] = False
    colours: dict[int, Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]] = Field(default_factory=dict)
    """By their number in the palette, from 1."""
    panels: tuple[PanelEdit, ...] = ()


def identity(panel: Panel) -> str:
    """Of a panel that was made in English: what it shows, whatever the numbers in its title."""
    title = re.sub(r"P\b[^;]*", "", render(panel.title, "en")).strip("; ")
    return " | ".join(filter(None, (render(panel.x.label, "en"), render(panel.y.label, "en"), title)))


def changed(figure: Figure, changes: Changes, identities: Sequence[str]) -> Figure:
    """A range that its axis cannot take, as after a change of the model, is passed over."""
    panels = [*figure.panels]
    for edit in changes.panels:
        if (at := edit.position(identities)) is None:
            continue
        old = panels[at]
        # Panels above one another that share their axis, such as the numbers at risk, keep sharing it.
        sharing = {
            other: panel
            for other, panel in enumerate(panels if figure.columns == 1 else ())
            if (panel.x.low, panel.x.high) == (old.x.low, old.x.high) and not panel.x.style
        }
        ticks = {value for value, _ in old.x.ticks}
        pinned = any(_stands_at(mark, ticks) for panel in sharing.values() for mark in panel.marks)
        x, y = _axis(old.x, edit.x_label, edit.x_range, pinned), _axis(old.y, edit.y_label, edit.y_range)
        gone = ticks - {value for value, _ in x.ticks}
        for other, panel in sharing.items():
            own = tuple((value, "") for value, _ in x.ticks) if panel.x.ticks else ()
            left = replace(panel, marks=tuple(mark for mark in panel.marks if not _stands_at(mark, gone)))
            panels[other] = _moved(left, replace(panel.x, low=x.low, high=x.high, ticks=own), panel.y)
        panels[at] = replace(_moved(old, x, y), title=edit.title or old.title)
    palette = tuple(changes.colours.get(number, own) for number, own in enumerate(figure.palette, 1))
    return replace(
        figure, title=changes.title or figure.title, panels=tuple(panels), palette=palette, lettered=changes.letters
    )


def takes(axis: Axis, ends: tuple[float, ...]) -> bool:
    return axis.style is not None and not (axis.log and ends[0] <= 0)


def meant_as_fractions(panel: Panel, side: Literal["x", "y"], ends: tuple[float, ...]) -> bool:
    """Whether a range on an axis of percentages stays within 1%, where the panel has nothing to show."""

    def values(mark: Mark) -> tuple[ArrayLike, ...]:
        if isinstance(mark, Rectangles):
            return (np.add(mark.left, mark.right) / 2,) if side == "x" else (mark.top,)
        if isinstance(mark, Band):
            return (mark.x,) if side == "x" else (mark.low, mark.high)
        return (getattr(mark, side),) if isinstance(mark, Line | Points) else ()

    drawn = (100 * np.asarray(each, float) for mark in panel.marks for each in values(mark))
    axis = panel.x if side == "x" else panel.y
    return axis.percent and ends[1] <= 1 and not any(((ends[0] < each) & (each <= ends[1])).any() for each in drawn)


def _stands_at(mark: Mark, ticks: set[float]) -> bool:
    return isinstance(mark, Label) and mark.x in ticks


def _axis(axis: Axis, label: str, ends: tuple[float, ...], pinned: bool = False) -> Axis:
    """Ticks are `pinned` where numbers stand under them. They then stay, and so does the room for those numbers."""
    if ends and axis.style and takes(axis, ends):
        low, high = (end / (100 if axis.percent else 1) for end in ends)
        kept = tuple(tick for tick in axis.ticks if low <= tick[0] <= high)
        ticks = (log_axis(low, high, "") if axis.log else linear_axis(low, high, "", axis.style, 0)).ticks
        share = 0.02
        if pinned:
            share = max(share, 1.1 * axis.place(axis.ticks[0][0])[0])
            clear = (tick for tick in ticks if all(abs(tick[0] - own) > 0.12 * (high - low) for own, _ in kept))
            ticks = kept if len(kept) > 1 else tuple(sorted((*kept, *clear), key=lambda tick: tick[0]))
        elif axis.low <= low and high <= axis.high and len(kept) >= 4:
            ticks = kept
        margin = share * (high - low) * (not axis.log)
        axis = replace(axis, low=low - margin, high=high + margin, ticks=ticks)
    return replace(axis, label=label or axis.label)


def _moved(panel: Panel, x: Axis, y: Axis) -> Panel:
    """Rules go on reaching across, what stands at an edge stays there, and words that are now outside go."""

    def spans(values: object, axis: Axis) -> bool:
        return np.array_equal(np.asarray(values), [axis.low, axis.high])

    def moved(mark: Mark) -> Mark:
        if isinstance(mark, Line) and spans(mark.x, panel.x) and not np.ptp(np.asarray(mark.y)):
            return replace(mark, x=[x.low, x.high])
        if isinstance(mark, Line) and spans(mark.y, panel.y) and not np.ptp(np.asarray(mark.x)):
            return replace(mark, y=[y.low, y.high])
        if isinstance(mark, Rectangles) and panel.y.low and (np.asarray(mark.bottom) == panel.y.low).all():
            return replace(mark, bottom=y.value(panel.y.place(mark.bottom)), top=y.value(panel.y.place(mark.top)))
        if isinstance(mark, Rectangles) and np.all(
            np.equal(mark.left, panel.x.low) & np.equal(mark.right, panel.x.high)
        ):
            return replace(mark, left=np.full(np.shape(mark.left), x.low), right=np.full(np.shape(mark.right), x.high))
        if isinstance(mark, Label) and mark.x == panel.x.low:
            return replace(mark, x=x.low)
        return mark

    def inside(mark: Mark) -> bool:
        return not isinstance(mark, Label) or all(
            new.low <= at <= new.high or not old.low <= at <= old.high
            for at, old, new in ((mark.x, panel.x, x), (mark.y, panel.y, y))
        )

    return with_arrows(replace(panel, x=x, y=y, marks=tuple(filter(inside, map(moved, panel.marks)))))
