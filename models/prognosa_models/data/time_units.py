"""The units in which follow-up is counted."""

from typing import Literal

from prognosa_models.messages import msg

TimeUnit = Literal["hours", "days", "weeks", "months", "years"]
TIME_UNITS = {
    "hours": msg("hours"),
    "days": msg("days"),
    "weeks": msg("weeks"),
    "months": msg("months"),
    "years": msg("years"),
}
