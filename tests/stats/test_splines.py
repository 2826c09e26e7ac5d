import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.stats.splines import default_knots, spline_basis
from tests.plans import REFERENCE

CASES = json.loads((REFERENCE / "knots.json").read_text())


@pytest.mark.parametrize("shape", sorted({case["shape"] for case in CASES}))
def test_default_knots_are_those_of_hmisc(shape):
    for case in (case for case in CASES if case["shape"] == shape):
        x = np.repeat(np.array(case["values"], float), case["repeats"])
        found = default_knots(x[::-1], case["count"])
        if case["knots"]:
            assert_allclose(found, np.unique(case["knots"]), 1e-11, err_msg=str(case))
        elif len(found) >= 3:
            # R also stops where fewer than five values are left beside a pile at an end.
            assert len(x) < 100 and ((x > case["values"][1]) & (x < case["values"][-2])).sum() < 5, case


def test_the_last_resort_keeps_its_upper_knots():
    # The 10%, 50% and 90% quantiles are 0, 0 and 65. Of six even quantiles, those at 58%, 74% and 90% are not 0.
    x = np.concatenate([np.zeros(101), np.full(20, 5), np.arange(80) + 6])
    assert default_knots(x, 3) == (0, 5, 33, 65)


def test_the_basis_by_hand():
    # With knots 0, 1 and 3: (x³ − 3/2 (x − 1)³ + 1/2 (x − 3)³) / 9, counting only positive brackets.
    x = np.array([-2.0, 0.5, 2, 3, 5])
    expected = [0, 0.125, 8 - 1.5, 27 - 12, 125 - 96 + 4]
    assert_allclose(spline_basis(x, (0, 1, 3)), np.column_stack([x, np.divide(expected, 9)]), 1e-14)


def test_the_tail_is_straight_however_far_out():
    # Its slope is 3 × 3 × 1 / 9 = 1.
    assert_allclose(spline_basis(np.array([1e9]), (0, 1, 3))[0, 1], 15 / 9 + (1e9 - 3), 1e-15)
