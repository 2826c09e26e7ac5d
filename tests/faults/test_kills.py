"""The process is killed. The saved file is whole, the unsaved work is offered, and nothing else stays behind."""

import subprocess
import sys

import pytest

from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.examples import load_example
from prognosa_models.project.plan import Item


def last_term(project):
    return project.plan.model["spline"].terms[-1].variable


def names(folder):
    return sorted(path.suffix for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("moment", ["save", "autosave", "job"])
def test_a_kill(start, path, tmp_path, pytestconfig, moment):
    before, command = path.read_bytes(), [sys.executable, "-m", "tests.faults.victim", tmp_path, moment]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True) as victim:
        try:
            assert victim.stdout.readline() == "now\n"
            user = start()
            assert user.program.autosave.orphan() is None
        finally:
            victim.kill()
    assert path.read_bytes() == before and (".part" in names(tmp_path)) == (moment != "job")
    user.program.files.offer_recovery(pytest.fail)
    user.press(user.dialog, "Recover")
    assert last_term(user.session.project) == "meno" and user.session.modified and user.session.path == path
    user.tool("save")
    assert not user.dialog and last_term(open_project(path)) == "meno"
    user.program.quit()
    assert names(tmp_path) == [".ini", ".prognosa"]


def abandon(user):
    """As a kill leaves it, once the work has been copied."""
    autosave = user.program.autosave
    autosave._timer.start(0)
    user.wait(lambda: autosave._written is user.session.project)
    autosave._lock.unlock()


def recover(start):
    (user := start()).program.files.offer_recovery(pytest.fail)
    user.press(user.dialog, "Recover")
    return user


def test_recovered_work_is_never_taken_for_the_file_that_was_open_before(start, editing, path):
    editing.program.autosave._timer.start(0)
    editing.wait(lambda: editing.program.autosave._written is editing.session.project)
    editing.session.reset(load_example("splines-or-groups", silent), None, saved=False)
    abandon(editing)
    session = recover(start).session
    assert "grouped" in session.project.plan.model and session.path is None


def test_recovered_work_does_not_replace_what_was_saved_since(start, editing, path):
    abandon(editing)
    save_project(open_project(path).renamed(Item("model", "spline"), "theirs"), path)
    # Killed again at once, it is still known for what it is.
    autosave = recover(start).program.autosave
    autosave._timer.stop()
    autosave._lock.unlock()
    user = recover(start)
    user.tool("save")
    assert "has changed it" in user.dialog.text() and "theirs" in open_project(path).plan.model


def test_putting_off_recovery_keeps_the_copy_and_goes_on(start, editing):
    abandon(editing)
    user, went_on = start(), []
    for answer, kept in (("Cancel", True), ("Discard", False)):
        user.program.files.offer_recovery(lambda answer=answer: went_on.append(answer))
        user.press(user.dialog, answer)
        assert editing.program.autosave.path.exists() == kept
    assert went_on == ["Cancel", "Discard"]


def test_a_copy_that_version_0_2_left_is_recovered(start, tmp_path):
    (folder := tmp_path / "home/recovery").mkdir(parents=True)
    save_project(load_example("spline-cox", silent), folder / "0123456789abcdef.prognosa")
    assert "spline" in recover(start).session.project.plan.model
