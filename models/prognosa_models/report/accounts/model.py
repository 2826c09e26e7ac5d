"""How a model was made, and what it found."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.fit.choices import removed
from prognosa_models.analyses.fit.facts import DynamicFacts, FitFacts
from prognosa_models.analyses.fit.reading import roles_of
from prognosa_models.analyses.sharing.model_file import built_from, predicted
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, Text, msg, plural
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe
from prognosa_models.modelling.model_file import ModelFile
from prognosa_models.modelling.recipe import METHODS, PENALISED, CoxRecipe
from prognosa_models.report.accounts.cohort import events, patients, rows
from prognosa_models.report.sentences import Sentence, account_of, finding, method
from prognosa_models.stats.inference import LEVEL

_BASELINES = {
    "smooth": msg(
        "One Cox supermodel was fitted to the stacked rows, with a baseline hazard that changed smoothly with the "
        "landmark."
    ),
    "stratified": msg("One Cox supermodel was fitted to the stacked rows, with a baseline hazard for each landmark."),
    "separate": msg("A separate Cox model was fitted at each landmark."),
}


def _said(text: Text, *cites: str, items: str = "12c") -> Sentence:
    return method("model", text, *cites, items=items)


def from_file(name: str, file: ModelFile) -> Iterator[Sentence]:
    text = msg("The existing model “{name}” was read from its model file, and used unchanged.", name=file.title or name)
    yield _said(text, items="12g")
    yield _said(msg("It gives: {names}.", names=predicted(file)), items="15")
    yield _said(built_from(file), items="16")
    yield from _forms(file.design)


def development(name: str, result: Result[FitFacts]) -> Iterator[Sentence]:
    facts, summary = result.facts, result.tables["summary"].values()
    if facts.dynamic:
        yield from _dynamic(name, facts, facts.dynamic, summary)
        return
    recipe, cox = facts.recipe, isinstance(facts.recipe, CoxRecipe)
    names = {"name": name, "event": facts.outcome.name, "data": recipe.data}
    opening = {
        "cox": msg(
            "The model “{name}” was a Cox proportional hazards model for the time to {event}, fitted to “{data}”.",
            **names,
        ),
        "logistic": msg("The model “{name}” was a logistic regression for {event}, fitted to “{data}”.", **names),
        "linear": msg("The model “{name}” was a linear regression for {event}, fitted to “{data}”.", **names),
    }
    yield _said(opening[recipe.kind], *["cox"] * cox, items="8a 12a 12c 15")
    if isinstance(recipe, CoxRecipe):
        yield _said(msg("Tied times were handled by {method}'s method.", method=recipe.ties.capitalize()), recipe.ties)
    if isinstance(recipe, CoxRecipe) and recipe.censored_values:
        yield _said(
            msg(
                "These values of {name} counted as censoring: {values}.",
                name=facts.outcome.event,
                values=Every(recipe.censored_values),
            ),
            items="8a",
        )
    yield from _forms(facts.candidates)
    if automatic := [
        term.title for term, own in zip(facts.candidates.terms, recipe.terms, strict=True) if own.form == "auto"
    ]:
        yield _said(
            msg(
                "For {names}, that form had the lowest AIC among a straight line and splines of 3 to 7 knots.",
                names=Every(automatic),
            ),
            "akaike",
            items="12b",
        )
    yield from _estimation(facts, summary)
    yield from (_said(text, items="12d" if "cluster" in recipe.roles else "") for text in roles_of(facts))
    if summary["dropped"]:
        text = msg(
            "We left out {rows} ({share}) with a missing value, and used the other {patients}.",
            rows=rows(summary["dropped"]),
            share=f.percent(summary["dropped"] / summary["rows_in_data"]),
            patients=rows(summary["n"]),
        )
    else:
        text = msg("None of the {rows} lacked a value of the model's variables.", rows=rows(summary["n"]))
    yield _said(text, items="11")


def _forms(design: Design) -> Iterator[Sentence]:
    yield _said(msg("The predictors were {names}.", names=Every(term.title for term in design.terms)), items="9a")
    if curved := [term for term in design.terms if term.knots]:
        knots = Every(msg("{name} (knots at {knots})", name=term.title, knots=Every(term.knots)) for term in curved)
        yield _said(msg("Restricted cubic splines were used for {names}.", names=knots), "splines", items="12b")
    if linear := [term.title for term in design.terms if term.form == "linear"]:
        yield _said(msg("A linear effect was assumed for {names}.", names=Every(linear)), items="12b")
    if cut := [
        msg("{name} (cut at {cuts})", name=term.title, cuts=Every(term.cuts)) for term in design.terms if term.cuts
    ]:
        yield _said(msg("We grouped {names}.", names=Every(cut)), items="12b")
    if coded := [term for term in design.terms if term.form == "categorical"]:
        each = Every(
            msg("{name} (reference {level})", name=term.title, level=term.levels[int(term.reference)]) for term in coded
        )
        yield _said(msg("We treated {names} as categorical.", names=each), items="12b")
    if pairs := [block.title for block in design.blocks if len(block.terms) == 2]:
        yield _said(msg("The interactions were {names}.", names=Every(pairs)))
    if design.varying:
        text = msg(
            "The log hazard ratio of {names} was a restricted cubic spline of time, with knots at {knots}.",
            names=Every(design.terms[at].title for at in design.varying),
            knots=Every(design.time_knots),
        )
        yield _said(text, "therneau")


def _estimation(facts: FitFacts, summary: dict[str, float]) -> Iterator[Sentence]:
    recipe = facts.recipe
    if recipe.method == "likelihood":
        yield _said(msg("All predictors were kept, without selection."))
    elif recipe.method == "firth":
        yield _said(
            msg("All predictors were kept, and estimated with Firth's correction and profile-likelihood limits."),
            "firth",
        )
    elif recipe.method == "backward":
        yield _said(
            msg("Whole terms were removed by backward elimination, for as long as that lowered the AIC."), "akaike"
        )
    if recipe.method in PENALISED:
        text = msg(
            "The coefficients were penalised ({method}, λ = {penalty}), with the columns of each term as one group.",
            method=METHODS[recipe.method],
            penalty=f.significant(summary["penalty"], 3),
        )
        yield _said(text, recipe.method, *["group_lasso"] * (recipe.method == "lasso"))
        rules = {
            "best": msg(
                "The penalty had the lowest deviance in {folds}-fold cross-validation (seed {seed}).",
                folds=recipe.folds,
                seed=str(recipe.seed),
            ),
            "one_se": msg(
                "The penalty was the largest within one standard error of the best in {folds}-fold cross-validation "
                "(seed {seed}).",
                folds=recipe.folds,
                seed=str(recipe.seed),
            ),
            "given": msg("The penalty was set by the authors."),
        }
        yield _said(rules[recipe.penalty_rule])
    if recipe.forced:
        yield _said(msg("We always kept {names}.", names=Every(recipe.forced)))
    if recipe.shrinkage:
        text = msg(
            "The coefficients were multiplied by {factor}, the mean calibration slope in {count} bootstrap resamples "
            "(seed {seed}), and the baseline was estimated again.",
            factor=f.three(summary["shrinkage"]),
            count=recipe.resamples,
            seed=str(recipe.seed),
        )
        yield _said(text, "harrell")


def _dynamic(name: str, facts: FitFacts, dynamic: DynamicFacts, summary: dict[str, float]) -> Iterator[Sentence]:
    recipe, outcome = dynamic.recipe, facts.outcome
    if isinstance(recipe, LandmarkRecipe):
        landmarks, window = recipe.grid()
        text = msg(
            "The model “{name}” was a landmark model for {event} within the next {window}, at {count} landmarks from "
            "{first} to {last}.",
            name=name,
            event=outcome.name,
            window=outcome.duration(window),
            count=len(landmarks),
            first=landmarks[0],
            last=outcome.duration(landmarks[-1]),
        )
        yield _said(text, "landmark", items="8a 12a 12c 15")
        yield _said(
            msg(
                "Each landmark took the patients still under follow-up, with their latest values at or before it, and "
                "censored them at the end of the window."
            ),
            items="9b",
        )
        if age := recipe.measurements.max_age:
            lasting = recipe.measurements.lasting
            yield _said(
                msg(
                    "A patient whose latest value was more than {age} old was left out of that landmark.",
                    age=outcome.duration(age),
                ),
                items="11",
            )
            yield from [_said(msg("That limit did not apply to {names}.", names=Every(lasting)))] * bool(lasting)
        yield _said(_BASELINES[recipe.baseline])
        if recipe.bandwidth:
            yield _said(
                msg(
                    "Rows were weighted by a Gaussian kernel of the age of their measurements, of width {width}.",
                    width=outcome.duration(recipe.bandwidth),
                )
            )
        yield _said(msg("Standard errors were robust to clustering by patient."))
    elif recipe.baseline_only:
        yield _said(
            msg(
                "The model “{name}” was a Cox model for the time to {event}, with each patient's first values only.",
                name=name,
                event=outcome.name,
            ),
            "cox",
            items="8a 12c",
        )
    else:
        yield _said(
            msg(
                "The model “{name}” was a time-dependent Cox model for {event}, with each value carried forward to "
                "the next measurement.",
                name=name,
                event=outcome.name,
            ),
            "therneau",
            items="8a 12c",
        )
    yield from _forms(facts.design)
    used = {term.variable for term in recipe.terms}
    for each in (each for each in recipe.summaries if each.name in used):
        span = (
            msg("the last {time}", time=outcome.duration(each.history))
            if each.history
            else msg("all earlier measurements")
        )
        yield _said(msg("{name} summarised {span}.", name=each.name, span=span), items="9b")
    for shape in (shape for shape in dynamic.design.shapes if shape.term is not None):
        form = (
            msg("a spline with {count} knots", count=len(shape.knots))
            if shape.knots
            else msg("a polynomial of degree {count}", count=shape.degree)
        )
        yield _said(
            msg(
                "The effect of {name} changed with the landmark as {form}.",
                name=facts.design.terms[shape.term or 0].title,
                form=form,
            )
        )
    text = msg(
        "The model used {patients} in {rows}; {count} could not be used.",
        patients=patients(summary["n"]),
        rows=rows(summary["rows"]),
        count=int(summary["dropped"]),
    )
    yield _said(text, items="11")


@account_of(Fit)
def _fit(_options: Fit, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, tables, summary = result.facts, result.tables, result.tables["summary"].values()
    design, effects = facts.dynamic.design if facts.dynamic else facts.design, views.EFFECT_TABLES[facts.outcome.kind]
    sizes = {
        "patients": patients(summary["n"]),
        "parameters": plural("{n} parameter", "{n} parameters", int(summary["parameters"])),
    }
    if facts.outcome.kind == "linear":
        text = msg("The model had {parameters}, and was fitted to {patients}.", **sizes)
    else:
        count = events(summary["patients_with_event" if facts.dynamic else "events"])
        text = msg("The model had {parameters}, and was fitted to {patients} with {events}.", **sizes, events=count)
    yield finding(text, "landmarks", items="21")
    if gone := removed(facts):
        yield finding(msg("Selection removed {names}.", names=Every(gone)), "elimination", "path", "cross_validation")
    yield finding(
        msg("We estimated the effect of each predictor, given the others."),
        effects,
        "forest",
        "by_landmark",
        "over_time",
        "coefficients",
    )
    if tests := tables.get("tests"):
        yield method("checks", msg("Each predictor was tested as a whole by a Wald test."))
        found = [*zip(design.blocks, tests.rows(), strict=True)]

        def below(column: str, terms: bool = True) -> Every:
            own = (
                found[: len(design.terms)] if terms else [each for each in found[len(design.terms) :] if each[0].terms]
            )
            return Every(with_p(block.title, row[column]) for block, row in own if row.get(column, 1) < LEVEL)

        if associated := below("p"):
            yield finding(msg("The outcome was associated with {names}.", names=associated), "tests")
        else:
            yield finding(msg("No predictor had a P value below 0.05."), "tests")
        if any(term.knots for term in design.terms):
            yield method("checks", msg("Non-linearity was tested by a Wald test of a spline's non-linear columns."))
            curved = below("nonlinear_p")
            yield finding(
                msg("There was evidence of a non-linear effect for {names}.", names=curved)
                if curved
                else msg("There was no clear evidence of a non-linear effect."),
                "splines",
            )
        if products := below("p", terms=False):
            yield finding(msg("There was evidence of an interaction for {names}.", names=products))
        if facts.recipe.method == "backward" or "forms" in tables:
            yield finding(msg("These P values and intervals do not allow for the choices made from the same data."))
    if "c" in summary:
        c = tables["summary"]["c"]
        yield finding(
            msg("The apparent C statistic was {value}.", value=with_ci(c["value"], c["lower"], c["upper"])), "summary"
        )
    elif "r2" in summary:
        yield finding(msg("The apparent R² was {value}.", value=f.three(summary["r2"])), "summary")
    if "proportional_hazards" in tables:
        yield from proportional_hazards(result)


def proportional_hazards(result: Result[Any], *shows: str) -> Iterator[Sentence]:
    yield method(
        "checks", msg("Proportional hazards were checked by score tests on the Kaplan-Meier time scale."), "grambsch"
    )
    *tests, whole = result.tables["proportional_hazards"].rows()
    failing = Every(
        with_p(b.title, t["p"]) for b, t in zip(result.facts.design.blocks, tests, strict=True) if t["p"] < LEVEL
    )
    yield finding(
        msg("In the global test of proportional hazards, P {p}.", p=f.p_statement(whole["p"])),
        "proportional_hazards",
        *shows,
    )
    if failing:
        yield finding(
            msg(
                "The assumption was in doubt for {names}, whose hazard ratios are averages over follow-up.",
                names=failing,
            )
        )


def with_p(name: Text, p: float) -> Text:
    return msg("{value} (P {p})", value=name, p=f.p_statement(p))


def with_ci(estimate: float, lower: float, upper: float, style: f.Format = f.three) -> Text:
    value = style(estimate).replace("-", "−")
    return (
        value
        if np.isnan(lower + upper)
        else msg("{estimate} (95% CI {limits})", estimate=value, limits=f.limits(lower, upper, style))
    )
