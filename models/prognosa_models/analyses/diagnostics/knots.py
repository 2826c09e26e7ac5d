"""How well each continuous predictor fits as a line, and as a spline with each number of knots."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Literal

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.diagnostics.continuous import OfContinuous, common_start, in_form, method_caveat
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import InputError, Remedy, Text, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.terms import candidate_forms, starting_form
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part
from prognosa_models.stats.resampling import side_by_side
from prognosa_models.stats.splines import FEWEST_KNOTS, MOST_KNOTS

_COUNTS = (0, *range(FEWEST_KNOTS, MOST_KNOTS + 1))


class Choice(Options):
    title: str
    knots: int
    """Of the best form; 0 is linear."""
    term: Term
    """What gives that form in a recipe."""


class KnotsFacts(Options):
    recipe: Recipe
    choices: tuple[Choice, ...]


class Knots(OfContinuous):
    title = msg("How many knots?")
    help = msg("Compare a straight line with splines of 3 to 7 knots, for each continuous predictor.")
    facts = KnotsFacts

    kind: Literal["knots"] = "knots"

    def compute(self, inputs: Inputs, progress: Progress) -> Result[KnotsFacts]:
        development, columns = self.examined(inputs, part(progress, 0, 0.1))
        cohort, recipe, forms = development.candidates, development.recipe, {}
        for at, column in columns.items():
            progress(0.1)
            forms[at] = candidate_forms(Term(variable=column.name), column, cohort.rows)
            cohort = in_form(cohort, at, starting_form(forms[at]), column)
        # A form that has to be fixed is settled first, because `auto` will later make its choices beside it.
        fixed = [at for at in columns if cohort.design.varying or cohort.design.partners(at)]
        settled, rows, choices, near = cohort, {}, {}, common_start(cohort, part(progress, 0.1, 0.1))
        for done, at in enumerate(sorted(columns, key=lambda at: at not in fixed)):
            stage = part(part(progress, 0.1, 1), done / len(columns), (done + 1) / len(columns))
            column, beside = columns[at], cohort if at in fixed else settled
            variants = [in_form(beside, at, form, column) for form in forms[at].values()]
            found = side_by_side(partial(_scores, near), variants, len(cohort), stage)
            scores = dict(zip(forms[at], found, strict=True))
            if not (ranked := sorted(filter(scores.get, scores), key=lambda count: scores[count]["aic"])):
                raise InputError("No spline can be estimated for: {names}.", names=column.title).about("predictors")
            best = ranked[0]
            if at in fixed:
                settled = in_form(settled, at, forms[at][best], column)
            # Tied values can merge knots. Of two forms that end up with as many, the better is shown.
            by_knots = {len(forms[at][count].knots): count for count in reversed(ranked)}
            rows[at] = [
                (_row_id(column.name, knots), {"knots": knots, **scores[count], "best": count == best})
                for knots, count in sorted(by_knots.items())
            ]
            term = _applied(recipe.terms[at], best if at in fixed else None)
            choices[at] = Choice(title=column.title, knots=len(forms[at][best].knots), term=term)
        return Result(
            KnotsFacts(recipe=recipe, choices=tuple(choices[at] for at in columns)),
            {"forms": Numbers.of_rows([row for at in columns for row in rows[at]])},
        )

    @staticmethod
    def present(result: Result[KnotsFacts]) -> Document:
        facts = result.facts
        best = [
            with_unit(choice.title, _form_name(choice.knots) if choice.knots else msg("linear"))
            for choice in facts.choices
        ]
        text = msg("The best forms by AIC, which weighs fit against complexity: {forms}.", forms=best)
        return Document(
            Knots.title, (Paragraph(text), *method_caveat(facts.recipe, False), *_remedy(facts), _table(result))
        )


def _scores(near: Fitting | None, cohort: Cohort, progress: Progress) -> dict[str, float]:
    """Empty where the model has no estimate."""
    try:
        fitting = fit_cohort(cohort, part(progress, 0, 0.8), near=near)
    except InputError:
        return {}
    scores = {"r2": fitting.r2, "aic": fitting.aic}
    if cohort.recipe.kind != "linear":
        scores["dxy"] = 2 * fitting.concordance(part(progress, 0.8, 1)).value - 1
    return scores


def _applied(old: Term, count: int | None) -> Term:
    """With this many knots, or else chosen by AIC, and whichever of its settings still mean the same."""
    if count == 0:
        return Term(variable=old.variable, form="linear", per=old.per)
    reference = old.reference if old.form in ("spline", "auto") else None
    return Term(variable=old.variable, form="spline" if count else "auto", knots=count, reference=reference)


def _row_id(variable: str, knots: int) -> str:
    return f"{variable}={knots or 'linear'}"


def _form_name(knots: int) -> Text:
    return plural("{n} knot", "{n} knots", knots) if knots else msg("Linear")


def _remedy(facts: KnotsFacts) -> Iterator[Block]:
    recipe = facts.recipe
    for choice in facts.choices:
        recipe = recipe.with_term(choice.term)
    if recipe == facts.recipe:
        yield Paragraph(msg("The model already has these forms."))
        return
    if automatic := [choice.title for choice in facts.choices if choice.term.form == "auto"]:
        yield Paragraph(
            msg(
                "Applying sets these to “Best by AIC”, so that validation repeats the choice: {names}.", names=automatic
            )
        )
    if fixed := [choice.title for choice in facts.choices if choice.term.form != "auto"]:
        text = msg(
            "Because of an interaction or an effect that changes over time, these get a fixed form, and validation "
            "cannot allow for the choice: {names}.",
            names=fixed,
        )
        yield Paragraph(text, "warning")
    yield Remedy(msg("Apply the best"), {"terms": recipe.terms})


def _cell(row: Mapping[str, float] | None, measure: str) -> str:
    if row is None:
        return f.NOT_AVAILABLE
    return "* " * bool(row["best"]) + f.one(row["aic"]) if measure == "aic" else f.three(row[measure])


def _table(result: Result[KnotsFacts]) -> Table:
    facts, forms = result.facts, result.tables["forms"]
    found = dict(zip(forms.ids or (), forms.rows(), strict=True))
    measures = {id: name for id, name in (("r2", "R²"), ("dxy", "Dxy"), ("aic", "AIC")) if id in forms.columns}
    rows = [
        [
            choice.title if measure == "r2" else "",
            name,
            *(_cell(found.get(_row_id(choice.term.variable, knots)), measure) for knots in _COUNTS),
        ]
        for choice in facts.choices
        for measure, name in measures.items()
    ]
    notes = [msg("* The lowest AIC. Forms within 2 of it fit about as well.")]
    notes += [msg("R² is Nagelkerke's.")] * (facts.recipe.kind != "linear")
    notes += [msg("These are apparent values, not corrected for overfitting.")]
    notes += [msg("Each is judged with the other predictors whose form is being chosen at four knots.")]
    if len({choice.term.form == "auto" for choice in facts.choices}) > 1:
        notes.append(msg("Predictors in an interaction are settled first, and then held at their best form."))
    if len(forms) < len(facts.choices) * len(_COUNTS):
        notes.append(msg("A dash is a form that these data cannot support."))
    if facts.recipe.robust:
        notes.append(msg("With weights, clusters or a Fine-Gray model, the AIC is only a rough guide."))
    headings = (msg("Predictor"), msg("Measure"), *map(_form_name, _COUNTS))
    return Table.of("forms", msg("Fit of each form"), headings, rows, 2, notes)
