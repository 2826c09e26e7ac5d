"""What the Model panel says of a recipe before it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.effect_views import endings_text
from prognosa_models.analyses.fit.reading import MOST_LEFT_OUT, size_ratio
from prognosa_models.analyses.planning.development import size_verdict
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats as f
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.dynamic.development import fitting_rows, stacked_cohort
from prognosa_models.modelling.dynamic.knowing import summary_column
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.dynamic.stacking import Ends
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress


@dataclass(frozen=True)
class Outlook:
    counts: Text
    size: Sequence[Text] = (msg("Tick at least one predictor."),)
    terms: tuple[FixedTerm, ...] = ()
    ready: bool = False
    verdict: Text = ""
    enough: bool = True


def outlook(model: str, inputs: Inputs, progress: Progress) -> Outlook:
    if isinstance(recipe := inputs.recipe(model), DynamicRecipe):
        return _dynamic(recipe, inputs, progress)
    cohort = inputs.cohort(model, progress)
    events, others = plural("{n} event", "{n} events", cohort.events), len(cohort) - cohort.events
    counts = {
        "cox": endings_text(cohort.follow_up.event, cohort.follow_up.competing),
        "logistic": msg("{events} and {others} without.", events=events, others=others),
        "linear": msg("{patients}.", patients=plural("{n} patient", "{n} patients", len(cohort))),
    }[recipe.kind]
    dropped, open_choice = cohort.rows_in_data - len(cohort), False
    if recipe.missing is None and dropped > MOST_LEFT_OUT * cohort.rows_in_data:
        data = inputs.dataset(recipe.data, progress)
        open_choice = any(data[term.variable].title in cohort.missing for term in recipe.terms)
    if dropped:
        rows = plural("{n} row", "{n} rows", dropped)
        lost = msg("{rows} with missing values left out.", rows=rows)
        lost = msg("{rows} with missing values would be left out.", rows=rows) if open_choice else lost
        counts = msg("{first} {second}", first=counts, second=lost)
    if cohort.gaps:
        filled = msg("{rows} will be imputed.", rows=plural("{n} row", "{n} rows", int(cohort.gaps.incomplete.sum())))
        counts = msg("{first} {second}", first=counts, second=filled)
    if not cohort.terms:
        return Outlook(counts)
    size = _size(
        cohort.candidate_parameters, size_ratio(recipe.kind, cohort.effective_size, cohort.candidate_parameters)
    )
    terms = tuple(term for at, term in enumerate(cohort.terms) if at not in cohort.alternatives)
    if open_choice:
        text = msg(
            "{share} of the rows have a missing value. Choose what to do about them.",
            share=f.percent(dropped / cohort.rows_in_data),
        )
        return Outlook(counts, size, terms, False, text, False)
    return Outlook(counts, size, terms, True, *size_verdict(cohort))


def _size(parameters: int, ratio: Text) -> tuple[Text, Text]:
    return plural("{n} parameter", "{n} parameters", parameters), ratio


def _dynamic(recipe: DynamicRecipe, inputs: Inputs, progress: Progress) -> Outlook:
    history = inputs.history(recipe, progress)
    ends = Ends.of(recipe, history, progress)
    known = np.isfinite(ends.time)
    counts = endings_text(ends.event[known], None if ends.competing is None else ends.competing[known])
    if not recipe.terms:
        return Outlook(counts)
    cohort = stacked_cohort(recipe, history, stack := fitting_rows(recipe, history, progress), progress)
    verdict = msg(
        "{patients} are stacked into {rows}.",
        patients=plural("{n} patient", "{n} patients", len(np.unique(stack.patient))),
        rows=plural("{n} row", "{n} rows", len(cohort)),
    )
    ratio = size_ratio("cox", len(np.unique(stack.patient[stack.event])), cohort.design.size)
    return Outlook(counts, _size(cohort.design.size, ratio), cohort.terms, True, verdict)


def catalogue(recipe: DynamicRecipe, inputs: Inputs, progress: Progress) -> Dataset:
    """All that a dynamic model can take as a predictor, the changing ones first."""
    history = inputs.history(recipe, progress)
    mark = str(msg("changing")) if recipe.measurements.data else ""
    changing = {name: replace(column, label=column.label or mark) for name, column in history.changing.items()}
    found = ((each, history.catalogue.find(each.variable)) for each in recipe.summaries)
    summaries = {each.name: summary_column(each, source, np.arange(2.0)) for each, source in found if source}
    return Dataset(
        changing | summaries | {name: column for name, column in history.fixed.items() if name not in changing}, 0
    )
