"""The baseline table against R (tests/reference/cohort.R) and by hand."""

import numpy as np
import pytest
from pytest import approx

from prognosa_models.messages import InputError
from prognosa_models.stats.contingency import fisher
from prognosa_models.stats.group_tests import share_difference
from tests.cohorts import R, cells, cohort, describe, words
from tests.plans import take

QUARTILES = ("lower_quartile", "median", "upper_quartile")


def baseline(columns, **options):
    return describe("baseline_table", columns, **options)


@pytest.mark.parametrize("case", R["baseline"], ids=lambda case: f"{case['group']}-{case['rows']}")
@pytest.mark.parametrize(("summary", "quartiles"), [("mean", "r"), ("median", "spss")])
def test_agrees_with_r(case, summary, quartiles):
    options = {"group": case["group"], "variables": [*case["continuous"], *case["categorical"]], "tests": True}
    result = baseline(take(cohort(), slice(case["rows"])), summary=summary, quartiles=quartiles, **options)
    tables, methods = result.tables, {item.title: item.method for item in result.facts.characteristics}
    for name, expected in case["continuous"].items():
        columns = {"overall": expected["overall"]} | {f"group:{k}": v for k, v in expected["groups"].items()}
        for id, values in columns.items():
            row = tables[id][name]
            assert [row["n"], row["mean"], row["sd"]] == approx([values["n"], values["mean"], values["sd"]], 1e-12)
            assert [row[key] for key in QUARTILES] == approx(values[quartiles], 1e-12)
        row = tables["comparison"][name]
        assert [row["statistic"], row["p"]] == approx(expected[summary], 1e-9)
    for name, expected in case["categorical"].items():
        for group, counts in expected["counts"].items():
            for level, count in counts.items():
                row = tables[f"group:{group}"][f"{name}={level}"]
                assert [row["count"], row["share"]] == approx([count, count / sum(counts.values())])
        assert methods[name].startswith("fisher") == expected["exact"]
        error = 0.005 if methods[name] == "fisher_simulated" else 1e-9
        assert tables["comparison"][name]["p"] == approx(expected["p"], abs=error)
    for name, expected in (case["continuous"] | case["categorical"]).items():
        row = tables["comparison"][name]
        assert [row["smd"], row["mean_smd"]] == approx([expected["smd"], expected["mean_smd"]], 1e-10)
    if summary == "median" and case["rows"] == 60:
        assert (methods["exact_time"], methods["age"]) == ("mann_whitney_exact", "mann_whitney")


def test_fisher_agrees_with_r():
    *listed, simulated = ((fisher(np.array(case["counts"])), case["p"]) for case in R["fisher"])
    for found, p in listed:
        assert (found.method, found.p) == ("fisher", approx(p, 1e-7))
    found, p = simulated
    assert (found.method, found.p) == ("fisher_simulated", approx(p, abs=4 * np.sqrt(p * (1 - p) / 100_000)))


def test_standardised_differences_of_shares_by_hand():
    assert share_difference(np.array([8, 2]), np.array([10, 10])) == approx(0.3 / np.sqrt((0.16 + 0.25) / 2))
    # Shares (2, 1, 1)/4 and (1, 1, 2)/4: the difference (0, -1/4) under the covariance [[6, -3], [-3, 7]]/32.
    assert share_difference(np.array([2, 1, 1]), np.array([1, 1, 2])) == approx(np.sqrt(32 * 6 / 33 / 16))
    assert share_difference(np.array([0, 3]), np.array([0, 5])) == 0
    assert share_difference(np.array([2, 3, 0]), np.array([0, 0, 5])) == np.inf


SMALL = {
    "组别": ["甲", "甲", "甲", "乙", "乙", "乙", None],
    "年龄": [40.5, 50.5, 60.5, 41.5, 45.5, None, 70.5],
    "性别": ["男", "女", None, "男", "男", "女", "女"],
}


def test_every_row_is_accounted_for():
    result = baseline(SMALL, group="组别", summary="mean")
    groups = result.facts.levels
    table = cells(result, "baseline")
    assert table[0] == [
        "Characteristic",
        "Overall\n(n = 7)",
        *(f"{group}\n(n = 3)" for group in groups),
        "Group missing\n(n = 1)",
        "SMD",
    ]
    by_group = {"甲": "50.5 (10.0)", "乙": "43.5 (2.8)"}
    assert table[1][:-1] == [
        "年龄, mean (SD)",
        f"51.5 ({np.sqrt(700 / 5):.1f})",
        *(by_group[group] for group in groups),
        "70.5 (–)",
    ]
    assert table[1][-1] == f"{7 / np.sqrt((100 + 8) / 2):.3f}"
    assert result.tables["group:甲"]["性别=男"]["share"] == 0.5
    assert result.tables["overall"]["性别"]["missing"] == 1
    assert "组别 is missing for 1 patient" in words(result)


def test_exceptions_get_the_other_summary_and_its_test():
    result = baseline(cohort(), group="sex", variables=["age", "marker"], exceptions=["age"], tests=True)
    assert [(item.summary, item.method) for item in result.facts.characteristics] == [
        ("mean", "welch"),
        ("median", "mann_whitney"),
    ]
    assert "Welch" in words(result) and "Mann-Whitney" in words(result) and "Fisher" not in words(result)


def test_without_groups_there_is_one_column():
    assert cells(baseline(SMALL, variables=["年龄"], decimals=2), "baseline") == [
        ["Characteristic", "Overall\n(n = 7)"],
        ["年龄, median (quartiles)", "48.00 (42.50, 58.00)"],
        ["\xa0\xa0\xa0\xa0Missing", "1"],
    ]


def test_a_summary_takes_more_lines_where_one_would_not_fit():
    result = baseline(cohort(), group="arm", variables=["size"], tests=True)
    row, table = result.tables["group:B"]["size"], cells(result, "baseline")
    assert [line[0].strip() for line in table[1:]] == ["size", "Median", "Quartiles", "Missing"]
    assert table[3][3] == f"{row['lower_quartile']:.1f}, {row['upper_quartile']:.1f}"


def test_levels_without_rows_are_left_out():
    keep = {"kind": "keep", "conditions": [{"column": "site", "test": "not_in", "levels": ["b"]}]}
    assert baseline(cohort(), steps=[keep], group="site").facts.levels == ("a", "c")
    assert baseline(cohort(), steps=[keep], variables=["site"]).tables["overall"].ids == ["site", "site=a", "site=c"]


@pytest.mark.parametrize("summary", ["mean", "median"])
def test_what_cannot_be_compared_has_no_p_value(summary):
    columns = {"arm": [*"aaabbb"], "same": [0.1] * 6, "half": [1.5, 2.5, 4.5, None, None, None], "one": [*"xxxxxx"]}
    kinds = {name: {"kind": "continuous"} for name in ("same", "half")}
    result = baseline(columns, settings=kinds, group="arm", tests=True, summary=summary)
    assert [row[-2:] for row in cells(result, "baseline")[1:] if row[-1]] == [
        ["0.000", "–"],
        ["–", "–"],
        ["0.000", "–"],
    ]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"tests": True}, "tests"),
        ({"group": "marker"}, "group"),
        ({"exceptions": ["site"]}, "exceptions"),
        ({"group": "site", "variables": ["site"]}, "variables"),
    ],
)
def test_refusals_name_their_field(options, field):
    with pytest.raises(InputError) as refusal:
        baseline(cohort(), **options)
    assert refusal.value.field == field
