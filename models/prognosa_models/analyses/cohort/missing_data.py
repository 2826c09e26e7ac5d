"""How much is missing, in which variables, and which go missing together."""

from typing import Annotated, Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.cohort.selection import DATA, chosen_columns
from prognosa_models.data.dataset import Column
from prognosa_models.document import formats as f
from prognosa_models.document.axes import share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Axis, Figure, Panel, Rectangles
from prognosa_models.document.plots import shortened
from prognosa_models.messages import Text, concerning, msg, plural
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Indices

_MOST_PATTERNS, _MOST_BARS = 10, 30


class MissingFacts(Options):
    titles: tuple[str, ...]
    patterns: tuple[tuple[str, ...], ...]
    """The titles of the variables that each pattern lacks."""


class MissingData(Analysis):
    title = msg("Missing data")
    help = msg("Count the missing values of each variable, and see which variables are missing together.")
    facts = MissingFacts

    kind: Literal["missing_data"] = "missing_data"
    data: Annotated[str, DATA]
    variables: Annotated[
        tuple[str, ...], Shown(msg("Variables"), msg("Choose none to include them all."), picks="column", of="data")
    ] = ()

    def _columns(self, inputs: Inputs, progress: Progress) -> list[Column]:
        data = inputs.dataset(self.data, progress)
        with concerning("variables"):
            columns = chosen_columns(data, self.variables or [*data.columns])
            for column in columns:
                column.require_decided()
        return columns

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        columns = self._columns(inputs, progress)
        return [msg("Rows: {n}. Variables: {count}.", n=len(columns[0].values), count=len(columns))]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[MissingFacts]:
        columns = self._columns(inputs, part(progress, 0, 0.3))
        rows, missing = len(columns[0].values), np.zeros(len(columns))
        # One bit for each incomplete variable, renumbered in the same order before the bits run out.
        pattern: Indices = np.zeros(rows, np.intp)
        for at, column in enumerate(columns):
            progress(0.3 + 0.6 * at / len(columns))
            missing[at] = np.count_nonzero(column.missing)
            if missing[at]:
                if pattern.max() >= 2**61:
                    pattern = np.unique(pattern, return_inverse=True)[1]
                pattern = 2 * pattern + column.missing
        progress(0.9)
        codes, counts = np.unique(pattern, return_counts=True)
        lacking, complete = [], 0
        if not any(column.missing[pattern.argmin()] for column in columns):
            complete = counts[0]
        commonest = np.argsort(-counts, stable=True)[:_MOST_PATTERNS]
        for code in codes[commonest]:
            progress(0.95)
            example = (pattern == code).argmax()
            lacking.append([column for column in columns if column.missing[example]])
        summary = {"rows": rows, "complete": complete, "incomplete": rows - complete, "patterns": len(codes)}
        names = [", ".join(column.name for column in found) for found in lacking]
        patterns = Numbers.of(rows=counts[commonest], share=counts[commonest] / rows, variables=[*map(len, lacking)])
        tables = {
            "summary": Numbers.of_values(summary),
            "variables": Numbers.of(
                [column.name for column in columns], present=rows - missing, missing=missing, share=missing / rows
            ),
            "patterns": Numbers(patterns.columns, labels=names),
        }
        titles = tuple(tuple(column.title for column in found) for found in lacking)
        return Result(MissingFacts(titles=tuple(column.title for column in columns), patterns=titles), tables)

    @staticmethod
    def present(result: Result[MissingFacts]) -> Document:
        facts, variables = result.facts, result.tables["variables"]
        rows, complete = (int(result.tables["summary"][id]["value"]) for id in ("rows", "complete"))
        share = variables.columns["share"]
        worst = np.argsort(-share, stable=True)[: np.count_nonzero(share)]
        cells = (
            (title, f.count(row["present"]), f.count(row["missing"]), f.percent(row["share"]))
            for title, row in zip(facts.titles, variables.rows(), strict=True)
        )
        headings = (msg("Variable"), msg("With a value"), msg("Missing"), msg("Share missing"))
        table = Table.of("variables", msg("Missing values by variable"), headings, cells)
        if not len(worst):
            text = msg("No value of these variables is missing in any of the {n} rows.", n=rows)
            return Document(MissingData.title, (Paragraph(text), table))
        text = msg(
            "{complete} of the {n} rows ({share}) are complete. Values are missing in {count} of the {total} "
            "variables, most often in {name} ({most}).",
            complete=complete,
            n=rows,
            share=f.percent(complete / rows),
            count=len(worst),
            total=len(share),
            name=facts.titles[worst[0]],
            most=f.percent(share[worst[0]]),
        )
        blocks: list[Block] = [Paragraph(text)]
        if complete < 0.9 * rows:
            text = msg(
                "A model with all these variables would leave out {share} of the rows. That loses precision, and "
                "can bias the results if those patients differ from the rest.",
                share=f.percent(1 - complete / rows),
            )
            blocks.append(Paragraph(text, "warning"))
        return Document(MissingData.title, (*blocks, _bars(result, worst), table, _patterns(result)))


def _bars(result: Result[MissingFacts], worst: Indices) -> Figure:
    shown = worst[:_MOST_BARS]
    share, missing = (result.tables["variables"].columns[name][shown] for name in ("share", "missing"))
    height = np.arange(len(shown), 0, -1.0)
    names = (shortened(result.facts.titles[at]) for at in shown)
    texts = (
        msg("{count} ({share})", count=f.count(n), share=f.percent(s)) for n, s in zip(missing, share, strict=True)
    )
    panel = Panel(
        share_axis(0, min(1.05 * share[0], 1), msg("Share missing"), margin=0),
        Axis(0.4, len(shown) + 0.6, ticks=tuple(zip(height, names, strict=True)), line=False),
        (Rectangles(0 * share, share, height - 0.33, height + 0.33, 0),),
        15 + 5.6 * len(shown),
        right=tuple(zip(height, texts, strict=True)),
    )
    note = msg("Only the {count} variables with the most missing values are drawn.", count=_MOST_BARS)
    return Figure("missing", msg("Variables with missing values"), (panel,), notes=(note,) * (len(worst) > _MOST_BARS))


def _patterns(result: Result[MissingFacts]) -> Table:
    patterns, summary = result.tables["patterns"], result.tables["summary"]
    cells: list[list[Text]] = [
        [
            msg("{names}", names=names) if names else msg("None (complete rows)"),
            f.count(row["variables"]),
            f.count(row["rows"]),
            f.percent(row["share"]),
        ]
        for names, row in zip(result.facts.patterns, patterns.rows(), strict=True)
    ]
    if others := int(summary["patterns"]["value"]) - len(patterns):
        rest = summary["rows"]["value"] - patterns.columns["rows"].sum()
        name = plural("{n} other pattern", "{n} other patterns", others)
        cells.append([name, "", f.count(rest), f.percent(rest / summary["rows"]["value"])])
    headings = (msg("Missing together"), msg("Variables"), msg("Rows"), msg("Share of rows"))
    return Table.of("patterns", msg("Commonest patterns of missing values"), headings, cells)
