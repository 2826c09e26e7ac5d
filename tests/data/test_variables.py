import numpy as np
import pytest

from prognosa_models.data.preparing import DataSpec, prepare, unused_settings
from prognosa_models.data.reading import read_pasted
from prognosa_models.data.variables import choices, distribution
from prognosa_models.messages import InputError


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [0, 1, 1, 0], "categorical"),
        ("x", [49, 55, 56, 45], "continuous"),
        ("x", [0.5, 1, 1, 0.5], "continuous"),
        ("x", ["未查"] * 20 + [1.5, 2.25], "continuous"),
        ("x", ["<0.01"] * 20 + [0.02], "continuous"),
        ("x", ["1级", "2级", "3级"], "categorical"),
        ("x", [*range(30, 60), "2020-01-02"], "continuous"),
        ("x", ["存活"] * 9 + ["2020-01-02", "2020-03-02"], "date"),
        ("x", [20190305, 20191231], "date"),
        ("x", [43529, 43530], "continuous"),
        ("手术日期", [43529, 43530], "date"),
        ("生存时间", [430, 3500, 5200], "continuous"),
        ("住院号", [20190305, 20191231], "identifier"),
        ("patient_id", [5, 6, 7], "identifier"),
        ("lipid", [50, 60, 70], "continuous"),
        ("centre_id", [1, 2, 3] * 10, "categorical"),
        ("x", [f"P{i}" for i in range(30)], "identifier"),
    ],
)
def test_proposed_kinds(column, name, cells, kind):
    assert column(cells, name).kind == kind


def test_none_is_a_level_and_missing_words_can_be_changed(column):
    cells = ["None", "Tamoxifen", "NA", "-", "Na", "NULL", "NA"]
    found = column(cells)
    assert set(found.levels) == {"None", "Tamoxifen", "-", "Na"}
    assert found.findings.missing_found == (("NA", 2), ("NULL", 1))
    assert set(column(cells, missing=["none", "-"]).levels) == {"Tamoxifen", "NA", "NULL"}


def test_among_numbers_a_dash_or_none_is_asked_about(column):
    found = column([1.5, 2.5, 3.5, "NA", ".", "-", "None"])
    assert found.undecided == (("-", 1), ("None", 1))
    assert [choice.meaning for choice in choices(found, "None")] == ["", "0"]


@pytest.mark.parametrize("name", ["x", "id"])
@pytest.mark.parametrize(
    "cells", [["110101199003071234", "", "110101199003071235", "11010119900307123X"], ["000123", "000124", "100125"]]
)
def test_identifiers_stay_as_written(column, shown, name, cells):
    found = column(cells, name)
    assert (found.kind, shown(found)) == ("identifier", cells)


def test_identifiers_that_look_like_numbers(column, shown):
    assert shown(column(["1.1", "1.10", "12E3"], "id")) == ["1.1", "1.10", "12E3"]
    assert column(["1.10101E+17", "110101199003071234"], "id").undecided == (("1.10101E+17", 1),)
    assert column(["P10", "P2", "P1"], "id").levels == ("P1", "P2", "P10")


def test_odd_laboratory_cells_wait_for_a_decision(column):
    cells = [""] * 1000 + [1.5, "<0.01", 2.5, "未查", "< 0.01", 3.5]
    found = column(cells)
    assert (found.kind, len(found.undecided)) == ("continuous", 3)
    with pytest.raises(InputError, match="未查"):
        found.numbers()
    assert [choice.meaning for choice in choices(found, "<0.01")] == ["", "0.01", "0.005"]


def test_decided_cells(load, shown):
    text = "x\n1.5\n<0.01\n2.5\n未查\n< 0.01\n3.5\n"
    found = load(text, variables={"x": {"cells": {"<0.01": 0.005, "未查": ""}}})["x"]
    assert (shown(found), found.undecided) == (["1.5", "0.005", "2.5", "", "0.005", "3.5"], ())
    assert {cell.text: cell.meaning for cell in found.findings.odd} == {"<0.01": "0.005", "< 0.01": "0.005", "未查": ""}
    assert load(text, variables={"x": {"cells": {"<0.01": "low", "未查": ""}}})["x"].undecided


def test_a_word_among_codes(column, load):
    assert column([1, 2, 2, 1, "4a"]).undecided == (("4a", 1),)
    assert column([1, 2, 2, 1, "4a"], kind="categorical").levels == ("1", "2", "4a")
    assert load("x\n1\n2\n2\n二\n", variables={"x": {"cells": {"二": 2}}})["x"].counts().tolist() == [1, 3]


def test_missing_codes(column, shown):
    cells = [50, 61, 999, "999.0", "９９９", 72]
    assert sum(count for _, count in column(cells).undecided) == 3
    assert column([50, 61, 72, 999], cells={"999": "999"}).numbers()[-1] == 999
    assert [text for text, _ in column([0.5, 3, 250, -99, 9999]).undecided] == ["-99", "9999"]
    assert not column([31, 64, 88, 99]).undecided and not column([4, 120, 999, 2380]).undecided
    assert "777 stands apart" in str(column([50, 61, 72, 777]).findings.notes[0])
    assert shown(column(cells, missing=[999])) == ["50", "61", "", "", "", "72"]


def test_number_spellings(column):
    assert list(column(["1,234.5", "−2", "1 000", "850", "1,200"]).numbers()) == [1234.5, -2, 1000, 850, 1200]
    assert [text for text, _ in column([1.5, 0.9, 1.1, "1,234", "1,5", "10²"]).undecided] == ["1,234", "1,5", "10²"]
    ages = column([f"{age}岁" for age in range(40, 60)])
    assert (ages.unit, ages.numbers()[0]) == ("岁", 40)
    assert len(column([*(f"{age}岁" for age in range(40, 60)), "3月"]).undecided) == 21


def test_date_spellings(column, shown):
    cells = [
        "2019/3/5",
        "2019.3.5",
        "2019年3月5日",
        "20190305",
        43529,
        "２０１９－０３－０５",
        "5 Mar 2019",
        "05MAR2019",
    ]
    assert set(shown(column([*cells, "March 5, 2019", "2019-03-05T00:00:00+08:00"]))) == {"2019-03-05"}
    assert shown(column(["2019/3/5 2:30 PM", "2019年3月5日14时30分"])) == ["2019-03-05 14:30:00"] * 2


def test_cells_that_are_no_dates_are_asked_about(column):
    odd = ["1900-01-01", "2019", "2019-02-30", "2019.3", "9999", "9999-12-31", "失访"]
    found = column([f"2019-03-{day}" for day in range(1, 20)] + odd + ["-"])
    assert [text for text, _ in found.undecided] == odd


def test_day_and_month_order(column, shown):
    unclear = column(["03/04/2020", "05/06/2020"])
    assert unclear.findings.ambiguous_dates
    with pytest.raises(InputError, match="date_order"):
        unclear.dates()
    assert shown(column(["03/04/2020"], date_order="mdy")) == ["2020-03-04"]
    assert shown(column(["03/04/2020", "25/04/2020"])) == ["2020-04-03", "2020-04-25"]
    assert column(["13/04/2020", "04/13/2020"]).findings.ambiguous_dates
    assert column(["19/03/05", "20/11/21"]).findings.ambiguous_dates


@pytest.mark.parametrize(
    "levels",
    [
        ("-1", "2", "10"),
        ("G1", "G2", "G10"),
        ("Ⅰ级", "Ⅱ级", "Ⅲ级", "Ⅳ级"),
        ("IA", "IB", "IV", "V", "IX"),
        ("A", "B", "I", "X"),
        ("<=20", "20-50", ">50"),
        ("low", "medium", "high"),
        ("阴性", "阳性"),
        ("轻度", "中度", "重度"),
        ("-", "+", "++"),
    ],
)
def test_levels_have_a_natural_order(column, levels):
    assert column(levels[::-1] * 5).levels == levels


def test_spellings_merge_and_levels_can_be_arranged(column, shown):
    cells = ["Male", "male ", "Male", "ＭＡＬＥ", "Female"]
    assert column(cells).findings.merged == (("Male", ("Male", "male", "ＭＡＬＥ")),)
    found = column(cells, levels=["male", "other"], reference="FEMALE", label="Sex")
    assert (found.levels, found.reference, found.title) == (("Male", "Female"), "Female", "Sex")
    assert shown(found) == ["Male"] * 4 + ["Female"]
    with pytest.raises(InputError, match="no level “other”"):
        column(cells, reference="other")


def test_typing_does_not_depend_on_the_order_of_rows(load):
    rng = np.random.default_rng(1)
    pools = [
        ["a", "A", "b ", "B"],
        ["1", "2.5", "<1", "未查", "7", ""],
        ["3/4/2020", "25/4/2020", "失访"],
        ["1", "2", "3"],
    ]
    rows = [f"P{i}," + ",".join(rng.choice(pool) for pool in pools) for i in range(400)]
    order = rng.permutation(400)
    first, second = (load("\n".join(["id,a,b,c,d", *lines])) for lines in (rows, [rows[i] for i in order]))
    for one, other in zip(first.columns.values(), second.columns.values(), strict=True):
        assert (one.kind, one.levels, one.findings) == (other.kind, other.levels, other.findings)
        assert np.array_equal(one.values[order], other.values, equal_nan=True)


def test_distributions(column):
    numbers = distribution(column([10, 11, 11, 13, ""]))
    assert (numbers.counts, numbers.edges[0], numbers.share_missing) == ((1, 2, 0, 1), 9.5, 0.2)
    assert distribution(column(["b", "a", "b"])).counts == (1, 2)
    assert distribution(column(["", ""])).share_missing == 1


def test_only_the_changed_column_is_typed_again():
    source = read_pasted("a,b\n1.5,x\n<1,y\n", DataSpec())
    first = prepare(source, DataSpec(), {})
    spec = DataSpec(variables={"a": {"missing": ["<1"]}, "b": {"label": "B"}, "c": {}})
    second = prepare(source, spec, {})
    assert second["b"].values is first["b"].values
    assert first["a"].undecided and not second["a"].undecided
    assert unused_settings(spec, second, source) == ("c",)


def test_names_match_across_width_and_case_except_the_shortest(load):
    data = load("年龄（岁）,Size,t\n50,1.5,3\n")
    assert (data["年龄(岁)"].name, data["size"].name, data.find("T")) == ("年龄（岁）", "Size", None)


def test_undecided_cells_keep_their_rows_through_steps(load):
    steps = [
        {"kind": "keep", "conditions": [{"column": "n", "test": ">", "value": 1}]},
        {"kind": "append", "data": "b"},
    ]
    more = load("n\tx\n7\t2.5\n8\t未查\n9\t1.5\n")
    x = load("n\tx\n1\t1.5\n2\t<0.1\n3\t4.5\n4\t\n", {"b": more}, steps=steps)["x"]
    assert [x.undecided_text(row) for row in range(6)] == ["<0.1", "", "", "", "未查", ""]


@pytest.mark.parametrize(
    ("cells", "code", "kept"),
    [
        (["50.5", "61", "52.5", "60"], "-1", "999"),
        (["2019-03-05", "2020-01-09", "2021-07-01", "2018-02-02"], "2000-01-01", "1900-01-01"),
    ],
)
def test_appending_blanks_the_missing_codes_and_nothing_that_was_kept(load, shown, cells, code, kept):
    def text(*cells):
        return "n\tx\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))

    settings = {"x": {"missing": [code], "cells": {kept: kept}}}
    more = {"b": load(text(*cells))}
    both = load(text(*cells, kept, code), more, variables=settings, steps=[{"kind": "append", "data": "b"}])
    assert shown(both["x"]) == [*cells, kept, "", *cells]
