"""The tutorials under Help, followed click by click. To take their pictures, one of which is the README's, again:

python -m tests.gui.tutorials

Each tutorial yields at the end of each section of its page, so that test_guide.py can hold the page to what was shown.
"""

import contextlib
import functools
import gc
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QListView,
    QTabBar,
)

from prognosa.program import Program
from prognosa_models.data.steps import STEPS
from prognosa_models.data.time_units import TIME_UNITS
from prognosa_models.messages import LANGUAGES, tr
from prognosa_resources import EXAMPLES
from prognosa_widgets.views.help import PICTURE_RATIO, page_path
from tests.gui.driver import User

MEASUREMENTS, LANDMARKS, EFFECTS = "effects", "method", "advanced"


class Reader(User):
    """Keeps the text of every control and table that was shown, and the pictures that were asked for."""

    def __init__(self, program):
        super().__init__(program)
        self.seen, self.pictures = set(), {}

    def click(self, widget, point=None, settle=True):
        self.look(self.dialog or widget.window(), tables=False)
        super().click(widget, point, settle)

    def look(self, within=None, tables=True):
        within = within or self.window
        self.seen |= {each.text() for each in within.actions() + within.findChildren(QAction)}
        self.seen |= {each.iconText() for each in within.findChildren(QAction)}
        for kind in (QLabel, QAbstractButton, QLineEdit, QComboBox, QTabBar, *[QAbstractItemView] * tables):
            self.seen |= {text for each in within.findChildren(kind) if each.isVisible() for text in _texts(each)}

    def picture(self, name, widget, *part):
        self.look(widget.window())
        self.pictures[name] = widget.grab(*part)

    def picture_of_result(self, name, id):
        """The table or figure with this id, between its caption and the next text."""
        view = self.window.result.view
        top, parts = view.buttons[id, "save"].geometry().bottom(), [w for w in view.children() if w.isWidgetType()]
        texts = [w.y() for w in parts if w.property("role") in ("muted", "caption", "heading")]
        end = min((y for y in texts if y > top), default=view.height())
        area = functools.reduce(QRect.united, (each.geometry() for each in parts if top < each.y() < end))
        self.picture(name, view.parentWidget(), area.translated(view.pos()).adjusted(-6, -4, 6, 4))

    def open_copy(self, name):
        self.will_choose(shutil.copy(EXAMPLES / name, name))
        self.tool("data")
        self.click(self.dialog.go)
        self.look()

    def show_panel(self, id):
        title = self.window.docks[id].windowTitle()
        for bar in self.window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            for at in range(bar.count() * bar.isVisible()):
                if bar.tabText(at) == title:
                    self.click(bar, bar.tabRect(at).center())

    def tab(self, tabs, at):
        self.click(tabs.tabBar(), tabs.tabBar().tabRect(at).center())

    def add_step(self, kind):
        steps = self.window.data.steps
        self.look()
        self.pick(steps.add.menu(), str(STEPS[kind].title))
        return self.dialog.checked.form

    def set_detail(self, name, count=None, positions=None, picture=None):
        self.window.model.terms.scrollToItem(self.window.model.terms.rows[name])
        self.click(self.window.model.terms.detail(name))
        if count:
            self.choose(self.dialog.count, tr("{n} knots at the default quantiles", n=count))
        else:
            self.type(self.dialog.positions, positions)
        if picture:
            self.picture(picture, self.dialog)
        self.click(self.dialog.ok)

    def run(self, kind, **values):
        self.menu(kind)
        self.fill(self.dialog.checked.form, **values)
        self.click(self.dialog.go)
        assert self.session.state(self.session.selection.name) == "current"

    def write_report(self, picture=None):
        """It is the slowest step, so only the report that has a picture is really written."""
        self.menu("report")
        if not picture:
            assert self.dialog.go.isEnabled()
            self.press(self.dialog, tr("Cancel"))
            return
        self.picture(picture, self.dialog)
        self.click(self.dialog.go)
        assert len([*Path().glob("*/report.docx")]) == 1
        self.press(self.dialog, tr("Close"))


def _texts(widget):
    if isinstance(widget, QComboBox):
        return [widget.currentText()]
    if isinstance(widget, QTabBar):
        return map(widget.tabText, range(widget.count()))
    if not isinstance(widget, QAbstractItemView):
        return [widget.text()]
    model, rows = widget.model(), range(min(widget.model().rowCount(), 40))
    columns = range(1 if isinstance(widget, QListView) else model.columnCount())
    headers = [model.headerData(at, Qt.Orientation.Horizontal) for at in columns]
    return [str(text) for text in (*headers, *(model.index(r, c).data() for r in rows for c in columns)) if text]


def survival_outcome(user, time="rfstime", unit="days", event="status"):
    dock = user.window.model
    user.fill(dock.outcome, time=time, time_unit=str(TIME_UNITS[unit]), event=event, event_value="1")
    user.fill(user.model_tab("advanced"), event_label=tr("recurrence or death"))
    user.tab(dock.tabs, 0)


def gbsg_splines(user, picture=None):
    for name in ("age", "size", "grade", "nodes", "pgr", "er", "hormon"):
        user.add_predictor(name, tr("Spline") if name in ("age", "nodes", "pgr", "er") else None)
    user.set_detail("nodes", count=5, picture=picture)
    user.set_detail("er", count=5)


def spline_cox(user):
    dock = user.window.model
    user.open_copy("gbsg.csv")
    user.run("baseline_table", group="hormon", variables=["age", "size", "grade", "nodes", "pgr", "er"])
    yield
    user.select("model", tr("Model {n}", n=1))
    survival_outcome(user)
    yield
    gbsg_splines(user, "knots")
    user.picture("model", dock)
    yield
    user.click(dock.fit)
    user.window.result.area.verticalScrollBar().setValue(user.window.result.view.buttons["splines", "save"].y() + 20)
    user.picture("window", user.window)
    user.picture_of_result("splines", "splines")
    yield
    user.fill(user.design("one", "bootstrap"), horizon="1825")
    user.finish()
    user.picture_of_result("calibration", "calibration")
    yield
    user.menu("patient")
    user.fill(user.dialog.form, horizon="1825")
    for name, value in {"age": 50, "size": 25, "grade": 2, "nodes": 3, "pgr": 30, "er": 30, "hormon": 1}.items():
        editor = user.dialog.editors[name]
        (user.choose if isinstance(editor, QComboBox) else user.type)(editor, str(value))
    user.click(user.dialog.keep)
    user.look()
    user.run("predict", horizon="1825")
    yield
    user.write_report("report")
    yield


def splines_or_groups(user):
    dock = user.window.model
    user.open_copy("gbsg.csv")
    survival_outcome(user)
    gbsg_splines(user)
    user.click(dock.fit)
    yield
    user.tool("model")
    cuts = {"age": "45, 60", "size": "20, 30", "nodes": "3, 9", "pgr": "19", "er": "19"}
    for name in ("age", "size", "grade", "nodes", "pgr", "er", "hormon"):
        user.add_predictor(name, tr("Grouped") if name in cuts else None)
    for name, positions in cuts.items():
        user.set_detail(name, positions=positions, picture="cuts" if name == "age" else None)
    user.click(dock.fit)
    yield
    user.run("compare", model=tr("Model {n}", n=1), reference=tr("Model {n}", n=2), horizon="1825")
    user.picture_of_result("differences", "differences")
    yield
    user.write_report()
    yield


def external_validation(user):
    dock = user.window.model
    user.open_copy("rotterdam_5y.csv")
    survival_outcome(user, "years", "years", "event")
    for name in ("size", "nodes", "grade3"):
        user.add_predictor(name, tr("Spline") if name == "nodes" else None)
    user.set_detail("nodes", positions="0, 1, 9")
    user.click(dock.fit)
    yield
    user.fill(user.design("centres", "internal_external"), cluster="period", horizon="3")
    user.finish()
    yield
    user.open_copy("gbsg_validation.csv")
    user.tool("validate")
    user.fill(user.turn(), time_unit=tr("years"))
    user.turn()
    user.picture("matching", user.dialog)
    user.fill(user.turn(), horizon="5", thresholds="30%, 40%, 50%")
    user.finish()
    yield
    user.picture_of_result("external", "calibration")
    yield
    user.run("update")
    yield
    user.write_report()
    yield


def landmark(user):
    dock, data = user.window.model, user.window.data
    user.open_copy("pbcseq.csv")
    yield
    user.show_panel("data")
    user.tab(data.tabs, 1)
    for name, days in (("years", "futime"), ("visit", "day")):
        user.fill(form := user.add_step("arithmetic"), name=name, column=days)
        user.fill(form.fields["operations"].editor.forms[0], operator=tr("Divide by"), number="365.25")
        user.click(user.dialog.go)
    user.fill(user.add_step("log"), name="log_bili", column="bili")
    user.click(user.dialog.go)
    yield
    user.show_panel("model")
    user.choose(dock.kind, tr("Dynamic: landmark model"))
    user.fill(dock.outcome, time="years", time_unit=tr("years"), event="status", event_value="2")
    user.fill(dock.outcome, censored_values=["0", "1"])
    user.fill(form := user.model_tab(MEASUREMENTS), id="id")
    user.fill(form.fields["measurements"].editor, time="visit")
    user.tab(dock.tabs, 0)
    for name in ("age", "log_bili", "albumin", "protime", "edema"):
        user.add_predictor(name, tr("Linear") if name == "edema" else None)
    user.fill(user.model_tab(MEASUREMENTS).fields["measurements"].editor, max_age="2", lasting=["age"])
    yield
    user.fill((form := user.model_tab(LANDMARKS)).fields["landmarks"].editor, stop="6", step="0.5")
    user.fill(form, window="3")
    user.picture("landmarks", dock)
    user.fill(user.model_tab(EFFECTS), event_label=tr("death"))
    user.choose(dock.shapes.choosers["log_bili"], tr("Linear"))
    user.click(dock.fit)
    yield
    user.run("cox_twins", landmarks="2", resamples="200")
    user.picture_of_result("by-landmark", "c_by_landmark")
    yield
    user.select("model", tr("Model {n}", n=1))
    user.menu("dynamic_patient")
    user.type(user.dialog.form.fields["patient"].editor.lineEdit(), "21")
    user.click(user.dialog.keep)
    user.picture_of_result("patient", "patient")
    yield
    user.write_report()
    yield


TUTORIALS = {
    "spline-cox": spline_cox,
    "splines-or-groups": splines_or_groups,
    "external-validation": external_validation,
    "landmark": landmark,
}


def follow(user, tutorial):
    """What was shown during each section. Files go into the working folder."""
    for _ in TUTORIALS[tutorial](user):
        user.look()
        yield user.seen
        user.seen = set()


def save_picture(picture, path):
    path.parent.mkdir(exist_ok=True)
    picture.save(str(path))
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def main():
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        # No display is needed, and none can change the size of the pictures.
        screen = {"name": "hospital", "width": 1366 * PICTURE_RATIO, "height": 768 * PICTURE_RATIO, "logicalDpi": 96}
        os.environ |= {"QT_SCALE_FACTOR": str(PICTURE_RATIO), "QT_LOGGING_RULES": "default.warning=false"}
        Path("screen.json").write_text(json.dumps({"screens": [screen]}))
        application = QApplication(["Prognosa", "-platform", "offscreen:configfile=screen.json"])
        gc.disable()
        for language, tutorial in itertools.product(LANGUAGES, TUTORIALS):
            with contextlib.chdir(tempfile.mkdtemp(dir=temporary)):
                user = Reader(Program(application, Path("home").absolute(), language))
                user.settle()
                list(follow(user, tutorial))
                for name, picture in user.pictures.items():
                    save_picture(picture, page_path(tutorial).parent / "images" / f"{name}.png")
                user.program.quit()
                user.breathe()


if __name__ == "__main__":
    main()
