"""The sample size for an external validation, and the precision that a given sample will reach."""

from typing import Any, Literal

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.planning.common import OUTCOME_OF, Calculator, criteria_tables, rounded, rule_of_thumb
from prognosa_models.analyses.planning.validation_document import present_validation
from prognosa_models.analyses.planning.validation_options import ValidationOptions
from prognosa_models.analyses.using.horizons import usual_horizon
from prognosa_models.document import formats as f
from prognosa_models.messages import InputError, Text, msg, plural
from prognosa_models.modelling.prediction import check_model_horizon
from prognosa_models.modelling.schemes import Rival
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.measures.discrimination import KAPPA
from prognosa_models.stats.measures.sample import Observed, Sample
from prognosa_models.stats.planning import curves, validation
from prognosa_models.stats.planning.criteria import Criterion
from prognosa_models.stats.planning.population import Link, Population, Spread, link_of, risk_of, royston_d_of

# How far the mean risk, as log odds, and the C that a distribution implies may be from those stated.
_RISK_TOLERANCE, _C_TOLERANCE = 0.2, 0.08
_EVENTS, _POINTS, _BARS, _MOST_SIMULATED = 100, 41, 40, 2_000_000


class ValidationSize(Calculator, ValidationOptions):
    title = msg("Sample size for validation")
    help = msg(
        "How many patients an external validation needs to be precise, and how wide the intervals will be with yours."
    )
    facts = ValidationOptions

    kind: Literal["validation_sample_size"] = "validation_sample_size"

    @classmethod
    def filled(cls, inputs: Inputs, model: str, data: str, horizon: float | None, progress: Progress) -> dict[str, Any]:
        development = inputs.development(model, progress)
        cohort, other = development.cohort, data != development.recipe.data
        values: dict[str, Any] = {"patients": max(inputs.dataset(data, progress).rows, 10)} if other else {}
        if cohort.recipe.kind == "cox":
            horizon = horizon or usual_horizon(cohort.follow_up.time, cohort.outcome.time_unit)
            check_model_horizon(development.model, horizon)
        observed = cohort.observed.until(horizon if cohort.recipe.kind == "cox" else None)
        if observed.kind == "linear":
            adjusted = 1 - (1 - development.fitting.r2) * (len(cohort) - 1) / max(
                len(cohort) - cohort.design.size - 1, 1
            )
            return values | _setting(observed) | {"r2": rounded(max(adjusted, 0.01))}
        return values | _setting(observed) | {"c": None, "risks": {"kind": "model", "model": model}}

    def _spread(self, kind: Link, inputs: Inputs, progress: Progress) -> Spread:
        risks, expected = self.risks, self.overall / self.oe
        if expected >= 1:
            raise InputError("The mean predicted risk, which is the overall risk over O/E, must be below 1.").about(
                "oe"
            )
        if risks.model:
            development = inputs.development(risks.model, progress)
            if development.recipe.kind != kind:
                raise InputError("This model predicts another kind of outcome.").about("risks", "model")
            check_model_horizon(development.model, self.horizon)
            forecast = Rival(development.repeater).apparent(part(progress, 1, 1))
            return Spread.of_values(forecast.at(self.horizon).linear[0], development.cohort.follow_up.weight)
        if risks.a and risks.b:
            return Spread.beta(risks.a, risks.b, kind)
        if risks.kind == "from_c" and kind == "logistic":
            return Spread.binormal(self.c or 0, expected)
        sd = risks.sd or (risks.d or royston_d_of(self.c or 0)) / KAPPA
        spread = Spread.normal(risks.mean or 0, sd, risks.skewness or 0)
        return spread if risks.mean is not None and kind == "logistic" else spread.shifted_to(expected, kind)

    def _population(self, inputs: Inputs, progress: Progress) -> Population:
        kind: Link = "logistic" if self.outcome == "binary" else "cox"
        spread = self._spread(kind, inputs, progress)
        implied = spread.mean_risk(kind)
        if (
            implied * self.oe >= 1
            or np.ptp(link_of(np.array([implied * self.oe, self.overall]), "logistic")) > _RISK_TOLERANCE
        ):
            raise InputError(
                "These risks average {implied}, but the overall risk is given as {stated}. Correct one of them. If "
                "the model really is that far off in the new patients, set the expected O/E to {ratio}.",
                implied=f.percent(implied),
                stated=f.percent(self.overall),
                ratio=float(f"{self.overall / implied:.2g}"),
            ).about("risks")
        truth = Spread(self.calibration_slope * spread.link, spread.mass).shifted_to(implied * self.oe, kind)
        return Population(kind, spread, truth.link, self.censoring)

    @np.errstate(all="ignore")
    def compute(self, inputs: Inputs, progress: Progress) -> Result[ValidationOptions]:
        values: dict[str, float] = {}
        if self.r2 and self.variance:
            criteria, events = (
                validation.for_continuous(self.r2, self.variance, self.calibration_slope, self.widths),
                np.nan,
            )
            spread = Spread.normal(0, np.sqrt(self.r2 * self.variance) / self.calibration_slope)
            tables, population = criteria_tables(criteria, events, self.patients), None
        else:
            population = self._population(inputs, part(progress, 0, 0.2))
            spread, (criteria, events, values) = population.spread, criteria_for(self, population)
            if self.c and self.risks.kind != "from_c" and abs(self.c - values["implied_c"]) > _C_TOLERANCE:
                raise InputError(
                    "These risks imply a C of {implied}. Correct one of the two, or leave this empty.",
                    implied=f.two(values["implied_c"]),
                ).about("c")
            tables = criteria_tables(criteria, events, self.patients)
            free = (1 - population.overall) * np.exp(-self.censoring) if self.horizon else 1 - events
            tables["rule_of_thumb"] = rule_of_thumb("events", _EVENTS, min(events, free), events)
            edges = np.linspace(0, risk_of(spread.quantiles(np.array([0.999])), population.kind).item(), _BARS + 1)
            shares = np.diff(np.append(0, spread.below(link_of(edges[1:], population.kind))))
            tables["distribution"] = Numbers.of(left=edges[:-1], right=edges[1:], count=shares)
        if self.curves and (size := self.patients or int(tables["criteria"]["required"]["n"])) <= _MOST_SIMULATED:
            simulated, usable = self._curves(spread, population, size, part(progress, 0.2, 1))
            tables, values = tables | simulated, values | {"simulated_patients": size, "usable_curves": usable}
        own = ValidationOptions.model_validate(self.model_dump(exclude={"kind"}))
        return Result(own, tables | ({"summary": Numbers.of_values(values)} if values else {}))

    def _curves(
        self, spread: Spread, population: Population | None, size: int, progress: Progress
    ) -> tuple[dict[str, Numbers], int]:
        ends, knots, decisions = (spread.quantiles(np.array(s)) for s in ([0.01, 0.99], [0.1, 0.5, 0.9], [0.25, 0.75]))
        if population:
            cells, threshold = curves.events(population), self.decision.threshold
            ends, decisions = risk_of(ends, population.kind), risk_of(decisions, population.kind)
            around = threshold and risk_of(np.log(threshold / (1 - threshold)) + np.log([0.5, 2]), "logistic").tolist()
            decisions = np.array(
                self.decision.range or [min(float(f"{end:.2g}"), 0.999) for end in around or decisions]
            )
        else:
            cells = curves.measurements(
                spread, self.calibration_slope, np.sqrt((self.variance or 0) * (1 - (self.r2 or 0)))
            )
        marked = np.unique([*decisions, self.decision.threshold or decisions.mean()])
        places: Floats = np.append(np.linspace(min(ends[0], marked[0]), max(ends[1], marked[-1]), _POINTS), marked)
        linked = link_of(places, population.kind) if population else places
        knots = knots if len(spread.link) > 4 and np.diff(knots).all() else knots[:0]
        found = curves.simulated_curves(cells, knots, linked, size, self.curves, self.seed, progress)
        if len(found := found[np.isfinite(found).all(axis=1)]) < 10:
            return {}, len(found)
        lower, upper = np.quantile(found[:, _POINTS:], [0.025, 0.975], axis=0)
        # That of a 2.5% quantile, for values that are about normal.
        error = 2.67 * found[:, _POINTS:].std(axis=0, ddof=1) / np.sqrt(len(found))
        return {
            "curves": Numbers.of(predicted=np.tile(places[:_POINTS], len(found)), observed=found[:, :_POINTS].ravel()),
            "curve_spread": Numbers.of(predicted=marked, lower=lower, upper=upper, simulation_se=error),
        }, len(found)

    present = staticmethod(present_validation)


def criteria_for(
    options: ValidationOptions, population: Population
) -> tuple[dict[str, Criterion], float, dict[str, float]]:
    """Also the events for each patient, and what the population implies."""
    decision, expected = options.decision, (options.oe, options.calibration_slope)
    values = {"mean_risk": population.spread.mean_risk(population.kind)}
    if population.kind == "cox":
        censored = validation.Censored(population)
        criteria = validation.for_survival(censored, *expected, decision.threshold, options.widths)
        return criteria, censored.events, values | {"implied_c": criteria["c"].value}
    values["implied_c"], chosen = validation.concordance(population), None
    if decision.threshold:
        sensitivity, specificity = validation.classification(population, decision.threshold)
        chosen = decision.threshold, decision.sensitivity or sensitivity, decision.specificity or specificity
        values |= {"sensitivity": chosen[1], "specificity": chosen[2]}
    c = options.c or values["implied_c"]
    return (
        validation.for_binary(population, options.overall, c, *expected, chosen, options.widths),
        options.overall,
        values,
    )


def _setting(observed: Observed) -> dict[str, Any]:
    values: dict[str, Any] = {"outcome": OUTCOME_OF[observed.kind]}
    if observed.kind == "linear":
        return values | {"variance": rounded(observed.response.var(ddof=1))}
    risk, follow_up = rounded(observed.everyone.at(observed.horizon or 0).risk.value.item()), observed.follow_up
    if observed.horizon is None:
        return values | {"prevalence": risk}
    followed = np.maximum(
        np.minimum(follow_up.time, observed.horizon) - (0 if follow_up.entry is None else follow_up.entry), 0
    )
    lost = (~follow_up.event & (follow_up.time < observed.horizon * (1 - 1e-8))).sum()
    return values | {"horizon": observed.horizon, "event_risk": risk, "censoring_rate": rounded(lost / followed.sum())}


@np.errstate(all="ignore")
def precision_verdict(sample: Sample) -> list[Text]:
    """For the wizard: what these patients can show, if the model is right but for their overall level."""
    observed, link, weight = sample.observed, sample.predicted.linear[0], sample.observed.follow_up.weight
    if not np.ptp(link) or not (observed.has_risks or observed.kind == "linear"):
        return []
    values = _setting(observed)
    options = ValidationOptions.model_construct(**values)
    if observed.kind == "linear":
        r2 = float(np.clip(link.var(ddof=1) / values["variance"], 0.01, 0.99))
        criteria = validation.for_continuous(r2, values["variance"], 1, options.widths)
    else:
        spread = Spread.of_values(link, weight)
        population = Population(
            observed.kind, spread, spread.shifted_to(options.overall, observed.kind).link, options.censoring
        )
        criteria = criteria_for(options, population)[0]
    needed, size = np.nanmax([each.needed for each in criteria.values()]), np.array([float(len(observed))])
    slope, other = criteria.get("cox_slope", criteria["calibration_slope"]), "r2" if observed.kind == "linear" else "c"
    if not np.isfinite(needed):
        return []
    values = {
        "needed": plural("{n} patient", "{n} patients", int(needed)),
        "slope": f.two(slope.at(size).item()),
        "measure": "R²" if other == "r2" else "C",
        "width": f.two(criteria[other].at(size).item()),
    }
    if needed <= len(observed):
        return [
            msg(
                "Sample size: enough; the usual targets need {needed}. Expect intervals {slope} wide for the slope "
                "and {width} for {measure}.",
                **values,
            )
        ]
    return [
        msg(
            "Sample size: short of the {needed} that the usual targets need. Expect intervals {slope} wide for the "
            "slope and {width} for {measure}.",
            **values,
        )
    ]
