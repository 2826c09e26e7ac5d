"""What labels a set of Kaplan-Meier or Aalen-Johansen curves."""

from typing import Literal

from prognosa_models.analyses.cohort.selection import OVERALL, group_names
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options
from prognosa_models.stats.survival_curves import Transform


class SurvivalFacts(Options):
    outcome: Outcome
    group: str | None
    levels: tuple[str, ...]
    show: Literal["survival", "risk"]
    bands: bool
    interval: Transform
    axis_end: float
    delayed_entry: bool
    interrupted: bool
    """Whether, under delayed entry, a curve has a stretch with nobody at risk."""
    other_endings: bool
    """Whether several values count as censored, so that some may be competing events."""

    @property
    def names(self) -> dict[str, Text]:
        return {OVERALL: msg("Overall"), **group_names(self.group, self.levels)}

    @property
    def quantity(self) -> Text:
        if self.outcome.competing:
            return msg("Cumulative incidence of {event}", event=self.outcome.name)
        if self.show == "risk":
            return msg("Cumulative risk of {event}", event=self.outcome.name)
        return msg("Survival free of {event}", event=self.outcome.name)

    @property
    def method(self) -> Text:
        if self.outcome.competing:
            return msg(
                "Aalen-Johansen estimates, with {competing} as the competing event. Intervals are on the {scale} "
                "scale.",
                competing=self.outcome.competitor,
                scale=self.interval,
            )
        if self.interval == "log":
            return msg("Intervals use Greenwood's variance on the log scale.")
        return msg("Intervals use Greenwood's variance on the log-log scale.")
