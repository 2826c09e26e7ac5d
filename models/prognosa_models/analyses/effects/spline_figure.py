"""One continuous predictor's curve, as journals print it."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import value_id
from prognosa_models.analyses.effects import common
from prognosa_models.analyses.effects.groups import ColumnFit, grouping, product_columns, with_products
from prognosa_models.analyses.effects.spline_document import SplineFacts, spline_document
from prognosa_models.analyses.fit.analysis import test_row
from prognosa_models.data.dataset import Column
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import curve_values, histogram, plotted_range
from prognosa_models.modelling.prediction import check_model_horizon
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats

_MOST_CURVES = 6
_PERCENTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


class _Source(NamedTuple):
    """The model that the curves come from. Without groups, every patient's code is 0."""

    development: Development
    cohort: Cohort
    at: int
    fit: ColumnFit
    codes: Floats
    group: FixedTerm | None = None
    held: tuple[dict[int, float], ...] = ({},)
    """For each curve, the group's own value, where it is a term of the model too."""

    def columns(self, curve: int, values: Floats | float) -> Floats:
        design = self.cohort.design
        x = design.typical({**self.held[curve], self.at: values})
        if self.group is None:
            return x
        return with_products(x, design.blocks[self.at].columns, self.group, np.full(len(x), float(curve)))

    def strata(self) -> list[int]:
        """For each curve, the largest stratum among those that the most groups share."""
        stratum = self.cohort.follow_up.stratum
        sizes = np.array([np.bincount(stratum, self.codes == curve) for curve in range(len(self.held))])
        return [int(np.lexsort((sizes.sum(axis=0), (sizes > 0).sum(axis=0), own > 0))[-1]) for own in sizes]

    def tests(self) -> Numbers:
        design, at = self.cohort.design, self.at
        added = product_columns(design, at, self.group) if self.group else np.zeros((1, 0), np.intp)
        columns = {
            "overall": np.append(design.columns_of(at), added),
            "nonlinear": np.append(design.columns_of(at, nonlinear=True), added[1:]),
            "interaction": added.ravel(),
        }
        return Numbers.of_rows([(id, test_row(self.fit.test(some))) for id, some in columns.items() if len(some)])


class SplineFigure(common.OfContinuous):
    title = msg("Spline figure")
    help = msg("Draw one continuous predictor's curve for a paper, with a table at chosen values.")
    facts = SplineFacts
    present = staticmethod(spline_document)

    kind: Literal["spline_figure"] = "spline_figure"
    model: common.Model
    predictor: common.Continuous
    scale: Annotated[
        Literal["relative", "absolute"],
        Shown(
            msg("Show"),
            msg("The effect against a reference value, or the prediction for a typical patient."),
            {"relative": msg("Ratio or difference"), "absolute": msg("Risk or mean outcome")},
        ),
    ] = "relative"
    reference: Annotated[
        float | None,
        Shown(
            msg("Reference value"),
            msg("The value with which the others are compared."),
            when=("scale", ("relative",)),
            none=msg("Automatic"),
        ),
    ] = None
    horizon: Annotated[
        float | None,
        Shown(
            msg("Horizon"),
            msg("The time by which the event would have happened, in the unit of follow-up."),
            when=("scale", ("absolute",)),
        ),
    ] = None
    by: Annotated[
        str | None,
        Shown(
            msg("By group"),
            msg("A curve for each level, from the model with that interaction added."),
            picks="column",
            of="model",
            kinds=("categorical",),
        ),
    ] = None
    values: Annotated[
        tuple[float, ...],
        Shown(msg("Values in the table"), msg("Leave it empty for the 5th, 25th, 50th, 75th and 95th percentiles.")),
    ] = ()

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        source = self._source(inputs, progress)
        term = source.cohort.terms[source.at]
        return [
            msg("“{name}” ranges from {low} to {high}.", name=term.title, low=term.observed[0], high=term.observed[1])
        ]

    def _source(self, inputs: Inputs, progress: Progress) -> _Source:
        development = inputs.development(self.model, part(progress, 0, 0.5))
        cohort, data = development.cohort, inputs.dataset(development.recipe.data, part(progress, 0.5, 0.5))
        at = common.position(development, data, self.predictor, continuous=True)
        unused = "horizon" if self.scale == "relative" else "reference"
        if getattr(self, unused) is not None:
            raise InputError("The option “{name}” has no effect with this method.", name=unused).about(unused)
        source = _Source(development, cohort, at, ColumnFit.of_model(development.fitting), np.zeros(len(cohort)))
        if self.by:
            common.require_refittable(development, "by")
            with concerning("by"):
                source = _by_group(source, data[self.by], part(progress, 0.5, 1))
        term = cohort.terms[at]
        if self.scale == "absolute":
            check_model_horizon(source.fit.fitting.model, self.horizon)
        elif self.reference is not None and not term.observed[0] <= self.reference <= term.observed[1]:
            raise InputError(
                "“{name}” ranges from {low} to {high}.", name=term.title, low=term.observed[0], high=term.observed[1]
            ).about("reference")
        return source

    def compute(self, inputs: Inputs, progress: Progress) -> Result[SplineFacts]:
        source = self._source(inputs, part(progress, 0, 0.8))
        cohort, group, absolute = source.cohort, source.group, self.scale == "absolute"
        term, x, strata = cohort.terms[source.at], cohort.values[source.at], source.strata()
        term = term.changed(reference=term.typical if self.reference is None else self.reference)
        low, high = plotted_range(term, x)
        low, high = (low, high) if absolute else (min(low, term.reference), max(high, term.reference))
        percentiles = [float(f"{value:.6g}") for value in np.quantile(x, _PERCENTILES)]
        listed = np.unique(self.values or np.clip(percentiles, x.min(), x.max()))

        def estimates(curve: int, values: Floats, profiling: Progress | None = None) -> Numbers:
            rows = source.columns(curve, values)
            if absolute:
                return Numbers({"value": values, **source.fit.predictions(rows, strata[curve], self.horizon)})
            changes = rows - source.columns(curve, term.reference)
            return Numbers({"value": values, **source.fit.effects(changes, profiling)})

        tables, lines = {"tests": source.tests(), "histogram": Numbers(histogram(x, low, high))}, []
        for curve in range(len(strata)):
            progress(0.9)
            own, level = x[source.codes == curve], [value_id(group, curve)] if group else []
            first, last = np.clip([low, high], own.min(), own.max())
            tables[":".join(["curve", *level])] = estimates(curve, curve_values(term, first, last))
            for row in estimates(curve, listed, part(progress, 0.9, 0.9)).rows():
                ends = [row["value"], *[term.reference] * (not absolute)]
                row |= {"group": curve + 1, "extrapolated": float(min(ends) < own.min() or max(ends) > own.max())}
                lines.append(("|".join([value_id(term, row["value"]), *level]), row))
        tables["values"] = Numbers.of_rows(lines)
        tables["summary"] = Numbers.of(
            ["n", "missing"], value=[len(cohort), len(source.development.cohort) - len(cohort)]
        )
        facts = SplineFacts.of(
            source.development,
            term=term,
            absolute=absolute,
            horizon=self.horizon,
            group=group,
            strata=tuple(cohort.strata.levels[at] for at in strata) if cohort.strata else (),
        )
        return Result(facts, tables)


def _by_group(source: _Source, column: Column, progress: Progress) -> _Source:
    cohort, at = source.cohort, source.at
    if (other := cohort.design.position(column.name)) == at:
        raise InputError("“{name}” cannot define the groups for its own effect.", name=column.name)
    group, codes = grouping(cohort, column, _MOST_CURVES)
    known = ~np.isnan(codes)
    # Any interaction of the two that the model has already makes way for the one that is tested.
    blocks = [
        index for index, block in enumerate(cohort.design.blocks) if {*block.terms} != {at, other} or other is None
    ]
    cohort, codes = cohort.take(known).only(blocks), codes[known]
    design = cohort.design
    x = with_products(design.matrix(cohort.values, part(progress, 0, 0.1)), design.blocks[at].columns, group, codes)
    fit = ColumnFit.of(cohort, x, part(progress, 0.1, 1))
    if fit is None or not fit.span.estimable(np.eye(x.shape[1])[product_columns(design, at, group).ravel()]).all():
        raise InputError(
            "The interaction {names} cannot be estimated, because some combinations hardly occur. Merge levels, use "
            "fewer knots, or remove it.",
            names=msg("{first} × {second}", first=design.terms[at].title, second=group.title),
        )
    first = np.unique(codes, return_index=True)[1]
    held = tuple({} if other is None else {other: cohort.values[other][row]} for row in first)
    return _Source(source.development, cohort, at, fit, codes, group, held)
