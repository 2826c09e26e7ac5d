"""External validation of an equation that is typed in from a paper."""

from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.validation.applied import Applied, Linear, having
from prognosa_models.analyses.validation.case_mix import Mix, Trait
from prognosa_models.analyses.validation.common import PREDICTORS, TIMING
from prognosa_models.analyses.validation.new_data import FromOutside, refuse_foreign
from prognosa_models.data.dataset import Dataset, number_text
from prognosa_models.messages import InputError, Text, concerning, msg, within
from prognosa_models.modelling.forecast import Forecast, proportional_hazards
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.profiles import Moments
from prognosa_models.options import Options, Positive, Share, Shown
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.measures.sample import Predicted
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


class ExternalEquation(FromOutside):
    title = msg("Validate a published equation")
    help = msg(
        "Tests an equation from a paper in your patients. You need its coefficients and its intercept or baseline "
        "survival."
    )

    kind: Literal["external_equation"] = "external_equation"
    terms: Annotated[
        tuple[PublishedTerm, ...],
        Field(min_length=1, max_length=500),
        Shown(
            msg("Terms"),
            msg(
                "A line for each term, and for each level but the reference. For a product, first add a step that "
                "works it out."
            ),
            stage=PREDICTORS,
            layout="lines",
        ),
    ]
    intercept: Annotated[float | None, Shown(msg("Intercept"), msg("The equation's constant."), stage=PREDICTORS)] = (
        None
    )
    centre: Annotated[
        float | None,
        Shown(
            msg("Mean linear predictor"),
            msg("If the paper takes one off the sum of the terms before using the baseline survival."),
            none=msg("0"),
            stage=PREDICTORS,
        ),
    ] = None
    baseline_survival: Annotated[
        tuple[Share, ...],
        Shown(
            msg("Baseline survival"),
            msg("S0 from the paper: at the horizon, and then at each other horizon."),
            stage=TIMING,
        ),
    ] = ()

    @classmethod
    def inapplicable(cls, recipe: AnyRecipe) -> list[str]:
        return [
            *super().inapplicable(recipe),
            *(["intercept"] if recipe.kind == "cox" else ["centre", "baseline_survival"]),
        ]

    def steps(self) -> list[Text]:
        return self.scoring(msg("Work out the equation for the patients of “{data}”.", data=self.data))

    def _baseline(self) -> dict[float, float]:
        """The cumulative hazard at each horizon."""
        foreign = ("intercept",) if self.regression == "cox" else ("centre", "baseline_survival")
        refuse_foreign(name for name in foreign if getattr(self, name) not in (None, ()))
        if self.regression != "cox":
            if self.intercept is None:
                raise InputError("This is required.").about("intercept")
            return {}
        horizons = [] if self.horizon is None else [self.horizon, *self.other_horizons]
        if len(horizons) != len(self.baseline_survival):
            raise InputError(
                "Give one baseline survival for each horizon. Without any, only discrimination and the slope are "
                "measured."
            ).about("baseline_survival" if horizons else "horizon")
        hazards = dict(sorted(zip(horizons, -np.log(self.baseline_survival), strict=True)))
        if any(a > b for a, b in pairwise(hazards.values())):
            raise InputError("Survival cannot rise over time. Give it in the order of the horizons.").about(
                "baseline_survival"
            )
        return hazards

    def _check_levels(self, data: Dataset) -> None:
        """A level that the equation does not know must never pass for its reference."""
        for name in {term.variable for term in self.terms} - {t.variable for t in self.terms if t.level is None}:
            column = data[name].categories()
            listed = {column.position(term.level or "") for term in self.terms if term.variable == name}
            if len(left := [column.levels[at] for at in np.flatnonzero(column.counts()) if at not in listed]) > 1:
                raise InputError(
                    "The equation has no line for these levels of “{name}”: {levels}. Only one can be the reference: "
                    "give the others a line each, with a coefficient of 0 if they count as the reference too.",
                    name=name,
                    levels=left,
                )

    def applied(self, inputs: Inputs, progress: Progress) -> Applied:
        data = inputs.dataset(self.data, progress)
        outcomes = self.own_outcomes(data, lambda _: progress(1))
        with concerning("terms"):
            self._check_levels(data)
            values = [term.values(data) for term in self.terms]
            cohort = having(outcomes, ~np.isnan(sum(values)))
            values = [each[cohort.rows] for each in values]
            x = np.hstack([term.columns(each) for term, each in zip(self.terms, values, strict=True)])
        names, coefficients = (
            [v for term in self.terms for v in getattr(term, name)] for name in ("names", "coefficients")
        )
        used, constant = np.flatnonzero(coefficients), (self.intercept or 0) - (self.centre or 0)
        linear = Linear([names[at] for at in used], x[:, used], np.array(coefficients)[used], constant)
        eta, hazards = (linear.x @ linear.coefficients + linear.constant)[None], self._baseline()
        if self.regression != "linear" and (self.regression, hazards) != ("cox", {}) and np.median(np.abs(eta)) > 25:
            raise InputError(
                "The equation gives most patients a risk of 0 or 1. Check the units and the centring, and that the "
                "coefficients are not ratios."
            ).about("terms")
        if self.regression == "cox":
            forecast = proportional_hazards(eta, lambda horizon: np.array(hazards[horizon]))
        else:
            forecast = Forecast.constant(Predicted.of_linear(self.regression, eta))
        mixes: dict[str, Mix] = {}
        for term, each in zip(self.terms, values, strict=True):
            column = data[term.variable]
            id = column.name if term.level is None else f"{column.name}={term.level}"
            trait = Trait(
                title=f"{column.title} × {number_text(term.factor)}" if term.factor else column.title,
                unit="" if term.factor else column.unit,
                level=term.level,
                hint=term.hint if term.mean is None else None,
            )
            if id not in mixes or term.mean is not None or (term.hint and np.isnan(mixes[id].development_mean)):
                mixes[id] = Mix.of(id, trait, Moments(mean=term.mean), each)
        return Applied(cohort, data, forecast, linear=linear, mixes=[*mixes.values()])
