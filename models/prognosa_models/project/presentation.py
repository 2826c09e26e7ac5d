"""The parts of a plan that say how results are handed in. Changing them outdates nothing."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field

from prognosa_models.document.styling import Changes, FigureStyle, Sized
from prognosa_models.messages import msg
from prognosa_models.options import Options, Shown, Written

Place = Literal["main", "supplement", "omit"]
_ANALYSIS = Shown(msg("Analysis"), msg("The analysis whose result it is part of."), picks="analysis")


class Exhibit(Options):
    """A table or a figure of a result."""

    analysis: Annotated[str, _ANALYSIS]
    id: str

    @property
    def key(self) -> tuple[str, str]:
        return self.analysis, self.id


class FigureEdit(Changes, Exhibit):
    pass


class Combined(Sized):
    parts: Annotated[tuple[Exhibit, ...], Field(min_length=2, max_length=12)]
    columns: Annotated[
        int, Field(ge=1, le=4), Shown(msg("Across"), msg("How many panels stand side by side: 1 to 4."))
    ] = 2


class Figures(Options):
    style: FigureStyle = Field(default_factory=FigureStyle)
    edits: tuple[FigureEdit, ...] = ()
    combined: tuple[Combined, ...] = ()

    def edit_of(self, analysis: str, id: str) -> FigureEdit:
        return next((each for each in self.edits if each.key == (analysis, id)), FigureEdit(analysis=analysis, id=id))

    def with_edit(self, edit: FigureEdit) -> Self:
        others = (each for each in self.edits if each.key != edit.key)
        return self.changed(edits=(*others, *[edit] * (edit != FigureEdit(analysis=edit.analysis, id=edit.id))))

    def only(self, analyses: Collection[str]) -> Self:
        left = ((each, tuple(part for part in each.parts if part.analysis in analyses)) for each in self.combined)
        return self.changed(
            edits=tuple(each for each in self.edits if each.analysis in analyses),
            combined=tuple(each.changed(parts=parts) for each, parts in left if len(parts) > 1),
        )


class Placement(Exhibit):
    kind: Literal["table", "figure"]
    place: Place


class Report(Options):
    title: Annotated[str, Shown(msg("Title"), msg("Of the paper."), none=msg("From the analyses"))] = ""
    language: Written = None
    checklist: Annotated[
        bool,
        Shown(
            msg("TRIPOD+AI checklist"), msg("Adds the checklist, and the points for you to check, as the last pages.")
        ),
    ] = True
    analyses: Annotated[tuple[str, ...] | None, _ANALYSIS] = None
    """In order. None is the usual ones, in the order of a paper."""
    left_out: Annotated[tuple[str, ...] | None, _ANALYSIS] = None
    """With it, the usual analyses that neither list names are taken as well."""
    places: tuple[Placement, ...] = ()
    """Where they are not the usual ones."""

    def only(self, analyses: Collection[str]) -> Self:
        kept = self.analyses and tuple(name for name in self.analyses if name in analyses)
        return self.changed(
            analyses=kept or None,
            left_out=self.left_out and tuple(name for name in self.left_out if name in analyses),
            places=tuple(each for each in self.places if each.analysis in analyses),
        )
