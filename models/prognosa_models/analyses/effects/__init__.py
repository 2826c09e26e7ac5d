"""A model's effects as journals print them."""

from prognosa_models.analyses.fit.analysis import Fit

Effects = Fit
