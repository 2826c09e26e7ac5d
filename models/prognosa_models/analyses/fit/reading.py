"""The fit in plain words: what it found, what to be wary of, and how it was made."""

from collections.abc import Iterator

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.fit.choices import removed
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.imputed import imputation_reading
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Paragraph
from prognosa_models.messages import Remedy, Text, msg, plural
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import METHODS, PENALISED, CoxRecipe, Recipe
from prognosa_models.stats.inference import LEVEL

FEW_EVENTS_PER_PARAMETER = 10
MOST_LEFT_OUT = 0.05
BOTH_CAUSES = msg(
    "Absolute risks combine the models of both events, so a predictor can lower the risk by raising the hazard of "
    "the competing event."
)
_HIGH_INFLATION = 20


def size_ratio(kind: str, size: int, parameters: int) -> Text:
    ratio = f.one(size / parameters)
    if kind == "linear":
        return msg("{ratio} patients per candidate parameter", ratio=ratio)
    return msg("{ratio} events per candidate parameter", ratio=ratio)


def reading(result: Result[FitFacts]) -> Iterator[Block]:
    summary, facts = result.tables["summary"], result.facts
    n, dropped, size, candidates = (
        int(summary[row]["value"]) for row in ("n", "dropped", "effective_size", "candidate_parameters")
    )
    if facts.outcome.kind == "linear":
        text = msg(
            "The model uses {n} of the {total} rows and explains {share} of the variance. That flatters it, because it "
            "is measured on the rows it was fitted to: validate it next.",
            n=n,
            total=n + dropped,
            share=f.percent(summary["r2"]["value"]),
        )
    else:
        text = msg(
            "The model uses {n} of the {total} rows, with {events}. Its C statistic is {c}, where 0.5 is chance and 1 "
            "is perfect ranking. That flatters it, because it is measured on the rows it was fitted to: validate it "
            "next.",
            n=n,
            total=n + dropped,
            events=plural("{n} event", "{n} events", int(summary["events"]["value"])),
            c=f.interval(summary["c"]["value"], summary["c"]["lower"], summary["c"]["upper"], f.three),
        )
    yield Paragraph(text)
    yield from imputation_reading(result) if "imputed" in result.tables else ()
    yield from _choices(result)

    def flagged(table: str, column: str, below: float = -1, above: float = float("inf")) -> list[int]:
        rows = result.tables[table].rows()[: len(facts.design.blocks)] if table in result.tables else []
        return [at for at, row in enumerate(rows) if column in row and (row[column] < below or row[column] > above)]

    def titles(blocks: list[int]) -> list[Text]:
        return [facts.design.blocks[at].title for at in blocks]

    terms = len(facts.design.terms)
    if associated := titles(flagged("tests", "p", LEVEL)):
        yield Paragraph(msg("Associated with the outcome, given the others (P < 0.05): {names}.", names=associated))
    if curved := titles([at for at in flagged("tests", "nonlinear_p", LEVEL) if at < terms]):
        yield Paragraph(msg("Evidence of a non-linear effect (P < 0.05): {names}.", names=curved))
    if dropped:
        text = msg(
            "{rows} ({share}) had a missing value and could not be used. This biases the model if they differ "
            "from the rest.",
            rows=plural("{n} row", "{n} rows", dropped),
            share=f.percent(dropped / (n + dropped)),
        )
        yield Paragraph(text, "warning" if dropped > MOST_LEFT_OUT * (n + dropped) else "plain")
    if size < FEW_EVENTS_PER_PARAMETER * candidates:
        ratio = size_ratio(facts.outcome.kind, size, candidates)
        yield Paragraph(
            msg("With only {ratio}, the model is likely to be overfitted or unstable.", ratio=ratio), "warning"
        )
    if related := titles(flagged("tests", "variance_inflation", above=_HIGH_INFLATION)):
        text = msg(
            "These predictors are so closely related that their separate effects are unstable: {names}.", names=related
        )
        yield Paragraph(text, "warning")
    if varying := flagged("proportional_hazards", "p", LEVEL):
        text = msg(
            "The effect may change over time (proportional-hazards test, P < 0.05) for: {names}. Read those hazard "
            "ratios as averages over follow-up.",
            names=titles(varying),
        )
        yield Paragraph(text, "warning")
        if names := remediable(facts.recipe, facts.design, result.tables["proportional_hazards"]):
            yield Remedy(msg("Let these effects change over time"), {"time_varying": names})
            yield Paragraph(msg("Such a model has no nomogram, and takes longer to validate."), "muted")


def remediable(recipe: Recipe, design: Design, tests: Numbers) -> tuple[str, ...]:
    """The predictors that fail the test of proportional hazards, if this recipe can let them change over time."""
    if (
        recipe.method != "likelihood"
        or recipe.shrinkage
        or recipe.robust
        or recipe.missing == "impute"
        or (isinstance(recipe, CoxRecipe) and recipe.competing_values)
        or any(t.form == "auto" for t in recipe.terms)
    ):
        return ()
    return tuple(term.variable for term, p in zip(design.terms, tests.columns["p"], strict=False) if p < LEVEL)


def _choices(result: Result[FitFacts]) -> Iterator[Paragraph]:
    facts, summary = result.facts, result.tables["summary"]
    if gone := removed(facts):
        yield Paragraph(msg("Removed from the model: {names}.", names=gone))
    if facts.recipe.method in PENALISED:
        text = msg(
            "{method} shrinks the coefficients, with λ = {penalty}. Such estimates have no valid standard errors, "
            "so there are no intervals or P values.",
            method=METHODS[facts.recipe.method],
            penalty=f.significant(summary["penalty"]["value"], 3),
        )
        yield Paragraph(text)
    elif facts.recipe.method == "backward" or "forms" in result.tables:
        text = msg(
            "The same data chose the terms and estimated them, so intervals are too narrow and P values too small. "
            "Bootstrap validation repeats the choice, and so allows for it."
        )
        yield Paragraph(text, "warning")
    if facts.recipe.shrinkage:
        text = msg(
            "The coefficients and their limits are multiplied by {factor}, the calibration slope in {count} bootstrap "
            "resamples, and the baseline is estimated again.",
            factor=f.three(summary["shrinkage"]["value"]),
            count=facts.recipe.resamples,
        )
        yield Paragraph(text)


def cause_specific_note(outcome: Outcome) -> Text:
    return msg(
        "HR is the hazard ratio among patients who have had neither the event nor the competing event, {competing}.",
        competing=outcome.competitor,
    )


def methods(facts: FitFacts) -> Iterator[Text]:
    recipe = facts.recipe
    if recipe.method == "firth":
        yield msg("Estimated with Firth's correction.")
        yield msg("Limits and P values in this table are by profile penalised likelihood; elsewhere they are Wald's.")
    if recipe.method in PENALISED:
        yield msg(
            "The columns of a spline or a categorical predictor are penalised together, so it stays or goes whole."
        )
    if facts.outcome.subdistribution:
        yield msg(
            "HR is the hazard ratio. The competing event is {competing}; above 1, the cumulative incidence is higher. "
            "Standard errors are robust, and tied times follow Breslow's method.",
            competing=facts.outcome.competitor,
        )
    elif isinstance(recipe, CoxRecipe):
        yield from [cause_specific_note(facts.outcome)] * facts.outcome.cause_specific
        yield msg("Tied times by {method}'s method.", method=recipe.ties.capitalize())
    yield from roles_of(facts)


def roles_of(facts: FitFacts) -> Iterator[Text]:
    roles = facts.recipe.roles
    if "strata" in roles:
        yield msg("The baseline hazard is stratified by {name}.", name=roles["strata"])
    if "entry" in roles:
        yield msg("Patients enter the risk set after {name}.", name=roles["entry"])
    if "offset" in roles:
        yield msg("{name} is an offset.", name=roles["offset"])
    if "weights" in roles:
        yield msg(
            "Rows are weighted by {name}, scaled to a mean of 1, with robust standard errors.", name=roles["weights"]
        )
    if "cluster" in roles:
        yield msg("Standard errors are robust to clustering by {name}.", name=roles["cluster"])
