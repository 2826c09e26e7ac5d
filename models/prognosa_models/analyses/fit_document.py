"""The fit as the user reads it: a few sentences, then effects, tests and details."""

from collections.abc import Iterator

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.effect_views import RATIO_AXIS, comparison, curve_panel, test_line
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.document.plots import ForestRow, forest, shortened
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options
from prognosa_models.stats.cox import Ties

FEW_EVENTS_PER_PARAMETER = 10
_HIGH_INFLATION = 20
_LEVEL = 0.05


class FitFacts(Options):
    outcome: Outcome
    terms: tuple[FixedTerm, ...]
    ties: Ties
    roles: dict[str, str]

    @property
    def robust(self) -> bool:
        return "cluster" in self.roles or "weights" in self.roles


def fit_document(result: Result[FitFacts]) -> Document:
    blocks: list[Block] = [
        *_reading(result),
        Heading(msg("Effects")),
        *_effects(result),
        Heading(msg("Tests and fit")),
        _tests(result),
        _summary(result),
        _proportional_hazards(result),
        Heading(msg("Details")),
        *_details(result),
    ]
    return Document(msg("Cox model for {event}", event=result.facts.outcome.name), tuple(blocks))


def _reading(result: Result[FitFacts]) -> Iterator[Paragraph]:
    summary, terms = result.tables["summary"], result.facts.terms
    n, events, parameters, dropped = (int(summary[row]["value"]) for row in ("n", "events", "parameters", "dropped"))
    c = summary["c"]
    yield Paragraph(
        msg(
            "The model uses {n} of the {total} rows, with {events}. Its C statistic is {c}, where 0.5 is chance and 1 "
            "is perfect ranking. That flatters it, because it is measured on the rows it was fitted to: validate it "
            "next.",
            n=n,
            total=n + dropped,
            events=plural("{n} event", "{n} events", events),
            c=f.interval(c["value"], c["lower"], c["upper"], f.three),
        )
    )

    def titles(table: str, column: str, below: float = -1, above: float = float("inf")) -> list[str]:
        rows = zip(terms, result.tables[table].rows(), strict=False)
        return [term.title for term, row in rows if column in row and (row[column] < below or row[column] > above)]

    if associated := titles("tests", "p", _LEVEL):
        yield Paragraph(msg("Associated with the event, given the others (P < 0.05): {names}.", names=associated))
    if curved := titles("tests", "nonlinear_p", _LEVEL):
        yield Paragraph(msg("Evidence of a non-linear effect (P < 0.05): {names}.", names=curved))
    if dropped:
        text = msg(
            "{rows} ({share}) had a missing value and could not be used. This biases the model if they differ "
            "from the rest.",
            rows=plural("{n} row", "{n} rows", dropped),
            share=f.percent(dropped / (n + dropped)),
        )
        yield Paragraph(text, "warning" if dropped > 0.05 * (n + dropped) else "plain")
    if events < FEW_EVENTS_PER_PARAMETER * parameters:
        text = msg(
            "With only {ratio} events per parameter the model is likely to be overfitted. Use fewer predictors "
            "or knots.",
            ratio=f.one(events / parameters),
        )
        yield Paragraph(text, "warning")
    if related := titles("tests", "variance_inflation", above=_HIGH_INFLATION):
        text = msg(
            "These predictors are so closely related that their separate effects are unstable: {names}.", names=related
        )
        yield Paragraph(text, "warning")
    if varying := titles("proportional_hazards", "p", _LEVEL):
        text = msg(
            "The effect may change over time (proportional-hazards test, P < 0.05) for: {names}. Read those hazard "
            "ratios as averages over follow-up.",
            names=varying,
        )
        yield Paragraph(text, "warning")


def _effects(result: Result[FitFacts]) -> Iterator[Block]:
    terms, rows = result.facts.terms, result.tables["hazard_ratios"].rows()
    cells, lines, previous = [], [], None
    for row in rows:
        term = terms[int(row["term"]) - 1]
        compared, ratio = comparison(term, row["value"]), (row["estimate"], row["lower"], row["upper"])
        cells.append(
            [term.title if term is not previous else "", compared, f.interval(*ratio, f.ratio), f.p_value(row["p"])]
        )
        lines.append(ForestRow(msg("{name}: {detail}", name=shortened(term.title, 24), detail=compared), *ratio))
        previous = term
    adjusted = [msg("Each ratio is adjusted for the other predictors.")] * (len(terms) > 1)
    between = msg("A spline has no single ratio: its quartiles are compared with its reference value.")
    splines = [(term, tests) for term, tests in zip(terms, result.tables["tests"].rows(), strict=True) if term.knots]
    title = msg("Hazard ratios for {event}", event=result.facts.outcome.name)
    headings = (msg("Predictor"), msg("Comparison"), RATIO_AXIS, msg("P value"))
    yield Table.of(
        "hazard_ratios", title, headings, cells, 2, [*adjusted, *[between] * bool(splines), *_methods(result)]
    )
    if splines:
        panels = tuple(
            curve_panel(
                term,
                result.tables[f"curve:{term.variable}"].columns,
                result.tables[f"histogram:{term.variable}"].columns,
                test_line(tests["p"], tests["nonlinear_p"]),
            )
            for term, tests in splines
        )
        note = msg(
            "The band is the 95% confidence interval, dots are knots and the diamond is the reference value. Bars show "
            "where the patients are. The extreme 1% at each end is not drawn."
        )
        title_of_curves = msg("Spline curves for {event}", event=result.facts.outcome.name)
        yield Figure("splines", title_of_curves, panels, min(len(panels), 2), (note,), len(panels) == 1)
    yield Figure("forest", title, (forest(lines, RATIO_AXIS),))


def _methods(result: Result[FitFacts]) -> Iterator[Text]:
    roles = result.facts.roles
    yield msg("Tied times by {method}'s method.", method=result.facts.ties.capitalize())
    if "strata" in roles:
        yield msg("Stratified by {name}.", name=roles["strata"])
    if "entry" in roles:
        yield msg("Patients enter the risk set after {name}.", name=roles["entry"])
    if "offset" in roles:
        yield msg("{name} is an offset.", name=roles["offset"])
    if "weights" in roles:
        yield msg("Weighted by {name}, scaled to a mean of 1, with robust standard errors.", name=roles["weights"])
    if "cluster" in roles:
        yield msg("Standard errors are robust to clustering by {name}.", name=roles["cluster"])


def _tests(result: Result[FitFacts]) -> Table:
    curved = any(term.knots for term in result.facts.terms)
    cells = []
    for term, row in zip(result.facts.terms, result.tables["tests"].rows(), strict=True):
        cells.append([term.title, f.two(row["chi2"]), f.count(row["df"]), f.p_value(row["p"])])
        if term.knots:
            cells[-1] += [f.two(row["nonlinear_chi2"]), f.count(row["nonlinear_df"]), f.p_value(row["nonlinear_p"])]
        elif curved:
            cells[-1] += [""] * 3
    headings: list[Text] = [msg("Predictor"), msg("Overall χ²"), msg("df"), msg("P value")]
    headings += [msg("Non-linear χ²"), msg("df"), msg("P value")] * curved
    return Table.of("tests", msg("Wald tests of each predictor"), headings, cells)


def _summary(result: Result[FitFacts]) -> Table:
    summary = result.tables["summary"]

    def value(row: str) -> float:
        return summary[row]["value"]

    def with_limits(row: str) -> Text:
        return f.interval(value(row), summary[row]["lower"], summary[row]["upper"], f.three)

    # The likelihood ratio assumes independent, unweighted rows.
    test, name = ("wald", msg("Robust Wald χ²")) if result.facts.robust else ("lr", msg("Likelihood-ratio χ²"))
    rows: list[tuple[Text, Text]] = [
        (msg("Rows used"), f.count(value("n"))),
        (msg("Rows dropped for missing values"), f.count(value("dropped"))),
        (msg("Events"), f.count(value("events"))),
        (msg("Censored"), f.count(value("censored"))),
        (msg("Parameters"), f.count(value("parameters"))),
        (msg("C statistic (95% CI)"), with_limits("c")),
        (msg("Somers' Dxy (95% CI)"), with_limits("dxy")),
        (msg("Nagelkerke R²"), f.three(value("nagelkerke_r2"))),
        (name, msg("{value} (P {p})", value=f.two(value(f"{test}_chi2")), p=f.p_statement(value(f"{test}_p")))),
        (msg("Log partial likelihood"), f.two(value("log_likelihood"))),
        ("AIC", f.two(value("aic"))),
    ]
    note = msg("C is Harrell's, over all follow-up. These are apparent values, not corrected for overfitting.")
    return Table.of("summary", msg("Model summary"), (msg("Measure"), msg("Value")), rows, notes=[note])


def _proportional_hazards(result: Result[FitFacts]) -> Table:
    names: list[Text] = [*(term.title for term in result.facts.terms), msg("All together")]
    rows = zip(names, result.tables["proportional_hazards"].rows(), strict=True)
    notes = [
        msg("Score tests on the Kaplan-Meier time scale. A small P value suggests that the effect changes over time.")
    ]
    notes += [msg("These tests do not allow for weights or clusters, so they are approximate.")] * result.facts.robust
    return Table.of(
        "proportional_hazards",
        msg("Tests of proportional hazards"),
        (msg("Predictor"), "χ²", msg("df"), msg("P value")),
        ((name, f.two(row["chi2"]), f.count(row["df"]), f.p_value(row["p"])) for name, row in rows),
        notes=notes,
    )


def _details(result: Result[FitFacts]) -> Iterator[Table]:
    coefficients, missing = result.tables["coefficients"], result.tables["missing"]
    splines = [term for term in result.facts.terms if term.knots]
    basis = msg("Names with primes are a spline's non-linear columns, which have no meaning one by one.")
    yield Table.of(
        "coefficients",
        msg("Coefficients"),
        (msg("Column"), msg("Coefficient"), msg("Standard error"), "z", msg("P value")),
        (
            (name, f.significant(row["estimate"]), f.significant(row["se"]), f.two(row["z"]), f.p_value(row["p"]))
            for name, row in zip(coefficients.ids or (), coefficients.rows(), strict=True)
        ),
        notes=[basis] * bool(splines),
    )
    if splines:
        rows = ((term.title, ", ".join(map(f.plain, term.knots)), f.plain(term.reference)) for term in splines)
        yield Table.of("knots", msg("Knots"), (msg("Predictor"), msg("Knots"), msg("Reference value")), rows, 2)
    if len(missing):
        counts = zip(missing.ids or (), map(f.count, missing.columns["rows"]), strict=True)
        yield Table.of("missing", msg("Missing values"), (msg("Variable"), msg("Rows")), counts)
