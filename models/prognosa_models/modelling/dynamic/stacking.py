"""The rows that a dynamic model is fitted to: who is at risk, from when, and until when."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.knowing import (
    REASONS,
    SLACK,
    Known,
    changes,
    check_summaries,
    first_complete,
    known_at,
)
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, TimeDependentRecipe
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags, Floats, Indices

MOST_ROWS = 20_000_000
_UNITS_APART = 6
"""Just under the ratio of weeks to days."""


@dataclass(frozen=True, eq=False)
class Ends:
    """Each patient's follow-up. NaN where the outcome is not known."""

    outcome: Outcome
    time: Floats
    event: Flags
    competing: Flags | None

    @staticmethod
    def of(recipe: DynamicRecipe, history: History, progress: Progress) -> Ends:
        names = (
            "data",
            "time",
            "time_unit",
            "event",
            "event_value",
            "censored_values",
            "competing_values",
            "event_label",
        )
        cohort = select_cohort(CoxRecipe(**{name: getattr(recipe, name) for name in names}), history.patients, progress)
        time, event = np.full(history.patients.rows, np.nan), np.zeros(history.patients.rows, bool)
        time[cohort.rows], event[cohort.rows] = cohort.follow_up.time, cohort.follow_up.event
        time[history.patients[recipe.roles["id"]].missing] = np.nan
        _check_unit(recipe, history, cohort.outcome, cohort.follow_up.time.max())
        check_summaries(recipe, history)
        own = cohort.follow_up.competing
        return Ends(
            cohort.outcome, time, event, None if own is None else np.isin(np.arange(len(time)), cohort.rows[own])
        )


def _check_unit(recipe: DynamicRecipe, history: History, outcome: Outcome, longest: float) -> None:
    """Measurements may well stop early, as in intensive care, but then the landmarks stop with them."""
    later = (history.time > 0) & (history.patient >= 0)
    times = history.time[later]
    if 2 * (times > 2 * longest).sum() > len(times):
        raise InputError(
            "Most measurements are from long after the longest follow-up, {longest}. Their time seems to be in "
            "another unit: state its unit in the Data panel.",
            longest=outcome.duration(longest),
        ).about("measurements", "time")
    last = float(np.quantile(times, 0.99)) if len(times) and not history.unit_known else np.inf
    early = _UNITS_APART * last < longest and 2 * last < (recipe.landmarks.stop or np.inf)
    if early and np.bincount(history.patient[later]).max() > 1:
        raise InputError(
            "The measurements stop at about {last}, but follow-up runs to {longest}. Their time seems to be in "
            "another unit. State the unit of both in the Data panel, even if it is the same.",
            last=outcome.duration(float(f"{last:.2g}")),
            longest=outcome.duration(longest),
        ).about("measurements", "time")


@dataclass(frozen=True, eq=False)
class Stack:
    """Usable rows, in order of patient and start. A row is at risk from its start to its stop."""

    ends: Ends
    patient: Indices
    start: Floats
    stop: Floats
    event: Flags
    predictors: Dataset
    age: Floats
    left_out: Floats
    """Landmarks × `REASONS`."""

    @property
    def competing(self) -> Flags | None:
        own = self.ends.competing
        return None if own is None else own[self.patient] & (self.stop == self.ends.time[self.patient])

    @staticmethod
    def of(ends: Ends, patient: Indices, start: Floats, end: Floats, known: Known, left_out: Floats) -> Stack:
        rows = np.flatnonzero(known.reason < 0)
        if not len(rows):
            raise InputError(
                "No patient has every predictor while still under follow-up. Check the times and their unit."
            ).about("terms")
        patient, columns = patient[rows], {name: column.take(rows) for name, column in known.columns.items()}
        reached = ends.time[patient] <= end[rows] * SLACK
        stop = np.where(reached, ends.time[patient], end[rows])
        return Stack(
            ends,
            patient,
            start[rows],
            stop,
            reached & ends.event[patient],
            Dataset(columns, len(rows)),
            known.age[rows],
            left_out,
        )


def stack_landmarks(recipe: DynamicRecipe, history: History, progress: Progress, beyond: bool = False) -> Stack:
    """New patients may have been followed for less long, and then the windows can reach `beyond`."""
    ends, (landmarks, window) = Ends.of(recipe, history, part(progress, 0, 0.1)), recipe.grid()
    if (last := landmarks[-1] + window) > (longest := float(np.nanmax(ends.time))) * SLACK and not beyond:
        raise InputError(
            "The last window ends at {end}, past the longest follow-up, {longest}. Stop the landmarks earlier, or "
            "shorten the window.",
            end=ends.outcome.duration(last),
            longest=ends.outcome.duration(longest),
        ).about("window")
    # A patient whose follow-up ends within the tolerance for tied times is not at risk afterwards.
    reached = np.searchsorted(landmarks, np.nan_to_num(ends.time) - 1e-7 * last)
    if (rows := int(reached.sum())) > MOST_ROWS:
        raise InputError(
            "These landmarks would stack {rows} rows, and the limit is {limit}. Use fewer.", rows=rows, limit=MOST_ROWS
        ).about("landmarks")
    patient = np.repeat(np.arange(len(reached)), reached)
    at = np.arange(rows) - np.repeat(np.cumsum(reached) - reached, reached)
    known, size = known_at(recipe, history, patient, landmarks[at], part(progress, 0.1, 0.9)), len(REASONS) + 1
    left_out = (
        np.bincount(at * size + known.reason + 1, minlength=len(landmarks) * size)
        .reshape(-1, size)[:, 1:]
        .astype(float)
    )
    for reason, who in enumerate((ends.event, ~ends.event, np.ones(len(reached), bool))):
        who = who & (np.isnan(ends.time) == (REASONS[reason] == "missing"))
        left_out[:, reason] += np.bincount(reached[who], minlength=len(landmarks) + 1).cumsum()[:-1]
    return Stack.of(ends, patient, landmarks[at], landmarks[at] + window, known, left_out)


def stack_intervals(recipe: TimeDependentRecipe, history: History, progress: Progress) -> Stack:
    """For the time-dependent Cox model: from each change to the next, with the last values carried forward."""
    ends, (patient, start) = Ends.of(recipe, history, part(progress, 0, 0.1)), changes(recipe, history)
    if recipe.baseline_only:
        patient, start = np.arange(history.patients.rows), first_complete(recipe, history)
    during = start < ends.time[patient] - 1e-7 * np.nanmax(ends.time)
    patient, start = patient[during], start[during]
    end = np.where(np.diff(patient, append=-1) == 0, np.roll(start, -1), np.inf)
    known = known_at(recipe, history, patient, start, part(progress, 0.3, 0.9))
    return Stack.of(ends, patient, start, end, known, np.empty((0, len(REASONS))))
