"""The model file: a portable model as JSON. docs/sharing.md describes the format."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prognosa_models import __version__
from prognosa_models.data.steps import Step
from prognosa_models.data.steps.base import Derivation
from prognosa_models.messages import InputError
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.dynamic.design import LandmarkDesign, Shape
from prognosa_models.modelling.dynamic.model import DynamicModel, Windows
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe, LandmarkRecipe
from prognosa_models.modelling.estimates import Estimates, require
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.portable import Origin, Portable
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.splines import FEWEST_KNOTS

SUFFIX = ".json"
VERSION = 1
_LARGEST = 200_000_000


class ModelFile(Options):
    format: Literal["prognosa-model"] = "prognosa-model"
    version: int = VERSION
    program: str = __version__
    title: str = ""
    population: str = ""
    outcome: Outcome
    recipe: Annotated[AnyRecipe, Field(discriminator="kind")]
    development: Origin
    steps: tuple[Step, ...] = ()
    terms: Annotated[tuple[FixedTerm, ...], Field(min_length=1)]
    interactions: tuple[tuple[int, int], ...] = ()
    time_varying: tuple[int, ...] = ()
    time_knots: tuple[float, ...] = ()
    landmark_shapes: tuple[Shape, ...] = ()
    strata: FixedTerm | None = None
    offset: str | None = None
    offset_centre: float = 0
    columns: tuple[str, ...]
    """The names of the coefficients."""
    fits: tuple[Estimates, ...]

    @staticmethod
    def of(portable: Portable, times: Sequence[float] = (), progress: Progress = silent) -> ModelFile:
        """At these `times` the limits of a risk are kept exactly."""
        if named := [each.name for each in portable.origin.variables if each.kind == "identifier"]:
            raise InputError(
                "“{name}” is an identifier, and the model needs its values, so it cannot leave this project. If it "
                "names no patient, make it categorical in the Data panel.",
                name=named[0],
            ).about("model")
        model, fit, recipe = portable.model, portable.fits[0], portable.recipe.changed(data="development", file="")
        design, strata = fit.design, fit.strata
        fits = [Estimates.of(each, portable.exits, times) for each in portable.fits]
        if isinstance(recipe, DynamicRecipe) and isinstance(model, DynamicModel):
            recipe = recipe.changed(measurements=recipe.measurements.changed(data=None))
            strata = strata and strata.changed(variable="landmark", title="landmark")
            for own in (own for causes in model.windows(model.landmarks) for own in causes):
                fits[own.number] = fits[own.number].with_windows(model.errors(own, progress), own.competing)
        return ModelFile.model_validate(
            {"outcome": fit.outcome, "recipe": recipe, "development": portable.origin, "steps": portable.steps}
            | {"terms": design.terms, "interactions": design.interactions, "columns": design.names, "fits": fits}
            | {"time_varying": design.varying, "time_knots": design.time_knots, "strata": strata}
            | {
                "landmark_shapes": getattr(design, "shapes", ()),
                "offset": fit.offset,
                "offset_centre": fit.offset_centre,
            }
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        recipe, dynamic, places = self.recipe, isinstance(self.recipe, DynamicRecipe), range(len(self.terms))
        require(self.outcome.kind == ("cox" if dynamic else recipe.kind) and recipe.roles.keys() & {"event", "outcome"})
        for term in filter(None, (*self.terms, self.strata)):
            require(
                bool(term.levels) == (term.form in ("categorical", "groups"))
                and len({*term.levels}) == len(term.levels)
            )
            require(len(term.cuts) == (len(term.levels) - 1) * (term.form == "groups") and _rising(term.cuts, 1))
            require(bool(term.knots) == (term.form == "spline") and _rising(term.knots, FEWEST_KNOTS))
            require(not term.levels or term.reference in range(len(term.levels)))
        shaped = (shape.term for shape in self.landmark_shapes if shape.term is not None)
        require(all(at in places for at in (*self.time_varying, *shaped, *(at for p in self.interactions for at in p))))
        require(bool(self.time_knots) == bool(self.time_varying) and _rising(self.time_knots, FEWEST_KNOTS))
        require(all(0 <= shape.degree <= 3 and _rising(shape.knots, FEWEST_KNOTS) for shape in self.landmark_shapes))
        require(all(isinstance(step, Derivation) for step in self.steps) and (*self.design.names,) == self.columns)
        require((recipe.kind == "cox" or not self.time_varying) and (dynamic or not self.landmark_shapes))
        count, windows = 1, 0
        if isinstance(recipe, DynamicRecipe):
            require(recipe.roles.keys() >= {"id", "time"} and self.offset is None)
            require([term.variable for term in recipe.terms] == [term.variable for term in self.terms])
            require([each.name for each in self.development.at_landmarks] == [term.variable for term in self.terms])
            layout, windows = recipe.baseline if isinstance(recipe, LandmarkRecipe) else "smooth", len(recipe.grid()[0])
            require((self.strata is None) == (layout == "smooth"))
            require(layout != "stratified" or (self.strata and len(self.strata.levels) == windows))
            count, windows = (windows, 1) if layout == "separate" else (1, windows)
        require(len(self.fits) == count and (self.outcome.kind == "cox" or self.strata is None))
        for fit in self.fits:
            strata = len(self.strata.levels) if self.strata and count == 1 else int(self.outcome.kind == "cox")
            require(bool(fit.competing) == self.outcome.cause_specific)
            fit.check(self.design, strata, windows)
        require(all(map(self.development.catalogue.find, self.portable().sources(None))))
        return self

    @property
    def design(self) -> Design:
        if not isinstance(self.recipe, DynamicRecipe):
            return Design(self.terms, self.interactions, self.time_varying, self.time_knots)
        last = self.recipe.grid()[0][-1] if isinstance(self.recipe, LandmarkRecipe) else 1
        return LandmarkDesign(self.terms, self.interactions, shapes=self.landmark_shapes, last=float(last))

    def portable(self) -> Portable:
        design, steps = self.design, [step for step in self.steps if isinstance(step, Derivation)]
        fits = [fit.model(self.outcome, design, self.offset, self.offset_centre, self.strata) for fit in self.fits]
        if not isinstance(self.recipe, DynamicRecipe):
            return Portable(self.recipe, fits[0], steps, self.development)
        landmarks, window = self.recipe.grid()

        def errors(own: Windows, _progress: Progress) -> Floats:
            fit = self.fits[own.number]
            return (fit.competing if own.competing and fit.competing else fit).window_errors(
                landmarks if len(fits) == 1 else landmarks[[own.number]], own.time
            )

        return Portable(self.recipe, DynamicModel(landmarks, window, fits, errors), steps, self.development)

    def text(self) -> str:
        """A line for each of the main entries."""
        content = self.model_dump(mode="json", exclude={"recipe": {"file"}})
        entries = [f" {_dumps(key)}: {_dumps(value, ensure_ascii=False)}" for key, value in content.items()]
        entries.append(f' "checksum": "{_checksum("{" + ",".join(entries) + "}")}"')
        return "{\n" + ",\n".join(entries) + "\n}\n"


def _rising(values: Sequence[float], fewest: int) -> bool:
    return not values or (len(values) >= fewest and bool((np.diff(values) > 0).all()))


def _dumps(content: object, **how: Any) -> str:
    """This and `_loads` go through Python, which lets the window's thread in. A baseline can have a million steps."""
    return "".join(json.JSONEncoder(**how).iterencode(content))


def _loads(text: str, **how: Any) -> Any:
    return json.loads(text, parse_float=lambda number: float(number), **how)


def _checksum(text: str) -> str:
    """It holds whatever another program does to the layout, the order of keys or the spelling of numbers."""
    content = _loads(text, parse_int=float)
    content.pop("checksum", None)
    return hashlib.sha256(_dumps(content, sort_keys=True).encode()).hexdigest()


@lru_cache(8)
def parse_model(text: str) -> ModelFile:
    try:
        content = _loads(text)
        if content["format"] == "prognosa-model" and content["version"] > VERSION:
            raise _NewerError(str(content.get("program")))
        require(content.pop("checksum") == _checksum(text))
        return ModelFile.model_validate(content)
    except _NewerError as newer:
        raise InputError(
            "This model file was saved by a newer Prognosa ({version}). Install that version or a later one to open "
            "it.",
            version=newer.args[0],
        ) from None
    except ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError:
        raise InputError(
            "This is not a Prognosa model file, or it was changed after it was saved. Ask for a new copy."
        ) from None


class _NewerError(Exception):
    pass


def open_model(path: Path) -> AnyRecipe:
    """As a model of a project, which keeps the file's text."""
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError("It is too large to be a model file.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        return parse_model(text).recipe.changed(data="", file=text)
    except OSError as error:
        raise InputError("“{name}” could not be opened: {cause}.", name=path.name, cause=error.strerror) from None
    except InputError as error:
        raise InputError("{place}: {cause}", place=path.name, cause=error.message) from None
