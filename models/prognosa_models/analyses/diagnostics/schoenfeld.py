"""How the effect of each term of a Cox model moves over follow-up."""

from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.diagnostics.complete import require_complete
from prognosa_models.analyses.diagnostics.continuous import ExaminedModel
from prognosa_models.analyses.diagnostics.scatter import scatter_figures, scatter_panel, scatter_tables
from prognosa_models.analyses.effect_views import comparison
from prognosa_models.analyses.fit.analysis import proportional_hazards
from prognosa_models.analyses.fit.document import proportional_hazards_table
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import remediable
from prognosa_models.document import formats as f
from prognosa_models.document.axes import round_values
from prognosa_models.document.blocks import Block, Document, Paragraph
from prognosa_models.document.figures import Axis, Figure
from prognosa_models.document.plots import shortened, with_unit
from prognosa_models.messages import InputError, Remedy, Text, msg
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import kaplan_meier_before
from prognosa_models.stats.inference import LEVEL
from prognosa_models.stats.residuals import scaled_schoenfeld_residuals

# The least share of the axis between two ticks.
_TICK_GAP = 0.14


class SchoenfeldFacts(FitFacts):
    remediable: tuple[str, ...]
    """The predictors that the fit offers to let change over time."""


class Schoenfeld(Analysis):
    title = msg("Proportional hazards")
    help = msg("Plot scaled Schoenfeld residuals to see whether each effect stays the same over time.")
    facts = SchoenfeldFacts
    menu = "examine"
    kinds = ("cox",)

    kind: Literal["schoenfeld"] = "schoenfeld"
    model: ExaminedModel

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        self._fitting(inputs, progress)
        return []

    def _fitting(self, inputs: Inputs, progress: Progress) -> Fitting:
        fitting = inputs.development(self.model, progress).fitting
        follow_up = fitting.cohort.follow_up
        if fitting.varying:
            raise InputError(
                "This model already lets effects change over time. Its fit shows their curves and tests."
            ).about("model")
        if fitting.cohort.outcome.subdistribution:
            error = InputError("These tests do not hold for a Fine-Gray model. Examine the cause-specific one.")
            changes = {"hazard": "cause_specific"} | ({"missing": "complete"} if fitting.cohort.gaps else {})
            error.remedy = Remedy(msg("Use cause-specific Cox"), changes)
            raise error.about("model")
        if fitting.penalised or fitting.firth:
            raise InputError(
                "These tests do not hold after ridge, LASSO or Firth's correction. Use the standard method."
            ).about("model")
        require_complete(fitting.cohort)
        if len(np.unique(follow_up.time[follow_up.event])) < 3:
            raise InputError("There are too few distinct event times for an effect that changes over time.").about(
                "model"
            )
        return fitting

    def compute(self, inputs: Inputs, progress: Progress) -> Result[SchoenfeldFacts]:
        fitting = self._fitting(inputs, part(progress, 0, 0.3))
        tests = proportional_hazards(fitting, part(progress, 0.3, 0.5))
        cohort, blocks = fitting.cohort, fitting.cohort.design.blocks
        assert isinstance(cohort.likelihood, CoxLikelihood)
        x, coefficients = cohort.design.matrix(cohort.values), fitting.transform @ fitting.solution.coefficients
        progress(0.5)
        # Several columns act through their linear predictor, whose own coefficient is 1.
        columns, constants = zip(
            *(
                (x[:, b.columns.start], coefficients[b.columns.start])
                if len(b.names) == 1
                else (x[:, b.columns] @ coefficients[b.columns], 1.0)
                for b in blocks
            ),
            strict=True,
        )
        residuals = scaled_schoenfeld_residuals(cohort.likelihood, np.column_stack(columns), fitting.solution.eta)
        follow_up, event = cohort.follow_up, cohort.follow_up.event
        times, weight = follow_up.time[event], follow_up.weight[event]
        g, cluster = (
            1 - kaplan_meier_before(follow_up, times),
            None if cohort.cluster is None else cohort.cluster[event],
        )
        tables = {"proportional_hazards": tests, "time_scale": _time_scale(times, g)}
        for at, (block, constant) in enumerate(zip(blocks, constants, strict=True)):
            stage = part(part(progress, 0.6, 1), at / len(blocks), (at + 1) / len(blocks))
            y = constant + residuals[:, at]
            tables |= scatter_tables(block.id, g, y, weight, cluster, (constant, 0), (0, 1), stage)
        offered = remediable(cohort.recipe, cohort.design, tests)
        return Result(
            SchoenfeldFacts.of(inputs.development(self.model, part(progress, 1, 1)), remediable=offered), tables
        )

    @staticmethod
    def present(result: Result[SchoenfeldFacts]) -> Document:
        tests = proportional_hazards_table(Result[FitFacts](result.facts, result.tables))
        return Document(Schoenfeld.title, (*_reading(result), *_figures(result), *tests))


def _time_scale(times: Floats, g: Floats) -> Numbers:
    """Round times and where they fall on the Kaplan-Meier scale: the roundest that leave each other room."""
    times, first = np.unique(times, return_index=True)
    ticks: dict[float, float] = {}
    for most in (3, 6, 15, 40, 150, 1000):
        values = round_values(times[0], times[-1], most)
        for time, position in zip(values, np.interp(values, times, g[first]), strict=True):
            if all(abs(position - other) > _TICK_GAP * g.max() for other in ticks.values()):
                ticks[time] = position
    return Numbers.of(time=sorted(ticks), value=sorted(ticks.values()))


def _reading(result: Result[SchoenfeldFacts]) -> list[Block]:
    facts, blocks = result.facts, list[Block]()
    *each, overall = result.tables["proportional_hazards"].columns["p"]
    tested = [*zip(facts.design.blocks, each, strict=True)]
    if changing := [block.title for block, p in tested if p < LEVEL]:
        text = msg(
            "The effect may change over time (proportional-hazards test, P < 0.05) for: {names}. Read those hazard "
            "ratios as averages over follow-up.",
            names=changing,
        )
        blocks.append(Paragraph(text, "warning"))
    if steady := [block.title for block, p in tested if p >= LEVEL]:
        blocks.append(Paragraph(msg("No clear evidence of a change over time for: {names}.", names=steady)))
    if np.isfinite(overall):
        blocks.append(Paragraph(msg("For all predictors together, P {p}.", p=f.p_statement(overall))))
    if facts.recipe.shrinkage:
        blocks.append(Paragraph(msg("The effects are shown before shrinkage.")))
    if facts.remediable:
        blocks.append(Remedy(msg("Let these effects change over time"), {"time_varying": facts.remediable}))
    return blocks


def _figures(result: Result[SchoenfeldFacts]) -> list[Figure]:
    design, tables, panels = result.facts.design, result.tables, []
    scale, end = tables["time_scale"].columns, tables[f"smoother:{design.blocks[0].id}"].columns["value"][-1]
    ticks = tuple(zip(scale["value"], map(f.plain, scale["time"]), strict=True))
    x = Axis(-0.02 * end, 1.02 * end, with_unit(str(msg("Time")), result.facts.outcome.unit), ticks)
    for block, p in zip(design.blocks, tables["proportional_hazards"].columns["p"], strict=False):
        term, single, factor = design.terms[block.terms[0]], len(block.names) == 1, 1.0
        name: Text = shortened(str(block.title), 24)
        if single and len(block.terms) == 1:
            factor = term.per
            name = with_unit(str(name), comparison(term, 1 - term.reference if term.levels else 1))
        title = name if np.isnan(p) else msg("{name}: P {p}", name=name, p=f.p_statement(p))
        label = msg("Log hazard ratio") if single else msg("Effect (1 = its average)")
        panels.append(scatter_panel(tables, block.id, x, label, title, msg("Constant effect"), factor))
    notes = [
        msg("If an effect is constant, the smoother stays near the dashed line. Time is on the Kaplan-Meier scale.")
    ]
    if any(len(block.names) > 1 for block in design.blocks):
        notes.append(msg("A spline, or a predictor with several levels, is shown as a multiple of its fitted effect."))
    return scatter_figures("residuals", msg("Scaled Schoenfeld residuals"), panels, notes)
