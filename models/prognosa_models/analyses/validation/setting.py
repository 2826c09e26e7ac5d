"""The patients of a validation, and whether its measures can be taken in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prognosa_models.analyses.validation.facts import ValidationFacts, landmark_warnings, small_groups
from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError, Text, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.recipe import spread_over
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.prediction import check_model_horizon
from prognosa_models.modelling.study import FEWEST, large_enough
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.measures.sample import Observed

_MOST_IN_DETAIL = 6


def levels_of(data: Dataset, name: str, rows: Indices, most: int) -> tuple[Indices, tuple[str, ...]]:
    """Each row's position among the values that occur, or −1."""
    column = data[name].take(rows)
    if (count := len(np.unique(column.values[~column.missing]))) > most:
        raise InputError(
            "“{name}” has {count} different values, and the limit is {limit}. Group them first.",
            name=column.name,
            count=count,
            limit=most,
        )
    column = column.categories()
    used = np.flatnonzero(column.counts())
    positions = np.where(column.missing, -1, np.searchsorted(used, column.values))
    return positions, tuple(column.levels[at] for at in used)


@dataclass(frozen=True, eq=False)
class Setting:
    """The patients of a validation, once it is known that its measures can be taken."""

    cohort: Cohort
    observed: Observed
    horizons: tuple[float, ...]
    group: Indices
    """Each patient's, or −1."""
    groups: Mapping[str, Indices]
    facts: ValidationFacts
    longest: float
    landmarks: Mapping[float, tuple[Indices, Observed]] = field(default_factory=dict)

    def units(self, *more: Floats) -> Indices:
        """What resampling draws. `more` is whatever else tells the patients apart."""
        return self.cohort.units(*more, *[self.group.astype(float)] * bool(self.facts.by))

    def described(self) -> list[Text]:
        if isinstance(self.cohort, Landmarked):
            return [stacked_size(self.cohort), *landmark_warnings(self.facts)]
        main, outcome = self.observed.until(next(iter(self.horizons), None)), self.cohort.outcome
        patients, events = (
            plural("{n} patient", "{n} patients", len(main)),
            plural("{n} event", "{n} events", main.counts[0]),
        )
        if self.horizons:
            line = msg(
                "{patients}, with {events} by {time}.",
                patients=patients,
                events=events,
                time=outcome.duration(self.horizons[0]),
            )
        elif outcome.kind == "linear":
            line = msg("{patients}.", patients=patients)
        else:
            line = msg("{patients}, with {events}.", patients=patients, events=events)
        lines: list[Text] = [line]
        if outcome.kind == "cox" and not self.horizons:
            lines.append(msg("Give a horizon to get calibration, ROC and decision curves."))
        return lines + [small_groups(self.facts)] * bool(self.facts.small_groups)


def stacked_size(cohort: Landmarked) -> Text:
    return msg(
        "{patients}, with {events}, in {rows} at the landmarks.",
        patients=plural("{n} patient", "{n} patients", cohort.patients),
        events=plural("{n} event", "{n} events", cohort.effective_size),
        rows=plural("{n} row", "{n} rows", len(cohort)),
    )


def by_landmark(cohort: Landmarked, setting: Setting, wanted: Sequence[float]) -> Setting:
    times, starts = np.unique(cohort.landmark, return_index=True)
    parts = np.split(np.arange(len(cohort)), starts[1:])
    each = {
        time: (
            rows,
            replace(setting.observed.take(rows), cluster=None, robust=bool(cohort.outcome.competing)).until(
                cohort.window
            ),
        )
        for time, rows in zip(times.tolist(), parts, strict=True)
    }
    if not (usable := {time: own for time, own in each.items() if large_enough(own[1])}):
        raise InputError(
            "No landmark has {count} events and {count} patients followed through the window.", count=FEWEST
        )
    known = {f"{time:.10g}": time for time in usable}
    if len(wanted) > _MOST_IN_DETAIL or any(f"{time:.10g}" not in known for time in wanted):
        raise InputError("Choose up to six of the landmarks with enough patients: {times}.", times=[*usable]).about(
            "landmarks"
        )
    chosen = sorted({known[f"{time:.10g}"] for time in wanted} or spread_over([*usable]))
    facts = setting.facts.changed(
        window=cohort.window, landmarks=chosen, small_landmarks=[time for time in each if time not in usable]
    )
    return replace(setting, facts=facts, landmarks=usable)


def check_model(model: FittedModel, horizon: float) -> None:
    check_model_horizon(model, horizon)
    if model.strata and isinstance(model.baseline, Baseline) and (ended := model.baseline.ended_before(horizon)).any():
        raise InputError(
            "The model gives no risk at {time} in these strata, whose follow-up ends earlier: {names}.",
            time=model.outcome.duration(horizon),
            names=[model.strata.levels[at] for at in np.flatnonzero(ended)],
        )


def check_known(observed: Observed, time: Text) -> None:
    events, others = observed.counts
    if min(events, others) < FEWEST:
        raise InputError(
            "By {time} there are {events}, and {others} still followed without one. At least {count} of each are "
            "needed: choose another horizon.",
            time=time,
            events=plural("{n} event", "{n} events", events),
            others=plural("{n} patient", "{n} patients", others),
            count=FEWEST,
        )
    if observed.everyone.at(observed.horizon or 0).risk.value > 1 - 1e-9:
        raise InputError(
            "With delayed entry, everyone at risk early on has the event, so no later risk can be estimated."
        )
