"""The variables and groups that a description is about."""

from collections.abc import Sequence

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.messages import InputError, concerning, msg
from prognosa_models.options import Shown

DATA = Shown(msg("Data"), msg("The data set to describe."), picks="data")
OVERALL = "overall"


def group_id(level: str) -> str:
    return f"group:{level}"


def group_names(title: str | None, levels: Sequence[str]) -> dict[str, str]:
    """By id. Codes such as 0 and 1 say nothing without their variable."""
    coded = all(level.isdigit() for level in levels)
    return {group_id(level): f"{title} = {level}" if coded else level for level in levels}


def chosen_columns(data: Dataset, names: Sequence[str]) -> list[Column]:
    """Each once, in the order given."""
    return list({column.name: column for column in (data[name] for name in names)}.values())


def grouping(data: Dataset, name: str, most: int) -> Column:
    """The column with codes and levels, of which at most so many have rows."""
    with concerning("group"):
        column = data[name]
        column.require_decided()
        count = len(np.unique(column.values[~column.missing]))
        if not count:
            raise InputError("“{name}” is missing in every row.", name=column.name)
        if count > most:
            raise InputError(
                "“{name}” has {count} different values, and at most {limit} groups can be shown. "
                "Cut it into groups or merge levels first.",
                name=column.name,
                count=count,
                limit=most,
            )
        return column.categories()
