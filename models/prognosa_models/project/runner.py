"""Compute the items of a project, remembering the data sets and fits that several analyses share."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from prognosa_models.analyses.base import Analysis
from prognosa_models.data.dataset import Dataset
from prognosa_models.data.matching import Match
from prognosa_models.data.preparing import DataSpec, prepare, steps_for, unused_settings
from prognosa_models.data.reading import read_source
from prognosa_models.data.source import Source
from prognosa_models.data.steps.base import Derivation
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development, develop
from prognosa_models.modelling.dynamic.development import DynamicDevelopment, develop_dynamic
from prognosa_models.modelling.dynamic.history import History, read_history
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.dynamic.recipe import Source as Tables
from prognosa_models.modelling.dynamic.repeating import own_landmarks
from prognosa_models.modelling.kinds import AnyRecipe
from prognosa_models.modelling.model_file import parse_model
from prognosa_models.modelling.portable import Portable, scoring_columns
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.selecting import select_cohort
from prognosa_models.progress import Progress, part
from prognosa_models.project.archive import SUFFIX, open_project
from prognosa_models.project.plan import Item, read_plan
from prognosa_models.project.project import Project, Stored


class Prepared(NamedTuple):
    dataset: Dataset | None
    problem: InputError | None


class Recent:
    """The last few values computed, by key. Two threads may compute the same one; neither waits for the other."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._values: OrderedDict[str, Any] = OrderedDict()

    def get[T](self, key: str, compute: Callable[[], T]) -> T:
        value: T = self._values.get(key) or compute()
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value


@dataclass(frozen=True, eq=False)
class Runner:
    """Works on one snapshot of a project, from any thread. `on` moves to the next and keeps what still holds."""

    project: Project
    _datasets: Recent = field(default_factory=lambda: Recent(6))
    _developments: Recent = field(default_factory=lambda: Recent(2))
    _histories: Recent = field(default_factory=lambda: Recent(2))
    _portables: Recent = field(default_factory=lambda: Recent(2))

    def on(self, project: Project) -> Runner:
        return Runner(project, self._datasets, self._developments, self._histories, self._portables)

    def dataset(self, name: str, progress: Progress) -> Dataset:
        def compute() -> Dataset:
            spec = self.project.plan.data[name]
            others = {other: self.dataset(other, part(progress, 0, 0)) for other in spec.needs}
            return prepare(self.project.sources[name], spec, others, progress)

        return self._datasets.get(self.project.key(Item("data", name)), compute)

    def before_step(self, name: str, step: int, progress: Progress) -> Dataset:
        """The data set as the step at that position finds it."""
        spec = self.project.plan.data[name]
        return self.on(self.project.with_item(Item("data", name), spec.changed(steps=spec.steps[:step]))).dataset(
            name, progress
        )

    def as_far_as_possible(self, name: str, progress: Progress) -> Prepared:
        """Where a step fails, the user needs the data up to it in order to mend it."""
        problem = None
        for steps in range(len(self.project.plan.data[name].steps), -1, -1):
            try:
                return Prepared(self.before_step(name, steps, progress), problem)
            except InputError as error:
                problem = problem or error
        return Prepared(None, problem)

    def recipe(self, model: str) -> AnyRecipe:
        return self.project.plan.model[model]

    def _own(self, model: str) -> AnyRecipe:
        if (recipe := self.recipe(model)).file:
            raise InputError(
                "“{name}” came from a model file, and this needs the patients that it was built from.", name=model
            )
        return recipe

    def _fixed_time(self, model: str) -> Recipe:
        if isinstance(recipe := self._own(model), DynamicRecipe):
            raise InputError("“{name}” is a dynamic model, which cannot be used here.", name=model)
        return recipe

    def history(self, recipe: DynamicRecipe, progress: Progress, model: str = "", given: Sequence[str] = ()) -> History:
        """New data get the derived predictors of a `model`, other than those `given`, by its own steps."""
        names, waiting = recipe.tables, part(progress, 0.5, 0.5)

        def compute() -> History:
            tables = [self.dataset(name, part(progress, 0, 0.5)) for name in names]
            data, *table = (
                self.portable(model, waiting).with_derived(each, given, waiting) if model else each for each in tables
            )
            return read_history(recipe, data, table[0] if table else None, part(progress, 0.5, 1))

        own = recipe.model_dump_json(include={"id", "time", "time_unit", "event", "index_date"})
        own += recipe.measurements.model_dump_json(include={*Tables.model_fields})
        own += f"{self.project.key(Item('model', model))}{given}" if model else ""
        return self._histories.get("".join(self.project.key(Item("data", name)) for name in names) + own, compute)

    def dynamic(self, model: str, progress: Progress) -> DynamicDevelopment:
        if not isinstance(recipe := self._own(model), DynamicRecipe):
            raise InputError("“{name}” is not a dynamic model.", name=model)

        def compute() -> DynamicDevelopment:
            return develop_dynamic(recipe, self.history(recipe, part(progress, 0, 0.2)), part(progress, 0.2, 1))

        return self._developments.get(self.project.key(Item("model", model)) + recipe.model_dump_json(), compute)

    def cohort(self, model: str, progress: Progress) -> Cohort:
        recipe = self._fixed_time(model)
        return select_cohort(recipe, self.dataset(recipe.data, part(progress, 0, 0.3)), part(progress, 0.3, 1))

    def development(self, model: str, progress: Progress) -> Development:
        recipe = self._fixed_time(model)

        def compute() -> Development:
            return develop(recipe, self.dataset(recipe.data, part(progress, 0, 0.1)), part(progress, 0.1, 1))

        # A development holds its recipe, and so the name of its data, which the key leaves out.
        return self._developments.get(self.project.key(Item("model", model)) + recipe.data, compute)

    def portable(self, model: str, progress: Progress) -> Portable:
        recipe, specs, waiting = self.recipe(model), self.project.plan.data, part(progress, 1, 1)

        def compute() -> Portable:
            if recipe.file:
                return replace(parse_model(recipe.file).portable(), recipe=recipe)
            if not isinstance(recipe, DynamicRecipe):
                fitting, data = self.development(model, progress).fitting, self.dataset(recipe.data, waiting)
                return Portable.of_fit(
                    fitting, data, steps_for(specs[recipe.data], data, scoring_columns(fitting.model))
                )
            development, left = self.dynamic(model, progress), {*recipe.sources}
            tables, steps = [self.dataset(name, waiting) for name in recipe.tables], list[Derivation]()
            for name, table in reversed([*zip(recipe.tables, tables, strict=True)]):
                steps += steps_for(specs[name], table, own := [*filter(table.find, left)])
                left -= {*own}
            return Portable.of_dynamic(development, own_landmarks(development, waiting), tables, steps)

        return self._portables.get(
            self.project.key(Item("model", model)) + recipe.model_dump_json(exclude={"file"}), compute
        )

    def dataset_for(self, model: str, data: str, progress: Progress, matches: Sequence[Match] = ()) -> Dataset:
        new = self.dataset(data, part(progress, 0, 0.5))
        if data == self.recipe(model).data and not matches:
            return new
        return self.portable(model, part(progress, 0.5, 0.5)).prepared(new, matches, part(progress, 0.5, 1))

    def analysis(self, name: str) -> Analysis:
        return self.project.plan.analysis[name]

    def run(self, analysis: str, progress: Progress) -> Stored:
        options = self.project.plan.analysis[analysis]
        if options.of_model() and self.project.plan.model[dict(options)["model"]].kind not in options.kinds:
            raise InputError("“{title}” does not apply to this kind of model.", title=options.title)
        if options.of_model() and not options.travels:
            self._own(dict(options)["model"])
        result = options.compute(self, progress)
        return Stored(self.project.key(Item("analysis", analysis)), result)

    def up_to_date(self, analyses: Sequence[str], progress: Progress) -> Project:
        """The project, once each of these has a current result."""
        project, due = self.project, [name for name in analyses if not self.project.is_current(name)]
        for at, name in enumerate(due):
            try:
                project = project.with_result(self.run(name, part(progress, at / len(due), (at + 1) / len(due))))
            except InputError as error:
                raise InputError("{place}: {cause}", place=name, cause=error.message) from None
        return project


def read_data(name: str, spec: DataSpec, progress: Progress) -> Source:
    """From a data file, or from a project that has a data set of this name."""
    if (path := Path(spec.path)).suffix.lower() != SUFFIX:
        return read_source(path, spec, progress)
    if (source := open_project(path, progress).sources.get(name)) is None:
        raise InputError("“{file}” has no data set “{name}”.", file=path.name, name=name)
    return source


def load_plan(path: Path, progress: Progress) -> Project:
    """A project without results, from a plan file and the data files that it names."""
    plan = read_plan(path)
    sources = {
        name: read_data(name, spec, part(progress, at / len(plan.data), (at + 1) / len(plan.data)))
        for at, (name, spec) in enumerate(plan.data.items())
    }
    runner = Runner(Project(plan, sources))
    for name, spec in plan.data.items():
        if spec.variables and (
            unused := unused_settings(spec, runner.dataset(name, part(progress, 1, 1)), sources[name])
        ):
            raise InputError("The plan has settings for columns that “{name}” lacks: {names}.", name=name, names=unused)
    return runner.project
