"""A model's effects as journals print them."""

from prognosa_models.analyses.effects.spline_figure import SplineFigure
from prognosa_models.analyses.effects.subgroups import Subgroups
from prognosa_models.analyses.effects.threshold import Threshold
from prognosa_models.analyses.effects.univariable import Univariable

Effects = SplineFigure | Threshold | Univariable | Subgroups
