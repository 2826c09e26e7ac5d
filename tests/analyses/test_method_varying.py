"""Effects that change over time. tests/reference/varying.R wrote the values, from follow-up split at every event."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import plans
from tests.reference.values import COHORT, TERMS, by_resample, draws, from_r

R = from_r("varying")


@pytest.fixture(params=[100_000, 500])
def _blocks(request, monkeypatch):
    """The cohort fits in one block of risk sets unless blocks are made small."""
    monkeypatch.setattr("prognosa_models.stats.survivors._CELLS", request.param)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("name", R)
def test_fit(name):
    case = R[name]
    tables = plans.fit(COHORT, TERMS, time_varying=["age", "grade"], **case["options"])
    summary, tests, curve = tables["summary"], tables["tests"].columns, tables["over_time:grade=3"].columns
    found = {row: summary[row]["value"] for row in ("log_likelihood", "lr_chi2", "c")}
    found |= {column: tables["coefficients"].columns[column] for column in ("estimate", "se")}
    found |= {
        "knots": [*tables["knots"]["time"].values()][: len(case["knots"])],
        "c_se": summary["c"]["se"],
        "chi2": tests["chi2"],
        "nonlinear_chi2": tests["nonlinear_chi2"][[0, 3, 4]],
        "curve": curve["linear"][::25],
        "curve_se": curve["se"][::25],
    }
    for key, value in found.items():
        assert_allclose(value, case[key], 1e-6, err_msg=key)


@pytest.mark.parametrize("name", R)
def test_risks(name):
    case, new = R[name], plans.take(COHORT, slice(5))
    tables = plans.predict(COHORT, TERMS, case["horizon"], new, time_varying=["age", "grade"], **case["options"])
    assert_allclose([tables["predictions"].columns[c] for c in ("risk", "lower", "upper")], case["risks"], 1e-6)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("name", ["efron", "efron all"])
def test_each_resample(name):
    found = by_resample(draws("row")[:3], time_varying=["age", "grade"], **R[name]["options"])
    assert_allclose(np.stack([found.training, found.test], axis=1), R[name]["resamples"], 1e-6)


def test_memory_does_not_grow_as_rows_times_event_times():
    def peak(rows):
        random = np.random.default_rng(rows)
        columns = {"x": random.normal(size=rows), "time": random.exponential(size=rows), "status": np.ones(rows)}
        model = plans.cox(["x"], time_varying=["x"])
        analyses = {"fit": {}, "predict": {"data": "development", "horizon": 2}}
        analyses = {kind: {"kind": kind, "model": "model", **options} for kind, options in analyses.items()}
        tracemalloc.start()
        try:
            plans.run({"model": {"model": model}, "analysis": analyses}, development=columns)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The first run compiles and imports. Rows × event times would be 128 MB.
    peak(50)
    assert peak(4000) < 6_000_000
