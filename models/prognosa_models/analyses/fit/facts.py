"""What the fit's document needs besides its tables."""

from prognosa_models.modelling.design import Design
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
