"""A model as it travels: all that is needed to predict with it, and to test it, without the patients it came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from prognosa_models.data.dataset import Dataset
from prognosa_models.data.matching import Match, matched
from prognosa_models.data.preparing import replay
from prognosa_models.data.steps.base import Derivation
from prognosa_models.messages import InputError
from prognosa_models.modelling.dynamic.development import DynamicDevelopment
from prognosa_models.modelling.dynamic.model import DynamicModel
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.prediction import require_unit
from prognosa_models.modelling.profiles import Moments, Profile
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part
from prognosa_models.stats.follow_up import FollowUp


class Origin(Options):
    """The development data, in summary."""

    patients: int
    events: int
    variables: tuple[Profile, ...]
    """The predictors, whatever they are derived from, and the event."""
    outcome: Moments
    follow_up: Moments | None = None
    at_landmarks: tuple[Profile, ...] = ()
    """A dynamic model's predictors, over its rows."""

    @cached_property
    def catalogue(self) -> Dataset:
        return Dataset({each.name: each.column for each in self.variables}, 0)

    def __getitem__(self, name: str) -> Profile:
        name = self.catalogue[name].name
        return next(each for each in self.variables if each.name == name)


@dataclass(frozen=True, eq=False)
class Portable:
    recipe: AnyRecipe
    model: FittedModel | DynamicModel
    steps: Sequence[Derivation]
    """Those that derive its predictors, with the constants of development written in."""
    origin: Origin
    exits: FollowUp | None = None
    """Of a fixed-time model of this project, so that its file can be made. They never go into it."""

    @staticmethod
    def of_fit(fitting: Fitting, data: Dataset, steps: Sequence[Derivation] = ()) -> Portable:
        model, cohort, recipe = fitting.predictor, fitting.cohort, fitting.cohort.recipe
        coded = {term.variable: term.form == "categorical" for term in (*model.terms, model.strata) if term}
        coded |= {
            data[name].name: role == "event" for role, name in recipe.roles.items() if role in ("event", "offset")
        }
        names = dict.fromkeys([*coded, *(data[name].name for step in steps for name in step.inputs)])
        cox = recipe.kind == "cox"
        origin = Origin(
            patients=len(cohort),
            events=cohort.events,
            variables=tuple(Profile.of_column(data[name], cohort.rows, coded.get(name)) for name in names),
            outcome=Moments.of(cohort.response),
            follow_up=Moments.of(cohort.follow_up.time) if cox else None,
        )
        return Portable(recipe, model, steps, origin, cohort.follow_up)

    @staticmethod
    def of_dynamic(
        development: DynamicDevelopment,
        rows: Landmarked,
        tables: Sequence[Dataset] = (),
        steps: Sequence[Derivation] = (),
    ) -> Portable:
        recipe, history = development.recipe, development.history
        coded = {term.variable: term.form == "categorical" for term in rows.terms}
        inputs = (table.find(name) for step in steps for name in step.inputs for table in tables)
        variables = {column.name: Profile.of_column(column) for column in inputs if column}
        for name in recipe.sources:
            series, own = history.series(name), Profile.of_column(history.catalogue[name], None, coded.get(name))
            variables[own.name] = own.changed(measured=series is not None, varies=bool(series and series.varies))
        event = history.patients[recipe.roles["event"]]
        origin = Origin(
            patients=rows.patients,
            events=rows.effective_size,
            variables=(*variables.values(), Profile.of_column(event, None, True)),
            outcome=Moments.of(rows.response),
            at_landmarks=tuple(Profile.of_column(rows.predictors[name], None, own) for name, own in coded.items()),
        )
        return Portable(cast(AnyRecipe, recipe), development.model, steps, origin)

    @property
    def fits(self) -> Sequence[FittedModel]:
        return self.model.fits if isinstance(self.model, DynamicModel) else [self.model]

    @property
    def fixed(self) -> tuple[Recipe, FittedModel]:
        if isinstance(self.recipe, DynamicRecipe) or isinstance(self.model, DynamicModel):
            raise InputError("A dynamic model cannot be used here.")
        return self.recipe, self.model

    @property
    def dynamic(self) -> tuple[DynamicRecipe, DynamicModel]:
        if not isinstance(self.recipe, DynamicRecipe) or not isinstance(self.model, DynamicModel):
            raise InputError("Only a dynamic model can be used here.")
        return self.recipe, self.model

    @property
    def columns(self) -> list[str]:
        """Those that it predicts from."""
        return self.recipe.sources if isinstance(self.recipe, DynamicRecipe) else scoring_columns(self.fits[0])

    def sources(self, new: Dataset | None) -> list[str]:
        """The columns to find in new data: where they lack a derived predictor, what it is derived from. Without data,
        every column that could serve."""
        makers = {name: step for step in self.steps for name in step.outputs}

        def expanded(name: str) -> Iterator[str]:
            derived = name in makers and not (new and new.find(name))
            yield from [name] * (new is None or not derived)
            for source in makers[name].inputs if derived else ():
                yield from expanded(source)

        return [*dict.fromkeys(source for name in self.columns for source in expanded(name))]

    def prepared(self, new: Dataset, matches: Sequence[Match], progress: Progress) -> Dataset:
        """New data under the model's names and levels, with its derived predictors added."""
        given, new = {match.variable for match in matches}, matched(new, matches, self.origin.catalogue)
        self._check_units(new, self.sources(new))
        return replay(self.steps, new, [name for name in self.columns if name not in given], part(progress, 0.2, 1))

    def _check_units(self, new: Dataset, names: Iterable[str]) -> None:
        for name in names:
            if (column := new.find(name)) and (own := self.origin.catalogue.find(name)):
                require_unit(own.unit, column)

    def with_derived(self, table: Dataset, given: Sequence[str], progress: Progress) -> Dataset:
        """For a dynamic model: a predictor goes into whichever table has what it is derived from."""
        for name in self.columns:
            if name not in given and all(map(table.find, roots(self.steps, name))):
                self._check_units(table, roots(self.steps, name))
                table = replay(self.steps, table, [name], progress)
        return table


def scoring_columns(model: FittedModel) -> list[str]:
    return [*(term.variable for term in (*model.terms, model.strata) if term), *filter(None, [model.offset])]


def roots(steps: Sequence[object], name: str) -> set[str]:
    """The columns, not themselves derived, that a column comes from."""
    found = {name}
    for step in reversed(steps):
        if isinstance(step, Derivation) and found.intersection(step.outputs):
            found = found.difference(step.outputs).union(step.inputs)
    return found
