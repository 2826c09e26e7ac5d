"""Describing a cohort: who is in it, what is missing, what the patients are like and how they fared."""

from prognosa_models.analyses.cohort.baseline_table import BaselineTable
from prognosa_models.analyses.cohort.flow_chart import FlowChart
from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.cohort.missing_data import MissingData

Describing = FlowChart | MissingData | BaselineTable | KaplanMeier
