"""Predictions that are taken as they stand, beside the outcomes of patients who had no part in making them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.planning.validation import precision_verdict
from prognosa_models.analyses.using.common import filled_note
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.case_mix import (
    Mix,
    Trait,
    mix_blocks,
    mix_of,
    mix_table,
    mix_warnings,
    restored,
)
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.curves import curve_blocks
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Tables
from prognosa_models.analyses.validation.reading import reading
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.analyses.validation.subgroups import subgroup_blocks
from prognosa_models.analyses.validation.tables import tables_as_they_stand
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Paragraph
from prognosa_models.messages import InputError, Text, msg, plural
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.fitted import FittedModel, Intercept
from prognosa_models.modelling.forecast import Forecast, forecast_of
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.portable import Portable
from prognosa_models.modelling.prediction import DRAWS, Missing, Patients, read_patients
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags, Floats
from prognosa_models.stats.measures.sample import Observed, Sample

_FAR_ODDS, _MANY = 4, 0.1


@dataclass(frozen=True, eq=False)
class Linear:
    """A linear predictor as it is printed: a constant, plus columns times their coefficients."""

    names: Sequence[str]
    x: Floats
    coefficients: Floats
    constant: float


@dataclass(frozen=True, eq=False)
class Applied:
    cohort: Cohort
    """Without terms: just the outcomes of the rows that have a prediction."""
    data: Dataset
    forecast: Forecast
    models: Sequence[FittedModel] = ()
    linear: Linear | None = None
    mixes: Sequence[Mix] = ()
    counts: dict[str, float] = field(default_factory=dict)
    missing: Missing = "complete"

    @property
    def observed(self) -> Observed:
        return self.cohort.observed

    def setting(self, options: Validation) -> Setting:
        setting = options.setting(self.cohort, self.data, self.observed, *self.models)
        return replace(setting, facts=setting.facts.changed(filled=self.counts.get("filled", 0), missing=self.missing))


def having(cohort: Cohort, complete: Flags) -> Cohort:
    """`complete` is over the rows of the data set."""
    if not complete[cohort.rows].any():
        raise InputError("No row of these data has both the outcome and a prediction.").about("data")
    return cohort.take(complete[cohort.rows])


def _as_observed(model: Outcome, new: Outcome, cohort: Cohort) -> Outcome:
    """In the model's words. Without the competing event, the observed risk would be a Kaplan-Meier one."""
    if model.competing and cohort.follow_up.competing is None:
        raise InputError(
            "The model allows for a competing event, {competing}. Mark it in the new data too: taken as censored, it "
            "would make the observed risk too high.",
            competing=model.competitor,
        ).about("competing_values")
    return model.changed(competing=model.competing or new.competing)


def apply_model(
    portable: Portable,
    outcomes: Cohort,
    data: Dataset,
    predictors: Dataset,
    progress: Progress,
    missing: Missing = "complete",
    draws: tuple[int, int] = DRAWS,
) -> Applied:
    """`predictors` has the rows of `data` under the model's names."""
    (_, model), old = portable.fixed, portable.origin
    scored = read_patients(model, predictors, part(progress, 0, 0.7), missing, draws)
    cohort = having(outcomes, scored.complete)
    at, everyone = (np.cumsum(scored.complete) - 1)[cohort.rows], scored.patients
    patients = Patients(everyone.x[at], everyone.offset[at], everyone.stratum[at])
    mixes = []
    for term in model.terms:
        progress(0.8)
        mixes += mix_of(old[term.variable], predictors[term.variable], cohort.rows)
    outcome, linear = _as_observed(model.outcome, cohort.outcome, cohort), None
    level = None if outcome.kind == "linear" else outcome.event_value
    mixes.append(
        Mix.of(
            "outcome", Trait(title=outcome.event, unit=outcome.outcome_unit, level=level), old.outcome, cohort.response
        )
    )
    if old.follow_up:
        trait = Trait(title="", unit=outcome.time_unit, follow_up=True)
        mixes.append(Mix.of("follow_up", trait, old.follow_up, cohort.follow_up.time))
    if not (model.strata or model.offset or model.design.varying or model.rival):
        intercept = model.baseline.value if isinstance(model.baseline, Intercept) else 0
        constant = float(intercept - model.centre @ model.coefficients)
        linear = Linear(model.design.names, patients.x + model.centre, model.coefficients, constant)
    outside = np.logical_or.reduce([np.zeros(len(everyone.x), bool), *scored.outside.values()])[at]
    # The model's strata and offset count here as they did in development.
    follow_up = replace(cohort.follow_up, stratum=np.unique(patients.stratum, return_inverse=True)[1])
    cohort = replace(cohort, follow_up=follow_up, offset=patients.offset)
    forecast = forecast_of(model, patients, part(progress, 1, 1))
    counts = {"extrapolated": float(outside.sum()), "filled": float(scored.filled[at].sum())}
    return Applied(replace(cohort, outcome=outcome), data, forecast, [model], linear, mixes, counts, missing)


def apply_dynamic(portable: Portable, cohort: Landmarked, patients: Dataset, new: Outcome | None = None) -> Applied:
    """The case mix is that of the rows at the landmarks."""
    cohort = replace(cohort, outcome=_as_observed(cohort.outcome, new or cohort.outcome, cohort))
    (_, model), old, rows = portable.dynamic, portable.origin, np.arange(len(cohort))
    mixes = [mix for each in old.at_landmarks for mix in mix_of(each, cohort.predictors[each.name], rows)]
    trait = Trait(title=cohort.outcome.event, level=cohort.outcome.event_value)
    mixes.append(Mix.of("outcome", trait, old.outcome, cohort.response))
    return Applied(cohort, patients, cohort.forecast(model), model.fits, mixes=mixes)


class AppliedFacts(ValidationFacts):
    traits: tuple[Trait, ...] = ()


def outlook(options: Validation, applied: Applied) -> list[Text]:
    setting = applied.setting(options)
    sample = Sample(setting.observed.until(options.horizon), applied.forecast.at(options.horizon))
    lines = setting.described()
    if not setting.landmarks and (dropped := applied.data.rows - len(applied.cohort)):
        lines.append(_left_out(dropped))
    return [*lines, *mix_warnings(applied.mixes), *_far_off(sample), *precision_verdict(sample)]


def _left_out(count: float) -> Text:
    return msg("Left out for a missing value: {patients}.", patients=plural("{n} patient", "{n} patients", int(count)))


def _far_off(sample: Sample) -> list[Text]:
    """A wrong unit or a mistyped coefficient leaves no other trace where nothing is known of the development data."""
    if not sample.observed.has_risks:
        return []
    expected, seen = sample.mean(sample.predicted.value).value.item(), sample.known.risk.value.item()
    odds = expected * (1 - seen), seen * (1 - expected)
    text = msg(
        "The mean predicted risk is {expected}, far from the observed {observed}. Check the units, the coding and the "
        "horizon.",
        expected=f.percent(expected),
        observed=f.percent(seen),
    )
    return [text] * (max(odds) > _FAR_ODDS * min(odds))


def validate(options: Validation, applied: Applied, progress: Progress) -> Result[AppliedFacts]:
    setting = applied.setting(options)
    tables = tables_as_they_stand(options.study(setting, [applied.forecast]), applied.forecast, progress)
    used = len(np.unique(applied.cohort.rows))
    counts = {"n": used, "dropped": applied.data.rows - used} | applied.counts
    tables |= {"summary": Numbers.of_values(counts)} | ({"case_mix": mix_table(applied.mixes)} if applied.mixes else {})
    return Result(AppliedFacts(**dict(setting.facts), traits=tuple(mix.trait for mix in applied.mixes)), tables)


def applied_blocks(facts: AppliedFacts, tables: Tables, where: Text, between: Sequence[Block] = ()) -> list[Block]:
    """`between` goes after the reading."""
    mixes = restored(facts.traits, tables["case_mix"]) if facts.traits else []
    counts = tables["summary"].values()
    many = counts.get("dropped", 0) > _MANY * (counts["n"] + counts.get("dropped", 0))

    def patients(row: str) -> Text:
        return plural("{n} patient", "{n} patients", int(counts.get(row, 0)))

    notes = {
        "dropped": msg(
            "Patients not used, because follow-up ended too early or a value was lacking: {count}.",
            count=int(counts.get("dropped", 0)),
        )
        if facts.window
        else _left_out(counts.get("dropped", 0)),
        "extrapolated": msg(
            "Kept, though outside the range that the model has seen: {patients}.", patients=patients("extrapolated")
        ),
        "clipped": msg(
            "Kept with a risk of exactly 0 or 1: {patients}. For the slope and the curve alone, it was moved in by "
            "{amount}.",
            patients=patients("clipped"),
            amount=counts.get("clipped_by", 0),
        ),
    }
    return [
        *(Paragraph(text, "warning") for text in mix_warnings(mixes)),
        *document.horizon_note(facts),
        *reading(facts, tables, where),
        *between,
        *[Paragraph(filled_note(facts.missing, facts.filled))] * bool(facts.filled),
        *(
            Paragraph(text, "warning" if row == "dropped" and many else "muted")
            for row, text in notes.items()
            if counts.get(row)
        ),
        *document.performance_tables(facts, tables, msg("Performance")),
        *curve_blocks(facts, tables),
        *mix_blocks(mixes),
        *subgroup_blocks(facts, tables),
    ]
