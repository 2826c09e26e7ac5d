"""The comparison of models."""

from collections.abc import Iterator
from typing import Any

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.validation.compare import Compare
from prognosa_models.analyses.validation.document import key_measures
from prognosa_models.analyses.validation.names import reported, risk_text
from prognosa_models.document.blocks import Document
from prognosa_models.messages import Every, Text, msg
from prognosa_models.report.accounts.measures import measures, of_validation, unusable
from prognosa_models.report.accounts.performance import unevaluated, value_of
from prognosa_models.report.accounts.phrases import patients, with_ci
from prognosa_models.report.sentences import Sentence, account_of, finding, method


@account_of(Compare)
def _compare(options: Compare, result: Result[Any], _document: Document) -> Iterator[Sentence]:
    facts, tables, kind = result.facts, result.tables, result.facts.outcome.kind
    names, counts = Every(msg("“{name}”", name=name) for name in facts.models), tables["summary"].values()
    if options.data:
        yield of_validation(
            msg(
                "The models {names} were compared as they stood, in the same patients of “{data}”.",
                names=names,
                data=options.data,
            ),
            items="12e",
        )
    else:
        text = msg(
            "The models {names} were compared in the same patients and the same {count} bootstrap resamples (seed "
            "{seed}), with correction for optimism.",
            names=names,
            count=options.resamples,
            seed=str(options.seed),
        )
        yield of_validation(text, "harrell", items="12c 12e")
        yield from unusable(result)
    if counts["left_out"]:
        yield of_validation(
            msg("We left out {patients} whom not every model could use.", patients=patients(counts["left_out"])),
            items="11",
        )
    yield from measures(options, result)
    if any(id.startswith("reclassification") for id in tables):
        yield method(
            "measures",
            msg(
                "Models were also compared by the integrated discrimination improvement (IDI) and the net "
                "reclassification improvement (NRI)."
            ),
            "idi",
            "nri",
            items="12e",
        )
        starts = next(table for id, table in tables.items() if id.startswith("moves")).columns
        cuts = Every(risk_text(float(start)) for start in [*starts][1:])
        yield of_validation(msg("The categorical NRI used risk categories cut at {cuts}.", cuts=cuts), items="12e 15")
    first, prefix = key_measures(kind)[0], "corrected_" * (not options.data)
    yield finding(
        msg("The models were measured in the same {patients}.", patients=patients(counts["n"])),
        "performance",
        items="21 23a",
    )
    yield from unevaluated(result)
    if not options.data:
        yield finding(msg("The values and differences that follow are corrected for optimism."))

    def difference(row: dict[str, float]) -> Text:
        return with_ci(reported(row), row[f"{prefix}lower"], row[f"{prefix}upper"])

    for at, name in enumerate(facts.models[1:]):
        suffix = f":model={name}" * bool(at)
        own, other = (value_of(tables[f"performance:model={each}"], first, kind) for each in (name, facts.models[0]))
        text = msg(
            "{measure} was {own} for “{name}” and {other} for “{reference}”, a difference of {difference}.",
            measure="R²" if kind == "linear" else "C",
            own=own,
            name=name,
            other=other,
            reference=facts.models[0],
            difference=difference(tables[f"differences{suffix}"][first]),
        )
        yield finding(text, f"differences{suffix}")
        if moved := tables.get(f"reclassification{suffix}"):
            yield finding(
                msg(
                    "The IDI was {idi}, and the continuous NRI {nri}.",
                    idi=difference(moved["idi"]),
                    nri=difference(moved["nri"]),
                ),
                f"reclassification{suffix}",
            )
    if facts.window:
        yield finding(msg("We plotted each model's Brier score against the landmark."), "brier_by_landmark")
    if f"calibration:model={facts.models[0]}" in tables:
        yield finding(msg("We plotted observed against predicted values."), "calibration")
    if f"decision_curve:model={facts.models[0]}" in tables:
        yield finding(msg("We compared the models' net benefit."), "decision_curve")
