"""One project in two programs, and what the user does while a file is being read or written."""

import os
import threading

import pytest

from prognosa.jobs import Job
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_models.files import replacing, write_file
from prognosa_models.messages import InputError
from prognosa_models.project.archive import open_project
from prognosa_models.project.plan import Item
from prognosa_resources import EXAMPLES


def rename(user, name):
    project = user.session.project
    user.session.edit(project.renamed(Item("model", next(iter(project.plan.model))), name), "Rename")


def model_in(path):
    return next(iter(open_project(path).plan.model))


def opened(user, path):
    user.program.files.open(path)
    user.settle()
    return user


@pytest.fixture
def slow_disk(user):
    """Holds up every job on files until it is called."""
    free = threading.Event()

    def hold():
        user.session.jobs.add(Job("files", "", lambda _: free.wait(30), lambda _: None, print))
        return lambda: (free.set(), user.settle())

    yield hold
    free.set()


@pytest.mark.parametrize("answer", ["Cancel", "Keep both", "Replace it"])
def test_neither_of_two_programs_silently_replaces_the_others_work(start, path, answer):
    first, second = opened(start(), path), opened(start(), path)
    for user, name in ((first, "first"), (second, "second")):
        rename(user, name)
        user.menu("save")
    assert "another window or person has changed it" in second.dialog.text() and model_in(path) == "first"
    second.press(second.dialog, answer)
    assert {each.name: model_in(each) for each in path.parent.glob("*.prognosa")} == {
        "Cancel": {"study.prognosa": "first"},
        "Keep both": {"study.prognosa": "first", "study 2.prognosa": "second"},
        "Replace it": {"study.prognosa": "second"},
    }[answer]
    assert second.session.modified == (answer == "Cancel")
    first.menu("save")
    assert bool(first.dialog) == (answer == "Replace it")


def test_a_file_that_was_only_touched_or_has_gone_is_saved_unasked(user, path):
    opened(user, path)
    for name, happen in (("touched", lambda: os.utime(path, (1e9, 1e9))), ("gone", path.unlink)):
        happen()
        rename(user, name)
        user.menu("save")
        assert not user.dialog and model_in(path) == name


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be removed there")
def test_of_two_saves_at_once_one_is_told_that_it_failed(tmp_path):
    with pytest.raises(InputError, match="could not be saved"), replacing(tmp_path / "p") as file:
        file.write(b"slow")
        write_file(tmp_path / "p", b"quick")
    assert (tmp_path / "p").read_bytes() == b"quick"


def test_save_follows_a_save_as_that_is_still_under_way(user, path, slow_disk):
    opened(user, path)
    release = slow_disk()
    user.will_choose(other := path.with_stem("other"))
    user.program.files.save_as()
    for name in ("edited", "again"):
        rename(user, name)
        user.program.files.save()
    release()
    assert not user.dialog and (model_in(path), model_in(other), user.session.path) == ("spline", "again", other)


def test_an_edit_while_the_program_waits_to_quit_is_asked_about(user, path, slow_disk):
    opened(user, path)
    release = slow_disk()
    user.window.close()
    user.breathe()
    rename(user, "late")
    release()
    assert "Save the changes" in user.wait(lambda: user.dialog, 5).text()


def test_typing_that_goes_on_while_a_project_opens_is_asked_about(user, path, slow_disk):
    session, item = opened(user, path).session, Item("model", "spline")

    def type_label(text):
        session.edit(session.project.with_item(item, session.project.plan[item].changed(event_label=text)), "", None, 1)

    type_label("d")
    user.menu("save")
    release = slow_disk()
    user.program.files.open(path)
    type_label("death")
    release()
    assert "Save the changes" in user.dialog.text()


def test_a_dialog_goes_with_its_project(user, path, slow_disk):
    opened(user, path)
    release = slow_disk()
    user.program.files.open_example("landmark")
    user.window.commands["kaplan_meier"].trigger()
    assert user.dialog
    release()
    assert not user.dialog and "landmark" in user.session.project.plan.model


def test_data_that_were_meant_for_one_project_never_enter_the_next(user, slow_disk):
    user.will_choose(EXAMPLES / "gbsg.csv")
    user.tool("data")
    release = slow_disk()
    user.click(user.dialog.go, settle=False)
    user.program.files.new()
    release()
    assert not user.session.project.plan.data


def test_undo_keeps_a_result_that_arrived_after_the_edit(user, path):
    session = opened(user, path).session
    session.analyse(Bootstrap(model="spline", resamples=20), "long")
    rename(user, "renamed")
    user.settle()
    user.menu("undo")
    assert "spline" in session.project.plan.model and session.state("long") == "current"


def test_a_copy_that_is_finished_just_as_the_work_is_saved_is_removed(user, path, monkeypatch):
    writing, saved, fsync = threading.Event(), threading.Event(), os.fsync
    rename(opened(user, path), "edited")
    monkeypatch.setattr(os, "fsync", lambda _: (writing.set(), saved.wait(30)))
    user.program.autosave._timer.start(0)
    user.wait(writing.is_set)
    monkeypatch.setattr(os, "fsync", fsync)
    user.program.files.save()
    user.wait(lambda: not user.session.modified)
    saved.set()
    user.settle()
    assert not user.program.autosave.path.exists()
