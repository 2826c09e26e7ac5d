"""One patient's prediction."""

from typing import Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import prediction_name
from prognosa_models.analyses.using.common import PredictingModel
from prognosa_models.analyses.using.predict import Horizon
from prognosa_models.data.dataset import Column, Dataset, number_text
from prognosa_models.data.spelling import parse_number
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Band, Figure, Line, Panel, Points
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.prediction import predict, read_patients
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part
from prognosa_models.stats.inference import critical_value

_MOST_STEPS = 150


class PatientFacts(Options):
    outcome: Outcome
    horizon: float | None
    values: tuple[tuple[FixedTerm, str], ...]
    extrapolated: tuple[str, ...]


def questions(model: FittedModel) -> list[FixedTerm]:
    """What must be known of a patient."""
    offset = [FixedTerm(variable=model.offset, title=model.offset, unit="", form="linear")] if model.offset else []
    return [*model.terms, *filter(None, [model.strata]), *offset]


class Patient(Analysis):
    title = msg("One patient")
    help = msg("Enter one patient's values, and see the prediction with its interval.")
    facts = PatientFacts
    menu = "use"
    travels = True

    kind: Literal["patient"] = "patient"
    model: PredictingModel
    horizon: Horizon = None
    values: dict[str, str] = Field(default_factory=dict)

    def _row(self, asked: list[FixedTerm]) -> Dataset:
        if lacking := [term.title for term in asked if not self.values.get(term.variable, "").strip()]:
            raise InputError("Still to fill in: {name}", name=lacking).about("values")
        columns = {}
        for term in asked:
            text = self.values[term.variable].strip()
            number = parse_number(text)
            if term.form == "categorical":
                level = text if text in term.levels or not np.isfinite(number) else number_text(number)
                columns[term.variable] = Column(term.variable, "categorical", np.zeros(1, np.int32), (level,))
            elif np.isfinite(number):
                columns[term.variable] = Column(term.variable, "continuous", np.array([number]))
            else:
                raise InputError(
                    "{place}: {cause}", place=term.title, cause=msg("“{value}” is not a number.", value=text)
                )
        return Dataset(columns, 1)

    def compute(self, inputs: Inputs, progress: Progress) -> Result[PatientFacts]:
        _, model = inputs.portable(self.model, part(progress, 0, 0.8)).fixed
        baseline, asked = model.baseline, questions(model)
        scored = read_patients(model, self._row(asked))
        row = dict(
            zip(("estimate", "lower", "upper"), predict(model, scored.patients, self.horizon)[:, 0], strict=True)
        )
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
            risks = np.hstack([predict(model, scored.patients, time, part(progress, 0.9, 0.9)) for time in times])
            tables["survival"] = Numbers.of(time=times, estimate=1 - risks[0], lower=1 - risks[2], upper=1 - risks[1])
        facts = PatientFacts(
            outcome=model.outcome,
            horizon=self.horizon,
            values=tuple((term, self.values[term.variable].strip()) for term in asked),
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
        if "survival" in result.tables:
            blocks.append(_survival_figure(result))
        entered = ((with_unit(term.title, term.unit), value) for term, value in facts.values)
        blocks.append(Table.of("values", msg("The patient's values"), (msg("Predictor"), msg("Value")), entered))
        return Document(prediction_name(facts.outcome, facts.horizon), tuple(blocks))


def _survival_figure(result: Result[PatientFacts]) -> Figure:
    facts, curve = result.facts, result.tables["survival"].columns
    time = np.append(0, np.repeat(curve["time"], 2))
    estimate, lower, upper = (np.repeat(np.append(1, curve[name]), 2)[:-1] for name in ("estimate", "lower", "upper"))
    x = linear_axis(0, time[-1], with_unit(str(msg("Time")), facts.outcome.unit), margin=0.01)
    chance = 1 - result.tables["prediction"].at(0)["estimate"]
    marked = Points(facts.horizon or 0, chance, 1, "diamond", 6)
    marks = (Band(time, lower, upper), Line(time, estimate), marked)
    title = msg("Chance of staying free of {event}", event=facts.outcome.name)
    note = msg(
        "The diamond marks the horizon, where this chance is {chance}: 100% less the risk.", chance=f.percent(chance)
    )
    return Figure("survival", title, (Panel(x, share_axis(0, 1, msg("Free of the event")), marks, 60),), notes=(note,))
