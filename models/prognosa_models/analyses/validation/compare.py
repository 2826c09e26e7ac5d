"""Two or more models in the same patients, and the same resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from prognosa_models.analyses.base import Context, Inputs, Numbers, Result
from prognosa_models.analyses.validation.applied import Applied
from prognosa_models.analyses.validation.bootstrap import Resamples, resampled
from prognosa_models.analyses.validation.case_mix import mix_warnings
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.compare_document import RECLASSIFICATION, CompareFacts, present_comparison
from prognosa_models.analyses.validation.external import External
from prognosa_models.analyses.validation.facts import unusable
from prognosa_models.analyses.validation.rivals import as_rivals, order_in
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.analyses.validation.subject import Subject
from prognosa_models.analyses.validation.tables import of_part, tables_of, threshold_ids
from prognosa_models.messages import InputError, Text, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, TimeDependentRecipe
from prognosa_models.modelling.kinds import AnyRecipe, family
from prognosa_models.modelling.nesting import likelihood_ratio
from prognosa_models.modelling.resampled import Repeater
from prognosa_models.modelling.schemes import Rival, Summary, as_they_stand, study_judge
from prognosa_models.modelling.study import CONTRASTED, LEAST, Key, Study
from prognosa_models.options import RESAMPLES, SEED, Seed, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.measures.sample import Observed

_MOST_MODELS = 8
_OWN_PATIENTS = ("data", (None,))


class Compare(Validation):
    title = msg("Compare models")
    help = msg("Measures two or more models in the same patients and the same resamples, and gives their differences.")
    facts = CompareFacts
    menu = "compare"
    names_inputs = True
    travels = True

    kind: Literal["compare"] = "compare"
    model: Annotated[str, Shown(msg("Model"), msg("The model that may be the better."), picks="model")]
    reference: Annotated[
        str, Shown(msg("Against"), msg("The simpler or established model, which differences are from."), picks="model")
    ]
    others: Annotated[
        tuple[str, ...],
        Shown(msg("More models"), msg("Each is compared with the reference too."), picks="model", advanced=True),
    ] = ()
    data: Annotated[
        str | None,
        Shown(
            msg("Compare in"),
            msg("In new data the models are tested as they stand. Those need the same columns, units and levels."),
            picks="data",
            none=msg("Their own patients, corrected for optimism"),
        ),
    ] = None
    resamples: Annotated[Resamples, replace(RESAMPLES, when=_OWN_PATIENTS, advanced=True)] = 1000
    seed: Annotated[Seed, replace(SEED, when=_OWN_PATIENTS, advanced=True)] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse_unused()
        return self

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        own = context.recipe
        alike = (
            name
            for name, recipe in context.models.items()
            if own and recipe.terms and (recipe.data, family(recipe)) == (own.data, family(own))
        )
        others = [name for name in alike if name != context.model]
        return super().proposal(context) | ({"reference": others[-1]} if others else {})

    @classmethod
    def available(cls, context: Context) -> bool:
        return super().available(context) and len(context.models) > 1

    @property
    def names(self) -> list[str]:
        return [self.reference, self.model, *(name for name in self.others if name not in (self.reference, self.model))]

    def _recipes(self, inputs: Inputs) -> list[AnyRecipe]:
        if self.model == self.reference:
            raise InputError("Choose two different models.").about("reference")
        if len(self.names) > _MOST_MODELS:
            raise InputError("Compare eight models at most.").about("others")
        recipes = [inputs.recipe(name) for name in self.names]
        if len({family(each) for each in recipes}) > 1:
            raise InputError("The models must predict the same kind of outcome.").about("reference")
        if len({(each.landmarks, each.window) for each in recipes if isinstance(each, DynamicRecipe)}) > 1:
            raise InputError("The models must have the same landmarks and window.").about("reference")
        return recipes

    def _shared(self, first: Cohort, recipes: Sequence[AnyRecipe]) -> Observed:
        """The outcomes, with the strata and the offset only if the models agree on them."""
        strata, offsets = ({each.roles.get(role) for each in recipes} for role in ("strata", "offset"))
        if self.horizon is None and len(strata) > 1:
            raise InputError("Models with different strata are compared by their risks. Give a horizon.").about(
                "horizon"
            )
        return first.observed if len(offsets) == 1 else replace(first.observed, offset=np.zeros(len(first)))

    def _in_own_data(self, inputs: Inputs, progress: Progress) -> tuple[list[Rival], Setting, int]:
        """Also the patients that some of the models could use, and not all."""
        recipes = self._recipes(inputs)
        if any(each.file for each in recipes):
            raise InputError(
                "A model from a file is compared in data that none of the models was built from. Without such data, "
                "validate it externally, and your own by the bootstrap."
            ).about("data")
        if len({each.data for each in recipes}) > 1:
            raise InputError("The models were built from different data. Choose new data to test them all in.").about(
                "data"
            )
        found = [
            Subject.of(inputs, name, part(progress, *((at + end) / len(recipes) / 2 for end in (0, 1))))
            for at, name in enumerate(self.names)
        ]
        rivals, left_out = as_rivals(found, inputs, part(progress, 0.5, 1))
        first, models = rivals[0].repeater.candidates, (model for each in found for model in each.models)
        return rivals, self.setting(first, found[0].data, self._shared(first, recipes), *models), left_out

    def _in_new_data(self, data: str, inputs: Inputs, progress: Progress) -> tuple[list[Applied], Setting, int]:
        recipes, stage = self._recipes(inputs), part(progress, 0, 0)
        if isinstance(recipes[0], DynamicRecipe):
            raise InputError(
                "Dynamic models are compared in their own patients. Validate each in the new data instead."
            ).about("data")
        if own := [name for name, each in zip(self.names, recipes, strict=True) if each.data == data]:
            raise InputError(
                "“{name}” was built from these data, which would favour it. Choose other data.", name=own[0]
            ).about("data")
        options = [External(model=name, data=data) for name in self.names]
        try:
            applied = [each.applied(inputs, stage) for each in options]
        except InputError as error:
            raise InputError("In “{name}”: {cause}", name=data, cause=error.message).about("data") from None
        if len({each.cohort.outcome.time_unit for each in applied} - {""}) > 1:
            raise InputError("The models count time in different units.").about("reference")
        used = np.bincount(np.concatenate([each.cohort.rows for each in applied]), minlength=applied[0].data.rows)
        if not (common := used == len(applied)).any():
            raise InputError("No row of these data has both the outcome and a prediction.").about("data")
        if left_out := int((used > 0).sum() - common.sum()):
            applied = [each.applied(inputs, stage, common) for each in options]
        first, models = applied[0], (model for each in applied for model in each.models)
        for each in applied:
            order_in(first.cohort, each.cohort)
        return applied, self.setting(first.cohort, first.data, self._shared(first.cohort, recipes), *models), left_out

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        warnings: list[Text] = []
        if self.data:
            applied, setting, left_out = self._in_new_data(self.data, inputs, progress)
            warnings = mix_warnings([*{mix.id: mix for each in applied for mix in each.mixes}.values()])
        else:
            *_, setting, left_out = self._in_own_data(inputs, progress)
        lost = msg(
            "Left out because not every model can use them: {patients}.",
            patients=plural("{n} patient", "{n} patients", left_out),
        )
        return [*setting.described(), *[lost] * bool(left_out), *warnings]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[CompareFacts]:
        changing = (each for each in self._recipes(inputs) if isinstance(each, TimeDependentRecipe))
        facts: dict[str, Any] = {
            "models": self.names,
            "carried_forward": any(not each.baseline_only for each in changing),
        }
        counts: dict[str, float] = {}
        tables: dict[str, Numbers] = {}
        if self.data:
            applied, setting, left_out = self._in_new_data(self.data, inputs, part(progress, 0, 0.3))
            study = self.study(setting, forecasts := [each.forecast for each in applied])
            found = {
                key: Summary.of(each) for key, each in as_they_stand(study, forecasts, part(progress, 0.3, 1)).items()
            }
            facts["suspect"] = [
                *{mix.id: mix.trait for each in applied for mix in each.mixes if mix.suspicious}.values()
            ]
        else:
            rivals, setting, left_out = self._in_own_data(inputs, part(progress, 0, 0.05))
            study = self.study(setting, forecasts := [rival.apparent(part(progress, 0.05, 0.05)) for rival in rivals])
            marks = (rival.in_study_order(rival.repeater.candidates.fingerprint) for rival in rivals[1:])
            units = setting.units(*marks)
            optimism = resampled(
                rivals, study_judge(study, rivals), units, self.seed, self.resamples, part(progress, 0.05, 1)
            )
            found = {key: optimism.summary(key) for key in optimism.apparent}
            counts = {"resamples": self.resamples, "usable": optimism.usable, "unusable": len(optimism.faults)}
            facts |= {
                "seed": self.seed,
                "unusable": unusable(optimism.faults, *(each.repeater.candidates for each in rivals)),
            }
            fits = [each.repeater for each in rivals if isinstance(each.repeater, Repeater)]
            tests = (
                (name, likelihood_ratio(fits[0], each)) for name, each in zip(self.names[1:], fits[1:], strict=False)
            )
            rows = [(name, test) for name, test in tests if test]
            tables |= {"likelihood_ratio": Numbers.of_rows(rows)} if rows else {}
        tables |= tables_of(study, found, forecasts, [f":model={name}" for name in self.names])
        tables |= _contrasts(study, found, self.names)
        tables["summary"] = Numbers.of_values({"n": len(np.unique(setting.cohort.rows)), "left_out": left_out} | counts)
        return Result(CompareFacts.model_validate(dict(setting.facts, **facts)), tables)

    present = staticmethod(present_comparison)


def _contrast(summary: Summary, at: int = 0, least: float | None = None) -> dict[str, float]:
    """`estimate` is as the models stand, in either design. Its limits are as far apart as the corrected value's."""
    row = of_part(summary, at)
    if "corrected" not in row:
        return row
    limits = {end: row[end] + row["apparent"] - row["corrected"] for end in ("lower", "upper")}
    limits = limits if least is None else {end: min(max(value, least), 1) for end, value in limits.items()}
    corrected = {"corrected": row["corrected"], "corrected_lower": row["lower"], "corrected_upper": row["upper"]}
    return {"estimate": row["apparent"], **limits, "optimism": row["optimism"], **corrected}


def _contrasts(study: Study, found: Mapping[Key, Summary], names: Sequence[str]) -> dict[str, Numbers]:
    tables, size = {}, len(study.chosen) + 1
    for at, view in enumerate(study.views):
        if view.landmark is not None and not view.knots:
            continue
        for model, name in enumerate(names[1:], 1):
            own = {key.measure: summary for key, summary in found.items() if key[:2] == (at, model)}
            suffix, rows = view.suffix + f":model={name}" * (model > 1), []
            for measure in (each for each in CONTRASTED if f"difference:{each}" in own):
                ids = (
                    [f"{measure}={id}" for id in threshold_ids(study.chosen)] if measure == "net_benefit" else [measure]
                )
                rows += [(id, _contrast(own[f"difference:{measure}"], position)) for position, id in enumerate(ids)]
            tables[f"differences{suffix}"] = Numbers.of_rows(rows)
            if "idi" in own:
                tables[f"reclassification{suffix}"] = Numbers.of_rows(
                    [(id, _contrast(own[id], least=LEAST.get(id))) for id in RECLASSIFICATION]
                )
                starts = threshold_ids(np.append(0, study.chosen))
                ids = [f"{state}:{start}" for state in ("events", "non_events") for start in starts]
                tables[f"moves{suffix}"] = Numbers(
                    dict(zip(starts, own["moves"].value.reshape(-1, size).T, strict=True)), ids
                )
    return tables
