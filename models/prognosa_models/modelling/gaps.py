"""Which of a cohort's predictor values are missing, and what was drawn for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from prognosa_models.messages import InputError
from prognosa_models.stats.arrays import Flags, Floats

_FEWEST_DONORS = 10


def require_donors(name: str, known: int, rows: int) -> None:
    if known < min(_FEWEST_DONORS, rows):
        raise InputError(
            "“{name}” has a value in only {count} of the rows used, which is too few to impute from.",
            name=name,
            count=known,
        )


@dataclass(frozen=True, eq=False)
class Gaps:
    lacking: Mapping[str, Flags]
    """By predictor, for those with a missing value."""
    auxiliary: Sequence[Floats]
    """The columns of each variable that only helps to impute. NaN is missing."""
    draws: Mapping[str, Floats] = field(default_factory=dict)
    """By predictor, imputations × the rows that lack it: encoded values."""

    @property
    def incomplete(self) -> Flags:
        flags: Flags = np.logical_or.reduce([*self.lacking.values()])
        return flags

    def take(self, chosen: Flags) -> Gaps:
        return Gaps(
            {name: flags[chosen] for name, flags in self.lacking.items()},
            [columns[chosen] for columns in self.auxiliary],
            {name: drawn[:, chosen[self.lacking[name]]] for name, drawn in self.draws.items()},
        )
