"""A term once its knots, cuts or levels are fixed: it turns values into columns, in any data, without re-estimating."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from prognosa_models.data.dataset import Column, level_key, number_text
from prognosa_models.data.groups import group_codes, group_labels
from prognosa_models.messages import InputError
from prognosa_models.modelling.forms import DEFAULT_KNOTS, Form, Term
from prognosa_models.options import Options
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.splines import FEWEST_KNOTS, MOST_KNOTS, default_knots, spline_basis

MOST_LEVELS = 100


class FixedTerm(Options):
    variable: str
    title: str
    unit: str
    form: Form
    knots: tuple[float, ...] = ()
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    reference: float = 0
    """A value as `encode` gives it."""
    per: float = 1
    typical: float = 0
    """Where it is held while another predictor's effect is shown: its reference, or for a linear term its median."""
    observed: tuple[float, float] = (0, 0)
    """The least and the greatest value that the model has seen."""

    @property
    def column_names(self) -> tuple[str, ...]:
        if self.levels:
            return tuple(f"{self.variable}={level}" for at, level in enumerate(self.levels) if at != self.reference)
        return tuple(self.variable + "'" * column for column in range(max(len(self.knots) - 1, 1)))

    def encode(self, column: Column) -> Floats:
        """Numbers, or positions in `levels`; NaN for missing. A level that the model never saw is refused."""
        if self.form != "categorical":
            values = column.numbers()
            return np.where(np.isnan(values), np.nan, group_codes(values, self.cuts)) if self.cuts else values
        column = column.categories()
        known = {level_key(level): position for position, level in enumerate(self.levels)}
        positions = np.array([*(known.get(level_key(level), np.nan) for level in column.levels), np.nan])
        if new := [column.levels[at] for at in np.flatnonzero(np.isnan(positions[:-1]) & (column.counts() > 0))]:
            raise InputError(
                "“{name}” has levels that the model has never seen: {new}. It knows: {known}. Recode or exclude them.",
                name=column.name,
                new=new,
                known=self.levels,
            )
        encoded: Floats = positions[column.values]
        return encoded

    def basis(self, values: Floats) -> Floats:
        """Rows × `column_names`, for encoded values."""
        if self.levels:
            indicators: Floats = (
                values == np.delete(np.arange(len(self.levels)), int(self.reference))[:, None]
            ).T * 1.0
            return indicators
        return spline_basis(values, self.knots) if self.knots else values[:, None]


def default_form(column: Column) -> Form:
    """For a newly ticked predictor."""
    return "linear" if column.kind == "continuous" else "categorical"


def form_of(term: Term, column: Column) -> Form:
    return term.form or ("linear" if column.numeric else "categorical")


def fix_term(term: Term, column: Column, rows: Indices) -> tuple[FixedTerm, Floats]:
    """The term as the given rows fix it, and their encoded values. The outcome plays no part."""
    if column.kind == "date":
        raise InputError("“{name}” holds dates. Turn it into a duration before using it in a model.", name=column.name)
    column = replace(column, values=column.values[rows])
    if column.values.min() == column.values.max():
        raise InputError("“{name}” has the same value in every row used. Remove it from the model.", name=column.name)
    form = form_of(term, column)
    settle = {"linear": _linear, "spline": _spline, "groups": _groups, "categorical": _categorical}[form]
    fixed = settle(term, column, FixedTerm(variable=column.name, title=column.title, unit=column.unit, form=form))
    fixed = fixed.changed(typical=np.median(column.numbers()) if form == "linear" else fixed.reference)
    if form != "categorical":
        fixed = fixed.changed(observed=(column.numbers().min(), column.numbers().max()))
    return fixed, fixed.encode(column)


def candidate_forms(term: Term, column: Column, rows: Indices) -> dict[int, FixedTerm]:
    """Linear (0) and each number of default knots that gives a spline of its own."""
    found = {0: fix_term(Term(variable=term.variable, form="linear"), column, rows)[0]}
    for count in range(FEWEST_KNOTS, MOST_KNOTS + 1):
        with suppress(InputError):
            spline = Term(variable=term.variable, form="spline", knots=count, reference=term.reference)
            if (fixed := fix_term(spline, column, rows)[0]) not in found.values():
                found[count] = fixed
    return found


def starting_form(forms: Mapping[int, FixedTerm]) -> FixedTerm:
    """The one of `candidate_forms` that a term has while another's is being chosen."""
    return forms[max(count for count in forms if count <= DEFAULT_KNOTS)]


def _linear(term: Term, column: Column, fixed: FixedTerm) -> FixedTerm:
    # A ratio per platelet would print as 1.00, and one per unit of troponin as a giant.
    spread = float(column.numbers().std())
    whole_units = 0.3 <= spread < 10 or (spread < 1 and np.isin(column.numbers(), (0, 1)).all())
    return fixed.changed(per=term.per or (1 if whole_units else 10.0 ** math.floor(math.log10(spread))))


def _spline(term: Term, column: Column, fixed: FixedTerm) -> FixedTerm:
    x = column.numbers()
    knots = term.knots if isinstance(term.knots, tuple) else default_knots(x, term.knots or DEFAULT_KNOTS)
    if len(knots) < FEWEST_KNOTS:
        raise InputError(
            "“{name}” has too few distinct values to place three knots. Make it linear or categorical, or type the "
            "knots.",
            name=column.name,
        )
    if knots[1] <= x.min() or knots[-2] >= x.max():
        raise InputError(
            "The inner knots of “{name}” must lie inside its range, {low} to {high}.",
            name=column.name,
            low=x.min(),
            high=x.max(),
        )
    return fixed.changed(knots=knots, reference=np.median(x) if term.reference is None else _reference_number(term))


def _groups(term: Term, column: Column, fixed: FixedTerm) -> FixedTerm:
    x = column.numbers()
    quartiles = {float(f"{cut:.12g}") for cut in np.quantile(x, [0.25, 0.5, 0.75]) if cut < x.max()}
    cuts = term.cuts or tuple(sorted(quartiles or {x[x < x.max()].max()}))
    levels = group_labels(cuts)
    if not (sizes := np.bincount(group_codes(x, cuts), minlength=len(levels))).all():
        raise InputError(
            "No patient falls in the group {group} of “{name}”. Change the cut-points.",
            name=column.name,
            group=levels[int(sizes.argmin())],
        )
    reference = 0 if term.reference is None else group_codes(np.array([_reference_number(term)]), cuts)[0]
    return fixed.changed(cuts=cuts, levels=levels, reference=float(reference))


def _categorical(term: Term, column: Column, fixed: FixedTerm) -> FixedTerm:
    if (count := len(np.unique(column.values))) > MOST_LEVELS:
        raise InputError(
            "“{name}” has {count} different values, and a categorical predictor can have {limit} at most.",
            name=column.name,
            count=count,
            limit=MOST_LEVELS,
        )
    column = column.categories()
    used = replace(column, levels=tuple(level for level, n in zip(column.levels, column.counts(), strict=True) if n))
    wanted = number_text(term.reference) if isinstance(term.reference, float) else term.reference or column.reference
    reference = 0 if wanted is None else used.position(wanted)
    if reference is None:
        raise InputError(
            "The reference level “{level}” of “{name}” is not among the rows used, which have: {levels}.",
            name=column.name,
            level=wanted,
            levels=used.levels,
        )
    return fixed.changed(levels=used.levels, reference=reference)


def _reference_number(term: Term) -> float:
    if not isinstance(term.reference, float):
        raise InputError("The reference of “{name}” must be a number.", name=term.variable)
    return term.reference
