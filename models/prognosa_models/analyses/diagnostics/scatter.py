"""Residuals with a smoother and a straight line: the numbers to keep, and their panel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.figures import Axis, Band, Figure, Line, Panel, Points
from prognosa_models.messages import Text, msg
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices, evenly
from prognosa_models.stats.inference import Z_95
from prognosa_models.stats.smoothing import SPAN, local_linear

MOST_POINTS = 1500
_PLACES = 41
# The axis follows the points for at most this many times the height of the curves, above and below them.
_PER_PAGE = 8
_REACH = 1.5


def scatter_tables(
    id: str,
    x: Floats,
    y: Floats,
    weight: Floats,
    cluster: Indices | None,
    line: tuple[float, float],
    limits: tuple[float, float],
    progress: Progress,
) -> dict[str, Numbers]:
    """`line` is an intercept and a slope, and `limits` the range of x to show. All rows count for the smoother."""
    shown = np.flatnonzero((x >= limits[0]) & (x <= limits[1]))
    shown = shown[np.lexsort((y[shown], x[shown]))]
    values = x[shown]
    # Evenly along the axis, and evenly through the patients, among whom a skewed variable's curve bends most.
    even = np.searchsorted(values, np.linspace(values[0], values[-1], _PLACES))
    places = np.unique(np.append(values[even], values[evenly(len(values), _PLACES)]))
    # Where many rows share one value, the window must reach well past them.
    span = max(SPAN, (1 + np.unique(x, return_counts=True)[1].max() / len(x)) / 2)
    estimate, se = local_linear(x, y, places, span, weight, cluster, progress)
    drawn = shown[evenly(len(shown), MOST_POINTS)]
    return {
        f"residuals:{id}": Numbers.of(value=x[drawn], residual=y[drawn]),
        f"smoother:{id}": Numbers.of(
            value=places,
            estimate=estimate,
            lower=estimate - Z_95 * se,
            upper=estimate + Z_95 * se,
            line=line[0] + line[1] * places,
        ),
    }


def scatter_panel(
    tables: Mapping[str, Numbers], id: str, x: Axis, label: Text, title: Text, line_name: Text, factor: float = 1
) -> Panel:
    """`factor` multiplies all heights."""
    points, curve = tables[f"residuals:{id}"].columns, tables[f"smoother:{id}"].columns
    residuals = factor * points["residual"]
    estimate, lower, upper, line = (factor * curve[name] for name in ("estimate", "lower", "upper", "line"))
    # The band flares where patients are few, so only its usual width has a say.
    widths = (upper - lower)[np.isfinite(lower)]
    margin = np.median(widths) if len(widths) else 0
    low, high = min(estimate.min(), line.min()) - margin, max(estimate.max(), line.max()) + margin
    least, greatest = np.quantile(residuals, [0.01, 0.99])
    reach = _REACH * (high - low)
    near = residuals[(residuals >= max(least, low - reach)) & (residuals <= min(greatest, high + reach))]
    y = linear_axis(near.min(initial=low), near.max(initial=high), label, margin=0.04)
    inside = (residuals >= y.low) & (residuals <= y.high)
    marks = (
        Points(points["value"][inside], residuals[inside], "muted", size=2.4 if len(residuals) < 150 else 1.5),
        Band(curve["value"], lower, upper),
        Line(curve["value"], line, 1, dashed=True, label=line_name),
        Line(curve["value"], estimate, label=msg("Smoother (95% CI)")),
    )
    panel = Panel(x, y, marks, 64, title)
    # With half the ticks, two stand side by side in one column of a journal.
    return replace(panel, compact=replace(panel, x=replace(x, ticks=x.ticks[:: 1 + (len(x.ticks) > 3)])))


def scatter_figures(id: str, title: Text, panels: Sequence[Panel], notes: Sequence[Text]) -> list[Figure]:
    """As many as it takes for each to fit a page."""
    about = msg(
        "The smoother is local-linear and uses every residual; its band is approximate. At most {count} points are "
        "drawn, and none beyond the axes.",
        count=MOST_POINTS,
    )
    panels = [replace(panel, height=54) if len(panels) > 4 else panel for panel in panels]
    pages = [tuple(panels[at : at + _PER_PAGE]) for at in range(0, len(panels), _PER_PAGE)]
    return [
        Figure(
            f"{id}:{number}" if number > 1 else id,
            msg("{title}, part {number}", title=title, number=number) if len(pages) > 1 else title,
            own,
            min(len(panels), 2),
            (*notes, about),
            len(panels) == 1,
        )
        for number, own in enumerate(pages, 1)
    ]
