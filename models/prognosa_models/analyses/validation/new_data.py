"""What every external validation has: the new data, and where their outcome is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from prognosa_models.analyses.base import Context, Inputs, Result
from prognosa_models.analyses.validation.applied import Applied, AppliedFacts, applied_blocks, outlook, validate
from prognosa_models.analyses.validation.common import PREDICTORS, TIMING, Validation
from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.time_units import DAYS_IN, TIME_UNITS, TimeUnit
from prognosa_models.document.blocks import Document
from prognosa_models.messages import InputError, Message, Text, concerning, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.outcome import time_unit_of
from prognosa_models.modelling.prediction import DRAWS, Missing
from prognosa_models.modelling.recipe import KINDS, MARKS, RECIPES, CoxRecipe, Kind, like
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.options import SEED, Seed, Shown, shown_fields
from prognosa_models.progress import Progress, part

ROLES = ("time", "event", "outcome", "entry", "weights", "cluster")
OUTCOME = (*ROLES, "time_unit", "event_value", *MARKS)
_REQUIRED = {"cox": ("time", "event", "event_value"), "logistic": ("event", "event_value"), "linear": ("outcome",)}
IF_MISSING = Shown(
    msg("Missing predictor"),
    msg("To keep these patients, their other predictors are used, and never their outcome."),
    {
        "complete": msg("Leave those patients out"),
        "impute": msg("Impute within the new data"),
        "expected": msg("Estimate it from the development data"),
    },
    stage=PREDICTORS,
)
Imputations = Annotated[
    int, Field(ge=5, le=200), like("imputations", when=("if_missing", ("impute",)), stage=PREDICTORS)
]
ImputationSeed = Annotated[Seed, replace(SEED, when=("if_missing", ("impute",)), stage=PREDICTORS)]


def draws_of(missing: Missing, imputations: int, seed: int) -> tuple[int, int]:
    if missing != "impute" and (imputations, seed) != DRAWS:
        raise InputError(
            "The option “{name}” has no effect with the other options chosen.", name="imputations, seed"
        ).about("if_missing")
    return imputations, seed


def refuse_foreign(names: Iterable[str]) -> None:
    """These options were given, and belong to another kind of outcome."""
    for name in names:
        raise InputError("The option “{name}” does not apply to this kind of outcome.", name=name).about(name)


class OnNewData(Validation):
    facts = AppliedFacts

    data: Annotated[str, Shown(msg("New data"), msg("Patients who had no part in building the model."), picks="data")]
    time: Annotated[str | None, like("time")] = None
    time_unit: Annotated[
        TimeUnit | None,
        like("time_unit", help=msg("The unit of follow-up in the new data. It is converted to that of the horizon.")),
    ] = None
    event: Annotated[str | None, like("event")] = None
    event_value: Annotated[str | None, like("event_value")] = None
    censored_values: Annotated[tuple[str, ...], like("censored_values")] = ()
    competing_values: Annotated[tuple[str, ...], like("competing_values")] = ()
    outcome: Annotated[str | None, like("outcome", "linear")] = None
    entry: Annotated[str | None, like("entry")] = None
    weights: Annotated[str | None, like("weights")] = None
    cluster: Annotated[
        str | None,
        like("cluster", help=msg("Rows that share this value are not independent, and errors allow for it.")),
    ] = None

    @classmethod
    def inapplicable(cls, recipe: AnyRecipe) -> list[str]:
        foreign = (name for name in (*OUTCOME, "event_label") if name not in type(recipe).model_fields)
        return [*super().inapplicable(recipe), *foreign, *["horizon_unit"] * (recipe.kind != "cox")]

    def outcomes(self, kind: Kind, defaults: Mapping[str, Any], data: Dataset, unit: str, progress: Progress) -> Cohort:
        """With follow-up in the given unit."""
        given = {name: value for name in OUTCOME if (value := getattr(self, name))}
        refuse_foreign(name for name in given if name not in RECIPES[kind].model_fields)
        known = {name: value for name, value in defaults.items() if name in RECIPES[kind].model_fields}
        recipe = RECIPES[kind].model_validate({**known, **given, "data": self.data})
        if isinstance(recipe, CoxRecipe) and recipe.time:
            with concerning("time"):
                own = time_unit_of(data[recipe.time], self.time_unit)
                if own in DAYS_IN and unit in DAYS_IN and own != unit:
                    columns = (data[name] for name in (recipe.time, recipe.entry) if name)
                    converted = {
                        c.name: Column(c.name, "continuous", c.numbers() * DAYS_IN[own] / DAYS_IN[unit])
                        for c in columns
                    }
                    data, recipe = replace(data, columns={**data.columns, **converted}), recipe.changed(time_unit=unit)
        return select_cohort(recipe, data, progress)

    def applied(self, inputs: Inputs, progress: Progress) -> Applied:
        raise NotImplementedError

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        return outlook(self, self.applied(inputs, progress))

    def compute(self, inputs: Inputs, progress: Progress) -> Result[AppliedFacts]:
        return validate(self, self.applied(inputs, part(progress, 0, 0.3)), part(progress, 0.3, 1))

    @staticmethod
    def present(result: Result[AppliedFacts]) -> Document:
        blocks = applied_blocks(result.facts, result.tables, msg("In the new patients"))
        return Document(msg("External validation for {event}", event=result.facts.outcome.name), tuple(blocks))

    def scoring(self, what: Message) -> list[Text]:
        return [what, msg("Compare the predictions with what happened. Nothing is fitted again.")]


class FromOutside(OnNewData):
    """For predictions that no model of the project makes."""

    regression: Annotated[
        Literal["cox", "logistic", "linear"],
        Shown(msg("Kind of outcome"), msg("What the predictions are of."), KINDS, stage=-1),
    ]
    event_label: Annotated[str, like("event_label")] = ""
    horizon_unit: Annotated[
        TimeUnit | None,
        Shown(
            msg("Unit of the horizon"),
            msg("Where it is not that of follow-up, such as a five-year risk with follow-up in days."),
            TIME_UNITS,
            none=msg("As follow-up"),
            stage=TIMING,
        ),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _outcome_first(cls, values: Any) -> Any:
        """Or a field on a later page, which is empty too, would be the one fault that the wizard hears of."""
        for name in _REQUIRED.get(str(values.get("regression")), ()) if isinstance(values, Mapping) else ():
            if values.get(name) is None:
                label = shown_fields(cls)[name].label
                raise InputError("Give a value for “{label}” ({name}).", label=label, name=name).about(name)
        return values

    @classmethod
    def subject(cls, value: Callable[[str], Any], models: Mapping[str, AnyRecipe]) -> AnyRecipe | None:
        unit = value("horizon_unit") or value("time_unit")
        kind: Kind = value("regression") or "cox"
        return RECIPES[kind].model_construct(data=value("data"), time=value("time"), time_unit=unit)

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        recipe = next(
            (
                model
                for model in reversed([*context.models.values()])
                if model.data == context.data and model.kind in RECIPES
            ),
            None,
        )
        own = {name: value for name, value in recipe if name in (*OUTCOME, "event_label")} if recipe else {}
        return own | {"data": context.data, "regression": recipe.kind if recipe else "cox"}

    def own_outcomes(self, data: Dataset, progress: Progress) -> Cohort:
        cohort = self.outcomes(
            self.regression, {"event_label": self.event_label}, data, self.horizon_unit or "", progress
        )
        if self.horizon_unit and cohort.outcome.time_unit != self.horizon_unit:
            raise InputError("Say which unit follow-up is in, so that it can be converted.").about("time_unit")
        return cohort
