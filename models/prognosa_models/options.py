"""Options: frozen, validated values that drive the forms, the plan file and the project file alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from prognosa_models.messages import LANGUAGES, InputError, Language, Message, Text, msg


class Options(BaseModel):
    # Validators are built on first use, which keeps them out of the time to the first window.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some fields replaced."""
        return self.model_validate({**dict(self), **changes})

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """The options, or an `InputError` about the field at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise refusal_of(error) from None

    def applies(self, option: str, outer: Options | None = None) -> bool:
        """By its `Shown.when`, which may name a field of the options around these."""
        if (when := getattr(shown_fields(type(self)).get(option), "when", None)) is None:
            return True
        owner = outer if outer and when[0] not in type(self).model_fields else self
        return owner.applies(when[0]) and getattr(owner, when[0]) in when[1]

    def refuse_unused(self, outer: Options | None = None) -> None:
        for name in shown_fields(type(self)):
            default = type(self).model_fields[name].get_default(call_default_factory=True)
            if getattr(self, name) != default and not self.applies(name, outer):
                raise InputError("The option “{name}” has no effect with the other options chosen.", name=name).about(
                    name
                )


@dataclass(frozen=True, eq=False)
class Shown:
    """`Annotated` metadata that puts a field on a generated form. Its type decides the editor.

    Text, numbers and booleans get the usual editors, and None is an empty one. A tuple of numbers or of text is typed
    as a list, a tuple with `picks` is ticked from a list, and a tuple of `Options` is a set of repeating rows.
    """

    label: Message
    help: Message
    """One sentence."""
    choices: Mapping[str, Text] | None = None
    """The label of each value of a `Literal` field."""
    picks: Literal["data", "model", "analysis", "column", "level", "term", "source", "patient", "font"] | None = None
    """The value names one of these. A source is a column or a test that a dynamic model's predictors come from."""
    of: str | None = None
    """The sibling field that names the data set or model whose columns or terms, or the column whose levels, are
    offered. Without it, terms are those of the options themselves."""
    kinds: tuple[str, ...] = ()
    """The kinds of column, model or analysis to offer, or "number" for any column of numbers. Empty offers all."""
    when: tuple[str, tuple[object, ...]] | None = None
    """Show the field only while this sibling field has one of these values."""
    advanced: bool = False
    none: Message | None = None
    """What None means, where that is not simply "none"."""
    stage: int = 0
    """Later stages come later on a form, and on later pages of a wizard."""
    layout: Literal["cards", "stacked", "lines", "own", "group"] = "cards"
    """Of repeating rows: a small form each, beside or below the caption; a line each; or an editor that is written by
    hand. A group is one nested `Options`."""


RESAMPLES = Shown(msg("Resamples"), msg("At least 500 are recommended. More make the result depend less on the seed."))
SEED = Shown(msg("Seed"), msg("The same seed always gives the same result. Report it in your paper."))
Seed = Annotated[int, Field(ge=0, le=2**31 - 1), SEED]
Written = Annotated[
    Language | None,
    Shown(
        msg("Language"),
        msg("Whatever that of the window. Your own names and labels stay as they are."),
        {str(code): name for code, name in LANGUAGES.items()},
        none=msg("As the program"),
    ),
]


def _share(typed: object) -> object:
    with suppress(ValueError):
        return float(typed[:-1]) / 100 if isinstance(typed, str) and typed.endswith("%") else typed
    return typed


Share = Annotated[float, BeforeValidator(_share), Field(gt=0, lt=1)]
"""Typed as 0.1 or as 10%."""
Positive = Annotated[float, Field(gt=0)]


@cache
def shown_fields(options: type[Options]) -> dict[str, Shown]:
    return {
        name: item for name, field in options.model_fields.items() for item in field.metadata if isinstance(item, Shown)
    }


def explain(error: ValidationError) -> tuple[tuple[str | int, ...], Message]:
    """Where the first fault lies, and what it is in the user's language."""
    # A misspelt key is the cause of the "missing" beside it.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    kind, limits = fault["type"], fault.get("ctx", {})
    if kind in ("missing", "union_tag_not_found", "string_too_short", "too_short") or fault["input"] is None:
        message = msg("This is required.")
    elif kind == "extra_forbidden":
        message = msg("There is no such option. Check the spelling.")
    elif kind in ("literal_error", "union_tag_invalid"):
        message = msg("It must be one of {values}.", values=limits.get("expected") or limits["expected_tags"])
    elif "gt" in limits:
        message = msg("It must be greater than {limit}.", limit=limits["gt"])
    elif "ge" in limits:
        message = msg("It must be at least {limit}.", limit=limits["ge"])
    elif limits.get("lt") == 1:
        message = msg("It must be less than 1. For a percentage, add the % sign.")
    elif "lt" in limits:
        message = msg("It must be less than {limit}.", limit=limits["lt"])
    elif "le" in limits:
        message = msg("It must be at most {limit}.", limit=limits["le"])
    elif kind.startswith("int_"):
        message = msg("“{value}” is not a whole number.", value=str(fault["input"]))
    elif kind.startswith(("float_", "finite_")):
        message = msg("“{value}” is not a number.", value=str(fault["input"]))
    else:
        message = msg("“{value}” is not allowed here.", value=str(fault["input"])[:60])
    return fault["loc"], message


def refusal_of(error: InputError | ValidationError) -> InputError:
    """Either way in which options are refused, as one that a form can show beside its field."""
    if isinstance(error, InputError):
        return error
    location, cause = explain(error)
    return InputError("{cause}", cause=cause).about(*[key for key in location if isinstance(key, str)][:2])
