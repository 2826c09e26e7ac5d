"""A full disk and a protected folder: the user is told, the old files stand, and nothing half written is left."""

import os
import shutil
import tempfile
from pathlib import Path
from runpy import run_path

import pytest

from prognosa.cli import main
from prognosa_models.document.blocks import Table
from prognosa_models.export.tables import save_csv
from prognosa_models.files import write_file, write_together
from prognosa_models.messages import InputError
from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.examples import load_example
from prognosa_models.project.replay import export_plan
from prognosa_models.project.runner import Runner
from prognosa_models.report.folder import fill
from prognosa_models.stats.kernels import compiled
from prognosa_resources import EXAMPLES
from tests.faults.limits import disk_full, linux, unprivileged

pytestmark = linux


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def project():
    return Runner(load_example("spline-cox", silent)).up_to_date(["Fit"], silent)


def table_of(project):
    return next(block for block in project.document("Fit").blocks if isinstance(block, Table))


WRITERS = {
    "project": lambda project, folder: save_project(project, folder / "p.prognosa"),
    "plan": lambda project, folder: export_plan(project, folder / "p.toml", silent),
    "table": lambda project, folder: save_csv(table_of(project), folder / "t.csv", silent),
    "figure": lambda _, folder: write_file(folder / "f.png", os.urandom(50_000)),
    "report": lambda _, folder: fill(folder, {"report.docx": os.urandom(900), "tables.xlsx": os.urandom(500)}, False),
}


@pytest.fixture
def open_folder():
    """One that any user can reach, which pytest's are not."""
    (folder := Path(tempfile.mkdtemp())).chmod(0o777)
    yield folder
    for path in (folder, *folder.iterdir()):
        path.chmod(0o777)
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", WRITERS)
def test_the_disk_fills_at_any_point(project, tmp_path, name):
    WRITERS[name](project, tmp_path)
    before = contents(tmp_path)
    size = max(map(len, before.values()))
    for room in {*range(0, size, size // 25), size - 1}:
        with disk_full(room), pytest.raises(InputError, match="could not be saved: File too large"):
            WRITERS[name](project, tmp_path)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("protected", ["folder", "files"])
def test_what_is_read_only_stays_as_it_is(project, open_folder, name, protected):
    WRITERS[name](project, open_folder)
    before = contents(open_folder)
    for path in before:
        path.chmod(0o444 if protected == "files" else 0o666)
    open_folder.chmod(0o777 if protected == "files" else 0o555)
    with unprivileged(), pytest.raises(InputError, match="Permission denied"):
        WRITERS[name](project, open_folder)
    assert contents(open_folder) == before


def test_a_drive_that_says_late_that_it_is_full_changes_no_file_of_a_report(tmp_path, monkeypatch):
    def fsync(descriptor):
        if os.fstat(descriptor).st_size == len("second"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        write_together({tmp_path / "a": b"first", tmp_path / "b": b"second"})
    assert not contents(tmp_path)


def test_half_a_copy_never_passes_for_the_users_edited_report(tmp_path):
    (tmp_path / "report.docx").write_bytes(os.urandom(5000))
    before = contents(tmp_path)
    with disk_full(1000), pytest.raises(InputError, match="report-kept"):
        fill(tmp_path, {"report.docx": b"new"}, False)
    assert contents(tmp_path) == before


def test_the_command_line_names_the_cause(tmp_path, open_folder, capsys):
    def run(out, *more):
        return main(["run", str(plan), "--out", str(out), *more])

    plan = open_folder / "plan.toml"
    plan.write_text(f'[data.d]\npath = "{shutil.copy(EXAMPLES / "gbsg.csv", open_folder)}"\n')
    plan.write_text(plan.read_text() + '[analysis.a]\nkind = "missing_data"\ndata = "d"\n')
    assert run(tmp_path, "--report") == 0
    before = contents(tmp_path)
    for room, name in ((100, "results.json"), (len(before[tmp_path / "results.json"]), "")):
        with disk_full(room):
            assert run(tmp_path, "--report") == 2
        assert f"{name}” could not be saved" in capsys.readouterr().err and contents(tmp_path) == before
    (open_folder / "out/figures").mkdir(parents=True)
    (open_folder / "out").chmod(0o777)
    (open_folder / "out/report.docx").symlink_to(tmp_path / "report.docx")
    if os.geteuid() == 0:
        with unprivileged():
            assert run(open_folder / "out", "--report") == 2
        assert "“report.docx” could not be saved: Permission denied" in capsys.readouterr().err


def test_a_failed_save_keeps_the_work_open_and_unsaved(editing, path):
    ended = []
    editing.program.ended.connect(lambda: ended.append(True))
    with disk_full(2000):
        editing.window.close()
        editing.press(editing.dialog, "Save")
    assert "could not be saved" in editing.dialog.text() and editing.session.modified and not ended
    assert len(open_project(path).plan.model["spline"].terms) == 7


def test_the_user_is_told_once_that_autosave_fails_and_it_is_tried_again(editing, monkeypatch):
    monkeypatch.setattr("prognosa.recovery._RETRY_MS", 20)
    told, autosave = [], editing.program.autosave
    editing.session.trouble.connect(told.append)
    with disk_full(2000):
        autosave._timer.start(0)
        assert "cannot be backed up" in editing.wait(lambda: editing.dialog).text()
        for _ in range(100):
            editing.breathe()
    editing.wait(lambda: autosave._written is editing.session.project)
    assert len(told) == 1 and len(open_project(autosave.path).plan.model["spline"].terms) == 8


@pytest.mark.parametrize("trouble", ["full", "unusable"])
def test_the_program_works_without_its_own_folder(start, tmp_path, path, trouble):
    if trouble == "unusable":
        (tmp_path / "home").touch()
    with disk_full(0 if trouble == "full" else 2**40):
        other = start()
        other.program.files.offer_recovery(lambda: other.program.files.open(path))
        other.settle()
        other.session.run("Fit")
        other.settle()
        other.program.autosave._timer.start(0)
        assert "cannot be backed up" in other.wait(lambda: other.dialog).text()
        other.press(other.dialog, "OK")
        dark = other.program.preferences.dark
        other.menu("dark")
        assert other.program.preferences.dark != dark and other.session.state("Fit") == "current"


def test_settings_outlast_a_full_disk(user, tmp_path):
    user.program.preferences.remember(tmp_path / "a.prognosa")
    before = (tmp_path / "home/settings.ini").read_bytes()
    with disk_full(10):
        user.program.preferences.remember(tmp_path / "b.prognosa")
    assert contents(tmp_path / "home") == {tmp_path / "home/settings.ini": before}


def test_a_loop_runs_although_its_compiled_form_cannot_be_kept(tmp_path):
    (tmp_path / "loop.py").write_text(code := "def twice(x):\n    return 2 * x\n")
    with disk_full():
        assert compiled(run_path(str(tmp_path / "loop.py"))["twice"])(4) == 8
    # numba finds no folder for this one, as where neither the program's nor the user's can be written to.
    (tmp_path / "gone.py").write_text(code)
    twice = run_path(str(tmp_path / "gone.py"))["twice"]
    (tmp_path / "gone.py").unlink()
    assert compiled(twice)(4) == 8
