"""The flow chart and the missing-data summary, counted by hand."""

from collections import Counter

import numpy as np
import pytest

from prognosa_models.analyses.cohort.flow_chart import FlowFacts
from prognosa_models.document.figures import Label
from prognosa_models.document.lettering import text_width, wrap
from prognosa_models.messages import InputError, render
from prognosa_models.progress import silent
from tests.cohorts import block, cells, cohort, describe, words
from tests.plans import cox, runner

PATIENTS = {"id": ["p1", "p1", "p2", "p3", "p4", "p5"], "age": [30.5, 31.5, 12.5, None, 50.5, 60.5]}
ADULTS = {"kind": "keep", "conditions": [{"column": "age", "test": ">=", "value": "18"}]}
ONCE = {"kind": "deduplicate", "key": "id", "keep": "first"}


def labels(result):
    return [mark.text for mark in block(result, "flow_chart").panels[0].marks if isinstance(mark, Label)]


def flow(steps, model=None, **tables):
    analysis = {"kind": "flow_chart", "data": "development", "model": model and "m"}
    plan = {"data": {"development": {"steps": steps}}, "model": {"m": model} if model else {}}
    return runner(plan | {"analysis": {"it": analysis}}, **tables).run("it", silent).result


def test_exclusions_add_up_and_name_no_patient():
    result = describe("flow_chart", PATIENTS, [ONCE, ADULTS | {"reason": "Children"}], last_label="Adults")
    assert " ".join(labels(result)) == (
        "Records assessed (n = 6) Excluded (n = 3) Repeated rows for the same id (n = 1) "
        "Children (n = 2) 1 row was excluded because a value was missing. Adults (n = 3)"
    )
    assert result.tables["steps"]["step:2"] == {"before": 5, "change": -2, "after": 3}
    assert "p1" not in f"{cells(result, 'steps')} {result.facts}"
    apart = labels(describe("flow_chart", PATIENTS, [ONCE, ADULTS], combine=False))
    assert [text for text in apart if text.startswith(("Excluded", "(n"))] == [
        *("(n = 6)", "Excluded (n = 1)", "(n = 5)", "Excluded (n = 2)", "(n = 3)")
    ]


def test_appending_joining_and_reshaping_are_not_exclusions():
    visits = [{"column": name, "name": "value", "time": name} for name in ("a", "b")]
    steps = [
        {"kind": "append", "data": "more"},
        {"kind": "join", "data": "labs", "key": "id", "unmatched": "exclude"},
        {"kind": "wide_to_long", "measurements": visits, "time_name": "visit"},
    ]
    labs = {"id": ["p2", "p3", "p6"], "a": [1.5, 2.5, 3.5], "b": [4.5, 5.5, 6.5]}
    result = flow(steps, development=PATIENTS, more={"id": ["p6", "p7"], "age": [1.5, 2.5]}, labs=labs)
    assert [stage.change for stage in result.facts.stages] == ["added", "excluded", "reshaped"]
    assert [row[1:] for row in cells(result, "steps")[2:5]] == [["2", "", "8"], ["", "5", "3"], ["", "", "6"]]
    assert "count rows and not patients" in words(result)


def test_the_chart_ends_with_the_complete_cases_of_the_model():
    columns = cohort()
    complete = np.array([None not in pair for pair in zip(columns["size"], columns["sex"], strict=True)])
    result = flow([], cox(["size", "sex"]), development=columns)
    summary = result.tables["summary"]
    assert summary["analysed"]["value"] == complete.sum()
    assert summary["events"]["value"] == columns["status"][complete].sum()
    assert {f"Excluded (n = {240 - complete.sum()})", "size: 22", "sex: 8"} <= {*labels(result)}


def test_a_model_of_other_data_is_refused():
    with pytest.raises(InputError, match="fitted to “other”") as refusal:
        flow([], cox(["age"], data="other"), development=cohort(), other=cohort())
    assert refusal.value.field == "model"


def test_saved_reasons_can_still_be_translated():
    facts = describe("flow_chart", PATIENTS, [ADULTS]).facts
    reason = FlowFacts.model_validate(facts.model_dump(mode="json")).stages[0].reason.message
    assert render(reason, "en") == "Did not meet: age is at least 18"
    assert "at least" not in render(reason, "zh")


@pytest.mark.parametrize(
    "text", ["术前接受过新辅助化疗、放疗或靶向治疗（含 PD-1 抑制剂），或失访。" * 2, "A long reason " * 9, "W" * 70]
)
def test_wrapping_loses_nothing_and_starts_no_line_with_punctuation(text):
    for width in range(8, 30):
        lines = wrap(text, width)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert all(text_width(line) <= width and line[0] not in "，。、）" for line in lines)


def test_missing_values_by_hand():
    columns = {"a": [1.5, None, None, None, 2.5, 3.5], "b": ["x", None, None, "y", "y", "x"], "c": [*"uvuvuv"]}
    result = describe("missing_data", columns)
    assert cells(result, "variables")[1:] == [
        ["a", "3", "3", "50.0%"],
        ["b", "4", "2", "33.3%"],
        ["c", "6", "0", "0.0%"],
    ]
    assert cells(result, "patterns")[1:] == [
        ["None (complete rows)", "0", "3", "50.0%"],
        ["a, b", "2", "2", "33.3%"],
        ["a", "1", "1", "16.7%"],
    ]
    assert describe("missing_data", columns, variables=["b", "c"]).tables["summary"]["complete"]["value"] == 4
    assert "No value" in words(describe("missing_data", columns, variables=["c"]))


def test_patterns_of_more_variables_than_a_number_has_bits():
    random = np.random.default_rng(2)
    blank = (random.random((40, 150)) < 0.2)[random.integers(40, size=300)]
    result = describe("missing_data", {f"v{at}": np.where(flags, np.nan, 1.5) for at, flags in enumerate(blank.T)})
    counts = sorted(Counter(map(tuple, blank)).values(), reverse=True)
    assert result.tables["patterns"].columns["rows"].tolist() == counts[:10]
    assert result.tables["summary"].columns["value"].tolist() == [300, 0, 300, len(counts)]
    assert cells(result, "patterns")[-1][2] == str(sum(counts[10:]))
