"""The measurements over time, how far apart they are, and the landmarks that this suggests."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.dynamic.common import OfDynamicModel
from prognosa_models.analyses.using.horizons import usual_horizon
from prognosa_models.data.dataset import Column
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Axis, Figure, Line, Mark, Panel
from prognosa_models.document.plots import bars, shortened, with_unit
from prognosa_models.messages import InputError, Remedy, Text, concerning, msg
from prognosa_models.modelling.dynamic.history import Series
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, Grid
from prognosa_models.modelling.dynamic.stacking import Ends
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats, evenly

_PATIENTS_DRAWN, _POINTS_DRAWN, _MOST_PANELS, _MOST_STEPS = 20, 100, 12, 40
_ROUND_STEPS = {
    "days": (1, 2, 3, 7, 14, 30, 60, 90, 180, 365),
    "months": (0.25, 0.5, 1, 2, 3, 6, 12),
    "years": (0.05, 0.1, 0.25, 0.5, 1, 2),
}


class Measured(Options):
    name: str
    title: str
    unit: str
    levels: tuple[str, ...]

    @staticmethod
    def of(name: str, column: Column) -> Measured:
        return Measured(name=name, title=column.title, unit=column.unit, levels=() if column.numeric else column.levels)


class TrajectoryFacts(Options):
    outcome: Outcome
    measured: tuple[Measured, ...]


class Trajectories(OfDynamicModel):
    title = msg("Trajectories and visits")
    help = msg("How the measurements move and how far apart they are, with landmarks proposed from that.")
    facts = TrajectoryFacts
    menu = "examine"

    kind: Literal["trajectories"] = "trajectories"

    def compute(self, inputs: Inputs, progress: Progress) -> Result[TrajectoryFacts]:
        recipe = self.recipe(inputs)
        history = inputs.history(recipe, part(progress, 0, 0.3))
        ends, tables, rows, gaps = Ends.of(recipe, history, part(progress, 0.3, 0.4)), {}, [], []
        measured: list[Measured] = []
        with concerning("terms"):
            found = {name: series for name in recipe.sources if (series := history.series(name)) and len(series.time)}
        if not found:
            raise InputError("Tick at least one predictor from the measurements.")
        for at, (name, series) in enumerate(found.items()):
            progress(0.4 + 0.6 * at / len(found))
            steps, first = np.diff(series.time)[np.diff(series.patient) == 0], np.diff(series.patient, prepend=-1) != 0
            steps, column = steps[steps > 0], series.column
            quartiles = np.quantile(steps, [0.25, 0.5, 0.75, 0.95]) if len(steps) else np.full(4, np.nan)
            row = {"patients": first.sum(), "measurements": len(first), "first": np.quantile(series.time[first], 0.75)}
            rows.append(
                (name, row | dict(zip(("lower_quartile", "median", "upper_quartile", "long"), quartiles, strict=True)))
            )
            gaps += [] if name in recipe.measurements.lasting or not len(steps) else [(steps, row["first"])]
            if len(measured) < _MOST_PANELS and series.varies:
                measured.append(Measured.of(name, column))
                tables[f"paths:{name}"] = _paths(series, ends)
        if not gaps or not measured:
            raise InputError("No patient has a predictor measured twice, so there is nothing for landmarks to follow.")
        every = np.concatenate([steps for steps, _ in gaps])
        counts, edges = np.histogram(every, 30, (0, np.quantile(every, 0.98) * 1.05))
        proposal = _proposal(ends, gaps, recipe)
        tables |= {
            "visits": Numbers.of_rows(rows),
            "spacing": Numbers.of(left=edges[:-1], right=edges[1:], count=counts),
        }
        facts = TrajectoryFacts(outcome=ends.outcome, measured=tuple(measured))
        return Result(facts, tables | {"proposal": Numbers.of_values(proposal)})

    @staticmethod
    def present(result: Result[TrajectoryFacts]) -> Document:
        tables, outcome = result.tables, result.facts.outcome
        proposal = tables["proposal"].values()
        text = msg(
            "These visits suggest landmarks every {step} from {start} to {stop}, a window of {window}, and values at "
            "most {max_age} old. The window is for you to choose by what patients need to know.",
            start=proposal["start"],
            **{name: outcome.duration(proposal[name]) for name in ("step", "stop", "window", "max_age")},
        )
        grid = Grid(**{name: proposal[name] for name in ("start", "stop", "step")})
        changes = {"landmarks": grid, "window": proposal["window"], "max_age": proposal["max_age"]}
        blocks: list[Block] = [Paragraph(text), Remedy(msg("Use these landmarks"), changes)]
        panels = tuple(_panels(result))
        note = msg("Up to 20 patients with the event and 20 without, spread over the length of follow-up.")
        blocks.append(Figure("trajectories", msg("Trajectories"), panels, min(len(panels), 2), (note,)))
        spacing = tables["spacing"].columns
        x = linear_axis(
            0, spacing["right"][-1], with_unit(str(msg("Time since the last measurement")), outcome.unit), margin=0
        )
        panel = Panel(
            x,
            linear_axis(0, spacing["count"].max() * 1.05, msg("Number of measurements"), margin=0),
            (bars(spacing, 0),),
            50,
        )
        blocks.append(Figure("spacing", msg("Spacing of the visits"), (panel,), narrow=True))
        rows = (
            (
                name,
                f.count(row["patients"]),
                f.count(row["measurements"]),
                f.interval(row["median"], row["lower_quartile"], row["upper_quartile"], f.measurement),
            )
            for name, row in zip(tables["visits"].ids or (), tables["visits"].rows(), strict=True)
        )
        headings = (msg("Variable"), msg("Patients"), msg("Number of measurements"), msg("Spacing: median (quartiles)"))
        blocks.append(Table.of("visits", msg("Measurements"), headings, rows))
        return Document(Trajectories.title, tuple(blocks))


def _paths(series: Series, ends: Ends) -> Numbers:
    """A line for each patient, with NaN between."""
    values = series.column.numbers() if series.column.numeric else series.column.values
    seen, parts = np.unique(series.patient), []
    for event in (False, True):
        own = seen[(ends.event[seen] == event) & np.isfinite(ends.time[seen])]
        own = own[np.argsort(ends.time[own], kind="stable")]
        for patient in own[evenly(len(own), _PATIENTS_DRAWN)]:
            first, last = np.searchsorted(series.patient, [patient, patient + 1])
            rows = np.arange(first, last, 1 + (last - first) // _POINTS_DRAWN)
            parts += [
                np.column_stack([series.time[rows], values[rows], np.full(len(rows), event)]),
                np.array([[np.nan, np.nan, event]]),
            ]
    return Numbers(dict(zip(("time", "value", "event"), np.vstack([np.empty((0, 3)), *parts]).T, strict=True)))


def _proposal(ends: Ends, gaps: list[tuple[Floats, float]], recipe: DynamicRecipe) -> dict[str, float]:
    """A round step near the usual spacing. The last window ends while a tenth are still followed. A window and a
    greatest age are clinical choices, so the user's own are kept."""
    known, unit = ends.time[np.isfinite(ends.time)], ends.outcome.time_unit
    reach, usual = float(np.quantile(known, 0.9)), min(float(np.median(steps)) for steps, _ in gaps)
    own = recipe.window if recipe.window and recipe.window < reach else None
    window = own or usual_horizon(known / 2, unit) or reach / 2 or 1
    ladder = np.array(_ROUND_STEPS.get(unit) or np.outer(10.0 ** np.arange(-4, 7), (1, 2, 5)).ravel())
    wanted = min(max(usual, (reach - window) / _MOST_STEPS), (reach - window) / 2) or 1
    ladder = ladder[ladder < window] if ladder[0] < window else np.array([window / 2])
    step = float(ladder[np.abs(np.log(ladder / wanted)).argmin()])
    start = step * np.ceil(max(0, *(first for _, first in gaps)) / step - 1e-9)
    stop = max(step * np.floor((reach - window) / step), start + step)
    max_age = step * np.ceil(max(np.quantile(steps, 0.95) for steps, _ in gaps) / step)
    values = {
        "start": start,
        "stop": stop,
        "step": step,
        "window": window,
        "max_age": recipe.measurements.max_age or max_age,
    }
    return {name: abs(float(f"{value:.10g}")) for name, value in values.items()}


def value_axis_of(measured: Measured, values: Floats) -> Axis:
    name: Text = with_unit(shortened(measured.title, 20), measured.unit)
    if measured.levels:
        return Axis(
            -0.3,
            len(measured.levels) - 0.7,
            name,
            tuple((at, shortened(level, 12)) for at, level in enumerate(measured.levels)),
        )
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    return linear_axis(low, high, name, margin=0.08, most=4)


def _panels(result: Result[TrajectoryFacts]) -> Iterator[Panel]:
    for measured in result.facts.measured:
        paths = result.tables[f"paths:{measured.name}"].columns
        times = np.append(paths["time"], 0)
        x = linear_axis(np.nanmin(times), np.nanmax(times), with_unit(str(msg("Time")), result.facts.outcome.unit))
        marks: list[Mark] = [
            Line(paths["time"][own], paths["value"][own], at, thin=True, label=label)
            for at, label in enumerate((msg("Without the event"), msg("With the event")))
            if (own := paths["event"] == at).any()
        ]
        yield Panel(x, value_axis_of(measured, paths["value"]), tuple(marks))
