"""What a dynamic model is to be. While the user is still choosing it may be incomplete, and fitting refuses it then."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prognosa_models.data.time_units import TimeUnit
from prognosa_models.messages import InputError, Message, msg
from prognosa_models.modelling.recipe import Predictors, like
from prognosa_models.options import Options, Positive, Shown
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import Ties

MOST_LANDMARKS = 201
CARRIED_FORWARD = msg(
    "A time-dependent Cox model predicts as if each value stayed as it is through the whole window. Its effects are "
    "those of current values, so its risks tend to be too extreme."
)
_CHOOSE = msg("Choose…")
Statistic = Literal["mean", "min", "max", "slope", "had"]
_STATISTICS: dict[str, Message] = {
    "mean": msg("Mean"),
    "min": msg("Minimum"),
    "max": msg("Maximum"),
    "slope": msg("Slope"),
    "had": msg("Has happened"),
}


def _column(label: Message, help: Message, none: Message, kinds: tuple[str, ...] = ()) -> Shown:
    return Shown(label, help, picks="column", of="data", kinds=kinds, none=none)


class Source(Options):
    """Where the measurements are."""

    data: Annotated[
        str | None,
        Shown(
            msg("Data table"),
            msg(
                "A row for each visit, or for each test. With one long table, every row repeats the patient's outcome."
            ),
            picks="data",
            none=msg("The same, long table"),
        ),
    ] = None
    id: Annotated[
        str | None, _column(msg("Identifier"), msg("Needed only if it has another name there."), msg("The same name"))
    ] = None
    time: Annotated[
        str | None,
        _column(msg("Measured at"), msg("A time in the unit of follow-up, or a date."), _CHOOSE, ("number", "date")),
    ] = None
    test: Annotated[
        str | None,
        _column(
            msg("Test name"),
            msg("For a laboratory export: the column that says what was measured."),
            msg("A column for each test"),
            ("categorical", "identifier"),
        ),
    ] = None
    value: Annotated[
        str | None,
        _column(
            msg("Test result"),
            msg("For a laboratory export: the column with the results."),
            msg("A column for each test"),
        ),
    ] = None


class Measurements(Source):
    max_age: Annotated[
        Positive | None,
        Shown(
            msg("Values last for"),
            msg(
                "A patient whose latest value is older than this, in the unit of follow-up, is left out of that "
                "landmark."
            ),
            none=msg("No limit"),
            when=("kind", ("landmark",)),
        ),
    ] = None
    lasting: Annotated[
        tuple[str, ...],
        Shown(
            msg("Never too old"),
            msg("Predictors such as sex or stage, which are recorded once or only when they change."),
            picks="term",
            when=("kind", ("landmark",)),
        ),
    ] = ()


class Summary(Options):
    variable: Annotated[
        str,
        Shown(
            msg("Of"),
            msg("A measurement; or for “Has happened”, also a column with the time of an event."),
            picks="source",
        ),
    ]
    statistic: Annotated[
        Statistic, Shown(msg("Summary"), msg("A slope is by least squares, and needs two measurements."), _STATISTICS)
    ]
    history: Annotated[
        Positive | None,
        Shown(msg("Over the last"), msg("The history window, in the unit of follow-up."), none=msg("All so far")),
    ] = None

    @property
    def name(self) -> str:
        return f"{self.statistic}({self.variable})"


class Grid(Options):
    start: Annotated[float, Field(ge=0), Shown(msg("First"), msg("The earliest time at which to predict."))] = 0
    stop: Annotated[
        Annotated[float, Field(ge=0)] | None, Shown(msg("Last"), msg("The latest time at which to predict."))
    ] = None
    step: Annotated[Positive | None, Shown(msg("Every"), msg("About the usual time between visits."))] = None

    def times(self) -> Floats:
        for name, label in (
            ("stop", msg("Give the last landmark.")),
            ("step", msg("Give the step between landmarks.")),
        ):
            if getattr(self, name) is None:
                raise InputError("{cause}", cause=label).about("landmarks", name)
        assert self.stop is not None and self.step
        if not 2 <= (count := np.floor((self.stop - self.start) / self.step + 1e-9) + 1) <= MOST_LANDMARKS:
            raise InputError(
                "There must be 2 to {limit} landmarks, from the first to the last.", limit=MOST_LANDMARKS
            ).about("landmarks", "step")
        return np.array([float(f"{self.start + at * self.step:.12g}") for at in range(int(count))])


def spread_over(landmarks: Sequence[float]) -> set[float]:
    """Those to show where not all can be: from a quarter, a half and three quarters of the way."""
    return {landmarks[round(share * (len(landmarks) - 1))] for share in (0.25, 0.5, 0.75)}


class DynamicRecipe(Predictors):
    kind: Literal["landmark", "time_dependent_cox"]
    time: Annotated[str | None, like("time")] = None
    time_unit: Annotated[TimeUnit | None, like("time_unit")] = None
    event: Annotated[str | None, like("event")] = None
    event_value: Annotated[str | None, like("event_value")] = None
    censored_values: Annotated[tuple[str, ...], like("censored_values")] = ()
    competing_values: Annotated[tuple[str, ...], like("competing_values")] = ()
    event_label: Annotated[str, like("event_label")] = ""
    ties: Annotated[Ties, like("ties")] = "efron"
    id: Annotated[
        str | None, _column(msg("Identifier"), msg("The column that tells one patient from another."), _CHOOSE)
    ] = None
    index_date: Annotated[
        str | None,
        _column(
            msg("Index date"),
            msg("The date on which follow-up starts, where measurements have dates."),
            msg("None"),
            ("date",),
        ),
    ] = None
    measurements: Annotated[
        Measurements,
        Shown(msg("Measurements"), msg("Each predictor is its latest value at or before the time."), layout="group"),
    ] = Field(default_factory=Measurements)
    summaries: Annotated[
        tuple[Summary, ...],
        Shown(msg("Summaries of the history"), msg("Each becomes a predictor that you can tick."), layout="stacked"),
    ] = ()
    landmarks: Annotated[
        Grid, Shown(msg("Landmarks"), msg("The times at which predictions are made."), layout="group")
    ] = Field(default_factory=Grid)
    window: Annotated[
        Positive | None,
        Shown(msg("Window"), msg("How far ahead of each landmark the risk is for, in the unit of follow-up.")),
    ] = None

    @model_validator(mode="after")
    def _check_dynamic(self) -> Self:
        self.measurements.refuse_unused(self)
        if len({summary.name for summary in self.summaries}) < len(self.summaries):
            raise InputError("A measurement can have each summary only once.").about("summaries")
        for term in self.terms:
            if term.form == "auto":
                raise InputError(
                    "“{name}”: a dynamic model needs a fixed form, not one chosen by AIC.", name=term.variable
                )
        return self

    @property
    def named_terms(self) -> tuple[str, ...]:
        return self.measurements.lasting

    @property
    def roles(self) -> dict[str, str]:
        return {option: name for option in ("time", "event", "id", "index_date") if (name := getattr(self, option))}

    @property
    def tables(self) -> list[str]:
        return [*dict.fromkeys((self.data, self.measurements.data or self.data))]

    @property
    def sources(self) -> list[str]:
        """The columns and the tests that its predictors come from."""
        made = {summary.name: summary.variable for summary in self.summaries}
        return [*dict.fromkeys(made.get(term.variable, term.variable) for term in self.terms)]

    def grid(self) -> tuple[Floats, float]:
        """The landmarks and the window."""
        times = self.landmarks.times()
        if self.window is None:
            raise InputError("Give the prediction window.").about("window")
        return times, self.window


class LandmarkRecipe(DynamicRecipe):
    kind: Literal["landmark"] = "landmark"
    baseline: Annotated[
        Literal["smooth", "stratified", "separate"],
        Shown(
            msg("Model"),
            msg("A supermodel fits all landmarks together. With a smooth baseline it can also predict between them."),
            {
                "smooth": msg("Supermodel, smooth baseline"),
                "stratified": msg("Supermodel, stratified"),
                "separate": msg("A separate model at each"),
            },
        ),
    ] = "smooth"
    baseline_degree: Annotated[
        int,
        Field(ge=1, le=3),
        Shown(
            msg("Degree of the baseline"),
            msg("Of the polynomial by which it changes with the landmark: 1 to 3."),
            when=("baseline", ("smooth",)),
        ),
    ] = 2
    bandwidth: Annotated[
        Positive | None,
        Shown(
            msg("Kernel width"),
            msg("Gives less weight to rows with older measurements: 61% at this age, and 14% at twice this age."),
            none=msg("Equal weights"),
        ),
    ] = None

    @property
    def takes_shapes(self) -> bool:
        return self.baseline != "separate"


class TimeDependentRecipe(DynamicRecipe):
    """Its landmarks and window say only when and how far it predicts."""

    kind: Literal["time_dependent_cox"] = "time_dependent_cox"
    baseline_only: Annotated[
        bool,
        Shown(
            msg("First values only"),
            msg("An ordinary Cox model that never looks at a later measurement, for comparison."),
        ),
    ] = False
