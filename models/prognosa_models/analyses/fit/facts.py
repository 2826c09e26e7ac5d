"""What the fit's document needs besides its tables."""

from typing import Any, Self

from prognosa_models.modelling.design import Design
from prognosa_models.modelling.development import Development
from prognosa_models.modelling.dynamic.design import LandmarkDesign
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe, TimeDependentRecipe
from prognosa_models.modelling.imputing import has_hazard_products
from prognosa_models.modelling.learning import chosen_forms
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.options import Options


class DynamicFacts(Options):
    recipe: LandmarkRecipe | TimeDependentRecipe
    design: LandmarkDesign
    middle: float
    """The landmark at which spline curves are drawn."""


class FitFacts(Options):
    outcome: Outcome
    recipe: Recipe
    design: Design
    """Of the final model."""
    candidates: Design
    """Before selection, with the forms that were chosen."""
    dynamic: DynamicFacts | None = None
    """With it, the recipe and the designs above are those of the terms alone."""
    hazard_products: bool = False
    """Whether imputation used each predictor times the cumulative hazard."""

    @classmethod
    def of(cls, development: Development, **more: Any) -> Self:
        """`more` are the fields that a subclass adds."""
        learnt, model = development.learnt, development.model
        candidates = chosen_forms(development.candidates, learnt) if learnt else development.cohort
        more["hazard_products"] = bool(development.candidates.gaps) and has_hazard_products(development.candidates)
        return cls(
            outcome=model.outcome, recipe=development.recipe, design=model.design, candidates=candidates.design, **more
        )
