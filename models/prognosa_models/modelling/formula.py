"""A fixed-time model as arithmetic that a web page can carry out, from the values as they are measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognosa_models.data.dataset import Column, Dataset, level_key
from prognosa_models.data.groups import ROUNDING
from prognosa_models.data.steps.base import Context, Derivation
from prognosa_models.data.steps.grouping import Cut, Recode
from prognosa_models.data.steps.numeric import Arithmetic, Log, Scale, Winsorise
from prognosa_models.modelling.competing import Stretch, baselines
from prognosa_models.modelling.fitted import Baseline, Intercept
from prognosa_models.modelling.portable import Portable
from prognosa_models.modelling.profiles import Profile
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import critical_value

Expression = Any
"""A number, or a list of an operation of calculator.js and its arguments."""


@dataclass(frozen=True)
class Value:
    expression: Expression
    levels: tuple[str, ...] = ()
    """With them, the expression is a position among them."""

    @property
    def number(self) -> Expression:
        return ["pick", self.expression, *map(float, self.levels)] if self.levels else self.expression


class Formula:
    def __init__(self, portable: Portable) -> None:
        self._portable, self._model = portable, portable.fixed[1]
        self.asked: list[tuple[Profile, tuple[str, ...]]] = []
        """With the levels to choose from, if any."""
        self._values: dict[str, Value] = {}
        self._lines: list[Expression] = []
        model, design = self._model, self._model.design
        bases = [[self._kept(column) for column in self._basis(term)] for term in model.terms]
        self._columns = [column for basis in bases for column in basis]
        self._columns += [["*", a, b] for i, j in design.interactions for a in bases[i] for b in bases[j]]
        self._stratum = self._encoded(model.strata) if model.strata else 0
        self._offset = ["-", self._value(model.offset).number, model.offset_centre] if model.offset else 0

    def _kept(self, expression: Expression) -> Expression:
        """Worked out once, however often it is used."""
        self._lines.append(expression)
        return ["line", len(self._lines) - 1]

    def _value(self, name: str) -> Value:
        profile = self._portable.origin[name]
        if profile.name not in self._values:
            step = next((step for step in self._portable.steps if profile.name in step.outputs), None)
            if (value := self._derived(step, profile) if step else None) is None:
                levels = (*profile.shares,) or profile.levels
                self.asked.append((profile, levels))
                value = Value(["answer", len(self.asked) - 1], levels)
            self._values[profile.name] = replace(value, expression=self._kept(value.expression))
        return self._values[profile.name]

    def _derived(self, step: Derivation, made: Profile) -> Value | None:
        """None where it is better asked for as it is, such as an age that came from two dates."""
        origin = self._portable.origin
        if any(own.kind or own.missing or own.cells for own in step.variables.values()):
            return None
        if isinstance(step, Recode) and origin[step.column].kind == "categorical":
            old = self._value(step.column)
            every = Column(step.column, "categorical", np.arange(len(old.levels), dtype=np.int32), old.levels)
            (new,) = step.derive(Dataset({step.column: every}, len(old.levels)), Context(replaying=True)).columns
            return Value(["pick", old.expression, *(at if at >= 0 else None for at in new.values.tolist())], new.levels)
        if isinstance(step, Cut):
            (new,) = step.derive(origin.catalogue, Context(replaying=True)).columns
            return Value(_group(self._value(step.column).number, step.cuts), new.levels)
        if not isinstance(step, Log | Scale | Winsorise | Arithmetic) or made.shares:
            return None
        x = self._value(step.column).number
        if isinstance(step, Log):
            return Value(["/", ["ln", ["+", x, step.add]], 1 if step.base == "e" else math.log(float(step.base))])
        if isinstance(step, Scale):
            return Value(["/", ["-", x, step.centre], step.divisor])
        if isinstance(step, Winsorise):
            x = x if step.lower is None else ["max", x, step.lower]
            return Value(x if step.upper is None else ["min", x, step.upper])
        x = ["^", x, step.power]
        for each in step.operations:
            x = [each.operator, x, ["^", self._value(each.column).number if each.column else each.number, each.power]]
        return Value(x)

    def _encoded(self, term: FixedTerm) -> Expression:
        value = self._value(term.variable)
        if term.form != "categorical":
            return self._kept(_group(value.number, term.cuts) if term.cuts else value.number)
        known = {level_key(level): at for at, level in enumerate(term.levels)}
        return self._kept(["pick", value.expression, *(known.get(level_key(level)) for level in value.levels)])

    def _basis(self, term: FixedTerm) -> list[Expression]:
        x = self._encoded(term)
        if term.levels:
            return [["is", x, at] for at in range(len(term.levels)) if at != term.reference]
        return [x, *(["spline", x, knot, term.knots[0], *term.knots[-2:]] for knot in term.knots[:-2])]

    def numbers(self, horizons: Sequence[float]) -> dict[str, Any]:
        model, baseline = self._model, self._model.baseline
        ranges = [[self._value(t.variable).number, *t.observed] for t in model.terms if t.form != "categorical"]
        found: dict[str, Any] = {
            "kind": model.outcome.kind,
            "lines": self._lines,
            "columns": self._columns,
            "ranges": ranges,
        }
        found |= {"stratum": self._stratum, "offset": self._offset, "critical": critical_value(model.residual_df)}
        found |= {"centre": _listed(model.centre), "coefficients": _listed(model.coefficients)}
        found |= {"root": _listed(model.covariance_root), "varying": model.design.varying_columns.tolist()}
        if isinstance(baseline, Intercept):
            return found | {"intercept": baseline.value, "interceptRoot": _listed(baseline.root)}
        strata = [[t for t in horizons if not baseline.ended_before(t)[at]] for at in range(len(baseline.longest))]
        if model.rival is None:
            return found | {"strata": [self._stratum_steps(baseline, at, own) for at, own in enumerate(strata)]}
        found["competing"] = {
            "coefficients": _listed(model.rival.coefficients),
            "root": _listed(model.rival.covariance_root),
        }
        return found | {"strata": [[self._blocks(at, time) for time in own] for at, own in enumerate(strata)]}

    def _blocks(self, stratum: int, horizon: float) -> list[Any]:
        """Of a cause-specific model, up to the horizon: the skew, and each cause's hazard, variance and drift."""
        both = baselines(self._model)
        stretch = Stretch.of(both, stratum, -np.inf, horizon)
        causes = (zip(*map(_listed, gained), strict=True) for gained in stretch.gained(both))
        return [
            *zip(_listed(stretch.blocks([each.cumulative_hazard[None] for each in both]).skew[0]), *causes, strict=True)
        ]

    def _stratum_steps(self, baseline: Baseline, at: int, horizons: Sequence[float]) -> list[Any]:
        """For each horizon, the steps of the hazard since the one before. Where no effect changes over time, one step
        does."""
        design, before, found = self._model.design, int(np.searchsorted(baseline.stratum, at)), []
        for horizon in horizons:
            end = baseline.slots(horizon)[at]
            edges = np.arange(before, end + 1) if design.varying else np.array([before, end])
            times = design.time_basis(baseline.time[edges[1:]]) if design.varying else np.empty((1, 0))
            found.append([*zip(*map(_listed, (times, *baseline.gained(edges[:-1], edges[1:]))), strict=True)])
            before = end
        return found


def _group(x: Expression, cuts: Sequence[float]) -> Expression:
    return ["group", x, *(cut + ROUNDING * abs(cut) for cut in cuts)]


def _listed(values: Floats) -> Any:
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
