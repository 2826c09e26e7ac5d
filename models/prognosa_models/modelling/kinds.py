"""Every kind of model, and changing one recipe into another."""

from collections.abc import Sequence
from typing import Any

from prognosa_models.messages import Message, msg
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, LandmarkRecipe, TimeDependentRecipe
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.recipe import KINDS, MARKS, RECIPES, Recipe
from prognosa_models.options import Options, shown_fields

AnyRecipe = Recipe | LandmarkRecipe | TimeDependentRecipe
DYNAMIC = ("landmark", "time_dependent_cox")
EVERY_KIND = (*RECIPES, *DYNAMIC)
KIND_NAMES: dict[str, Message] = KINDS | {
    "landmark": msg("Dynamic: landmark model"),
    "time_dependent_cox": msg("Dynamic: time-dependent Cox"),
}
_CLASSES: dict[str, type[AnyRecipe]] = {
    **{str(kind): own for kind, own in RECIPES.items()},
    "landmark": LandmarkRecipe,
    "time_dependent_cox": TimeDependentRecipe,
}


def family(recipe: AnyRecipe) -> str:
    """Models of one family predict the same kind of thing."""
    return "dynamic" if recipe.kind in DYNAMIC else recipe.kind


def revised(recipe: AnyRecipe, **changes: object) -> AnyRecipe:
    """With the changes, which may include its kind or its `max_age`, and without what they leave no place for."""
    values: dict[str, Any] = {**dict(recipe), **changes}
    if "max_age" in values:
        values["measurements"] = dict(values["measurements"], max_age=values.pop("max_age"))
    kind, terms = _CLASSES[values["kind"]], values["terms"]
    if isinstance(recipe, DynamicRecipe):
        # A summary that goes takes its predictor with it. One that is changed leaves the new one in its place.
        before = [each.name for each in recipe.summaries]
        after = ["{statistic}({variable})".format_map(dict(each)) for each in values["summaries"]] * (
            values["kind"] in DYNAMIC
        )
        heirs = dict(zip(before, after, strict=True)) if len(before) == len(after) == len({*after}) else {}
        gone = {*before} - {*after}
        terms = [Term(variable=heirs[t.variable]) if t.variable in gone & heirs.keys() else t for t in terms]
        terms = [term for term in terms if term.variable not in gone]
    if kind is not LandmarkRecipe or values.get("baseline") == "separate":
        terms = [term.changed(landmark_degree=0, landmark_knots=None) for term in terms]
    if issubclass(kind, DynamicRecipe):
        terms = [term.changed(form="spline") if term.form == "auto" else term for term in terms]
    names, values["terms"] = {term.variable for term in terms}, tuple(terms)
    for option in ("forced", "time_varying"):
        values[option] = tuple(name for name in values.get(option, ()) if name in names)
    values["interactions"] = tuple(p for p in values["interactions"] if {*dict(p).values()} <= names)
    if "measurements" in values:
        own = dict(values["measurements"])
        ages = {"lasting": tuple(name for name in own.get("lasting", ()) if name in names)}
        values["measurements"] = own | (ages if kind is LandmarkRecipe else {"lasting": (), "max_age": None})
    if values["kind"] == "linear" and values.get("method") == "firth":
        values["method"] = "likelihood"
    draft: Options = kind.model_construct(
        **{name: value for name, value in values.items() if name in kind.model_fields}
    )
    shown = shown_fields(kind)
    return kind.model_validate({name: value for name, value in draft if name not in shown or draft.applies(name)})


def switched(recipe: AnyRecipe, kind: str, earlier: Sequence[AnyRecipe]) -> AnyRecipe:
    """As another kind, with what an `earlier` state of it had to give up and has not been changed since."""
    fields = _CLASSES[kind].model_fields.keys()
    before = max([recipe, *reversed(earlier)], key=lambda each: len(fields & type(each).model_fields.keys()))
    unchanged = dict(revised(before, kind=recipe.kind))
    changes = {name: value for name, value in recipe if value != unchanged[name]}
    if changes.keys() & {"event", "event_value"}:
        changes = dict.fromkeys(MARKS, ()) | {name: value for name, value in recipe if name in MARKS} | changes
    elif getattr(before, "competing_values", ()) and "competing_values" not in type(recipe).model_fields:
        # A kind without competing events had to call them censored.
        changes.pop("censored_values", None)
    return revised(before, **changes | {"kind": kind})
