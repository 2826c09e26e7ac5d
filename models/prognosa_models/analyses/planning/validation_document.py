"""The sample size for an external validation, as a document."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.planning.common import criteria_table, deciding, precision_figure, size_text
from prognosa_models.analyses.planning.validation_options import ValidationOptions
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis, share_axis
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table, advice
from prognosa_models.document.figures import Figure, Line, Panel, Rectangles
from prognosa_models.document.plots import bars
from prognosa_models.messages import Every, Text, msg, plural

_MEASURES: dict[str, Text] = {
    "calibration_slope": msg("Calibration slope"),
    "cox_slope": msg("Slope by a Cox model"),
    "oe": msg("Observed / expected"),
    "c": msg("C statistic"),
    "net_benefit": msg("Standardised net benefit"),
    "r2": "R²",
    "calibration_in_the_large": msg("Calibration-in-the-large"),
}
_IN_A_SENTENCE: dict[str, Text] = {
    "calibration_slope": msg("the calibration slope"),
    "oe": msg("observed / expected"),
    "c": "C",
    "net_benefit": msg("the standardised net benefit"),
    "r2": "R²",
    "calibration_in_the_large": msg("calibration-in-the-large"),
}
_SOURCES = {
    "continuous": "Archer et al. (Stat Med 2021;40:133)",
    "binary": "Riley et al. (Stat Med 2021;40:4230)",
    "survival": "Riley et al. (Stat Med 2022;41:1280)",
}


def present_validation(result: Result[ValidationOptions]) -> Document:
    options, tables, criteria, precision = (
        result.facts,
        result.tables,
        result.tables["criteria"],
        result.tables["precision"],
    )
    summary = found.values() if (found := tables.get("summary")) else {}
    measures = _MEASURES | (
        {"calibration_slope": msg("Slope of pseudo-values")} if options.outcome == "survival" else {}
    )
    names = measures | {"residual_variance": msg("Margin of the residual SD")}
    phrases: dict[str, Text] = {"residual_variance": msg("the residual SD to within 10%")}
    for id in _IN_A_SENTENCE.keys() & set(criteria.ids or ()):
        phrases[id] = msg(
            "an interval {width} wide for {measure}", measure=_IN_A_SENTENCE[id], width=criteria[id]["target"]
        )
    required = criteria["required"]
    blocks: list[Block] = [
        Paragraph(size_text(required), "answer"),
        Paragraph(msg("are needed, in order to get {criterion}.", criterion=phrases[deciding(criteria)])),
    ]
    if options.censoring:
        lost = f.percent(1 - np.exp(-options.censoring))
        text = msg(
            "At this rate, {share} of those who stay free of the event are censored before the horizon.", share=lost
        )
        blocks.append(Paragraph(text, "muted"))
    if options.patients:
        patients = plural("{n} patient", "{n} patients", options.patients)
        short = [
            _IN_A_SENTENCE.get(id, phrases[id])
            for id in (criteria.ids or ())[:-1]
            if criteria[id]["n"] > options.patients
        ]
        text = msg("The {patients} available fall short for {measures}.", patients=patients, measures=Every(short))
        blocks.append(
            Paragraph(text, "warning")
            if short
            else Paragraph(msg("The {patients} available meet every target.", patients=patients))
        )
    blocks.append(criteria_table(tables, names, msg("Interval width"), msg("Rule of thumb: 100 with and 100 without")))

    sizes = {"required": int(required["n"])} | ({"available": options.patients} if options.patients else {})
    rows = (
        [measures[id], f.three(precision[id]["value"]), *(f.significant(precision[id][size], 3) for size in sizes)]
        for id in precision.ids or ()
        if id in measures
    )
    headings = (msg("Measure"), msg("Expected"), *(plural("{n} patient", "{n} patients", n) for n in sizes.values()))
    notes = [
        msg(
            "Event and censoring times are taken to be exponential. The published criterion is the slope of "
            "pseudo-values."
        ),
        advice(msg("This program's validation reports the slope by a Cox model, which is more precise.")),
    ] * (options.outcome == "survival")
    blocks.append(Table.of("precision", msg("Expected widths of the 95% intervals"), headings, rows, notes=notes))
    drawn = {id: msg("{name}: width", name=name) for id, name in measures.items() if id != "cox_slope"}
    blocks.append(
        replace(
            precision_figure(tables, drawn, options.patients),
            title=msg("Width of each interval against the number of patients"),
        )
    )
    if "distribution" in tables:
        blocks.append(_distribution(tables["distribution"], summary))
    blocks += _curves(options, tables, summary)
    protocol = msg(
        "The sample size follows {source}, as set out in BMJ 2024;384:e074821. We assumed {setting}, and a "
        "calibration slope of {slope}. With 95% confidence, we aimed for {criteria}. This needs at least {size}.",
        source=_SOURCES[options.outcome],
        setting=[*_assumptions(options, summary)],
        slope=options.calibration_slope,
        criteria=Every(phrases[id] for id in (criteria.ids or ())[:-1]),
        size=size_text(required),
    )
    blocks += [Heading(msg("For the protocol")), Paragraph(protocol, "quote")]
    return Document(msg("Sample size for an external validation"), tuple(blocks))


def _assumptions(options: ValidationOptions, summary: Mapping[str, float]) -> Iterator[Text]:
    if options.outcome == "continuous":
        yield msg("an R² of {r2}, an outcome variance of {variance}", r2=options.r2, variance=options.variance)
        return
    risks = options.risks
    if options.outcome == "binary":
        yield msg("a prevalence of {share}", share=f.percent(options.overall))
    else:
        yield msg(
            "a risk of {share} by a horizon of {horizon}, censoring at a rate of {rate} per unit of time "
            "({lost} by the horizon)",
            share=f.percent(options.overall),
            horizon=options.horizon,
            rate=options.censoring_rate,
            lost=f.percent(1 - np.exp(-options.censoring)),
        )
    if options.c:
        yield msg("a C statistic of {c}", c=options.c)
    yield {
        "from_c": msg("risks spread as that C implies"),
        "normal_linear_predictor": msg("a normal linear predictor with SD {sd}", sd=risks.sd),
        "skewed_linear_predictor": msg(
            "a linear predictor with SD {sd} and skewness {skewness}", sd=risks.sd, skewness=risks.skewness
        ),
        "beta": msg("risks following a beta({a}, {b}) distribution", a=risks.a, b=risks.b),
        "royston_d": msg("risks spread as a Royston's D of {d} implies", d=risks.d),
        "model": msg("risks spread as in the model's development data"),
    }[risks.kind]
    if risks.mean is not None and options.outcome == "binary":
        yield msg("its mean being {mean}", mean=risks.mean)
    if threshold := options.decision.threshold:
        yield msg("a risk threshold of {share}", share=f.percent(threshold))
    if "sensitivity" in summary:
        yield msg(
            "sensitivity {sensitivity} and specificity {specificity} there",
            **{name: f.two(summary[name]) for name in ("sensitivity", "specificity")},
        )
    yield msg("observed / expected of {ratio}", ratio=options.oe)


def _distribution(table: Numbers, summary: Mapping[str, float]) -> Figure:
    spread = table.columns
    x = share_axis(0, spread["right"][-1], msg("Predicted risk"), margin=0)
    y = share_axis(0, spread["count"].max() * 1.05, msg("Share of the patients"), margin=0)
    note = msg(
        "These risks average {risk}, and imply a C of {c}.",
        risk=f.percent(summary["mean_risk"]),
        c=f.two(summary["implied_c"]),
    )
    return Figure(
        "distribution",
        msg("The assumed spread of the risks"),
        (Panel(x, y, (bars(spread, 0),), 50),),
        notes=(note, advice(msg("Compare them with the histogram in the model's paper."))),
        narrow=True,
    )


def _curves(options: ValidationOptions, tables: Mapping[str, Numbers], summary: Mapping[str, float]) -> Iterator[Block]:
    if "curves" not in tables:
        if options.curves:
            yield Paragraph(
                msg(
                    "No calibration curves are drawn: the study is too small to have one, or has over two million "
                    "patients."
                ),
                "muted",
            )
        return
    spread, usable, linear = tables["curve_spread"], int(summary["usable_curves"]), options.outcome == "continuous"
    across, up = (
        np.pad(values.reshape(usable, -1), ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        for values in tables["curves"].columns.values()
    )
    low, high = np.nanmin(across), np.nanmax(across)
    if linear:
        x = linear_axis(low, high, msg("Predicted, from the mean"), margin=0.1)
    else:
        x = share_axis(0, min(1.25 * high, 1), msg("Predicted risk"), margin=0.005)
    y, marked = (
        replace(x, label=msg("Observed, from the mean") if linear else msg("Observed risk")),
        spread.columns["predicted"],
    )
    marks = (
        Rectangles(marked[0], marked[-1], y.low, y.high),
        Line(across, up, 5, thin=True),
        Line([x.low, x.high], [x.low, x.high], "ink", dashed=True),
    )
    note = msg(
        "{count} simulated studies of {patients} each, seed {seed}. The range of decisions is shaded.",
        count=usable,
        patients=plural("{n} patient", "{n} patients", int(summary["simulated_patients"])),
        seed=str(options.seed),
    )
    failed = msg("{count} more had too few events for a curve.", count=options.curves - usable)
    yours = msg("Yours will give one such curve. If they scatter too widely in that range, you need more patients.")
    notes = (note, advice(yours), *[failed] * (usable < options.curves))
    yield Figure(
        "curves",
        msg("The calibration curves that such a study could give"),
        (Panel(x, y, marks, 88),),
        notes=notes,
        narrow=True,
    )
    style = f.measurement if linear else f.percent
    rows = (
        (
            style(0 if abs(row["predicted"]) < 1e-9 * np.ptp(marked) else row["predicted"]),
            f.limits(row["lower"], row["upper"], style),
            style(row["upper"] - row["lower"]),
            style(row["simulation_se"]),
        )
        for row in spread.rows()
    )
    headings = (msg("Predicted"), msg("95% of the curves"), msg("Width"), msg("Simulation error of a limit"))
    yield Table.of("curve_spread", msg("Their spread in the range of decisions"), headings, rows)
