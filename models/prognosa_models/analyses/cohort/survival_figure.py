"""Kaplan-Meier or Aalen-Johansen curves, above their numbers at risk."""

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.cohort.survival_facts import SurvivalFacts
from prognosa_models.document import formats as f
from prognosa_models.document.axes import share_axis
from prognosa_models.document.figures import Axis, Band, Figure, Label, Line, Mark, Panel, segments
from prognosa_models.document.plots import shortened
from prognosa_models.messages import Text, msg
from prognosa_models.stats.arrays import Floats


def survival_figure(result: Result[SurvivalFacts], title: Text) -> Figure:
    facts, at_risk = result.facts, result.tables["at_risk"].columns
    drawn = {id: name for id, name in facts.names.items() if id in at_risk}
    curves = {id: result.tables[f"curve:{id}"].columns for id in drawn}

    def shown(survival: Floats) -> Floats:
        return 1 - survival if facts.show == "risk" else survival

    top = 1.0
    if facts.show == "risk":
        keys = ("survival", "lower") if facts.bands else ("survival",)
        top = min(1.15 * max(1 - np.nanmin(curve[key]) for curve in curves.values() for key in keys), 1) or 1
    y = share_axis(0, top, facts.quantity)
    # The numbers at risk are centred on the ticks, so the first and the last need room on both sides.
    margin = facts.axis_end * (0.012 + 0.007 * len(f.count(max(at_risk[id].max() for id in drawn))))
    ticks = tuple((time, f.plain(time)) for time in at_risk["time"])
    label = msg("Time ({unit})", unit=facts.outcome.unit)
    x = Axis(-margin, max(1.01 * facts.axis_end, ticks[-1][0] + margin), label, ticks, style=f.plain)

    bands: list[Mark] = []
    lines: list[Mark] = []
    counts: list[Mark] = []
    for colour, (id, name) in enumerate(drawn.items()):
        time = np.repeat(curves[id]["time"], 2)[1:]
        survival, lower, upper = (shown(np.repeat(curves[id][key], 2)[:-1]) for key in ("survival", "lower", "upper"))
        bands += [Band(time, lower, upper, colour)] * facts.bands
        lines.append(Line(time, survival, colour, label=name if facts.levels else ""))
        if censored := result.tables.get(f"censored:{id}"):
            when, height = censored.columns["time"], shown(censored.columns["survival"])
            lines.append(segments(when, height - 0.014 * top, when, height + 0.014 * top, colour, thin=True))
        counts += [
            Label(t, -colour, f.count(n), colour=colour if facts.levels else "ink")
            for t, n in zip(at_risk["time"], at_risk[id], strict=True)
        ]

    notes: list[Text] = []
    notes += [msg("Bands are pointwise 95% confidence intervals.")] * facts.bands
    notes += [facts.method] * (facts.bands or bool(facts.outcome.competing))
    if any(result.tables.get(f"censored:{id}") for id in drawn):
        notes.append(msg("Upright marks show censoring."))
    elif f"censored:{next(iter(drawn))}" not in result.tables:
        notes.append(msg("Censored times are too many to mark."))
    if facts.delayed_entry:
        notes.append(msg("Patients count from their entry time, so each curve starts at its group's first entry."))
    tests = result.tables.get("log_rank") or result.tables.get("gray")
    if tests and (test := tests["test"])["df"]:
        p = f.p_statement(test["p"])
        # The corner that the curves leave empty, or the opposite one where a curve gets there early.
        early = min(c["survival"][c["time"] <= max(facts.axis_end / 4, c["time"][0])].min() for c in curves.values())
        right = bool(1 - early > 0.8 * top)
        across, up = (0.99 if right else 0.01) * facts.axis_end, 0.95 if (facts.show == "risk") != right else 0.06
        gray, found = bool(facts.outcome.competing), {"chi2": f.two(test["chi2"]), "df": int(test["df"]), "p": p}
        short = msg("Gray's P {p}", p=p) if gray else msg("Log-rank P {p}", p=p)
        lines.append(Label(across, up * top, short, (right, 0.5)))
        notes.append(
            msg("Gray's test: χ² = {chi2}, df = {df}, P {p}.", **found)
            if gray
            else msg("Log-rank test: χ² = {chi2}, df = {df}, P {p}.", **found)
        )

    names = tuple((-float(at), shortened(str(name), 26)) for at, name in enumerate(drawn.values()))
    table = Panel(
        Axis(x.low, x.high, line=False),
        Axis(0.5 - len(drawn), 1.5, ticks=names, line=False),
        (Label(x.low, 1, msg("Number at risk"), (0, 0.5)), *counts),
        3 + 5 * (len(drawn) + 1),
    )
    return Figure("kaplan_meier", title, (Panel(x, y, (*bands, *lines), 80), table), notes=tuple(notes))
