"""What a fit shows of its imputations: how much was missing, what was drawn, and the complete cases beside it."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.document import formats as f
from prognosa_models.document.axes import share_axis
from prognosa_models.document.blocks import Block, Heading, Paragraph, Table, advice
from prognosa_models.document.figures import Axis, Figure, Line, Mark, Panel, Rectangles
from prognosa_models.document.plots import bars, shortened
from prognosa_models.messages import Remedy, Text, msg, plural
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import histogram, plotted_range
from prognosa_models.modelling.terms import FixedTerm

_MOST_NAMED, _MOST_IMPUTATIONS = 8, 200


def imputation_tables(development: Development) -> dict[str, Numbers]:
    cohort, tables, rows = development.candidates, {}, []
    assert cohort.gaps
    for at, (term, values) in enumerate(zip(cohort.terms, cohort.values, strict=True)):
        if (drawn := cohort.gaps.draws.get(term.variable)) is None:
            continue
        known = values[~cohort.gaps.lacking[term.variable]]
        means = {} if term.levels else {"observed_mean": known.mean(), "imputed_mean": drawn.mean()}
        rows.append((term.variable, {"term": at + 1, "missing": drawn.shape[1], **means}))
        if term.levels:
            edges = np.arange(len(term.levels) + 1) - 0.5
        else:
            bins = histogram(known, *plotted_range(term, known))
            width = (bins["right"][0] - bins["left"][0]) * (1 + (len(bins["left"]) > 15))
            edges = np.arange(bins["left"][0], bins["right"][-1] + 0.9 * width, width)
        observed, imputed = (np.histogram(each, edges)[0] / each.size for each in (known, drawn))
        tables[f"imputed:{term.variable}"] = Numbers.of(
            left=edges[:-1], right=edges[1:], observed=observed, imputed=imputed
        )
    return {"imputed": Numbers.of_rows(rows), **tables}


def imputation_reading(result: Result[FitFacts]) -> Iterator[Block]:
    summary, count = result.tables["summary"].values(), result.facts.recipe.imputations
    yield Paragraph(
        msg(
            "{patients} ({share}) lacked a predictor. The results are pooled over {count} imputations, and hold if "
            "the values that are known explain which are missing.",
            patients=plural("{n} patient", "{n} patients", int(summary["imputed"])),
            share=f.percent(summary["imputed"] / summary["n"]),
            count=count,
        )
    )
    # White, Royston and Wood (2011): as many imputations as the percentage of missing information.
    worst = np.nanmax(np.append(0, result.tables["coefficients"].columns.get("missing_information", 0)))
    if 100 * worst > 1.5 * count:
        wanted = min(10 * int(np.ceil(10 * worst)), _MOST_IMPUTATIONS)
        text = msg(
            "Up to {share} of the information is missing, so the results still depend on the seed.",
            share=f.percent(worst),
        )
        yield Paragraph(text, "warning")
        yield Remedy(msg("Use {count} imputations", count=wanted), {"imputations": wanted})


def imputation_blocks(result: Result[FitFacts], labels: list[list[Text]]) -> Iterator[Block]:
    """`labels` name the lines of the table of effects."""
    facts, tables, n = result.facts, result.tables, result.tables["summary"]["n"]["value"]
    yield Heading(msg("Missing values"))
    if complete := tables.get("complete_cases"):
        pooled, used = tables[views.EFFECT_TABLES[facts.outcome.kind]], n - tables["summary"]["imputed"]["value"]
        rows = (
            [
                *label,
                *(views.effect_text(facts.outcome, row) for row in both),
                f.percent(both[0]["missing_information"]),
            ]
            for label, *both in zip(labels, pooled.rows(), complete.rows(), strict=True)
        )
        headings = (
            msg("Predictor"),
            msg("Comparison"),
            msg("Imputed (n = {count})", count=int(n)),
            msg("Complete cases (n = {count})", count=int(used)),
            msg("Missing information"),
        )
        title = msg("{effect} with and without imputation", effect=views.effect_heading(facts.outcome))
        notes: list[Text] = [msg("Both have the same terms and knots.")]
        notes += [msg("The estimates of the complete cases are not shrunk.")] * facts.recipe.shrinkage
        yield Table.of("complete_cases", title, headings, rows, 2, notes)
    elif "tests" in tables:
        yield Paragraph(msg("The complete cases alone are too few to fit this model."))
    terms = [facts.candidates.terms[int(row["term"]) - 1] for row in tables["imputed"].rows()]
    panels = tuple(_panel(term, tables[f"imputed:{term.variable}"]) for term in terms)
    notes = [
        msg("Grey bars are the observed values, and the imputed ones of all imputations are in colour."),
        advice(msg("They may differ where patients with missing values differ, but should be plausible.")),
    ]
    yield Figure(
        "imputed", msg("Observed and imputed values"), panels, min(len(panels), 2), tuple(notes), len(panels) == 1
    )
    counts = (
        (
            term.title,
            f.count(row["missing"]),
            f.percent(row["missing"] / n),
            *(f.significant(row.get(name, np.nan), 3) for name in ("observed_mean", "imputed_mean")),
        )
        for term, row in zip(terms, tables["imputed"].rows(), strict=True)
    )
    names = (msg("Predictor"), msg("Missing"), "%", msg("Observed mean"), msg("Imputed mean"))
    yield Table.of("imputed", msg("Imputed values"), names, counts)


def _panel(term: FixedTerm, table: Numbers) -> Panel:
    left, right, observed, imputed = (table.columns[name] for name in ("left", "right", "observed", "imputed"))
    y = share_axis(0, min(1.1 * max(observed.max(), imputed.max()), 1), msg("Share of the values"))
    marks: tuple[Mark, ...]
    if term.levels:
        room = 40 // len(term.levels)
        names = [shortened(level, room) for level in term.levels] if len(term.levels) <= _MOST_NAMED else []
        x = Axis(left[0], right[-1], shortened(term.title), tuple(enumerate(names)))
        marks = (
            Rectangles(left + 0.15, left + 0.5, 0 * left, observed),
            Rectangles(left + 0.5, right - 0.15, 0 * left, imputed, 0),
        )
    else:
        x = views.value_axis(term, left[0], right[-1])
        outline = Line(np.repeat(np.append(left, right[-1]), 2), np.pad(np.repeat(imputed, 2), 1))
        marks = (bars({"left": left, "right": right, "count": observed}), outline)
    return Panel(x, y, marks, 48)
