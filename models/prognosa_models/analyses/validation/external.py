"""External validation of a model of the project."""

from typing import Annotated, Any, Literal

from pydantic import Field

from prognosa_models.analyses.base import Context, Inputs
from prognosa_models.analyses.validation.applied import Applied, apply_dynamic, apply_model, outlook
from prognosa_models.analyses.validation.common import PREDICTORS, ValidatedModel
from prognosa_models.analyses.validation.new_data import (
    IF_MISSING,
    ROLES,
    Imputations,
    ImputationSeed,
    OnNewData,
    draws_of,
    refuse_foreign,
)
from prognosa_models.data.dataset import Dataset
from prognosa_models.data.matching import Match
from prognosa_models.data.time_units import DAYS_IN, TIME_UNITS
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, Source
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.dynamic.stacking import stack_landmarks
from prognosa_models.modelling.kinds import DYNAMIC, AnyRecipe
from prognosa_models.modelling.model_file import parse_model
from prognosa_models.modelling.prediction import DRAWS, Missing
from prognosa_models.modelling.recipe import MARKS
from prognosa_models.options import Options, Shown, shown_fields
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags

_DYNAMIC = ("id", "index_date", "measurements")
_UNMARKED = {"event_value": None, **dict.fromkeys(MARKS, ())}


class _OfModel(Options):
    """First, so that the project lists the analysis under its model."""

    model: ValidatedModel


def outcome_in(recipe: AnyRecipe | DynamicRecipe, original: Dataset | None, data: Dataset | None) -> dict[str, Any]:
    """The model's own outcome, as far as the data have its columns. Its event value holds only where the event column
    has no value that was not there in development: 1 means the event among 0 and 1, and may not among 1 and 2."""
    found: dict[str, Any] = {
        role: name for role, name in recipe.roles.items() if role in (*ROLES, *_DYNAMIC) and data and data.find(name)
    }
    old, new = (each.find(found["event"]) if each and "event" in found else None for each in (original, data))
    if old and new and old.coded and new.coded and not new.undecided:
        used = [level for level, count in zip(new.levels, new.counts(), strict=True) if count]
        if all(old.position(level) is not None for level in used):
            found["event_value"] = dict(recipe)["event_value"]
            for name in dict(recipe).keys() & MARKS:
                found[name] = tuple(value for value in getattr(recipe, name) if new.position(value) is not None)
    return found


class External(OnNewData, _OfModel):
    title = msg("External validation")
    help = msg(
        "Tests a model of this project or from a model file, exactly as it stands, in patients from another place or "
        "time."
    )
    travels = True

    kind: Literal["external"] = "external"
    predictors: Annotated[
        tuple[Match, ...],
        Shown(
            msg("Predictors"),
            msg("Say which column holds each predictor. Means that are far apart usually mean another unit."),
            stage=PREDICTORS,
            layout="own",
        ),
    ] = ()

    if_missing: Annotated[Missing, IF_MISSING] = "complete"
    imputations: Imputations = DRAWS[0]
    seed: ImputationSeed = DRAWS[1]

    id: Annotated[str | None, shown_fields(DynamicRecipe)["id"]] = None
    index_date: Annotated[str | None, shown_fields(DynamicRecipe)["index_date"]] = None
    measurements: Annotated[Source, Shown(msg("Measurements"), msg("Those of the new patients."), layout="group")] = (
        Field(default_factory=Source)
    )
    from_the_start: Annotated[
        bool,
        Shown(
            msg("No delayed entry"),
            msg("The model was built with entry times, but the new patients were all followed from time 0."),
        ),
    ] = False

    @classmethod
    def inapplicable(cls, recipe: AnyRecipe) -> list[str]:
        dynamic = [name for name in _DYNAMIC if recipe.kind not in DYNAMIC]
        dynamic += ["if_missing"] * (recipe.kind in DYNAMIC)
        return [*super().inapplicable(recipe), *dynamic, *["from_the_start"] * ("entry" not in recipe.roles)]

    @classmethod
    def available(cls, context: Context) -> bool:
        return super().available(context) and len(context.datasets) > bool(context.recipe and context.recipe.data)

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        if (recipe := context.recipe) is None:
            return {}
        own = recipe.tables if isinstance(recipe, DynamicRecipe) else [recipe.data]
        others, tables = [name for name in (*context.datasets, context.data) if name and name not in own], {}
        if isinstance(recipe, DynamicRecipe):
            # Of two new tables, that of the patients has the outcome.
            others.sort(key=lambda name: bool((data := context.datasets[name]) and data.find(recipe.event or "")))
            first = context.datasets[others[-1]] if others else None
            apart = recipe.measurements.data or (first and not first.find(recipe.measurements.time or ""))
            table = next((name for name in reversed(others) if name != others[-1]), None) if apart else None
            tables = {
                "measurements": {name: getattr(recipe.measurements, name) for name in Source.model_fields}
                | {"data": table}
            }
        old = parse_model(recipe.file).development.catalogue if recipe.file else context.datasets.get(recipe.data)
        found = {"data": others[-1], **outcome_in(recipe, old, context.datasets[others[-1]])} if others else {}
        return super().proposal(context) | found | tables

    def steps(self) -> list[Text]:
        return self.scoring(
            msg("Predict for the patients of “{data}” with “{model}” as it stands.", data=self.data, model=self.model)
        )

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        if inputs.recipe(self.model).kind in DYNAMIC:
            return super().check(inputs, progress)
        applied, recipe = self.applied(inputs, progress), inputs.recipe(self.model)
        lines, own = outlook(self, applied), recipe.roles.keys() - applied.cohort.recipe.roles.keys()
        if recipe.kind == "cox" and applied.cohort.outcome.time_unit not in DAYS_IN:
            lines.append(msg("The model's unit of time is not stated, so both data sets are taken to have the same."))
        if own & {"weights", "cluster"}:
            lines.append(
                msg(
                    "The model was built with weights or clusters. If the new data have them too, choose them under "
                    "Advanced."
                )
            )
        return lines

    def _refuse_own_data(self, own: str) -> None:
        if self.data == own:
            raise InputError(
                "These are the data that the model was built from. Open other data, or use the bootstrap."
            ).about("data")

    def new_recipe(self, inputs: Inputs, progress: Progress) -> DynamicRecipe:
        """The dynamic model's recipe, pointed at the new tables. Its times stay in the model's unit."""
        portable = inputs.portable(self.model, progress)
        (recipe, _), data = portable.dynamic, inputs.dataset(self.data, progress)
        self._refuse_own_data(recipe.data)
        refuse_foreign(
            name for name in ("outcome", "entry", "weights", "cluster", "from_the_start") if getattr(self, name)
        )
        own = dict.fromkeys(("time", "time_unit", "event", "id", "index_date")) | _UNMARKED
        own |= outcome_in(recipe, portable.origin.catalogue, data)
        if self.event and self.event != own["event"]:
            own |= _UNMARKED
        own |= {name: value for name in own if (value := getattr(self, name))}
        # A time that is not given is the model's, and so then is the layout.
        where = {name: value for name, value in self.measurements if value or name == "data" or self.measurements.time}
        return recipe.changed(**own, data=self.data, file="", measurements=recipe.measurements.changed(**where))

    def _at_landmarks(self, inputs: Inputs, progress: Progress) -> Applied:
        portable, waiting = inputs.portable(self.model, part(progress, 0, 0.4)), part(progress, 0.4, 0.4)
        (own, model), recipe = portable.dynamic, self.new_recipe(inputs, waiting)
        unit = model.fits[0].outcome.time_unit
        history = inputs.history(recipe, part(progress, 0.4, 0.5), self.model, [m.variable for m in self.predictors])
        if (unit in DAYS_IN) != (history.unit in DAYS_IN):
            raise InputError("State the unit of time in both the model and the new data, or in neither.").about(
                "time_unit"
            )
        with concerning("predictors"):
            if unknown := [m.variable for m in self.predictors if m.variable not in recipe.sources]:
                raise InputError("“{name}” is not among the model's predictors.", name=unknown[0])
            history = history.matched(self.predictors, portable.origin.catalogue).counted_in(unit, recipe.time or "")
            recipe = recipe.changed(time_unit=own.time_unit)
            try:
                stack = stack_landmarks(recipe, history, part(progress, 0.5, 0.8), beyond=True)
                return apply_dynamic(
                    portable, Landmarked.of(model, recipe, history, stack), history.patients, stack.ends.outcome
                )
            except InputError as error:
                error.field = "predictors" if error.field == "terms" else error.field
                raise

    def applied(self, inputs: Inputs, progress: Progress, only: Flags | None = None) -> Applied:
        draws = draws_of(self.if_missing, self.imputations, self.seed)
        if inputs.recipe(self.model).kind in DYNAMIC:
            refuse_foreign(["if_missing"] * (self.if_missing != "complete"))
            return self._at_landmarks(inputs, progress)
        refuse_foreign(name for name in _DYNAMIC if getattr(self, name) not in (None, Source()))
        portable, waiting = inputs.portable(self.model, part(progress, 0, 0.5)), part(progress, 0.5, 0.5)
        (recipe, _), unit = portable.fixed, portable.fits[0].outcome.time_unit
        self._refuse_own_data(recipe.data)
        data = inputs.dataset(self.data, waiting)
        own = outcome_in(recipe, portable.origin.catalogue, data)
        if self.event and self.event != own.get("event"):
            own |= _UNMARKED
        if self.from_the_start and (self.entry or "entry" not in recipe.roles):
            raise InputError(
                "The option “{name}” has no effect with the other options chosen.", name="from_the_start"
            ).about("from_the_start")
        if self.from_the_start:
            own.pop("entry", None)
        elif "entry" in recipe.roles and not (self.entry or "entry" in own):
            raise InputError(
                "The model has delayed entry. Choose the entry time of the new patients, or say that they have none."
            ).about("entry")
        cohort = self.outcomes(recipe.kind, own, data, unit, waiting)
        if unit in DAYS_IN and cohort.outcome.time_unit != unit:
            raise InputError(
                "The model counts time in {unit}. Say which unit “{name}” is in, here or in the Data panel.",
                unit=TIME_UNITS[unit],
                name=cohort.recipe.roles["time"],
            ).about("time_unit")
        if recipe.kind == "cox" and unit not in DAYS_IN and self.time_unit:
            raise InputError(
                "The model does not say which unit its time is in, so nothing can be converted. State it in the Model "
                "panel, or leave this unstated if both are the same."
            ).about("time_unit")
        with concerning("predictors"):
            if unknown := [m.variable for m in self.predictors if m.variable not in portable.sources(None)]:
                raise InputError("“{name}” is not among the model's predictors.", name=unknown[0])
            predictors = inputs.dataset_for(self.model, self.data, part(progress, 0.5, 0.6), self.predictors)
            cohort = cohort if only is None else cohort.take(only[cohort.rows])
            return apply_model(portable, cohort, data, predictors, part(progress, 0.6, 1), self.if_missing, draws)
