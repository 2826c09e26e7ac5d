"""A model fitted again within groups of its patients, or with an effect that differs between them."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.data.dataset import Column
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.fitting import Fitting, fit_cohort
from prognosa_models.modelling.prediction import Patients, predict
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress, part
from prognosa_models.stats.aliasing import Span
from prognosa_models.stats.arrays import Floats, Indices, products
from prognosa_models.stats.inference import ChiSquare


def grouping(cohort: Cohort, column: Column, most: int) -> tuple[FixedTerm, Floats]:
    """The column as a categorical term with the levels that the cohort has, and each patient's; NaN for missing."""
    if column.name in map(cohort.recipe.roles.get, ("time", "event", "outcome")):
        raise InputError("“{name}” is the outcome, so it cannot define groups.", name=column.name)
    column = column.take(cohort.rows).categories()
    levels = tuple(level for level, count in zip(column.levels, column.counts(), strict=True) if count)
    if not 2 <= len(levels) <= most:
        raise InputError(
            "Groups need 2 to {limit} levels, and “{name}” has {count} in the rows used.",
            name=column.name,
            count=len(levels),
            limit=most,
        )
    term = FixedTerm(variable=column.name, title=column.title, unit="", form="categorical", levels=levels)
    return term, term.encode(column)


def with_products(x: Floats, own: slice, group: FixedTerm, codes: Floats) -> Floats:
    """The columns of x, the group's, and last each of the `own` columns times each of the group's."""
    indicators = group.basis(codes)
    return np.hstack([x, indicators, products(x[:, own], indicators)])


def product_columns(design: Design, at: int, group: FixedTerm) -> Indices:
    """Where `with_products` puts them: a row for each column of the term."""
    shape = len(design.terms[at].column_names), len(group.column_names)
    return design.size + shape[1] + np.arange(shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True, eq=False)
class ColumnFit:
    """A fit to columns of which some may be redundant. Whatever would depend on which are dropped is NaN."""

    fitting: Fitting
    span: Span
    examples: Floats
    """The columns of one patient in each stratum."""

    @staticmethod
    def of_model(fitting: Fitting) -> ColumnFit:
        """The model as it stands, by its columns that do not change over time."""
        fixed = len(fitting.model.centre)
        span = Span(np.eye(fixed, fitting.model.design.size), np.ones(fixed), np.zeros((fixed, 0)))
        return ColumnFit(fitting, span, np.zeros((fitting.cohort.follow_up.stratum.max() + 1, fixed)))

    @staticmethod
    def of(cohort: Cohort, x: Floats, progress: Progress) -> ColumnFit | None:
        """None where there is no finite estimate, or no standard error."""
        stratum = cohort.follow_up.stratum
        span = Span.of(x, stratum, part(progress, 0, 0.2))
        size, units = span.basis.shape[1], len(cohort) if cohort.cluster is None else cohort.cluster.max() + 1
        if not (size and cohort.effective_size and units > size + 1):
            return None
        if cohort.recipe.kind == "linear" and not np.ptp(cohort.response):
            return None
        design = Design(tuple(FixedTerm(variable=str(at), title="", unit="", form="linear") for at in range(size)))
        try:
            fitting = fit_cohort(
                cohort.with_design(design, span.basis.T @ x.T), part(progress, 0.2, 1), cohort.recipe.method == "firth"
            )
        except InputError:
            return None
        progress(1)
        return ColumnFit(fitting, span, x[np.unique(stratum, return_index=True)[1]])

    def effects(self, contrasts: Floats, profiling: Progress | None = None) -> dict[str, Floats]:
        """With `profiling`, limits after Firth's correction are by profile likelihood, as in the fit's own table."""
        fitting, known, reduced = self.fitting, self.span.estimable(contrasts), contrasts @ self.span.basis
        found = fitting.effects(reduced * known[:, None], profiling) if profiling else fitting.model.effects(reduced)
        return {name: np.where(known, values, np.nan) for name, values in found.items()}

    def test(self, columns: Indices) -> ChiSquare:
        model, rows = self.fitting.model, self.span.testable(columns)
        if not (len(rows) and model.has_errors):
            return ChiSquare(np.nan, len(rows), model.residual_df)
        return model.test_of(rows)

    def predictions(self, x: Floats, stratum: int, horizon: float | None) -> dict[str, Floats]:
        model = self.fitting.model
        patients = Patients.of(model, x @ self.span.basis[:, : len(model.centre)], stratum)
        found = predict(self.fitting.predictor, patients, horizon)
        found[:, ~self.span.estimable(x - self.examples[stratum])] = np.nan
        return dict(zip(("estimate", "lower", "upper"), found, strict=True))
