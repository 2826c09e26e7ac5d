"""Steps that make categories."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.groups import group_codes, group_labels
from prognosa_models.data.levels import cell_key, level_position, recoded
from prognosa_models.data.steps.base import Context, Derived, OfOneColumn
from prognosa_models.data.steps.numeric import observed
from prognosa_models.messages import InputError, msg
from prognosa_models.options import Options, Shown


class Recoding(Options):
    levels: Annotated[
        tuple[str, ...],
        Field(min_length=1),
        Shown(msg("Old levels"), msg("The levels to rename or merge."), picks="level", of="column"),
    ]
    to: Annotated[str, Shown(msg("New level"), msg("Their new name; leave it empty to make them missing."))] = ""


class Recode(OfOneColumn):
    title = msg("Recode or merge levels")
    help = msg("Rename levels or merge several into one; levels that you do not list stay as they are.")

    kind: Literal["recode"] = "recode"
    column: Annotated[
        str, Shown(msg("Column"), msg("The column whose levels are recoded."), picks="column", kinds=("categorical",))
    ]
    recodes: Annotated[
        tuple[Recoding, ...], Field(min_length=1), Shown(msg("Changes"), msg("One row for each new level."))
    ]

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        column = dataset[self.column].categories()
        changes: dict[int, str] = {}
        for recoding in self.recodes:
            for level in recoding.levels:
                position = column.position(level) if context.replaying else level_position(column, level)
                if position is not None and changes.setdefault(position, recoding.to.strip()) != recoding.to.strip():
                    raise InputError("The level “{level}” is given two new names. Keep one.", level=level)
        names = [changes.get(position, level) for position, level in enumerate(column.levels)]
        levels: dict[str, tuple[int, str]] = {}
        targets = [levels.setdefault(cell_key(name), (len(levels), name))[0] if name else -1 for name in names]
        result = Column(
            self.name, "categorical", recoded(column.values, targets), tuple(name for _, name in levels.values())
        )
        description = msg(
            "{name}: {column} recoded as {levels}", name=self.name, column=self.column, levels=result.levels
        )
        return Derived((result,), description)


class Cut(OfOneColumn):
    title = msg("Cut into groups")
    help = msg("Turn numbers into groups; a value equal to a cut-point falls in the group below it.")
    sets_scale = True

    kind: Literal["cut"] = "cut"
    by: Annotated[
        Literal["values", "quantiles"],
        Shown(
            msg("Cut at"),
            msg("Cut-points of your own, or those that give groups of about equal size."),
            {"values": msg("Given values"), "quantiles": msg("Quantiles")},
        ),
    ] = "values"
    cuts: Annotated[
        tuple[float, ...],
        Shown(msg("Cut-points"), msg("From the lowest to the highest, such as 45, 60."), when=("by", ("values",))),
    ] = ()
    groups: Annotated[
        int,
        Field(ge=2, le=100),
        Shown(
            msg("Number of groups"), msg("2 cuts at the median, and 4 at the quartiles."), when=("by", ("quantiles",))
        ),
    ] = 4
    labels: Annotated[
        tuple[str, ...],
        Shown(
            msg("Group names"), msg("One for each group, lowest first; by default the ranges name them."), advanced=True
        ),
    ] = ()

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        column, cuts, notes = dataset[self.column], self.cuts, []
        if self.by == "quantiles":
            values = observed(column)
            quantiles = np.unique(np.quantile(values, np.arange(1, self.groups) / self.groups))
            cuts = tuple(quantiles[quantiles < values.max()].tolist())
            if not cuts:
                raise InputError(
                    "Too many values of “{name}” are equal to cut it at quantiles. Give cut-points.", name=self.column
                )
            if len(cuts) + 1 < self.groups:
                notes.append(msg("Many values are equal, so there are only {n} groups.", n=len(cuts) + 1))
        ranges = group_labels(cuts)
        if self.labels and not len(self.labels) == len({*map(cell_key, self.labels)} - {""}) == len(ranges):
            raise InputError("There are {n} groups. Give each a different name, or give no names.", n=len(ranges))
        result = Column(self.name, "categorical", group_codes(column.numbers(), cuts), self.labels or ranges)
        description = msg("{name}: {column} in the groups {groups}", name=self.name, column=self.column, groups=ranges)
        return Derived((result,), description, tuple(notes), self.changed(by="values", cuts=cuts))
