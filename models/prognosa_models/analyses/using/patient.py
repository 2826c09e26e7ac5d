"""One patient's prediction."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import prediction_name
from prognosa_models.analyses.using.common import IfMissing, PredictingModel
from prognosa_models.analyses.using.horizons import proposed_horizon
from prognosa_models.analyses.using.predict import Horizon
from prognosa_models.data.dataset import Column, Dataset, number_text
from prognosa_models.data.spelling import parse_number
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Band, Figure, Line, Panel, Points
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.fitted import Baseline, Intercept
from prognosa_models.modelling.formula import Formula
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.portable import Portable
from prognosa_models.modelling.prediction import predict, read_patients
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import critical_value

_MOST_STEPS = 150


class PatientFacts(Options):
    outcome: Outcome
    horizon: float | None
    values: tuple[tuple[FixedTerm, str], ...]
    extrapolated: tuple[str, ...]


def questions(portable: Portable, given: Collection[str]) -> list[FixedTerm]:
    """What must be known of a patient: the values as they are measured, unless every derived one is `given`."""
    model = portable.fixed[1]
    offset = [FixedTerm(variable=model.offset, title=model.offset, unit="", form="linear")] if model.offset else []
    own = {term.variable: term for term in (*model.terms, *filter(None, [model.strata]), *offset)}
    measured = [
        own.get(each.name)
        or FixedTerm(
            variable=each.name,
            title=each.title,
            unit=each.unit,
            form="categorical" if levels else "linear",
            levels=levels,
            observed=each.observed or (0, 0),
        )
        for each, levels in Formula(portable).asked
    ]
    return [*own.values()] if own.keys() - {term.variable for term in measured} <= {*given} else measured


class Patient(Analysis):
    title = msg("One patient")
    help = msg("Enter one patient's values, and see the prediction with its interval.")
    facts = PatientFacts
    menu = "use"
    travels = True

    kind: Literal["patient"] = "patient"
    model: PredictingModel
    horizon: Horizon = None
    if_missing: IfMissing = "complete"
    values: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        return super().proposal(context) | {"horizon": proposed_horizon(context)}

    def _row(self, asked: list[FixedTerm]) -> Dataset:
        lacking = [term.title for term in asked if not self.values.get(term.variable, "").strip()]
        if lacking and (self.if_missing == "complete" or len(lacking) == len(asked)):
            raise InputError("Still to fill in: {name}", name=lacking).about("values")
        columns = {}
        for term in asked:
            text = self.values.get(term.variable, "").strip()
            number = parse_number(text) if text else np.nan
            if not text and term.form == "categorical":
                columns[term.variable] = Column(term.variable, "categorical", np.full(1, -1, np.int32), term.levels)
            elif term.form == "categorical":
                level = text if text in term.levels or not np.isfinite(number) else number_text(number)
                columns[term.variable] = Column(term.variable, "categorical", np.zeros(1, np.int32), (level,))
            elif np.isfinite(number) or not text:
                columns[term.variable] = Column(term.variable, "continuous", np.array([number]))
            else:
                raise InputError(
                    "{place}: {cause}", place=term.title, cause=msg("“{value}” is not a number.", value=text)
                )
        return Dataset(columns, 1)

    def compute(self, inputs: Inputs, progress: Progress) -> Result[PatientFacts]:
        portable = inputs.portable(self.model, part(progress, 0, 0.8))
        (_, model), asked = portable.fixed, questions(portable, self.values)
        baseline, data = model.baseline, portable.prepared(self._row(asked), (), part(progress, 0.8, 0.8))
        scored = read_patients(model, data, missing=self.if_missing)
        entered = [(term, self.values.get(term.variable, "").strip()) for term in asked]
        derived = [(term, data[term.variable].cell_text(0)) for term in model.terms if term not in asked]
        if not scored.complete[0] or (scored.filled[0] and all(text for _, text in entered)):
            if lacking := [term.title for term, text in entered if not text]:
                raise InputError("Still to fill in: {name}", name=lacking).about("values")
            raise InputError("The model gives no prediction for these values.").about("values")

        def predicted(time: float | None, stage: Progress = silent) -> Floats:
            found = predict(model, scored.patients, time, stage)
            found[1:, scored.filled] = np.nan
            return found

        row = dict(zip(("estimate", "lower", "upper"), predicted(self.horizon)[:, 0], strict=True))
        if np.isnan(row["estimate"]):
            raise InputError("Nobody in this patient's stratum was followed up to the horizon.").about("horizon")
        tables = {}
        if isinstance(baseline, Intercept) and model.outcome.kind == "linear":
            margin = np.hypot(row["upper"] - row["estimate"], critical_value(model.residual_df) * baseline.residual_sd)
            row |= {"patient_lower": row["estimate"] - margin, "patient_upper": row["estimate"] + margin}
        if isinstance(baseline, Baseline):
            stratum = scored.patients.stratum[0]
            steps = baseline.time[(baseline.stratum == stratum) & np.isfinite(baseline.time)]
            marked = [baseline.longest[stratum], self.horizon or 0]
            times = np.union1d(steps[:: 1 + len(steps) // _MOST_STEPS], marked)
            risks = np.hstack([predicted(time, part(progress, 0.9, 0.9)) for time in times])
            id, curve = ("incidence", risks) if model.outcome.competing else ("survival", 1 - risks[[0, 2, 1]])
            tables[id] = Numbers.of(time=times, estimate=curve[0], lower=curve[1], upper=curve[2])
        facts = PatientFacts(
            outcome=model.outcome,
            horizon=self.horizon,
            values=(*entered, *derived),
            extrapolated=tuple(title for title, flags in scored.outside.items() if flags[0]),
        )
        return Result(facts, {"prediction": Numbers.of_rows([("patient", row)]), **tables})

    @staticmethod
    def present(result: Result[PatientFacts]) -> Document:
        facts, row = result.facts, result.tables["prediction"].at(0)
        style = f.significant if facts.outcome.kind == "linear" else f.percent
        answer: Text = style(row["estimate"])
        if np.isfinite(row["lower"]):
            answer = msg(
                "{estimate} (95% CI {limits})", estimate=answer, limits=f.limits(row["lower"], row["upper"], style)
            )
        blocks: list[Block] = [Paragraph(answer, "answer")]
        if lacking := [term.title for term, value in facts.values if not value]:
            text = msg(
                "Not known, and estimated from the other predictors: {names}. The prediction could change much once it "
                "is known, so it has no limits.",
                names=lacking,
            )
            blocks.append(Paragraph(text, "warning"))
        if np.isfinite(row.get("patient_lower", np.nan)):
            own = f.limits(row["patient_lower"], row["patient_upper"], style)
            blocks.append(
                Paragraph(
                    msg("That is the mean of such patients. The values of 95% of them lie within {limits}.", limits=own)
                )
            )
        for term, value in facts.values:
            if term.title in facts.extrapolated:
                text = msg(
                    "Extrapolated: {name} is {value}, and the model has seen only {low} to {high}. Check the value "
                    "and its unit.",
                    name=term.title,
                    value=value,
                    low=term.observed[0],
                    high=term.observed[1],
                )
                blocks.append(Paragraph(text, "warning"))
        blocks += [_curve_figure(result, id) for id in ("survival", "incidence") if id in result.tables]
        entered = ((with_unit(term.title, term.unit), value or msg("Not known")) for term, value in facts.values)
        blocks.append(Table.of("values", msg("The patient's values"), (msg("Predictor"), msg("Value")), entered))
        return Document(prediction_name(facts.outcome, facts.horizon), tuple(blocks))


def _curve_figure(result: Result[PatientFacts], id: str) -> Figure:
    facts, curve, rising = result.facts, result.tables[id].columns, id == "incidence"
    time, risk = np.append(0, np.repeat(curve["time"], 2)), result.tables["prediction"].at(0)["estimate"]
    estimate, lower, upper = (
        np.repeat(np.append(not rising, curve[name]), 2)[:-1] for name in ("estimate", "lower", "upper")
    )
    x = linear_axis(0, time[-1], with_unit(str(msg("Time")), facts.outcome.unit), margin=0.01)
    marked = Points(facts.horizon or 0, risk if rising else 1 - risk, 1, "diamond", 6)
    if rising:
        title = msg("Cumulative incidence of {event}", event=facts.outcome.name)
        note = msg(
            "The diamond marks the horizon. The competing event is {competing}.", competing=facts.outcome.competitor
        )
        y = share_axis(0, min(1.1 * np.nanmax([estimate, upper]), 1) or 1, msg("Risk"))
    else:
        title = msg("Chance of staying free of {event}", event=facts.outcome.name)
        note = msg(
            "The diamond marks the horizon, where this chance is {chance}: 100% less the risk.",
            chance=f.percent(1 - risk),
        )
        y = share_axis(0, 1, msg("Free of the event"))
    return Figure(
        id, title, (Panel(x, y, (Band(time, lower, upper), Line(time, estimate), marked), 60),), notes=(note,)
    )
