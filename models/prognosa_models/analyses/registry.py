"""Every analysis. A new one is a module and a name in this union."""

from typing import Annotated, get_args

from pydantic import Field

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.bootstrap import Bootstrap
from prognosa_models.analyses.cohort.baseline_table import BaselineTable
from prognosa_models.analyses.cohort.flow_chart import FlowChart
from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.cohort.missing_data import MissingData
from prognosa_models.analyses.fit import Fit
from prognosa_models.analyses.predict import Predict

_All = FlowChart | MissingData | BaselineTable | KaplanMeier | Fit | Predict | Bootstrap

AnyAnalysis = Annotated[_All, Field(discriminator="kind")]
ANALYSES: dict[str, type[Analysis]] = {cls.model_fields["kind"].default: cls for cls in get_args(_All)}
