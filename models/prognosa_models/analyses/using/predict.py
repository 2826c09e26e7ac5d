"""A prediction for each patient of a data set."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import prediction_name
from prognosa_models.analyses.using.common import IfMissing, PredictingModel, filled_note
from prognosa_models.analyses.using.horizons import proposed_horizon
from prognosa_models.data.matching import Match
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Panel
from prognosa_models.document.plots import bars
from prognosa_models.messages import InputError, Text, concerning, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.prediction import Scored, check_model_horizon, predict, read_patients
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part, watched

Horizon = Annotated[
    Annotated[float, Field(gt=0)] | None,
    Shown(msg("Horizon"), msg("The time by which the event would have happened, in the unit of follow-up.")),
]


class PredictFacts(Options):
    outcome: Outcome
    horizon: float | None
    identifier: str | None
    extrapolated: tuple[str, ...]


class Predict(Analysis):
    title = msg("Score a data set")
    help = msg("Give each patient of a data set the model's prediction.")
    facts = PredictFacts
    menu = "use"
    travels = True

    kind: Literal["predict"] = "predict"
    model: PredictingModel
    data: Annotated[
        str, Shown(msg("Data"), msg("The patients to score. They need the model's predictors."), picks="data")
    ]
    horizon: Horizon = None
    identifier: Annotated[
        str | None,
        Shown(msg("Identifier"), msg("A column to show beside each prediction."), picks="column", of="data"),
    ] = None
    if_missing: IfMissing = "complete"
    predictors: Annotated[
        tuple[Match, ...],
        Shown(
            msg("Predictors"), msg("Where these data have other names, units or levels."), advanced=True, layout="own"
        ),
    ] = ()

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        columns = context.dataset.columns.values() if context.dataset else ()
        return super().proposal(context) | {
            "identifier": next((c.name for c in columns if c.kind == "identifier"), None),
            "horizon": proposed_horizon(context),
        }

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        scored = int(self._score(inputs, progress).complete.sum())
        name = prediction_name(inputs.portable(self.model, part(progress, 1, 1)).fits[0].outcome, self.horizon)
        return [msg("{risk}, for {patients}.", risk=name, patients=plural("{n} patient", "{n} patients", scored))]

    def _score(self, inputs: Inputs, progress: Progress) -> Scored:
        _, model = inputs.portable(self.model, part(progress, 0, 0.7)).fixed
        check_model_horizon(model, self.horizon)
        with concerning("data"):
            given = inputs.dataset(self.data, part(progress, 0.7, 0.7))
        # Another name, unit or level is put right where the predictors are matched.
        with concerning("predictors"):
            for match in self.predictors:
                # Under the name by which the user will find it.
                given[match.column or match.variable].require_decided()
            data = inputs.dataset_for(self.model, self.data, part(progress, 0.7, 0.8), self.predictors)
            scored = read_patients(model, data, part(progress, 0.8, 1), self.if_missing)
        if not scored.complete.any():
            raise InputError("No row of these data has all the model's predictors.").about("data")
        return scored

    def compute(self, inputs: Inputs, progress: Progress) -> Result[PredictFacts]:
        scored = self._score(inputs, part(progress, 0, 0.5))
        _, model = inputs.portable(self.model, part(progress, 0.5, 0.5)).fixed
        outcome, predicted = (
            model.outcome,
            predict(model, scored.patients, self.horizon, part(progress, 0.5, 0.9)),
        )
        predicted[1:, scored.filled] = np.nan
        outside = np.logical_or.reduce([np.zeros(predicted.shape[1], bool), *scored.outside.values()])
        values = np.full((6, len(scored.complete)), np.nan)
        values[:, scored.complete] = (
            *predicted,
            scored.patients.linear_predictor(model, self.horizon or 0),
            outside,
            scored.filled,
        )
        names = (
            "prediction" if outcome.kind == "linear" else "risk",
            "lower",
            "upper",
            "linear_predictor",
            "extrapolated",
            *["estimated"] * bool(scored.filled.any()),
        )
        labels = None
        if self.identifier:
            column = inputs.dataset(self.data, part(progress, 0.9, 0.9))[self.identifier]
            labels = [column.cell_text(row) for row in watched(range(len(column.values)), part(progress, 0.9, 1))]

        known = predicted[0, ~np.isnan(predicted[0])]
        quartiles = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else [np.nan] * 3
        summary = {
            "scored": len(known),
            "incomplete": int((~scored.complete).sum()),
            "past_follow_up": predicted.shape[1] - len(known),
            "extrapolated": int(outside.sum()),
            "estimated": int(scored.filled.sum()),
            **dict(zip(("lower_quartile", "median", "upper_quartile"), quartiles, strict=True)),
        }
        top = known.max(initial=0.01)
        counts, edges = np.histogram(known, 25, None if outcome.kind == "linear" else (0, 1 if top > 0.5 else top))
        tables = {
            "predictions": Numbers(dict(zip(names, values, strict=False)), labels=labels),
            "summary": Numbers.of_values(summary),
            "histogram": Numbers.of(left=edges[:-1], right=edges[1:], count=counts),
        }
        beyond = tuple(title for title, flags in scored.outside.items() if flags.any())
        return Result(
            PredictFacts(outcome=outcome, horizon=self.horizon, identifier=self.identifier, extrapolated=beyond), tables
        )

    @staticmethod
    def present(result: Result[PredictFacts]) -> Document:
        facts, predictions, spread = result.facts, result.tables["predictions"], result.tables["histogram"].columns
        summary = result.tables["summary"].values()
        title, linear = prediction_name(facts.outcome, facts.horizon), facts.outcome.kind == "linear"
        style, limits = f.significant if linear else f.percent, bool(np.isfinite(predictions.columns["lower"]).any())

        def patients(row: str) -> Text:
            return plural("{n} patient", "{n} patients", int(summary[row]))

        text = msg(
            "Among {patients} the median prediction is {median}, and the middle half lie between {low} and {high}.",
            patients=patients("scored"),
            median=style(summary["median"]),
            low=style(summary["lower_quartile"]),
            high=style(summary["upper_quartile"]),
        )
        estimated = int(summary.get("estimated", 0))
        warnings = {
            "estimated": filled_note("expected", estimated),
            "incomplete": msg(
                "Nothing is predicted for {patients} with a missing predictor.", patients=patients("incomplete")
            ),
            "past_follow_up": msg(
                "No risk is given for {patients} whose stratum was not followed up to the horizon.",
                patients=patients("past_follow_up"),
            ),
            "extrapolated": msg(
                "The predictions for {patients} are extrapolated: they lie outside the range that the model has seen "
                "for {names}.",
                patients=patients("extrapolated"),
                names=facts.extrapolated,
            ),
        }
        blocks: list[Block] = [
            Paragraph(text),
            *(Paragraph(w, "warning") for row, w in warnings.items() if summary.get(row)),
        ]
        x = (linear_axis if linear else share_axis)(spread["left"][0], spread["right"][-1], title, margin=0)
        panel = Panel(
            x, linear_axis(0, spread["count"].max() * 1.05, msg("Patients"), margin=0), (bars(spread, 0),), 50
        )
        blocks.append(Figure("risks", msg("Distribution of the predictions"), (panel,)))

        marks = {"extrapolated": msg("Extrapolated"), "estimated": msg("Predictor estimated")}
        noted = bool(facts.extrapolated or estimated)

        def cells(position: int) -> list[Text]:
            row = predictions.at(position)
            return [
                str(position + 1),
                *([predictions.labels[position]] if predictions.labels else []),
                style(row["prediction" if linear else "risk"]),
                *[f.limits(row["lower"], row["upper"], style)] * limits,
                *[f.three(row["linear_predictor"])] * (not linear),
                *[msg("{names}", names=[text for flag, text in marks.items() if row.get(flag) == 1])] * noted,
            ]

        names: list[Text] = [msg("Row"), *([facts.identifier] if facts.identifier else [])]
        headings = [*names, msg("Prediction") if linear else msg("Risk"), *[msg("95% CI")] * limits]
        headings += [*[msg("Linear predictor")] * (not linear), *[msg("Note")] * noted]
        about = {
            "cox": msg("The linear predictor is 0 at the mean of the development data."),
            "logistic": msg("The linear predictor is the log odds."),
            "linear": msg("Limits are for the mean of such patients. One patient's own value varies far more."),
        }
        notes = (
            about[facts.outcome.kind],
            *[msg("It is that of the event's own hazard. The risk also depends on the competing event's.")]
            * facts.outcome.cause_specific,
            msg("Rows are numbered as in the data grid."),
        )

        def numbers(position: int) -> list[Text]:
            values = ("" if np.isnan(value) else f"{value:.10g}" for value in predictions.at(position).values())
            return [str(position + 1), *(predictions.labels or ())[position : position + 1], *values]

        unrounded = Table("predictions", title, (*names, *predictions.columns), len(predictions), numbers)
        table = Table("predictions", title, tuple(headings), len(predictions), cells, len(names), notes, unrounded)
        return Document(title, (*blocks, table))
