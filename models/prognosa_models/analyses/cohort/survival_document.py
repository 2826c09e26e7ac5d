"""How Kaplan-Meier and Aalen-Johansen results are worded and tabulated."""

import math
from collections.abc import Mapping

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.cohort.selection import OVERALL
from prognosa_models.analyses.cohort.survival_facts import SurvivalFacts
from prognosa_models.analyses.cohort.survival_figure import survival_figure
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.messages import Text, msg, plural
from prognosa_models.stats.inference import LEVEL

_MEDIAN, _FOLLOW_UP = ("median", "lower", "upper"), ("follow_up", "follow_up_lower", "follow_up_upper")
_FEW_AT_RISK = 10


def survival_document(result: Result[SurvivalFacts]) -> Document:
    facts = result.facts
    title = msg("{quantity}, by {group}", quantity=facts.quantity, group=facts.group) if facts.group else facts.quantity
    if facts.outcome.competing:
        name, reading, counts = facts.quantity, _competing_reading(result), _endings(result)
    else:
        name = msg("Kaplan-Meier curves for {event}", event=facts.outcome.name)
        reading, counts = _reading(result), _medians(result)
    blocks = (
        *reading,
        *_warnings(result),
        survival_figure(result, title),
        counts,
        _estimates(result),
        _follow_up(result),
    )
    return Document(name, blocks)


def _time(row: Mapping[str, float], keys: tuple[str, str, str]) -> Text:
    """A median and its limits, with as many decimals as suit the length of follow-up."""
    known = [row[key] for key in keys if row[key] > 0]
    places = max(2 - math.floor(math.log10(min(known))), 0) if known else 0
    places = max(places, int(any(value % 1 for value in known)))
    estimate, lower, upper = (
        msg("not reached") if math.isnan(row[key]) else f.decimals(row[key], places) for key in keys
    )
    if math.isnan(row[keys[1]]):
        return estimate
    return msg("{estimate} ({limits})", estimate=estimate, limits=msg("{lower} to {upper}", lower=lower, upper=upper))


def _reading(result: Result[SurvivalFacts]) -> list[Block]:
    facts, overall = result.facts, result.tables["groups"][OVERALL]
    outcome = facts.outcome
    text = msg(
        "The curves rest on {patients} and {events} ({event}). Median time to the event, in {unit}: {median}. "
        "Median follow-up: {follow_up}. Brackets hold 95% confidence intervals.",
        patients=plural("{n} patient", "{n} patients", int(overall["n"])),
        events=plural("{n} event", "{n} events", int(overall["events"])),
        event=outcome.name,
        unit=outcome.unit,
        median=_time(overall, _MEDIAN),
        follow_up=_time(overall, _FOLLOW_UP),
    )
    blocks: list[Block] = [Paragraph(text)]
    if "log_rank" in result.tables:
        p = result.tables["log_rank"]["test"]["p"]
        if math.isnan(p):
            text = msg("The log-rank test cannot be made: no event tells the groups apart while they are at risk.")
        elif p < LEVEL:
            text = msg(
                "The groups differ by more than chance would readily explain (log-rank P {p}). The comparison is not "
                "adjusted for other variables.",
                p=f.p_statement(p),
            )
        else:
            text = msg(
                "The log-rank test finds no clear difference between the groups (P {p}). That does not show that "
                "they are the same.",
                p=f.p_statement(p),
            )
        blocks.append(Paragraph(text))
    return blocks


def _competing_reading(result: Result[SurvivalFacts]) -> list[Block]:
    outcome, overall = result.facts.outcome, result.tables["groups"][OVERALL]
    text = msg(
        "The curves rest on {patients}, of whom {events} had the event ({event}) and {others} the competing event "
        "({competing}). Median follow-up, in {unit}: {follow_up}.",
        patients=plural("{n} patient", "{n} patients", int(overall["n"])),
        events=int(overall["events"]),
        event=outcome.name,
        others=int(overall["competing"]),
        competing=outcome.competitor,
        unit=outcome.unit,
        follow_up=_time(overall, _FOLLOW_UP),
    )
    if "gray" not in result.tables:
        return [Paragraph(text)]
    own, other = (f.p_statement(p) for p in result.tables["gray"].columns["p"])
    test = msg(
        "Gray's test of a difference between the groups, not adjusted for other variables: P {own} for the event, "
        "and P {other} for the competing event.",
        own=own,
        other=other,
    )
    return [Paragraph(text), Paragraph(test)]


def _warnings(result: Result[SurvivalFacts]) -> list[Block]:
    facts, warnings = result.facts, []
    if left_out := int(result.tables["summary"]["left_out"]["value"]):
        rows = plural("{n} row", "{n} rows", left_out)
        warnings.append(msg("Left out because a time, the event or the group is missing: {rows}.", rows=rows))
    if facts.interrupted:
        warnings.append(
            msg(
                "For a while nobody is at risk in a group, before later patients enter. Its curve cannot be trusted "
                "from then on. Consider starting follow-up later."
            )
        )
    if facts.other_endings:
        warnings.append(
            msg(
                "Several values count as censored. If one of them prevents the event, as death from another cause "
                "does, these curves overstate the risk."
            )
        )
    return [Paragraph(warning, "warning") for warning in warnings]


def _medians(result: Result[SurvivalFacts]) -> Table:
    facts, groups = result.facts, result.tables["groups"]
    rows = (
        [name, *(f.count(groups[id][key]) for key in ("n", "events", "censored")), _time(groups[id], _MEDIAN)]
        for id, name in facts.names.items()
    )
    headings = (facts.group or "", msg("Patients"), msg("Events"), msg("Censored"), msg("Median (95% CI)"))
    title = msg("Median time to {event} ({unit})", event=facts.outcome.name, unit=facts.outcome.unit)
    note = msg(
        "The median is the time at which survival falls to 50%, and its limits are where those of the curve do. "
        "“Not reached” means that this did not happen during follow-up."
    )
    return Table.of("medians", title, headings, rows, notes=(note, facts.method))


def _endings(result: Result[SurvivalFacts]) -> Table:
    facts, groups = result.facts, result.tables["groups"]
    counts = {
        "n": msg("Patients"),
        "events": msg("Events"),
        "competing": msg("Competing events"),
        "censored": msg("Censored"),
    }
    rows = ([name, *(f.count(groups[id][key]) for key in counts)] for id, name in facts.names.items())
    return Table.of("endings", msg("How follow-up ended"), (facts.group or "", *counts.values()), rows)


def _estimates(result: Result[SurvivalFacts]) -> Table:
    facts = result.facts
    keys = ("risk", "risk_lower", "risk_upper") if facts.show == "risk" else ("survival", "lower", "upper")
    rows: list[list[Text]] = []
    found = []
    for id, name in facts.names.items():
        for at, row in enumerate(result.tables[f"estimates:{id}"].rows()):
            causes = [row, *([result.tables[f"competing:{id}"].at(at)] if facts.outcome.competing else [])]
            texts = (
                msg("not estimable")
                if math.isnan(own["risk"])
                else f.interval(own[keys[0]], own[keys[1]], own[keys[2]], f.percent)
                for own in causes
            )
            rows.append(
                ["" if at else name, f.plain(row["time"]), f.count(row["at_risk"]), f.count(row["events"]), *texts]
            )
            found.append(row)
    notes = [facts.method]
    if any(math.isnan(row["survival"]) for row in found):
        notes.append(msg("Nothing is estimated for a time outside a group's follow-up."))
    if any(row["survival"] in (0, 1) for row in found):
        notes.append(msg("An estimate of 0% or 100% has no interval."))
    if any(row["at_risk"] < _FEW_AT_RISK and not math.isnan(row["survival"]) for row in found):
        notes.append(msg("Estimates with fewer than {count} at risk are unreliable.", count=_FEW_AT_RISK))
    time = msg("Time ({unit})", unit=facts.outcome.unit)
    estimate_heading = msg("Cumulative risk (95% CI)") if facts.show == "risk" else msg("Survival (95% CI)")
    own: list[Text] = (
        [msg("Incidence (95% CI)"), msg("Competing event (95% CI)")] if facts.outcome.competing else [estimate_heading]
    )
    headings = (facts.group or "", time, msg("At risk"), msg("Events so far"), *own)
    return Table.of("estimates", facts.quantity, headings, rows, notes=notes)


def _follow_up(result: Result[SurvivalFacts]) -> Table:
    facts, groups = result.facts, result.tables["groups"]
    rows = (
        [
            name,
            _time(groups[id], _FOLLOW_UP),
            f.plain(
                float(f"{groups[id]['longest']:.4g}") if groups[id]["longest"] < 1000 else round(groups[id]["longest"])
            ),
        ]
        for id, name in facts.names.items()
    )
    headings = (facts.group or "", msg("Median (95% CI)"), msg("Longest"))
    title = msg("Follow-up for {event} ({unit})", event=facts.outcome.name, unit=facts.outcome.unit)
    note = msg("By the reverse Kaplan-Meier method, in which events and censoring change places.")
    return Table.of("follow_up", title, headings, rows, notes=(note,))
