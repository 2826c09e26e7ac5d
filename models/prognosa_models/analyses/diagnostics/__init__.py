"""Checks of a model's assumptions."""

from prognosa_models.analyses.diagnostics.knots import Knots
from prognosa_models.analyses.diagnostics.linearity import Linearity
from prognosa_models.analyses.diagnostics.schoenfeld import Schoenfeld

Diagnostics = Linearity | Knots | Schoenfeld
