"""Internal validation: how much of the apparent performance is overfitting."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.document import formats as f
from prognosa_models.document.axes import linear_axis
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.document.figures import Figure, Line, Panel, Rectangles
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.faults import culprits
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.optimism import MEASURES, Optimism, canonical_units, estimate_optimism
from prognosa_models.stats.regression import Failure
from prognosa_models.stats.resampling import bootstrap_counts

_FEWEST_USABLE = 10
_MEASURE_NAMES = {
    "c": msg("C statistic"),
    "dxy": msg("Somers' Dxy"),
    "calibration_slope": msg("Calibration slope"),
    "nagelkerke_r2": msg("Nagelkerke R²"),
}
_FAILURES = {
    "no_events": msg("No events were drawn"),
    "collinear": msg("A level or pattern was not drawn"),
    "separated": msg("An estimate was infinite"),
    "not_converged": msg("The fit did not converge"),
}


class Unusable(Options):
    failure: Failure
    predictors: tuple[str, ...]
    resamples: int


class BootstrapFacts(Options):
    outcome: Outcome
    seed: int
    cluster: str | None
    unusable: tuple[Unusable, ...]


class Bootstrap(Analysis):
    title = msg("Bootstrap validation")
    help = msg(
        "The model is fitted again to many resamples of its patients. How much better each copy does on its own "
        "resample than on the original patients is the optimism, which is taken off the apparent performance."
    )
    facts = BootstrapFacts

    kind: Literal["bootstrap"] = "bootstrap"
    model: Annotated[str, Shown(msg("Model"), msg("The model to validate."), picks="model")]
    resamples: Annotated[
        int,
        Field(ge=20, le=100_000),
        Shown(msg("Resamples"), msg("At least 500 are recommended. More make the result depend less on the seed.")),
    ] = 1000
    seed: Annotated[
        int,
        Field(ge=0, le=2**31 - 1),
        Shown(msg("Seed"), msg("The same seed always gives the same result. Report it in your paper.")),
    ] = 1

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        cohort = inputs.development(self.model, progress).cohort
        text = msg(
            "Rows: {n}. Events: {events}. Parameters: {count}.",
            n=len(cohort),
            events=cohort.events,
            count=cohort.parameters,
        )
        return [text]

    def outline(self) -> list[Text]:
        """What will run, step by step."""
        return [
            msg("Fit “{model}” to all its patients, and measure its apparent performance.", model=self.model),
            msg(
                "Draw {count} resamples of those patients with replacement (seed {seed}).",
                count=self.resamples,
                seed=str(self.seed),
            ),
            msg("Fit the model again to each, and test it on that resample and on the original patients."),
            msg("Report the apparent value, the optimism and the corrected value of C, the calibration slope and R²."),
        ]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[BootstrapFacts]:
        # One fit costs about as much as ten resamples.
        fitting = 10 / (10 + self.resamples)
        development = inputs.development(self.model, part(progress, 0, fitting))
        cohort, design, solution = development.cohort, development.design, development.solution
        follow_up, unit = cohort.follow_up, cohort.cluster
        if unit is None:
            unit = canonical_units(
                follow_up.time, follow_up.event.astype(float), solution.eta.round(8), follow_up.weight
            )
        progress(fitting)
        found = estimate_optimism(
            development.likelihood,
            development.pairs,
            design.z,
            development.offset,
            solution,
            lambda resamples: bootstrap_counts(self.seed, resamples, unit),
            self.resamples,
            part(progress, fitting, 1),
        )
        reasons = Counter(
            (fault.failure, tuple(culprits(cohort, fault.failure, design.transform @ fault.direction)))
            for fault in found.failures
        )
        unusable = tuple(
            Unusable(failure=failure, predictors=tuple(cohort.terms[at].title for at in terms), resamples=count)
            for (failure, terms), count in reasons.most_common()
        )
        if len(found.test) < _FEWEST_USABLE:
            raise InputError(
                "Only {usable} of {total} resamples could be fitted, mostly because of: {names}. Simplify the model.",
                usable=len(found.test),
                total=self.resamples,
                names=unusable[0].predictors or _FAILURES[unusable[0].failure],
            )
        counts = {"n": len(cohort), "events": cohort.events, "resamples": self.resamples}
        counts |= {"usable": len(found.test), "unusable": len(found.failures)}
        tables = {"performance": _performance(found), "summary": Numbers.of([*counts], value=[*counts.values()])}
        for column, measure in enumerate(MEASURES[:2]):
            values = found.apparent[column] - (found.training - found.test)[:, column]
            heights, edges = np.histogram(values, 25, tuple(np.quantile(values, [0.002, 0.998])))
            tables[f"histogram:{measure}"] = Numbers.of(left=edges[:-1], right=edges[1:], count=heights)
        cluster = development.recipe.cluster
        return Result(
            BootstrapFacts(outcome=cohort.outcome, seed=self.seed, cluster=cluster, unusable=unusable), tables
        )

    @staticmethod
    def present(result: Result[BootstrapFacts]) -> Document:
        facts, performance = result.facts, result.tables["performance"]
        total, usable, unusable = (
            int(result.tables["summary"][row]["value"]) for row in ("resamples", "usable", "unusable")
        )

        def corrected(measure: str) -> Text:
            row = performance[measure]
            return f.interval(row["corrected"], row["lower"], row["upper"], f.three)

        slope = performance["calibration_slope"]["corrected"]
        text = msg(
            "In new patients from the same population, expect a C statistic of {corrected}, against the apparent "
            "{apparent}, and a calibration slope of {slope}.",
            corrected=corrected("c"),
            apparent=f.three(performance["c"]["apparent"]),
            slope=corrected("calibration_slope"),
        )
        blocks: list[Block] = [Paragraph(text)]
        if slope < 0.9:
            text = msg(
                "A slope below 0.9 points to overfitting: high risks will be too high and low risks too low. The lower "
                "it is, the more even these corrected values flatter the model. Consider fewer parameters."
            )
            blocks.append(Paragraph(text, "warning"))
        else:
            blocks.append(Paragraph(msg("A slope of 0.9 or more suggests little overfitting.")))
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
                "Simulation error of the corrected C: {error}.",
                error=f.significant(performance["c"]["simulation_se"], 1),
            ),
            *[msg("Whole clusters of {name} were resampled.", name=facts.cluster)] * bool(facts.cluster),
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
            [name, *(f.three(performance[id][c]) for c in columns), corrected(id)]
            for id, name in _MEASURE_NAMES.items()
        )
        blocks.append(Table.of("performance", msg("Performance corrected for optimism"), headings, rows, notes=notes))
        panels = tuple(_spread(result, measure) for measure in MEASURES[:2])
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


def _performance(found: Optimism) -> Numbers:
    rows = []
    for measure in _MEASURE_NAMES:
        column = MEASURES.index("c" if measure == "dxy" else measure)
        values = (found.apparent[column], found.training[:, column], found.test[:, column])
        apparent, training, test = (2 * value - 1 if measure == "dxy" else value for value in values)
        optimism = training - test
        lower, upper = np.quantile(apparent - optimism, [0.025, 0.975])
        row = {"apparent": apparent, "training": training.mean(), "test": test.mean(), "optimism": optimism.mean()}
        row |= {"corrected": apparent - optimism.mean(), "lower": lower, "upper": upper}
        rows.append((measure, row | {"simulation_se": optimism.std(ddof=1) / np.sqrt(len(optimism))}))
    return Numbers.of_rows(rows)


def _spread(result: Result[BootstrapFacts], measure: str) -> Panel:
    bars, row = result.tables[f"histogram:{measure}"].columns, result.tables["performance"][measure]
    top, gap = bars["count"].max() * 1.05, 0.06 * (bars["right"] - bars["left"])
    marks = (
        Rectangles(bars["left"] + gap, bars["right"] - gap, 0 * gap, bars["count"]),
        Line([row["corrected"]] * 2, [0, top], 0, label=msg("Corrected")),
        Line([row["apparent"]] * 2, [0, top], 1, dashed=True, label=msg("Apparent")),
    )
    x = linear_axis(
        min(bars["left"][0], row["apparent"]), max(bars["right"][-1], row["apparent"]), _MEASURE_NAMES[measure]
    )
    return Panel(x, linear_axis(0, top, msg("Resamples"), margin=0), marks, height=50)
