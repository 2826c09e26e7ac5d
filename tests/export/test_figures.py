import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from prognosa_models.document.axes import linear_axis, ratio_axis, share_axis
from prognosa_models.document.figures import Axis, Band, Figure, Label, Line, Panel, Plate, Points, Rectangles
from prognosa_models.document.plots import rule
from prognosa_models.document.styling import Changes, FigureStyle, changed, identity
from prognosa_models.export.figures import Printed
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
