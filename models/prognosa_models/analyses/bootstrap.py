"""Internal validation: how much of the apparent performance is overfitting."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.fit.reading import size_ratio
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Line, Panel
from prognosa_models.document.plots import bars
from prognosa_models.messages import InputError, Remedy, Text, msg, plural
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import METHODS, Recipe
from prognosa_models.modelling.resampled import NESTED_RESAMPLES, Optimism, Reason, Repeater
from prognosa_models.options import RESAMPLES, Options, Seed, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.resampling import bootstrap_counts

_FEWEST_USABLE = 10
_MEASURE_NAMES: dict[str, Text] = {
    "c": msg("C statistic"),
    "dxy": msg("Somers' Dxy"),
    "r2": "R²",
    "calibration_slope": msg("Calibration slope"),
    "nagelkerke_r2": msg("Nagelkerke R²"),
    "mse": msg("Mean squared error"),
}
_FAILURES = {
    "no_events": msg("No events were drawn"),
    "collinear": msg("A level or pattern was not drawn"),
    "separated": msg("An estimate was infinite"),
    "empty": msg("No predictor was kept"),
    "not_converged": msg("The fit did not converge"),
}


class Unusable(Options):
    failure: Reason
    predictors: tuple[str, ...]
    resamples: int


class BootstrapFacts(Options):
    outcome: Outcome
    recipe: Recipe
    seed: int
    unusable: tuple[Unusable, ...]


class Bootstrap(Analysis):
    title = msg("Bootstrap validation")
    help = msg(
        "The model is fitted again to many resamples of its patients. How much better each copy does on its own "
        "resample than on the original patients is the optimism, which is taken off the apparent performance."
    )
    facts = BootstrapFacts
    menu = "validate"

    kind: Literal["bootstrap"] = "bootstrap"
    model: Annotated[str, Shown(msg("Model"), msg("The model to validate."), picks="model")]
    resamples: Annotated[int, Field(ge=20, le=100_000), RESAMPLES] = 1000
    seed: Seed = 1

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        cohort = inputs.development(self.model, progress).candidates
        ratio = size_ratio(cohort.recipe.kind, cohort.effective_size, cohort.candidate_parameters)
        return [msg("{rows}; {ratio}.", rows=plural("{n} row", "{n} rows", len(cohort)), ratio=ratio)]

    def outline(self) -> list[Text]:
        """What will run, step by step."""
        return [
            msg("Fit “{model}” to all its patients, and measure its apparent performance.", model=self.model),
            msg(
                "Draw {count} resamples of those patients with replacement (seed {seed}).",
                count=self.resamples,
                seed=str(self.seed),
            ),
            msg(
                "Build the model again in each, with any selection or shrinkage, and test it there and on the "
                "original patients."
            ),
            msg("Report the apparent value, the optimism and the corrected value of each measure."),
        ]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[BootstrapFacts]:
        # One fit costs about as much as ten resamples.
        fitting = 10 / (10 + self.resamples)
        development = inputs.development(self.model, part(progress, 0, fitting))
        cohort = development.candidates
        units = cohort.units
        found = Repeater(cohort, development.fitting).optimism(
            lambda which: bootstrap_counts(self.seed, which, units), self.resamples, part(progress, fitting, 1)
        )
        titles = {block.id: block.title if isinstance(block.title, str) else block.id for block in cohort.design.blocks}
        unusable = tuple(
            Unusable(failure=fault.failure, predictors=tuple(titles[id] for id in fault.blocks), resamples=count)
            for fault, count in Counter(found.faults).most_common()
        )
        if len(found.test) < _FEWEST_USABLE:
            raise InputError(
                "Only {usable} of {total} resamples could be fitted, mostly because of: {names}. Simplify the model.",
                usable=len(found.test),
                total=self.resamples,
                names=unusable[0].predictors or _FAILURES[unusable[0].failure],
            )
        counts = {"n": len(cohort), "events": cohort.events, "resamples": self.resamples, "usable": len(found.test)}
        counts |= {"unusable": len(found.faults)}
        tables = {"performance": _performance(found), "summary": Numbers.of_values(counts)}
        for column, measure in enumerate(found.measures[:2]):
            values = found.apparent[column] - (found.training - found.test)[:, column]
            heights, edges = np.histogram(values, 25, tuple(np.quantile(values, [0.002, 0.998])))
            tables[f"histogram:{measure}"] = Numbers.of(left=edges[:-1], right=edges[1:], count=heights)
        return Result(
            BootstrapFacts(outcome=cohort.outcome, recipe=cohort.recipe, seed=self.seed, unusable=unusable), tables
        )

    @staticmethod
    def present(result: Result[BootstrapFacts]) -> Document:
        facts, performance, summary = result.facts, result.tables["performance"], result.tables["summary"]
        total, usable, unusable = (int(summary[row]["value"]) for row in ("resamples", "usable", "unusable"))
        measures = performance.ids or ()

        def style(measure: str) -> f.Format:
            return f.significant if measure == "mse" else f.three

        def corrected(measure: str) -> Text:
            row = performance[measure]
            return f.interval(row["corrected"], row["lower"], row["upper"], style(measure))

        slope = performance["calibration_slope"]["corrected"]
        text = msg(
            "In new patients from the same population, expect {measure} = {corrected}, against the apparent "
            "{apparent}, and a calibration slope of {slope}.",
            measure="C" if "c" in measures else "R²",
            corrected=corrected(measures[0]),
            apparent=f.three(performance[measures[0]]["apparent"]),
            slope=corrected("calibration_slope"),
        )
        blocks: list[Block] = [Paragraph(text)]
        if slope < 0.9:
            text = msg(
                "A slope below 0.9 points to overfitting: high predictions will be too high and low ones too low. The "
                "lower it is, the more even these corrected values flatter the model. Consider fewer parameters."
            )
            blocks.append(Paragraph(text, "warning"))
            if facts.recipe.applies("shrinkage") and not facts.recipe.shrinkage and not facts.recipe.varying_terms:
                blocks.append(Remedy(msg("Shrink the coefficients"), {"shrinkage": True}))
        elif slope > 1.1:
            blocks.append(
                Paragraph(msg("A slope above 1.1 means that the predictions are shrunk too far towards the mean."))
            )
        else:
            blocks.append(Paragraph(msg("A slope near 1 suggests little overfitting.")))
        if unusable:
            text = msg(
                "{unusable} of the {total} resamples could not be used; the reasons are listed below. Where they are "
                "many, the corrected values are still too favourable.",
                unusable=unusable,
                total=total,
            )
            blocks.append(Paragraph(text, "warning" if unusable > 0.05 * total else "plain"))

        columns = ("apparent", "training", "test", "optimism")
        notes = [
            msg(
                "{usable} resamples, seed {seed}. Knots and cut-points stay fixed.", usable=usable, seed=str(facts.seed)
            ),
            msg("Training and test are a resample's model on that resample and on the original patients."),
            msg(
                "The interval is the apparent value less the 2.5th and 97.5th percentiles of the optimism. It is "
                "approximate, and too favourable where overfitting is heavy."
            ),
            msg(
                "Simulation error of the first corrected value: {error}.",
                error=f.significant(performance.at(0)["simulation_se"], 1),
            ),
            *_repeated(facts.recipe),
            *[msg("Whole clusters of {name} were resampled.", name=facts.recipe.cluster)] * bool(facts.recipe.cluster),
        ]
        headings = (
            msg("Measure"),
            msg("Apparent"),
            msg("Training"),
            msg("Test"),
            msg("Optimism"),
            msg("Corrected (95% CI)"),
        )
        rows = (
            [_MEASURE_NAMES[id], *(style(id)(performance[id][c]) for c in columns), corrected(id)] for id in measures
        )
        blocks.append(Table.of("performance", msg("Performance corrected for optimism"), headings, rows, notes=notes))
        panels = tuple(_spread(result, measure) for measure in measures if f"histogram:{measure}" in result.tables)
        note = msg("Bars show the apparent value less the optimism of each resample.")
        blocks.append(Figure("resamples", msg("Spread over the resamples"), panels, 2, (note,)))
        if unusable:
            causes = (
                (_FAILURES[u.failure], msg("{names}", names=u.predictors), f.count(u.resamples)) for u in facts.unusable
            )
            blocks.append(
                Table.of(
                    "unusable",
                    msg("Unusable resamples"),
                    (msg("Reason"), msg("Predictor"), msg("Resamples")),
                    causes,
                    2,
                )
            )
        return Document(msg("Bootstrap validation of the model for {event}", event=facts.outcome.name), tuple(blocks))


def _repeated(recipe: Recipe) -> list[Text]:
    steps: list[Text] = [msg("the choice of forms")] * any(term.form == "auto" for term in recipe.terms)
    steps += [METHODS[recipe.method]] * (recipe.method != "likelihood")
    steps += [msg("the choice of the penalty")] * recipe.applies("folds")
    steps += [msg("shrinkage, from {count} resamples of its own", count=NESTED_RESAMPLES)] * recipe.shrinkage
    return [msg("Repeated in each resample: {steps}.", steps=steps)] * bool(steps)


def _performance(found: Optimism) -> Numbers:
    rows = []
    for measure in _MEASURE_NAMES:
        if (source := "c" if measure == "dxy" else measure) not in found.measures:
            continue
        column = found.measures.index(source)
        values = (found.apparent[column], found.training[:, column], found.test[:, column])
        apparent, training, test = (2 * value - 1 if measure == "dxy" else value for value in values)
        optimism = training - test
        lower, upper = np.quantile(apparent - optimism, [0.025, 0.975])
        row = {"apparent": apparent, "training": training.mean(), "test": test.mean(), "optimism": optimism.mean()}
        row |= {"corrected": apparent - optimism.mean(), "lower": lower, "upper": upper}
        rows.append((measure, row | {"simulation_se": optimism.std(ddof=1) / np.sqrt(len(optimism))}))
    return Numbers.of_rows(rows)


def _spread(result: Result[BootstrapFacts], measure: str) -> Panel:
    spread, row = result.tables[f"histogram:{measure}"].columns, result.tables["performance"][measure]
    top = spread["count"].max() * 1.05
    marks = (
        bars(spread),
        Line([row["corrected"]] * 2, [0, top], 0, label=msg("Corrected")),
        Line([row["apparent"]] * 2, [0, top], 1, dashed=True, label=msg("Apparent")),
    )
    x = linear_axis(
        min(spread["left"][0], row["apparent"]), max(spread["right"][-1], row["apparent"]), _MEASURE_NAMES[measure]
    )
    return Panel(x, linear_axis(0, top, msg("Resamples"), margin=0), marks, height=50)
