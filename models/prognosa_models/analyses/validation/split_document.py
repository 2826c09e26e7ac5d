"""The result of a split-sample validation, as a document."""

from typing import Literal

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.applied import (
    AppliedFacts,
    applied_blocks,
)
from prognosa_models.analyses.validation.curves import overlaid
from prognosa_models.analyses.validation.figures import Series
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Heading, Paragraph, Table
from prognosa_models.messages import Message, msg

How = Literal["time", "place", "random"]
CAUTIONS: dict[str, Message] = {
    "time": msg(
        "Builds the model in the earlier patients and tests it in the later ones. Choose the date once, beforehand."
    ),
    "place": msg(
        "Builds the model in some centres and tests it in the others. Internal-external validation uses the patients "
        "better."
    ),
    "random": msg(
        "Not recommended: both parts come from the same population, the model is built on fewer patients, and the test "
        "is imprecise. It is not an external validation. The bootstrap is better."
    ),
}


class SplitFacts(AppliedFacts):
    split: How
    fingerprint: str
    """Of the rows that were kept for the test."""
    column: str = ""
    start: str = ""
    places: tuple[str, ...] = ()
    seed: int = 1


def present_split(result: Result[SplitFacts]) -> Document:
    facts, tables, tried = result.facts, result.tables, int(result.tables["splits"]["tried"]["value"])
    how = {
        "time": msg("The test patients are those with {name} from {start} on.", name=facts.column, start=facts.start),
        "place": msg("The test patients are those whose {name} is {levels}.", name=facts.column, levels=facts.places),
        "random": msg("The test patients were drawn at random, with seed {seed}.", seed=str(facts.seed)),
    }[facts.split]
    count = msg("This is the only split of these data that has been tried in this project.")
    if tried > 1:
        count = msg(
            "{count} different splits of these data have been tried in this project. Report that: the best of "
            "several looks better than the model is.",
            count=tried,
        )
    between = [Paragraph(how), Paragraph(count, "warning" if tried > 1 else "plain")]
    between += [Paragraph(CAUTIONS["random"], "warning")] * (facts.split == "random")
    blocks: list[Block] = applied_blocks(facts, tables, msg("In the test patients"), between)
    both = [Series(msg("Development part (apparent)"), ":development"), Series(msg("Test part"), "")]
    blocks.append(Heading(msg("The model that was tested")))
    blocks.append(
        Paragraph(msg("It was built from the development part alone. The project's model still uses all patients."))
    )
    blocks += document.side_by_side(
        "parts",
        document.about(msg("Performance in both parts"), facts),
        tables,
        both,
        facts.outcome.kind,
        (),
        bool(facts.window),
    )
    blocks += overlaid(facts, tables, both, "parts_", ("calibration", "roc"))
    if coefficients := tables.get("coefficients"):
        rows = (
            (name, f.interval(row["estimate"], row["lower"], row["upper"], f.significant), f.p_value(row["p"]))
            for name, row in zip(coefficients.ids or (), coefficients.rows(), strict=True)
        )
        blocks.append(
            Table.of("coefficients", msg("Coefficients"), (msg("Column"), msg("Estimate (95% CI)"), "P"), rows)
        )
    return Document(msg("Split-sample validation of the model for {event}", event=facts.outcome.name), tuple(blocks))
