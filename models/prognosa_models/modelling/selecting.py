"""From a recipe and a data set to a cohort: everything that can be refused before fitting."""

from collections.abc import Mapping

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.messages import InputError, concerning
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.gaps import Gaps, require_donors
from prognosa_models.modelling.outcome import Endings, Outcome, check_follow_up, endings, time_unit_of
from prognosa_models.modelling.recipe import CoxRecipe, LinearRecipe, Recipe
from prognosa_models.modelling.terms import FixedTerm, candidate_forms, default_form, fix_term, starting_form
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.splines import FEWEST_KNOTS, default_knots

MOST_PARAMETERS = 500
MOST_CELLS = 500_000_000


def select_cohort(recipe: Recipe, data: Dataset, progress: Progress = silent) -> Cohort:
    """The rows that have every variable of the recipe or, if it imputes, every one but the predictors."""
    _check_recipe(recipe)
    roles: dict[str, Column] = {}
    for role, name in recipe.roles.items():
        with concerning(role):
            roles[role] = data[name]
            roles[role].require_decided()
    outcome, ended = _outcome(recipe, roles, data.rows)
    with concerning("terms"):
        predictors = [data[term.variable] for term in recipe.terms]
        for column in predictors:
            column.require_decided()
            if any(column is roles.get(role) for role in ("time", "event", "outcome")):
                raise InputError("“{name}” is the outcome, so it cannot also be a predictor.", name=column.name)

    columns = [*roles.values(), *predictors * (recipe.missing != "impute")]
    missing = {column.title: count for column in columns if (count := int(column.missing.sum()))}
    rows = np.flatnonzero(~np.logical_or.reduce([column.missing for column in columns]))
    if not len(rows):
        raise InputError("No row has all the variables of the model. Values are missing in: {names}.", names=[*missing])

    def numbers(role: str, otherwise: float) -> Floats:
        with concerning(role):
            return roles[role].numbers()[rows] if role in roles else np.full(len(rows), otherwise)

    def codes(role: str) -> tuple[Indices, Indices]:
        return np.unique(roles[role].values[rows], return_index=True, return_inverse=True)[1:]

    progress(0.1)
    if "time" in roles:
        rows = rows[np.argsort(numbers("time", 0))]
    strata = stratum = None
    if "strata" in roles:
        column = roles["strata"]
        rows = rows[np.argsort(column.values[rows], kind="stable")]
        first, stratum = codes("strata")
        levels = tuple(column.cell_text(row) for row in rows[first])
        strata = FixedTerm(variable=column.name, title=column.title, unit="", form="categorical", levels=levels)
    progress(0.2)
    if (weight := numbers("weights", 1.0)).min() <= 0:
        raise InputError("Weights must be greater than zero.").about("weights")
    # Only relative weights have a meaning, and tests that count information need them to sum to the sample size.
    entry, weight = numbers("entry", 0) if "entry" in roles else None, weight / weight.mean()
    follow_up = FollowUp.of(
        numbers("time", 0.0),
        ended.event[rows],
        entry,
        stratum,
        weight,
        None if ended.competing is None else ended.competing[rows],
    )
    response = numbers("outcome", 0) if "outcome" in roles else follow_up.event.astype(float)
    if recipe.kind != "linear":
        check_follow_up(follow_up, rows)
    if recipe.kind != "cox" and response.min() == response.max():
        raise InputError("Every row used has the same outcome.").about(
            "outcome" if "outcome" in roles else "event_value"
        )

    with concerning("terms"):
        design, values, alternatives = _design(recipe, predictors, rows, follow_up, part(progress, 0.3, 1))
    cluster, offset = codes("cluster")[1] if "cluster" in roles else None, numbers("offset", 0.0)
    cohort = Cohort(
        recipe,
        outcome,
        rows,
        follow_up,
        response,
        design,
        values,
        alternatives,
        offset,
        cluster,
        strata,
        data.rows,
        missing,
        gaps=_gaps(recipe, data, predictors, rows),
    )
    _check_size(cohort)
    return cohort


def _gaps(recipe: Recipe, data: Dataset, predictors: list[Column], rows: Indices) -> Gaps | None:
    lacking, auxiliary = {each.name: flags for each in predictors if (flags := each.missing[rows]).any()}, []
    with concerning("auxiliary"):
        for column in (data[name] for name in recipe.auxiliary):
            if all(column is not data[name] for name in (*recipe.scoring_columns, *recipe.roles.values())):
                term = fix_term(Term(variable=column.name, form=default_form(column)), column, _known(column, rows))[0]
                encoded = term.encode(column.take(rows))
                auxiliary.append(np.where(np.isnan(encoded)[:, None], np.nan, term.basis(encoded)))
    return Gaps(lacking, auxiliary) if lacking else None


def _known(column: Column, rows: Indices) -> Indices:
    require_donors(column.name, len(known := rows[~column.missing[rows]]), len(rows))
    return known


def _check_recipe(recipe: Recipe) -> None:
    if isinstance(recipe, CoxRecipe) and recipe.time is None:
        raise InputError("Choose the follow-up time.").about("time")
    if isinstance(recipe, LinearRecipe):
        if recipe.outcome is None:
            raise InputError("Choose the outcome.").about("outcome")
    elif recipe.event is None:
        raise InputError("Choose the event column.").about("event")
    elif recipe.event == recipe.roles.get("time"):
        raise InputError("The follow-up time and the event need different columns.").about("event")
    if recipe.penalty_rule == "given" and recipe.penalty is None:
        raise InputError("This is required.").about("penalty")
    automatic = {term.variable for term in recipe.terms if term.form == "auto"}
    if interacting := sorted(automatic.intersection(name for pair in recipe.pairs for name in pair)):
        raise InputError(
            "A predictor in an interaction needs a fixed form, not one chosen by AIC: {names}.", names=interacting
        ).about("interactions")
    if isinstance(recipe, CoxRecipe) and recipe.competing_values:
        if recipe.time_varying or recipe.method == "firth":
            raise InputError(
                "With competing events, effects cannot change over time, and there is no Firth's correction."
            ).about("time_varying" if recipe.time_varying else "method")
        if not recipe.fine_gray and (recipe.method != "likelihood" or recipe.shrinkage or automatic):
            raise InputError(
                "Cause-specific models take the standard method and fixed forms. For selection, a penalty, shrinkage "
                "or forms chosen by AIC, use Fine-Gray."
            ).about("hazard")
    if recipe.missing == "impute" and (recipe.varying_terms or recipe.method == "firth"):
        raise InputError(
            "Multiple imputation cannot be combined with Firth's correction or with effects that change over time."
        ).about("missing")
    # Separated patients have next to no residual, so the sandwich would make their effect look the best known of all.
    if recipe.method == "firth" and recipe.robust:
        raise InputError(
            "Firth's correction cannot be used with weights or clusters: robust errors are far too small under "
            "separation. Merge the rare levels, or use ridge."
        ).about("method")
    if recipe.varying_terms and (recipe.method != "likelihood" or recipe.shrinkage or recipe.robust or automatic):
        raise InputError(
            "Effects that change over time need the standard method, without shrinkage, weights, clusters or forms "
            "chosen by AIC."
        ).about("time_varying")


def _outcome(recipe: Recipe, roles: Mapping[str, Column], rows: int) -> tuple[Outcome, Endings]:
    if isinstance(recipe, LinearRecipe):
        outcome = Outcome(kind="linear", event=roles["outcome"].title, outcome_unit=roles["outcome"].unit)
        return outcome, Endings(np.zeros(rows, bool), "", None, ())
    timed = recipe if isinstance(recipe, CoxRecipe) else None
    ended = endings(
        roles["event"], recipe.event_value, recipe.censored_values, timed.competing_values if timed else None
    )
    outcome = Outcome(
        kind=recipe.kind,
        event=roles["event"].title,
        event_value=ended.level,
        event_label=recipe.event_label,
        time_unit=time_unit_of(roles["time"], timed.time_unit) if timed else "",
        competing=ended.competing_levels,
        subdistribution=recipe.fine_gray,
    )
    return outcome, ended


def _design(
    recipe: Recipe, predictors: list[Column], rows: Indices, follow_up: FollowUp, progress: Progress
) -> tuple[Design, tuple[Floats, ...], dict[int, tuple[FixedTerm, ...]]]:
    terms, values, alternatives = [], [], {}
    for at, (term, column) in enumerate(zip(recipe.terms, predictors, strict=True)):
        progress(at / len(predictors))
        known = _known(column, rows)
        if term.form == "auto":
            forms = candidate_forms(term, column, known)
            alternatives[at] = tuple(forms.values())
            fixed, encoded = starting_form(forms), column.numbers()[known]
        else:
            fixed, encoded = fix_term(term, column, known)
        terms.append(fixed)
        values.append(np.full(len(rows), fixed.typical))
        values[-1][~column.missing[rows]] = encoded
    position = {term.variable: at for at, term in enumerate(recipe.terms)}
    knots: tuple[float, ...] = ()
    if isinstance(recipe, CoxRecipe) and recipe.time_varying:
        knots = default_knots(follow_up.time[follow_up.event], recipe.time_knots or FEWEST_KNOTS)
        if len(knots) < FEWEST_KNOTS:
            raise InputError("There are too few distinct event times for an effect that changes over time.").about(
                "time_varying"
            )
    pairs = tuple((position[first], position[second]) for first, second in recipe.pairs)
    varying = tuple(sorted({position[name] for name in recipe.varying_terms}))
    return Design(tuple(terms), pairs, varying, knots), tuple(values), alternatives


def _check_size(cohort: Cohort) -> None:
    count, penalised = cohort.candidate_parameters, cohort.recipe.method in ("ridge", "lasso")
    if count > (limit := min(MOST_PARAMETERS, MOST_CELLS // len(cohort), count if penalised else len(cohort) - 2)):
        raise InputError(
            "The model has {count} parameters, and with {rows} rows the limit is {limit}.",
            count=count,
            rows=len(cohort),
            limit=max(limit, 0),
        ).about("terms")
    if cohort.cluster is not None and (clusters := int(cohort.cluster.max()) + 1) <= count + 1:
        raise InputError(
            "Robust errors need more clusters than parameters, and there are {clusters} clusters for {count}. "
            "Use the column as strata or as a predictor instead.",
            clusters=clusters,
            count=count,
        ).about("cluster")
    if cohort.recipe.applies("folds") and cohort.effective_size < cohort.recipe.folds:
        raise InputError("There are too few events or patients for {folds} folds.", folds=cohort.recipe.folds).about(
            "folds"
        )
