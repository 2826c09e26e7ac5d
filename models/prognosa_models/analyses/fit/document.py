"""The fit as the user reads it: a few sentences, then effects, tests and details."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.fit.choices import choice_blocks
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.analyses.fit.imputed import imputation_blocks
from prognosa_models.analyses.fit.reading import BOTH_CAUSES, methods, reading
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Block, Document, Heading, Table, advice
from prognosa_models.document.figures import Figure, Panel
from prognosa_models.document.plots import ForestRow, effect_curve, forest, shortened, with_unit
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.outcome import Outcome


def fit_document(result: Result[FitFacts]) -> Document:
    choices, outcome = [*choice_blocks(result)], result.facts.outcome
    blocks: list[Block] = [
        *reading(result),
        Heading(msg("Effects")),
        *_effects(result),
        *(imputation_blocks(result, _labels(result)) if "imputed" in result.tables else ()),
        *[Heading(msg("What the data chose"))] * bool(choices),
        *choices,
        Heading(msg("Tests and fit")),
        *_tests(result),
        _summary(result),
        *proportional_hazards_table(result),
        Heading(msg("Details")),
        *_details(result),
    ]
    return Document(msg("{model} for {event}", model=views.model_name(outcome), event=outcome.name), tuple(blocks))


def compared(outcome: Outcome, design: Design, row: Mapping[str, float]) -> Text:
    """What one line of `effect_table` compares, and under which conditions."""
    parts = [views.comparison(design.terms[int(row["term"]) - 1], row["value"])]
    if np.isfinite(row["partner"]):
        parts.append(views.setting(design.terms[int(row["partner"]) - 1], row["partner_value"]))
    if np.isfinite(row["time"]):
        parts.append(msg("at {time}", time=outcome.duration(row["time"])))
    return msg("{names}", names=parts)


def _labels(result: Result[FitFacts]) -> list[list[Text]]:
    """Of each line of the table of effects."""
    outcome, design = result.facts.outcome, result.facts.design
    rows = result.tables[views.EFFECT_TABLES[outcome.kind]].rows()
    return [
        [
            design.terms[int(row["term"]) - 1].title * (not at or row["term"] != rows[at - 1]["term"]),
            compared(outcome, design, row),
        ]
        for at, row in enumerate(rows)
    ]


def effects_table(result: Result[FitFacts], id: str, title: Text, notes: Sequence[Text]) -> Table:
    outcome, errors = result.facts.outcome, "tests" in result.tables
    cells = (
        [*label, views.effect_text(outcome, row), *[f.p_value(row["p"])] * errors]
        for label, row in zip(_labels(result), result.tables[id].rows(), strict=True)
    )
    headings = (msg("Predictor"), msg("Comparison"), views.effect_heading(outcome, errors), *[msg("P value")] * errors)
    return Table.of(id, title, headings, cells, 2, notes)


def _effects(result: Result[FitFacts]) -> Iterator[Block]:
    outcome, design, lines = result.facts.outcome, result.facts.design, []
    id, heading = views.EFFECT_TABLES[outcome.kind], views.effect_heading(outcome, "tests" in result.tables)
    for row in result.tables[id].rows():
        name = shortened(design.terms[int(row["term"]) - 1].title, 36)
        label = msg("{name}: {detail}", name=name, detail=compared(outcome, design, row))
        lines.append(ForestRow(label, row["estimate"], row["lower"], row["upper"]))
    notes = [msg("Each effect is adjusted for the other predictors.")] * (len(design.terms) > 1)
    notes += [msg("A spline has no single effect: its quartiles are compared with its reference value.")] * any(
        t.knots for t in design.terms
    )
    title = msg("Effects on {event}", event=outcome.name)
    if result.facts.recipe.shrinkage:
        notes.append(
            msg("After shrinkage by {factor}.", factor=f.three(result.tables["summary"]["shrinkage"]["value"]))
        )
    yield effects_table(result, id, title, [*notes, *methods(result.facts)])
    if outcome.cause_specific:
        other = msg("Effects on the competing event, {event}", event=outcome.competitor)
        yield effects_table(result, "competing_hazard_ratios", other, [BOTH_CAUSES])
    yield from _spline_curves(result)
    yield from _time_curves(result)
    yield Figure("forest", title, (forest(lines, heading, views.is_ratio(outcome)),))


def _spline_curves(result: Result[FitFacts]) -> Iterator[Figure]:
    outcome, design, tables, panels = result.facts.outcome, result.facts.design, result.tables, []
    notes = [
        msg("The band is the 95% confidence interval.") if "tests" in tables else "",
        msg(
            "Dots are knots and the diamond is the reference value. Bars show where the patients are. The "
            "extreme 1% at each end is not drawn."
        ),
    ]
    for at, term in enumerate(design.terms):
        if term.knots:
            tests = tables["tests"].at(at) if "tests" in tables else {"p": np.nan, "nonlinear_p": np.nan}
            curve, bars = (tables[f"{name}:{term.variable}"].columns for name in ("curve", "histogram"))
            panels.append(
                views.curve_panel(outcome, term, curve, bars, views.test_line(tests["p"], tests["nonlinear_p"]))
            )
            held: list[Text] = [
                views.setting(design.terms[other], design.terms[other].typical) for other in design.partners(at)
            ]
            held += [msg("the median event time")] * (at in design.varying)
            notes += [msg("The curve of {name} is drawn for: {settings}.", name=term.title, settings=held)] * bool(held)
    if panels:
        title = msg("Spline curves for {event}", event=outcome.name)
        yield Figure("splines", title, tuple(panels), min(len(panels), 2), tuple(filter(None, notes)), len(panels) == 1)


def _time_curves(result: Result[FitFacts]) -> Iterator[Figure]:
    outcome, design, tables, panels = result.facts.outcome, result.facts.design, result.tables, {}
    for row in tables[views.EFFECT_TABLES[outcome.kind]].rows():
        term = design.terms[int(row["term"]) - 1]
        if (id := f"over_time:{views.comparison_id(term, row['value'])}") in tables:
            curve = tables[id].columns
            x = linear_axis(0, curve["value"][-1], with_unit(str(msg("Time")), outcome.unit))
            title = msg("{name}: {detail}", name=shortened(term.title, 24), detail=views.comparison(term, row["value"]))
            panels[id] = Panel(
                x,
                *effect_curve(curve, tables["event_times"].columns, x, views.effect_heading(outcome), True),
                title=title,
            )
    if panels:
        note = msg(
            "The axis is logarithmic, so the curve is that of the log hazard ratio. Bars show when the events happened."
        )
        yield Figure(
            "over_time",
            msg("Effects over time"),
            tuple(panels.values()),
            min(len(panels), 2),
            (note,),
            len(panels) == 1,
        )


def _tests(result: Result[FitFacts]) -> Iterator[Table]:
    if "tests" not in result.tables:
        return
    design, table = result.facts.design, result.tables["tests"]
    statistic, symbol = ("f", "F") if "f" in table.columns else ("chi2", "χ²")
    prefixes = ["", *["nonlinear_"] * ("nonlinear_p" in table.columns)]
    cells = []
    for block, row in zip(design.blocks, table.rows(), strict=True):
        cells.append([block.title])
        for prefix in prefixes:
            test = [f.two(row[prefix + statistic]), f.count(row[prefix + "df"]), f.p_value(row[prefix + "p"])]
            cells[-1] += test if np.isfinite(row[prefix + "df"]) else [""] * 3
    headings: list[Text] = [msg("Predictor"), msg("Overall {symbol}", symbol=symbol), msg("df"), msg("P value")]
    headings += [msg("Non-linear {symbol}", symbol=symbol), msg("df"), msg("P value")] * (len(prefixes) - 1)
    notes = [msg("A predictor's tests take in its interactions.")] * (len(design.blocks) > len(design.terms))
    notes += [
        msg(
            "For × time, the overall test asks whether the effect is constant, and the other whether it changes in "
            "a straight line."
        )
    ] * bool(design.varying)
    if result.facts.recipe.method == "firth":
        notes += [
            msg("Under separation Wald tests are unreliable."),
            advice(msg("Prefer the P values in the table of effects.")),
        ]
    notes += [msg("The tests are pooled over the imputations (D1).")] * ("imputed" in result.tables)
    yield Table.of("tests", msg("Wald tests of each predictor"), headings, cells, notes=notes)


def _summary(result: Result[FitFacts]) -> Table:
    summary, kind = result.tables["summary"], result.facts.outcome.kind
    lines: dict[str, tuple[Text, f.Format]] = {
        "n": (msg("Rows used"), f.count),
        "dropped": (msg("Rows dropped for missing values"), f.count),
        "imputed": (msg("Rows with an imputed value"), f.count),
        "events": (msg("Events"), f.count),
        "competing": (msg("Competing events"), f.count),
        "censored": (msg("Censored") if kind == "cox" else msg("No event"), f.count),
        "candidate_parameters": (msg("Candidate parameters"), f.count),
        "parameters": (msg("Parameters"), f.count),
        "c": (msg("C statistic (95% CI)"), f.three),
        "dxy": (msg("Somers' Dxy (95% CI)"), f.three),
        "nagelkerke_r2": (msg("Nagelkerke R²"), f.three),
        "r2": ("R²", f.three),
        "adjusted_r2": (msg("Adjusted R²"), f.three),
        "residual_sd": (msg("Residual standard deviation"), f.significant),
        "log_likelihood": (msg("Log partial likelihood") if kind == "cox" else msg("Log likelihood"), f.two),
        "aic": ("AIC", f.two),
    }
    present = set(summary.ids or ())
    if summary["candidate_parameters"]["value"] == summary["parameters"]["value"]:
        present.remove("candidate_parameters")
    rows: list[tuple[Text, Text]] = [
        (
            name,
            f.interval(summary[id]["value"], summary[id].get("lower", np.nan), summary[id].get("upper", np.nan), style),
        )
        for id, (name, style) in lines.items()
        if id in present
    ]
    # The likelihood ratio assumes independent, unweighted rows.
    test, name = (
        ("lr", msg("Likelihood-ratio χ²"))
        if kind != "linear" and "lr_p" in present and not result.facts.recipe.robust
        else ("wald", msg("Wald χ²"))
    )
    if f"{test}_p" in present:
        value, p = (summary[f"{test}_{part}"]["value"] for part in ("chi2", "p"))
        if "f" in result.tables["tests"].columns:
            name, value = msg("F test"), value / summary["parameters"]["value"]
        rows.append((name, msg("{value} (P {p})", value=f.two(value), p=f.p_statement(p))))
    notes = [msg("These are apparent values, not corrected for overfitting.")]
    if result.facts.outcome.subdistribution:
        notes.append(msg("C is Wolbers', over all follow-up: a patient with the competing event outlasts every event."))
    else:
        notes += [msg("C is Harrell's, over all follow-up.")] * (kind == "cox")
    notes += [msg("They are those of the event's own hazard. Validation judges the absolute risk.")] * (
        result.facts.outcome.cause_specific
    )
    notes += [msg("C and R² are means over the imputations.")] * ("imputed" in result.tables)
    notes += [msg("Each pair is ranked at the time of its event.")] * bool(result.facts.design.varying)
    return Table.of("summary", msg("Model summary"), (msg("Measure"), msg("Value")), rows, notes=notes)


def proportional_hazards_table(result: Result[FitFacts]) -> Iterator[Table]:
    if "proportional_hazards" not in result.tables:
        return
    names = [*(block.title for block in result.facts.design.blocks), msg("All together")]
    rows = zip(names, result.tables["proportional_hazards"].rows(), strict=True)
    notes = [
        msg("Score tests on the Kaplan-Meier time scale. A small P value suggests that the effect changes over time.")
    ]
    notes += [
        msg("These tests do not allow for weights or clusters, so they are approximate.")
    ] * result.facts.recipe.robust
    notes += [msg("The tests are pooled over the imputations (D2).")] * ("imputed" in result.tables)
    yield Table.of(
        "proportional_hazards",
        msg("Tests of proportional hazards"),
        (msg("Predictor"), "χ²", msg("df"), msg("P value")),
        ((name, f.two(row["chi2"]), f.count(row["df"]), f.p_value(row["p"])) for name, row in rows),
        notes=notes,
    )


def _details(result: Result[FitFacts]) -> Iterator[Table]:
    coefficients, missing, design = result.tables["coefficients"], result.tables["missing"], result.facts.design
    knots: list[list[Text]] = [
        [t.title, ", ".join(map(f.plain, t.knots)), f.plain(t.reference)] for t in design.terms if t.knots
    ]
    knots += [[msg("Time"), ", ".join(map(f.plain, design.time_knots)), ""]] * bool(design.varying)
    names: list[Text] = [*[msg("Intercept")] * (result.facts.outcome.kind != "cox"), *design.names]
    width, symbol = (5, "t" if "f" in result.tables["tests"].columns else "z") if "tests" in result.tables else (2, "")
    yield Table.of(
        "coefficients",
        msg("Coefficients"),
        (msg("Column"), msg("Coefficient"), msg("Standard error"), symbol, msg("P value"))[:width],
        (
            (name, f.significant(row["estimate"]), f.significant(row["se"]), f.two(row["z"]), f.p_value(row["p"]))[
                :width
            ]
            for name, row in zip(names, coefficients.rows(), strict=True)
        ),
        notes=[msg("Names with primes are a spline's non-linear columns, which have no meaning one by one.")]
        * bool(knots),
    )
    if knots:
        yield Table.of("knots", msg("Knots"), (msg("Predictor"), msg("Knots"), msg("Reference value")), knots, 2)
    if len(missing):
        counts = zip(missing.ids or (), map(f.count, missing.columns["rows"]), strict=True)
        yield Table.of("missing", msg("Missing values"), (msg("Variable"), msg("Rows")), counts)
