"""One predictor's effect within subgroups, and whether it differs between them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.effect_views import value_id
from prognosa_models.analyses.effects import common
from prognosa_models.analyses.effects.groups import ColumnFit, grouping, product_columns, with_products
from prognosa_models.analyses.effects.subgroups_document import SubgroupFacts, subgroups_document
from prognosa_models.analyses.fit.analysis import test_row
from prognosa_models.data.dataset import level_key
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.effects import contrast, reported_values
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags, Floats

_MOST_LEVELS = 20
# Limits of a ratio that are further apart than this say nothing.
_WIDEST = 1e4


class Subgroups(Analysis):
    title = msg("Subgroup forest plot")
    help = msg("Show one predictor's effect within subgroups, and test whether it differs between them.")
    facts = SubgroupFacts
    menu = "examine"
    present = staticmethod(subgroups_document)

    kind: Literal["subgroups"] = "subgroups"
    model: common.Model
    predictor: Annotated[
        str, Shown(msg("Predictor"), msg("The treatment or exposure whose effect is shown."), picks="term", of="model")
    ]
    level: Annotated[
        str | None,
        Shown(
            msg("Level"),
            msg("For a categorical predictor, the level to compare with its reference."),
            picks="level",
            of="predictor",
            none=msg("Automatic"),
        ),
    ] = None
    by: Annotated[
        tuple[str, ...],
        Field(min_length=1),
        Shown(
            msg("Subgroups"),
            msg("Each level of these columns is a subgroup."),
            picks="column",
            of="model",
            kinds=("categorical",),
        ),
    ]

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        development, at, value, _ = self._settled(inputs, progress)
        return [SubgroupFacts.of(development, at=at, value=value, groups=()).compared]

    def _settled(
        self, inputs: Inputs, progress: Progress
    ) -> tuple[Development, int, float, list[tuple[FixedTerm, Floats]]]:
        development = inputs.development(self.model, progress)
        cohort, data = development.cohort, inputs.dataset(development.recipe.data, part(progress, 1, 1))
        common.require_refittable(development)
        at = common.position(development, data, self.predictor)
        common.require_single_effect(development, at)
        term, groups = cohort.terms[at], []
        values = reported_values(term, cohort.values[at])
        if self.level is not None:
            values = values[[bool(term.levels) and _is_level(term, value, self.level) for value in values]]
            if not len(values):
                raise InputError(
                    "Choose a level of “{name}” other than its reference, or leave this out.", name=term.title
                ).about("level")
        with concerning("by"):
            for name in dict.fromkeys(data[name].name for name in self.by):
                progress(1)
                if name == term.variable:
                    raise InputError("“{name}” cannot define the groups for its own effect.", name=name)
                groups.append(grouping(cohort, data[name], _MOST_LEVELS))
        return development, at, float(values[-1]), groups

    def compute(self, inputs: Inputs, progress: Progress) -> Result[SubgroupFacts]:
        development, at, value, groups = self._settled(inputs, part(progress, 0, 0.2))
        cohort = development.cohort
        rows = [("overall", _effect(cohort, at, value, part(progress, 0.2, 0.3)))]
        tests = []
        for done, (group, codes) in enumerate(groups):
            stage, count = part(part(progress, 0.3, 1), done / len(groups), (done + 1) / len(groups)), len(group.levels)
            found = [
                _effect(cohort.take(codes == k), at, value, part(stage, k / count / 2, (k + 1) / count / 2))
                for k in range(count)
            ]
            rows += [(value_id(group, k), _worth_showing(cohort, row)) for k, row in enumerate(found)]
            usable = np.flatnonzero(np.isfinite([row["estimate"] for row in found]))
            test = {"p": np.nan, "levels": len(usable), "missing": float(np.isnan(codes).sum())}
            if len(usable) > 1:
                chosen = np.isin(codes, usable)
                test |= _interaction(cohort.take(chosen), at, group, codes[chosen], part(stage, 0.5, 1))
            tests.append((group.variable, test))
        facts = SubgroupFacts.of(development, at=at, value=value, groups=tuple(g for g, _ in groups))
        return Result(facts, {"effects": Numbers.of_rows(rows), "interactions": Numbers.of_rows(tests)})


def _is_level(term: FixedTerm, value: float, level: str) -> bool:
    return level_key(term.levels[int(value)]) == level_key(level)


def _informative(cohort: Cohort) -> Flags:
    """A level of a predictor in which nobody has the event (or, in a logistic model, everybody) has an infinite
    coefficient. In that limit the other coefficients are those of the remaining patients."""
    kept = np.ones(len(cohort), bool)
    if cohort.recipe.kind == "linear" or cohort.recipe.method == "firth":
        return kept
    outcomes = [cohort.follow_up.event, *[~cohort.follow_up.event] * (cohort.recipe.kind == "logistic")]
    for term, values in zip(cohort.terms, cohort.values, strict=True):
        if term.levels or np.isin(values, term.observed).all():
            for outcome in outcomes:
                kept &= np.isin(values, np.unique(values[kept & outcome]))
    return kept


def _effect(cohort: Cohort, at: int, value: float, progress: Progress) -> dict[str, float]:
    """Columns that do not vary among these patients, such as the subgroup's own, drop out of the fit."""
    row = {"n": float(len(cohort))} | ({} if cohort.recipe.kind == "linear" else {"events": float(cohort.events)})
    row |= dict.fromkeys(("estimate", "lower", "upper", "p"), np.nan)
    term, values, kept = cohort.terms[at], cohort.values[at], _informative(cohort)
    extrapolated = term.knots and not all(values.min() <= end <= values.max() for end in (value, term.reference))
    if extrapolated or not kept.any():
        return row
    cohort = cohort.take(kept)
    fit = ColumnFit.of(cohort, cohort.design.matrix(cohort.values), part(progress, 0, 0.8))
    if fit is None:
        return row
    effects = fit.effects(contrast(cohort.design, at, value), part(progress, 1, 1))
    return row | {name: float(cells[0]) for name, cells in effects.items()}


def _worth_showing(cohort: Cohort, row: dict[str, float]) -> dict[str, float]:
    if cohort.recipe.kind == "linear" or row["upper"] < _WIDEST * row["lower"]:
        return row
    return {name: row[name] for name in ("n", "events")}


def _interaction(cohort: Cohort, at: int, group: FixedTerm, codes: Floats, progress: Progress) -> dict[str, float]:
    kept, design = _informative(cohort), cohort.design
    cohort = cohort.take(kept)
    x = with_products(
        design.matrix(cohort.values, part(progress, 0, 0.1)), design.blocks[at].columns, group, codes[kept]
    )
    fit = ColumnFit.of(cohort, x, part(progress, 0.1, 1))
    return test_row(fit.test(product_columns(design, at, group).ravel())) if fit else {}
