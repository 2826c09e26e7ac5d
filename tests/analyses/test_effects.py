"""Spline figures, thresholds, univariable tables and subgroups: against R (reference/effects.R), and at their edges."""

import json

import numpy as np
import pytest
from pytest import approx

from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.document.blocks import Paragraph, Table
from prognosa_models.messages import InputError
from prognosa_models.stats.breakpoints import rival_peaks
from prognosa_models.stats.resampling import bootstrap_counts
from tests import plans

R = json.loads((plans.REFERENCE / "effects.json").read_text())
COHORT = plans.read_columns(plans.REFERENCE / "cohort.csv")
TERMS = [plans.spline("age", [40, 55, 70]), {"variable": "size", "per": 10}, plans.categorical("grade")]
ROBUST = {"weights": "weight", "cluster": "family"}
SPLINE = {"kind": "spline_figure", "predictor": "age"}
THRESHOLD = {"kind": "threshold", "predictor": "age", "resamples": 100}
SUBGROUPS = {"kind": "subgroups", "predictor": "size", "by": ["site", "grade"]}
UNIVARIABLE = {"kind": "univariable"}
cases = pytest.mark.parametrize("case", R)


def model(case="cox", terms=TERMS, **options):
    recipe = plans.cox(terms, **options, **(ROBUST if "robust" in case else {}))
    if case == "strata":
        return recipe | {"strata": "site", "entry": "entry"}
    if case.startswith("logistic"):
        del recipe["time"]
        return recipe | {"kind": "logistic"}
    if case.startswith("linear"):
        del recipe["time"], recipe["event"], recipe["event_value"]
        return recipe | {"kind": "linear", "outcome": "exact_time"}
    return recipe


def run(analysis, recipe=None, columns=COHORT):
    """The tables, and all the words of the document."""
    result = plans.result(analysis, recipe or model(), development=columns)
    words = []
    for block in ANALYSES[analysis["kind"]].present(result).blocks:
        if isinstance(block, Table):
            assert all(len(block.row(at)) == len(block.headings) for at in range(block.rows))
            words += ["|".join(map(str, block.row(at))) for at in range(block.rows)]
        words += [block.text] if isinstance(block, Paragraph) else block.notes
    return result.tables, "\n".join(map(str, words))


def effect(row):
    return approx([row[name] for name in ("estimate", "lower", "upper", "p")], rel=1e-5)


@cases
def test_spline_figure_matches_r(case):
    options = SPLINE | {"reference": 50, "values": [65]}
    plain, grouped = (run(options | by, model(case))[0] for by in ({}, {"by": "site"}))
    assert R[case]["spline"] == effect(plain["values"]["age=65"])
    assert R[case]["spline_tests"] == approx(plain["tests"].columns["p"], rel=1e-5)
    assert R[case]["grouped"] == effect(grouped["values"]["age=65|site=b"])
    assert R[case]["grouped_tests"] == approx(grouped["tests"].columns["p"], rel=1e-5)


@pytest.mark.parametrize("case", [case for case in R if R[case]["absolute"]])
def test_absolute_curve_matches_r(case):
    options = {"scale": "absolute", "by": "site", "values": [65], "horizon": 6 if case in ("cox", "strata") else None}
    tables, words = run(SPLINE | options, model(case))
    found, expected = tables["values"]["age=65|site=b"], R[case]["absolute"]
    assert [found[name] for name in ("estimate", "lower", "upper")][: len(expected)] == approx(expected, rel=1e-5)
    assert "grade = 1" in words


@cases
def test_univariable_matches_r(case):
    tables, _ = run(UNIVARIABLE, model(case))
    assert R[case]["alone"] == effect(tables["univariable"]["grade=3"])
    assert R[case]["together"] == effect(tables["multivariable"]["grade=3"])
    assert R[case]["alone_p"] == approx(tables["univariable_tests"]["age"]["p"], rel=1e-5)


@cases
def test_subgroups_match_r(case):
    tables, _ = run(SUBGROUPS, model(case))
    assert R[case]["site_b"] == effect(tables["effects"]["site=b"])
    assert R[case]["grade_2"] == effect(tables["effects"]["grade=2"])
    assert R[case]["interactions"] == approx(tables["interactions"].columns["p"], rel=1e-5)


@cases
def test_threshold_matches_r(case):
    tables, _ = run(THRESHOLD, model(case))
    slopes = tables["slopes"].columns["estimate"][:2]
    per = plans.develop(COHORT, ["age"]).model.terms[0].per
    assert tables["breakpoint"]["age"]["estimate"] == approx(R[case]["breakpoint"], abs=0.01)
    assert (slopes if case.startswith("linear") else np.log(slopes)) / per == approx(R[case]["slopes"], abs=1e-4)
    # The bound sums changes along the candidates, and R has its own.
    assert tables["summary"]["p"]["value"] == approx(R[case]["davies"], rel=0.05)


def test_threshold_limits_come_from_repeating_the_search():
    random = np.random.default_rng(3)
    x = random.uniform(0, 10, 150)
    y = np.abs(x - 4) + random.normal(size=150)
    tables, words = run(THRESHOLD, model("linear", [{"variable": "age", "per": 1}]), {"age": x, "exact_time": y})

    def search(counts):
        fits = []
        for at in np.linspace(2.5, 5.5, 61):
            design = np.column_stack([np.minimum(x - at, 0), np.maximum(x - at, 0), np.ones(150)])
            slopes, squares, *_ = np.linalg.lstsq(design * np.sqrt(counts)[:, None], y * np.sqrt(counts))
            fits.append((squares[0], at, *slopes[:2]))
        return min(fits)[1:]

    drawn = [search(counts) for counts in bootstrap_counts(1, range(100), np.argsort(np.argsort(y)))]
    rows = [tables["breakpoint"]["age"], tables["slopes"]["below"], tables["slopes"]["above"]]
    limits = np.array([[row[end] for row in rows] for end in ("lower", "upper")])
    assert limits == approx(np.quantile(drawn, [0.025, 0.975], axis=0), abs=0.06)
    assert "Two slopes fit" in words


def test_peaks_of_nearly_equal_height_are_all_searched():
    assert rival_peaks(np.array([4.9, 3, 4, 3, 4.95, 5, 1])).tolist() == [5, 0]


def test_a_straight_line_has_no_threshold():
    x = np.arange(100.0)
    columns = {"age": x, "exact_time": x + np.random.default_rng(1).normal(size=100)}
    assert "no evidence of a threshold" in run(THRESHOLD, model("linear", ["age"]), columns)[1]


@pytest.mark.parametrize("analysis", [SPLINE | {"by": "site"}, THRESHOLD, SUBGROUPS, UNIVARIABLE])
def test_row_order_changes_nothing(analysis):
    shuffled = plans.take(COHORT, np.random.default_rng(1).permutation(len(COHORT["age"])))
    first, second = (run(analysis, columns=columns)[0] for columns in (COHORT, shuffled))
    for id, table in first.items():
        for name, values in table.columns.items():
            assert second[id].columns[name] == approx(values, rel=1e-5, abs=1e-9, nan_ok=True), (id, name)


def test_a_subgroup_without_events_is_marked_and_missing_values_are_counted():
    ward = np.where(np.arange(240) % 2, "east", "west").astype(object)
    ward[np.flatnonzero(COHORT["status"] == 0)[:12]] = "quiet"
    ward[np.flatnonzero(COHORT["status"] == 1)[:7]] = None
    tables, words = run(SUBGROUPS | {"by": ["ward"]}, columns=COHORT | {"ward": ward})
    assert "quiet|12|0|Not estimable" in words
    assert "missing in 7 rows" in words
    assert [tables["interactions"]["ward"][name] for name in ("df", "levels", "missing")] == [1, 2, 7]
    assert tables["effects"].columns["n"][1:].sum() == 233


def test_an_adjuster_without_events_in_a_subgroup_does_not_lose_the_subgroup():
    spared = (COHORT["site"] == "b") & (COHORT["grade"] == 1)
    columns, options = COHORT | {"status": COHORT["status"] * ~spared}, SUBGROUPS | {"by": ["site"]}
    expected = plans.fit(plans.take(columns, (COHORT["site"] == "b") & ~spared), TERMS)["hazard_ratios"]["size"]
    assert run(options, columns=columns)[0]["effects"]["site=b"]["upper"] == approx(expected["upper"])


def test_a_level_is_not_compared_where_its_reference_is_absent():
    columns = COHORT | {"ward": np.where((COHORT["grade"] > 1) & (np.arange(240) % 2 == 0), "east", "west")}
    effects = run({"kind": "subgroups", "predictor": "grade", "level": "2", "by": ["ward"]}, columns=columns)[0][
        "effects"
    ]
    assert np.isnan(effects["ward=east"]["estimate"])
    assert effects["overall"]["estimate"] == approx(plans.fit(COHORT, TERMS)["hazard_ratios"]["grade=2"]["estimate"])


def test_firth_limits_are_those_of_the_fit():
    expected = plans.fit(COHORT, TERMS, method="firth")["hazard_ratios"]["size"]
    assert run(SUBGROUPS, model(method="firth"))[0]["effects"]["overall"]["lower"] == approx(
        expected["lower"], rel=1e-5
    )


def test_removed_and_inestimable_candidates():
    columns = COHORT | {"noise": np.random.default_rng(4).normal(size=240), "fate": COHORT["status"]}
    tables, words = run(UNIVARIABLE, model(terms=[*TERMS, "noise"], method="backward"), columns)
    assert "noise" not in tables["multivariable"].ids
    assert next(line for line in words.splitlines() if line.startswith("noise:")).endswith("||")
    ridge = model("logistic", [*TERMS, "fate"], method="ridge", penalty_rule="given", penalty=0.1)
    assert "Not estimable" in run(UNIVARIABLE, ridge, columns)[1]


def test_values_outside_the_data_are_flagged():
    tables, words = run(SPLINE | {"values": [60, 120]}, model(time_varying=["size"]))
    assert tables["values"].columns["extrapolated"].tolist() == [0, 1]
    assert "Extrapolated" in words


@pytest.mark.parametrize(
    ("analysis", "options", "words"),
    [
        (THRESHOLD, {"interactions": [{"first": "age", "second": "size"}]}, "in an interaction"),
        (THRESHOLD, {"method": "firth"}, "Firth"),
        (SUBGROUPS, {"time_varying": ["age"]}, "change over time"),
        (SUBGROUPS | {"by": ["status"]}, {}, "is the outcome"),
        (SUBGROUPS | {"level": "2"}, {}, "Choose a level"),
        (SPLINE, {"time_varying": ["age"]}, "changes over time"),
        (SPLINE | {"by": "site"}, {"method": "ridge", "penalty_rule": "given", "penalty": 0.1}, "ridge"),
        (SPLINE | {"reference": 500}, {}, "ranges from"),
        (SPLINE | {"scale": "absolute"}, {}, "Give a horizon"),
        (SPLINE | {"predictor": "grade"}, {}, "as categories"),
    ],
)
def test_refusals(analysis, options, words):
    with pytest.raises(InputError, match=words):
        run(analysis, model(**options))
