"""What the sample size for an external validation depends on."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prognosa_models.analyses.planning.common import (
    BINARY,
    CONTINUOUS,
    EVENTS,
    PREVALENCE,
    SURVIVAL,
    Patients,
    PlannedOutcome,
    require,
)
from prognosa_models.analyses.planning.development_options import Concordance
from prognosa_models.messages import InputError, Message, msg, within
from prognosa_models.options import SEED, Options, Positive, Seed, Share, Shown

_NORMAL = ("kind", ("normal_linear_predictor", "skewed_linear_predictor"))
_BETA = ("kind", ("beta",))


class Risks(Options):
    kind: Annotated[
        Literal["from_c", "normal_linear_predictor", "skewed_linear_predictor", "beta", "royston_d", "model"],
        Shown(
            msg("Taken from"),
            msg("How widely the model's predictions are spread decides the precision of the slope."),
            {
                "from_c": msg("The C statistic"),
                "normal_linear_predictor": msg("Normal predictor"),
                "skewed_linear_predictor": msg("Skewed predictor"),
                "beta": msg("Beta distribution"),
                "royston_d": msg("Royston's D"),
                "model": msg("A model of the project"),
            },
        ),
    ] = "from_c"
    mean: Annotated[
        Annotated[float, Field(ge=-30, le=30)] | None,
        Shown(
            msg("Mean"),
            msg("Of the log odds. For survival the overall risk fixes the level, whatever the mean."),
            when=_NORMAL,
            none=msg("To match the overall risk"),
        ),
    ] = None
    sd: Annotated[
        Annotated[float, Field(ge=0.01, le=10)] | None, Shown(msg("SD"), msg("Of the linear predictor."), when=_NORMAL)
    ] = None
    skewness: Annotated[
        Annotated[float, Field(ge=-4, le=4)] | None,
        Shown(
            msg("Skewness"), msg("Positive for a long tail of high risks."), when=("kind", ("skewed_linear_predictor",))
        ),
    ] = None
    a: Annotated[
        Annotated[float, Field(ge=0.05, le=1e4)] | None,
        Shown(msg("Shape a"), msg("The mean risk is a / (a + b)."), when=_BETA),
    ] = None
    b: Annotated[
        Annotated[float, Field(ge=0.05, le=1e4)] | None,
        Shown(msg("Shape b"), msg("The mean risk is a / (a + b)."), when=_BETA),
    ] = None
    d: Annotated[
        Annotated[float, Field(ge=0.02, le=15)] | None,
        Shown(
            msg("Royston's D"),
            msg("The log hazard ratio between the upper and the lower half."),
            when=("kind", ("royston_d",)),
        ),
    ] = None
    model: Annotated[
        str | None,
        Shown(
            msg("Model"),
            msg("Its predictions for its own patients."),
            picks="model",
            when=("kind", ("model",)),
            none=msg("Choose…"),
        ),
    ] = None


def _width(label: Message, none: Message, when: tuple[str, tuple[str, ...]] | None) -> Shown:
    return Shown(
        label, msg("The whole width of the 95% interval, from its lower to its upper limit."), when=when, none=none
    )


_BINARY_ONLY = msg("0.2; none for survival")


class Widths(Options):
    calibration_slope: Annotated[Positive | None, _width(msg("Calibration slope"), msg("0.2"), None)] = None
    oe: Annotated[Positive | None, _width(msg("Observed / expected"), _BINARY_ONLY, EVENTS)] = None
    c: Annotated[Share | None, _width(msg("C statistic"), msg("0.1; none for survival"), EVENTS)] = None
    net_benefit: Annotated[Positive | None, _width(msg("Standardised net benefit"), _BINARY_ONLY, EVENTS)] = None
    r2: Annotated[Share | None, _width(msg("R²"), msg("0.1"), CONTINUOUS)] = None
    calibration_in_the_large: Annotated[
        Positive | None, _width(msg("Calibration-in-the-large"), msg("A fifth of the SD"), CONTINUOUS)
    ] = None


class Decision(Options):
    threshold: Annotated[
        Share | None,
        Shown(
            msg("Risk threshold"),
            msg("The risk from which you would act. It adds the net benefit."),
            none=msg("Optional"),
        ),
    ] = None
    sensitivity: Annotated[
        Share | None, Shown(msg("Sensitivity"), msg("At that threshold."), when=BINARY, none=msg("From the risks"))
    ] = None
    specificity: Annotated[
        Share | None, Shown(msg("Specificity"), msg("At that threshold."), when=BINARY, none=msg("From the risks"))
    ] = None
    range: Annotated[
        tuple[Share, ...],
        Shown(
            msg("Range of decisions"),
            msg("The lowest and the highest risk at which calibration matters most, such as 10%, 30%."),
            none=msg("Around the threshold"),
        ),
    ] = ()


class ValidationOptions(Options):
    outcome: PlannedOutcome
    prevalence: Annotated[Share | None, PREVALENCE] = None
    horizon: Annotated[
        Positive | None, Shown(msg("Horizon"), msg("The time that the risks are for."), when=SURVIVAL)
    ] = None
    event_risk: Annotated[
        Share | None, Shown(msg("Overall risk"), msg("By the horizon, as Kaplan-Meier would give it."), when=SURVIVAL)
    ] = None
    censoring_rate: Annotated[
        Annotated[float, Field(ge=0)] | None,
        Shown(
            msg("Censoring per unit time"),
            msg("A rate, and not the share censored: 0.1 with a horizon of 5 years censors 39% by then. It may be 0."),
            when=SURVIVAL,
            none=msg("Such as 0.1 a year"),
        ),
    ] = None
    c: Annotated[
        Concordance | None,
        Shown(
            msg("C statistic"),
            msg("As expected in the new patients. Optional if the spread of the risks is taken from something else."),
            when=EVENTS,
            none=msg("Such as 0.75"),
        ),
    ] = None
    r2: Annotated[Share | None, Shown(msg("Expected R²"), msg("As expected in the new patients."), when=CONTINUOUS)] = (
        None
    )
    variance: Annotated[
        Positive | None,
        Shown(msg("Variance"), msg("Of the outcome in the new patients: its SD squared."), when=CONTINUOUS),
    ] = None
    patients: Patients = None
    risks: Annotated[
        Risks, Shown(msg("Spread of the predicted risks"), msg("The result draws it."), when=EVENTS, layout="group")
    ] = Field(default_factory=Risks)
    ci_width: Annotated[
        Widths,
        Shown(msg("Target widths of the intervals"), msg("Narrower intervals need more patients."), layout="group"),
    ] = Field(default_factory=Widths)
    decision: Annotated[
        Decision,
        Shown(msg("Clinical decision"), msg("Where the model would be acted on."), when=EVENTS, layout="group"),
    ] = Field(default_factory=Decision)
    oe: Annotated[
        float,
        Field(ge=0.05, le=20),
        Shown(
            msg("Expected O/E"),
            msg("Where the model is expected to be off on average in the new patients."),
            when=EVENTS,
            advanced=True,
        ),
    ] = 1
    calibration_slope: Annotated[
        float, Field(ge=0.1, le=5), Shown(msg("Expected slope"), msg("Below 1 for an overfitted model."), advanced=True)
    ] = 1
    curves: Annotated[
        int,
        Field(ge=0, le=1000),
        Shown(
            msg("Simulated studies"),
            msg("Their calibration curves are drawn together. 0 leaves them out."),
            advanced=True,
        ),
    ] = 200
    seed: Annotated[Seed, replace(SEED, advanced=True)] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse_unused()
        require(self, "prevalence", "horizon", "event_risk", "censoring_rate", "r2", "variance")
        for group in ("risks", "ci_width", "decision"):
            with within(group):
                getattr(self, group).refuse_unused(self)
        risks, decision = self.risks, self.decision
        with within("risks"):
            require(risks, "sd", "skewness", "a", "b", "d", "model")
            if risks.kind == "royston_d" and self.outcome != "survival":
                raise InputError("Royston's D is for survival. Take the spread from the C statistic.").about("kind")
        if self.outcome != "continuous" and risks.kind == "from_c" and self.c is None:
            raise InputError("Give the C statistic, or take the spread of the risks from something else.").about("c")
        with within("decision"):
            if decision.threshold is None and (
                decision.sensitivity or decision.specificity or self.ci_width.net_benefit
            ):
                raise InputError("The net benefit needs a threshold.").about("threshold")
            if decision.range and (len(decision.range) != 2 or decision.range[0] >= decision.range[1]):
                raise InputError("Give two risks, the lower first.").about("range")
        if self.censoring > 7:
            raise InputError(
                "At this rate hardly anyone is followed to the horizon. Give both in the same unit of time."
            ).about("censoring_rate")
        if 0 < self.curves < 20:
            raise InputError("It must be at least {limit}.", limit=20).about("curves")
        return self

    @property
    def overall(self) -> float:
        return self.prevalence or self.event_risk or 0

    @property
    def censoring(self) -> float:
        return (self.censoring_rate or 0) * (self.horizon or 0)

    @property
    def widths(self) -> dict[str, float | None]:
        """With the defaults filled in."""
        usual = {"calibration_slope": 0.2, "r2": 0.1, "calibration_in_the_large": 0.2 * (self.variance or 0) ** 0.5}
        usual |= {"oe": 0.2, "c": 0.1, "net_benefit": 0.2} if self.outcome == "binary" else {}
        return {name: given or usual.get(name) for name, given in self.ci_width}
