import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from prognosa_models.analyses.cohort.flow_drawing import Entry, Link, draw_flow
from prognosa_models.document.axes import linear_axis, ratio_axis, share_axis
from prognosa_models.document.figures import Axis, Band, Figure, Label, Line, Panel, Plate, Points, Rectangles
from prognosa_models.document.plots import ForestRow, forest, rule
from prognosa_models.document.styling import Changes, FigureStyle, changed, identity
from prognosa_models.export.figures import Printed, encoded
from prognosa_models.messages import InputError

MARKS = (Band([1, 9], [0.5, 1], [2, 4]), Line([1, 9], [1, 2], label="_$x$"), Points(5, 1), Rectangles(1, 2, 0.3, 0.4))
PANEL = Panel(linear_axis(0, 10, "年龄（岁）"), ratio_axis(0.3, 4, r"$\bad$"), (*MARKS, Label(5, 3, "组")))
FIGURE = Figure("f", "", (PANEL,))


def printed(figure=FIGURE, width=None, **style):
    return Printed.of(Plate((figure,), width=width), FigureStyle(**style))


def edited(figure, **changes):
    return changed(figure, Changes(**changes), [*map(identity, figure.panels)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "dpi", "width"), [("png", 600, 180), ("tiff", 1200, 85)])
def test_raster_figures_are_fit_for_print(kind, dpi, width):
    with Image.open(io.BytesIO(printed(width=width, format=kind, dpi=dpi).content())) as image:
        assert image.mode == "RGB" and round(image.info["dpi"][0]) == dpi
        assert image.width == pytest.approx(width / 25.4 * dpi, abs=1)
        assert kind == "png" or image.info["compression"] == "tiff_lzw"
        assert (np.array(image) == (0, 0x72, 0xB2)).all(axis=2).sum() > 10_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["pdf", "svg"])
def test_vector_figures_carry_their_fonts_and_chinese_survives_a_latin_one(kind):
    content = printed(format=kind, font="DejaVu Serif").content()
    assert b"NotoSansSC" in content and b"DejaVuSerif" in content
    assert kind == "svg" or content.count(b"FontFile2") == 2


def test_greyscale_has_no_colour_in_any_format():
    assert printed(greyscale=True).image(100).mode == "L"
    assert b"#0072b2" in printed(format="svg").content()
    assert b"#0072b2" not in printed(format="svg", greyscale=True).content()


def test_a_preview_is_the_file_at_a_lower_resolution():
    small, large = (
        np.array(printed().image(dpi).convert("L").resize((350, 120), Image.BOX), float) for dpi in (150, 600)
    )
    assert np.abs(small - large).mean() < 2


def test_what_cannot_be_as_asked_is_said():
    wordy = replace(PANEL, y=Axis(0, 2, ticks=((1, "a long name of a predictor, with its comparison " * 2),)))
    tight = printed(replace(FIGURE, panels=(wordy,)), width=85)
    assert tight.layout.size < 8 and "text is reduced" in str(tight.compromises[0]) and not printed().compromises
    with pytest.raises(InputError, match="not on this computer"):
        printed(font="No Such Font").content()


def test_a_new_range_moves_ticks_rules_and_the_panel_that_shares_the_axis():
    x, y = linear_axis(0, 10, "time"), share_axis(0, 1, "risk")
    below = Panel(Axis(x.low, x.high, line=False), Axis(0, 1, line=False), (Label(2, 0.5, "80"), Label(8, 0.5, "9")))
    figure = Figure("f", "old", (Panel(x, y, (rule(x, y, at_x=3),)), below))
    new = edited(
        figure, title="new", colours={1: "#112233"}, panels=[{"x_range": (0, 5), "y_range": (0, 50), "x_label": "t"}]
    )
    top, bottom = new.panels
    assert (new.title, new.palette[0], top.x.label) == ("new", "#112233", "t")
    assert top.y.ticks[-1] == (0.5, "50%") and [*top.marks[0].y] == [top.y.low, top.y.high]
    assert bottom.x.high == top.x.high and [mark.text for mark in bottom.marks] == ["80"]


def test_a_label_follows_its_panel_and_never_lands_on_another():
    age, size = (replace(PANEL, x=linear_axis(0, 1, name), title="P overall = 0.2") for name in ("age", "size"))
    edit = [{"number": 1, "of": identity(age), "x_label": "Age, years"}]
    moved = edited(Figure("f", "", (size, replace(age, title="P overall < 0.001")), 2), panels=edit)
    assert [panel.x.label for panel in moved.panels] == ["size", "Age, years"]
    assert edited(Figure("f", "", (size,)), panels=edit).panels[0].x.label == "size"


def test_numbers_at_risk_stay_under_their_ticks_in_a_new_range():
    times = (0, 365, 730, 1095, 1460)
    x = Axis(-50, 1510, "days", tuple((time, str(time)) for time in times), style=str)
    counts = (Label(x.low, 1, "Number at risk", (0, 0.5)), *(Label(time, 0, "9") for time in times))
    below = Panel(Axis(x.low, x.high, line=False), Axis(-1, 2, line=False), counts)
    figure = Figure("f", "", (Panel(x, share_axis(0, 1, ""), ()), below))
    top, bottom = edited(figure, panels=[{"x_range": (0, 1090)}]).panels
    assert [time for time, _ in top.x.ticks] == [0, 365, 730]
    assert [mark.x for mark in bottom.marks] == [top.x.low, 0, 365, 730] and top.x.place(0) >= x.place(0)


def test_an_interval_that_is_cut_has_an_arrowhead():
    def arrows(panel):
        heads = (mark for mark in panel.marks if isinstance(mark, Points) and mark.shape != "square")
        return {mark.shape: [*mark.y] for mark in heads}

    rows = [ForestRow("a", 1.36, 1.15, 1.61), ForestRow("b", 1, 0.9, 1.1), ForestRow("c", 0.6, 0.5, 0.7)]
    figure = Figure("f", "", (forest(rows, "HR", True),))
    assert not arrows(figure.panels[0]) and arrows(forest([ForestRow("a", 2, 1, 900)], "HR", True)) == {"right": [1]}
    assert arrows(edited(figure, panels=[{"x_range": (0.8, 1.2)}]).panels[0]) == {"left": [1], "right": [3]}


def test_a_flow_chart_keeps_its_text_size_in_one_column_and_a_tall_one_is_said_to_be():
    link = Link([Entry("Adults", 9)], [Entry("Younger than eighteen at the first visit", 3)])
    short, tall = (Figure("f", "", (draw_flow([Entry("All", 12)], [link] * count),)) for count in (1, 12))
    assert not printed(short, 85).compromises and "taller than a page" in str(printed(tall, 85).compromises[0])


@pytest.mark.parametrize(("mode", "shape"), [("RGB", (1500, 900, 3)), ("L", (1113, 900)), ("RGB", (40, 30, 3))])
def test_a_tiff_of_several_bands_has_every_pixel(mode, shape):
    pixels = np.random.default_rng(1).integers(4, size=shape, dtype=np.uint8) * 80
    with Image.open(io.BytesIO(encoded(Image.fromarray(pixels), "tiff", 600))) as image:
        assert (image.mode, image.info["compression"], image.info["dpi"]) == (mode, "tiff_lzw", (600, 600))
        assert (np.array(image) == pixels).all()
