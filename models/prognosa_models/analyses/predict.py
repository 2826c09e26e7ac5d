"""Each patient's predicted risk at a horizon."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Panel, Rectangles
from prognosa_models.messages import InputError, Text, concerning, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.prediction import (
    Patients,
    check_model_horizon,
    predict_risk,
    read_patients,
    risk_interval,
)
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part, watched


class PredictFacts(Options):
    outcome: Outcome
    horizon: float
    identifier: str | None
    extrapolated: tuple[str, ...]


class Predict(Analysis):
    title = msg("Predicted risks")
    help = msg("Give each patient of a data set the model's risk of the event by a chosen time.")
    facts = PredictFacts

    kind: Literal["predict"] = "predict"
    model: Annotated[str, Shown(msg("Model"), msg("The model that makes the predictions."), picks="model")]
    data: Annotated[
        str, Shown(msg("Data"), msg("The patients to score. They need the model's predictors."), picks="data")
    ]
    horizon: Annotated[
        float,
        Field(gt=0),
        Shown(msg("Horizon"), msg("The time by which the event would have happened, in the unit of follow-up.")),
    ]
    identifier: Annotated[
        str | None,
        Shown(msg("Identifier"), msg("A column to show beside each risk."), picks="column", of="data"),
    ] = None

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        columns = context.dataset.columns.values() if context.dataset else ()
        return super().proposal(context) | {
            "identifier": next((c.name for c in columns if c.kind == "identifier"), None)
        }

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        scored = int(self._patients(inputs, progress).complete.sum())
        outcome = inputs.development(self.model, part(progress, 1, 1)).model.outcome
        risk = msg("Risk of {event} by {time}", event=outcome.name, time=outcome.duration(self.horizon))
        return [msg("{risk}, for {patients}.", risk=risk, patients=plural("{n} patient", "{n} patients", scored))]

    def _patients(self, inputs: Inputs, progress: Progress) -> Patients:
        model = inputs.development(self.model, part(progress, 0, 0.7)).model
        check_model_horizon(model, self.horizon)
        with concerning("data"):
            data = inputs.dataset_for(self.model, self.data, part(progress, 0.7, 0.8))
            patients = read_patients(model, data, part(progress, 0.8, 1))
            if not patients.complete.any():
                raise InputError("No row of these data has all the model's predictors.")
        return patients

    def compute(self, inputs: Inputs, progress: Progress) -> Result[PredictFacts]:
        patients = self._patients(inputs, part(progress, 0, 0.7))
        development = inputs.development(self.model, part(progress, 0.7, 0.7))
        risk = predict_risk(development.model, patients, self.horizon)
        progress(0.7)
        lower, upper = risk_interval(development, patients, self.horizon)
        progress(0.9)
        outside = np.logical_or.reduce([np.zeros(len(risk), bool), *patients.outside.values()])
        values = np.full((5, len(patients.complete)), np.nan)
        values[:, patients.complete] = risk, lower, upper, patients.linear_predictor, outside
        columns = dict(zip(("risk", "lower", "upper", "linear_predictor", "extrapolated"), values, strict=True))
        labels = None
        if self.identifier:
            column = inputs.dataset(self.data, part(progress, 0.9, 0.9))[self.identifier]
            labels = [column.cell_text(row) for row in watched(range(len(column.values)), part(progress, 0.9, 1))]

        known = risk[~np.isnan(risk)]
        quartiles = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else [np.nan] * 3
        summary = {
            "scored": len(known),
            "incomplete": int((~patients.complete).sum()),
            "past_follow_up": len(risk) - len(known),
            "extrapolated": int(outside.sum()),
            **dict(zip(("lower_quartile", "median", "upper_quartile"), quartiles, strict=True)),
        }
        counts, edges = np.histogram(known, 25, (0, 1 if known.max(initial=0) > 0.5 else known.max(initial=0.01)))
        tables = {
            "predictions": Numbers(columns, labels=labels),
            "summary": Numbers.of([*summary], value=[*summary.values()]),
            "histogram": Numbers.of(left=edges[:-1], right=edges[1:], count=counts),
        }
        beyond = tuple(title for title, flags in patients.outside.items() if flags.any())
        outcome = development.model.outcome
        return Result(
            PredictFacts(outcome=outcome, horizon=self.horizon, identifier=self.identifier, extrapolated=beyond), tables
        )

    @staticmethod
    def present(result: Result[PredictFacts]) -> Document:
        facts, predictions, bars = result.facts, result.tables["predictions"], result.tables["histogram"].columns
        summary = dict(zip(result.tables["summary"].ids or (), result.tables["summary"].columns["value"], strict=True))
        risk = msg("Risk of {event} by {time}", event=facts.outcome.name, time=facts.outcome.duration(facts.horizon))

        def patients(row: str) -> Text:
            return plural("{n} patient", "{n} patients", int(summary[row]))

        text = msg(
            "Among {patients} the median predicted risk is {median}, and the middle half lie between {low} and {high}.",
            patients=patients("scored"),
            median=f.percent(summary["median"]),
            low=f.percent(summary["lower_quartile"]),
            high=f.percent(summary["upper_quartile"]),
        )
        blocks: list[Block] = [Paragraph(text)]
        warnings = {
            "incomplete": msg(
                "No risk is given for {patients} with a missing predictor.", patients=patients("incomplete")
            ),
            "past_follow_up": msg(
                "No risk is given for {patients} whose stratum was not followed up to the horizon.",
                patients=patients("past_follow_up"),
            ),
            "extrapolated": msg(
                "The risks of {patients} are extrapolated: they lie outside the range that the model has seen "
                "for {names}.",
                patients=patients("extrapolated"),
                names=facts.extrapolated,
            ),
        }
        blocks += [Paragraph(warning, "warning") for row, warning in warnings.items() if summary[row]]

        gap = 0.06 * bars["right"][0]
        panel = Panel(
            share_axis(0, bars["right"][-1], risk, margin=0),
            linear_axis(0, bars["count"].max() * 1.05, msg("Patients"), margin=0),
            (Rectangles(bars["left"] + gap, bars["right"] - gap, 0 * bars["count"], bars["count"], 0),),
            height=50,
        )
        blocks.append(Figure("risks", msg("Distribution of predicted risks"), (panel,)))

        def cells(position: int) -> list[Text]:
            row = predictions.at(position)
            return [
                str(position + 1),
                *([predictions.labels[position]] if predictions.labels else []),
                f.percent(row["risk"]),
                f.limits(row["lower"], row["upper"], f.percent),
                f.three(row["linear_predictor"]),
                *([msg("Extrapolated") if row["extrapolated"] == 1 else ""] * bool(facts.extrapolated)),
            ]

        names: list[Text] = [msg("Row"), *([facts.identifier] if facts.identifier else [])]
        headings = (
            *names,
            msg("Risk"),
            msg("95% CI"),
            msg("Linear predictor"),
            *[msg("Note")] * bool(facts.extrapolated),
        )
        note = msg(
            "The linear predictor is 0 at the mean of the development data. Rows are numbered as in the data grid."
        )
        return Document(
            risk, (*blocks, Table("predictions", risk, headings, len(predictions), cells, len(names), (note,)))
        )
