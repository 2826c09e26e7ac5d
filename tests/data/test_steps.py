import numpy as np
import pytest

from prognosa_models.data.groups import group_codes, group_labels
from prognosa_models.data.preparing import DataSpec, replay, steps_for
from prognosa_models.data.steps import STEPS
from prognosa_models.messages import InputError
from prognosa_models.options import shown_fields

DATES = """surgery,last,relapse,death
2020-01-01 14:00,2020-12-31,,
2020-01-01,2020-12-31,2020-03-01,2020-06-01
2020-01-01 09:00,2020-01-01,,2020-01-01
2020-01-01,2020-01-11,,2020-02-01
,2020-12-31,2020-03-01,
"""
PATIENTS = "id,age,stage,x\nA,45,I,1\nB,60,II,2\nC,61,III,3\nD,,II,10\n"
FOLLOW_UP = {"kind": "duration", "name": "t", "start": "surgery", "end": "last"}


@pytest.fixture
def step(load):
    return lambda text, kind, others=None, **fields: load(text, others, steps=[{"kind": kind, **fields}])


def notes(data):
    return " ".join(map(str, data.history[-1].notes))


def test_every_field_can_be_shown_on_a_form():
    assert len(STEPS) == 12
    for step in STEPS.values():
        assert str(step.title) and str(step.help)
        assert set(step.model_fields) - set(shown_fields(step)) <= {"kind", "variables"}


def test_groups_include_their_upper_cut():
    assert group_labels([45, 60]) == ("≤45", "45–60", ">60")
    assert len(set(group_labels([1.0000001, 1.0000002, 1.0000003]))) == 4
    assert list(group_codes(np.array([0.1 + 0.2, 0.31, 60, 61, np.nan]), [0.3, 60])) == [0, 1, 1, 2, -1]
    with pytest.raises(InputError, match="lowest to the highest"):
        group_labels([60, 45])


def test_duration(load, shown):
    assert shown(load(DATES, steps=[FOLLOW_UP])["t"]) == ["365", "365", "0", "10", ""]
    assert load(DATES, steps=[FOLLOW_UP | {"unit": "years"}])["t"].values[0] == 365 / 365.25
    data = load(DATES, steps=[FOLLOW_UP | {"events": ["relapse", "death"], "event_name": "e", "cause_name": "c"}])
    assert shown(data["t"]) == ["365", "60", "0", "10", ""]
    assert shown(data["e"]) == ["0", "1", "1", "0", ""]
    assert shown(data["c"]) == ["last", "relapse", "death", "last", ""]
    assert "1 row has an event after “last”" in notes(data)


def test_negative_follow_up_is_flagged(load, shown):
    text = "surgery,last\n2020-01-01,2020-01-03\n2020-01-05,2020-01-01\n"
    with pytest.raises(InputError, match=r"Step 1 .*before the start \(row 2\)"):
        load(text, steps=[FOLLOW_UP])
    for choice, expected in (("missing", ""), ("keep", "-4")):
        data = load(text, steps=[FOLLOW_UP | {"negative": choice}])
        assert (shown(data["t"]), "row 2" in notes(data)) == (["2", expected], True)


def test_steps_refuse_undecided_columns(load):
    text = "surgery,last\n2020-01-01,2020-01-03\n2020-01-05,失访\n"
    with pytest.raises(InputError, match=r"Step 1 .*失访"):
        load(text, steps=[FOLLOW_UP])
    assert load(text, steps=[FOLLOW_UP], variables={"last": {"cells": {"失访": ""}}})["t"].missing.tolist() == [0, 1]


def test_recode(step, shown):
    recodes = [{"levels": ["ii", "III"], "to": "late"}]
    assert shown(step(PATIENTS, "recode", name="s", column="stage", recodes=recodes)["s"]) == ["I", *["late"] * 3]
    assert step(PATIENTS, "recode", name="s", column="stage", recodes=[{"levels": ["I"]}])["s"].missing[0]
    with pytest.raises(InputError, match="no level “IV”"):
        step(PATIENTS, "recode", name="s", column="stage", recodes=[{"levels": ["IV"], "to": "late"}])


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("cut", {"column": "age", "cuts": [45, 60]}, ["≤45", "45–60", ">60", ""]),
        ("cut", {"by": "quantiles", "groups": 2, "labels": ["low", "high"]}, ["low", "low", "high", "high"]),
        ("log", {"base": 10}, [0, 0.30103, 0.477121, 1]),
        ("log", {"base": 2, "add": 1}, [1, 1.584963, 2, 3.459432]),
        ("scale", {}, np.array([-3, -2, -1, 6]) / (50 / 3) ** 0.5),
        ("scale", {"divisor": 10}, [0.1, 0.2, 0.3, 1]),
        ("winsorise", {"percent": 25}, [1.75, 2, 3, 4.75]),
        ("winsorise", {"upper": 5}, [1, 2, 3, 5]),
    ],
)
def test_steps_on_one_column(step, shown, kind, fields, expected):
    result = step(PATIENTS, kind, **{"name": "y", "column": "x", **fields})["y"]
    assert shown(result) == expected if kind == "cut" else result.values == pytest.approx(expected, abs=1e-6)


def test_refusals(step):
    with pytest.raises(InputError, match="above zero"):
        step(PATIENTS, "log", name="y", column="x", add=-1)
    with pytest.raises(InputError, match="already a column “x”"):
        step(PATIENTS, "log", name="x", column="x")


def test_arithmetic_takes_names_as_labels(step, shown):
    operations = [{"operator": "/", "column": "CA19-9", "power": 2}, {"operator": "*", "number": 10_000}]
    data = step(
        "体重（kg）,CA19-9\n81,180\n60,0\n70,\n", "arithmetic", name="BMI", column="体重（kg）", operations=operations
    )
    assert shown(data["BMI"]) == ["25", "", ""]
    assert "1 row has no result" in notes(data)


@pytest.mark.parametrize(
    ("conditions", "fields", "kept"),
    [
        ([{"column": "age", "test": ">=", "value": 60}], {}, "BC"),
        ([{"column": "age", "test": "!=", "value": 60}], {}, "AC"),
        ([{"column": "age", "test": ">=", "value": 60}], {"missing": "keep"}, "BCD"),
        ([{"column": "age", "test": "missing"}], {}, "D"),
        ([{"column": "stage", "test": "not_in", "levels": ["ii"]}], {}, "AC"),
        (
            [{"column": "age", "test": "<", "value": 50}, {"column": "stage", "test": "=", "value": "II"}],
            {"match": "any"},
            "ABD",
        ),
        (
            [{"column": "age", "test": "<", "value": 61}, {"column": "x", "test": "<", "value": 5}],
            {"missing": "keep"},
            "AB",
        ),
    ],
)
def test_keep(step, shown, conditions, fields, kept):
    assert "".join(shown(step(PATIENTS, "keep", conditions=conditions, **fields)["id"])) == kept


def test_keep_reports_for_the_flow_chart(step):
    data = step(DATES, "keep", conditions=[{"column": "surgery", "test": "<=", "value": "2020/1/1"}], reason="Too late")
    outcome = data.history[0]
    assert (str(outcome.description), outcome.rows_before, outcome.rows_after, outcome.excludes) == (
        "Too late",
        5,
        4,
        True,
    )
    assert notes(data) == "1 row was excluded because a value was missing."


def test_deduplicate(step, shown):
    text = "id,x\nA,2.5\nB,7\na,1.5\n,8\n,9\nB,7\nA,\n"
    with pytest.raises(InputError, match="1 identifier has rows that differ"):
        step(text, "deduplicate", key="id")
    assert step("id,x\nA,1\nA,1\nB,\nB,\n", "deduplicate", key="id").rows == 2
    for keep, expected in {
        "first": "2.5 7 8 9",
        "last": "8 9 7 ",
        "lowest": "7 1.5 8 9",
        "highest": "2.5 7 8 9",
    }.items():
        assert " ".join(shown(step(text, "deduplicate", key="id", keep=keep, order="x")["x"])) == expected


def test_join(load, step, shown):
    data = step(PATIENTS, "join", {"lab": load("no,x\nc,3.5\nZ,9\n,8\nA,1.5\n")}, data="lab", key="id", other_key="no")
    assert shown(data["x (lab)"]) == ["1.5", "", "3.5", ""]
    assert notes(data) == "2 rows have no match: B, D. 2 rows of “lab” match nothing here: (blank), Z."
    others = {"lab": load("id,y\nB,1.5\nA,2.5\nB,3.5\n")}
    with pytest.raises(InputError, match="repeat in “lab”: B"):
        step(PATIENTS, "join", others, data="lab", key="id")
    assert shown(step(PATIENTS, "join", others, data="lab", key="id", repeated="all")["y"]) == [
        "2.5",
        "1.5",
        "3.5",
        "",
        "",
    ]
    matched = step(PATIENTS, "join", {"lab": load("id,y\nB,1.5\n")}, data="lab", key="id", unmatched="exclude")
    assert (matched.rows, matched.history[0].excludes) == (1, True)
    assert DataSpec(steps=[{"kind": "join", "data": "lab", "key": "id"}]).needs == ("lab",)


def test_join_asks_about_lost_leading_zeros(load, step, shown):
    text, others = "id\n000123\n100124\n", {"lab": load("id,y\n123,1.5\n100124,2.5\n")}
    with pytest.raises(InputError, match="000123 and 123"):
        step(text, "join", others, data="lab", key="id")
    assert shown(step(text, "join", others, data="lab", key="id", zeros="ignore")["y"]) == ["1.5", "2.5"]
    assert shown(step(text, "join", others, data="lab", key="id", zeros="keep")["y"]) == ["", "2.5"]


def test_append(load, step, shown):
    others = {"more": load("ID2,Stage,x\nE,ii,1\nF,0,1\nG,IV,1\n")}
    data = step(PATIENTS, "append", others, data="more", origin_name="centre")
    assert shown(data["stage"]) == ["I", "II", "III", "II", "II", "0", "IV"]
    assert data["stage"].levels == ("0", "I", "II", "III", "IV")
    assert list(data["x"].numbers()) == [1, 2, 3, 10, 1, 1, 1]
    assert data["centre"].counts().tolist() == [4, 3]
    assert "id, age, ID2" in notes(data)
    with pytest.raises(InputError, match="different kinds"):
        step(PATIENTS, "append", {"more": load("stage\n1\n2\n2\n")}, data="more")
    assert step(PATIENTS, "append", {"more": load("x\n1.5\n2.5\n未查\n")}, data="more")["x"].undecided


def test_wide_to_long(step, shown):
    text = "id,w12,w3,h3\nA,1.5,2.5,120\nB,,3.5,130\n"
    measurements = [
        {"column": f"{name}{time}", "name": name, "time": time} for name, time in (("w", 12), ("w", 3), ("h", 3))
    ]
    assert shown(step(text, "wide_to_long", measurements=measurements, time_name="month")) == {
        "id": ["A", "A", "B", "B"],
        "month": ["3", "12", "3", "12"],
        "w": ["2.5", "1.5", "3.5", ""],
        "h": ["120", "", "130", ""],
    }
    assert step(text, "wide_to_long", measurements=measurements, time_name="month", drop_empty=True).rows == 3


def test_settings_apply_to_columns_that_steps_make(load, shown):
    steps = [
        {"kind": "cut", "name": "g", "column": "age", "cuts": [45, 60]},
        {"kind": "scale", "name": "y", "column": "x", "divisor": 1},
    ]
    variables = {
        "g": {"reference": ">60", "missing": ["45–60"]},
        "y": {"kind": "categorical", "missing": [10], "label": "Y"},
    }
    data = load(PATIENTS, steps=steps, variables=variables)
    assert (data["g"].levels, data["g"].reference, shown(data["g"])) == (("≤45", ">60"), ">60", ["≤45", "", ">60", ""])
    assert (data["y"].levels, data["y"].label) == (("1", "2", "3"), "Y")


CHAIN = [
    {"kind": "keep", "conditions": [{"column": "age", "test": "present"}]},
    {"kind": "log", "name": "unused", "column": "age"},
    {"kind": "winsorise", "name": "w", "column": "x", "percent": 25},
    {"kind": "scale", "name": "z", "column": "w"},
    {"kind": "cut", "name": "g", "column": "x", "by": "quantiles", "groups": 2},
    {"kind": "recode", "name": "s", "column": "stage", "recodes": [{"levels": ["II", "III"], "to": "late"}]},
]


def test_steps_do_not_depend_on_the_order_of_rows(load, shown):
    header, *rows = PATIENTS.splitlines()
    backwards = shown(load("\n".join([header, *rows[::-1]]), steps=CHAIN))
    assert shown(load(PATIENTS, steps=CHAIN)) == {name: cells[::-1] for name, cells in backwards.items()}


def test_replay_uses_the_constants_of_development(load, shown):
    steps = steps_for(DataSpec(steps=CHAIN), load(PATIENTS, steps=CHAIN), ["z", "g", "s", "age"])
    assert [step.kind for step in steps] == ["winsorise", "scale", "cut", "recode"]
    steps = DataSpec.model_validate_json(DataSpec(steps=steps).model_dump_json()).steps
    # Development has x = 1, 2, 3: limits 1.5 and 2.5, then mean 2 and SD 0.5; the median is 2.
    new = replay(steps, load("x,stage\n100,II\n2.25,I\n"), ["z", "g", "s"])
    assert (shown(new["z"]), shown(new["g"]), shown(new["s"])) == (["1", "0.5"], [">2", ">2"], ["late", "I"])
    with pytest.raises(InputError, match=r"“s” could not be worked out.*no column “stage”"):
        replay(steps, load("x\n1.5\n"), ["s"])


def test_replay_does_not_trust_a_column_scaled_elsewhere(load, shown):
    steps = steps_for(DataSpec(steps=CHAIN), load(PATIENTS, steps=CHAIN), ["z", "s"])
    new = replay(steps, load("x,z,stage,s\n100,-7.5,II,I\n"), ["z", "s"])
    assert (shown(new["z"]), shown(new["s"])) == (["1"], ["I"])
    assert shown(replay(steps, load("z\n-7.5\n"), ["z"])["z"]) == ["-7.5"]


def test_replay_keeps_the_missing_codes_of_derived_columns(load):
    settings = {"steps": [{"kind": "log", "name": "y", "column": "x"}], "variables": {"y": {"missing": [0]}}}
    steps = steps_for(DataSpec(**settings), load(PATIENTS, **settings), ["y"])
    assert replay(steps, load("x\n1\n2.5\n"), ["y"])["y"].missing.tolist() == [True, False]


def test_missing_codes_apply_to_appended_rows(load, shown):
    others, steps = {"more": load("x\n999\n4.5\n")}, [{"kind": "append", "data": "more"}]
    assert shown(load("x\n1.5\n999\n", others, steps=steps, variables={"x": {"missing": [999]}})["x"]) == [
        "1.5",
        "",
        "",
        "4.5",
    ]
