"""Handing a model to others."""

from prognosa_models.analyses.sharing.calculator import Bedside
from prognosa_models.analyses.sharing.model_file import SharedModel

Sharing = SharedModel | Bedside
