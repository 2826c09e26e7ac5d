"""Kaplan-Meier results against R (tests/reference/cohort.R) and by hand."""

import numpy as np
import pytest
from pytest import approx

from prognosa_models.document.figures import Band, Line
from prognosa_models.messages import InputError
from prognosa_models.stats import survival_curves
from tests.cohorts import OUTCOME, R, block, cells, cohort, describe, words

MEDIAN, FOLLOW_UP = ("median", "lower", "upper"), ("follow_up", "follow_up_lower", "follow_up_upper")


@pytest.fixture(params=["lifelines", "counts"])
def either_engine(request, monkeypatch):
    if request.param == "counts":
        monkeypatch.setattr(survival_curves, "MOST_ROWS_FOR_LIFELINES", 0)


def curves(columns, **options):
    return describe("kaplan_meier", columns, **OUTCOME | options)


def like(values):
    return approx(np.array(values, float), rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("case", R["curves"], ids=lambda case: case["group"])
def test_agrees_with_r(case, either_engine):
    options = {key: case[key] for key in ("time", "group", "interval", "times")}
    tables = curves(cohort(), entry="entry" if case["entry"] else None, **options).tables
    for id, expected in ({"overall": case["overall"]} | {f"group:{k}": v for k, v in case["groups"].items()}).items():
        assert [tables["groups"][id][key] for key in MEDIAN] == like(expected["median"])
        assert [tables["groups"][id][key] for key in FOLLOW_UP] == like(expected["follow_up"])
        for key in ("survival", "se", "lower", "upper", "events", "at_risk"):
            assert tables[f"estimates:{id}"].columns[key] == like(expected[key])
    assert [tables["log_rank"]["test"][key] for key in ("chi2", "p")] == like([case["chi2"], case["p"]])


def test_medians_of_tiny_samples_agree_with_r(either_engine):
    for case in R["tiny"]:
        row = curves({key: case[key] for key in ("time", "status")}, interval=case["interval"]).tables["groups"]
        assert [row["overall"][key] for key in MEDIAN] == like(case["median"]), case


@pytest.mark.parametrize(("status", "median"), [([1, 1, 1, 1], 3), ([1, 1, 0, 1], 5), ([1, 1, 0, 0], 2)])
def test_a_curve_at_exactly_one_half(status, median, either_engine):
    assert curves({"time": [1, 2, 4, 8], "status": status}).tables["groups"]["overall"]["median"] == median


def test_a_death_comes_before_a_censoring_at_nearly_the_same_time(either_engine):
    row = curves({"time": [0.3, 0.1 + 0.2, 1, 2], "status": [0, 1, 0, 0]}, times=[0.3]).tables["estimates:overall"]
    assert [row["0.3"][key] for key in ("at_risk", "events", "survival")] == approx([4, 1, 0.75])


def test_nothing_is_carried_past_follow_up():
    columns = {"time": [1, 2, 3, 2, 6, 9], "status": [1, 0, 0, 0, 1, 0], "arm": [*"aaabbb"]}
    result = curves(columns, group="arm", times=[3, 4], show="risk", time_unit="years", event_label="death")
    table = cells(result, "estimates")
    assert table[0] == ["arm", "Time (years)", "At risk", "Events so far", "Cumulative risk (95% CI)"]
    assert [row[-1] for row in table[3:]] == ["33.3% (5.5% to 94.6%)", "not estimable", "0.0%", "0.0%"]
    assert cells(result, "medians")[2][-1] == "not reached (1.00 to not reached)"
    panel = block(result, "kaplan_meier").panels[0]
    assert str(panel.y.label) == "Cumulative risk of death"
    line = next(mark for mark in panel.marks if isinstance(mark, Line) and mark.label == "a")
    assert (line.x.tolist(), line.y) == ([0, 1, 1, 3, 3], approx([0, 0, 1 / 3, 1 / 3, 1 / 3]))


def test_a_group_that_is_never_at_risk_adds_no_degree_of_freedom(either_engine):
    columns = {"time": [2, 4, 3, 5, 1], "status": [1, 1, 1, 0, 0], "arm": [*"aabbc"]}
    test = curves(columns, group="arm").tables["log_rank"]["test"]
    # Group a has 2 events against 1/2 + 1/3 + 1/2 expected, with variance 1/4 + 2/9 + 1/4.
    assert [test["chi2"], test["df"]] == approx([(2 / 3) ** 2 / (13 / 18), 1])
    assert "cannot be made" in words(curves({"time": [1, 2, 3], "status": [0, 1, 1], "arm": [*"abb"]}, group="arm"))


def test_delayed_entry_with_an_empty_risk_set_is_flagged():
    result = curves({"time": [1, 5, 6, 7], "status": [0, 1, 1, 0], "entry": [0, 2, 2, 3]}, entry="entry", axis_step=1)
    assert result.tables["at_risk"].columns["overall"].tolist() == [1, 1, 0, 2, 3, 3, 2, 1]
    assert "nobody is at risk" in words(result)
    relay = {"time": [2, 5, 6], "entry": [0, 2, 2]}
    assert curves(relay | {"status": [1, 1, 0]}, entry="entry").facts.interrupted
    assert not curves(relay | {"status": [0, 1, 0]}, entry="entry").facts.interrupted


def test_rows_left_out_are_counted():
    result = curves(cohort(), group="sex")
    assert result.tables["summary"].columns["value"].tolist() == [232, 8]
    assert "missing: 8 rows" in words(result)


def test_the_axis_options_change_only_the_figure():
    whole, cut = curves(cohort()), curves(cohort(), axis_end=8, axis_step=4, bands=False)
    assert cut.tables["groups"]["overall"] == approx(whole.tables["groups"]["overall"])
    panel = block(cut, "kaplan_meier").panels[0]
    assert [time for time, _ in panel.x.ticks] == [0, 4, 8]
    assert not any(isinstance(mark, Band) for mark in panel.marks)


def test_a_long_curve_is_thinned_without_visible_error():
    random = np.random.default_rng(1)
    time = np.sort(random.exponential(size=30_000))
    result = curves({"time": time, "status": np.ones(len(time))})
    drawn = result.tables["curve:overall"].columns
    assert len(drawn["time"]) < 1600
    shown = drawn["survival"][np.searchsorted(drawn["time"], time, side="right") - 1]
    assert shown == approx(1 - np.arange(1, len(time) + 1) / len(time), abs=0.0021)
    assert "too many to mark" in words(curves({"time": time, "status": random.integers(2, size=len(time))}))


def test_lifelines_leaves_the_warnings_of_numpy_on():
    with np.errstate(all="warn"):
        curves(cohort(), group="arm")
        assert set(np.geterr().values()) == {"warn"}


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"time": "known_negative"}, "time"),
        ({"event": "grade"}, "censored_values"),
        ({"group": "status"}, "group"),
        ({"group": "age"}, "group"),
        ({"entry": "time"}, "entry"),
        ({"axis_step": 0.1}, "axis_step"),
    ],
)
def test_refusals_name_their_field(options, field):
    with pytest.raises(InputError) as refusal:
        curves(cohort() | {"known_negative": cohort()["time"] - 2}, **options)
    assert refusal.value.field == field
