"""The spline figure as a reading, a figure one column wide, and a table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.effects import common
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.reading import methods
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Document, Paragraph, Table
from prognosa_models.document.figures import Axis, Band, Figure, Label, Line, Mark, Panel, Points
from prognosa_models.document.plots import effect_axis, histogram_bars, rule, shortened, with_unit
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import LEVEL

_FOOT = 0.18
_LONGEST_LABEL = 42


class SplineFacts(FitFacts):
    term: FixedTerm
    """With the reference that was asked for."""
    absolute: bool
    horizon: float | None
    group: FixedTerm | None
    strata: tuple[str, ...]
    """For which each absolute curve is drawn."""


def spline_document(result: Result[SplineFacts]) -> Document:
    facts, term = result.facts, result.facts.term
    errors = bool(np.isfinite(result.tables["values"].columns["lower"]).any())
    name = (
        views.prediction_name(facts.outcome, facts.horizon)
        if facts.absolute
        else views.effect_heading(facts.outcome, errors)
    )
    title = msg("Association of {name} with {event}", event=facts.outcome.name, name=term.title)
    conditions = [*_conditions(facts)]
    notes: list[Text] = [msg("The band is the 95% confidence interval.")] * errors
    notes += [msg("Bars show where the patients are. The extreme 1% at each end is not drawn.")]
    notes += [msg("Knots: {values}.", values=term.knots)] * bool(term.knots)
    figure = Figure("spline", title, (_panel(result, name),), notes=(*conditions, *notes), narrow=True)
    return Document(title, (*_reading(result), figure, _table(result, title, name, errors, conditions)))


def _p(result: Result[SplineFacts], test: str) -> float:
    tests = result.tables["tests"]
    return tests[test]["p"] if test in (tests.ids or ()) else np.nan


def _reading(result: Result[SplineFacts]) -> Iterator[Paragraph]:
    facts, name, values = result.facts, result.facts.term.title, result.tables["values"].columns
    overall, nonlinear, interaction = (_p(result, test) for test in ("overall", "nonlinear", "interaction"))
    if np.isnan(overall):
        text = msg("The curve of {name} has no intervals or P values in this model.", name=name)
    elif overall >= LEVEL:
        text = msg(
            "There is no evidence that {name} is associated with the outcome (P {p}).",
            name=name,
            p=f.p_statement(overall),
        )
    else:
        text = msg("{name} is associated with the outcome (P {p}).", name=name, p=f.p_statement(overall))
    yield Paragraph(text)
    if not facts.term.knots:
        yield Paragraph(msg("The model takes this effect to be linear. Make it a spline to see whether it bends."))
    elif nonlinear < LEVEL:
        yield Paragraph(msg("There is evidence that the effect is not linear (P {p}).", p=f.p_statement(nonlinear)))
    elif np.isfinite(nonlinear):
        yield Paragraph(msg("There is no evidence against a linear effect (P {p}).", p=f.p_statement(nonlinear)))
    if facts.group:
        said = {"name": facts.group.title, "p": f.p_statement(interaction)}
        yield Paragraph(
            msg("There is evidence that the effect differs by {name} (P {p}).", **said)
            if interaction < LEVEL
            else msg("There is no evidence that the effect differs by {name} (P {p}).", **said)
        )
        yield from common.left_out(facts.group.title, result.tables["summary"]["missing"]["value"])
    if np.isnan(values["estimate"]).any():
        text = msg("Some predictions are missing: no such patient exists, or none was followed up to the horizon.")
        yield Paragraph(text, "warning")
    if values["extrapolated"].any():
        yield Paragraph(msg("Some values in the table lie outside the data, so they are extrapolated."), "warning")
    yield from common.cautions(facts, refitted=facts.group is not None)


def _conditions(facts: SplineFacts) -> Iterator[Text]:
    design, term, group = facts.design, facts.term, facts.group
    at = design.terms.index(next(other for other in design.terms if other.variable == term.variable))
    others = design.terms if facts.absolute else [design.terms[other] for other in design.partners(at)]
    shown = (term.variable, group and group.variable)
    held: list[Text] = [views.setting(other, other.typical) for other in others if other.variable not in shown]
    if facts.absolute:
        roles = facts.recipe.roles
        if facts.strata and roles["strata"] not in shown:
            held.append(f"{roles['strata']} = {' / '.join(dict.fromkeys(facts.strata))}")
        held += [msg("the mean of {name}", name=roles["offset"])] if "offset" in roles else []
    else:
        reference = views.setting(term, term.reference)
        yield (
            msg("The reference is {value} within each group.", value=reference)
            if group
            else msg("The reference is {value}.", value=reference)
        )
        yield common.adjustment(facts, at)
    if held:
        yield msg("The curve of {name} is drawn for: {settings}.", name=term.title, settings=common.in_full(held))


def _absolute_axis(facts: SplineFacts, ends: Floats, name: Text) -> Axis:
    known, label = ends[np.isfinite(ends)], shortened(str(name), _LONGEST_LABEL)
    if facts.horizon and label != str(name):
        label = str(msg("Risk by {time}", time=facts.outcome.duration(facts.horizon)))
    if facts.outcome.kind == "linear" and len(known):
        return linear_axis(known.min() - _FOOT * np.ptp(known), known.max(), label)
    # The histogram stands below 0%, where it cannot be read as a risk.
    axis = share_axis(0, known.max(initial=0) or 1, label)
    return replace(axis, low=-_FOOT * axis.high)


def _panel(result: Result[SplineFacts], name: Text) -> Panel:
    facts, term, group = result.facts, result.facts.term, result.facts.group
    ids = [f"curve:{views.value_id(group, k)}" for k in range(len(group.levels))] if group else ["curve"]
    curves, ratio = [result.tables[id].columns for id in ids], views.is_ratio(facts.outcome)
    values, estimate, lower, upper = (
        np.concatenate([curve[column] for curve in curves]) for column in ("value", "estimate", "lower", "upper")
    )
    x = views.value_axis(term, values.min(), values.max())
    if facts.absolute:
        y = _absolute_axis(facts, np.concatenate([estimate, lower, upper]), name)
    else:
        y = effect_axis(estimate, lower, upper, name, ratio, _FOOT)
    marks: list[Mark] = [histogram_bars(result.tables["histogram"].columns, y, 0.14 if facts.absolute else 0.2)]
    marks += [Band(curve["value"], curve["lower"], curve["upper"], k) for k, curve in enumerate(curves)]
    marks += [
        Line(curve["value"], curve["estimate"], k, label=_legend(group, k) if group else "")
        for k, curve in enumerate(curves)
    ]
    if not facts.absolute:
        marks += [rule(x, y, at_y=ratio * 1.0), Points(term.reference, ratio * 1.0, "ink", "diamond", 6)]
    if group:
        y = replace(y, high=float(y.value(1.08)))
        marks.append(Label(float(x.value(0.5)), y.high, common.interaction_line(_p(result, "interaction")), (0.5, 1)))
    overall = _p(result, "overall")
    straight = np.isfinite(overall) and not term.knots
    tests = f"P {f.p_statement(overall)}" if straight else views.test_line(overall, _p(result, "nonlinear"))
    return Panel(x, y, tuple(marks), 72, tests)


def _legend(group: FixedTerm, level: int) -> str:
    """Up to four entries share the width of one column."""
    room = 56 // min(len(group.levels), 4) - 6
    full = [views.setting(group, k) for k in range(len(group.levels))]
    return full[level] if all(shortened(text, room) == text for text in full) else shortened(group.levels[level], room)


def _table(result: Result[SplineFacts], title: Text, name: Text, errors: bool, notes: list[Text]) -> Table:
    facts, term, group, values = result.facts, result.facts.term, result.facts.group, result.tables["values"]
    style = views.effect_format(facts.outcome)
    if facts.absolute:
        style = f.significant if facts.outcome.kind == "linear" else f.percent
        name = msg("{name} (95% CI)", name=name) if errors else name
    tested, flagged, rows = errors and not facts.absolute, bool(values.columns["extrapolated"].any()), []
    for row in values.rows():
        same = not facts.absolute and row["value"] == term.reference
        cells: list[Text] = [views.value_text(group, row["group"] - 1)] if group else []
        effect = f.interval(row["estimate"], row["lower"], row["upper"], style)
        cells += [f.plain(row["value"]), msg("Reference") if same else effect]
        cells += ["" if same else f.p_value(row["p"])] if tested else []
        rows.append(cells + [msg("Extrapolated") if row["extrapolated"] else ""] * flagged)
    headings: list[Text] = [shortened(group.title)] if group else []
    headings += [with_unit(shortened(term.title), term.unit), name, *[msg("P value")] * tested]
    notes = [*notes, *(() if facts.absolute else methods(facts))]
    return Table.of("values", title, [*headings, *[msg("Note")] * flagged], rows, 1 + bool(group), notes)
