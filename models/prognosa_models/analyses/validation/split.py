"""Build the model in one part of the patients and test it in the other."""

import hashlib
import re
from dataclasses import replace
from math import isnan
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.validation.applied import (
    Applied,
    apply_dynamic,
    apply_model,
    validate,
)
from prognosa_models.analyses.validation.split_document import How, SplitFacts, present_split
from prognosa_models.analyses.validation.subject import OfOwnData, Subject
from prognosa_models.analyses.validation.tables import tables_as_they_stand
from prognosa_models.data.dataset import Column, Dataset, date_text, number_text
from prognosa_models.data.spelling import narrow, parse_date, parse_number
from prognosa_models.document import formats as f
from prognosa_models.messages import InputError, Message, Text, concerning, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.repeating import DynamicRepeater, Landmarked
from prognosa_models.modelling.portable import Portable
from prognosa_models.options import SEED, Seed, Share, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags, Indices

SPLITS: dict[str, Message] = {"time": msg("By time"), "place": msg("By place"), "random": msg("At random")}
_LATEST = 0.3


class Split(OfOwnData):
    title = msg("Split-sample validation")
    help = msg("Builds the model again in one part of the patients, and tests it in the other.")
    facts = SplitFacts

    kind: Literal["split"] = "split"
    split: Annotated[How, Shown(msg("Split"), msg("What decides which patients are kept for the test."), SPLITS)]
    date: Annotated[
        str | None,
        Shown(
            msg("Date"),
            msg("When each patient entered the study: a date, or a year."),
            picks="column",
            of="data",
            kinds=("date", "number"),
            when=("split", ("time",)),
            none=msg("Choose…"),
        ),
    ] = None
    start: Annotated[
        str | None,
        Shown(
            msg("Test from"),
            msg("Patients from this date or year on are kept for the test, such as 2021-01-01."),
            when=("split", ("time",)),
            none=msg("The latest 30%"),
        ),
    ] = None
    place: Annotated[
        str | None,
        Shown(
            msg("Centre"),
            msg("The column that names each patient's centre, region, study or period."),
            picks="column",
            of="data",
            kinds=("categorical",),
            when=("split", ("place",)),
            none=msg("Choose…"),
        ),
    ] = None
    places: Annotated[
        tuple[str, ...],
        Shown(
            msg("Test in"),
            msg("The centres that are kept for the test."),
            picks="level",
            of="place",
            when=("split", ("place",)),
        ),
    ] = ()
    share: Annotated[
        Share,
        Shown(
            msg("Share to test"),
            msg("Of the patients with the event, and of those without."),
            when=("split", ("random",)),
        ),
    ] = 0.3
    seed: Annotated[Seed, replace(SEED, when=("split", ("random",)))] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse_unused()
        return self

    @staticmethod
    def attempt(result: Result[SplitFacts]) -> str:
        return result.facts.fingerprint

    def steps(self) -> list[Text]:
        parted = {
            "time": msg("Keep the later patients by {name} for the test.", name=self.date),
            "place": msg(
                "Keep for the test the patients whose {name} is {levels}.", name=self.place, levels=self.places
            ),
            "random": msg(
                "Keep a random {share} of the patients for the test (seed {seed}).",
                share=f.percent(self.share),
                seed=str(self.seed),
            ),
        }
        return [
            parted[self.split],
            msg(
                "Build “{model}” again from the other patients alone, with its knots and any selection.",
                model=self.model,
            ),
            msg("Predict for the patients who were kept. The result counts every split of these data that you try."),
        ]

    def _parts(self, data: Dataset, cohort: Cohort) -> tuple[Flags, Flags, dict[str, object]]:
        """The rows of the data set to build from and to test in, and the facts that describe them."""
        if self.split == "random":
            test = _random_rows(data, cohort, self.share, self.seed)
            return ~test, test, {"seed": self.seed}
        field = "date" if self.split == "time" else "place"
        if (name := self.date or self.place) is None:
            raise InputError("This is required.").about(field)
        with concerning(field):
            column = data[name]
            test, facts = self._later(column, cohort.rows) if self.date else self._elsewhere(column.categories())
        build = ~test & ~column.missing
        if not test[cohort.rows].any() or not build[cohort.rows].any():
            raise InputError("Each part needs some patients.").about("start" if self.date else "places")
        return build, test, facts | {"column": column.title}

    def _later(self, column: Column, rows: Indices) -> tuple[Flags, dict[str, object]]:
        dated = column.kind == "date"
        values = column.dates() if dated else column.numbers()
        if self.start is None:
            known = values[rows][~np.isnan(values[rows])]
            start = float(np.quantile(known, 1 - _LATEST, method="higher")) if len(known) else 0.0
        else:
            text = re.sub(r"^(\d{4})年?$", r"\1-01-01" if dated else r"\1", narrow(self.start).strip().lower())
            typed = (parse_date if dated else parse_number)(text)
            if isinstance(typed, dict) or isnan(start := typed):
                raise InputError("Type a date as 2021-01-31, or a number where the column holds numbers.").about(
                    "start"
                )
        return values >= start, {"start": date_text(start) if dated else number_text(start)}

    def _elsewhere(self, column: Column) -> tuple[Flags, dict[str, object]]:
        with concerning("places"):
            positions = [column.required_position(level) for level in self.places]
        return np.isin(column.values, np.array(positions, int)), {"places": self.places}

    def _tested(self, inputs: Inputs, progress: Progress) -> tuple[Subject, Applied, dict[str, object]]:
        whole = Subject.of(inputs, self.model, part(progress, 0, 0.4))
        build, test, facts = self._parts(whole.data, whole.cohort)
        facts["fingerprint"] = hashlib.sha256(np.packbits(test).tobytes()).hexdigest()[:16]
        try:
            built = whole.without(~build, inputs, part(progress, 0.4, 0.8))
            applied = _applied(built, whole.cohort.take(test[whole.cohort.rows]), whole.data, part(progress, 0.8, 1))
        except InputError as error:
            raise InputError("With the patients split in this way: {cause}", cause=error.message) from None
        used = [len(np.unique(cohort.rows)) for cohort in (built.cohort, applied.cohort)]
        counts = {"development": used[0], "dropped": whole.data.rows - sum(used)}
        return built, replace(applied, counts=applied.counts | counts), facts

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        _, applied, _ = self._tested(inputs, progress)
        (first, *rest), size = applied.setting(self).described(), int(applied.counts["development"])
        patients = plural("{n} patient", "{n} patients", size)
        return [msg("To build from: {patients}. To test in: {rest}", patients=patients, rest=first), *rest]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[SplitFacts]:
        built, applied, facts = self._tested(inputs, part(progress, 0, 0.4))
        result, forecast = validate(self, applied, part(progress, 0.4, 0.7)), built.apparent(part(progress, 0.7, 0.7))
        alone = self.changed(by=None, other_horizons=(), landmarks=())
        own = tables_as_they_stand(alone.study(built.setting(alone), [forecast]), forecast, part(progress, 0.7, 1))
        tables = {**result.tables, **{f"{id}:development": table for id, table in own.items()}}
        fits = built.repeater.development.fits if isinstance(built.repeater, DynamicRepeater) else [built.repeater.full]
        if len(fits) == 1:
            model = fits[0].model
            effects = model.coefficient_limits()
            tables["coefficients"] = Numbers(effects, model.design.names)
        tables["splits"] = Numbers.of_values({"tried": 1})
        return Result(SplitFacts.model_validate(dict(result.facts, split=self.split, **facts)), tables)

    present = staticmethod(present_split)


def _applied(built: Subject, held: Cohort, data: Dataset, progress: Progress) -> Applied:
    if isinstance(built.repeater, DynamicRepeater):
        assert isinstance(held, Landmarked)
        return apply_dynamic(Portable.of_dynamic(built.repeater.development, built.repeater.candidates), held, data)
    # Only the rows to be tested, or a level that just the others have would be refused.
    predictors, others = data, ~np.isin(np.arange(data.rows), held.rows)
    for name in held.recipe.scoring_columns:
        predictors = predictors.blanked(name, others)
    portable = Portable.of_fit(built.repeater.full, data)
    return apply_model(portable, held, data, predictors, progress, "expected" if held.gaps else "complete")


def _random_rows(data: Dataset, cohort: Cohort, share: float, seed: int) -> Flags:
    """The same patients for every model of this outcome, whatever the order of the rows. Clusters stay whole."""
    recipe, unit = cohort.recipe, np.zeros(data.rows, np.intp)
    for column in [data[recipe.cluster]] if recipe.cluster else data.columns.values():
        values = np.argsort(np.argsort([*column.levels, ""]))[column.values] if column.coded else column.values
        unit = np.unique(unit * data.rows + np.unique(values, return_inverse=True)[1], return_inverse=True)[1]
        if unit.max() + 1 == data.rows:
            break
    unit = unit if recipe.cluster else np.argsort(np.argsort(unit, kind="stable"))
    outcome = data[recipe.outcome_column]
    if recipe.kind == "linear":
        high = outcome.numbers() > np.nanmedian(outcome.numbers())
    else:
        high = outcome.categories().values == outcome.categories().position(cohort.outcome.event_value)
    stratum = np.bincount(unit, high) > 0
    place = np.argsort(np.lexsort((np.random.default_rng(seed).random(len(stratum)), stratum)))
    chosen: Flags = (np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5))[unit]
    return chosen
