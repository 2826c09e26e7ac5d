"""Outdated results, undo, cancelling, faults and recovery."""

import os
import threading
import weakref

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QToolBar

from prognosa.jobs import Job
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_resources import EXAMPLES
from prognosa_widgets.theme import DARK, colours
from tests.gui.driver import LEFT


def states(user):
    return {user.session.state(name) for name in user.session.project.plan.analysis}


def test_an_edit_outdates_results_and_undo_or_one_click_restores_them(example):
    user, view = example, example.window.result
    user.add_predictor("meno")
    assert states(user) == {"outdated"}
    assert view.banner.isVisible() and not view.view.buttons["summary", "copy"].isEnabled()
    user.tool("undo")
    assert states(user) == {"current"} and not view.banner.isVisible()
    assert user.window.model.terms.rows["meno"].checkState(0) == Qt.CheckState.Unchecked
    user.tool("redo")
    user.tool("refresh")
    assert states(user) == {"current"}
    assert user.table("summary", "Fit")["parameters"]["value"] == 19


def test_renaming_keeps_results_and_deleting_can_be_undone(example):
    user, tree = example, example.window.project
    user.select("model", "spline")
    tree.editItem(tree.nodes["model", "spline"])
    editor = tree.findChild(QLineEdit)
    user.type(editor, "main")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    user.settle()
    assert list(user.session.project.plan.model) == ["main"] and states(user) == {"current"}
    QTest.keyClick(tree, Qt.Key.Key_Delete)
    user.press(user.dialog, "Delete")
    assert not user.session.project.plan.analysis
    user.tool("undo")
    assert states(user) == {"current"}


def start_long_job(user):
    user.session.analyse(Bootstrap(model="spline", resamples=100_000), "long")
    return user.wait(lambda: next((row for row in user.window.tasks.rows.values() if row.bar.value() > 0), None))


def test_cancel_leaves_no_result(example):
    example.click(start_long_job(example).cancel)
    assert example.session.state("long") == "idle" and not example.window.tasks.rows


def test_an_edit_cancels_the_job_that_it_outdates(example):
    start_long_job(example)
    example.add_predictor("meno")
    assert example.session.state("long") == "idle"


def test_an_answer_that_arrives_after_cancelling_is_dropped(example):
    session = example.session
    session.analyse(Bootstrap(model="spline", resamples=20), "late")
    job = session.jobs.listed[0]
    job.wait()
    job.cancel()
    example.settle()
    assert "late" not in session.project.results


def test_reading_and_computing_stay_off_the_main_thread(user, monkeypatch):
    threads, compute = [], Fit.compute
    monkeypatch.setattr(Fit, "compute", lambda *given: threads.append(threading.current_thread()) or compute(*given))
    user.click(user.window.welcome.examples["spline-cox"])
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_an_unexpected_error_is_logged_without_its_text_and_the_project_survives(example, monkeypatch):
    secret = "-".join(["patient", "4711"])

    def fail(*_):
        raise KeyError(secret)

    monkeypatch.setattr(Fit, "compute", fail)
    example.add_predictor("meno")
    example.click(example.window.model.fit)
    assert "Your project is unharmed" in example.dialog.text()
    log = example.program.log.read_text()
    assert "KeyError" in log and secret not in log
    example.program.log.unlink()
    example.press(example.dialog, "OK")
    monkeypatch.undo()
    example.tool("refresh")
    assert states(example) == {"current"}


def test_a_fit_that_fails_names_its_cause_in_place_of_a_result(user, tmp_path):
    rows = [f"{t},{t % 2},{t * 7 % 31},{t * 14 % 62}" for t in range(1, 60)]
    (tmp_path / "copy.csv").write_text("\n".join(["t,died,dose,double", *rows]))
    user.open_data(tmp_path / "copy.csv")
    user.fill(user.window.model.outcome, time="t", event="died", event_value="1")
    user.add_predictor("dose")
    user.add_predictor("double")
    user.click(user.window.model.fit)
    assert "collinearity): dose, double" in user.window.result.message.text()
    assert user.window.result.view is None


def test_closing_asks_about_unsaved_work(example, tmp_path):
    ended = []
    example.program.ended.connect(lambda: ended.append(True))
    example.window.close()
    example.press(example.dialog, "Cancel")
    assert example.window.isVisible()
    example.window.close()
    example.will_choose(tmp_path / "missing folder" / "p.prognosa")
    example.press(example.dialog, "Save")
    assert "could not be saved" in example.dialog.text() and not ended
    example.press(example.dialog, "OK")
    example.window.close()
    example.will_choose(tmp_path / "p.prognosa")
    example.press(example.dialog, "Save")
    example.wait(lambda: ended)
    assert (tmp_path / "p.prognosa").exists()


def test_a_damaged_project_leaves_the_open_one_alone(example, tmp_path):
    (tmp_path / "bad.prognosa").write_bytes(b"PK\3\4 cut short")
    project = example.session.project
    example.will_choose(tmp_path / "bad.prognosa")
    example.menu("open")
    example.press(example.dialog, "Don't save")
    assert "damaged" in example.dialog.text() and example.session.project is project


def test_a_job_that_is_stopped_frees_its_arrays_without_a_collection(user):
    held = []

    def work(progress):
        held.append(weakref.ref(array := np.zeros(10)))
        while len(array):
            progress(0)

    job = user.session.jobs.add(Job("lane", "", work, print, print))
    user.wait(lambda: held)
    job.cancel()
    user.settle()
    assert held[0]() is None


def test_a_dropped_file_opens(user):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(os.fspath(EXAMPLES / "gbsg.csv"))])
    how = (Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(user.window, QDragEnterEvent(QPointF(600, 300), *how))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(600, 300), *how))
    user.settle()
    user.click(user.dialog.go)
    assert user.window.data_view.grid.cells.rows == 686


def test_language_theme_and_layout_change_at_once_and_are_remembered(start):
    user = start()
    user.click(user.window.welcome.examples["spline-cox"])
    results = user.session.project.results
    user.window.docks["tasks"].close()
    user.menu("zh")
    user.menu("dark")
    assert "模型" in user.window.result.view.findChild(QLabel).text()
    assert user.session.project.results is results
    assert all(action.isEnabled() for action in user.window.findChild(QToolBar).actions() if action.menu())
    again = start()
    assert again.window.docks["project"].windowTitle() == "项目" and colours() is DARK
    assert not again.window.docks["tasks"].isVisible()
    again.menu("reset")
    assert again.window.docks["tasks"].isVisible()


def test_tables_are_copied_and_figures_saved(example, tmp_path):
    buttons = example.window.result.view.buttons
    example.click(buttons["hazard_ratios", "copy"])
    copied = QApplication.clipboard().mimeData()
    assert "<table" in copied.html() and "hormon\t1 vs 0\t0.64 (0.49 to 0.82)\t<0.001" in copied.text()
    QApplication.clipboard().clear()
    example.will_choose(tmp_path / "forest", "PDF (*.pdf)")
    example.click(buttons["forest", "save"])
    example.click(example.dialog.save)
    assert (tmp_path / "forest.pdf").read_bytes().startswith(b"%PDF")
    example.will_choose(tmp_path / "tests.csv")
    example.click(buttons["tests", "save"])
    assert "age,22.74,3" in (tmp_path / "tests.csv").read_text(encoding="utf-8-sig")
