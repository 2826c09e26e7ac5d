"""What writing a report or a plan does to the files that are there already."""

import shutil
from pathlib import Path

from prognosa.cli import main
from prognosa_models.progress import silent
from prognosa_models.project.archive import FORMAT, open_project
from prognosa_models.project.replay import export_plan
from prognosa_models.report.folder import fill
from tests.plans import GBSG

SAVED = Path(__file__).parents[1] / "project" / "saved" / f"format-{FORMAT}.prognosa"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run(folder, more=""):
    (folder / "plan.toml").write_text(
        f"""data.d.path = '{GBSG}'
        model.m = {{kind = "logistic", data = "d", event = "status", event_value = 1, terms = [{{variable = "age"}}]}}
        analysis.fit = {{kind = "fit", model = "m"}}
        figures.style.dpi = 72
        {more}"""
    )
    assert main(["run", str(folder / "plan.toml"), "--out", str(folder), "--report"]) == 0


def test_only_the_programs_own_figures_are_removed_or_replaced_unasked(tmp_path):
    (figures := tmp_path / "figures").mkdir()
    for name in ("figure-1.tif", "figure-1.png", "figure-9.pdf"):
        (figures / name).write_bytes(b"mine")
    assert len(fill(tmp_path, {f"figures/figure-{n}.tif": b"old" for n in (1, 2, 3)}, False)) == 1
    (figures / "figure-3.tif").write_bytes(b"mine")
    assert not fill(tmp_path, {"figures/figure-1.tif": b"new"}, False)
    mine = dict.fromkeys(("figure-1-kept.tif", "figure-1.png", "figure-3.tif", "figure-9.pdf"), b"mine")
    assert contents(figures) == {"figure-1.tif": b"new", **mine}
    assert not fill(tmp_path, {"figures/figure-3.tif": b"new"}, True)
    assert contents(figures) == mine | {"figure-3.tif": b"new"}


def test_the_command_line_keeps_an_edited_report(tmp_path, capsys):
    run(tmp_path)
    (tmp_path / "report.docx").write_bytes(b"edited")
    run(tmp_path)
    assert [path.read_bytes() for path in tmp_path.rglob("*-kept*")] == [b"edited"]
    assert "report-kept.docx" in capsys.readouterr().err


def test_an_unknown_id_is_named_and_the_report_is_written(tmp_path, capsys):
    run(
        tmp_path,
        """figures.edits = [{analysis = "fit", id = "forrest"}, {analysis = "fit", id = "forest"}]
        report.places = [{analysis = "fit", id = "odds", kind = "table", place = "omit"}]""",
    )
    place, edit = capsys.readouterr().err.splitlines()
    assert "“odds”" in place and "odds_ratios" in place and "“forrest”" in edit and (tmp_path / "report.docx").exists()


def test_a_plan_exported_again_replaces_its_own_companions_and_no_others(tmp_path):
    project, plan = open_project(SAVED), tmp_path / "p.toml"
    (tmp_path / "p-data.prognosa").write_bytes(b"mine")
    copy, names = export_plan(project, plan, silent), {*contents(tmp_path)}
    assert export_plan(project, plan, silent) == copy and {*contents(tmp_path)} == names
    assert (tmp_path / "p-data.prognosa").read_bytes() == b"mine"
    shutil.copy(plan, tmp_path / "earlier.toml")
    second = export_plan(project, plan, silent)
    assert second != copy
    second.write_bytes(b"worked on")
    assert export_plan(project, plan, silent) != second and second.read_bytes() == b"worked on"
