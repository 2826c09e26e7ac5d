"""What the two calculators share: their options, their table of criteria, and the plot of precision."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Inputs, Menu, Numbers
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Table
from prognosa_models.document.figures import Figure, Line, Mark, Panel, Points
from prognosa_models.document.plots import rule
from prognosa_models.messages import InputError, Message, Text, msg, plural
from prognosa_models.options import Options, Shown, shown_fields
from prognosa_models.progress import Progress
from prognosa_models.stats.planning.criteria import MOST_PATIENTS, Criterion

OUTCOME_OF = {"linear": "continuous", "logistic": "binary", "cox": "survival"}
CONTINUOUS, BINARY, SURVIVAL = (("outcome", (name,)) for name in OUTCOME_OF.values())
EVENTS = ("outcome", ("binary", "survival"))
PlannedOutcome = Annotated[
    Literal["binary", "survival", "continuous"],
    Shown(
        msg("Kind of outcome"),
        msg("What the predictions are of."),
        {"binary": msg("Yes or no"), "survival": msg("Time to an event"), "continuous": msg("A measurement")},
    ),
]
Patients = Annotated[
    Annotated[int, Field(ge=10, le=10**8)] | None,
    Shown(msg("Patients available"), msg("If the number is fixed already: see what it can do."), none=msg("Optional")),
]
PREVALENCE = Shown(
    msg("Prevalence"), msg("The share of patients who have the outcome, such as 0.2 or 20%."), when=BINARY
)


class Calculator(Analysis):
    menu: ClassVar[Menu] = "plan"

    @classmethod
    def available(cls, context: Context) -> bool:
        return True

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        return {
            "outcome": OUTCOME_OF.get(context.recipe.kind, "survival")
            if context.recipe and context.recipe.terms
            else "binary"
        }

    @classmethod
    def filled(cls, inputs: Inputs, model: str, data: str, horizon: float | None, progress: Progress) -> dict[str, Any]:
        """The values that a model and the open data give."""
        raise NotImplementedError


def require(options: Options, *names: str) -> None:
    """Those of the fields that apply."""
    for name in names:
        if options.applies(name) and getattr(options, name) is None:
            label = shown_fields(type(options))[name].label
            raise InputError("Give a value for “{label}” ({name}).", label=label, name=name).about(name)


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


@np.errstate(all="ignore")
def criteria_tables(criteria: Mapping[str, Criterion], events: float, available: int | None) -> dict[str, Numbers]:
    """`events` is for each patient, and NaN for a measurement."""
    sizes = {name: each.needed for name, each in criteria.items() if each.target is not None}
    if (required := max(sizes.values())) > MOST_PATIENTS:
        raise InputError("No real study would be large enough. Check the inputs, or ask for less precision.")
    rows = [
        (
            name,
            {
                "n": n,
                "events": np.ceil(n * events - 1e-9),
                "target": criteria[name].target or np.nan,
                "decides": float(n == required),
            },
        )
        for name, n in sizes.items()
    ]
    rows.append(("required", {"n": required, "events": np.ceil(required * events - 1e-9)}))
    both, last = np.array([required, available or np.nan]), max(required, available or 0)
    grid = np.unique(np.geomspace(max(min(required / 8, available or np.inf), 3), 2 * last, 80).round())
    if (smallest := min(sizes.values())) < grid[0]:
        grid = np.union1d(grid, np.geomspace(smallest, grid[0], 30).round())
    precision, curves = [], {"n": grid}
    for name, each in criteria.items():
        found = np.where(both >= each.fewest, each.at(np.fmax(both, each.fewest)), np.nan)
        precision.append((name, {"value": each.value, "required": found[0], "available": found[1]}))
        curves[name] = np.where(grid >= each.fewest, each.at(np.maximum(grid, each.fewest)), np.nan)
    return {"criteria": Numbers.of_rows(rows), "precision": Numbers.of_rows(precision), "by_size": Numbers(curves)}


def rule_of_thumb(id: str, wanted: float, share: float, events: float) -> Numbers:
    """For so many patients of a kind that makes up this share."""
    n = np.ceil(wanted / share - 1e-9)
    return Numbers.of([id], n=n, events=np.floor(n * events + 1e-6))


def deciding(criteria: Numbers) -> str:
    return (criteria.ids or ())[int(np.nanargmax(criteria.columns["decides"]))]


def size_text(row: Mapping[str, float]) -> Text:
    patients = plural("{n} patient", "{n} patients", int(row["n"]))
    if np.isnan(row["events"]):
        return patients
    return msg("{patients} ({events})", patients=patients, events=plural("{n} event", "{n} events", int(row["events"])))


def criteria_table(tables: Mapping[str, Numbers], names: Mapping[str, Text], target: Text, thumb: Text) -> Table:
    criteria, counted = tables["criteria"], bool(np.isfinite(tables["criteria"].columns["events"]).any())

    def line(name: Text, row: Mapping[str, float]) -> list[Text]:
        aim = "" if np.isnan(value := row.get("target", np.nan)) else f.plain(value)
        name = Message("{text} *", {"text": name}) if row.get("decides") == 1 else name
        return [name, aim, f.count(row["n"]), *[f.count(row["events"])] * counted]

    rows = [line({**names, "required": msg("Required")}[id], criteria[id]) for id in criteria.ids or ()]
    notes = [msg("* This criterion decides the sample size.")]
    if "rule_of_thumb" in tables:
        rows.append(line(thumb, tables["rule_of_thumb"].at(0)))
        notes.append(msg("The rule of thumb is for contrast only. It takes no account of the model or the setting."))
    headings: list[Text] = [msg("Criterion"), target, msg("Patients"), *[msg("Events")] * counted]
    return Table.of("criteria", msg("Sample size for each criterion"), headings, rows, notes=notes)


def precision_figure(tables: Mapping[str, Numbers], labels: Mapping[str, Text], available: int | None) -> Figure:
    curves, criteria, panels = tables["by_size"].columns, tables["criteria"], []
    x = linear_axis(0, curves["n"][-1], msg("Patients"), f.count, most=4)
    for name in (name for name in labels if name in curves):
        values, own = curves[name], criteria[name] if name in (criteria.ids or ()) else None
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if own:
            low, high = (
                min(low, own["target"]),
                max(min(high, 3 * own["target"]), own["target"], 1.5 * low * (name != "shrinkage")),
            )
        y = linear_axis(
            max(low, 0) if name == "shrinkage" else 0, 1 if name == "shrinkage" else high, labels[name], margin=0.04
        )
        marks: list[Mark] = [Line(curves["n"], values)]
        for at, (size, label) in enumerate(
            ((criteria["required"]["n"], msg("Required")), (available, msg("Available"))), 1
        ):
            marks += [Line([size, size], [y.low, y.high], at, True, True, label)] if size else []
        marks += [rule(x, y, at_y=own["target"]), Points(own["n"], own["target"], "ink")] if own else []
        panels.append(Panel(x, y, tuple(marks), 54))
    note = msg("The level dashed line is the target, and the dot the number of patients that reaches it.")
    return Figure("precision", msg("Precision against the number of patients"), tuple(panels), 2, (note,))
