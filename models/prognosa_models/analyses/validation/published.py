"""External validation of an equation that is typed in from a paper."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.validation.applied import Applied, Linear, having
from prognosa_models.analyses.validation.case_mix import Mix, Trait
from prognosa_models.analyses.validation.common import PREDICTORS, TIMING
from prognosa_models.analyses.validation.new_data import (
    IF_MISSING,
    FromOutside,
    Imputations,
    ImputationSeed,
    draws_of,
    refuse_foreign,
)
from prognosa_models.analyses.validation.published_terms import PublishedTerm, equation_columns
from prognosa_models.data.dataset import Dataset, number_text
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.forecast import Forecast, proportional_hazards
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.prediction import DRAWS
from prognosa_models.modelling.profiles import Moments
from prognosa_models.options import Share, Shown
from prognosa_models.progress import Progress
from prognosa_models.stats.measures.sample import Predicted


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
    if_missing: Annotated[
        Literal["complete", "impute"],
        replace(
            IF_MISSING, choices={key: text for key, text in (IF_MISSING.choices or {}).items() if key != "expected"}
        ),
    ] = "complete"
    imputations: Imputations = DRAWS[0]
    seed: ImputationSeed = DRAWS[1]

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
        draws = draws_of(self.if_missing, self.imputations, self.seed)
        with concerning("terms"):
            self._check_levels(data)
            imputing = draws if self.if_missing == "impute" else None
            usable, x = equation_columns(self.terms, data, imputing, progress, outcomes.rows)
            cohort = having(outcomes, usable)
            x, values = x[(np.cumsum(usable) - 1)[cohort.rows]], [term.values(data)[cohort.rows] for term in self.terms]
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
                mixes[id] = Mix.of(id, trait, Moments(mean=term.mean), each[~np.isnan(each)])
        counts = {"filled": float(np.isnan(values).any(axis=0).sum())} if imputing else {}
        return Applied(cohort, data, forecast, (), linear, [*mixes.values()], counts, self.if_missing)
