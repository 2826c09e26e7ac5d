"""The participant flow chart, from the preparation steps that changed the number of rows."""

from typing import Annotated, Any, Literal

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.analyses.cohort.flow_drawing import Box, Entry, Link, draw_flow
from prognosa_models.analyses.cohort.selection import DATA
from prognosa_models.analyses.cohort.wording import Wording
from prognosa_models.data.dataset import StepOutcome
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table, indented
from prognosa_models.document.figures import Figure
from prognosa_models.messages import InputError, Message, Text, concerning, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part

Change = Literal["excluded", "added", "reshaped", "incomplete"]


class Stage(Options):
    change: Change
    reason: Wording
    notes: tuple[Wording, ...] = ()


class FlowFacts(Options):
    stages: tuple[Stage, ...]
    outcome: Outcome | None
    combine: bool
    first_label: str
    last_label: str


class FlowChart(Analysis):
    title = msg("Participant flow chart")
    help = msg("Show how many were excluded at each preparation step, and why.")
    facts = FlowFacts

    kind: Literal["flow_chart"] = "flow_chart"
    data: Annotated[str, DATA]
    model: Annotated[
        str | None,
        Shown(msg("Model"), msg("End the chart with the rows and events that this model uses."), picks="model"),
    ] = None
    combine: Annotated[
        bool,
        Shown(msg("Combine exclusions"), msg("List exclusions that follow one another in a single box.")),
    ] = True
    first_label: Annotated[
        str, Shown(msg("First box"), msg("Your own words for it, such as “Patients admitted from 2015 to 2020”."))
    ] = ""
    last_label: Annotated[
        str, Shown(msg("Cohort box"), msg("Your own words for those who are left after the preparation steps."))
    ] = ""

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        usable = context.recipe and context.recipe.terms and context.recipe.data == context.data
        return super().proposal(context) | {"model": context.model if usable else None}

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        return _reading(self.compute(inputs, progress))

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FlowFacts]:
        data = inputs.dataset(self.data, part(progress, 0, 0.3))
        stages, rows = [], []
        for number, step in enumerate(data.history, 1):
            if change := _change(step):
                # Notes with more than a count list patients' identifiers, which have no place in a paper.
                notes = tuple(Wording.of(note) for note in step.notes if [*note.arguments] == ["n"])
                stages.append(Stage(change=change, reason=Wording.of(step.description), notes=notes))
                rows.append((f"step:{number}", step.rows_before, step.rows_after))
        summary = {"source": data.history[0].rows_before if data.history else data.rows, "cohort": data.rows}
        outcome = None
        if self.model is not None:
            with concerning("model"):
                try:
                    development = inputs.development(self.model, part(progress, 0.3, 1))
                except InputError as error:
                    raise InputError("{cause}", cause=error.message) from None
                if development.recipe.data != self.data:
                    raise InputError(
                        "“{model}” is fitted to “{other}”, not to “{data}”. Choose a model of these data, or none.",
                        model=self.model,
                        other=development.recipe.data,
                        data=self.data,
                    )
            cohort = development.cohort
            lacking = [msg("{name}: {detail}", name=name, detail=count) for name, count in cohort.missing.items()]
            if sum(cohort.missing.values()) > data.rows - len(cohort):
                lacking.append(msg("Some lack more than one."))
            reason = Wording.of(msg("Missing values in the model's variables"))
            stages.append(Stage(change="incomplete", reason=reason, notes=tuple(map(Wording.of, lacking))))
            rows.append(("model", data.rows, len(cohort)))
            summary |= {"analysed": len(cohort), **cohort.endings}
            summary |= {"imputed": int(cohort.gaps.incomplete.sum())} if cohort.gaps else {}
            outcome = cohort.outcome
        steps = Numbers.of(
            [id for id, _, _ in rows],
            before=[before for _, before, _ in rows],
            change=[after - before for _, before, after in rows],
            after=[after for _, _, after in rows],
        )
        facts = FlowFacts(
            stages=tuple(stages),
            outcome=outcome,
            combine=self.combine,
            first_label=self.first_label.strip(),
            last_label=self.last_label.strip(),
        )
        return Result(facts, {"summary": Numbers.of_values(summary), "steps": steps})

    @staticmethod
    def present(result: Result[FlowFacts]) -> Document:
        blocks: list[Block] = [Paragraph(text) for text in _reading(result)]
        changes = [stage.change for stage in result.facts.stages]
        notes = []
        if changes.count("excluded") > 1:
            notes.append(msg("Exclusions were made in the order shown, so each row counts under its first reason."))
        if "added" in changes:
            notes.append(msg("Exclusions made in another data set before it was appended are not shown."))
        if "reshaped" in changes:
            notes.append(msg("Once the table has been reshaped, the numbers count rows and not patients."))
        figure = Figure("flow_chart", FlowChart.title, (draw_flow(*_boxes(result)),), notes=tuple(notes))
        return Document(FlowChart.title, (*blocks, figure, _table(result, notes)))


def _change(step: StepOutcome) -> Change | None:
    if step.excludes:
        return "excluded"
    if step.kind == "append":
        return "added"
    return "reshaped" if step.rows_after != step.rows_before or step.kind == "wide_to_long" else None


def _count(result: Result[FlowFacts], id: str) -> int:
    return int(result.tables["summary"][id]["value"])


def _stages(result: Result[FlowFacts]) -> list[tuple[Stage, int, int]]:
    """Each with the change in the number of rows, and the rows after it."""
    pairs = zip(result.facts.stages, result.tables["steps"].rows(), strict=True)
    return [(stage, int(row["change"]), int(row["after"])) for stage, row in pairs]


def _reading(result: Result[FlowFacts]) -> list[Text]:
    source, cohort = _count(result, "source"), _count(result, "cohort")
    changes = {stage.change for stage in result.facts.stages} - {"incomplete"}
    excluded = -sum(change for stage, change, _ in _stages(result) if stage.change == "excluded")
    if not changes:
        text = msg(
            "No preparation step excludes any of the {n} rows. To record an exclusion, add a “Keep rows” step in the "
            "Data panel.",
            n=source,
        )
    elif changes == {"excluded"}:
        text = msg(
            "Rows at the start: {source}. Excluded: {excluded} ({share}). Left in the cohort: {cohort}.",
            source=source,
            excluded=excluded,
            share=f.percent(excluded / source),
            cohort=cohort,
        )
    else:
        text = msg(
            "Rows at the start: {source}. Excluded along the way: {excluded}. In the cohort, after appending or "
            "reshaping: {cohort}.",
            source=source,
            excluded=excluded,
            cohort=cohort,
        )
    if not (outcome := result.facts.outcome):
        return [text]
    if outcome.kind == "linear":
        return [text]
    model = msg(
        "The model uses {rows}, and has {events} ({event}).",
        rows=plural("{n} row", "{n} rows", _count(result, "analysed")),
        events=plural("{n} event", "{n} events", _count(result, "events")),
        event=outcome.name,
    )
    return [text, model]


def _ends(facts: FlowFacts) -> tuple[Text, Text]:
    return facts.first_label or msg("Records assessed"), facts.last_label or msg("Included in the cohort")


def _endings(outcome: Outcome) -> dict[str, Text]:
    if outcome.kind == "linear":
        return {}
    others = msg("Censored") if outcome.kind == "cox" else msg("No event")
    competing = {"competing": msg("With the competing event: {event}", event=outcome.competitor)}
    return {
        "events": msg("With the event: {event}", event=outcome.name),
        **(competing if outcome.competing else {}),
        "censored": others,
    }


def _boxes(result: Result[FlowFacts]) -> tuple[Box, list[Link]]:
    facts, stages = result.facts, _stages(result)
    first, last = _ends(facts)
    prepared = sum(stage.change != "incomplete" for stage in facts.stages)
    links, reasons, gone = [], list[Entry](), 0
    for at, (stage, change, after) in enumerate(stages):
        notes = [Entry(note.message, depth=2) for note in stage.notes]
        name = last if at == prepared - 1 else msg("Combined") if stage.change == "added" else msg("Remaining")
        if stage.change == "added":
            links.append(Link([Entry(name, after)], [Entry(stage.reason.message, change)], inward=True))
        elif stage.change == "reshaped":
            box = [Entry(stage.reason.message, None if at == prepared - 1 else after), *notes]
            links.append(Link(box + [Entry(last, after)] * (at == prepared - 1)))
        else:
            reasons, gone = [*reasons, Entry(stage.reason.message, -change, 1), *notes], gone - change
            if facts.combine and at + 1 < prepared and stages[at + 1][0].change == "excluded":
                continue
            box = [Entry(name, after)]
            if stage.change == "incomplete" and facts.outcome:
                endings = [Entry(name, _count(result, id), 1) for id, name in _endings(facts.outcome).items()]
                box = [Entry(msg("Used by the model"), after), *endings]
                if imputed := result.tables["summary"].values().get("imputed"):
                    box.append(Entry(msg("Of all these, with an imputed value"), int(imputed), 1))
            side = [Entry(msg("Excluded"), gone), *reasons] if gone or stage.change == "excluded" else []
            links.append(Link(box, side))
            reasons, gone = [], 0
    source = _count(result, "source")
    if not prepared and facts.first_label:
        links.insert(0, Link([Entry(last, source)]))
    return [Entry(first if prepared or facts.first_label else last, source)], links


def _table(result: Result[FlowFacts], notes: list[Message]) -> Table:
    first, last = _ends(result.facts)
    rows: list[list[Text]] = [[first, "", "", f.count(_count(result, "source"))]]
    of_model: list[list[Text]] = []
    for stage, change, after in _stages(result):
        excluded = f.count(-change) if stage.change in ("excluded", "incomplete") else ""
        added = f.count(change) if stage.change == "added" else ""
        target = of_model if stage.change == "incomplete" else rows
        target.append([stage.reason.message, added, excluded, f.count(after)])
        target += [[indented(note.message), "", "", ""] for note in stage.notes]
    rows += [[last, "", "", f.count(_count(result, "cohort"))], *of_model]
    if outcome := result.facts.outcome:
        rows.append([msg("Used by the model"), "", "", f.count(_count(result, "analysed"))])
        rows += [[indented(name), "", "", f.count(_count(result, id))] for id, name in _endings(outcome).items()]
    headings: list[Text] = [msg("Step"), msg("Added"), msg("Excluded"), msg("Rows")]
    if not any(row[1] for row in rows):
        for row in (headings, *rows):
            del row[1]
    return Table.of("steps", msg("Rows at each step"), headings, rows, notes=notes)
