"""A model's columns beside their matches in new data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.validation.case_mix import Mix, mix_of
from prognosa_models.analyses.validation.external import External
from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.data.matching import Match, matched_column
from prognosa_models.messages import InputError
from prognosa_models.modelling.kinds import DYNAMIC
from prognosa_models.modelling.terms import MOST_LEVELS
from prognosa_models.progress import Progress


@dataclass(frozen=True, eq=False)
class Pairing:
    """One of a model's columns beside its match in the new data, for the page that maps them."""

    original: Column
    levels: Sequence[str]
    """The model's, if it takes the column as categories."""
    column: Column | None = None
    meanings: Sequence[tuple[str, str | None]] = ()
    """Each level of the new column, and which of the model's it is taken for."""
    mixes: Sequence[Mix] = ()


def pairings(options: External, inputs: Inputs, progress: Progress) -> tuple[list[Pairing], Dataset]:
    """Also all that the new data have to offer."""
    given, found = {match.variable: match for match in options.predictors}, []
    portable = inputs.portable(options.model, progress)
    terms = {term.variable: term for term in (*portable.fits[0].terms, portable.fits[0].strata) if term}
    if portable.recipe.kind in DYNAMIC:
        new = inputs.history(options.new_recipe(inputs, progress), progress, options.model, [*given]).catalogue
        names = portable.columns
    else:
        names = portable.sources(new := inputs.dataset(options.data, progress))
    for name in names:
        progress(1)
        old, match, term = portable.origin[name], given.get(name, Match(variable=name)), terms.get(name)
        original, coded = old.column, bool(old.shares)
        levels, column = (term.levels if term else old.levels) if coded else (), new.find(match.column or name)
        meanings: list[tuple[str, str | None]] = []
        if column and coded and not column.undecided and len(np.unique(column.values[~column.missing])) <= MOST_LEVELS:
            known, own = {level_key(level): level for level in levels}, column.categories()
            used = (level for level, count in zip(own.levels, own.counts(), strict=True) if count)
            meanings = [(level, known.get(level_key(match.levels.get(level, level)))) for level in used]
        try:
            mapped = matched_column(new, match, original)
            mixes = mix_of(old, mapped, np.arange(len(mapped.values)))
        except InputError:
            mixes = []
        found.append(Pairing(original, levels, column, meanings, mixes))
    return found, new
