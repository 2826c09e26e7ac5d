"""Putting a model to use."""

from prognosa_models.analyses.using.predict import Predict

Using = Predict
