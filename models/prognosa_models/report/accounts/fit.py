"""What a fitted model found."""

from collections.abc import Iterator
from typing import Any

from prognosa_models.analyses import effect_views as views
from prognosa_models.analyses.base import Result
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.fit.choices import removed
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, Text, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.report.accounts.phrases import events, patients, with_ci, with_p
from prognosa_models.report.sentences import Sentence, account_of, finding, method
from prognosa_models.stats.inference import LEVEL


@account_of(Fit)
def _fit(_options: Fit, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, tables, summary = result.facts, result.tables, result.tables["summary"].values()
    design, effects = facts.dynamic.design if facts.dynamic else facts.design, views.EFFECT_TABLES[facts.outcome.kind]
    sizes = {
        "patients": patients(summary["n"]),
        "parameters": plural("{n} parameter", "{n} parameters", int(summary["parameters"])),
    }
    if facts.outcome.kind == "linear":
        text = msg("The model had {parameters}, and was fitted to {patients}.", **sizes)
    else:
        count = events(summary["patients_with_event" if facts.dynamic else "events"])
        text = msg("The model had {parameters}, and was fitted to {patients} with {events}.", **sizes, events=count)
    yield finding(text, "landmarks", items="21")
    if gone := removed(facts):
        yield finding(
            msg("Selection removed {names}.", names=Every(gone)), "elimination", "kept", "path", "cross_validation"
        )
    yield finding(
        msg("We estimated the effect of each predictor, given the others.")
        if len(design.terms) > 1
        else msg("We estimated the effect of the one predictor, unadjusted for any other."),
        effects,
        "forest",
        "by_landmark",
        "over_time",
        "coefficients",
    )
    if facts.outcome.competing:
        others = summary["patients_with_competing" if facts.dynamic else "competing"]
        yield finding(
            msg("The competing event occurred in {patients}.", patients=patients(others)),
            "competing_hazard_ratios",
            items="21",
        )
    if "imputed" in tables:
        yield finding(msg("We compared the imputed values with the observed ones."), "imputed")
    if "complete_cases" in tables:
        complete = patients(summary["n"] - summary["imputed"])
        yield finding(
            msg("The model was also fitted to the {patients} with every value.", patients=complete), "complete_cases"
        )
    if facts.recipe.shrinkage:
        text = msg(
            "The effects are those of the shrunken coefficients (factor {factor}).",
            factor=f.three(summary["shrinkage"]),
        )
        yield finding(text)
    if tests := tables.get("tests"):
        yield method("checks", msg("Each predictor was tested as a whole by a Wald test."))
        found = [*zip(design.blocks, tests.rows(), strict=True)]

        def below(column: str, terms: bool = True) -> Every:
            own = (
                found[: len(design.terms)] if terms else [each for each in found[len(design.terms) :] if each[0].terms]
            )
            return Every(with_p(block.title, row[column]) for block, row in own if row.get(column, 1) < LEVEL)

        if associated := below("p"):
            yield finding(msg("The outcome was associated with {names}.", names=associated), "tests")
        else:
            yield finding(msg("No predictor had a P value below 0.05."), "tests")
        if any(term.knots for term in design.terms):
            yield method("checks", msg("Non-linearity was tested by a Wald test of a spline's non-linear columns."))
            curved = below("nonlinear_p")
            yield finding(
                msg("There was evidence of a non-linear effect for {names}.", names=curved)
                if curved
                else msg("There was no clear evidence of a non-linear effect."),
                "splines",
            )
        if products := below("p", terms=False):
            yield finding(msg("There was evidence of an interaction for {names}.", names=products))
        if facts.recipe.method == "backward" or "forms" in tables:
            yield finding(msg("These P values and intervals do not allow for the choices made from the same data."))
    if "c" in summary:
        c = tables["summary"]["c"]
        value = with_ci(c["value"], c["lower"], c["upper"])
        yield finding(_apparent(facts.outcome, value, bool(facts.dynamic)), "summary")
        if "imputed" in tables:
            yield finding(msg("That is the mean over the imputed data sets."))
    elif "r2" in summary:
        yield finding(msg("The apparent R² was {value}.", value=f.three(summary["r2"])), "summary")
    if "proportional_hazards" in tables:
        yield from proportional_hazards(result)
    elif facts.outcome.subdistribution:
        yield method("checks", msg("Proportionality was not tested for the Fine-Gray model."))


def _apparent(outcome: Outcome, value: Text, dynamic: bool) -> Text:
    """Validation has another: that of the absolute risk, up to its horizon."""
    if outcome.kind != "cox" or dynamic:
        return msg("The apparent C statistic was {value}.", value=value)
    if outcome.cause_specific:
        return msg(
            "With the competing event taken as censoring, the apparent C statistic of the event's own hazard was "
            "{value} over all follow-up.",
            value=value,
        )
    return msg("The apparent C statistic was {value} over all follow-up.", value=value)


def proportional_hazards(result: Result[Any], *shows: str) -> Iterator[Sentence]:
    text = msg("Proportional hazards were checked by score tests on the Kaplan-Meier time scale.")
    if result.facts.outcome.cause_specific:
        text = msg(
            "Proportionality of the event's cause-specific hazard, but not of the competing event's, was checked by "
            "score tests on the Kaplan-Meier time scale."
        )
    yield method("checks", text, "grambsch")
    if "imputed" in result.tables:
        yield method("checks", msg("Score tests were pooled over the imputations by the D2 statistic."))
    *tests, whole = result.tables["proportional_hazards"].rows()
    failing = Every(
        with_p(b.title, t["p"]) for b, t in zip(result.facts.design.blocks, tests, strict=True) if t["p"] < LEVEL
    )
    yield finding(
        msg("In the global test of proportional hazards, P {p}.", p=f.p_statement(whole["p"])),
        "proportional_hazards",
        *shows,
    )
    if failing:
        yield finding(
            msg(
                "The assumption was in doubt for {names}, whose hazard ratios are averages over follow-up.",
                names=failing,
            )
        )
