"""A recipe's options, as the Model dock's form for the outcome and its tabs."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.messages import msg
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.outcome import own_time_unit
from prognosa_models.options import shown_fields
from prognosa_widgets.controls import column, discard
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.forms.offers import Scope

OUTCOME = (
    "time",
    "time_unit",
    "event",
    "event_value",
    "censored_values",
    "competing_values",
    "hazard",
    "outcome",
    "missing",
)
_IMPUTING = ("imputations", "iterations", "auxiliary")
_TABS = {
    "effects": (msg("Interactions"), ("interactions", "time_varying", "time_knots")),
    "method": (
        msg("Method"),
        ("method", "penalty_rule", "penalty", "folds", "forced", "shrinkage", "resamples", *_IMPUTING, "seed"),
    ),
    "advanced": (msg("Advanced"), ("event_label", "strata", "ties", "entry", "cluster", "weights", "offset")),
}
_DYNAMIC_TABS = {
    "effects": (msg("Measurements"), ("id", "index_date", "measurements", "summaries")),
    "method": (msg("Landmarks"), ("landmarks", "window", "baseline", "baseline_degree", "baseline_only", "bandwidth")),
    "advanced": (msg("Effects"), ("interactions", "event_label", "ties")),
}
PAGES = ("outcome", *_TABS)
"""In the order of the tabs. The outcome stands above them, and the first tab has the predictors."""


class ModelPages(QObject):
    edited = Signal(str, str)
    """The page and the field."""

    def __init__(self, parent: QObject, scope: Scope) -> None:
        super().__init__(parent)
        self._scope = scope
        self.forms: dict[str, OptionsForm] = {}
        self.places = {page: column(spacing=0) for page in PAGES}

    def build(self, recipe: AnyRecipe, page: str) -> bool:
        """False if it is there already. Each page waits until it is looked at, as all at once hold up the window."""
        if any(form.options is not type(recipe) for form in self.forms.values()):
            for old in [*self.forms]:
                discard(self.forms.pop(old))
        if page in self.forms:
            return False
        dynamic = isinstance(recipe, DynamicRecipe)
        fields = OUTCOME if page == "outcome" else (_DYNAMIC_TABS if dynamic else _TABS)[page][1]
        explained, above = page != "outcome" and not dynamic, page == "effects" and not dynamic
        form = OptionsForm(type(recipe), self._scope, explained, fields, captions="above" if above else "beside")
        form.load(dict(recipe))
        form.edited.connect(partial(self.edited.emit, page))
        self.forms[page] = form
        self.places[page].addWidget(form)
        return True

    def load(self, recipe: AnyRecipe, in_use: str | None = None) -> None:
        """Loading the page that is in use again would move the text cursor."""
        for page, form in self.forms.items():
            if page != in_use:
                form.load(dict(recipe))
                continue
            for name in (name for name in form.fields if not recipe.applies(name)):
                form.fields[name].editor.put(getattr(recipe, name))

    def changes(self, page: str, field: str, recipe: AnyRecipe, dataset: Dataset | None) -> dict[str, Any]:
        """What a page says, once one of its fields is edited."""
        form = self.forms[page]
        if field == "time" and dataset:
            old, new = (_named_unit(dataset.find(name or "")) for name in (dict(recipe)["time"], form.values()["time"]))
            if (old or new) and form.values()["time"] != dict(recipe)["time"]:
                form.load(form.values() | {"time_unit": new})
        values, fields = form.values(), form.options.model_fields
        changes = {name: values.get(name, fields[name].default) for name in form.fields}
        if field in ("event", "event_value") and dict(recipe)[field] not in (None, values[field]):
            # It is on another page, which cannot know that the event has changed.
            changes["event_label"] = ""
        for rows, needed in (("interactions", ("first", "second")), ("summaries", ("variable", "statistic"))):
            if rows in changes:
                changes[rows] = tuple(each for each in changes[rows] if all(each.get(name) for name in needed))
        return changes

    def show_what_applies(self, recipe: AnyRecipe, dataset: Dataset | None) -> None:
        hidden = [name for name in shown_fields(type(recipe)) if not recipe.applies(name)]
        predictors = (dataset.find(term.variable) for term in recipe.terms if dataset)
        if not (dict(recipe).get("missing") or any(each and each.missing.any() for each in predictors)):
            hidden.append("missing")
        for form in self.forms.values():
            form.hide_fields(hidden)


def tab_titles(recipe: AnyRecipe) -> list[str]:
    """A star keeps a setting that changes the numbers from being out of sight."""
    if isinstance(recipe, DynamicRecipe):
        return [str(title) for title, _ in _DYNAMIC_TABS.values()]
    fields = type(recipe).model_fields
    used = {name for name, value in recipe if name != "event_label" and value != fields[name].default}
    return [f"{title} *" if used & {*names} else str(title) for title, names in _TABS.values()]


def _named_unit(time: Column | None) -> str | None:
    """The unit in a name such as os_months or 随访时间（月）. It is only a proposal, which the form shows."""
    if time is None or time.unit:
        return None
    words = re.findall(r"[a-z]{3,}|(?<=[(（])[^)）]+", time.title.casefold())
    units = {own_time_unit(replace(time, unit=word)) for word in words} - {None}
    return units.pop() if len(units) == 1 else None
