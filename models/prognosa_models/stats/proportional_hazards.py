"""The score test of proportional hazards (Grambsch and Therneau 1994), in the exact form of R's survival 3."""

from collections.abc import Sequence

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import kaplan_meier_before
from prognosa_models.stats.inference import ChiSquare
from prognosa_models.stats.regression import Solution


def proportional_hazards_tests(
    likelihood: CoxLikelihood, z: Floats, solution: Solution, spans: Sequence[Floats], progress: Progress = silent
) -> list[ChiSquare]:
    """Test adding (z @ span) × g(t) for each orthonormal span, where g is 1 − Kaplan-Meier. NaN where singular."""
    follow_up, counts = likelihood.follow_up, np.ones(len(z))
    g = 1 - kaplan_meier_before(follow_up, follow_up.risk_sets.time)
    progress(0.1)
    first = likelihood.derivatives(z, solution.eta, counts, g)
    progress(0.5)
    second = likelihood.derivatives(z, solution.eta, counts, g * g)
    variance = second.information - first.information @ np.linalg.solve(solution.information, first.information)

    def test(span: Floats) -> ChiSquare:
        values, vectors = np.linalg.eigh(span.T @ variance @ span)
        if values[0] <= 1e-11 * np.trace(second.information):
            return ChiSquare(np.nan, span.shape[1])
        return ChiSquare(float(((first.score @ span @ vectors) ** 2 / values).sum()), span.shape[1])

    return [test(span) for span in spans]
