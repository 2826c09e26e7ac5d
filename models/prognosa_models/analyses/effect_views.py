"""How the effects of a model's terms are labelled and drawn, in results and in the term editor alike."""

from collections.abc import Mapping

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.document import formats
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.figures import Mark, Panel, Points
from prognosa_models.document.plots import ratio_curve, shortened, with_unit
from prognosa_models.messages import Message, Text, msg
from prognosa_models.modelling.effects import curve_values, ratios
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Floats

RATIO_AXIS = msg("Hazard ratio (95% CI)")


def comparison(term: FixedTerm, value: float) -> Text:
    """What a reported ratio compares."""
    if term.levels:
        level, reference = term.levels[int(value)], term.levels[int(term.reference)]
        return msg("{value} vs {reference}", value=shortened(level, 24), reference=shortened(reference, 24))
    if term.knots:
        return msg("{value} vs {reference}", value=value, reference=term.reference)
    if term.observed == (0, 1) and term.per == 1:
        return msg("{value} vs {reference}", value=1, reference=0)
    return msg("per {step}", step=msg("{time} {unit}", time=term.per, unit=term.unit) if term.unit else term.per)


def comparison_id(term: FixedTerm, value: float) -> str:
    if term.levels:
        return f"{term.variable}={term.levels[int(value)]}"
    return f"{term.variable}={value:.10g}" if term.knots else term.variable


def spline_curve(model: FittedModel, at: int, low: float, high: float) -> Numbers:
    return Numbers(ratios(model, at, curve_values(model.terms[at], low, high)))


def test_line(overall: float, nonlinear: float) -> Message:
    return msg(
        "P overall {overall}; P non-linear {nonlinear}",
        overall=formats.p_statement(overall),
        nonlinear=formats.p_statement(nonlinear),
    )


def curve_panel(term: FixedTerm, curve: Mapping[str, Floats], histogram: Mapping[str, Floats], title: Text) -> Panel:
    values, estimate = curve["value"], curve["estimate"]
    x = linear_axis(values[0], values[-1], with_unit(shortened(term.title), term.unit))
    marks: list[Mark] = []
    if term.knots:
        knots = [knot for knot in term.knots if values[0] <= knot <= values[-1]]
        marks = [Points(knots, np.interp(knots, values, estimate), size=4), Points(term.reference, 1, 1, "diamond", 6)]
    return Panel(x, *ratio_curve(curve, histogram, x, RATIO_AXIS, marks), title=title)
