"""A predictor and the form in which it is to enter a model."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prognosa_models.messages import InputError, Message, msg
from prognosa_models.options import Options
from prognosa_models.stats.splines import FEWEST_KNOTS, MOST_KNOTS

Form = Literal["linear", "spline", "auto", "categorical", "groups"]
FORMS: dict[Form, Message] = {
    "linear": msg("Linear"),
    "spline": msg("Spline"),
    "auto": msg("Best by AIC"),
    "categorical": msg("Categorical"),
    "groups": msg("Grouped"),
}
FORM_HELP: dict[Form, Message] = {
    "linear": msg("Each unit more has the same effect."),
    "spline": msg("A smooth curve that the data shape (a restricted cubic spline)."),
    "auto": msg("Linear, or a spline with 3 to 7 knots, whichever has the lowest AIC. Validation repeats the choice."),
    "categorical": msg("Each level is compared with a reference level."),
    "groups": msg("Cut into intervals. This loses information; a spline usually predicts better."),
}
DEFAULT_KNOTS = 4

_SETTINGS = {"linear": {"per"}, "spline": {"knots", "reference"}, "categorical": {"reference"}}
_SETTINGS |= {"groups": {"cuts", "reference"}, "auto": {"reference"}}


class Term(Options):
    variable: str
    form: Form | None = None
    """None is linear for numbers and categorical for text."""
    knots: int | tuple[float, ...] | None = None
    """How many, at the default quantiles, or where."""
    cuts: tuple[float, ...] | None = None
    """None is the quartiles."""
    reference: str | float | None = None
    """A level, or a value (the median by default), or a value inside the reference group."""
    per: Annotated[float, Field(gt=0)] | None = None
    """The increase for which a linear effect is reported."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        name = self.variable
        for setting in ("knots", "cuts", "reference", "per"):
            if getattr(self, setting) is not None and setting not in _SETTINGS[self.form or "linear"]:
                raise InputError("“{name}”: “{setting}” does not apply to this form.", name=name, setting=setting)
        count = len(self.knots) if isinstance(self.knots, tuple) else self.knots
        if count is not None and not FEWEST_KNOTS <= count <= MOST_KNOTS:
            raise InputError("“{name}”: a spline takes 3 to 7 knots, not {count}.", name=name, count=count)
        for points in (self.knots, self.cuts):
            if isinstance(points, tuple) and (not points or any(a >= b for a, b in pairwise(points))):
                raise InputError("“{name}”: give distinct values in increasing order.", name=name)
        return self
