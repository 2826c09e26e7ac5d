"""The terms of an equation from a paper, and their columns in new data."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prognosa_models.data.dataset import Dataset, number_text
from prognosa_models.messages import InputError, msg, within
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.gaps import require_donors
from prognosa_models.modelling.imputing import mean_rows
from prognosa_models.modelling.terms import fix_term
from prognosa_models.options import Options, Positive, Shown
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.splines import FEWEST_KNOTS, spline_basis

_NUMERIC = ("linear", "log", "square", "spline", "cubes", "range")
_FORMS = {
    "linear": msg("Linear"),
    "level": msg("One level"),
    "range": msg("A range"),
    "log": msg("Natural log"),
    "square": msg("Square"),
    "spline": msg("Spline"),
    "cubes": msg("Spline, as cubes"),
}
_FORM_HELP = msg(
    "A spline has one coefficient fewer than knots, as R's rms and Stata list them. Written as cubes, it has the "
    "linear coefficient and then one for each knot."
)


class PublishedTerm(Options):
    variable: Annotated[
        str, Shown(msg("Column"), msg("Where the new data hold this predictor."), picks="column", of="data")
    ]
    form: Annotated[
        Literal["linear", "level", "range", "log", "square", "spline", "cubes"], Shown(msg("Form"), _FORM_HELP, _FORMS)
    ] = "linear"
    level: Annotated[
        str | None,
        Shown(
            msg("Level"),
            msg("The coefficient is added for patients with this value."),
            picks="level",
            of="variable",
            when=("form", ("level",)),
            none=msg("Choose…"),
        ),
    ] = None
    above: Annotated[
        float | None, Shown(msg("Above"), msg("The range starts after this value."), when=("form", ("range",)))
    ] = None
    up_to: Annotated[
        float | None, Shown(msg("Up to"), msg("The range includes this value."), when=("form", ("range",)))
    ] = None
    knots: Annotated[
        tuple[float, ...],
        Shown(msg("Knots"), msg("In the paper's unit, with commas between."), when=("form", ("spline", "cubes"))),
    ] = ()
    coefficients: Annotated[
        tuple[float, ...],
        Field(min_length=1),
        Shown(
            msg("Coefficient"),
            msg("The logarithm of the odds or hazard ratio, and not the ratio. A spline has several."),
        ),
    ]
    factor: Annotated[
        Positive | None,
        Shown(
            msg("Multiply by"),
            msg("Takes the column to the paper's unit before anything else, such as 0.1 for decades."),
            when=("form", _NUMERIC),
            none=msg("1"),
        ),
    ] = None
    centre: Annotated[
        float | None,
        Shown(
            msg("Subtract"),
            msg("Taken off after any logarithm or square, before the coefficient is applied."),
            when=("form", ("linear", "log", "square", "level", "range")),
            none=msg("0"),
        ),
    ] = None
    mean: Annotated[
        float | None,
        Shown(
            msg("Paper's mean"), msg("Only to compare with the new data, in the paper's unit."), when=("form", _NUMERIC)
        ),
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        name, curved = self.variable, self.form in ("spline", "cubes")
        with within("terms"):
            self.refuse_unused()
        if (self.form, self.level) == ("level", None) or (self.form, self.above, self.up_to) == ("range", None, None):
            raise InputError("“{name}”: give the level, or an end of the range.", name=name).about("terms")
        if curved and (len(self.knots) < FEWEST_KNOTS or any(a >= b for a, b in pairwise(self.knots))):
            raise InputError("“{name}”: give three or more knots in increasing order.", name=name).about("terms")
        if len(self.coefficients) != (count := len(self.names)):
            raise InputError(
                "“{name}”: the number of coefficients must be {count} for this form, not {given}.",
                name=name,
                count=count,
                given=len(self.coefficients),
            ).about("terms")
        return self

    @property
    def names(self) -> list[str]:
        x = self.variable if self.factor is None else f"({self.variable}×{number_text(self.factor)})"
        if self.form == "spline":
            return [x + "'" * column for column in range(len(self.knots) - 1)]
        if self.form == "cubes":
            return [x, *(f"max({x} − {number_text(knot)}, 0)³" for knot in self.knots)]
        ends = (
            "" if end is None else form.format(number_text(end))
            for end, form in ((self.above, "{} < "), (self.up_to, " ≤ {}"))
        )
        name = {"linear": x, "level": f"{x}={self.level}", "range": x.join(ends), "log": f"ln {x}", "square": f"{x}²"}[
            self.form
        ]
        return [name if not self.centre else f"{name} − {number_text(self.centre)}"]

    def values(self, data: Dataset) -> Floats:
        """In the paper's unit, or 0 and 1 for a level."""
        if self.level is None:
            if (column := data[self.variable]).kind == "categorical" and not column.numeric:
                raise InputError("“{name}” has categories. Give it the form “One level”.", name=self.variable)
            return column.numbers() * (self.factor or 1)
        column = data[self.variable].categories()
        return np.where(column.missing, np.nan, column.values == column.position(self.level))

    def columns(self, x: Floats) -> Floats:
        if self.form == "spline":
            return spline_basis(x, self.knots)
        if self.form == "cubes":
            return np.column_stack([x, np.maximum(x[:, None] - self.knots, 0) ** 3])
        if self.form == "log" and (x <= 0).any():
            raise InputError("“{name}” has values of zero or less, which have no logarithm.", name=self.variable)
        if self.form == "range":
            low, high = (
                far if end is None else end + 1e-12 * abs(end)
                for end, far in ((self.above, -np.inf), (self.up_to, np.inf))
            )
            x = ((x > low) & (x <= high)).astype(float)
        return ((np.log(x) if self.form == "log" else x * x if self.form == "square" else x) - (self.centre or 0))[
            :, None
        ]

    @property
    def hint(self) -> float | None:
        """A typical value, as far as the equation gives it away."""
        if self.knots:
            return float(np.mean(self.knots))
        if self.form == "log" and self.centre:
            return float(np.exp(min(self.centre, 700)))
        return self.centre if self.form == "linear" else None


def equation_columns(
    terms: Sequence[PublishedTerm], data: Dataset, draws: tuple[int, int] | None, progress: Progress, rows: Indices
) -> tuple[Flags, Floats]:
    """Which of the `rows` can be scored, and their columns. With `draws`, those are averaged over imputations."""
    values = [term.values(data) for term in terms]
    gaps = np.isnan(values)
    usable = ~(gaps.all(axis=0) if draws else gaps.any(axis=0)) & np.isin(np.arange(data.rows), rows)
    values = [each[usable] for each in values]
    if not (draws and gaps[:, usable].any()):
        return usable, np.hstack([term.columns(each) for term, each in zip(terms, values, strict=True)])
    names, fixed = [*dict.fromkeys(term.variable for term in terms)], []
    for name in names:
        numeric = any(term.level is None for term in terms if term.variable == name)
        require_donors(name, int((known := ~data[name].missing & usable).sum()), int(usable.sum()))
        own = Term(variable=name, form="linear" if numeric else "categorical")
        fixed.append(fix_term(own, data[name], np.flatnonzero(known))[0])

    def matrix(sources: Sequence[Indices]) -> Floats:
        pairs = zip(terms, values, strict=True)
        return np.hstack([term.columns(each[sources[names.index(term.variable)]]) for term, each in pairs])

    encoded = [term.encode(data[name])[usable] for term, name in zip(fixed, names, strict=True)]
    return usable, mean_rows(Design(tuple(fixed)), encoded, *draws, progress, matrix)
