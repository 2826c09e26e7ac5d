import csv
import json

import numpy as np
import pytest

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.document import formats
from prognosa_models.document.blocks import Document, Table
from prognosa_models.export.results_file import write_results
from prognosa_models.export.tables import clipboard_contents, save_csv

NAMES = ["<script>", "=1+1", "$x$", "a&b", "{0}", "-2+A1", "年龄（岁）"]
TABLE = Table.of("t", "<b>", ["name", "value"], [[name, "-0.52 (-0.91 to -0.13)"] for name in NAMES])


def test_names_stay_text_on_the_clipboard_and_in_csv(tmp_path):
    text, html = clipboard_contents(TABLE)
    assert "<script>" not in html and "&lt;script&gt;" in html and "a&amp;b" in html
    save_csv(TABLE, tmp_path / "t.csv")
    saved = list(csv.reader((tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert saved == list(csv.reader(text.splitlines(), delimiter="\t"))
    assert [row[0] for row in saved[1:]] == ["<script>", "'=1+1", "$x$", "a&b", "{0}", "'-2+A1", "年龄（岁）"]
    assert ">=1+1<" in html and clipboard_contents(Table.of("t", "", ["a"], [["++"], ["-"]]))[0] == "a\n++\n-\n"
    assert saved[1][1] == "-0.52 (-0.91 to -0.13)"


def test_results_keep_full_precision_and_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(Fit, "present", staticmethod(lambda _: Document("", ())))
    tables = {
        "a": Numbers.of(["global", "global", '"%s'], x=[0.1 + 0.2, np.nan, np.inf]),
        "b": Numbers.of(x=range(45_000)),
    }
    write_results({"fit": (Fit(model="m"), Result(None, tables))}, tmp_path / "r.json")
    written = json.loads((tmp_path / "r.json").read_text())["analyses"]["fit"]["tables"]
    assert written["a"] == {"global": {"x": 0.1 + 0.2}, "global (2)": {"x": None}, '"%s': {"x": None}}
    assert len(written["b"]) == 45_000 and written["b"]["45000"] == {"x": 44_999}


@pytest.mark.parametrize(
    ("style", "value", "text"),
    [
        (formats.ratio, 1.0012, "1.001"),
        (formats.ratio, 0.0042, "0.0042"),
        (formats.one, 66.25, "66.3"),
        (formats.two, -1.005, "-1.01"),
        (formats.ratio, 1.0001, "1.00"),
        (formats.three, -0.0001, "0.000"),
        (formats.p_value, 0.00099, "<0.001"),
        (formats.p_value, np.nan, "–"),
        (formats.percent, 0.9999, ">99.9%"),
        (formats.percent, 1, "100.0%"),
        (formats.significant, 0.000012346, "0.00001235"),
    ],
)
def test_formats_never_hide_a_difference_from_certainty(style, value, text):
    assert style(value) == text
