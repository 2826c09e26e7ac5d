"""From a hospital export to a cohort, with real clicks."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from prognosa_models.data.steps import STEPS

EXPORT = """胃癌术后随访登记表,,,,,,

住院号,年龄,性别,手术日期,末次随访,CEA,结局
000101,６１,男,2019/3/5,2020.3.5,<0.5,死亡
000102,45,女 ,2019年4月1日,2021-04-01,3.2,存活
000103,17,男,20190601,2019/12/1,未查,存活
000104,70,女,2019/7/1,2019/7/31,8.4,死亡
000105,79,男,2019/8/1,2019/8/11,2.5,存活
000106,58,女,2019/9/1,2019/9/3,1.5,存活
000107,52,男,2019/10/1,2019/10/6,12.5,死亡
000108,66,男,2019/11/1,2019/11/9,4.1,死亡
"""


@pytest.fixture
def export(user, tmp_path):
    (tmp_path / "随访.csv").write_bytes(EXPORT.encode("gb18030"))
    user.open_data(tmp_path / "随访.csv")
    return user


def data(user):
    return user.session.prepared(user.session.selected("data")).dataset


def add_step(user, kind):
    dock = user.window.data
    dock.tabs.setCurrentWidget(dock.steps)
    user.window.docks["data"].raise_()
    user.pick(dock.steps.add.menu(), str(STEPS[kind].title))
    return user.dialog.checked.form


def edit_variable(user, name):
    table = user.window.data.variables
    index = table.cells.index([column.name for column in table.cells.columns].index(name), 0)
    user.click(table.viewport(), table.visualRect(index).center())
    user.click(user.window.data.edit)
    return user.dialog


def test_the_preview_follows_each_choice(user, tmp_path):
    (tmp_path / "a.csv").write_bytes(EXPORT.encode("gb18030"))
    user.will_choose(tmp_path / "a.csv")
    user.tool("data")
    wizard = user.dialog
    assert wizard.choices["header_row"].currentText() == "Row 3 (automatic)"
    assert "GBK" in wizard.choices["encoding"].currentText() and not wizard.choices["sheet"].isVisible()
    assert wizard.grid.dataset["住院号"].cell_text(0) == "000101" and "CEA" in wizard.notes.text()
    user.choose(wizard.choices["encoding"], "Unicode (UTF-8)")
    assert wizard.problem.isVisible() and not wizard.go.isEnabled()
    user.choose(wizard.choices["encoding"], "Simplified")
    wizard.tabs.setCurrentWidget(wizard.top)
    user.click(wizard.top.viewport(), wizard.top.visualItemRect(wizard.top.item(3, 0)).center())
    assert wizard.grid.dataset.rows == 7


def test_odd_cells_block_a_model_until_they_are_decided(export):
    user, dock = export, export.window.data
    assert dock.decide.isVisible()
    user.click(dock.decide)
    cells = user.dialog.odd.table
    chooser = {cells.item(row, 0).text(): cells.cellWidget(row, 2) for row in range(cells.rowCount())}
    user.choose(chooser["<0.5"], "Half the limit")
    user.click(user.dialog.odd.rest)
    user.click(user.dialog.ok)
    np.testing.assert_array_equal(data(user)["CEA"].numbers()[:3], [0.25, 3.2, np.nan])
    assert not dock.decide.isVisible()
    user.tool("undo")
    assert dock.decide.isVisible()


def test_variable_settings(export):
    user = export
    editor = edit_variable(user, "年龄")
    user.type(editor.title, "Age")
    user.type(editor.unit, "years")
    user.type(editor.missing, "79")
    user.click(editor.ok)
    age = data(user)["年龄"]
    assert (age.label, age.unit, age.values[0], age.missing.sum()) == ("Age", "years", 61, 1)
    editor = edit_variable(user, "性别")
    first, second = editor.levels.shown
    user.click(editor.levels.list.viewport(), QPoint(20, 8))
    user.click(editor.levels.down)
    user.choose(editor.reference, first)
    user.click(editor.ok)
    assert (data(user)["性别"].levels, data(user)["性别"].reference) == ((second, first), first)


def test_steps_are_added_edited_and_replayed_on_reload(export, tmp_path):
    user, steps = export, export.window.data.steps
    user.fill(add_step(user, "duration"), name="days", start="手术日期", end="末次随访")
    user.click(user.dialog.go)
    assert data(user)["days"].values[:2].tolist() == [366, 731]
    user.fill(
        add_step(user, "keep").fields["conditions"].editor.forms[0], column="年龄", test="is at least", value="18"
    )
    assert "Excluded 1 row, leaving 7" in user.dialog.checked.outlook.text()
    user.click(user.dialog.go)
    user.click(steps.tools["edit"])
    user.fill(user.dialog.checked.form.fields["conditions"].editor.forms[0], value="50")
    user.click(user.dialog.go)
    assert data(user).rows == 6

    (tmp_path / "随访.csv").write_bytes((EXPORT + "000109,80,女,2020/1/1,2020/1/31,2,死亡\n").encode("gb18030"))
    user.pick(user.window.data.source.menu(), "Reload the file…")
    user.click(user.dialog.go)
    assert data(user).rows == 7 and data(user)["days"].values[-1] == 30
    user.click(steps.tools["delete"])
    assert data(user).rows == 9


def test_a_step_that_stops_working_is_marked_and_the_data_before_it_stay(export):
    user = export
    user.fill(add_step(user, "log"), name="log age", column="年龄")
    user.click(user.dialog.go)
    user.fill(add_step(user, "scale"), name="z", column="log age")
    user.click(user.dialog.go)
    user.click(user.window.data.steps.tools["up"])
    assert "Step 1" in user.window.data_view.problem.text() and "年龄" in data(user).columns


def test_pasted_data_are_joined(export):
    user = export
    QApplication.clipboard().setText("住院号\tstage\n000101\tII\n000104\tIII\n")
    user.menu("paste")
    user.click(user.dialog.go)
    user.select("data", "随访")
    user.fill(add_step(user, "join"), data="Pasted data", key="住院号")
    user.click(user.dialog.go)
    assert [data(user)["stage"].cell_text(row) for row in range(4)] == ["II", "", "", "III"]


def test_recoding_arithmetic_and_cutting(export):
    user = export
    form = add_step(user, "recode")
    user.fill(form, name="male", column="性别")
    user.fill(form.fields["recodes"].editor.forms[0], levels=["男"], to="yes")
    user.click(user.dialog.go)
    form = add_step(user, "arithmetic")
    user.fill(form, name="decades", column="年龄")
    user.fill(form.fields["operations"].editor.forms[0], operator="Divide", number="10")
    user.click(user.dialog.go)
    user.fill(add_step(user, "cut"), name="band", column="decades", cuts="4.5, 6")
    user.click(user.dialog.go)
    assert [data(user)[name].cell_text(0) for name in ("male", "decades", "band")] == ["yes", "6.1", ">6"]


@pytest.mark.parametrize("kind", STEPS)
def test_every_step_opens_a_form_that_waits_to_be_filled(export, kind):
    assert add_step(export, kind).fields and not export.dialog.go.isEnabled()


def test_the_grid_sorts_both_ways(gbsg):
    grid = gbsg.window.data_view.grid
    header = grid.horizontalHeader()
    for expected in ("21", "80"):
        gbsg.click(header.viewport(), QPoint(header.sectionViewportPosition(1) + 20, 10))
        assert grid.cells.data(grid.cells.index(0, 1)) == expected
    assert grid.dataset["age"].values[grid.cells.order[0]] == 80


def test_follow_up_from_dates_is_offered_where_it_is_needed(export):
    user, dock = export, export.window.model
    user.select("model", "Model 1")
    user.click(dock.from_dates)
    user.fill(user.dialog.checked.form, start="手术日期", end="末次随访", unit="months")
    assert "Follow-up time begins: 12.0246, 24.0164" in user.dialog.checked.outlook.text()
    user.click(user.dialog.go)
    assert dock.recipe.time == "Follow-up time" and not dock.from_dates.isVisible()
    assert not dock.outcome.fields["time_unit"].editor.isVisible()
    user.fill(dock.outcome, event="结局", event_value="死亡")
    user.add_predictor("年龄")
    user.menu("predict")
    assert user.dialog.checked.form.fields["horizon"].caption.text() == "Horizon (months)"


def test_the_grid_shows_undecided_cells_as_written(export):
    cells = export.window.data_view.grid.cells
    assert [cells.index(row, 5).data() for row in range(4)] == ["<0.5", "3.2", "未查", "8.4"]
