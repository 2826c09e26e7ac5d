"""The table of baseline characteristics, overall and by group."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.cohort.baseline_document import (
    UNGROUPED,
    BaselineFacts,
    Characteristic,
    Quartiles,
    baseline_document,
)
from prognosa_models.analyses.cohort.selection import DATA, OVERALL, chosen_columns, group_id, grouping
from prognosa_models.data.dataset import Column
from prognosa_models.document.blocks import Document
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.contingency import compare_counts
from prognosa_models.stats.group_tests import (
    Comparison,
    compare_means,
    compare_ranks,
    mean_difference,
    moments,
    share_difference,
)

_MOST_GROUPS, _MOST_LEVELS = 12, 100
_KINDS = ("continuous", "categorical")
Rows = list[tuple[str, dict[str, float]]]


class BaselineTable(Analysis):
    title = msg("Baseline table")
    help = msg("Summarise the patients' characteristics, overall and by group: the usual Table 1.")
    facts = BaselineFacts

    kind: Literal["baseline_table"] = "baseline_table"
    data: Annotated[str, DATA]
    group: Annotated[
        str | None,
        Shown(msg("Group by"), msg("Each level gets a column."), picks="column", of="data", kinds=("categorical",)),
    ] = None
    variables: Annotated[
        tuple[str, ...],
        Shown(
            msg("Variables"),
            msg("Choose none to include every continuous and categorical variable."),
            picks="column",
            of="data",
            kinds=_KINDS,
        ),
    ] = ()
    summary: Annotated[
        Literal["mean", "median"],
        Shown(
            msg("Continuous variables"),
            msg("The median suits any distribution; the mean suits one that is roughly symmetric."),
            {"median": msg("Median (quartiles)"), "mean": msg("Mean (SD)")},
        ),
    ] = "median"
    exceptions: Annotated[
        tuple[str, ...],
        Shown(
            msg("Exceptions"),
            msg("These continuous variables get the other summary."),
            picks="column",
            of="data",
            kinds=("continuous",),
        ),
    ] = ()
    tests: Annotated[
        bool,
        Shown(
            msg("P values"),
            msg("Test for differences between the groups. Reporting guidelines advise against this in a Table 1."),
        ),
    ] = False
    quartiles: Annotated[
        Quartiles,
        Shown(
            msg("Quartiles"),
            msg("Programs interpolate quartiles differently, which shows in small groups."),
            {"r": msg("As in R and Excel"), "spss": msg("As in SPSS")},
            advanced=True,
        ),
    ] = "r"
    decimals: Annotated[
        Annotated[int, Field(ge=0, le=6)] | None,
        Shown(
            msg("Decimal places"),
            msg("For continuous variables. Left empty, they follow each variable's scale."),
            advanced=True,
            none=msg("Automatic"),
        ),
    ] = None

    def _selection(self, inputs: Inputs, progress: Progress) -> tuple[list[Column], Column | None, set[str]]:
        """The variables, the groups, and the names of the exceptions."""
        data = inputs.dataset(self.data, progress)
        group = grouping(data, self.group, _MOST_GROUPS) if self.group else None
        if self.tests and not group:
            raise InputError("P values compare groups. Choose a variable to group by.").about("tests")
        with concerning("variables"):
            columns = chosen_columns(data, self.variables) or [c for c in data.columns.values() if c.kind in _KINDS]
            columns = [column for column in columns if not group or column.name != group.name]
            if not columns:
                raise InputError("There is no continuous or categorical variable to describe.")
            for column in columns:
                progress(1)
                column.require_decided()
                if column.kind not in _KINDS:
                    raise InputError("“{name}” is neither continuous nor categorical.", name=column.name)
                if len(column.levels) > _MOST_LEVELS and (count := np.count_nonzero(column.counts())) > _MOST_LEVELS:
                    raise InputError(
                        "“{name}” has {count} levels, and the table can show {limit}. Merge levels, or tick only the "
                        "other variables.",
                        name=column.name,
                        count=count,
                        limit=_MOST_LEVELS,
                    )
        with concerning("exceptions"):
            exceptions = {data[name].name for name in self.exceptions}
            if stray := sorted(exceptions - {column.name for column in columns if column.kind == "continuous"}):
                raise InputError("“{name}” is not one of the table's continuous variables.", name=stray[0])
        return columns, group, exceptions

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        columns, _, _ = self._selection(inputs, progress)
        return [msg("Rows: {n}. Variables: {count}.", n=len(columns[0].values), count=len(columns))]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[BaselineFacts]:
        columns, group, exceptions = self._selection(inputs, part(progress, 0, 0.2))
        members: dict[str, Indices] = {OVERALL: np.arange(len(columns[0].values))}
        levels = {group.levels[at]: at for at in np.flatnonzero(group.counts())} if group else {}
        if group:
            members |= {group_id(level): np.flatnonzero(group.values == at) for level, at in levels.items()}
            if group.missing.any():
                members[UNGROUPED] = np.flatnonzero(group.missing)
        compared = [group_id(level) for level in levels]
        summaries: dict[str, Rows] = {id: [] for id in members}
        characteristics, comparisons = [], []
        for at, column in enumerate(columns):
            stage = part(progress, 0.2 + 0.8 * at / len(columns), 0.2 + 0.8 * (at + 1) / len(columns))
            by_mean = (self.summary == "mean") != (column.name in exceptions)
            present = np.flatnonzero(column.counts()) if column.coded else np.zeros(0, np.intp)
            shown = [column.levels[level] for level in present]
            found: dict[str, NDArray[Any]] = {}
            for id, rows in members.items():
                stage(0)
                values = column.values[rows]
                if column.coded:
                    found[id] = np.bincount(values + 1, minlength=len(column.levels) + 1)[present + 1]
                    summaries[id] += _of_counts(column.name, shown, found[id], len(rows))
                else:
                    found[id] = np.sort(values[~np.isnan(values)])
                    summaries[id].append((column.name, _of_numbers(found[id], len(rows), self.quartiles)))
            differences, test = self._compare(column, [found[id] for id in compared], by_mean, stage)
            row = {"smd": np.max(differences), "mean_smd": np.mean(differences)}
            if self.tests:
                row |= {name: getattr(test, name, np.nan) for name in ("statistic", "df", "p")}
            comparisons.append((column.name, row))
            characteristics.append(
                Characteristic(
                    title=column.title,
                    unit=column.unit,
                    summary="count" if column.coded else "mean" if by_mean else "median",
                    levels=tuple(shown),
                    method=test.method if test else None,
                )
            )
        tables = {"groups": Numbers.of([*members], n=[len(rows) for rows in members.values()])}
        tables |= {id: Numbers.of_rows(rows) for id, rows in summaries.items()}
        if len(levels) > 1:
            tables["comparison"] = Numbers.of_rows(comparisons)
        facts = BaselineFacts(
            group=group.title if group else None,
            levels=tuple(levels),
            characteristics=tuple(characteristics),
            quartiles=self.quartiles,
            decimals=self.decimals,
        )
        return Result(facts, tables)

    def _compare(
        self, column: Column, groups: list[NDArray[Any]], by_mean: bool, progress: Progress
    ) -> tuple[list[float], Comparison | None]:
        """The standardised difference of each pair, and the test, from each group's counts or sorted values.

        Where a group has no value there is neither: they would be taken for a comparison of all the groups.
        """
        if len(groups) < 2 or not all(group.sum() if column.coded else len(group) for group in groups):
            return [np.nan], None
        if column.coded:
            differences = [share_difference(*pair) for pair in combinations(groups, 2)]
            return differences, compare_counts(np.array(groups), progress) if self.tests else None
        differences = [mean_difference(*pair) for pair in combinations(map(moments, groups), 2)]
        if not self.tests:
            return differences, None
        return differences, compare_means(groups) if by_mean else compare_ranks(groups, progress)

    @staticmethod
    def present(result: Result[BaselineFacts]) -> Document:
        return baseline_document(result)


def _of_counts(name: str, levels: Sequence[str], counts: Indices, rows: int) -> Rows:
    known = int(counts.sum())
    by_level: Rows = [
        (f"{name}={level}", {"count": count, "share": count / known if known else np.nan})
        for level, count in zip(levels, counts.tolist(), strict=True)
    ]
    return [(name, {"n": known, "missing": rows - known}), *by_level]


def _of_numbers(sample: Floats, rows: int, quartiles: Quartiles) -> dict[str, float]:
    values = [np.nan] * 7
    if len(sample):
        mean, variance = moments(sample)
        spread = np.quantile(sample, [0, 0.25, 0.5, 0.75, 1], method="weibull" if quartiles == "spss" else "linear")
        values = [mean, np.sqrt(variance), *spread]
    names = ("mean", "sd", "minimum", "lower_quartile", "median", "upper_quartile", "maximum")
    return {"n": len(sample), "missing": rows - len(sample), **dict(zip(names, values, strict=True))}
