"""What a form knows of outcomes: which questions the data already answer, and which answers depend on others."""

from collections.abc import Collection

from prognosa_models.analyses.base import HORIZONS
from prognosa_models.data.time_units import TIME_UNITS
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import Text
from prognosa_models.modelling.outcome import own_time_unit
from prognosa_models.modelling.recipe import MARKS, CoxRecipe
from prognosa_widgets.forms.offers import Offers


def settled_by_data(offers: Offers, name: str) -> bool:
    """A question about the outcome that the chosen column already answers."""
    if name in MARKS:
        marked = {offers.value("event_value"), *(level for other in MARKS for level in offers.value(other) or ())}
        levels = event.levels if (event := offers.column("event")) else ()
        # One value that is left over is censoring.
        return len(levels) <= 2 or len({*levels} - marked) <= (name == "censored_values")
    return name == "time_unit" and (time := offers.column("time")) is not None and own_time_unit(time) is not None


def taken(offers: Offers, name: str) -> Collection[str]:
    """What other fields have a use for, and this one therefore does not offer."""
    if name == "auxiliary":
        used = (offers.value(role) for role in ("time", "event", "outcome"))
        return {*used, *(term.variable for term in offers.value("terms") or ())}
    return [offers.value("event_value")] if name in MARKS else ()


def caption_of(offers: Offers, name: str, label: Text) -> Text:
    """A horizon says in which unit it is to be typed."""
    if name not in HORIZONS or not isinstance(recipe := offers.recipe, CoxRecipe):
        return label
    prepared = offers.scope.workspace.prepared(recipe.data)
    time = prepared.dataset.columns.get(recipe.time or "") if prepared and prepared.dataset else None
    return with_unit(str(label), TIME_UNITS.get(recipe.time_unit or (time and own_time_unit(time)) or "", ""))
