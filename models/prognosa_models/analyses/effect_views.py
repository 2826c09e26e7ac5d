"""How the effects of a model's terms are named and drawn, in every result and in the term editor."""

from collections.abc import Mapping

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.document import formats
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.figures import Axis, Mark, Panel, Points
from prognosa_models.document.plots import effect_curve, shortened, with_unit
from prognosa_models.messages import Message, Text, msg, plural
from prognosa_models.modelling.effects import contrast, curve_values
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import Kind
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Flags, Floats

_MODEL_NAMES: dict[Kind, Message] = {
    "cox": msg("Cox model"),
    "logistic": msg("Logistic model"),
    "linear": msg("Linear model"),
}
EFFECT_TABLES: dict[Kind, str] = {"cox": "hazard_ratios", "logistic": "odds_ratios", "linear": "differences"}
_EFFECT_NAMES: dict[Kind, Message] = {
    "cox": msg("Hazard ratio"),
    "logistic": msg("Odds ratio"),
    "linear": msg("Difference"),
}


def model_name(outcome: Outcome) -> Text:
    if outcome.competing:
        return msg("Fine-Gray model") if outcome.subdistribution else msg("Cause-specific Cox model")
    return _MODEL_NAMES[outcome.kind]


def endings_text(event: Flags, competing: Flags | None) -> Text:
    events, rest = plural("{n} event", "{n} events", int(event.sum())), int((~event).sum())
    if competing is None:
        return msg("{events} and {censored} censored.", events=events, censored=rest)
    others = int(competing.sum())
    return msg(
        "{events}, {others} competing and {censored} censored.", events=events, others=others, censored=rest - others
    )


def is_ratio(outcome: Outcome) -> bool:
    return outcome.kind != "linear"


def effect_heading(outcome: Outcome, limits: bool = True) -> Text:
    name = _EFFECT_NAMES[outcome.kind]
    if outcome.competing:
        name = msg("Subdistribution HR") if outcome.subdistribution else msg("Cause-specific HR")
    name = msg("{name}, {unit}", name=name, unit=outcome.outcome_unit) if outcome.outcome_unit else name
    return msg("{name} (95% CI)", name=name) if limits else name


def effect_format(outcome: Outcome) -> formats.Format:
    return formats.ratio if is_ratio(outcome) else formats.measurement


def effect_text(outcome: Outcome, row: Mapping[str, float]) -> Text:
    return formats.interval(row["estimate"], row["lower"], row["upper"], effect_format(outcome))


def prediction_name(outcome: Outcome, horizon: float | None) -> Text:
    if outcome.kind == "linear":
        return msg("Predicted {name}", name=with_unit(str(outcome.name), outcome.outcome_unit))
    if horizon is None:
        return msg("Risk of {event}", event=outcome.name)
    return msg("Risk of {event} by {time}", event=outcome.name, time=outcome.duration(horizon))


def window_risk_name(outcome: Outcome, window: float) -> Text:
    return msg("Risk of {event} in the next {time}", event=outcome.name, time=outcome.duration(window))


def landmark_name(outcome: Outcome, time: float) -> Text:
    return msg("Landmark {time}", time=outcome.duration(time))


def landmark_axis(outcome: Outcome, times: Floats) -> Axis:
    return linear_axis(times.min(), times.max(), with_unit(str(msg("Landmark")), outcome.unit))


def value_text(term: FixedTerm, value: float) -> str:
    """An encoded value as the user knows it."""
    return shortened(term.levels[int(value)], 24) if term.levels else formats.plain(value)


def setting(term: FixedTerm, value: float) -> str:
    return formats.at_level(shortened(term.title, 20), value_text(term, value))


def comparison(term: FixedTerm, value: float) -> Text:
    """What a reported effect compares."""
    if term.levels or term.knots or (term.observed == (0, 1) and term.per == 1):
        return msg("{value} vs {reference}", value=value_text(term, value), reference=value_text(term, term.reference))
    return msg("per {step}", step=msg("{time} {unit}", time=term.per, unit=term.unit) if term.unit else term.per)


def value_id(term: FixedTerm, value: float) -> str:
    return f"{term.variable}={term.levels[int(value)] if term.levels else f'{value:.10g}'}"


def comparison_id(term: FixedTerm, value: float) -> str:
    return value_id(term, value) if term.levels or term.knots else term.variable


def spline_curve(model: FittedModel, at: int, low: float, high: float, time: float) -> Numbers:
    values = curve_values(model.terms[at], low, high)
    return Numbers({"value": values, **model.effects(contrast(model.design, at, values, time=time))})


def test_line(overall: float, nonlinear: float) -> Text:
    if np.isnan(overall):
        return ""
    return msg(
        "P overall {overall}; P non-linear {nonlinear}",
        overall=formats.p_statement(overall),
        nonlinear=formats.p_statement(nonlinear),
    )


def value_axis(term: FixedTerm, low: float, high: float) -> Axis:
    return linear_axis(low, high, with_unit(shortened(term.title), term.unit))


def curve_panel(
    outcome: Outcome, term: FixedTerm, curve: Mapping[str, Floats], histogram: Mapping[str, Floats], title: Text
) -> Panel:
    values, estimate, ratio = curve["value"], curve["estimate"], is_ratio(outcome)
    x = value_axis(term, values[0], values[-1])
    knots = [knot for knot in term.knots if values[0] <= knot <= values[-1]]
    marks: list[Mark] = [
        Points(knots, np.interp(knots, values, estimate), size=4),
        Points(term.reference, ratio * 1.0, 1, "diamond", 6),
    ]
    heading = effect_heading(outcome, bool(np.isfinite(curve["lower"]).any()))
    return Panel(x, *effect_curve(curve, histogram, x, heading, ratio, marks), title=title)
