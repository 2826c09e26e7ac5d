"""Checks of a model's assumptions."""

from prognosa_models.analyses.fit.analysis import Fit

Diagnostics = Fit
