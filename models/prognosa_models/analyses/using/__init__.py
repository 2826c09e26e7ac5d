"""Putting a model to use."""

from prognosa_models.analyses.using.equation import Equation
from prognosa_models.analyses.using.nomogram import Nomogram
from prognosa_models.analyses.using.patient import Patient
from prognosa_models.analyses.using.predict import Predict
from prognosa_models.analyses.using.risk_groups import RiskGroups

Using = Patient | Predict | Nomogram | Equation | RiskGroups
