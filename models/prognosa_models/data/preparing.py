"""From a source and the user's settings to a data set, and the same derivations again on new data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast
from weakref import WeakKeyDictionary

from pydantic import Field

from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.data.judging import dressed, judge, rejudge
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.data.steps import Step
from prognosa_models.data.steps.base import BaseStep, Context, Derivation
from prognosa_models.data.steps.stacking import Append
from prognosa_models.data.variables import Variable
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress, part, silent

_typed: WeakKeyDictionary[Source, dict[str, tuple[Variable, Column]]] = WeakKeyDictionary()
"""The latest typing of each column, for as long as its source lives."""


class DataSpec(ReadOptions):
    path: str = ""
    """Empty for pasted data."""
    variables: dict[str, Variable] = Field(default_factory=dict)
    steps: tuple[Step, ...] = ()

    @property
    def needs(self) -> tuple[str, ...]:
        """The other data sets that the steps use."""
        return tuple(dict.fromkeys(name for step in self.steps for name in step.needs))


def prepare(source: Source, spec: DataSpec, others: Mapping[str, Dataset], progress: Progress = silent) -> Dataset:
    """Type the columns, then run the steps. `history[i]` of the result is the outcome of `spec.steps[i]`."""
    stages = len(source.columns) + len(spec.steps)
    cache = _typed.setdefault(source, {})
    names = [raw.name for raw in source.columns]
    columns: dict[str, Column] = {}
    for raw in source.columns:
        stage = part(progress, len(columns) / stages, (len(columns) + 1) / stages)
        stage(0)
        variable = _settings(spec.variables, raw.name, names)
        reading = Variable(
            kind=variable.kind, missing=variable.missing, cells=variable.cells, date_order=variable.date_order
        )
        cached = cache.get(raw.name)
        if cached is None or cached[0] != reading:
            cached = cache[raw.name] = (
                reading,
                judge(raw, reading, source.options.decimal or ".", source.date_1904, stage),
            )
        columns[raw.name] = dressed(cached[1], variable)
    dataset = Dataset(columns, source.rows)
    for i, step in enumerate(spec.steps):
        stage = part(progress, (len(columns) + i) / stages, (len(columns) + i + 1) / stages)
        try:
            dataset = _applied(step, dataset, spec.variables, Context(others, stage))
        except InputError as error:
            raise InputError(
                "Step {number} ({title}): {cause}", number=i + 1, title=step.title, cause=error.message
            ) from None
    return dataset


def unused_settings(spec: DataSpec, dataset: Dataset, source: Source) -> tuple[str, ...]:
    """Names in `spec.variables` that are no column's: slips in a plan, or left over from a step that was removed."""
    keys = {*map(level_key, dataset.columns), *(level_key(raw.name) for raw in source.columns)}
    return tuple(name for name in spec.variables if level_key(name) not in keys)


def _settings(variables: Mapping[str, Variable], name: str, names: Iterable[str]) -> Variable:
    """A column keeps its settings when a new export spells its name in another case or width."""
    if name in variables:
        return variables[name]
    alike = (variables[other] for other in variables if level_key(other) == level_key(name) and other not in names)
    return next(alike, Variable())


def _applied(step: BaseStep, dataset: Dataset, variables: Mapping[str, Variable], context: Context) -> Dataset:
    context.progress(0)
    result = step.apply(dataset, context)
    variables = {**step.variables, **variables} if isinstance(step, Derivation) else variables
    columns = {
        name: column
        if name in dataset.columns
        else rejudge(column, _settings(variables, name, result.columns), context.progress)
        for name, column in result.columns.items()
    }
    if isinstance(step, Append):
        # A code that means missing in a column means it in the added rows too.
        for name in dataset.columns:
            if codes := _settings(variables, name, result.columns).missing:
                columns[name] = _without_codes(columns[name], codes, context.progress)
    return Dataset(columns, result.rows, (*result.history[:-1], replace(result.history[-1], kind=step.kind)))


def _without_codes(column: Column, codes: tuple[str, ...], progress: Progress) -> Column:
    """Every other value has been judged in its own table, and stays however odd it looks here."""
    settled = replace(column, undecided=())
    blanked = rejudge(settled, Variable(missing=codes), progress)
    if kept := {text: text for text, _ in blanked.undecided}:
        blanked = rejudge(settled, Variable(missing=codes, cells=kept), progress)
    return replace(column, values=blanked.values, levels=blanked.levels)


def steps_for(spec: DataSpec, dataset: Dataset, names: Iterable[str]) -> tuple[Derivation, ...]:
    """The steps that derive these columns, with the constants learnt from `dataset` written in.

    Exclusions, joins and reshaping are not among them: they describe one cohort and its files, not a predictor.
    """
    wanted = {dataset[name].name for name in names}
    steps: list[Derivation] = []
    for step, outcome in reversed(list(zip(spec.steps, dataset.history, strict=False))):
        if isinstance(step, Derivation) and wanted.intersection(step.outputs):
            wanted |= {column.name if (column := dataset.find(name)) else name for name in step.inputs}
            # A fitted model holds its own level order and reference, which new data may lack.
            settings = {
                name: spec.variables[name].changed(levels=(), reference=None)
                for name in step.outputs
                if name in spec.variables
            }
            steps.append(cast(Derivation, outcome.learnt or step).changed(variables={**step.variables, **settings}))
    return tuple(reversed(steps))


def replay(
    steps: Sequence[Step | Derivation], new: Dataset, names: Iterable[str], progress: Progress = silent
) -> Dataset:
    """`new` with those of `names` that it lacks derived by `steps`. Names that no step makes are left to the caller.

    A column that was scaled, winsorised or cut is derived afresh even if `new` has one of that name, so long as its
    inputs are there: the one in `new` may rest on other constants.
    """
    derivations: list[Derivation] = [step for step in steps if isinstance(step, Derivation)]
    makers = {level_key(name): step for step in derivations for name in step.outputs}
    makers |= {name: step for step in derivations for name in step.outputs}

    def maker(name: str, before: int) -> Derivation | None:
        step = makers.get(name) or makers.get(level_key(name))
        return step if step and derivations.index(step) < before else None

    def derivable(step: Derivation) -> bool:
        earlier = derivations.index(step)
        return all(new.find(name) or ((other := maker(name, earlier)) and derivable(other)) for name in step.inputs)

    def rescaled(step: Derivation) -> bool:
        earlier = derivations.index(step)
        return step.sets_scale or any((other := maker(name, earlier)) and rescaled(other) for name in step.inputs)

    wanted, chosen = set(names), []
    for position, step in reversed(list(enumerate(derivations))):
        needed = [name for name in wanted if maker(name, position + 1) is step]
        made = [name for name in needed if not new.find(name) or (rescaled(step) and derivable(step))]
        if made:
            chosen.append((step, made))
            wanted.update(step.inputs)

    dataset = new
    for step, made in reversed(chosen):
        inputs = Dataset(
            {name: c for name, c in dataset.columns.items() if name not in step.outputs}, new.rows, dataset.history
        )
        try:
            result = _applied(step, inputs, {}, Context(progress=progress, replaying=True))
        except InputError as error:
            raise InputError(
                "“{name}” could not be worked out for the new data. {cause}", name=made[0], cause=error.message
            ) from None
        dataset = replace(result, columns={**dataset.columns, **{result[name].name: result[name] for name in made}})
    return dataset
