"""Options: frozen, validated values that drive the forms, the plan file and the project file alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from prognosa_models.messages import Message


class Options(BaseModel):
    # Validators are built on first use, which keeps them out of the time to the first window.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some fields replaced."""
        return self.model_validate({**dict(self), **changes})


@dataclass(frozen=True, eq=False)
class Shown:
    """`Annotated` metadata that puts a field on a generated form. Its type decides the editor.

    Text, numbers and booleans get the usual editors, and None is an empty one. A tuple of numbers or of text is typed
    as a list, a tuple with `picks` is ticked from a list, and a tuple of `Options` is a set of repeating rows.
    """

    label: Message
    help: Message
    """One sentence."""
    choices: Mapping[str, Message] | None = None
    """The label of each value of a `Literal` field."""
    picks: Literal["data", "model", "column", "level"] | None = None
    """The value names one of these."""
    of: str | None = None
    """The sibling field that names the data set whose columns, or the column whose levels, are offered."""
    kinds: tuple[str, ...] = ()
    """The kinds of column to offer, or "number" for any that holds numbers. Empty offers all."""
    when: tuple[str, tuple[object, ...]] | None = None
    """Show the field only while this sibling field has one of these values."""
    advanced: bool = False


def shown_fields(options: type[Options]) -> dict[str, Shown]:
    return {
        name: item for name, field in options.model_fields.items() for item in field.metadata if isinstance(item, Shown)
    }
