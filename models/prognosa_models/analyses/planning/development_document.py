"""The sample size for developing a model, as a document."""

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.planning.common import criteria_table, deciding, precision_figure, size_text
from prognosa_models.analyses.planning.development_options import DevelopmentOptions
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table
from prognosa_models.messages import Every, Text, msg, plural
from prognosa_models.stats.planning.development import MOST_FOR_MAPE

_AXES: dict[str, Text] = {
    "shrinkage": msg("Expected shrinkage factor"),
    "optimism": msg("Optimism in R²"),
    "overall_risk": msg("Margin of the overall risk"),
    "mape": msg("Mean prediction error"),
    "residual_sd": msg("Margin of the residual SD"),
    "mean": msg("Margin of the mean"),
}


def present_development(result: Result[DevelopmentOptions]) -> Document:
    options, tables, criteria = result.facts, result.tables, result.tables["criteria"]
    summary = tables["summary"].values()
    phrases: dict[str, Text] = {
        "shrinkage": msg("a shrinkage factor of at least {value}", value=options.shrinkage),
        "optimism": msg("optimism in R² of at most {value}", value=options.optimism),
        "overall_risk": msg("the overall risk to within ±{value}", value=options.risk_margin),
        "mape": msg("a mean prediction error of at most {value}", value=options.mape),
        "residual_sd": msg("the residual SD to within 10%"),
        "mean": msg("the mean outcome to within ±{value}", value=options.margin),
    }
    required, parameters = criteria["required"], plural("{n} parameter", "{n} parameters", options.parameters)
    blocks: list[Block] = [
        Paragraph(size_text(required), "answer"),
        Paragraph(
            msg(
                "are needed for {parameters}, in order to get {criterion}.",
                parameters=parameters,
                criterion=phrases[deciding(criteria)],
            )
        ),
    ]
    if options.patients:
        enough, count = options.patients >= required["n"], int(summary["affordable_parameters"])
        text = msg(
            "The {patients} available can afford {parameters}.",
            patients=plural("{n} patient", "{n} patients", options.patients),
            parameters=plural("{n} parameter", "{n} parameters", count),
        )
        blocks.append(Paragraph(text, "plain" if enough else "warning"))
    if options.outcome == "continuous":
        performance = msg("an adjusted R² of {r2}", r2=f.three(summary["r2"]))
    else:
        values = {name: f.three(summary[name]) for name in ("cox_snell_r2", "nagelkerke_r2", "greatest_r2")}
        performance = msg(
            "a Cox-Snell R² of {cox_snell_r2} (Nagelkerke {nagelkerke_r2}; the maximum is {greatest_r2})", **values
        )
    if options.c:
        performance = msg("a C statistic of {c}, which implies {r2}", c=options.c, r2=performance)
    blocks.append(Paragraph(msg("This assumes {performance}.", performance=performance)))
    if options.cox_snell_r2 and summary["nagelkerke_r2"] > 0.5:
        text = msg(
            "That would be an unusually strong model. If the R² is Nagelkerke's, choose that: many more patients are "
            "needed."
        )
        blocks.append(Paragraph(text, "warning"))
    if options.outcome == "binary" and options.parameters > MOST_FOR_MAPE:
        blocks.append(
            Paragraph(
                msg("The criterion for the prediction error is not known beyond 30 parameters, and is left out."),
                "muted",
            )
        )
    blocks.append(criteria_table(tables, _AXES, msg("Target"), msg("Rule of thumb: 20 events a parameter")))
    precision = tables["precision"]
    sizes = {"required": required["n"], "available": options.patients or np.nan}
    columns = [name for name, n in sizes.items() if np.isfinite(n)]
    rows = ([_AXES[id], *(f.significant(precision[id][c], 3) for c in columns)] for id in precision.ids or ())
    headings: tuple[Text, ...] = ("", *(plural("{n} patient", "{n} patients", int(sizes[name])) for name in columns))
    blocks.append(Table.of("precision", msg("What to expect"), headings, rows))
    blocks.append(precision_figure(tables, _AXES, options.patients))
    if options.outcome == "continuous":
        setting = msg("an outcome with mean {mean} and SD {sd}", mean=options.mean, sd=options.sd)
    elif options.outcome == "binary":
        setting = msg("a prevalence of {share}", share=f.percent(options.events))
    else:
        setting = msg(
            "an event rate of {rate}, a mean follow-up of {follow_up} and a horizon of {horizon}",
            rate=options.event_rate,
            follow_up=options.mean_follow_up,
            horizon=options.horizon,
        )
    protocol = msg(
        "The sample size follows Riley et al. (BMJ 2020;368:m441). We assumed {parameters} among the candidate "
        "predictors, {setting}, and {performance}. We aimed for {criteria}. This needs at least {size}.",
        parameters=parameters,
        setting=setting,
        performance=performance,
        criteria=Every(phrases[id] for id in (criteria.ids or ())[:-1]),
        size=size_text(required),
    )
    blocks += [Heading(msg("For the protocol")), Paragraph(protocol, "quote")]
    return Document(msg("Sample size for developing a model"), tuple(blocks))
