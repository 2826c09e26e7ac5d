"""Kaplan-Meier curves by group or, with a competing event, Aalen-Johansen curves; their test, and follow-up."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.cohort.selection import DATA, OVERALL, group_id, grouping
from prognosa_models.analyses.cohort.survival_document import survival_document
from prognosa_models.analyses.cohort.survival_facts import SurvivalFacts
from prognosa_models.analyses.cohort.survival_tables import (
    censoring_marks,
    drawn_steps,
    estimates_at,
    numbers_at_risk,
    time_ticks,
)
from prognosa_models.analyses.effect_views import endings_text
from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.data.time_units import TimeUnit
from prognosa_models.document.blocks import Document
from prognosa_models.document.figures import PALETTE
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.outcome import Outcome, check_follow_up, endings, time_unit_of
from prognosa_models.modelling.recipe import like
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.incidence_curves import aalen_johansen, gray_test
from prognosa_models.stats.survival_curves import Sample, Transform, kaplan_meier, log_rank

_MOST_MARKS = 500
Time = Annotated[float, Field(gt=0)]


class KaplanMeier(Analysis):
    title = msg("Kaplan-Meier or cumulative incidence")
    help = msg(
        "Show how many patients have the event over time, overall or by group, with or without a competing event."
    )
    facts = SurvivalFacts

    kind: Literal["kaplan_meier"] = "kaplan_meier"
    data: Annotated[str, DATA]
    time: Annotated[str, like("time")]
    time_unit: Annotated[TimeUnit | None, like("time_unit")] = None
    event: Annotated[str, like("event")]
    event_value: Annotated[str, like("event_value")]
    censored_values: Annotated[tuple[str, ...], like("censored_values")] = ()
    competing_values: Annotated[tuple[str, ...], like("competing_values")] = ()
    group: Annotated[
        str | None,
        Shown(msg("Group by"), msg("Each level gets a curve."), picks="column", of="data", kinds=("categorical",)),
    ] = None
    show: Annotated[
        Literal["survival", "risk"],
        Shown(
            msg("Show"),
            msg("Cumulative risk is one minus survival. It is easier to read where events are rare."),
            {"survival": msg("Survival"), "risk": msg("Cumulative risk")},
            when=("competing_values", ((),)),
        ),
    ] = "survival"
    times: Annotated[
        tuple[Time, ...],
        Shown(
            msg("Estimates at"),
            msg("Times in the unit of follow-up, such as 12, 36, 60. Left empty, they are the ticks of the axis."),
        ),
    ] = ()
    event_label: Annotated[str, like("event_label")] = ""
    entry: Annotated[str | None, like("entry")] = None
    bands: Annotated[
        bool, Shown(msg("Confidence bands"), msg("Shade the 95% interval around each curve."), advanced=True)
    ] = True
    interval: Annotated[
        Transform,
        Shown(
            msg("Interval method"),
            msg("Log-log is the more accurate in small groups, and the default of SAS and Stata. Log is R's default."),
            {"log-log": msg("Log-log"), "log": msg("Log")},
            advanced=True,
        ),
    ] = "log-log"
    axis_end: Annotated[
        Time | None,
        Shown(
            msg("End of the time axis"),
            msg("Only the figure is cut short. Medians and the test use all follow-up."),
            advanced=True,
            none=msg("Automatic"),
        ),
    ] = None
    axis_step: Annotated[
        Time | None,
        Shown(
            msg("Time between ticks"),
            msg("The numbers at risk are given at each tick."),
            advanced=True,
            none=msg("Automatic"),
        ),
    ] = None

    def _follow_up(self, data: Dataset, progress: Progress) -> tuple[FollowUp, Outcome, Column | None, int]:
        """Complete cases with their groups as strata, and how many rows were left out."""
        if self.event == self.time:
            raise InputError("The follow-up time and the event need different columns.").about("event")
        with concerning("time"):
            time = data[self.time].numbers()
        with concerning("entry"):
            entry = data[self.entry].numbers() if self.entry else None
        with concerning("event"):
            status = data[self.event]
            status.require_decided()
        ended = endings(status, self.event_value, self.censored_values, self.competing_values)
        progress(0.5)
        group = grouping(data, self.group, len(PALETTE)) if self.group else None
        if group and group.name == status.name:
            raise InputError("“{name}” is the outcome, so it cannot also be the group.", name=group.name).about("group")
        used = [data[name] for name in (self.time, self.event, self.entry, self.group) if name]
        rows = np.flatnonzero(~np.logical_or.reduce([column.missing for column in used]))
        if not len(rows):
            raise InputError("No row has a value in all of: {names}.", names=[column.name for column in used])
        progress(0.6)
        rows = rows[np.argsort(time[rows])]
        progress(0.8)
        codes = group.values[rows] if group else None
        competing = None if ended.competing is None else ended.competing[rows]
        follow_up = FollowUp.of(
            time[rows], ended.event[rows], None if entry is None else entry[rows], codes, None, competing
        )
        progress(1)
        check_follow_up(follow_up, rows)
        if not follow_up.time[-1]:
            raise InputError("Every follow-up time is zero.").about("time")
        unit = time_unit_of(data[self.time], self.time_unit)
        outcome = Outcome(
            event=status.title,
            event_value=ended.level,
            event_label=self.event_label,
            time_unit=unit,
            competing=ended.competing_levels,
        )
        return follow_up, outcome, group, data.rows - len(rows)

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        follow_up, outcome, _, _ = self._follow_up(inputs.dataset(self.data, part(progress, 0, 0.4)), progress)
        time_ticks(self.axis_end or follow_up.time[-1], self.axis_step, outcome.time_unit)
        return [
            endings_text(follow_up.event, follow_up.competing),
            msg("The longest follow-up is {time}.", time=outcome.duration(follow_up.time[-1])),
        ]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[SurvivalFacts]:
        return self.curves(inputs.dataset(self.data, part(progress, 0, 0.1)), part(progress, 0.1, 1))

    def curves(self, data: Dataset, progress: Progress) -> Result[SurvivalFacts]:
        follow_up, outcome, group, left_out = self._follow_up(data, part(progress, 0, 0.4))
        end = self.axis_end or float(follow_up.time[-1])
        ticks = time_ticks(end, self.axis_step, outcome.time_unit)
        times = np.unique(self.times) if self.times else ticks[1:]
        levels = {group.levels[at]: at for at in np.flatnonzero(np.bincount(follow_up.stratum))} if group else {}
        samples = {OVERALL: Sample.of(follow_up)}
        for level, code in levels.items():
            progress(0.4)
            samples[group_id(level)] = Sample.of(follow_up, follow_up.stratum == code)
        drawn = [group_id(level) for level in levels] or [OVERALL]
        marks, interrupted = {}, False
        tables: dict[str, Numbers] = {}
        rows: dict[str, dict[str, float]] = {}
        for at, (id, sample) in enumerate(samples.items()):
            stage = part(progress, 0.4 + 0.5 * at / len(samples), 0.4 + 0.5 * (at + 1) / len(samples))
            if outcome.competing:
                curve = aalen_johansen(sample, self.interval)
            else:
                curve = kaplan_meier(sample, self.interval, part(stage, 0, 0.5))
            reverse = kaplan_meier(sample.reversed(), self.interval, part(stage, 0.5, 1))
            stage(1)
            interrupted |= curve.interrupted
            events = int(sample.event.sum())
            rows[id] = {"n": len(sample.time), "events": events, "censored": int(sample.reversed().event.sum())}
            if outcome.competing:
                rows[id]["competing"] = int(sample.other_cause().event.sum())
                tables[f"competing:{id}"] = estimates_at(aalen_johansen(sample.other_cause(), self.interval), times)
            else:
                rows[id] |= zip(("median", "lower", "upper"), curve.median(), strict=True)
            rows[id] |= zip(("follow_up", "follow_up_lower", "follow_up_upper"), reverse.median(), strict=True)
            rows[id] |= {"longest": sample.time[-1]}
            tables[f"estimates:{id}"] = estimates_at(curve, times)
            if id in drawn:
                tables[f"curve:{id}"] = drawn_steps(curve, end)
                marks[f"censored:{id}"] = censoring_marks(curve, reverse.time[reverse.time <= end][: _MOST_MARKS + 1])
        if sum(map(len, marks.values())) <= _MOST_MARKS:
            tables |= marks
        if len(levels) > 1 and outcome.competing:
            causes = {"test": [samples[id] for id in drawn], "competing": [samples[id].other_cause() for id in drawn]}
            tests = ((id, gray_test(own)) for id, own in causes.items())
            tables["gray"] = Numbers.of_rows([(id, {"chi2": t.chi2, "df": t.df, "p": t.p}) for id, t in tests])
        elif len(levels) > 1:
            test, expected = log_rank([samples[id] for id in drawn], part(progress, 0.9, 1))
            tables["log_rank"] = Numbers.of(["test"], chi2=test.chi2, df=test.df, p=test.p if test.df else np.nan)
            for id, count in zip(drawn, expected, strict=True):
                rows[id]["expected"] = count
        tables["at_risk"] = numbers_at_risk({id: samples[id] for id in drawn}, ticks)
        summary = Numbers.of(["n", "left_out"], value=[len(follow_up), left_out])
        facts = SurvivalFacts(
            outcome=outcome,
            group=group.title if group else None,
            levels=tuple(levels),
            show="risk" if outcome.competing else self.show,
            bands=self.bands,
            interval=self.interval,
            axis_end=end,
            delayed_entry=follow_up.entry is not None,
            interrupted=interrupted,
            other_endings=len(self.censored_values) > 1 and not outcome.competing,
        )
        return Result(facts, {"summary": summary, "groups": Numbers.of_rows([*rows.items()]), **tables})

    @staticmethod
    def present(result: Result[SurvivalFacts]) -> Document:
        return survival_document(result)
