"""What the fields of a form offer: the data sets, models, columns and levels that its other fields lead to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.dynamic.typed import as_measured
from prognosa_models.data.dataset import Column, Dataset, number_text
from prognosa_models.messages import tr
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.options import Options, Shown, shown_fields
from prognosa_widgets.forms.editors import Offer
from prognosa_widgets.workspace import Workspace

_MOST_LEVELS, _MOST_PATIENTS = 500, 2000
# Every edit asks for each list again, and a data set never changes.
_LISTED: WeakKeyDictionary[Dataset, dict[tuple[str, ...], Offer]] = WeakKeyDictionary()


@dataclass
class Scope:
    """Where a form finds the columns and levels that it offers."""

    workspace: Workspace
    dataset: Dataset | None = None
    """For fields that do not name a data set."""
    name: str | None = None
    """Of that data set, which is not offered to itself."""
    fonts: Sequence[str] = ()


def column_text(found: Column) -> str:
    return f"{found.name} · {found.label}" if found.label and found.label != found.name else found.name


def _columns(dataset: Dataset, kinds: tuple[str, ...]) -> Offer:
    if kinds not in (known := _LISTED.setdefault(dataset, {})):
        known[kinds] = [
            (name, column_text(found))
            for name, found in dataset.columns.items()
            if not kinds or found.kind in kinds or ("number" in kinds and found.numeric)
        ]
    return known[kinds]


@dataclass(frozen=True, eq=False)
class Offers:
    options: type[Options]
    scope: Scope
    value: Callable[[str], Any]
    """Of each field, as it is now."""
    outer: Offers | None = None
    """Of the form around this one."""

    @property
    def recipe(self) -> AnyRecipe | None:
        """Of the model that an analysis is about."""
        models = self.scope.workspace.project.plan.model
        return self.options.subject(self.value, models) if issubclass(self.options, Analysis) else None

    def _terms(self, shown: Shown) -> Sequence[Term]:
        if self.outer:
            return self.outer._terms(shown)
        if shown.of:
            return recipe.terms if (recipe := self.recipe) else ()
        terms: Sequence[Term] = self.value("terms") or ()
        return terms

    def dataset(self, field: str | None) -> Dataset | None:
        """The one that a field names or, failing that, the model's own."""
        if field is None:
            return self.scope.dataset
        if self.outer and field not in self.options.model_fields:
            return self.outer.dataset(field)
        picks_data = field in self.options.model_fields and shown_fields(self.options)[field].picks == "data"
        name = self.value(field) if picks_data else None
        if name is None and self.outer:
            return self.outer.dataset(field)
        if name is None and not (picks_data and self.options.model_fields[field].is_required()):
            name = self.recipe.data if self.recipe else None
        prepared = self.scope.workspace.prepared(name) if name else None
        return prepared.dataset if prepared else None

    def column(self, field: str) -> Column | None:
        """The column that a field of this form, or of the form around it, names."""
        if field not in self.options.model_fields:
            return self.outer.column(field) if self.outer else None
        dataset = self.dataset(shown_fields(self.options)[field].of)
        return dataset.columns.get(self.value(field)) if dataset else None

    def _sources(self) -> Sequence[str]:
        """For an analysis, those that its model uses. For a model, all that there are."""
        if isinstance(recipe := self.recipe, DynamicRecipe):
            return [*dict.fromkeys([*as_measured(recipe, self.scope.workspace.project.plan.data), *recipe.sources])]
        return [*self.scope.dataset.columns] if self.scope.dataset else []

    def _patients(self) -> Sequence[str]:
        recipe, dataset = self.recipe, self.dataset("data")
        ids = dataset.find(recipe.id or "") if dataset and isinstance(recipe, DynamicRecipe) else None
        if ids is None or ids.coded:
            return ids.levels[:_MOST_PATIENTS] if ids else ()
        return [number_text(value) for value in np.unique(ids.values[~ids.missing])[:_MOST_PATIENTS]]

    def of(self, shown: Shown) -> Offer:
        plan = self.scope.workspace.project.plan
        if shown.choices:
            return [(value, str(text)) for value, text in shown.choices.items()]
        if shown.picks == "analysis":
            return [(name, name) for name, analysis in plan.analysis.items() if analysis.kind in shown.kinds]
        if shown.picks == "model" and shown.kinds:
            return [(name, name) for name, recipe in plan.model.items() if recipe.kind in shown.kinds]
        if shown.picks == "font":
            return [(name, name) for name in self.scope.fonts]
        if shown.picks == "source":
            return [(name, name) for name in (self.outer or self)._sources()]
        if shown.picks == "patient":
            return [(name, name) for name in self._patients()]
        if shown.picks in ("data", "model"):
            return [(name, name) for name in getattr(plan, shown.picks) if name != self.scope.name]
        if shown.picks == "term" and not shown.of:
            return [(term.variable, term.variable) for term in self._terms(shown)]
        if shown.picks in ("column", "term"):
            dataset = self.dataset(shown.of)
            terms = {term.variable for term in self._terms(shown)} if shown.picks == "term" else None
            columns = _columns(dataset, shown.kinds) if dataset else []
            return columns if terms is None else [each for each in columns if each[0] in terms]
        found = self.column(shown.of or "")
        if found is None or not found.coded:
            return []
        counted = zip(found.levels[:_MOST_LEVELS], found.counts().tolist(), strict=False)
        return [(level, tr("{level}  (n = {count})", level=level, count=count)) for level, count in counted]
