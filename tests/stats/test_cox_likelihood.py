"""The likelihood on five patients, worked by hand.

The coefficient is log 2 throughout, so a patient's risk is 2 to the power x. A death against a risk set with total risk
R adds w (eta − log R) to the log-likelihood, w (x − m) to the score, w v to the information and w / R to the hazard,
where m and v are the risk-weighted mean and variance of x. For an x of 0 or 1, v = m (1 − m).
"""

from math import log

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.stats.cox import CoxLikelihood
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.regression import covariance_root

# A and B die together at 1, where C is censored. D dies at 2, with E still at risk. Their risks are 2, 1, 2, 1, 2.
TIED = {"x": [1, 0, 1, 0, 1], "time": [1, 1, 1, 2, 3], "event": [1, 1, 0, 1, 0]}
WEIGHT = [2, 1, 1, 3, 1]


def model(x, time, event, ties="efron", offset=0, **options):
    follow_up = FollowUp.of(np.array(time), np.array(event), **{name: np.array(v) for name, v in options.items()})
    x = np.array(x, float)[:, None]
    return CoxLikelihood(follow_up, ties), x, x[:, 0] * log(2) + offset


def check(case, log_likelihood, score, information, hazard):
    likelihood, x, eta = case
    found = likelihood.derivatives(x, eta, np.ones(len(x)))
    assert_allclose(
        [found.log_likelihood, found.score[0], found.information[0, 0]], [log_likelihood, score, information], 1e-13
    )
    assert_allclose(likelihood.cumulative_hazard(eta)[~likelihood.follow_up.risk_sets.opens], hazard, 1e-13)


def test_breslow():
    # At 1 both deaths face R = 8, m = 6/8. At 2, R = 3 and m = 2/3.
    check(model(**TIED, ties="breslow"), log(2 / 8 / 8 / 3), 1 - 2 * 3 / 4 - 2 / 3, 2 * 3 / 16 + 2 / 9, [1 / 4, 7 / 12])


def test_efron():
    # The second death at 1 faces the risk set less half of A and B: R = 8 − 3/2 = 13/2, m = (6 − 1) / R = 10/13.
    hazard = 1 / 8 + 2 / 13
    score, information = 1 - 3 / 4 - 10 / 13 - 2 / 3, 3 / 16 + 30 / 169 + 2 / 9
    check(model(**TIED), log(2 / 8 / 6.5 / 3), score, information, [hazard, hazard + 1 / 3])


def test_breslow_with_weights():
    # Weighted risks are 4, 1, 2, 3, 2. At 1 a weight of 3 dies against R = 12, m = 2/3; at 2, 3 against R = 5, m = 2/5.
    case = model(**TIED, ties="breslow", weight=WEIGHT)
    check(case, 2 * log(2) - 3 * log(12 * 5), 2 - 3 * 2 / 3 - 3 * 2 / 5, 3 * 2 / 9 + 3 * 6 / 25, [1 / 4, 1 / 4 + 3 / 5])


def test_efron_with_weights():
    # The tied deaths each get their mean weight, 3/2. The second faces R = 12 − 5/2 = 19/2, m = (8 − 2) / R = 12/19.
    log_likelihood = 2 * log(2) - 1.5 * log(12 * 9.5) - 3 * log(5)
    score, information = 2 - 1.5 * (2 / 3 + 12 / 19) - 3 * 2 / 5, 1.5 * (2 / 9 + 84 / 361) + 3 * 6 / 25
    hazard = 1.5 / 12 + 1.5 / 9.5
    check(model(**TIED, weight=WEIGHT), log_likelihood, score, information, [hazard, hazard + 3 / 5])


def test_entering_at_a_death_is_too_late_for_it():
    # Without E the deaths at 1 face R = 6, m = 2/3 and then R = 9/2, m = 3 / R = 2/3. So does D, with R = 3.
    case = model(**TIED, entry=[0, 0, 0, 0.5, 1])
    check(case, log(2 / 6 / 4.5 / 3), 1 - 3 * 2 / 3, 3 * 2 / 9, [1 / 6 + 2 / 9, 1 / 6 + 2 / 9 + 1 / 3])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_strata_have_their_own_risk_sets_and_hazards(ties):
    # A faces A and C: R = 4, m = 1. B faces B, D and E: R = 4, m = 1/2. D faces R = 3, m = 2/3. No tie is left.
    case = model(**TIED, ties=ties, stratum=[0, 1, 0, 1, 1])
    check(case, log(2 / 4 / 4 / 3), 0 - 1 / 2 - 2 / 3, 0 + 1 / 4 + 2 / 9, [1 / 4, 1 / 4, 1 / 4 + 1 / 3])


def test_an_offset_multiplies_the_risk():
    # D's risk becomes 4. At 1, R = 11 and m = 6/11. At 2, R = 6 and m = 1/3.
    case = model(**TIED, ties="breslow", offset=np.log([1, 1, 1, 4, 1]))
    check(case, log(2 / 11 / 11 * 4 / 6), 1 - 12 / 11 - 1 / 3, 2 * 30 / 121 + 2 / 9, [2 / 11, 2 / 11 + 1 / 6])


def test_breslow_score_residuals_and_sandwich():
    # A row's residual is (x − m) at its death, less risk × (x − m) × hazard for each time at risk.
    # At 1, m = 3/4 and the hazard is 1/4. At 2, m = 2/3 and the hazard is 1/3.
    a, b, c = 1 / 4 - 2 / 16, -3 / 4 + 3 / 16, -2 / 16
    d, e = -2 / 3 + 3 / 16 + 2 / 9, -2 / 16 - 2 / 9
    likelihood, x, eta = model(**TIED, ties="breslow")
    assert_allclose(likelihood.cluster_scores(x, eta, np.arange(5))[:, 0], [a, b, c, d, e], 1e-13)
    information = 3 / 8 + 2 / 9
    root = covariance_root(np.array([[information]]), likelihood.cluster_scores(x, eta, np.array([0, 0, 1, 1, 2])))
    assert_allclose(root @ root.T, ((a + b) ** 2 + (c + d) ** 2 + e**2) / information**2, 1e-13)


def test_efron_score_residuals_with_weights_and_entry():
    # E enters at 1, so the weighted risks there are 4, 1, 2, 3. Each of the two steps has the weight 3/2:
    # R = 10, m = 3/5, hazard 3/20; then R = 15/2, m = 8/15, hazard 1/5, with A and B only half at risk.
    # A and B die against the mean of the two m, 17/30. At 2, R = 5, m = 2/5 and the hazard is 3/5.
    a = 2 * (13 / 30) - 4 * (2 / 5 * 3 / 20 + 7 / 15 / 5 / 2)
    b = -17 / 30 + (3 / 5 * 3 / 20 + 8 / 15 / 5 / 2)
    c = -2 * (2 / 5 * 3 / 20 + 7 / 15 / 5)
    d = 3 * (-2 / 5) + 3 * (3 / 5 * 3 / 20 + 8 / 15 / 5 + 2 / 5 * 3 / 5)
    e = -2 * 3 / 5 * 3 / 5
    likelihood, x, eta = model(**TIED, weight=WEIGHT, entry=[0, 0, 0, 0, 1])
    assert_allclose(likelihood.cluster_scores(x, eta, np.arange(5))[:, 0], [a, b, c, d, e], 1e-13)


def test_the_uncertainty_of_the_baseline_hazard():
    # Each of Efron's steps adds 1 / R² to the variance, and m / R to the mean of x.
    likelihood, x, eta = model(**TIED)
    baseline = likelihood.baseline(x, eta)
    assert_allclose(baseline.variance, np.cumsum([0, 1 / 64 + 4 / 169, 1 / 9]), 1e-13)
    assert_allclose(baseline.mean_x[:, 0], np.cumsum([0, 3 / 32 + 20 / 169, 2 / 9]), 1e-13)


def everything(ties, rows=slice(None)):
    random = np.random.default_rng(1)
    time, x, weight = random.integers(1, 7, 50), random.normal(size=(50, 3)), random.uniform(0.3, 3, 50)
    parts = (time, random.random(50) < 0.7, time - random.integers(1, 6, 50), random.integers(0, 3, 50))
    follow_up = FollowUp.of(*(part[rows] for part in parts), weight[rows])
    return CoxLikelihood(follow_up, ties), x[rows], (x @ [0.5, -0.3, 0.1] + random.normal(size=50))[rows]


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_derivatives_agree_with_finite_differences(ties):
    likelihood, x, eta = everything(ties)
    counts, step = np.arange(50) % 4.0, 1e-5
    found = likelihood.derivatives(x, eta, counts)
    for column in range(3):
        up, down = (likelihood.derivatives(x, eta + sign * step * x[:, column], counts) for sign in (1, -1))
        assert_allclose((up.log_likelihood - down.log_likelihood) / (2 * step), found.score[column], 1e-7)
        assert_allclose((down.score - up.score) / (2 * step), found.information[column], 1e-7)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_counts_are_repeated_rows(ties):
    counts = np.arange(50) % 4
    likelihood, x, eta = everything(ties)
    counted = likelihood.derivatives(x, eta, counts * 1.0)
    likelihood, x, eta = everything(ties, np.repeat(np.arange(50), counts))
    for ours, repeated in zip(counted, likelihood.derivatives(x, eta, np.ones(len(x))), strict=True):
        assert_allclose(ours, repeated, 1e-11)


def test_a_shift_beyond_floating_point_changes_nothing():
    likelihood, x, eta = everything("efron")
    near, far = (likelihood.derivatives(x, eta + shift, np.ones(50)) for shift in (0, 5000))
    for ours, expected in zip(far, near, strict=True):
        assert_allclose(ours, expected, 1e-9)
