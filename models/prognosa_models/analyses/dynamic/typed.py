"""A history that the user types."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.preparing import DataSpec, replay
from prognosa_models.data.spelling import narrow, parse_number
from prognosa_models.messages import InputError, msg
from prognosa_models.modelling.dynamic.history import History
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.model_file import parse_model
from prognosa_models.modelling.portable import Portable, roots
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress


class Entry(Options):
    variable: Annotated[
        str, Shown(msg("Variable"), msg("A measurement, or one of the patient's own values."), picks="source")
    ]
    time: Annotated[
        float | None,
        Shown(msg("Time"), msg("Since the start of follow-up. Leave it empty for a value that does not change.")),
    ] = None
    value: Annotated[
        str | None, Shown(msg("Value"), msg("A number, or a level. For an intermediate event, its time."))
    ] = None


def typed_history(portable: Portable, typed: Sequence[Entry], progress: Progress) -> History:
    """Of one patient. An intermediate event with no line has not happened."""
    (recipe, _), origin, entries = portable.dynamic, portable.origin, _with_derived(portable, typed, progress)
    if unknown := [entry.variable for entry in entries if entry.variable not in recipe.sources]:
        raise InputError("“{name}” is not among the model's predictors.", name=unknown[0])
    fixed, changing, rows = {}, {}, {}
    events = {summary.variable for summary in recipe.summaries if summary.statistic == "had"}
    for name in recipe.sources:
        original, own = origin.catalogue[name], [at for at, entry in enumerate(entries) if entry.variable == name]
        texts, untimed = [entries[at].value or "" for at in own], [at for at in own if entries[at].time is None]
        if name in events and untimed:
            original = Column(name, "continuous", np.empty(0))
        if origin[name].measured and not (name in events and untimed):
            if untimed and name not in recipe.measurements.lasting:
                raise InputError("Give the time of each measurement of “{name}”.", name=name)
            changing[name], rows[name] = _column(original, texts), np.array(own, np.intp)
        elif name in events and (len(own) > 1 or len(untimed) < len(own)):
            raise InputError(
                "Give “{name}” one line, with the time since the start of follow-up as its value.", name=name
            )
        elif len(own) > 1 or len(untimed) < len(own):
            raise InputError("“{name}” does not change. Give it one line, without a time.", name=name)
        else:
            fixed[name] = _column(original, texts).take(np.array([len(own) - 1]))
    times = np.array([entry.time or 0.0 for entry in entries])
    return History(
        Dataset(fixed, 1),
        fixed,
        changing,
        np.zeros(len(entries), np.intp),
        times,
        times,
        rows,
        None,
        portable.fits[0].outcome.time_unit,
    )


def as_measured(recipe: DynamicRecipe, specs: Mapping[str, DataSpec]) -> list[str]:
    """What to ask for: bilirubin and not its logarithm, where a predictor is derived from one column."""
    steps = [step for table in recipe.tables if table in specs for step in specs[table].steps]
    steps += parse_model(recipe.file).steps if recipe.file else ()
    return [*dict.fromkeys(min(found) if len(found := roots(steps, name)) == 1 else name for name in recipe.sources)]


def _with_derived(portable: Portable, history: Sequence[Entry], progress: Progress) -> list[Entry]:
    """The lines that have a value, under the names of the predictors that they give."""
    entries, made, used = [entry for entry in history if entry.value is not None], [], set()
    for name in portable.columns:
        raw = roots(portable.steps, name) - {name}
        if len(raw) == 1 and (own := [entry for entry in entries if entry.variable in raw]):
            source = portable.origin.catalogue[min(raw)]
            typed = Dataset({source.name: _column(source, [entry.value or "" for entry in own])}, len(own))
            column = replay(portable.steps, typed, [name], progress)[name]
            if column.missing.any():
                raise InputError("“{name}” cannot be worked out from these values.", name=name)
            texts = (column.levels[value] if column.coded else repr(float(value)) for value in column.values)
            made += [entry.changed(variable=name, value=text) for entry, text in zip(own, texts, strict=True)]
            used |= raw - {*portable.columns}
    return [entry for entry in entries if entry.variable not in used] + made


def _column(original: Column, texts: list[str]) -> Column:
    if original.coded:
        positions = [original.required_position(narrow(text).strip()) for text in texts]
        return Column(
            original.name, original.kind, np.array(positions, np.int32), original.levels, original.label, original.unit
        )
    numbers = np.array([parse_number(narrow(text).strip()) for text in texts])
    if np.isnan(numbers).any():
        raise InputError("“{value}” is not a number.", value=texts[int(np.isnan(numbers).argmax())])
    return Column(original.name, "continuous", numbers, label=original.label, unit=original.unit)
