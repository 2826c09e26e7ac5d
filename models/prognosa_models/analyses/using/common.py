"""The option that every use of a model has."""

from typing import Annotated

from prognosa_models.messages import msg
from prognosa_models.options import Shown

PredictingModel = Annotated[str, Shown(msg("Model"), msg("The model that makes the predictions."), picks="model")]
