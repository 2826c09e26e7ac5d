"""Every analysis. A new one is a module and a name in this union."""

from typing import Annotated, get_args

from pydantic import Field

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.cohort import Describing
from prognosa_models.analyses.diagnostics import Diagnostics
from prognosa_models.analyses.dynamic.forms import LandmarkForms
from prognosa_models.analyses.dynamic.patient import DynamicPatient
from prognosa_models.analyses.dynamic.stacked import Stacked
from prognosa_models.analyses.dynamic.trajectories import Trajectories
from prognosa_models.analyses.effects import Effects
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.planning import Planning
from prognosa_models.analyses.sharing import Sharing
from prognosa_models.analyses.using import Using
from prognosa_models.analyses.validation import Validating

_Dynamic = Trajectories | Stacked | LandmarkForms | DynamicPatient
_All = Planning | Describing | Fit | Diagnostics | Effects | Validating | Using | _Dynamic | Sharing

AnyAnalysis = Annotated[_All, Field(discriminator="kind")]
ANALYSES: dict[str, type[Analysis]] = {cls.model_fields["kind"].default: cls for cls in get_args(_All)}
