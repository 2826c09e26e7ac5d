"""How the baseline table is laid out."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.cohort.selection import OVERALL, group_names
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table, indented
from prognosa_models.document.lettering import balanced, text_width
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import Message, Text, msg, plural, tr
from prognosa_models.options import Options
from prognosa_models.stats.contingency import SIMULATED_TABLES
from prognosa_models.stats.group_tests import Method

Quartiles = Literal["r", "spss"]
Layout = Literal["one_line", "bare", "stacked", "narrow"]
"""How many lines a summary takes. The first that fits the page is used. A bare line leaves it to the
notes to say what its numbers are."""
UNGROUPED = "group_missing"
# In multiples of the size of the font: 700 pixels, and 16.
_PAGE, _CELL_PADDING = 54, 1.2
_NAMES_IN_A_NOTE = 12
_NOTABLE_DIFFERENCE = 0.1
_TESTS: dict[Method, Message] = {
    "welch": msg("Means are compared by Welch's t test."),
    "anova": msg("Means are compared by one-way analysis of variance, which assumes equal variances."),
    "mann_whitney": msg(
        "Variables given as medians are compared by the Mann-Whitney test, with corrections for ties and continuity."
    ),
    "kruskal_wallis": msg("Variables given as medians are compared by the Kruskal-Wallis test, corrected for ties."),
    "chi_square": msg("Categories are compared by Pearson's χ² test, without continuity correction."),
}


class Characteristic(Options):
    title: str
    unit: str
    summary: Literal["mean", "median", "count"]
    levels: tuple[str, ...]
    method: Method | None


class BaselineFacts(Options):
    """Each column's table has a row for each characteristic, followed by one for each of its levels."""

    group: str | None
    levels: tuple[str, ...]
    characteristics: tuple[Characteristic, ...]
    quartiles: Quartiles
    decimals: int | None


def baseline_document(result: Result[BaselineFacts]) -> Document:
    facts = result.facts
    layouts = {layout: _cells(result, layout) for layout in get_args(Layout)}
    widths = {layout: _width(cells) for layout, cells in layouts.items()}
    layout = next(layout for layout, width in widths.items() if width <= max(_PAGE, min(widths.values())))
    headings, *rows = layouts[layout]
    bare = layout == "bare" and any(item.summary == "median" for item in facts.characteristics)
    means = any(item.summary == "mean" for item in facts.characteristics)
    rule = msg("Other measurements are median (quartiles).") if means else msg("Measurements are median (quartiles).")
    notes = [*[rule] * bare, *_notes(result)]
    title = msg("Baseline characteristics")
    if facts.group:
        title = msg("Baseline characteristics by {group}", group=facts.group)
    return Document(title, (*_reading(result), Table.of("baseline", title, headings, rows, notes=notes)))


def _width(cells: list[list[Text]]) -> float:
    columns = ({line for cell in column for line in str(cell).split("\n")} for column in zip(*cells, strict=True))
    return sum(max(map(text_width, lines)) + _CELL_PADDING for lines in columns)


def _cells(result: Result[BaselineFacts], layout: Layout) -> list[list[Text]]:
    """The headings, then each row."""
    facts, sizes, comparison = result.facts, result.tables["groups"], result.tables.get("comparison")
    names: dict[str, Text] = {OVERALL: msg("Overall"), **group_names(facts.group, facts.levels)}
    if UNGROUPED in result.tables:
        names[UNGROUPED] = msg("Group missing")
    headings: list[Text] = [msg("Characteristic")]
    for id, name in names.items():
        lines = balanced(str(name), 10 if layout == "one_line" else 6)
        headings.append("\n".join([*lines, tr("(n = {count})", count=int(sizes[id]["n"]))]))
    if comparison:
        headings.append(msg("SMD") if len(facts.levels) == 2 else msg("Largest\nSMD"))
        headings += [msg("P value")] * ("p" in comparison.columns)
    cells, start = [headings], 0
    for at, item in enumerate(facts.characteristics):
        span = range(start, start := start + 1 + len(item.levels))
        rows = _rows(item, [[result.tables[id].at(row) for id in names] for row in span], layout, facts.decimals)
        if comparison:
            found = comparison.at(at)
            rows[0].append("∞" if found["smd"] == np.inf else f.three(found["smd"]))
            rows[0] += [f.p_value(found["p"])] if "p" in found else []
        cells += [row + [""] * (len(headings) - len(row)) for row in rows]
    return cells


def _rows(
    item: Characteristic, cells: Sequence[Sequence[Mapping[str, float]]], layout: Layout, decimals: int | None
) -> list[list[Text]]:
    name, columns = with_unit(item.title, item.unit), cells[0]
    rows: list[list[Text]] = [[name, *[""] * len(columns)]]
    if item.summary == "count":
        rows[0][0] = msg("{name}, n (%)", name=name) if layout == "one_line" else name
        rows += [[indented(level), *map(_count, row)] for level, row in zip(item.levels, cells[1:], strict=True)]
    else:
        places = _places(item, columns[0]) if decimals is None else decimals
        numbers = [{key: f.decimals(value, places) for key, value in cell.items()} for cell in columns]

        def row(label: Text, template: str) -> list[Text]:
            texts = (
                template.format_map(cell) if cell["median"] != f.NOT_AVAILABLE else cell["median"] for cell in numbers
            )
            return [label if layout in ("one_line", "bare") else indented(label), *texts]

        if layout in ("one_line", "bare") and item.summary == "mean":
            rows = [row(msg("{name}, mean (SD)", name=name), "{mean} ({sd})")]
        elif layout in ("one_line", "bare"):
            label = name if layout == "bare" else msg("{name}, median (quartiles)", name=name)
            rows = [row(label, "{median} ({lower_quartile}, {upper_quartile})")]
        elif item.summary == "mean":
            rows.append(row(msg("Mean (SD)"), "{mean} ({sd})"))
        elif layout == "stacked":
            rows += [row(msg("Median"), "{median}"), row(msg("Quartiles"), "{lower_quartile}, {upper_quartile}")]
        else:
            rows += [row(msg("Median"), "{median}"), row(msg("Lower quartile"), "{lower_quartile}")]
            rows.append(row(msg("Upper quartile"), "{upper_quartile}"))
    if columns[0]["missing"]:
        rows.append([indented(msg("Missing")), *(f.count(cell["missing"]) for cell in columns)])
    return rows


def _count(cell: Mapping[str, float]) -> str:
    if math.isnan(cell["share"]):
        return f.NOT_AVAILABLE
    return f"{f.count(cell['count'])} ({f.percent(cell['share']).removesuffix('%')})"


def _places(item: Characteristic, overall: Mapping[str, float]) -> int:
    """Two significant digits of the spread, and at least one decimal unless the spread is in the hundreds."""
    spread = overall["upper_quartile"] - overall["lower_quartile"] if item.summary == "median" else 0
    spread = next((value for value in (spread, overall["sd"], abs(overall["median"])) if value > 0), 1)
    places = 0 if spread >= 100 else max(1 - math.floor(math.log10(spread)), 1)
    if item.summary == "median" and (low := overall["lower_quartile"]) > 0 and low % 1:
        # The lower quartile of a skewed marker may be far smaller than its spread.
        places = max(places, 1 - math.floor(math.log10(low)))
    return min(places, 8)


def _reading(result: Result[BaselineFacts]) -> list[Block]:
    facts, sizes = result.facts, result.tables["groups"]
    patients = plural("{n} patient", "{n} patients", int(sizes[OVERALL]["n"]))
    blocks: list[Block] = [Paragraph(msg("The table describes {patients}.", patients=patients))]
    if comparison := result.tables.get("comparison"):
        smd = comparison.columns["smd"]
        order = np.argsort(-smd, stable=True)
        names = [facts.characteristics[at].title for at in order if smd[at] > _NOTABLE_DIFFERENCE]
        if names:
            text = msg(
                "The table describes {patients} in {count} groups. The standardised difference is above 0.1 for these "
                "variables, largest first: {names}. That suggests imbalance, though it often arises by chance where "
                "groups are small or many.",
                patients=patients,
                count=len(facts.levels),
                names=names,
            )
            blocks = [Paragraph(text)]
        elif not np.isnan(smd).any():
            text = msg(
                "The table describes {patients} in {count} groups. No standardised difference is above 0.1, so the "
                "groups are alike in these variables.",
                patients=patients,
                count=len(facts.levels),
            )
            blocks = [Paragraph(text)]
    elif facts.group:
        blocks.append(Paragraph(msg("“{name}” has only one level, so nothing is compared.", name=facts.group)))
    if UNGROUPED in result.tables:
        text = msg(
            "{name} is missing for {patients}. They have a column of their own and count in the overall column, but "
            "not in the comparisons.",
            name=facts.group,
            patients=plural("{n} patient", "{n} patients", int(sizes[UNGROUPED]["n"])),
        )
        blocks.append(Paragraph(text, "warning"))
    return blocks


def _notes(result: Result[BaselineFacts]) -> list[Text]:
    facts = result.facts
    summaries = {item.summary for item in facts.characteristics}
    notes: list[Text] = []
    if "count" in summaries:
        notes.append(msg("Categories are n (%), as a percentage of those with a value."))
    if "mean" in summaries:
        notes.append(msg("SD is the standard deviation."))
    if "median" in summaries:
        notes.append(
            msg("Quartiles are the 25th and 75th percentiles, interpolated as in SPSS.")
            if facts.quartiles == "spss"
            else msg("Quartiles are the 25th and 75th percentiles, interpolated as in R.")
        )
    if not (comparison := result.tables.get("comparison")):
        return notes
    notes.append(
        msg(
            "SMD is the absolute standardised mean difference: from means and standard deviations for all continuous "
            "variables, and by Yang and Dalton's method for categories."
        )
    )
    if len(facts.levels) > 2:
        notes.append(msg("The largest SMD between any two groups is shown."))
    if np.isinf(comparison.columns["smd"]).any():
        notes.append(msg("∞ means that two groups have no value in common."))
    if any(np.isnan(comparison.columns.get(name, 0)).any() for name in ("smd", "p")):
        notes.append(msg("A dash stands where a group has too few values, or the values do not vary."))
    if "p" in comparison.columns:
        notes.append(msg("P values are two-sided, leave out missing values and are not adjusted for multiple tests."))
        methods = {item.method for item in facts.characteristics}
        notes += [note for method, note in _TESTS.items() if method in methods]
        for method in ("mann_whitney_exact", "fisher", "fisher_simulated"):
            names = [item.title for item in facts.characteristics if item.method == method]
            # A message cuts a long list short, and every variable's test must be named.
            notes += [_special(method, names[at:][:_NAMES_IN_A_NOTE]) for at in range(0, len(names), _NAMES_IN_A_NOTE)]
    return notes


def _special(method: str, names: list[str]) -> Message:
    if method == "mann_whitney_exact":
        return msg("The exact Mann-Whitney test is used for: {names}.", names=names)
    if method == "fisher":
        return msg("Fisher's exact test is used where an expected count is below 5: {names}.", names=names)
    return msg(
        "Fisher's test, estimated from {count} random tables (standard error at most 0.002), is used where an "
        "expected count is below 5 and the table is large: {names}.",
        count=SIMULATED_TABLES,
        names=names,
    )
