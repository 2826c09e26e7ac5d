"""What is known of a patient at a time: latest values, and summaries of the history up to then."""

from dataclasses import dataclass, replace

import numpy as np

from prognosa_models.data.dataset import Column
from prognosa_models.messages import InputError, concerning
from prognosa_models.modelling.dynamic.history import History, Series
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, Summary, TimeDependentRecipe
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices

REASONS = ("had_event", "censored", "missing", "unmeasured", "too_old")


# Times that differ by less than this share of themselves are the same, as 0.1 + 0.2 and 0.3 are.
SLACK = 1 + 1e-10


@dataclass(frozen=True, eq=False)
class Known:
    """The predictors at some times."""

    columns: dict[str, Column]
    age: Floats
    """Of the oldest value that can be too old."""
    reason: Indices
    """Why a row cannot be used, as a position in `REASONS`, or −1."""


def known_at(recipe: DynamicRecipe, history: History, patient: Indices, time: Floats, progress: Progress) -> Known:
    summaries, limit = {summary.name: summary for summary in recipe.summaries}, recipe.measurements.max_age
    if isinstance(recipe, TimeDependentRecipe) and recipe.baseline_only:
        start = first_complete(recipe, history, patient)[patient]
        time = np.where(start <= time * SLACK, start, time)
    columns, oldest, reason = {}, np.zeros(len(time)), np.full(len(time), len(REASONS))
    for at, name in enumerate(term.variable for term in recipe.terms):
        progress(at / len(recipe.terms))
        with concerning("terms"):
            series = _series(history, summaries.get(name), name)
            if name in summaries:
                columns[name] = _summary(summaries[name], history, series, patient, time)
            elif series is None:
                columns[name] = history.catalogue[name].take(patient)
            else:
                last = series.passed(patient, time * SLACK) - 1
                last[np.append(series.patient, -1)[last] != patient] = -1
                columns[name] = series.column.take(last)
                if name not in recipe.measurements.lasting:
                    oldest = np.fmax(oldest, time - np.append(series.time, np.nan)[last])
        lacking = REASONS.index("missing" if series is None else "unmeasured")
        reason = np.minimum(reason, np.where(columns[name].missing, lacking, len(REASONS)))
    if limit is not None:
        reason = np.minimum(
            reason, np.where(oldest > limit * SLACK + time * (SLACK - 1), REASONS.index("too_old"), len(REASONS))
        )
    return Known(
        {name: replace(column, name=name) for name, column in columns.items()},
        oldest,
        np.where(reason < len(REASONS), reason, -1),
    )


def _series(history: History, summary: Summary | None, name: str) -> Series | None:
    """In a long table, the time of an intermediate event is repeated in rows from before it, and is no measurement."""
    series = history.series(summary.variable if summary else name)
    if not (series and summary and summary.statistic == "had"):
        return series
    if series.column.numeric and np.isin(series.column.numbers(), (0, 1)).all():
        return series
    if series.column.name not in history.fixed:
        raise InputError(
            "“{name}” must be 1 where the event happened and 0 or empty elsewhere.", name=series.column.name
        )
    return None


def check_summaries(recipe: DynamicRecipe, history: History) -> None:
    """A column that says only whether an event ever happened would bring the future into every row."""
    used = {term.variable for term in recipe.terms}
    for summary in (each for each in recipe.summaries if each.statistic != "had"):
        if (found := history.catalogue.find(summary.variable)) and found.name not in history.changing:
            raise _no_history(found).about("summaries")
    for summary in (each for each in recipe.summaries if each.statistic == "had" and each.name in used):
        with concerning("summaries"):
            source = history.catalogue[summary.variable]
            source.require_decided()
            if not source.numeric and source.kind != "date":
                timeless = True
            elif series := _series(history, summary, summary.variable):
                flags, repeated = series.column.numbers(), (np.diff(series.patient) == 0).any()
                first = np.diff(series.patient, prepend=-1) != 0
                always = (not flags.all() and repeated) or not (series.time[first] > 0).any()
                timeless = bool(flags.any() and not series.varies and always)
            else:
                own = history.patients[source.name]
                timeless = own.kind != "date" and bool((~own.missing).any())
                timeless = timeless and bool(np.isin(own.numbers()[~own.missing], (0, 1, 2)).all())
            if timeless:
                raise InputError(
                    "“{name}” does not say when the event happened, so earlier landmarks would know of it. Use its "
                    "time or date, or a measurement that is 0 before it and 1 from then on.",
                    name=source.name,
                )


def _no_history(column: Column) -> InputError:
    return InputError("“{name}” is not among the measurements, so it has no history.", name=column.name)


def event_times(history: History, name: str) -> Floats:
    return history.times_in(history.patients[name], np.arange(history.patients.rows))


def summary_column(summary: Summary, source: Column, values: Floats) -> Column:
    if summary.statistic == "had":
        return Column(summary.name, "categorical", values.astype(np.int32), ("0", "1"))
    return Column(summary.name, "continuous", values, unit=source.unit * (summary.statistic != "slope"))


def _summary(summary: Summary, history: History, series: Series | None, patient: Indices, time: Floats) -> Column:
    source = history.catalogue[summary.variable]
    since = time - (summary.history or np.inf) * SLACK - time * (SLACK - 1)
    if series is None:
        if summary.statistic != "had":
            raise _no_history(source)
        when = event_times(history, source.name)[patient]
        return summary_column(summary, source, ((when <= time * SLACK) & (when >= since)).astype(float))
    start, end = series.passed(patient, np.nextafter(since, -np.inf)), series.passed(patient, time * SLACK)

    def over(how: np.ufunc, values: Floats) -> Floats:
        """Each window on its own, so that not even a rounding error comes from outside it."""
        reduced = how.reduceat(np.append(values, 0), np.column_stack([start, end]).ravel())[::2] if len(start) else time
        return np.where(end > start, reduced, np.nan)

    values, count = series.column.numbers(), np.maximum(end - start, 1)
    if summary.statistic == "had":
        return summary_column(summary, source, (over(np.maximum, values) > 0).astype(float))
    if summary.statistic != "slope":
        how = {"mean": np.add, "min": np.minimum, "max": np.maximum}[summary.statistic]
        return summary_column(summary, source, over(how, values) / (count if how is np.add else 1))
    t, total = series.time, over(np.add, series.time)
    spread = np.where(over(np.maximum, t) > over(np.minimum, t), over(np.add, t * t) - total**2 / count, np.nan)
    return summary_column(summary, source, (over(np.add, t * values) - total * over(np.add, values) / count) / spread)


def changes(recipe: DynamicRecipe, history: History, among: Indices | None = None) -> tuple[Indices, Floats]:
    """Each patient's time 0, and every later time at which a predictor can change; in order."""
    everyone = np.arange(history.patients.rows)
    found = [(everyone, np.zeros(len(everyone)))]
    summaries = {summary.name: summary for summary in recipe.summaries}
    for term in recipe.terms:
        summary = summaries.get(term.variable)
        with concerning("terms"):
            series = _series(history, summary, term.variable)
            if series:
                found.append((series.patient, series.time))
            elif summary:
                found.append((everyone, event_times(history, summary.variable)))
        if summary and summary.history:
            # Just after a measurement has left the window.
            found.append((found[-1][0], (found[-1][1] + summary.history) * (1 + 1e-6)))
    patient, time = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    kept, close = time >= 0, 1e-7 * np.nanmax(time)
    order = np.flatnonzero(kept if among is None else kept & np.isin(patient, among, kind="table"))
    order = order[np.lexsort((time[order], patient[order]))]
    patient, time = patient[order], time[order]
    new = (np.diff(patient, prepend=-1) != 0) | (np.diff(time, prepend=0) > close)
    # Times too close to tell apart are one, the latest of them.
    return patient[new], np.maximum.reduceat(time, np.flatnonzero(new))


def first_complete(recipe: TimeDependentRecipe, history: History, among: Indices | None = None) -> Floats:
    """When each patient first has every predictor."""
    patient, time = changes(recipe, history, among)
    usable = known_at(recipe.changed(baseline_only=False), history, patient, time, lambda _: None).reason < 0
    first = np.full(history.patients.rows, np.inf)
    np.minimum.at(first, patient[usable], time[usable])
    return first
