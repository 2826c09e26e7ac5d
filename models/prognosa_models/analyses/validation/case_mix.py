"""The new patients beside those that a model came from, so that a wrong unit or a swapped coding stands out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.data.dataset import Column, level_key
from prognosa_models.data.time_units import TIME_UNITS
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Table
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.profiles import Moments, Profile
from prognosa_models.options import Options
from prognosa_models.stats.arrays import Floats, Indices


class Trait(Options):
    """A predictor, one of its levels, or the outcome."""

    title: str
    unit: str = ""
    level: str | None = None
    follow_up: bool = False
    hint: float | None = None
    """Where no mean is known: a value that an equation's knots or centring point to. It is only for checking units."""

    @property
    def name(self) -> Text:
        if self.follow_up:
            return with_unit(str(msg("Follow-up time")), TIME_UNITS.get(self.unit, ""))
        return with_unit(self.title, self.unit) if self.level is None else f.at_level(self.title, self.level)


@dataclass(frozen=True)
class Mix:
    """For a level, the mean is its share. What is not known of the development data is NaN."""

    id: str
    trait: Trait
    development_mean: float
    development_sd: float
    mean: float
    sd: float

    @staticmethod
    def of(id: str, trait: Trait, old: Moments, new: Floats) -> Mix:
        found = (value for each in (old, Moments.of(new)) for value in (each.mean, each.sd))
        return Mix(id, trait, *(np.nan if value is None else value for value in found))

    @property
    def difference(self) -> float:
        spread = np.sqrt((self.sd**2 + self.development_sd**2) / 2)
        return (self.mean - self.development_mean) / spread if spread > 0 else np.nan

    @property
    def suspicious(self) -> bool:
        """Further apart than populations usually are."""
        if self.trait.level is not None:
            return abs(self.mean - self.development_mean) > 0.5
        low, high = sorted(
            (float(np.hypot(self.mean, self.sd)), float(np.hypot(self.development_mean, self.development_sd)))
        )
        if np.isnan(self.development_sd):
            expected = self.development_mean if self.trait.hint is None else self.trait.hint
            low, high = sorted((abs(self.mean), abs(expected)))
            return low > 0 and high > 2 * low and abs(self.mean - expected) > self.sd
        return high > 4 * low or (abs(self.difference) > 2 and not self.trait.follow_up)

    def described(self, new: bool) -> Text:
        mean, sd = (self.mean, self.sd) if new else (self.development_mean, self.development_sd)
        if self.trait.level is not None:
            return f.percent(mean)
        return (
            f.measurement(mean)
            if np.isnan(sd)
            else msg("{name} ({unit})", name=f.measurement(mean), unit=f.measurement(sd))
        )


def mix_of(old: Profile, new: Column, rows: Indices) -> list[Mix]:
    if not old.shares:
        return [Mix.of(old.name, Trait(title=old.title, unit=old.unit), old, new.numbers()[rows])]
    column = new.categories().take(rows)

    def has(level: str) -> Floats:
        alike = [at for at, name in enumerate(column.levels) if level_key(name) == level_key(level)]
        return np.where(column.missing, np.nan, np.isin(column.values, alike))

    return [
        Mix.of(f"{old.name}={level}", Trait(title=old.title, level=level), old.of_level(level), has(level))
        for level in old.shares
    ]


def mix_table(mixes: Sequence[Mix]) -> Numbers:
    columns = ("development_mean", "development_sd", "mean", "sd", "difference", "suspicious")
    return Numbers.of([mix.id for mix in mixes], **{name: [getattr(mix, name) for mix in mixes] for name in columns})


def restored(traits: Sequence[Trait], table: Numbers) -> list[Mix]:
    rows = zip(table.ids or (), traits, table.rows(), strict=True)
    return [
        Mix(id, trait, row["development_mean"], row["development_sd"], row["mean"], row["sd"])
        for id, trait, row in rows
    ]


def mix_warnings(mixes: Sequence[Mix]) -> list[Text]:
    return [
        msg(
            "Check the unit and the coding of {name}: it averages {new} here, against {old} in development.",
            name=mix.trait.name,
            new=(style := f.measurement if mix.trait.level is None else f.percent)(mix.mean),
            old=style(mix.development_mean),
        )
        if mix.trait.hint is None
        else msg(
            "Check the unit of {name}: it averages {new} here, but the equation's knots or centring point to about "
            "{old}.",
            name=mix.trait.name,
            new=f.measurement(mix.mean),
            old=f.significant(mix.trait.hint, 2),
        )
        for mix in {mix.trait.title: mix for mix in mixes if mix.suspicious}.values()
    ]


def mix_blocks(mixes: Sequence[Mix]) -> Iterator[Block]:
    if not mixes:
        return
    rows = [
        (
            msg("{name} (check)", name=mix.trait.name) if mix.suspicious else mix.trait.name,
            mix.described(new=False),
            mix.described(new=True),
            f.two(mix.difference),
        )
        for mix in mixes
    ]
    headings = (msg("Variable"), msg("Development"), msg("Validation"), msg("Standardised difference"))
    note = msg("Means with standard deviations, or percentages.")
    known = [at for at in range(len(headings)) if any(row[at] != f.NOT_AVAILABLE for row in rows)]
    cells = ([row[at] for at in known] for row in rows)
    yield Table.of("case_mix", msg("Case mix"), (headings[at] for at in known), cells, notes=[note])
