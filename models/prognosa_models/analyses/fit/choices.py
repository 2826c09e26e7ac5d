"""What the data chose: forms, the terms that stay, and the penalty."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.fit.facts import FitFacts
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Block, Table
from prognosa_models.document.figures import PALETTE, Axis, Band, Figure, Line, Mark, Panel
from prognosa_models.document.plots import rule, shortened
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.fitting import uncounted_parameters
from prognosa_models.modelling.learning import chosen_forms


def choice_tables(development: Development) -> dict[str, Numbers]:
    learnt, candidates, tables = development.learnt, development.candidates, {}
    if learnt is None:
        return {}
    design, constant = chosen_forms(candidates, learnt).design, 2 * uncounted_parameters(candidates)
    if learnt.aics:
        rows = []
        for at, aics in learnt.aics.items():
            knots = [len(form.knots) for form in candidates.alternatives[at]]
            row = {str(count or "linear"): aic + constant for count, aic in zip(knots, aics, strict=True)}
            rows.append((design.terms[at].variable, {"term": at + 1, "chosen": knots[learnt.forms[at]], **row}))
        tables["forms"] = Numbers.of_rows(rows)
    if learnt.shares is not None:
        tables["kept"] = Numbers.of([block.id for block in design.blocks], share=learnt.shares)
    if learnt.removals:
        ids = ["full", *(design.blocks[removal.block].id for removal in learnt.removals[1:])]
        tables["elimination"] = Numbers.of(
            ids, block=[r.block + 1 for r in learnt.removals], aic=[r.aic + constant for r in learnt.removals]
        )
    if path := learnt.path:
        marks = {
            name: np.arange(len(path.penalties)) == at for name, at in (("best", path.best), ("one_se", path.simplest))
        }
        tables["cross_validation"] = Numbers.of(penalty=path.penalties, deviance=path.deviance, se=path.se, **marks)
        # One column keeps its sign. Several have none, so their joint size is drawn.
        sizes = {}
        for block in design.blocks:
            part = path.coefficients[:, block.columns] * candidates.scale
            sizes[block.id] = part[:, 0] if len(block.names) == 1 else np.linalg.norm(part, axis=1)
        tables["path"] = Numbers(sizes)
    return tables


def removed(facts: FitFacts) -> list[Text]:
    kept = {block.id for block in facts.design.blocks}
    return [block.title for block in facts.candidates.blocks if block.id not in kept]


def across_imputations(facts: FitFacts) -> Text:
    if facts.recipe.method == "backward":
        return msg(
            "Selection was made in each imputation, and the model has the terms that at least half of them kept."
        )
    return msg("The penalty was chosen in each imputation, and the coefficients were averaged; λ is the median.")


def choice_blocks(result: Result[FitFacts]) -> Iterator[Block]:
    tables, design = result.tables, result.facts.candidates
    if "forms" in tables:
        columns = [name for name in ("linear", *"34567") if name in tables["forms"].columns]

        def form(name: str) -> Text:
            return msg("Linear") if name in ("linear", "0") else plural("{n} knot", "{n} knots", int(name))

        rows = (
            [
                design.terms[int(row["term"]) - 1].title,
                form(f.count(row["chosen"])),
                *(f.one(row[name]) for name in columns),
            ]
            for row in tables["forms"].rows()
        )
        note = msg("Each is judged with the other predictors whose form is being chosen at four knots.")
        yield Table.of(
            "forms", msg("AIC of each form"), (msg("Predictor"), msg("Chosen"), *map(form, columns)), rows, 2, [note]
        )
    if "elimination" in tables:
        steps = (
            (
                str(step),
                design.blocks[int(row["block"]) - 1].title if step else msg("None (the full model)"),
                f.two(row["aic"]),
            )
            for step, row in enumerate(tables["elimination"].rows())
        )
        note = msg(
            "Each step removes the whole term whose removal lowers the AIC most. A predictor outlasts its interactions."
        )
        yield Table.of(
            "elimination", msg("Backward elimination"), (msg("Step"), msg("Removed"), "AIC"), steps, 2, [note]
        )
    if "kept" in tables:
        shares = zip(
            (block.title for block in design.blocks), map(f.percent, tables["kept"].columns["share"]), strict=True
        )
        title = msg("Selection in each imputation")
        yield Table.of(
            "kept", title, (msg("Predictor"), msg("Kept in")), shares, notes=[across_imputations(result.facts)]
        )
    if "cross_validation" in tables:
        yield from _penalty_figures(result)


def _penalty_figures(result: Result[FitFacts]) -> Iterator[Figure]:
    found, path, recipe = result.tables["cross_validation"].columns, result.tables["path"].columns, result.facts.recipe
    logs, low, high = np.log(found["penalty"]), found["deviance"] - found["se"], found["deviance"] + found["se"]
    x = linear_axis(logs[-1], logs[0], msg("log λ (stronger penalty to the right)"))

    def chosen(y: Axis, labelled: bool) -> list[Mark]:
        names = {"best": msg("Best in cross-validation"), "one_se": msg("Within one standard error")}
        return [
            Line(
                [logs[found[rule_name] == 1][0]] * 2,
                [y.low, y.high],
                "ink",
                rule_name == "one_se",
                True,
                name if labelled else "",
            )
            for rule_name, name in names.items()
        ]

    measure = {
        "cox": msg("Partial-likelihood deviance"),
        "logistic": msg("Deviance"),
        "linear": msg("Mean squared error"),
    }
    y = linear_axis(low.min(), high.max(), measure[recipe.kind])
    marks = (Band(logs, low, high), Line(logs, found["deviance"]), *chosen(y, labelled=True))
    note = msg(
        "Per patient, from {folds} folds (seed {seed}). The band is one standard error.",
        folds=recipe.folds,
        seed=str(recipe.seed),
    )
    yield Figure("cross_validation", msg("Cross-validation of the penalty"), (Panel(x, y, marks, 62),), notes=(note,))

    at = int(np.argmax(found[recipe.penalty_rule]))
    blocks = sorted(result.facts.candidates.blocks, key=lambda block: -abs(path[block.id][at]))
    y = linear_axis(
        min(0, *map(np.min, path.values())), max(0, *map(np.max, path.values())), msg("Standardised coefficient")
    )
    lines = [Line(logs, path[block.id], "faint", thin=True) for block in blocks[len(PALETTE) :]]
    lines += [
        Line(logs, path[block.id], rank, label=shortened(str(block.title), 24))
        for rank, block in enumerate(blocks[: len(PALETTE)])
    ]
    note = msg(
        "A term with several columns is drawn as one line: the standard deviation of its part of the linear predictor."
    )
    panel = Panel(x, y, (rule(x, y, at_y=0), *lines, *chosen(y, labelled=False)), 70)
    yield Figure("path", msg("Coefficient paths"), (panel,), notes=(note,))
