"""The observed curves of patients grouped by their predicted risk."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.cohort.selection import group_id
from prognosa_models.analyses.cohort.survival_document import survival_document
from prognosa_models.analyses.cohort.survival_facts import SurvivalFacts
from prognosa_models.analyses.effect_views import prediction_name
from prognosa_models.analyses.using.common import PredictingModel
from prognosa_models.analyses.using.horizons import proposed_horizon
from prognosa_models.analyses.using.predict import Horizon
from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.groups import group_codes, group_labels
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.prediction import Patients, check_model_horizon, predict, read_patients
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats

# Names in a file are trimmed, so none is a space.
_GROUP = " "


class RiskGroupFacts(Options):
    curves: SurvivalFacts
    horizon: float
    apparent: bool


class RiskGroups(Analysis):
    title = msg("Survival by risk group")
    help = msg("Group the patients by predicted risk, and draw what really happened to each group.")
    facts = RiskGroupFacts
    menu = "use"
    travels = True
    kinds = ("cox",)

    kind: Literal["risk_groups"] = "risk_groups"
    model: PredictingModel
    data: Annotated[
        str,
        Shown(msg("Data"), msg("The patients to group. They need the model's predictors and outcome."), picks="data"),
    ]
    horizon: Horizon = None
    by: Annotated[
        Literal["quantiles", "risks"],
        Shown(
            msg("Cut at"),
            msg("Quantiles are those of the development data, so new data are cut at the same risks."),
            {"quantiles": msg("Quantiles"), "risks": msg("Given risks")},
        ),
    ] = "quantiles"
    groups: Annotated[
        int,
        Field(ge=2, le=6),
        Shown(msg("Number of groups"), msg("From 2 to 6, of about equal size."), when=("by", ("quantiles",))),
    ] = 3
    percentages: Annotated[
        tuple[Annotated[float, Field(gt=0, lt=100)], ...],
        Shown(msg("Risks, in %"), msg("From the lowest to the highest, such as 20, 50."), when=("by", ("risks",))),
    ] = ()

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        values = super().proposal(context) | {"horizon": proposed_horizon(context)}
        return values | ({"by": "risks"} if context.recipe and context.recipe.file else {})

    def _grouped(self, inputs: Inputs, progress: Progress) -> tuple[KaplanMeier, Dataset, Floats]:
        """The curves to draw, the data with each patient's group, and each patient's risk."""
        recipe, model = inputs.portable(self.model, part(progress, 0, 0.5)).fixed
        check_model_horizon(model, self.horizon)
        if recipe.sampled:
            raise InputError("These curves and their test cannot allow for weights or clusters.").about("model")
        with concerning("data"):
            data = inputs.dataset_for(self.model, self.data, part(progress, 0.5, 0.6))
            scored, risk = read_patients(model, data), np.full(data.rows, np.nan)
            for name in recipe.roles.values():
                data[name].require_decided()
        risk[scored.complete] = predict(model, scored.patients, self.horizon, part(progress, 0.6, 0.8))[0]
        cuts = self.percentages
        if self.by == "quantiles" and recipe.file:
            raise InputError("A model file has no patients to take quantiles of. Cut at given risks.").about("by")
        if self.by == "quantiles":
            with concerning("by"):
                cohort = inputs.development(self.model, part(progress, 0.8, 0.8)).cohort
            own = Patients.of(model, cohort.design.matrix(cohort.values), cohort.follow_up.stratum, cohort.offset)
            risks = predict(model, own, self.horizon, part(progress, 0.8, 1))[0]
            # Rounded, so that the cuts printed are the cuts used.
            cuts = tuple(
                sorted(
                    {
                        float(f"{100 * cut:.3g}")
                        for cut in np.nanquantile(risks, np.arange(1, self.groups) / self.groups)
                    }
                )
            )
        elif not cuts or len(cuts) > 5 or any(a >= b for a, b in pairwise(cuts)):
            raise InputError("Give one to five risks, from the lowest to the highest.").about("percentages")
        group = Column(
            _GROUP, "categorical", group_codes(100 * risk, cuts), tuple(f"{label}%" for label in group_labels(cuts))
        )
        outcome = {name: value for name, value in recipe if name in KaplanMeier.model_fields and name != "kind"}
        curves = KaplanMeier.model_validate(
            outcome | {"data": self.data, "group": _GROUP, "times": (self.horizon or 0,)}
        )
        known = np.logical_and.reduce([~data[name].missing for name in recipe.roles.values()])
        return curves, replace(data, columns={**data.columns, _GROUP: group}), np.where(known, risk, np.nan)

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        group = self._grouped(inputs, progress)[1][_GROUP]
        return [
            msg(
                "{names}",
                names=[
                    msg("{level}  (n = {count})", level=level, count=n)
                    for level, n in zip(group.levels, group.counts(), strict=True)
                ],
            )
        ]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[RiskGroupFacts]:
        options, data, risk = self._grouped(inputs, part(progress, 0, 0.5))
        curves, group = options.curves(data, part(progress, 0.5, 1)), data[_GROUP]
        rows = []
        for level in curves.facts.levels:
            own, observed = (
                risk[(group.values == group.levels.index(level)) & ~np.isnan(risk)],
                curves.tables[f"estimates:{group_id(level)}"].at(0),
            )
            row = {"n": len(own), "predicted": own.mean(), "observed": observed["risk"]}
            rows.append((level, row | {"lower": observed["risk_lower"], "upper": observed["risk_upper"]}))
        apparent = inputs.recipe(self.model).data == self.data
        facts = RiskGroupFacts(curves=curves.facts, horizon=self.horizon or 0, apparent=apparent)
        return Result(facts, {"risk_groups": Numbers.of_rows(rows), **curves.tables})

    @staticmethod
    def present(result: Result[RiskGroupFacts]) -> Document:
        facts, table = result.facts, result.tables["risk_groups"]
        risk = prediction_name(facts.curves.outcome, facts.horizon)
        curves = survival_document(Result(facts.curves.changed(group=str(msg("Predicted risk"))), result.tables)).blocks
        rows = (
            (
                level,
                f.count(row["n"]),
                f.percent(row["predicted"]),
                f.interval(row["observed"], row["lower"], row["upper"], f.percent),
            )
            for level, row in zip(table.ids or (), table.rows(), strict=True)
        )
        headings = (msg("Predicted risk"), msg("Patients"), msg("Mean predicted"), msg("Observed (95% CI)"))
        blocks: list[Block] = [
            Paragraph(
                msg(
                    "Patients are grouped by their predicted risk by {time}.",
                    time=facts.curves.outcome.duration(facts.horizon),
                )
            )
        ]
        if facts.apparent:
            text = msg(
                "The model was fitted to these patients, so the groups separate too well and the P value is "
                "too small. This is a description, not a validation."
            )
            blocks.append(Paragraph(text, "warning"))
        blocks += [
            block
            for block in curves
            if isinstance(block, Figure) or (isinstance(block, Paragraph) and block.tone == "warning")
        ]
        note = (
            facts.curves.method if facts.curves.outcome.competing else msg("Observed risks are Kaplan-Meier estimates.")
        )
        blocks.append(Table.of("risk_groups", risk, headings, rows, notes=[note]))
        return Document(
            msg("Cumulative incidence by risk group") if facts.curves.outcome.competing else RiskGroups.title,
            (*blocks, *(block for block in curves if isinstance(block, Table) and block.id in ("medians", "endings"))),
        )
