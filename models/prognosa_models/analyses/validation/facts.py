"""What a validation keeps beside its numbers, and the warnings that follow from it."""

from collections import Counter
from collections.abc import Iterable

from prognosa_models.messages import Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.prediction import Missing
from prognosa_models.modelling.resampled import Fault, Reason
from prognosa_models.options import Options


class Unusable(Options):
    failure: Reason
    predictors: tuple[str, ...]
    resamples: int


class ValidationFacts(Options):
    outcome: Outcome
    horizons: tuple[float, ...] = ()
    by: str = ""
    groups: tuple[str, ...] = ()
    small_groups: tuple[str, ...] = ()
    ungrouped: int = 0
    offset: bool = False
    filled: int = 0
    """The patients who were scored though they lack a predictor, by the `missing` rule."""
    missing: Missing = "expected"
    window: float | None = None
    """Only a dynamic model has one, and the landmarks that are shown in detail or have too few patients."""
    landmarks: tuple[float, ...] = ()
    small_landmarks: tuple[float, ...] = ()
    unusable: tuple[Unusable, ...] = ()


def unusable(faults: Iterable[Fault], *cohorts: Cohort) -> tuple[Unusable, ...]:
    blocks = (block for cohort in cohorts for block in cohort.design.blocks)
    titles = {block.id: block.title if isinstance(block.title, str) else block.id for block in blocks}
    return tuple(
        Unusable(failure=fault.failure, predictors=tuple(titles[id] for id in fault.blocks), resamples=count)
        for fault, count in Counter(faults).most_common()
    )


def landmark_warnings(facts: ValidationFacts) -> list[Text]:
    text = msg(
        "These landmarks have too few events, or too few patients followed through the window: {times}.",
        times=facts.small_landmarks,
    )
    return [text] * bool(facts.small_landmarks)


def small_groups(facts: ValidationFacts) -> Text:
    return msg("These subgroups are too small to estimate: {names}.", names=facts.small_groups)
