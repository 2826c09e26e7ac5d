"""Each candidate's effect alone, beside its effect in the model."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.effects.common import NOT_ESTIMABLE, Model, cautions
from prognosa_models.analyses.fit.analysis import effect_table, test_row
from prognosa_models.analyses.fit.choices import removed
from prognosa_models.analyses.fit.document import compared
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import methods
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table, indented
from prognosa_models.document.plots import shortened
from prognosa_models.messages import InputError, Text, msg, plural
from prognosa_models.modelling.effects import reported_values
from prognosa_models.modelling.pooled import fit_any
from prognosa_models.progress import Progress, part
from prognosa_models.stats.inference import LEVEL

_UNKNOWN = dict.fromkeys(("estimate", "lower", "upper", "p"), np.nan)


class Univariable(Analysis):
    title = msg("Univariable and multivariable effects")
    help = msg("Show each predictor's effect alone beside its effect in the model, on the same rows.")
    facts = FitFacts
    menu = "examine"

    kind: Literal["univariable"] = "univariable"
    model: Model

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FitFacts]:
        development = inputs.development(self.model, part(progress, 0, 0.4))
        facts, model = FitFacts.of(development), development.model
        cohort = development.candidates.with_design(facts.candidates)
        alone: list[tuple[str, Mapping[str, float]]] = []
        tests = []
        for at, term in enumerate(cohort.terms):
            stage = part(part(progress, 0.4, 0.9), at / len(cohort.terms), (at + 1) / len(cohort.terms))
            values = reported_values(term, cohort.values[at])
            try:
                fitting = fit_any(cohort.only([at]), part(stage, 0, 0.7), facts.recipe.method == "firth")
                rows = effect_table(fitting, part(stage, 0.7, 1)).rows()
                tests.append((term.variable, test_row(fitting.model.test(slice(None)))))
            except InputError:
                rows = [_UNKNOWN | {"value": value, "reference": term.reference} for value in values]
                tests.append((term.variable, {"p": np.nan}))
            for value, row in zip(values, rows, strict=True):
                kept = {name: cell for name, cell in row.items() if name not in ("partner", "partner_value", "time")}
                alone.append((views.comparison_id(term, value), kept | {"term": at + 1}))
        tables = {
            "univariable": Numbers.of_rows(alone),
            "univariable_tests": Numbers.of_rows(tests),
            "multivariable": effect_table(development.fitting, part(progress, 0.9, 1)),
            "summary": Numbers.of(["n", "dropped"], value=[len(cohort), cohort.rows_in_data - len(cohort)]),
        }
        if model.has_errors:
            tables["multivariable_tests"] = Numbers.of_rows(
                [(t.variable, test_row(model.test(model.design.columns_of(at)))) for at, t in enumerate(model.terms)]
            )
        return Result(facts, tables)

    @staticmethod
    def present(result: Result[FitFacts]) -> Document:
        facts, tables = result.facts, result.tables
        n, errors = int(tables["summary"]["n"]["value"]), "multivariable_tests" in tables
        titles = {term.variable: term.title for term in facts.candidates.terms}

        def associated(id: str) -> Text | list[str]:
            rows = zip(tables[id].ids or (), tables[id].columns["p"], strict=True)
            return [titles[name] for name, p in rows if p < LEVEL] or msg("none")

        text = msg(
            "Both columns use the same {patients}. Associated with the outcome alone (P < 0.05): {names}.",
            patients=plural("{n} patient", "{n} patients", n),
            names=associated("univariable_tests"),
        )
        blocks: list[Block] = [Paragraph(text)]
        if errors:
            names = associated("multivariable_tests")
            blocks.append(
                Paragraph(msg("Associated with the outcome, given the others (P < 0.05): {names}.", names=names))
            )
        if gone := removed(facts):
            blocks.append(Paragraph(msg("Removed from the model: {names}.", names=gone)))
        headings = (
            msg("Predictor"),
            msg("Univariable\n{effect}", effect=views.effect_heading(facts.outcome)),
            msg("P value"),
            msg("Multivariable\n{effect}", effect=views.effect_heading(facts.outcome, errors)),
            *[msg("P value")] * errors,
        )
        rows = [row[: len(headings)] for at in range(len(titles)) for row in _rows(result, at)]
        notes = [msg("A P value beside a name alone is the Wald test of the whole predictor.")] * (
            len(rows) > len(titles)
        )
        notes += [msg("A predictor's tests take in its interactions.")] * (
            errors and len(facts.design.blocks) > len(facts.design.terms)
        )
        notes += [msg("The multivariable estimates are penalised, so they have no intervals or P values.")] * (
            not errors
        )
        title = msg("Effects on {event}", event=facts.outcome.name)
        table = Table.of("effects", title, headings, rows, notes=[*notes, *methods(facts)])
        return Document(Univariable.title, (*blocks, *cautions(facts, refitted=False), table))


def _rows(result: Result[FitFacts], at: int) -> Iterator[list[Text]]:
    """One candidate's. An effect that depends on another term, or on time, has multivariable lines of its own."""
    facts, tables, term = result.facts, result.tables, result.facts.candidates.terms[at]
    kept = facts.design.position(term.variable)
    adjusted = [row for row in tables["multivariable"].rows() if row["term"] - 1 == kept]

    def cells(row: Mapping[str, float]) -> list[Text]:
        if np.isnan(row["estimate"]):
            return [NOT_ESTIMABLE, ""]
        return [views.effect_text(facts.outcome, row), f.p_value(row["p"])]

    lines: list[list[Text]] = []
    for row in (row for row in tables["univariable"].rows() if row["term"] - 1 == at):
        lines.append([views.comparison(term, row["value"]), *cells(row), "", ""])
        for other in (other for other in adjusted if other["value"] == row["value"]):
            if np.isnan(other["partner"]) and np.isnan(other["time"]):
                lines[-1][3:] = cells(other)
            else:
                lines.append([compared(facts.outcome, facts.design, other), "", "", *cells(other)])
    name = shortened(term.title)
    if len(lines) == 1 and not term.knots:
        yield [msg("{name}: {detail}", name=name, detail=lines[0][0]), *lines[0][1:]]
        return
    alone, together = (
        f.p_value(tables[id][term.variable]["p"]) if id in tables and term.variable in (tables[id].ids or ()) else ""
        for id in ("univariable_tests", "multivariable_tests")
    )
    yield [name, "", alone, "", together]
    yield from ([indented(line[0]), *line[1:]] for line in lines)
