"""What is told of a column of the development data to those who do not have its rows."""

from typing import Self

import numpy as np
from pydantic import Field

from prognosa_models.data.dataset import Column, Kind
from prognosa_models.options import Options
from prognosa_models.stats.arrays import Floats, Indices


class Moments(Options):
    n: int = 0
    mean: float | None = None
    sd: float | None = None

    @classmethod
    def of(cls, values: Floats, **more: object) -> Self:
        known = values[~np.isnan(values)]
        found = {"mean": known.mean() if len(known) else None, "sd": known.std(ddof=1) if len(known) > 1 else None}
        return cls.model_validate({"n": len(known), **found, **more})


class Profile(Moments):
    name: str
    kind: Kind
    label: str = ""
    unit: str = ""
    levels: tuple[str, ...] = ()
    observed: tuple[float, float] | None = None
    shares: dict[str, float] = Field(default_factory=dict)
    """Of each level, where the model takes the column as categories."""
    measured: bool = False
    """Whether a dynamic model finds it among the measurements."""
    varies: bool = False
    """Whether it ever changed within a patient."""

    @classmethod
    def of_column(cls, column: Column, rows: Indices | None = None, coded: bool | None = None) -> Self:
        """Words are always taken as categories, and numbers if `coded`."""
        own = {name: getattr(column, name) for name in ("name", "kind", "label", "unit")}
        if column.coded:
            counts = (column if rows is None else column.take(rows)).counts()
            own["levels"] = tuple(level for level, count in zip(column.levels, counts, strict=True) if count)
        if coded or (coded is None and column.coded and not column.numeric):
            column = column.categories() if rows is None else column.categories().take(rows)
            counts = column.counts()
            shares = {level: count / counts.sum() for level, count in zip(column.levels, counts, strict=True) if count}
            return cls(**own, n=int(counts.sum()), shares=shares)
        values = (column.numbers() if rows is None else column.numbers()[rows]) if column.numeric else np.empty(0)
        known = values[~np.isnan(values)]
        return cls.of(known, **own, observed=(known.min(), known.max()) if len(known) else None)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def column(self) -> Column:
        """Without rows."""
        values = np.empty(0, np.int32 if self.kind in ("categorical", "identifier") else float)
        return Column(self.name, self.kind, values, self.levels, self.label, self.unit)

    def of_level(self, level: str) -> Moments:
        share = self.shares[level]
        return Moments(n=self.n, mean=share, sd=np.sqrt(share * (1 - share) * self.n / max(self.n - 1, 1)))
