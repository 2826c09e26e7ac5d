"""The rows that a model uses, with their outcome and predictors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prognosa_models.messages import InputError
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.gaps import Gaps
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import CoxRecipe, Recipe
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.stats.arrays import Flags, Floats, Indices
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.fine_gray import FineGrayLikelihood
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.glm import LinearLikelihood, LogisticLikelihood
from prognosa_models.stats.measures.sample import Observed
from prognosa_models.stats.resampling import canonical_units


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays have one entry per row used, sorted by stratum and time."""

    recipe: Recipe
    outcome: Outcome
    rows: Indices
    """Where each stands in the data set."""
    follow_up: FollowUp
    """Holds the weights. In a logistic model every time is 0; in a linear model there are no events either."""
    response: Floats
    """The outcome of a linear model, and otherwise the event as 0 or 1."""
    design: Design
    values: tuple[Floats, ...]
    """Of each term, encoded."""
    alternatives: Mapping[int, tuple[FixedTerm, ...]]
    """For each term whose form the data are to choose, the forms on offer. `design` holds one of them."""
    offset: Floats
    cluster: Indices | None
    strata: FixedTerm | None
    rows_in_data: int
    missing: dict[str, int]
    """Rows that were left out for lack of each variable, by its title."""
    gaps: Gaps | None = field(default=None, kw_only=True)
    """With them, some of `values` only stand in for missing ones, and cannot be fitted as they are."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def terms(self) -> tuple[FixedTerm, ...]:
        return self.design.terms

    @property
    def events(self) -> int:
        return int(self.follow_up.event.sum())

    @property
    def endings(self) -> dict[str, int]:
        """How many rows end in each way."""
        competing = {} if self.follow_up.competing is None else {"competing": int(self.follow_up.competing.sum())}
        return {"events": self.events, **competing, "censored": len(self) - self.events - sum(competing.values())}

    @property
    def effective_size(self) -> int:
        """What limits the number of parameters: events, the rarer outcome, or patients."""
        return {"cox": self.events, "logistic": min(self.events, len(self) - self.events), "linear": len(self)}[
            self.recipe.kind
        ]

    @property
    def candidate_parameters(self) -> int:
        """Counting the largest form that each term could take."""
        sizes = (
            max(len(form.column_names) for form in forms) - len(self.terms[at].column_names)
            for at, forms in self.alternatives.items()
        )
        return self.design.size + sum(sizes)

    @cached_property
    def scale(self) -> float:
        """The working unit of the linear predictor: the SD of a linear model's outcome less its offset, or 1."""
        if self.recipe.kind != "linear":
            return 1.0
        return float(np.sqrt(np.cov(self.response - self.offset, aweights=self.follow_up.weight, ddof=0)) or 1)

    @cached_property
    def working_offset(self) -> Floats:
        centred: Floats = (self.offset - self.offset.mean()) / self.scale
        return centred

    @cached_property
    def likelihood(self) -> CoxLikelihood | LogisticLikelihood | LinearLikelihood:
        if self.outcome.subdistribution:
            return FineGrayLikelihood(self.follow_up)
        if isinstance(self.recipe, CoxRecipe):
            return CoxLikelihood(self.follow_up, self.recipe.ties)
        if self.recipe.kind == "logistic":
            return LogisticLikelihood(self.response, self.follow_up.weight)
        return LinearLikelihood((self.response - self.response.mean()) / self.scale, self.follow_up.weight, self.scale)

    @cached_property
    def observed(self) -> Observed:
        recipe = self.recipe
        ties = recipe.ties if isinstance(recipe, CoxRecipe) else "efron"
        offset = self.offset - self.offset.mean()
        robust = recipe.sampled or self.follow_up.competing is not None
        return Observed(recipe.kind, self.follow_up, self.response, offset, self.cluster, robust, ties)

    @cached_property
    def fingerprint(self) -> Floats:
        """A number for each row that tells different patients apart, whatever the units of their values."""
        follow_up = self.follow_up
        columns = (*self.values, self.offset, follow_up.weight, follow_up.stratum, follow_up.entry, follow_up.competing)
        mix = sum(
            (np.sqrt(at + np.pi) * (v - v.mean()) / (v.std() or 1) for at, v in enumerate(columns) if v is not None),
            start=np.zeros(len(self)),
        )
        return mix.round(8)

    def units(self, *more: Floats) -> Indices:
        """What resampling draws: clusters, or patients numbered whatever the order of the file. `more` is whatever
        else matters about them."""
        if self.cluster is not None:
            return self.cluster
        return canonical_units(self.follow_up.time, self.response, self.fingerprint, *more) if more else self._patients

    @cached_property
    def _patients(self) -> Indices:
        return canonical_units(self.follow_up.time, self.response, self.fingerprint)

    def with_design(self, design: Design, values: Iterable[Floats] | None = None) -> Cohort:
        """The same patients under other terms, with nothing left for the data to choose."""
        return replace(self, design=design, values=self.values if values is None else tuple(values), alternatives={})

    @property
    def other_cause(self) -> Cohort:
        """With the competing event as the event."""
        follow_up, old = self.follow_up.other_cause, self.outcome
        outcome = old.changed(event_value=" / ".join(old.competing), event_label="", competing=(old.event_value,))
        return replace(self, follow_up=follow_up, response=follow_up.event.astype(float), outcome=outcome)

    def imputation(self, number: int) -> Cohort:
        assert self.gaps
        values = [*self.values]
        for at, term in enumerate(self.terms):
            if term.variable in self.gaps.draws:
                values[at] = values[at].copy()
                values[at][self.gaps.lacking[term.variable]] = self.gaps.draws[term.variable][number]
        return replace(self, values=tuple(values), gaps=None)

    @property
    def complete_cases(self) -> Cohort:
        """Under the same knots and levels."""
        if self.gaps and self.gaps.incomplete.all():
            raise InputError(
                "No row has all the variables of the model. Values are missing in: {names}.", names=[*self.gaps.lacking]
            )
        return replace(self.take(~self.gaps.incomplete), gaps=None) if self.gaps else self

    def only(self, blocks: Iterable[int]) -> Cohort:
        """With just these blocks of the design, and the terms that they are made from."""
        design, kept = self.design.only(blocks)
        return self.with_design(design, (self.values[at] for at in kept))

    def without(self, at: int) -> Cohort:
        """Without a term and all that it takes part in."""
        return self.only(index for index, block in enumerate(self.design.blocks) if at not in block.terms)

    def take(self, chosen: Flags) -> Cohort:
        """Some of the patients, under the same knots and levels."""
        strata = np.unique(self.follow_up.stratum[chosen])
        return replace(
            self,
            rows=self.rows[chosen],
            follow_up=self.follow_up.take(chosen),
            response=self.response[chosen],
            values=tuple(values[chosen] for values in self.values),
            offset=self.offset[chosen],
            gaps=self.gaps.take(chosen) if self.gaps else None,
            cluster=None if self.cluster is None else np.unique(self.cluster[chosen], return_inverse=True)[1],
            strata=self.strata and self.strata.changed(levels=tuple(self.strata.levels[at] for at in strata)),
        )
