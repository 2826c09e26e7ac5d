"""A seeded stream of clicks that never waits for a job. Nothing may fail, and no stale number may pass for current."""

import os
import random

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
)

from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.examples import EXAMPLES, load_example
from prognosa_models.project.plan import parse_plan
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Runner
from tests import plans
from tests.gui.driver import LEFT
from tests.sharing.models import COMPETING, PATIENTS

SEEDS, ACTIONS = int(os.environ.get("PROGNOSA_RANDOM_SEEDS", 1)), int(os.environ.get("PROGNOSA_RANDOM_ACTIONS", 200))
TYPED = ["", "0", "1", "3", "25", "40, 50, 60", "365", "1825", "-1", "1e9", "x", "<b>", "年龄"]
WEIGHTS = {"log": 0, "en": 0.1, "zh": 0.1, "dark": 0.1, "new": 0.5, "undo": 5, "redo": 3, "refresh": 5, "fit": 3}
WEIGHTS |= {"save": 3, "open": 2, "quit": 2}


def incomplete():
    """With imputation and a competing event."""
    model = plans.cox([plans.spline("patchy"), "nodes", "stage"], missing="impute", imputations=5, **COMPETING)
    analyses = {
        "fit": {"kind": "fit", "model": "m"},
        "bootstrap": {"kind": "bootstrap", "model": "m", "horizon": 1000, "resamples": 20},
        "predict": {"kind": "predict", "model": "m", "data": "development", "horizon": 1000},
    }
    plan = parse_plan({"data": {"development": {}}, "model": {"m": model}, "analysis": analyses})
    return Project(plan, {"development": plans.source(PATIENTS)})


def act(user, chance):
    if isinstance(menu := QApplication.activePopupWidget(), QMenu):
        menu.close()
        if actions := [action for action in menu.actions() if action.isEnabled()]:
            chance.choice(actions).trigger()
        return
    place, tree = user.dialog or user.window, user.window.project
    if place is user.window and (luck := chance.random()) < 0.45:
        if luck < 0.3:
            ids = [*user.window.commands]
            user.window.commands[chance.choices(ids, [WEIGHTS.get(id, 1) for id in ids])[0]].trigger()
        elif luck < 0.35 and user.window.tasks.rows:
            chance.choice([*user.window.tasks.rows.values()]).cancel.click()
        elif tree.nodes:
            point = tree.visualItemRect(chance.choice([*tree.nodes.values()])).center()
            QTest.mouseClick(tree.viewport(), LEFT, pos=point)
            if luck > 0.44:
                QTest.keyClick(tree, Qt.Key.Key_Delete)
            elif luck > 0.42:
                tree.customContextMenuRequested.emit(point)
        return
    kind = chance.choice([QAbstractButton, QAbstractButton, QComboBox, QLineEdit, QAbstractItemView, QTabBar])
    if place is not user.window and chance.random() < 0.05:
        place.reject()
    elif widgets := [w for w in place.findChildren(kind) if w.isEnabled() and not w.visibleRegion().isEmpty()]:
        operate(chance.choice(widgets), chance)


def operate(widget, chance):
    if isinstance(widget, QComboBox):
        if widget.count():
            widget.setCurrentIndex(at := chance.randrange(widget.count()))
            widget.activated.emit(at)
    elif isinstance(widget, QLineEdit):
        widget.selectAll()
        widget.insert(chance.choice(TYPED))
    elif isinstance(widget, QAbstractButton):
        menu = (
            getattr(widget, "menu", lambda: None)()
            or getattr(getattr(widget, "defaultAction", lambda: None)(), "menu", lambda: None)()
        )
        if menu:
            menu.popup(QPoint())
        elif not widget.objectName().startswith("qt_dockwidget"):
            widget.click()
    else:
        target = getattr(widget, "viewport", lambda: widget)()
        point = QPoint(chance.randrange(target.width() or 1), chance.randrange(min(target.height(), 250) or 1))
        QTest.mouseClick(target, LEFT, pos=point)


def check_the_window(user):
    session, result = user.session, user.window.result
    if result.view and result.view.isVisible() and result.view.isEnabled():
        assert session.project.is_current(name := result.view.analysis)
        assert session.selection.section == "model" or session.selection.name == name
        assert result._stored is session.project.results[name]


def check_the_numbers(project, most=3):
    runner = Runner(project)
    for name in [*filter(project.is_current, project.plan.analysis)][-most:]:
        fresh = runner.run(name, silent).result.tables
        for id, table in project.results[name].result.tables.items():
            # How many splits were tried is the project's to count.
            if id != "splits":
                np.testing.assert_equal(dict(table.columns), dict(fresh[id].columns))


@pytest.mark.parametrize("id", [*EXAMPLES, "incomplete"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_use(start, tmp_path, monkeypatch, id, seed):
    chance, path, ended = random.Random(f"{id} {seed}"), tmp_path / "study.prognosa", []
    save_project(load_example(id, silent) if id in EXAMPLES else incomplete(), path)

    def to_open(_parent, _title, _folder, kinds):
        return str(path if ".prognosa" in kinds or ".json" in kinds else plans.GBSG), ""

    monkeypatch.setattr(QFileDialog, "getOpenFileName", to_open)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / chance.choice(["a", "b"])), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "report"))
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", lambda _: True)

    def begin():
        (user := start()).program.ended.connect(lambda: ended.append(user))
        user.program.files.open(path)
        user.settle()
        user.session.run(*user.session.due)
        return user

    user = begin()
    for _ in range(ACTIONS):
        if not (user.session.project.plan.model or user.dialog or user.session.jobs.listed) and chance.random() < 0.2:
            user.program.files.open(path)
        act(user, chance)
        for _ in range(chance.choice([1, 1, 5, 20])):
            user.breathe()
        if user in ended:
            assert not user.session.jobs.all or all(job.cancelled for job in user.session.jobs.all)
            user = begin()
        check_the_window(user)
        if user.session.path and not user.session.modified and chance.random() < 0.05:
            assert open_project(user.session.path).plan == user.session.project.plan or user.session.jobs.listed
    user.session.jobs.cancel(lambda job: job.lane == "analyses")
    user.wait(lambda: not user.session.jobs.listed)
    check_the_numbers(user.session.project)
    save_project(user.session.project, path)
    assert open_project(path).plan == user.session.project.plan
