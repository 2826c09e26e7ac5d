"""The rows that a recipe uses, with their outcome and predictors. Everything that can be refused before fitting."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.messages import InputError, concerning
from prognosa_models.modelling.outcome import Outcome, check_follow_up, event_indicator
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.modelling.terms import FixedTerm, fix_term
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import FollowUp

MOST_PARAMETERS = 500
MOST_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays have one entry per row used, sorted by stratum and time."""

    outcome: Outcome
    follow_up: FollowUp
    terms: tuple[FixedTerm, ...]
    values: tuple[Floats, ...]
    offset: Floats
    cluster: Indices | None
    strata: tuple[str, ...]
    rows_in_data: int
    missing: dict[str, int]
    """Rows that lack each variable, by its title."""

    def __len__(self) -> int:
        return len(self.follow_up)

    @property
    def events(self) -> int:
        return int(self.follow_up.event.sum())

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        return column_slices(self.terms)

    @property
    def parameters(self) -> int:
        return self.slices[-1].stop if self.slices else 0


def column_slices(terms: tuple[FixedTerm, ...]) -> tuple[slice, ...]:
    """Each term's columns in the design matrix."""
    return tuple(slice(*ends) for ends in pairwise(accumulate((len(term.column_names) for term in terms), initial=0)))


def design_matrix(terms: tuple[FixedTerm, ...], values: tuple[Floats, ...], progress: Progress = silent) -> Floats:
    slices = column_slices(terms)
    x = np.empty((len(values[0]), slices[-1].stop), order="F")
    for term, encoded, columns in zip(terms, values, slices, strict=True):
        progress(columns.start / x.shape[1])
        x[:, columns] = term.basis(encoded)
    return x


def select_cohort(recipe: CoxRecipe, data: Dataset, progress: Progress = silent) -> Cohort:
    """Complete cases on every variable of the recipe."""
    if recipe.time is None:
        raise InputError("Choose the follow-up time.").about("time")
    if recipe.event is None:
        raise InputError("Choose the event column.").about("event")
    if recipe.event == recipe.time:
        raise InputError("The follow-up time and the event need different columns.").about("event")
    roles: dict[str, Column] = {}
    for role, name in recipe.roles.items():
        with concerning(role):
            roles[role] = data[name]
            roles[role].require_decided()
    event, event_value = event_indicator(roles["event"], recipe.event_value, recipe.censored_values)
    with concerning("terms"):
        predictors = [data[term.variable] for term in recipe.terms]
        for column in predictors:
            column.require_decided()
            if column.name in (recipe.time, recipe.event):
                raise InputError("“{name}” is the outcome, so it cannot also be a predictor.", name=column.name)

    columns = [*roles.values(), *predictors]
    missing = {column.title: count for column in columns if (count := int(column.missing.sum()))}
    rows = np.flatnonzero(~np.logical_or.reduce([column.missing for column in columns]))
    if not len(rows):
        raise InputError("No row has all the variables of the model. Values are missing in: {names}.", names=[*missing])

    def numbers(role: str) -> Floats | None:
        with concerning(role):
            return roles[role].numbers()[rows] if role in roles else None

    def codes(role: str) -> tuple[Indices, Indices] | None:
        return (
            np.unique(roles[role].values[rows], return_index=True, return_inverse=True)[1:] if role in roles else None
        )

    progress(0.1)
    # Rows that differ only in their entry must not keep the order of the file, or resampling would depend on it.
    if (entry := numbers("entry")) is not None:
        rows = rows[np.argsort(entry)]
    rows = rows[np.argsort(numbers("time"), stable=entry is not None)]  # type: ignore[arg-type]
    if "strata" in roles:
        rows = rows[np.argsort(roles["strata"].values[rows], kind="stable")]
    progress(0.2)
    weight, offset, strata, clusters = numbers("weights"), numbers("offset"), codes("strata"), codes("cluster")
    if weight is not None and weight.min() <= 0:
        raise InputError("Weights must be greater than zero.").about("weights")
    follow_up = FollowUp.of(
        roles["time"].numbers()[rows],
        event[rows],
        numbers("entry"),
        strata[1] if strata else None,
        # Only relative weights have a meaning, and tests that count information need them to sum to the sample size.
        None if weight is None else weight / weight.mean(),
    )
    check_follow_up(follow_up, rows)

    fixed = []
    for at, (term, column) in enumerate(zip(recipe.terms, predictors, strict=True)):
        progress(0.3 + 0.7 * at / len(predictors))
        with concerning("terms"):
            fixed.append(fix_term(term, column, rows))
    cohort = Cohort(
        Outcome(
            event=roles["event"].title,
            event_value=event_value,
            event_label=recipe.event_label,
            time_unit=recipe.time_unit or roles["time"].unit,
        ),
        follow_up,
        tuple(term for term, _ in fixed),
        tuple(values for _, values in fixed),
        np.zeros(len(rows)) if offset is None else offset,
        clusters[1] if clusters else None,
        tuple(roles["strata"].cell_text(row) for row in rows[strata[0]]) if strata else (),
        data.rows,
        missing,
    )
    _check_size(cohort)
    return cohort


def _check_size(cohort: Cohort) -> None:
    if cohort.parameters > (limit := min(MOST_PARAMETERS, MOST_CELLS // len(cohort), len(cohort) - 1)):
        raise InputError(
            "The model has {count} parameters, and with {rows} rows the limit is {limit}.",
            count=cohort.parameters,
            rows=len(cohort),
            limit=limit,
        ).about("terms")
    if cohort.cluster is not None and (clusters := int(cohort.cluster.max()) + 1) <= max(cohort.parameters, 1):
        raise InputError(
            "Robust errors need more clusters than parameters, and there are {clusters} clusters for {count}. "
            "Use the column as strata instead.",
            clusters=clusters,
            count=cohort.parameters,
        ).about("cluster")
