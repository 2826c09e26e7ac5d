"""What a model is to be, before it has seen any data."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prognosa_models.messages import InputError, Message, msg
from prognosa_models.options import Options, Shown
from prognosa_models.stats.cox import Ties
from prognosa_models.stats.splines import FEWEST_KNOTS, MOST_KNOTS

Form = Literal["linear", "spline", "categorical", "groups"]
FORMS: dict[Form, Message] = {
    "linear": msg("Linear"),
    "spline": msg("Spline"),
    "categorical": msg("Categorical"),
    "groups": msg("Grouped"),
}
FORM_HELP: dict[Form, Message] = {
    "linear": msg("Each unit more has the same effect."),
    "spline": msg("A smooth curve that the data shape (a restricted cubic spline)."),
    "categorical": msg("Each level is compared with a reference level."),
    "groups": msg("Cut into intervals. This loses information; a spline usually predicts better."),
}
TIME_UNITS = {"hours": msg("hours"), "days": msg("days"), "weeks": msg("weeks")}
TIME_UNITS |= {"months": msg("months"), "years": msg("years")}
DEFAULT_KNOTS = 4
_CHOOSE = msg("Choose…")

_SETTINGS = {"linear": {"per"}, "spline": {"knots", "reference"}, "categorical": {"reference"}}
_SETTINGS["groups"] = {"cuts", "reference"}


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


class CoxRecipe(Options):
    """While the user is still choosing, the outcome may be incomplete. Fitting refuses it then."""

    kind: Literal["cox"] = "cox"
    data: Annotated[str, Shown(msg("Data"), msg("The data set that the model is fitted to."), picks="data")]
    time: Annotated[
        str | None,
        Shown(
            msg("Follow-up time"),
            msg("The time from the start of follow-up to the event or to the last contact."),
            picks="column",
            of="data",
            kinds=("number",),
            none=_CHOOSE,
        ),
    ] = None
    time_unit: Annotated[
        Literal["hours", "days", "weeks", "months", "years"] | None,
        Shown(
            msg("Time unit"),
            msg("The unit of the follow-up time, for labels. Nothing is converted."),
            TIME_UNITS,
            none=msg("Not stated"),
        ),
    ] = None
    event: Annotated[
        str | None,
        Shown(
            msg("Event column"),
            msg("The column that says whether the patient had the event."),
            picks="column",
            of="data",
            kinds=("categorical",),
            none=_CHOOSE,
        ),
    ] = None
    event_value: Annotated[
        str | None,
        Shown(
            msg("Event value"),
            msg("The value that means that the event happened."),
            picks="level",
            of="event",
            none=_CHOOSE,
        ),
    ] = None
    censored_values: Annotated[
        tuple[str, ...],
        Shown(
            msg("Censored values"),
            msg("Where the column has more than two values, those that mean that follow-up ended without the event."),
            picks="level",
            of="event",
        ),
    ] = ()
    terms: tuple[Term, ...] = ()
    event_label: Annotated[
        str,
        Shown(msg("Event name"), msg("What headings call the event, such as “recurrence or death”."), advanced=True),
    ] = ""
    ties: Annotated[
        Ties,
        Shown(
            msg("Tied times"),
            msg("Efron's method is the more accurate. SPSS, SAS and Stata use Breslow's by default."),
            {"efron": msg("Efron"), "breslow": msg("Breslow")},
            advanced=True,
        ),
    ] = "efron"
    strata: Annotated[
        str | None,
        Shown(
            msg("Strata"),
            msg("Each level gets its own baseline hazard, and patients are compared only within it."),
            picks="column",
            of="data",
            kinds=("categorical", "identifier"),
            advanced=True,
        ),
    ] = None
    entry: Annotated[
        str | None,
        Shown(
            msg("Entry time"),
            msg("For delayed entry: the time, on the follow-up scale, after which the patient is at risk."),
            picks="column",
            of="data",
            kinds=("number",),
            advanced=True,
        ),
    ] = None
    cluster: Annotated[
        str | None,
        Shown(
            msg("Cluster"),
            msg(
                "Rows that share this value are not independent: errors are robust and resampling keeps them together."
            ),
            picks="column",
            of="data",
            advanced=True,
        ),
    ] = None
    weights: Annotated[
        str | None,
        Shown(
            msg("Weights"),
            msg("Sampling or inverse-probability weights. Standard errors are then robust."),
            picks="column",
            of="data",
            kinds=("number",),
            advanced=True,
        ),
    ] = None
    offset: Annotated[
        str | None,
        Shown(
            msg("Offset"),
            msg("Added to the linear predictor with its coefficient fixed at 1."),
            picks="column",
            of="data",
            kinds=("number",),
            advanced=True,
        ),
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [term.variable for term in self.terms]
        if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
            raise InputError("“{name}” is listed twice as a predictor.", name=repeated[0])
        return self

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are not predictors, by the option that names them."""
        options = ("time", "event", "strata", "entry", "cluster", "weights", "offset")
        return {option: name for option in options if (name := getattr(self, option)) is not None}

    @property
    def scoring_columns(self) -> list[str]:
        """What a data set needs for its patients to be given a risk."""
        return [*(term.variable for term in self.terms), *filter(None, (self.strata, self.offset))]

    def with_term(self, term: Term) -> Self:
        """Replace the variable's term, or add it."""
        return self.changed(terms=tuple(({old.variable: old for old in self.terms} | {term.variable: term}).values()))
