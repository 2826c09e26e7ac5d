"""The figures of a validation. A panel overlays some series, each of which is a set of tables with one suffix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.analyses.effect_views import landmark_axis
from prognosa_models.analyses.validation.names import measure_name
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.figures import Axis, Band, Figure, Line, Mark, Panel, Points, segments
from prognosa_models.document.plots import ForestRow, histogram_bars, rule, shortened, with_arrows, with_unit
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.stats.arrays import Floats

Tables = Mapping[str, Numbers]
_SQUARE, _SMALL = 88, 76


class Series(NamedTuple):
    label: Text
    suffix: str


def _span(*arrays: Floats) -> tuple[float, float]:
    values = np.concatenate([np.ravel(array) for array in arrays])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0, 1)


def in_panels(id: str, title: Text, panels: Sequence[Panel], notes: Sequence[Text]) -> Figure:
    if len(panels) == 1:
        return Figure(id, title, (replace(panels[0], title=""),), 1, tuple(notes), narrow=True)
    return Figure(id, title, tuple(replace(panel, height=_SMALL) for panel in panels), 2, tuple(notes))


def calibration_panel(tables: Tables, series: Sequence[Series], outcome: Outcome, title: Text = "") -> Panel:
    """One series is drawn in full. Several are just their curves."""
    curves = [tables[f"calibration{each.suffix}"].columns for each in series]
    groups = [found.columns if (found := tables.get(f"calibration_groups{s.suffix}")) else {} for s in series]
    shown = [columns[name] for columns in (*curves, *groups) for name in ("predicted", "observed") if name in columns]
    low, high = _span(*shown)
    if outcome.kind == "linear":
        name = with_unit(shortened(str(outcome.name)), outcome.outcome_unit)
        x = linear_axis(low, high, msg("Predicted {name}", name=name), margin=0.08)
        y = replace(x, label=msg("Observed {name}", name=name))
    else:
        # Ticks for risks that are all but 0 would be too long to print.
        x = share_axis(0, min(max(high * 1.15, 0.001), 1), msg("Predicted risk"), margin=0.005)
        y = replace(x, label=msg("Observed risk"))
    marks: list[Mark] = [Line([x.low, x.high], [x.low, x.high], "muted", True, True, msg("Ideal"))]
    if len(series) == 1:
        curve, corrected = curves[0], "apparent" in curves[0]
        marks.insert(0, histogram_bars(tables[f"distribution{series[0].suffix}"].columns, y, 0.14))
        marks.append(Band(curve["predicted"], curve["lower"], curve["upper"]))
        marks += [Line(curve["predicted"], curve["apparent"], 1, thin=True, label=msg("Apparent"))] if corrected else []
        marks.append(Line(curve["predicted"], curve["observed"], label=msg("Corrected") if corrected else msg("Model")))
    else:
        marks += [Line(c["predicted"], c["observed"], at, label=series[at].label) for at, c in enumerate(curves)]
    for at, points in enumerate(groups):
        if "lower" in points and len(series) == 1:
            marks.append(
                segments(points["predicted"], points["lower"], points["predicted"], points["upper"], "ink", True)
            )
        if points:
            known = np.isfinite(points["observed"])
            marks.append(
                Points(points["predicted"][known], points["observed"][known], "ink" if len(series) == 1 else at)
            )
    return Panel(x, y, tuple(marks), _SQUARE, title)


def roc_panel(tables: Tables, series: Sequence[Series], title: Text = "") -> Panel:
    x, y = (linear_axis(0, 1, name, margin=0.005) for name in (msg("1 − specificity"), msg("Sensitivity")))
    marks: list[Mark] = [Line([0, 1], [0, 1], "muted", True, True)]
    for at, each in enumerate(series):
        curve = tables[f"roc{each.suffix}"].columns
        marks.append(
            Line(np.append(0, curve["false_positive"]), np.append(0, curve["sensitivity"]), at, label=each.label)
        )
    return Panel(x, y, tuple(marks), _SQUARE, title)


def decision_panel(tables: Tables, series: Sequence[Series], title: Text = "") -> Panel:
    curves = [tables[f"decision_curve{each.suffix}"].columns for each in series]
    first, top = curves[0], _span(*(curve[name] for curve in curves for name in ("all", "model")))[1] or 1
    x = share_axis(0, first["threshold"][-1], msg("Risk threshold"), margin=0)
    y = linear_axis(-0.2 * top, 1.05 * top, msg("Net benefit"), margin=0)
    marks: list[Mark] = [
        Line(first["threshold"], first["all"], "muted", thin=True, label=msg("Treat all")),
        Line([x.low, x.high], [0, 0], "ink", True, True, msg("Treat none")),
    ]
    if len(series) == 1:
        corrected = "apparent" in first
        marks += [Line(first["threshold"], first["apparent"], 1, thin=True, label=msg("Apparent"))] if corrected else []
        marks.append(Line(first["threshold"], first["model"], label=msg("Corrected") if corrected else msg("Model")))
    else:
        marks += [Line(c["threshold"], c["model"], at, label=series[at].label) for at, c in enumerate(curves)]
    return Panel(x, y, tuple(marks), _SMALL, title)


def over_time_panel(tables: Tables, series: Sequence[Series], measure: str, outcome: Outcome) -> Panel:
    curves = [tables[f"over_time{each.suffix}"].columns for each in series]
    ends = ("", "_lower", "_upper")[: 3 if len(series) == 1 else 1]
    low, high = _span(np.array([0.5]), *(curve[measure + end] for curve in curves for end in ends))
    x = linear_axis(0, curves[0]["time"][-1], with_unit(str(msg("Time")), outcome.unit))
    y = linear_axis(
        low, min(high + 0.02, 1), msg("Uno's C") if measure == "c" else msg("Time-dependent AUC"), margin=0.04
    )
    marks: list[Mark] = [rule(x, y, at_y=0.5)]
    if len(series) == 1:
        marks.append(Band(curves[0]["time"], curves[0][f"{measure}_lower"], curves[0][f"{measure}_upper"]))
    marks += [Line(curve["time"], curve[measure], at, label=series[at].label) for at, curve in enumerate(curves)]
    return Panel(x, y, tuple(marks), _SMALL)


def landmark_panel(tables: Tables, series: Sequence[Series], measure: str, outcome: Outcome) -> Panel:
    curves = [tables[f"landmarks{each.suffix}"].columns for each in series]
    ends = [[curve[measure + end] for end in ("_lower", "_upper", "")] for curve in curves]
    x, y = (
        landmark_axis(outcome, curves[0]["landmark"]),
        linear_axis(*_span(*(a for own in ends for a in own)), measure_name(measure, "cox")),
    )
    marks: list[Mark] = [Band(curves[at]["landmark"], own[0], own[1], at) for at, own in enumerate(ends)]
    marks += [Line(curves[at]["landmark"], own[2], at, label=series[at].label) for at, own in enumerate(ends)]
    return Panel(x, y, tuple(marks), 66)


def measure_forest(
    rows: Sequence[ForestRow], label: Text, ideal: float | None, style: f.Format, totals: int = 0
) -> Panel:
    """The last `totals` rows sum up the others."""
    estimate, lower, upper = np.array([(row.estimate, row.lower, row.upper) for row in rows]).T
    (low, high), (least, most) = _span(estimate, lower, upper), _span(estimate)
    reach = max(most - least, 3 * float(np.median(np.nan_to_num(upper - lower))))
    low, high = _span(np.array([max(low, least - reach), min(high, most + reach), np.nan if ideal is None else ideal]))
    x, height = linear_axis(low, high, label, margin=0.05, most=5), np.arange(len(rows), 0, -1.0)
    names = (shortened(row.label, 24) if isinstance(row.label, str) else row.label for row in rows)
    y = Axis(0.4, len(rows) + 0.6, ticks=tuple(zip(height, names, strict=True)), line=False)
    own, known = np.arange(len(rows)) < len(rows) - totals, np.isfinite(estimate)
    marks: list[Mark] = [] if ideal is None else [rule(x, y, at_x=ideal)]
    marks += [segments(lower[at], height[at], upper[at], height[at], c) for c, at in enumerate((own, ~own)) if at.any()]
    marks.append(Points(estimate[own & known], height[own & known], 0, "square"))
    marks.append(Points(estimate[~own & known], height[~own & known], 1, "diamond", 6))
    texts = (
        f.limits(r.lower, r.upper, style) if np.isnan(r.estimate) else f.interval(r.estimate, r.lower, r.upper, style)
        for r in rows
    )
    return with_arrows(Panel(x, y, tuple(marks), 14 + 5.6 * len(rows), right=tuple(zip(height, texts, strict=True))))
