"""What a model is to be, before it has seen any data: everything that validation must repeat."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prognosa_models.data.time_units import TIME_UNITS, TimeUnit
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.modelling.forms import Term
from prognosa_models.options import Options, Seed, Shown, shown_fields
from prognosa_models.stats.cox import Ties
from prognosa_models.stats.measures.sample import Kind as OutcomeKind

Kind = OutcomeKind
KINDS: dict[str, Message] = {
    "cox": msg("Time to an event (Cox)"),
    "logistic": msg("Yes or no (logistic)"),
    "linear": msg("A measurement (linear)"),
}
Method = Literal["likelihood", "firth", "backward", "ridge", "lasso"]
METHODS: dict[str, Message] = {
    "likelihood": msg("Standard (all terms)"),
    "firth": msg("Firth's correction"),
    "backward": msg("Backward elimination"),
    "ridge": msg("Ridge"),
    "lasso": msg("LASSO"),
}
PENALISED = ("ridge", "lasso")
MARKS = ("censored_values", "competing_values")
"""The options that say what the other values of an event column mean."""
ITERATIONS = 10

_NUMBERS, _CATEGORIES, _CHOOSE = ("number",), ("categorical",), msg("Choose…")
_METHOD_HELP = msg(
    "Firth's correction mends separation. Elimination and LASSO choose predictors. Ridge and LASSO shrink the "
    "coefficients against overfitting."
)


def _outcome(label: Message, help: Message, kinds: tuple[str, ...]) -> Shown:
    return Shown(label, help, picks="column", of="data", kinds=kinds, none=_CHOOSE)


def _role(label: Message, help: Message, kinds: tuple[str, ...] = ()) -> Shown:
    return Shown(label, help, picks="column", of="data", kinds=kinds, advanced=True)


class Interaction(Options):
    first: Annotated[str, Shown(msg("Predictor"), msg("One of the two predictors."), picks="term")]
    second: Annotated[str, Shown(msg("With"), msg("The predictor on which its effect depends."), picks="term")]


class Predictors(Options):
    """What every kind of model has."""

    data: Annotated[str, Shown(msg("Data"), msg("The data set that the model is fitted to."), picks="data")]
    file: Annotated[str, Field(repr=False)] = ""
    """The text of the model file that it came from. Such a model has no data, and is never fitted again."""
    terms: tuple[Term, ...] = ()
    interactions: Annotated[
        tuple[Interaction, ...],
        Shown(
            msg("Interactions"),
            msg("Pairs of predictors whose effects depend on each other. Splines can interact too."),
        ),
    ] = ()

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if bool(self.data) == bool(self.file):
            raise InputError("A model needs either a data set or a model file.").about("data")
        names = [term.variable for term in self.terms]
        if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
            raise InputError("“{name}” is listed twice as a predictor.", name=repeated[0])
        for name in (*self.named_terms, *(name for pair in self.pairs for name in pair)):
            if name not in names:
                raise InputError("“{name}” is not among the model's predictors.", name=name)
        if any(first == second for first, second in self.pairs) or len({*map(frozenset, self.pairs)}) < len(self.pairs):
            raise InputError("An interaction needs two different predictors, and each pair is listed once.").about(
                "interactions"
            )
        for term in self.terms:
            if term.shaped and not self.takes_shapes:
                raise InputError(
                    "“{name}”: only a supermodel has effects that change with the landmark.", name=term.variable
                )
        self.refuse_unused()
        return self

    @property
    def named_terms(self) -> tuple[str, ...]:
        """The predictors that other options refer to."""
        return ()

    @property
    def takes_shapes(self) -> bool:
        return False

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(pair.first, pair.second) for pair in self.interactions]

    def with_term(self, term: Term) -> Self:
        """Replace the variable's term, or add it."""
        return self.changed(terms=tuple(({old.variable: old for old in self.terms} | {term.variable: term}).values()))


class BaseRecipe(Predictors):
    """While the user is still choosing, the outcome may be incomplete. Fitting refuses it then."""

    kind: Kind
    missing: Annotated[
        Literal["complete", "impute"] | None,
        Shown(
            msg("Missing values"),
            msg(
                "Leaving out patients who lack a predictor wastes them, and can bias the model. Multiple imputation "
                "keeps them, if their other values explain what is missing."
            ),
            {"complete": msg("Leave those patients out"), "impute": msg("Multiple imputation")},
            none=_CHOOSE,
        ),
    ] = None
    imputations: Annotated[
        int,
        Field(ge=5, le=200),
        Shown(
            msg("Imputations"),
            msg("About as many as the percentage of patients with a missing value."),
            when=("missing", ("impute",)),
        ),
    ] = 20
    iterations: Annotated[
        int,
        Field(ge=5, le=100),
        Shown(
            msg("Iterations"),
            msg("Rounds of the chained equations for each imputation."),
            when=("missing", ("impute",)),
        ),
    ] = ITERATIONS
    auxiliary: Annotated[
        tuple[str, ...],
        Shown(
            msg("Auxiliary variables"),
            msg("Columns outside the model that help to predict the missing values. The outcome is always used."),
            picks="column",
            of="data",
            kinds=("continuous", "categorical"),
            when=("missing", ("impute",)),
        ),
    ] = ()
    method: Annotated[Method, Shown(msg("Method"), _METHOD_HELP, METHODS)] = "likelihood"
    forced: Annotated[
        tuple[str, ...],
        Shown(
            msg("Always keep"),
            msg("These predictors are never removed or penalised."),
            picks="term",
            when=("method", ("backward", *PENALISED)),
        ),
    ] = ()
    penalty_rule: Annotated[
        Literal["best", "one_se", "given"],
        Shown(
            msg("Penalty"),
            msg(
                "The best in cross-validation predicts best. The largest within one standard error gives a simpler "
                "model."
            ),
            {
                "best": msg("Best in cross-validation"),
                "one_se": msg("Within one standard error"),
                "given": msg("A given value"),
            },
            when=("method", PENALISED),
        ),
    ] = "best"
    penalty: Annotated[
        Annotated[float, Field(gt=0)] | None,
        Shown(msg("Value of λ"), msg("Larger values shrink more."), when=("penalty_rule", ("given",))),
    ] = None
    folds: Annotated[
        int,
        Field(ge=3, le=20),
        Shown(
            msg("Folds"),
            msg("The parts into which cross-validation splits the patients."),
            when=("penalty_rule", ("best", "one_se")),
        ),
    ] = 10
    shrinkage: Annotated[
        bool,
        Shown(
            msg("Shrink"),
            msg("Multiply the coefficients by the bootstrap calibration slope, and estimate the baseline again."),
            when=("method", ("likelihood", "backward")),
        ),
    ] = False
    resamples: Annotated[
        int,
        Field(ge=20, le=10_000),
        Shown(
            msg("Resamples"), msg("For the slope by which the coefficients are shrunk."), when=("shrinkage", (True,))
        ),
    ] = 1000
    seed: Seed = 1
    cluster: Annotated[
        str | None,
        _role(
            msg("Cluster"),
            msg(
                "Rows that share this value are not independent: errors are robust and resampling keeps them together."
            ),
        ),
    ] = None
    weights: Annotated[
        str | None,
        _role(
            msg("Weights"), msg("Sampling or inverse-probability weights. Standard errors are then robust."), _NUMBERS
        ),
    ] = None
    offset: Annotated[
        str | None,
        _role(msg("Offset"), msg("Added to the linear predictor with its coefficient fixed at 1."), _NUMBERS),
    ] = None

    def applies(self, option: str, outer: Options | None = None) -> bool:
        if option == "seed":
            return self.applies("folds") or self.shrinkage or self.missing == "impute"
        return super().applies(option)

    @property
    def named_terms(self) -> tuple[str, ...]:
        return (*self.forced, *self.varying_terms)

    @property
    def varying_terms(self) -> tuple[str, ...]:
        return tuple(getattr(self, "time_varying", ()))

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are not predictors, by the option that names them."""
        options = ("time", "event", "outcome", "strata", "entry", "cluster", "weights", "offset")
        return {option: name for option in options if (name := getattr(self, option, None)) is not None}

    @property
    def outcome_column(self) -> str:
        return self.roles.get("event") or self.roles["outcome"]

    @property
    def sampled(self) -> bool:
        """Whether its rows are weighted or clustered."""
        return bool(self.cluster or self.weights)

    @property
    def robust(self) -> bool:
        return self.sampled or self.fine_gray

    @property
    def fine_gray(self) -> bool:
        return False

    @property
    def scoring_columns(self) -> list[str]:
        """What a data set needs for its patients to be given a prediction."""
        return [*(term.variable for term in self.terms), *filter(None, map(self.roles.get, ("strata", "offset")))]


class _EventRecipe(BaseRecipe):
    event: Annotated[
        str | None,
        _outcome(msg("Event column"), msg("The column that says whether the patient had the event."), _CATEGORIES),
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
            msg("No event"),
            msg("Where the column has more than two values, those that mean that follow-up ended without the event."),
            picks="level",
            of="event",
        ),
    ] = ()
    event_label: Annotated[
        str,
        Shown(msg("Event name"), msg("What headings call the event, such as “recurrence or death”."), advanced=True),
    ] = ""


class CoxRecipe(_EventRecipe):
    kind: Literal["cox"] = "cox"
    time: Annotated[
        str | None,
        _outcome(
            msg("Follow-up time"),
            msg("The time from the start of follow-up to the event or to the last contact."),
            _NUMBERS,
        ),
    ] = None
    time_unit: Annotated[
        TimeUnit | None,
        Shown(
            msg("Time unit"),
            msg("The unit of the follow-up time, for labels. Nothing is converted."),
            TIME_UNITS,
            none=msg("Not stated"),
        ),
    ] = None
    competing_values: Annotated[
        tuple[str, ...],
        Shown(
            msg("Competing"),
            msg(
                "The values that rule the event out, as death from another cause does. Taking them as censored "
                "overstates the risk."
            ),
            picks="level",
            of="event",
        ),
    ] = ()
    hazard: Annotated[
        Literal["cause_specific", "subdistribution"],
        Shown(
            msg("Hazard model"),
            msg(
                "Both give the absolute risk. Cause-specific models fit each event; Fine-Gray is one equation, and "
                "has a nomogram."
            ),
            {"cause_specific": msg("Cause-specific Cox"), "subdistribution": msg("Fine-Gray")},
        ),
    ] = "cause_specific"
    time_varying: Annotated[
        tuple[str, ...],
        Shown(
            msg("Effect changes over time"),
            msg(
                "For predictors that fail the proportional-hazards test: the log hazard ratio becomes a spline of time."
            ),
            picks="term",
        ),
    ] = ()
    time_knots: Annotated[
        Annotated[int, Field(ge=3, le=5)] | None,
        Shown(msg("Knots in time"), msg("3 to 5, at quantiles of the event times."), none=msg("3")),
    ] = None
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
        _role(
            msg("Strata"),
            msg("Each level gets its own baseline hazard, and patients are compared only within it."),
            (*_CATEGORIES, "identifier"),
        ),
    ] = None
    entry: Annotated[
        str | None,
        _role(
            msg("Entry time"),
            msg("For delayed entry: the time, on the follow-up scale, after which the patient is at risk."),
            _NUMBERS,
        ),
    ] = None

    def applies(self, option: str, outer: Options | None = None) -> bool:
        own = {"time_knots": self.time_varying, "hazard": self.competing_values, "ties": not self.fine_gray}
        return bool(own[option]) if option in own else super().applies(option)

    @property
    def fine_gray(self) -> bool:
        return bool(self.competing_values) and self.hazard == "subdistribution"


class LogisticRecipe(_EventRecipe):
    kind: Literal["logistic"] = "logistic"


class LinearRecipe(BaseRecipe):
    kind: Literal["linear"] = "linear"
    outcome: Annotated[
        str | None, _outcome(msg("Outcome"), msg("The measurement that the model is to predict."), _NUMBERS)
    ] = None
    method: Annotated[
        Literal["likelihood", "backward", "ridge", "lasso"],
        Shown(
            msg("Method"),
            msg(
                "Elimination and LASSO choose predictors. Ridge and LASSO shrink the coefficients against overfitting."
            ),
            {name: label for name, label in METHODS.items() if name != "firth"},
        ),
    ] = "likelihood"


Recipe = CoxRecipe | LogisticRecipe | LinearRecipe
RECIPES: dict[Kind, type[Recipe]] = {"cox": CoxRecipe, "logistic": LogisticRecipe, "linear": LinearRecipe}


def like(name: str, kind: Kind = "cox", **changes: Any) -> Shown:
    """For an option that means what a model's of this name does."""
    return replace(shown_fields(RECIPES[kind])[name], **changes)
