"""The data, their preparation, the sample size and the description of the cohort."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from prognosa_models.analyses.base import Analysis, Result
from prognosa_models.analyses.cohort.baseline_table import BaselineTable
from prognosa_models.analyses.cohort.flow_chart import FlowChart
from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.cohort.missing_data import MissingData
from prognosa_models.analyses.cohort.odd_cells import decisions
from prognosa_models.analyses.planning.development import DevelopmentSize
from prognosa_models.analyses.planning.validation import ValidationSize
from prognosa_models.data.dataset import Dataset
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Message, Text, msg
from prognosa_models.report.accounts.phrases import events, patients, rows
from prognosa_models.report.sentences import Sentence, account_of, finding, method, reading

_SIZE_SOURCES = {"binary": "size_binary", "survival": "size_survival", "continuous": "archer"}


def derivation(step: Message) -> Message:
    if step.arguments.keys() == {"name", "unit", "start", "stops"}:
        return msg("We calculated {unit} from {start} to {stops} (“{name}”).", **step.arguments)
    return msg("We derived {step}.", step=step)


def preparation(name: str, data: Dataset) -> Iterator[Sentence]:
    first = data.history[0].rows_before if data.history else data.rows
    yield method("data", msg("The data set “{name}” had {rows}.", name=name, rows=rows(first)), items="5a")
    yield from (method("data", text, items="7") for column in data.columns.values() for text in decisions(column))
    for step in data.history:
        change = step.rows_before - step.rows_after
        if step.excludes:
            text = msg("We excluded {rows} ({reason}).", rows=rows(change), reason=step.description)
        elif change:
            text = msg("A further step gave {rows} ({step}).", rows=rows(step.rows_after), step=step.description)
        else:
            text = msg("{text}.", text=step.description) if step.kind == "join" else derivation(step.description)
        yield method("data", text, items="6b 7" if step.excludes else "7")
    if data.rows != first:
        yield method("data", msg("That left {rows}.", rows=rows(data.rows)))


@account_of(DevelopmentSize, ValidationSize)
def _size(options: Analysis, result: Result[Any], document: Document) -> Iterator[Sentence]:
    developing, required = isinstance(options, DevelopmentSize), result.tables["criteria"]["required"]
    # The protocol's first sentence names its sources, which a report cites by number.
    (protocol,) = reading(document, "quote")
    assumptions = re.split(r"(?<=[\d)])\. |。", str(protocol), maxsplit=1)[1].strip()
    if developing:
        yield method("size", msg("We calculated the sample size needed to develop the model."), "size", items="10")
    else:
        text = msg("We calculated the sample size needed for an external validation.")
        yield method("size", text, _SIZE_SOURCES[result.facts.outcome], "evaluation_3", items="10")
    yield method("size", assumptions)
    size: Text = patients(required["n"])
    if np.isfinite(required.get("events", np.nan)):
        size = msg("{name} ({unit})", name=size, unit=events(required["events"]))
    yield finding(msg("The most demanding criterion called for {size}.", size=size), "criteria", items="10")


@account_of(FlowChart)
def _flow(_options: FlowChart, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    counts = result.tables["summary"].values()
    text = msg(
        "We started from {first}, and the cohort had {last}.", first=rows(counts["source"]), last=rows(counts["cohort"])
    )
    yield finding(text, "flow_chart", items="20a")
    if "analysed" in counts:
        yield finding(msg("The model used {rows}.", rows=rows(counts["analysed"])), items="21")


@account_of(MissingData)
def _missing(_options: MissingData, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    counts = result.tables["summary"].values()
    text = msg(
        "Of {rows}, {count} ({share}) lacked a value of at least one of the variables examined.",
        rows=rows(counts["rows"]),
        count=int(counts["incomplete"]),
        share=f.percent(counts["incomplete"] / counts["rows"]),
    )
    yield finding(text, "variables", items="11 20b")


@account_of(BaselineTable)
def _baseline(options: BaselineTable, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    ways = {"median": msg("medians with quartiles"), "mean": msg("means with standard deviations")}
    used = [way for name, way in ways.items() if name == options.summary or options.exceptions]
    way = used[0] if len(used) == 1 else msg("{first} or {second}", first=used[0], second=used[1])
    yield method(
        "description", msg("Categories are described by counts and percentages, and measurements by {way}.", way=way)
    )
    count = patients(result.tables["groups"]["overall"]["n"])
    if not options.group:
        yield finding(msg("The cohort comprised {patients}.", patients=count), "baseline", items="20b")
        return
    yield method("description", msg("Groups were compared by standardised differences."))
    if options.tests:
        yield method("description", msg("The tests behind each P value are named below the table."))
    text = msg(
        "The cohort comprised {patients}; their characteristics are shown by {name}.",
        patients=count,
        name=result.facts.group,
    )
    yield finding(text, "baseline", items="20b")


@account_of(KaplanMeier)
def _survival(_options: KaplanMeier, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    outcome, overall = result.facts.outcome, result.tables["groups"]["overall"]
    if outcome.competing:
        text = msg(
            "Cumulative incidence was estimated by the Aalen-Johansen method, with {competing} as the competing event.",
            competing=outcome.competitor,
        )
        yield method("description", text, "aalen")
    else:
        yield method("description", msg("Survival was estimated by the Kaplan-Meier method."), "kaplan")
    text = msg(
        "Among {patients} there were {events} ({event}).",
        patients=patients(overall["n"]),
        events=events(overall["events"]),
        event=outcome.name,
    )
    yield finding(text, "kaplan_meier", items="20a")
    if np.isfinite(overall["follow_up"]):
        yield method("description", msg("Median follow-up was estimated by the reverse Kaplan-Meier method."))
        time = outcome.duration(
            float(f"{overall['follow_up']:.3g}") if overall["follow_up"] < 100 else round(overall["follow_up"])
        )
        yield finding(msg("Median follow-up was {time}.", time=time), "follow_up", items="20a")
    if followed := [row for row in result.tables["estimates:overall"].rows() if row["at_risk"] >= overall["n"] / 10]:
        row, keys = followed[-1], ("risk", "risk_lower", "risk_upper")
        if np.isfinite(row["risk_lower"]) and not result.facts.delayed_entry:
            estimate, lower, upper = (f.percent(row[key]) for key in keys)
            text = msg(
                "By {time}, the cumulative incidence was {estimate} (95% CI {lower} to {upper}).",
                time=outcome.duration(row["time"]),
                estimate=estimate,
                lower=lower,
                upper=upper,
            )
            yield finding(text, "estimates")
    if outcome.competing:
        yield finding(
            msg("The competing event occurred in {patients}.", patients=patients(overall["competing"])),
            "endings",
            "estimates",
        )
    if (test := result.tables.get("gray")) and np.isfinite(p := test["test"]["p"]):
        yield method("description", msg("Curves were compared by Gray's test."), "gray")
        yield finding(
            msg("For the unadjusted comparison by {name}, Gray's P {p}.", name=result.facts.group, p=f.p_statement(p))
        )
    if (test := result.tables.get("log_rank")) and np.isfinite(p := test["test"]["p"]):
        yield method("description", msg("Curves were compared by the log-rank test."))
        yield finding(
            msg(
                "For the unadjusted comparison by {name}, log-rank P {p}.", name=result.facts.group, p=f.p_statement(p)
            ),
            "medians",
        )
