"""What every analysis is: options that `compute` raw numbers, which it can `present` as a document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from prognosa_models.data.dataset import Dataset
from prognosa_models.data.matching import Match
from prognosa_models.data.preparing import DataSpec
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Message, Text
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.dynamic.development import DynamicDevelopment
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.portable import Portable
from prognosa_models.options import Options, shown_fields
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats

Menu = Literal["plan", "describe", "fit", "examine", "validate", "compare", "use", "share"]
HORIZONS = ("horizon", "horizons", "other_horizons")


@dataclass(frozen=True, eq=False)
class Numbers:
    """A table of raw numbers under ids that never depend on the language. NaN is a cell without a value."""

    columns: Mapping[str, Floats]
    ids: Sequence[str] | None = None
    """None numbers the rows from 1."""
    labels: Sequence[str] | None = None
    """The user's own names for the rows, such as patient identifiers."""

    @staticmethod
    def of(ids: Sequence[str] | None = None, /, **columns: ArrayLike) -> Numbers:
        return Numbers({name: np.array(values, float, ndmin=1) for name, values in columns.items()}, ids)

    @staticmethod
    def of_rows(rows: Sequence[tuple[str, Mapping[str, float]]]) -> Numbers:
        names = dict.fromkeys(name for _, row in rows for name in row)
        return Numbers.of(
            [id for id, _ in rows], **{name: [row.get(name, np.nan) for _, row in rows] for name in names}
        )

    @staticmethod
    def of_values(values: Mapping[str, float]) -> Numbers:
        """A row for each entry, with the one column `value`."""
        return Numbers.of([*values], value=[*values.values()])

    def values(self) -> dict[str, float]:
        """The reverse of `of_values`."""
        return dict(zip(self.ids or (), self.columns["value"].tolist(), strict=True))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def at(self, position: int) -> dict[str, float]:
        return {name: float(values[position]) for name, values in self.columns.items()}

    def rows(self) -> list[dict[str, float]]:
        return [self.at(position) for position in range(len(self))]

    def __getitem__(self, id: str) -> dict[str, float]:
        return self.at((self.ids or ()).index(id))


@dataclass(frozen=True, eq=False)
class Result[F: Options]:
    """All that is saved of an analysis. Tables are public; `facts` is whatever else `present` needs.

    Saved projects hold both, so a later field of the facts needs a default and a later table must be optional.
    """

    facts: F
    tables: Mapping[str, Numbers]


class Inputs(Protocol):
    """The data sets and models of a project, computed when first asked for."""

    def dataset(self, name: str, progress: Progress) -> Dataset: ...

    def recipe(self, model: str) -> AnyRecipe: ...

    def history(
        self, recipe: DynamicRecipe, progress: Progress, model: str = "", given: Sequence[str] = ()
    ) -> History: ...

    def dynamic(self, model: str, progress: Progress) -> DynamicDevelopment: ...

    def cohort(self, model: str, progress: Progress) -> Cohort:
        """Without fitting anything."""

    def development(self, model: str, progress: Progress) -> Development: ...

    def portable(self, model: str, progress: Progress) -> Portable:
        """All that there is of a model from a file, and enough of any model for predicting."""

    def dataset_for(self, model: str, data: str, progress: Progress, matches: Sequence[Match] = ()) -> Dataset:
        """A data set under the model's names and levels, with its derived predictors added."""

    def analysis(self, name: str) -> Analysis: ...


@dataclass(frozen=True, eq=False)
class Context:
    """What the user is looking at when they ask for a new analysis."""

    data: str
    dataset: Dataset | None
    model: str | None
    recipe: AnyRecipe | None
    datasets: Mapping[str, Dataset | None] = field(default_factory=dict)
    models: Mapping[str, AnyRecipe] = field(default_factory=dict)
    analyses: Mapping[str, Analysis] = field(default_factory=dict)
    """The selected one comes last."""
    specs: Mapping[str, DataSpec] = field(default_factory=dict)


class Analysis(Options):
    """Fields that pick a model or a data set are its dependencies."""

    title: ClassVar[Message]
    help: ClassVar[Message]
    facts: ClassVar[type[Options]]
    menu: ClassVar[Menu] = "describe"
    kinds: ClassVar[tuple[str, ...]] = ("cox", "logistic", "linear")
    """Of the models that it is for."""
    names_inputs: ClassVar[bool] = False
    """Whether its result shows the names of its models, and so is outdated when one is renamed."""
    travels: ClassVar[bool] = False
    """Whether it can do without its model's own patients, and so takes a model from a file."""
    kind: str

    @classmethod
    def of_model(cls) -> bool:
        """Whether it is about a model, as against a data set."""
        return "model" in cls.model_fields and cls.model_fields["model"].is_required()

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        """The values that a new form starts with: whatever the context, or its model, has under the same name."""
        own = dict(context.recipe) if context.recipe and context.recipe.data == context.data else {}
        known = {**own, "data": context.data, "model": context.model}
        return {name: known[name] for name in shown_fields(cls) if known.get(name) not in (None, "")}

    @classmethod
    def available(cls, context: Context) -> bool:
        recipe = context.recipe
        if not cls.of_model():
            return bool(context.data)
        usable = recipe and recipe.terms and recipe.kind in cls.kinds and (cls.travels or not recipe.file)
        return bool(usable and (context.data or "data" not in cls.model_fields))

    @classmethod
    def subject(cls, value: Callable[[str], Any], models: Mapping[str, AnyRecipe]) -> AnyRecipe | None:
        """The model that a form is about, given the value of each of its fields."""
        return models.get(value("model"))

    @classmethod
    def inapplicable(cls, recipe: AnyRecipe) -> list[str]:
        """The fields to hide for this model."""
        return [name for name in HORIZONS if recipe.kind != "cox"]

    @staticmethod
    def attempt(result: Result[Any]) -> str | None:
        """For a split of the data, what tells it from another. The project counts those that were tried."""
        return None

    def check(self, inputs: Inputs, progress: Progress) -> Sequence[Text]:
        """For the form, before Run: raise what would stop `compute`, or return what helps to fill it in."""
        return ()

    def compute(self, inputs: Inputs, progress: Progress) -> Result[Any]:
        raise NotImplementedError

    @staticmethod
    def present(result: Result[Any]) -> Document:
        raise NotImplementedError
