"""Files written by SPSS, Stata, SAS and Excel themselves, and one cohort saved five ways."""

import tomllib

import numpy as np
import pytest

from prognosa_models.data.reading import first_rows, read_source, sheet_names
from prognosa_models.data.source import ReadOptions
from prognosa_models.messages import InputError


@pytest.fixture
def sample(shared, load):
    return lambda name, **settings: load(next((shared / "formats").glob(f"*/{name}")), **settings)


@pytest.mark.parametrize(
    ("name", "scale"), [("gbk", 1), ("semicolon", 365.25), ("workbook", 1), ("spss", 1), ("stata", 1)]
)
def test_one_cohort_saved_five_ways(shared, load, name, scale):
    folder = shared / "cases/real-files"
    plan = tomllib.loads((folder / "plan.toml").read_text(encoding="utf-8"))
    spec, model = plan["data"][name], plan["model"][name]
    data, truth = load(folder / spec["path"], **spec), load(shared / "cases/data/gbsg.csv")
    age, size, grade, hormone = (data[term["variable"]] for term in model["terms"])
    complete = ~(age.missing | size.missing)
    event = data[model["event"]]
    assert np.array_equal(age.numbers()[complete], truth["age"].numbers())
    assert size.numbers()[complete] * (10 if name == "semicolon" else 1) == pytest.approx(truth["size"].numbers())
    assert np.array_equal(grade.values[complete], truth["grade"].values)
    assert np.array_equal(hormone.values[complete], truth["hormon"].values)
    assert data[model["time"]].numbers()[complete] * scale == pytest.approx(truth["rfstime"].numbers())
    assert np.array_equal(event.values[complete] == event.position(str(model["event_value"])), truth["status"].values)


@pytest.mark.parametrize("name", [".sav", ".zsav", ".dta", ".sas7bdat", "_bincompressed.sas7bdat", ".xpt"])
def test_the_sample_in_each_format(sample, shown, name):
    data, expected = sample(f"sample{name}"), shown(sample("sample.csv"))
    assert expected["mydate"] == ["2018-05-06", "1880-05-06", "1960-01-01", "1583-01-01", ""]
    if name in (".sav", ".zsav", ".dta"):
        assert (data["mylabl"].label, data["myord"].levels) == ("labeled", ("low", "medium", "high"))
        expected["mylabl"] = ["Male", "Female", "Male", "Female", "Male"]
        expected["myord"] = ["low", "medium", "high", "low", "low"]
    expected["mytime"] = ["10:10:10", "23:10:10", "00:00:00", "16:10:10", ""]
    assert {name.lower(): cells for name, cells in shown(data).items()} == expected


def test_spss_user_missing_values_and_ranges(sample):
    data, blanked, kept = (sample(f"sample_missing{end}") for end in (".sav", ".csv", "_user.csv"))
    for name in data.columns:
        assert np.array_equal(data[name].missing, blanked[name].missing)
    assert data["mynum"].findings.missing_found == (("-1", 1), ("2500", 1))
    assert list(kept["mynum"].values[-2:]) == [-1, 2500]
    assert data["mylabl"].levels == ("Male", "Female")


@pytest.mark.parametrize("name", ["missing_test.dta", "missing_test.sas7bdat", "missing_unformatted.csv"])
def test_special_missing_values(sample, shown, name):
    data = sample(name)
    assert list(shown(data).values()) == [[""]] * 8 + [["1"]]
    assert not any(column.undecided for column in data.columns.values())


def test_a_sas_catalogue_beside_the_data_gives_labels(sample, shown):
    assert shown(sample("test_data_win.sas7bdat")) == shown(sample("sas_formatted.csv"))


@pytest.mark.parametrize(
    ("name", "sheet", "variable", "kind", "cells"),
    [
        ("hebrews.sav", None, "ותק_ב", "continuous", ["33", "34"]),
        ("tegulu.sav", None, "Q16br9oe_Q24br9oe", "categorical", ["నేను గతంలో వాడిన బ"]),
        ("missing_char.sav", None, "mychar", "categorical", ["", "labeled"]),
        ("labelled-num-na.sav", None, "VAR00002", "categorical", ["This is one", ""]),
        ("labelled-str.sav", None, "gender", "categorical", ["Male", "Female"]),
        ("umlauts.sav", None, "var1", "categorical", ["the ä umlaut", "the ü umlaut"]),
        ("tagged-na-int.dta", None, "x", "continuous", ["1", "2", "3", "4", "5", "", "", ""]),
        ("datetime-d.dta", None, "date", "date", ["2015-11-02"]),
        ("types.dta", None, "vfloat", "continuous", ["3.14", "7"]),
        ("types.dta", None, "vdatetime", "date", ["2015-12-01 03:14:15"]),
        ("dates-1900.xls", None, "V5", "date", ["2000-01-01"]),
        ("dates-1904.xls", None, "V1", "date", ["2000-01-01"]),
        ("types.xlsx", "guess_me", "date", "date", ["2017-02-27"]),
        ("types.xls", "guess_me", "date", "date", ["2017-02-27"]),
        ("types.xls", "guess_me", "boolean", "categorical", ["TRUE", "FALSE"]),
        ("texty-dates-xlsx.xlsx", None, "a", "date", ["1985-03-11 13:00:00", "1985-03-11 13:23:32"]),
        ("geometry.xls", "Sheet1", "var1", "categorical", ["aa", "dd", "gg"]),
        ("geometry.xls", "warning_AT6", "var1", "continuous", ["1234", "2345", ""]),
        ("whitespace-xlsx.xlsx", "whitespace", "<-space, space->", "categorical", ["<-space", "space->"]),
        ("utf8-sheet-names.xlsx", "∂", "x", "continuous", ["1"]),
    ],
)
def test_cells(sample, shown, name, sheet, variable, kind, cells):
    column = sample(name, sheet=sheet)[variable]
    assert (column.kind, shown(column)[: len(cells)]) == (kind, cells)


def test_labels_follow_the_order_of_their_codes(sample):
    assert sample("ordered_category.sav")["Col1"].levels == ("high", "low", "medium")


@pytest.mark.parametrize(
    ("name", "stored", "text"),
    [
        ("dates_xpt_v8.xpt", "dt", "string_dt"),
        ("dates_xpt_v8.xpt", "dates", "string_dates"),
        ("datetime-rounding.xlsx", "dttm", "dttm_string"),
        ("big-texty-numbers-xlsx.xlsx", "number", "number as text"),
    ],
)
def test_stored_values_equal_their_expected_text(sample, shown, name, stored, text):
    data = sample(name)
    assert shown(data[stored]) == shown(data[text])
    assert data[stored].missing.sum() <= 1


@pytest.mark.parametrize("name", ["types.xlsx", "types.xls"])
def test_mixed_cells_are_asked_about(sample, shown, name):
    numbers = sample(name, sheet="numeric_coercion", variables={"numeric": {"kind": "continuous"}})["numeric"]
    assert [text for text, _ in numbers.undecided] == ["2014-12-23", "TRUE", "cabbage"]
    dates = sample(name, sheet="date_coercion", variables={"date": {"kind": "date"}})["date"]
    assert [text for text, _ in dates.undecided] == ["4.3", "TRUE", "cabbage"]
    assert shown(dates)[4] == "2012-01-02"  # Serial 39448 in the 1904 system.


@pytest.mark.parametrize("sheet", ["two_blank_rows", "occupied_row_and_blank_row", "two_occupied_rows"])
def test_titles_and_blank_rows(shared, sample, shown, sheet):
    assert shown(sample("skipping.xlsx", sheet=sheet)) == {"var1": ["v2,1", "v4,1"], "var2": ["v2,2", "v4,2"]}
    path = shared / "formats/readxl/skipping.xlsx"
    assert read_source(path, ReadOptions(sheet=sheet)).options.header_row == 3
    assert first_rows(path, ReadOptions(sheet=sheet))[2] == ["var1", "var2"]


def test_blank_and_repeated_names(sample):
    assert list(sample("unnamed-duplicated-columns.xlsx").columns) == ["V1", "var2", "V3", "var2 (2)"]


def test_empty_sheets(shared, sample):
    assert sheet_names(shared / "formats/readxl/empty-sheets.xlsx") == ("empty", "header_only")
    with pytest.raises(InputError, match="every cell is empty"):
        sample("empty-sheets.xlsx", sheet="empty")
    with pytest.raises(InputError, match="no rows of data"):
        sample("empty-sheets.xlsx")
    with pytest.raises(InputError, match=r"no sheet “third”.*header_only"):
        sample("empty-sheets.xlsx", sheet="third")


@pytest.mark.parametrize(
    "name", ["sample.sav", "sample.dta", "sample.sas7bdat", "sample.xpt", "types.xlsx", "types.xls"]
)
def test_a_truncated_file_is_refused(shared, load, tmp_path, name):
    content = next((shared / "formats").glob(f"*/{name}")).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2 + 1])
    with pytest.raises(InputError, match="incomplete"):
        load(tmp_path / name)
