"""One patient's measurements, and the risk for the next window as it changes."""

from dataclasses import replace
from math import isnan
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prognosa_models.analyses.base import Context, Inputs, Numbers, Result
from prognosa_models.analyses.dynamic.common import OfDynamicModel
from prognosa_models.analyses.dynamic.trajectories import Measured, value_axis_of
from prognosa_models.analyses.dynamic.typed import Entry, as_measured, typed_history
from prognosa_models.analyses.effect_views import window_risk_name
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Axis, Band, Figure, Line, Mark, Panel, Points
from prognosa_models.document.plots import rule, with_unit
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.knowing import REASONS, SLACK, changes, known_at
from prognosa_models.modelling.dynamic.model import DynamicModel
from prognosa_models.modelling.dynamic.recipe import CARRIED_FORWARD, DynamicRecipe, TimeDependentRecipe
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.portable import Portable
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats

_MOST_TIMES = 100
_WHY_NOT = {
    "missing": msg("a value is missing"),
    "unmeasured": msg("not every predictor has been measured"),
    "too_old": msg("the latest measurement is too old"),
}


class DynamicPatientFacts(Options):
    outcome: Outcome
    window: float
    patient: str
    measured: tuple[Measured, ...]
    extrapolated: tuple[str, ...]
    carried_forward: bool


class DynamicPatient(OfDynamicModel):
    title = msg("One patient over time")
    help = msg("Pick a patient or type a history, and see the risk for the next window as the measurements come in.")
    facts = DynamicPatientFacts
    menu = "use"
    travels = True

    kind: Literal["dynamic_patient"] = "dynamic_patient"
    time: Annotated[
        float | None,
        Shown(
            msg("Now"),
            msg("The time to predict from, within the range of the landmarks."),
            none=msg("The latest possible"),
        ),
    ] = None
    patient: Annotated[
        str | None,
        Shown(
            msg("Patient"),
            msg("The identifier of a patient of the model's data."),
            picks="patient",
            none=msg("Type a history"),
        ),
    ] = None
    history: Annotated[
        tuple[Entry, ...],
        Field(max_length=2000),
        Shown(msg("History"), msg("A line for each value."), layout="lines", when=("patient", (None,))),
    ] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse_unused()
        return self

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        sources = as_measured(context.recipe, context.specs) if isinstance(context.recipe, DynamicRecipe) else ()
        return {"model": context.model, "history": tuple({"variable": name} for name in sources)}

    def _history(self, portable: Portable, inputs: Inputs, progress: Progress) -> tuple[History, int, float]:
        """Also the patient's row, and the end of follow-up."""
        if self.patient is None:
            with concerning("history"):
                return typed_history(portable, self.history, progress), 0, np.inf
        with concerning("patient"):
            development = inputs.dynamic(self.model, progress)
        history = development.history
        ids = history.patients[development.recipe.roles["id"]].categories()
        if (position := ids.position(self.patient)) is None or not (ids.values == position).any():
            raise InputError("There is no patient “{name}”.", name=self.patient).about("patient")
        row = int(np.argmax(ids.values == position))
        return history, row, float(np.nan_to_num(development.stack.ends.time[row], nan=np.inf))

    def compute(self, inputs: Inputs, progress: Progress) -> Result[DynamicPatientFacts]:
        portable = inputs.portable(self.model, part(progress, 0, 0.7))
        (recipe, model), outcome = portable.dynamic, portable.fits[0].outcome
        history, row, end = self._history(portable, inputs, part(progress, 0.7, 0.7))
        (landmarks, window), tables, measured = recipe.grid(), {}, []
        for name in recipe.sources:
            if portable.origin[name].varies and (series := history.series(name)):
                own, column = series.patient == row, series.column
                values = column.numbers() if column.numeric else column.values
                tables[f"measured:{name}"] = Numbers.of(time=series.time[own], value=values[own])
                measured.append(Measured.of(name, column))
        # Without the times at which a value leaves a history window, when nothing new is learnt.
        endless = recipe.changed(summaries=tuple(each.changed(history=None) for each in recipe.summaries))
        seen = changes(endless, history, np.array([row]))[1]
        times = landmarks
        if model.between_landmarks:
            within = seen[(seen >= landmarks[0]) & (seen <= landmarks[-1])]
            times = np.union1d(landmarks, within[:: -1 - len(within) // _MOST_TIMES].round(12))
        # A typed history says nothing of whether the patient was still well after its last entry.
        now = self._now(times, model, end) if self.time is not None else None
        last = now if now is not None else np.inf if self.patient else max(seen.max(initial=0), landmarks[0])
        times = np.union1d(times, [] if now is None else [now])
        if not len(times := times[(times <= last * SLACK) & (times < end)]):
            raise InputError("This patient's follow-up ended at {time}.", time=outcome.duration(end)).about("patient")
        known = known_at(recipe, history, np.full(len(times), row), times, part(progress, 0.7, 0.7))
        if not (usable := known.reason < 0).any() or (now is not None and not usable[-1]):
            cause, field = _WHY_NOT[REASONS[known.reason[-1]]], "patient" if self.patient else "history"
            lacking = [name for name, column in known.columns.items() if column.missing[-1]]
            cause = msg("{name}: {detail}", name=cause, detail=lacking) if lacking else cause
            raise InputError(
                "There is no prediction at {time}, because {cause}.", time=outcome.duration(times[-1]), cause=cause
            ).about(field)
        if self.patient is None and now is None and seen.max(initial=0) > landmarks[-1] * SLACK:
            raise _outside(landmarks, outcome).about("history")
        predictors, risks = (
            Dataset(known.columns, len(times)).take(np.flatnonzero(usable)),
            np.full((3, len(times)), np.nan),
        )
        risks[:, usable] = model.risks(predictors, times[usable], part(progress, 0.7, 1))
        beyond = (
            term.title
            for term in model.fits[0].terms
            if term.form != "categorical"
            and not term.observed[0] <= predictors[term.variable].numbers()[-1] <= term.observed[1]
        )
        facts = DynamicPatientFacts(
            outcome=outcome,
            window=window,
            patient=self.patient or "",
            measured=tuple(measured),
            extrapolated=tuple(beyond),
            carried_forward=isinstance(recipe, TimeDependentRecipe) and not recipe.baseline_only,
        )
        columns = dict(zip(("time", "risk", "lower", "upper"), (times, *risks), strict=True))
        return Result(facts, tables | {"risk": Numbers(columns, [f"{time:.10g}" for time in times])})

    def _now(self, times: Floats, model: DynamicModel, end: float) -> float:
        now, outcome, landmarks = self.time or 0, model.fits[0].outcome, model.landmarks
        if len(same := times[np.isclose(times, now, 1e-9, 0)]):
            now = float(same[0])
        elif not landmarks[0] <= now <= landmarks[-1]:
            raise _outside(landmarks, outcome).about("time")
        elif not model.between_landmarks:
            raise InputError("This model predicts only at its landmarks: {times}.", times=landmarks.tolist()).about(
                "time"
            )
        if now >= end:
            raise InputError("This patient's follow-up ended at {time}.", time=outcome.duration(end)).about("time")
        return now

    @staticmethod
    def present(result: Result[DynamicPatientFacts]) -> Document:
        facts, table, outcome = result.facts, result.tables["risk"], result.facts.outcome
        name, known = window_risk_name(outcome, facts.window), [row for row in table.rows() if not isnan(row["risk"])]
        blocks: list[Block] = [
            Paragraph(f.interval(known[-1]["risk"], known[-1]["lower"], known[-1]["upper"], f.percent), "answer"),
            Paragraph(
                msg(
                    "{risk}, for a patient who is free of it at {time}, with its 95% limits.",
                    risk=name,
                    time=outcome.duration(known[-1]["time"]),
                )
            ),
        ]
        if facts.extrapolated:
            blocks.append(
                Paragraph(
                    msg("Outside the range that the model has seen: {names}.", names=facts.extrapolated), "warning"
                )
            )
        blocks += [Paragraph(CARRIED_FORWARD, "muted")] * facts.carried_forward
        blocks.append(_figure(result, name, known[-1]["time"]))
        rows = (
            (
                f"{row['time']:.4g}" if row["time"] < 1000 else f.plain(round(row["time"])),
                f.percent(row["risk"]),
                f.limits(row["lower"], row["upper"], f.percent),
            )
            for row in known
        )
        headings = (with_unit(str(msg("Time")), outcome.unit), msg("Risk"), msg("95% CI"))
        blocks.append(Table.of("risk", name, headings, rows, folded=True))
        return Document(
            msg("Patient {name}", name=facts.patient) if facts.patient else DynamicPatient.title, tuple(blocks)
        )


def _outside(landmarks: Floats, outcome: Outcome) -> InputError:
    return InputError(
        "The model predicts only from {first} to {last}.",
        first=float(landmarks[0]),
        last=outcome.duration(landmarks[-1]),
    )


def _figure(result: Result[DynamicPatientFacts], name: Text, now: float) -> Figure:
    """Several measurements in one column would push the risk off a small screen."""
    facts, risk = result.facts, result.tables["risk"].columns
    x = linear_axis(0, risk["time"][-1], with_unit(str(msg("Time")), facts.outcome.unit), margin=0.03)
    stacked, panels = len(facts.measured) < 2, []
    bare = Axis(x.low, x.high, ticks=tuple((value, "") for value, _ in x.ticks))
    for measured in facts.measured:
        own = result.tables[f"measured:{measured.name}"].columns
        time, value = (own[name][own["time"] <= risk["time"][-1] * SLACK] for name in ("time", "value"))
        # The name goes above, since a panel this low would clip it at the side.
        axis, path = value_axis_of(measured, value), (Line(time, value, 1, thin=True), Points(time, value, 1, size=4))
        panels.append(Panel(bare if stacked else x, replace(axis, label=""), path, 32 if stacked else 48, axis.label))
    y = share_axis(0, min(np.nanmax(np.fmax(risk["upper"], risk["risk"])) * 1.05, 1), msg("Risk"), margin=0)
    known = np.isfinite(risk["risk"])
    runs = np.split(np.arange(len(known)), np.flatnonzero(np.diff(known)) + 1)
    marks: list[Mark] = [
        Band(risk["time"][run], risk["lower"][run], risk["upper"][run]) for run in runs if known[run[0]]
    ]
    marks += [
        Line(risk["time"], risk["risk"]),
        Points(risk["time"][known], risk["risk"][known], size=3),
        rule(x, y, at_x=now),
    ]
    note = msg("Each risk uses only what had been measured by then. There is none while a value is too old.")
    if stacked:
        return Figure("patient", name, (*panels, Panel(x, y, tuple(marks), 50)), notes=(note,))
    return Figure("patient", name, (Panel(x, replace(y, label=""), tuple(marks), 48, y.label), *panels), 2, (note,))
