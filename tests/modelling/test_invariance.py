"""What must not change the answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import plans
from tests.plans import REFERENCE, categorical, spline

COHORT = plans.read_columns(REFERENCE / "cohort.csv")
TERMS = [spline("age"), "size", categorical("grade")]
EVERYTHING = {"weights": "weight", "entry": "entry", "strata": "site", "offset": "known", "cluster": "family"}


def answers(columns, terms=TERMS, horizon=6, **options):
    """The results that have no unit, with the risks in order of size."""
    tables = plans.fit(columns, terms, **options)
    risks = plans.predict(columns, terms, horizon, **options)["predictions"].columns
    parts = [tables["summary"].columns["value"], [tables["summary"]["c"]["se"]], tables["coefficients"].columns["z"]]
    parts += [tables[name].columns["chi2"] for name in ("tests", "proportional_hazards")]
    parts.append(plans.bootstrap(columns, terms, 20, **options)["performance"].columns["corrected"])
    return np.concatenate([*parts, *(np.sort(risks[column]) for column in ("risk", "lower", "upper"))])


@pytest.mark.parametrize("options", [{}, EVERYTHING, {"ties": "breslow", "weights": "weight"}], ids=str)
def test_row_order(options):
    shuffled = plans.take(COHORT, np.random.default_rng(2).permutation(240))
    assert_allclose(answers(shuffled, **options), answers(COHORT, **options), 1e-8)


def test_platelets_beside_troponin():
    scaled = COHORT | {"age": COHORT["age"] * 4000 + 1e6, "size": COHORT["size"] / 2000}
    assert_allclose(answers(scaled), answers(COHORT), 1e-8)


@pytest.mark.parametrize("factor", [1 / 365.25, 1e-9, 86400])
def test_the_unit_of_time(factor):
    scaled = COHORT | {"time": COHORT["time"] * factor, "entry": COHORT["entry"] * factor}
    assert_allclose(answers(scaled, horizon=6 * factor, **EVERYTHING), answers(COHORT, **EVERYTHING), 1e-8)


def test_the_scale_of_weights_and_the_origin_of_an_offset():
    moved = COHORT | {"weight": COHORT["weight"] * 1e4, "known": COHORT["known"] + 1000}
    assert_allclose(answers(moved, **EVERYTHING), answers(COHORT, **EVERYTHING), 1e-8)


def test_times_that_differ_by_rounding_are_tied():
    time = COHORT["time"]
    summed = np.where(np.arange(240) % 2, time / 10, (time - 1) * 0.1 + 0.1)
    assert len(set(summed)) > len(set(time))
    rounded = COHORT | {"time": summed, "entry": COHORT["entry"] * 0.1}
    assert_allclose(answers(rounded, horizon=0.6, entry="entry"), answers(COHORT, entry="entry"), 1e-8)


def test_whole_weights_are_repeated_rows_under_breslow():
    columns = COHORT | {"weight": np.arange(240) % 3 + 1, "row": np.arange(240)}
    repeated = plans.take(columns, np.repeat(np.arange(240), columns["weight"]))
    terms = [spline("age", [45, 60, 72]), categorical("grade")]

    def found(data, **options):
        tables = plans.fit(data, terms, ties="breslow", **options)
        risks = plans.predict(data, terms, 6, columns, ties="breslow", **options)["predictions"].columns["risk"]
        coefficients, c = tables["coefficients"].columns, tables["summary"]["c"]
        return [*coefficients["estimate"], *coefficients["se"], c["value"], c["se"], *risks]

    assert_allclose(found(columns, weights="weight"), found(repeated, cluster="row"), 1e-7)


def test_splitting_follow_up_at_a_time():
    late = COHORT["time"] > 4
    early = COHORT | {"time": np.minimum(COHORT["time"], 4), "status": COHORT["status"] * ~late, "entry": np.zeros(240)}
    rest = plans.take(COHORT | {"entry": np.full(240, 4)}, late)
    split = {name: np.concatenate([early[name], rest[name]]) for name in COHORT}
    whole, parts = plans.fit(COHORT, ["age", "size"]), plans.fit(split, ["age", "size"], entry="entry")
    for table, column in (("coefficients", "estimate"), ("coefficients", "se"), ("proportional_hazards", "chi2")):
        assert_allclose(parts[table].columns[column], whole[table].columns[column], 1e-8)
    assert parts["summary"]["c"]["value"] == pytest.approx(whole["summary"]["c"]["value"])


@pytest.mark.parametrize(
    "names",
    [("T", "N", "time"), ("CA19-9", "年龄（岁）", "a + b"), ("marker", "marker_1", "marker'"), ("t", "T", "{x}")],
)
def test_names_are_labels(names):
    columns = {"months": COHORT["time"], "status": COHORT["status"]}
    columns |= {name: COHORT[old] for name, old in zip(names, ("age", "size", "grade"), strict=True)}
    terms = [spline(names[0]), names[1], categorical(names[2])]
    assert_allclose(answers(columns, terms, time="months"), answers(COHORT), 1e-12)


def test_incomplete_rows_are_as_if_absent():
    columns = COHORT | {"size": np.where(np.arange(240) % 5, COHORT["size"], np.nan)}
    found, expected = plans.fit(columns, TERMS), plans.fit(plans.take(COHORT, np.arange(240) % 5 > 0), TERMS)
    assert [found["summary"][row]["value"] for row in ("n", "dropped")] == [192, 48]
    assert found["knots"].rows() == expected["knots"].rows()
    assert_allclose(found["coefficients"].columns["estimate"], expected["coefficients"].columns["estimate"], 1e-9)
