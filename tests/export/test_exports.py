import csv
import json

import numpy as np
import pytest
from PIL import Image

from prognosa_models.analyses.base import Numbers, Result
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.document import formats
from prognosa_models.document.axes import linear_axis, ratio_axis
from prognosa_models.document.blocks import Document, Table
from prognosa_models.document.figures import Band, Figure, Label, Line, Panel, Points, Rectangles
from prognosa_models.export.figures import save_figure
from prognosa_models.export.results_file import write_results
from prognosa_models.export.tables import clipboard_contents, save_csv

NAMES = ["<script>", "=1+1", "$x$", "a&b", "{0}", "-2+A1", "年龄（岁）"]
TABLE = Table.of("t", "<b>", ["name", "value"], [[name, "-0.52 (-0.91 to -0.13)"] for name in NAMES])
MARKS = (Band([1, 9], [0.5, 1], [2, 4]), Line([1, 9], [1, 2], label="$x$"), Points(5, 1), Rectangles(1, 2, 0.3, 0.4))
FIGURE = Figure(
    "f", "", (Panel(linear_axis(0, 10, "年龄（岁）"), ratio_axis(0.3, 4, r"$\bad$"), (*MARKS, Label(5, 3, "组"))),)
)


def test_names_stay_text_on_the_clipboard_and_in_csv(tmp_path):
    text, html = clipboard_contents(TABLE)
    assert "<script>" not in html and "&lt;script&gt;" in html and "a&amp;b" in html
    save_csv(TABLE, tmp_path / "t.csv")
    saved = list(csv.reader((tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert saved == list(csv.reader(text.splitlines(), delimiter="\t"))
    assert [row[0] for row in saved[1:]] == ["<script>", "'=1+1", "$x$", "a&b", "{0}", "'-2+A1", "年龄（岁）"]
    assert saved[1][1] == "-0.52 (-0.91 to -0.13)"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_raster_figures_are_fit_for_print(tmp_path, suffix):
    save_figure(FIGURE, path := tmp_path / f"图.{suffix}")
    with Image.open(path) as image:
        assert image.mode == "RGB" and round(image.info["dpi"][0]) == 600
        assert image.width == pytest.approx(180 / 25.4 * 600, abs=1)
        assert suffix == "png" or image.info["compression"] == "tiff_lzw"
        assert (np.array(image) == (0, 0x72, 0xB2)).all(axis=2).sum() > 10_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "sign"), [("pdf", b"FontFile2"), ("svg", b"NotoSansSC")])
def test_vector_figures_carry_their_font(tmp_path, suffix, sign):
    save_figure(FIGURE, path := tmp_path / f"figure.{suffix}")
    assert sign in path.read_bytes()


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
