"""What the fit's document needs besides its tables."""

from typing import Any, Self

from prognosa_models.modelling.design import Design
from prognosa_models.modelling.development import Development, chosen_forms
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.options import Options


class FitFacts(Options):
    outcome: Outcome
    recipe: Recipe
    design: Design
    """Of the final model."""
    candidates: Design
    """Before selection, with the forms that were chosen."""

    @classmethod
    def of(cls, development: Development, **more: Any) -> Self:
        """`more` are the fields that a subclass adds."""
        learnt, model = development.learnt, development.model
        candidates = chosen_forms(development.candidates, learnt) if learnt else development.cohort
        return cls(
            outcome=model.outcome, recipe=development.recipe, design=model.design, candidates=candidates.design, **more
        )
