import numpy as np
import pytest

from prognosa_models.stats.concordance import Pairs
from prognosa_models.stats.follow_up import FollowUp


@pytest.mark.parametrize("seed", range(5))
def test_c_against_a_count_of_every_pair(seed):
    random = np.random.default_rng(seed)
    time, score, stratum = random.integers(1, 6, (3, 80))
    event, entry, weight = random.random(80) < 0.6, time - random.integers(1, 5, 80), random.uniform(0.2, 3, 80)
    t, s = time[:, None], score[:, None]
    comparable = event[:, None] & (stratum[:, None] == stratum) & (entry < t) & ((time > t) | ((time == t) & ~event))
    pairs = comparable * np.outer(weight, weight)
    expected = (pairs * ((s > score) + 0.5 * (s == score))).sum() / pairs.sum()
    found = Pairs.of(FollowUp.of(time, event, entry, stratum, weight)).estimate(score * 1.0)
    assert found.value == pytest.approx(expected, rel=1e-12)


def test_survival_in_place_of_risk_is_not_flipped():
    time = np.arange(1.0, 6)
    assert Pairs.of(FollowUp.of(time, np.ones(5, bool))).estimate(time).value == 0
