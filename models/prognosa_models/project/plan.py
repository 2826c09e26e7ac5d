"""A plan: every data set, model and analysis by name, and what depends on what."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import Field, ValidationError, field_validator, model_validator

from prognosa_models.analyses.registry import AnyAnalysis
from prognosa_models.data.preparing import DataSpec
from prognosa_models.messages import InputError
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.model_file import open_model
from prognosa_models.options import Options, explain, shown_fields
from prognosa_models.project.presentation import Figures, Report

Section = Literal["data", "model", "analysis"]
SECTIONS: tuple[Section, ...] = get_args(Section)
_LARGEST_PLAN = 10_000_000


class Item(NamedTuple):
    section: Section
    name: str


def picked(value: object) -> Iterator[Item]:
    """The items that options pick, at any depth."""
    if isinstance(value, Options):
        for name, section in _picks(type(value)).items():
            target = getattr(value, name) or ()
            yield from (Item(section, each) for each in (target if isinstance(target, tuple) else (target,)))
        value = tuple(vars(value).values())
    for each in value if isinstance(value, tuple) else ():
        if each and not isinstance(each, str):
            yield from picked(each)


def relinked(value: Any, rename: Mapping[Item, str]) -> Any:
    """Options with the items that they pick renamed. A part that picks none is not copied."""
    if not any(picked(value)):
        return value
    if isinstance(value, tuple):
        return tuple(relinked(each, rename) for each in value)
    kind: type = type(value)
    changes = {name: relinked(each, rename) for name, each in vars(value).items()}
    for name, section in _picks(kind).items():
        if isinstance(target := changes[name], tuple):
            changes[name] = tuple(rename.get(Item(section, each), each) for each in target)
        else:
            changes[name] = rename.get(Item(section, target), target)
    return value.model_copy(update=changes)


@cache
def _picks(kind: type[Options]) -> dict[str, Section]:
    return {
        name: section for name, shown in shown_fields(kind).items() for section in SECTIONS if shown.picks == section
    }


class Plan(Options):
    data: dict[str, DataSpec] = Field(default_factory=dict)
    model: dict[str, Annotated[AnyRecipe, Field(discriminator="kind")]] = Field(default_factory=dict)
    analysis: dict[str, AnyAnalysis] = Field(default_factory=dict)
    figures: Figures = Field(default_factory=Figures)
    report: Report = Field(default_factory=Report)

    @field_validator("model", mode="before")
    @classmethod
    def _spell_out(cls, models: object) -> object:
        """`kind = "fine_gray"` is short for a model of the time to an event with that hazard."""

        def spelt(model: object) -> object:
            if not isinstance(model, dict) or model.get("kind") != "fine_gray":
                return model
            if not model.get("competing_values"):
                raise InputError("A Fine-Gray model needs the values that are competing events (competing_values).")
            return {"hazard": "subdistribution", **model, "kind": "cox"}

        return {name: spelt(model) for name, model in models.items()} if isinstance(models, dict) else models

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = (
            *((item.name, self[item]) for item in self.items()),
            ("figures", self.figures),
            ("report", self.report),
        )
        for name, options in named:
            if missing := [needed.name for needed in picked(options) if needed not in self]:
                raise InputError("“{name}” refers to “{missing}”, which is not defined.", name=name, missing=missing[0])
        for item in self.items():
            if any(needed.section == item.section for needed in self.needs(item)) and item in self.dependants(item):
                raise InputError("“{name}” would be built from itself.", name=item.name)
        return self

    def items(self) -> Iterator[Item]:
        return (Item(section, name) for section in SECTIONS for name in getattr(self, section))

    def __contains__(self, item: Item) -> bool:
        return item.name in getattr(self, item.section)

    def __getitem__(self, item: Item) -> Options:
        options: Options = getattr(self, item.section)[item.name]
        return options

    def needs(self, item: Item) -> list[Item]:
        return [*picked(self[item])]

    def dependants(self, item: Item) -> list[Item]:
        """Everything that needs the item, directly or not."""
        needs = {other: self.needs(other) for other in self.items()}
        reached: list[Item] = []
        while more := [o for o, needed in needs.items() if o not in reached and {item, *reached}.intersection(needed)]:
            reached += more
        return reached

    def free_name(self, section: Section, wanted: str) -> str:
        taken = getattr(self, section)
        return next(
            name for n in range(1, len(taken) + 2) if (name := f"{wanted} {n}" if n > 1 else wanted) not in taken
        )


def parse_plan(content: object) -> Plan:
    try:
        return Plan.model_validate(content)
    except ValidationError as error:
        location, cause = explain(error)
        raise InputError("{place}: {cause}", place=_place(content, location), cause=cause) from None


def _place(content: Any, location: tuple[str | int, ...]) -> str:
    """The keys that lead to a fault, without the names of types that pydantic puts between them."""
    keys = []
    for at, key in enumerate(location):
        if isinstance(content, dict) and (key in content or at == len(location) - 1):
            keys.append(str(key))
            content = content.get(key)
        elif isinstance(content, list) and isinstance(key, int):
            keys.append(str(key + 1))
            content = content[key]
    return ".".join(keys)


def read_plan(path: Path) -> Plan:
    """Paths in the plan become absolute."""
    try:
        if path.stat().st_size > _LARGEST_PLAN:
            raise InputError("“{name}” is too large to be a plan file.", name=path.name)
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError("“{name}” could not be opened: {cause}.", name=path.name, cause=error.strerror) from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            "“{name}” is not a plan file in UTF-8 TOML: {cause}.", name=path.name, cause=str(error)
        ) from None
    folder = path.resolve().parent
    for name, model in content["model"].items() if isinstance(content.get("model"), dict) else ():
        if isinstance(model, dict) and "path" in model:
            if len(model) > 1:
                raise InputError("“{name}” comes from a model file, so it takes no option but the path.", name=name)
            content["model"][name] = open_model(folder / str(model["path"]))
    plan = parse_plan(content)
    for name, spec in plan.data.items():
        if not spec.path:
            raise InputError("The data set “{name}” needs a path.", name=name)
    return plan.changed(data={name: spec.changed(path=str(folder / spec.path)) for name, spec in plan.data.items()})
