import json
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from prognosa_models.data import limits, workbooks
from prognosa_models.data.preparing import DataSpec, prepare
from prognosa_models.data.reading import applicable_options, first_rows, read_pasted, read_source
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.messages import InputError
from prognosa_models.progress import Cancelled

CLEAN = "id,age,size,sex\nP1,61,1.5,male\nP2,47,12.25,female\nP3,55,,male\nP4,70,3,female\n"
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("61", "６１").replace("1.5", " １．５ "),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "sep=,\n" + CLEAN,
        "Follow-up of 2020, final\n\n" + CLEAN,
        "Hospital:,General,,\nExported:,2024-01-05,,\n,,,\n" + CLEAN,
        f"{HEADER}\n,years,mm,\n{BODY}",
        CLEAN.replace("P3", HEADER + "\nP3"),
        CLEAN + "Total,233,16.75,\n",
        CLEAN + ",233,16.75,\n",
        CLEAN + "合计,,16.75,\n\n注：单位为毫米",
        CLEAN + "\n(4 rows affected)\n",
    ],
)
def test_files_as_people_save_them(load, shown, text):
    assert shown(load(text)) == shown(load(CLEAN))
    source = read_pasted(text, ReadOptions())
    assert read_pasted(text, source.options).digest == source.digest


def test_rows_left_out_are_reported():
    source = read_pasted("Title\n" + CLEAN + "Total,233,,\n", ReadOptions())
    assert [str(note) for note in source.notes] == ["Row 7 (“Total”) is not data and was left out."]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("operation,age,sex\nDistal,60,f\nProximal,50,m\nTotal,55,m\n", 3),
        ("operation,age\nTotal,60\nDistal,50\nTotal,55\n", 3),
        (CLEAN + "P5,,,\n", 5),
        ("id,a,b\nP1,未查,未查\nP2,1.5,2\nP3,2.5,7\nP4,3.5,9\n", 4),
        ("1,61,1.5\n2,47,2.5\n", 2),
        ("size\n1,5\n12,25\n", 2),
    ],
)
def test_patients_are_not_taken_for_headers_or_footers(load, text, rows):
    assert load(text).rows == rows


def test_a_two_row_header(load):
    data = load("编号,年龄,术前,,术后,\n,,WBC,Hb,WBC,CRP\n1,50,4.5,120,6.5,11\n2,60,5.5,130,7.5,12\n")
    assert (list(data.columns), data.rows) == (["编号", "年龄", "术前 WBC", "Hb", "术后 WBC", "CRP"], 2)


def test_the_header_row_can_be_chosen(load):
    text = "Title\n\nmonth 3,6,12\n1.5,2.5,3.5\n"
    assert first_rows(text, ReadOptions())[:3] == [["Title", "", ""], ["", "", ""], ["month 3", "6", "12"]]
    assert list(load(text, header_row=3).columns) == ["month 3", "6", "12"]
    assert load(CLEAN, header_row=0).rows == 5
    with pytest.raises(InputError, match="header_row"):
        load(text, header_row=2)


def test_an_unclear_decimal_mark_is_asked_for(load):
    text = "a;b\n1.234;5\n2.500;6\n"
    with pytest.raises(InputError, match=r"1\.234.*\(decimal\)"):
        load(text)
    assert list(load(text, decimal=",")["a"].numbers()) == [1234, 2500]
    assert list(load(text, decimal=".")["a"].numbers()) == [1.234, 2.5]


def test_lists_of_codes_are_not_decimals(load):
    assert load('age,diseases\n50,"1,2"\n60,"1,3"\n70,"2,3"\n')["diseases"].levels == ("1,2", "1,3", "2,3")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_a_few_chinese_characters_late_in_the_file(load, tmp_path, encoding):
    rows = [f"{i},{40 + i % 30}," + ("" if i < 12_000 else "男女"[i % 2]) for i in range(12_100)]
    (tmp_path / "a.csv").write_text("\n".join(["id,age,sex", *rows]), encoding=encoding)
    assert load(tmp_path / "a.csv")["sex"].levels == ("女", "男")


def test_the_encoding_can_be_chosen(load, tmp_path):
    (tmp_path / "a.csv").write_text("年齡,性別\n50,男\n", encoding="big5")
    assert list(load(tmp_path / "a.csv", encoding="big5").columns) == ["年齡", "性別"]
    with pytest.raises(InputError, match=r"\(encoding\)"):
        load(tmp_path / "a.csv", encoding="utf_8")


def test_numbers_are_read_exactly(load):
    rng = np.random.default_rng(1)
    cells = [f"{value:.{rng.integers(8)}f}" for value in rng.normal(0, 1e4, 3000)] + [".5", "-.5", "5.", "1e-05", "+2"]
    assert list(load("x\n" + "\n".join(cells))["x"].numbers()) == [float(cell) for cell in cells]


def test_a_long_text_late_in_a_column_of_numbers_is_kept_whole(load):
    remark = "标本溶血，" * 20
    assert load("a,b\n" + "1,2.5\n" * 500 + f"1,{remark}\n")["b"].undecided == ((remark, 1),)


@pytest.mark.parametrize("rows", [0, 3, 29_999, 30_000])
@pytest.mark.parametrize("extra", [",7", ",7,8,9"])
def test_a_row_with_too_many_cells_is_refused(load, rows, extra):
    with pytest.raises(InputError, match=f"Row {rows + 2:,} has more cells"):
        load("a,b\n" + "1,2\n" * rows + f"1,2{extra}\n" + "1,2\n" * 3, header_row=1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"\n,,\n", "empty"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", CLEAN[:-11].encode(), "incomplete"),
        ("a.csv", b'a,b\n1,"x\n2,y\n', "quotation mark"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "not a kind of table"),
        ("a.pdf", b"%PDF-1.7", "not a kind of table"),
        ("a.sav", CLEAN.encode(), r"not a \.sav file"),
        ("a.sav", b"\x1c\0\0\0\0\0\0\0ENCRYPTEDSAV", "password"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.xls", b"<html><table><tr><td>1", "complete table"),
    ],
)
def test_bad_files_name_their_cause(load, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / name)


def test_absent_and_locked_files(load, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not found"):
        load(tmp_path / "a.csv")

    def locked(*_arguments):
        raise PermissionError

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(InputError, match="locked"):
        load(tmp_path / "a.csv")


@pytest.fixture
def workbook(tmp_path):
    path = tmp_path / "随访.xlsx"
    with xlsxwriter.Workbook(path, {"date_1904": True, "default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("说明").write_column("A1", ["见下一页", "2024"])
        sheet = book.add_worksheet("随访")
        sheet.merge_range("B1:D1", "随访表")
        sheet.write_row("B3", ["住院号", "复查", "体重"])
        sheet.merge_range("B4:B5", "000123")
        sheet.write("B6", "000124")
        sheet.write_column("C4", [date(2019, 3, 5), 42068, "失访"])
        sheet.write_column("D4", [61.5, "62"])
        sheet.write_formula("D6", "=1/0", None, "#DIV/0!")
    return path


def test_a_workbook_in_the_1904_system_with_merged_cells(load, shown, workbook):
    before = workbook.read_bytes()
    data = load(workbook)
    assert shown(data) == {
        "住院号": ["000123", "000123", "000124"],
        "复查": ["2019-03-05", "2019-03-06", ""],
        "体重": ["61.5", "62", ""],
    }
    assert (data["复查"].undecided, data["体重"].undecided) == ((("失访", 1),), (("#DIV/0!", 1),))
    assert workbook.read_bytes() == before


def test_opendocument(load, shown, tmp_path):
    def row(*cells):
        values = (
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>' for cell in cells
        )
        return f"<table:table-row>{''.join(values)}</table:table-row>"

    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{row("a", "b")}{row(1.5, "x")}</table:table>')
    assert shown(load(tmp_path / "a.ods")) == {"a": ["1.5"], "b": ["x"]}


def test_the_content_decides_the_format(load, shown, tmp_path, workbook):
    page = "<html><table><tr><th>id<th>x</tr><tr><td rowspan=2>007<td>1.5</tr><tr><td>&lt;0.5</td></tr></table>"
    (tmp_path / "page.xls").write_text(page)
    (tmp_path / "text.xls").write_text(CLEAN.replace(",", "\t"))
    assert shown(load(tmp_path / "page.xls", variables={"x": {"cells": {"<0.5": 0.25}}})) == {
        "id": ["007", "007"],
        "x": ["1.5", "0.25"],
    }
    assert shown(load(tmp_path / "text.xls")) == shown(load(CLEAN))
    assert "separator" in applicable_options(tmp_path / "text.xls")
    assert "sheet" in applicable_options(workbook.rename(tmp_path / "book.csv"))
    assert load(tmp_path / "book.csv").rows == 3


def test_an_old_stata_file_in_gbk(load, tmp_path):
    words = ["无复发", "复发或死亡", "失访"]
    table = pd.DataFrame({"outcome": [word.encode("gbk").decode("latin-1") for word in words]})
    table.to_stata(tmp_path / "a.dta", version=114, write_index=False)
    assert set(load(tmp_path / "a.dta")["outcome"].levels) == set(words)


def test_labels_on_a_few_values_leave_a_column_numeric(load, tmp_path):
    table = pd.DataFrame({"pain": [*range(11)], "age": [*range(50, 60), 999]})
    labels = {"pain": {0: "none", 10: "worst"}, "age": {999: "unknown"}}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    data = load(tmp_path / "a.sav")
    assert list(data["pain"].numbers()) == list(range(11))
    assert (data["age"].kind, data["age"].undecided) == ("continuous", (("999", 1),))
    assert load(tmp_path / "a.sav", variables={"age": {"missing": ["unknown"]}})["age"].missing.sum() == 1


def test_limits(load, workbook, monkeypatch):
    assert len(load(",".join(f"c{i}" for i in range(2000)) + "\n" + ",".join(["1"] * 2000)).columns) == 2000
    with pytest.raises(InputError, match="5,000 columns"):
        load("a," * 5001 + "\n" + "1," * 5001)
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="too large"):
        load(CLEAN)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks"):
        load(workbook)


@pytest.mark.parametrize("suffix", [".csv", ".sav", ".xlsx"])
def test_preview_and_cancelling(tmp_path, suffix):
    table, path = pd.DataFrame({"a": np.arange(300.0), "b": 1.5}), tmp_path / f"a{suffix}"
    if suffix == ".sav":
        pyreadstat.write_sav(table, path)
    else:
        (table.to_csv if suffix == ".csv" else table.to_excel)(path, index=False)
    assert read_source(path, ReadOptions(), max_rows=7).rows == 7

    def cancel(_share):
        raise Cancelled

    with pytest.raises(Cancelled):
        read_source(path, ReadOptions(), cancel)


def test_a_source_survives_being_stored(shown, workbook):
    source = read_source(workbook, ReadOptions())
    meta, arrays = source.to_parts()
    restored = Source.from_parts(json.loads(json.dumps(meta)), arrays)
    assert (restored.digest, restored.options, restored.sheets) == (source.digest, source.options, ("说明", "随访"))
    assert shown(prepare(restored, DataSpec(), {})) == shown(prepare(source, DataSpec(), {}))
    for damage in ({"codes_0": arrays["codes_0"] + 5}, {"numbers_2": np.zeros(2)}, {"texts_0": arrays["texts_0"][1:]}):
        with pytest.raises(ValueError, match=r"column 0|numbers_2"):
            Source.from_parts(meta, arrays | damage)


def test_the_digest_follows_the_content():
    digests = [
        read_pasted(text, ReadOptions()).digest for text in (CLEAN, "Title\n" + CLEAN, CLEAN.replace("61", "62"))
    ]
    assert digests[0] == digests[1] != digests[2]


def test_importing_the_modules_loads_no_heavy_library():
    code = "import sys, prognosa_models.data.reading, prognosa_models.data.preparing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "pyreadstat", "python_calamine", "charset_normalizer", "scipy"} & set(loaded)


def test_stray_quotation_marks_do_not_swallow_rows(load):
    with pytest.raises(InputError, match="quotation mark"):
        load('id,remark,age\n1,"big,50\n2,none,60\n3,5",70\n4,none,80\n')
    assert load('id,remark,age\n1,"big, red\nand sore",50\n2,none,60\n').rows == 2
