"""For the analyses that are not pooled over imputations."""

from prognosa_models.messages import InputError, Remedy, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitting import require_unimputed


def require_complete(cohort: Cohort) -> None:
    try:
        require_unimputed(cohort)
    except InputError as error:
        error.remedy = Remedy(msg("Use the complete cases"), {"missing": "complete"})
        raise
