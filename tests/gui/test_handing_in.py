import docx
from numpy.testing import assert_array_equal
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from prognosa_models.analyses.using.equation import Equation
from prognosa_models.project.archive import open_project
from prognosa_resources import EXAMPLES


def words(folder):
    return "\n".join(paragraph.text for paragraph in docx.Document(folder / "report.docx").paragraphs)


def test_the_report_is_chosen_written_and_written_again_after_a_change(example, tmp_path):
    user, folder = example, tmp_path / "gbsg-report"
    user.session.folder = tmp_path
    user.menu("report")
    dialog = user.dialog
    user.fill(dialog.form, title="乳腺癌", language="简体中文")
    user.click(
        dialog.tree.viewport(), QPoint(30, dialog.tree.visualItemRect(dialog.nodes["Score a data set"]).center().y())
    )
    user.click(dialog.up)
    assert dialog.nodes["Score a data set"].checkState(0) == Qt.CheckState.Unchecked
    user.click(dialog.go)
    assert str(folder) in user.dialog.text() and "1,000 次 Bootstrap" in words(folder)
    assert user.session.project.plan.report.analyses == ("Fit", "Bootstrap validation")
    user.press(user.dialog, "Close")

    user.select("model", "spline")
    user.add_predictor("meno")
    user.menu("report")
    assert "Fit, Bootstrap validation" in user.dialog.due.text()
    user.click(user.dialog.go)
    user.press(user.dialog, "Keep both")
    assert "meno" in words(tmp_path / "gbsg-report 2") and "meno" not in words(folder)
    assert user.session.due == ["Score a data set"]
    user.press(user.dialog, "Close")

    user.session.analyse(Equation(model="spline"))
    user.menu("report")
    assert [name for name, node in user.dialog.nodes.items() if node.checkState(0) == Qt.CheckState.Unchecked] == [
        "Score a data set"
    ]
    assert len(user.dialog.nodes) == 4 and "Left out: Score a data set." in user.dialog.due.text()
    user.press(user.dialog, "Cancel")


def test_a_figure_is_edited_saved_and_kept_with_the_project(example, tmp_path):
    user = example
    user.click(user.window.result.view.buttons["splines", "save"])
    dialog = user.dialog
    user.fill(dialog.whole, column="Single", letters=True)
    user.choose(dialog.which, "Panel 2")
    user.fill(dialog.panel, x_label="阳性淋巴结", y_range="0, 4")
    assert not dialog.save.isEnabled() and "above 0" in dialog.panel.fields["y_range"].problem.text()
    user.fill(dialog.panel, y_range="0.5, 4")
    user.click(dialog.swatches[0])
    (picker := dialog.findChild(QColorDialog)).setCurrentColor(QColor("#aa0000"))
    picker.accept()
    user.click(dialog.tabs.tabBar(), dialog.tabs.tabBar().tabRect(1).center())
    user.fill(dialog.style_form, dpi="300")
    assert "85 ×" in dialog.facts.text() and not dialog.preview.image.isNull()
    user.will_choose(tmp_path / "图")
    user.click(dialog.save)
    with Image.open(tmp_path / "图.tif") as image:
        assert image.width == int(85 / 25.4 * 300) and (0xAA, 0, 0) in {
            colour for _, colour in image.getcolors(1 << 24)
        }
    assert user.window.result.view.document.figures[0].panels[1].x.label == "阳性淋巴结" and not user.session.due

    user.menu("combine")
    for name in ("Bootstrap validation: Calibration", "Fit: Spline"):
        user.tick(user.dialog.parts, name)
    user.click(user.dialog.keep)
    user.will_choose(tmp_path / "p.prognosa")
    user.tool("save")
    saved = open_project(tmp_path / "p.prognosa").plan.figures
    assert [part.id for part in saved.combined[0].parts] == ["calibration", "splines"]
    assert saved.style.dpi == 300 and saved.edits[0].colours == {1: "#aa0000"}
    user.select("model", "spline")
    user.add_predictor("meno")
    user.menu("combine")
    user.choose(user.dialog.which, "Combined figure 1")
    assert not any("('" in user.dialog.parts.item(at).text() for at in range(user.dialog.parts.count()))
    user.press(user.dialog, "Cancel")
    user.tool("undo")
    user.tool("undo")
    user.tool("undo")
    assert user.window.result.view.document.figures[0].panels[1].x.label == "nodes"


def test_a_model_goes_to_an_empty_project_which_predicts_validates_and_updates(user, tmp_path):
    user.click(user.window.welcome.examples["external-validation"])
    before = user.table("performance", "External validation").columns["estimate"]
    for kind, file in (("model_file", "m.json"), ("calculator", "c.html")):
        user.menu(kind)
        user.fill(user.dialog.checked.form, population="Women after surgery")
        user.click(user.dialog.go)
        user.will_choose(tmp_path / file)
        user.click(user.window.result.view.buttons["file", "save"])
        assert "Women after surgery" in (tmp_path / file).read_text(encoding="utf-8")
    user.menu("new")
    user.press(user.dialog, "Don't save")
    user.will_choose(tmp_path / "m.json")
    user.menu("open_model")
    enabled = {
        id
        for id in ("patient", "equation", "calculator", "predict", "fit", "nomogram", "bootstrap")
        if user.window.commands[id].isEnabled()
    }
    assert enabled == {"patient", "equation", "calculator"}
    user.menu("patient")
    for name, value in (("size", "20-50"), ("grade3", "1")):
        user.choose(user.dialog.editors[name], value)
    user.type(user.dialog.editors["nodes"], "4")
    user.click(user.dialog.keep)
    assert 0.5 < user.table("prediction").at(0)["estimate"] < 0.7

    user.open_data(EXAMPLES / "gbsg_validation.csv")
    user.fill(user.design("new", "external"), time_unit="years")
    user.finish()
    assert_array_equal(user.table("performance").columns["estimate"], before)
    user.menu("update")
    user.click(user.dialog.go)
    assert user.table("updates").ids[-1] == "refit"

    user.will_choose(tmp_path / "replay.toml")
    user.menu("plan")
    user.press(user.dialog, "Close")
    user.will_choose(tmp_path / "replay.toml")
    user.menu("open")
    user.press(user.dialog, "Don't save")
    assert_array_equal(user.table("performance", "External validation").columns["estimate"], before)
