"""The times at which a Cox model's risks are tabulated."""

from typing import Annotated

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Context
from prognosa_models.document.axes import round_values
from prognosa_models.messages import InputError, msg
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.outcome import own_time_unit
from prognosa_models.modelling.portable import Portable
from prognosa_models.modelling.prediction import check_model_horizon
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.options import Shown
from prognosa_models.stats.arrays import Floats

Horizons = Annotated[
    tuple[Annotated[float, Field(gt=0)], ...],
    Shown(
        msg("Horizons"), msg("Up to six times, in the unit of follow-up, with commas between."), none=msg("Automatic")
    ),
]
_ONE_THREE_AND_FIVE_YEARS = {"days": (365, 1095, 1825), "months": (12, 36, 60), "years": (1, 3, 5)}
_MOST = 6


def usual_horizon(times: Floats, unit: str | None) -> float | None:
    """The latest customary or round time to which a fifth of the patients were followed."""
    known = times[:: 1 + len(times) // 50_000]
    reach = float(np.quantile(known, 0.8)) if len(known := known[known > 0]) else 0
    for round_times in (_ONE_THREE_AND_FIVE_YEARS.get(unit or "", ()), round_values(0, reach or 1, 4)):
        if within := [float(time) for time in round_times if 0 < time <= reach]:
            return within[-1]
    return None


def proposed_horizon(context: Context) -> float | None:
    """For a new form: the horizon that the model was last used at, or else a customary one."""
    recipe, analyses = context.recipe, [dict(other) for other in reversed([*context.analyses.values()])]
    if not isinstance(recipe, CoxRecipe):
        return None
    if earlier := [own["horizon"] for own in analyses if own.get("model") == context.model and own.get("horizon")]:
        return float(earlier[0])
    time = data.find(recipe.time or "") if (data := context.datasets.get(recipe.data)) else None
    if time is None or not time.numeric or time.undecided:
        return None
    return usual_horizon(time.numbers(), recipe.time_unit or own_time_unit(time))


def well_followed(portable: Portable) -> float:
    """The time to which a tenth of the patients were followed. Later risks rest on few of them."""
    if portable.exits is not None:
        return float(np.quantile(portable.exits.time, 0.9))
    # A model file has only the mean and the spread.
    own = portable.origin.follow_up
    return own.mean + 1.28 * (own.sd or 0) if own and own.mean else np.inf


def settled_horizons(model: FittedModel, wanted: tuple[float, ...], reach: float = np.inf) -> tuple[float, ...]:
    """Those wanted, checked; or else customary or round ones up to `reach`. Only a Cox model has any."""
    try:
        for horizon in wanted:
            check_model_horizon(model, horizon)
    except InputError as error:
        error.field = "horizons"
        raise
    if len(wanted) > _MOST:
        raise InputError("Give six horizons at most.").about("horizons")
    if wanted or not isinstance(model.baseline, Baseline):
        return tuple(sorted(set(wanted)))
    first = model.baseline.first_event
    longest = max(min(model.baseline.longest.max(), reach), first)
    for times in (_ONE_THREE_AND_FIVE_YEARS.get(model.outcome.time_unit, ()), round_values(0, longest or 1, 4)):
        if within := tuple(float(time) for time in times if time and first <= time <= longest):
            return within
    return (float(longest),)
