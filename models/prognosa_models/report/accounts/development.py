"""How a model was made, or where it came from."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.fit.choices import across_imputations, removed
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import roles_of
from prognosa_models.analyses.sharing.model_file import built_from, predicted
from prognosa_models.data.steps.base import Context as StepContext
from prognosa_models.data.steps.base import Derivation
from prognosa_models.document import formats as f
from prognosa_models.messages import Every, InputError, msg
from prognosa_models.modelling.model_file import ModelFile
from prognosa_models.modelling.recipe import METHODS, PENALISED, CoxRecipe
from prognosa_models.report.accounts.cohort import derivation
from prognosa_models.report.accounts.dynamic import dynamic_development
from prognosa_models.report.accounts.phrases import rows
from prognosa_models.report.accounts.specification import follow_up, forms, of_model
from prognosa_models.report.sentences import Sentence


def from_file(name: str, file: ModelFile) -> Iterator[Sentence]:
    text = msg("The existing model “{name}” was read from its model file, and used unchanged.", name=name)
    yield of_model(text, items="12g")
    yield of_model(msg("It gives: {names}.", names=predicted(file)), items="15")
    yield of_model(built_from(file), items="")
    yield from forms(file.design)
    for step in (step for step in file.steps if isinstance(step, Derivation)):
        try:
            text = derivation(step.derive(file.development.catalogue, StepContext(replaying=True)).description)
        except InputError:
            text = msg("We derived {names} from {inputs}.", names=Every(step.outputs), inputs=Every(step.inputs))
        yield of_model(text, items="9b")


def development(name: str, result: Result[FitFacts]) -> Iterator[Sentence]:
    facts, summary = result.facts, result.tables["summary"].values()
    if facts.dynamic:
        yield from dynamic_development(name, result, facts.dynamic)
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
    if recipe.fine_gray:
        text = msg(
            "The model “{name}” was a Fine-Gray model for the cumulative incidence of {event}, fitted to “{data}”.",
            **names,
        )
        yield of_model(text, "fine_gray", items="8a 12a 12c 15")
    else:
        yield of_model(opening[recipe.kind], *["cox"] * cox, items="8a 12a 12c 15")
    if isinstance(recipe, CoxRecipe):
        yield from follow_up(recipe, facts.outcome.event)
    yield from forms(facts.candidates)
    yield from _chosen_forms(result)
    yield from _estimation(facts, summary)
    yield from (of_model(text, items="12d" if "cluster" in recipe.roles else "") for text in roles_of(facts))
    if "imputed" in result.tables:
        yield from _imputation(result)
        if not summary["dropped"]:
            return
    if summary["dropped"]:
        text = msg(
            "We left out {rows} ({share}) with a missing value, and used the other {patients}.",
            rows=rows(summary["dropped"]),
            share=f.percent(summary["dropped"] / summary["rows_in_data"]),
            patients=rows(summary["n"]),
        )
    else:
        text = msg("None of the {rows} lacked a value of the model's variables.", rows=rows(summary["n"]))
    yield of_model(text, items="11")


def _imputation(result: Result[FitFacts]) -> Iterator[Sentence]:
    facts, summary, recipe = result.facts, result.tables["summary"].values(), result.facts.recipe
    text = msg(
        "Missing predictors in {rows} ({share}) were imputed {count} times by chained equations with predictive mean "
        "matching ({iterations} iterations, seed {seed}), assuming that they were missing at random.",
        rows=rows(summary["imputed"]),
        share=f.percent(summary["imputed"] / summary["n"]),
        count=recipe.imputations,
        iterations=recipe.iterations,
        seed=str(recipe.seed),
    )
    yield of_model(text, "chained", items="11")
    if recipe.kind == "cox":
        text = msg(
            "The imputation model held the candidate predictors, and the indicator and Nelson-Aalen hazard of each "
            "kind of event."
        )
        yield of_model(text, "white_royston", items="11")
        if facts.hazard_products:
            yield of_model(msg("It also held the product of each predictor with that hazard."), items="11")
    else:
        yield of_model(msg("The imputation model held the candidate predictors and the outcome."), items="11")
    if recipe.auxiliary:
        yield of_model(msg("It also held {names}.", names=Every(recipe.auxiliary)), items="11")
    if "kept" in result.tables:
        yield of_model(across_imputations(facts))
    if "forms" in result.tables:
        yield of_model(msg("The AIC of each form was averaged over the imputations."))
    if "tests" in result.tables:
        text = msg("Estimates were pooled by Rubin's rules, and Wald tests by the D1 statistic.")
        yield of_model(text, "rubin", items="11")
    if any(term.knots for term in facts.design.terms):
        yield of_model(msg("The knots were the same in every imputation."), items="11")


def _chosen_forms(result: Result[FitFacts]) -> Iterator[Sentence]:
    tried: dict[tuple[int, ...], Every] = {}
    for row in result.tables["forms"].rows() if "forms" in result.tables else ():
        counts = tuple(sorted(int(name) for name, aic in row.items() if name.isdigit() and np.isfinite(aic)))
        tried.setdefault(counts, Every()).append(result.facts.candidates.terms[int(row["term"]) - 1].title)
    for counts, names in tried.items():
        text = msg(
            "For {names}, that form had the lowest AIC among a straight line and splines of {counts} knots.",
            names=names,
            counts=Every(counts),
        )
        yield from [of_model(text, "akaike", items="12b")] * bool(counts)


def _estimation(facts: FitFacts, summary: dict[str, float]) -> Iterator[Sentence]:
    recipe = facts.recipe
    if recipe.method == "likelihood":
        yield of_model(msg("All predictors were kept, without selection."))
    elif recipe.method == "firth":
        yield of_model(
            msg("All predictors were kept, and estimated with Firth's correction and profile-likelihood limits."),
            "firth",
        )
    elif recipe.method == "backward":
        yield of_model(
            msg("Whole terms were removed by backward elimination, for as long as that lowered the AIC.")
            if removed(facts)
            else msg("Backward elimination by AIC was applied, and removed no term."),
            "akaike",
        )
    if recipe.method in PENALISED:
        text = msg(
            "The coefficients were penalised ({method}, λ = {penalty}), with the columns of each term as one group.",
            method=METHODS[recipe.method],
            penalty=f.significant(summary["penalty"], 3),
        )
        yield of_model(text, recipe.method, *["group_lasso"] * (recipe.method == "lasso"))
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
        yield of_model(rules[recipe.penalty_rule])
    if recipe.forced:
        yield of_model(msg("We always kept {names}.", names=Every(recipe.forced)))
    if recipe.shrinkage:
        text = msg(
            "The coefficients were multiplied by {factor}, the mean calibration slope in {count} bootstrap resamples "
            "(seed {seed}), and the baseline was estimated again.",
            factor=f.three(summary["shrinkage"]),
            count=recipe.resamples,
            seed=str(recipe.seed),
        )
        yield of_model(text, "harrell")
