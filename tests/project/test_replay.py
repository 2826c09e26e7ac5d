import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from prognosa_models.progress import silent
from prognosa_models.project.archive import FORMAT, open_project
from prognosa_models.project.replay import export_plan
from prognosa_models.project.runner import Runner, load_plan
from prognosa_resources import EXAMPLES


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_saved_project_comes_back_whole_from_its_plan(tmp_path, version):
    project = open_project(Path(__file__).parent / "saved" / f"format-{version}.prognosa")
    assert export_plan(project, tmp_path / "计划.toml", silent) == tmp_path / "计划-data.prognosa"
    again = load_plan(tmp_path / "计划.toml", silent)
    assert (again.plan.model, again.plan.analysis) == (project.plan.model, project.plan.analysis)
    assert (again.plan.figures, again.plan.report) == (project.plan.figures, project.plan.report)
    assert [again.key(item) for item in again.plan.items()] == [project.key(item) for item in project.plan.items()]


def test_the_plan_names_the_data_file_only_while_that_is_unchanged(tmp_path):
    for name in ("spline-cox.toml", "gbsg.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    project, plan = load_plan(tmp_path / "spline-cox.toml", silent), tmp_path / "out" / "p.toml"
    plan.parent.mkdir()
    assert export_plan(project, plan, silent) is None and 'path = "../gbsg.csv"' in plan.read_text()
    (tmp_path / "gbsg.csv").write_text("\n".join((tmp_path / "gbsg.csv").read_text().splitlines()[:-1]))
    assert export_plan(project, plan, silent).exists()
    before, after = (
        Runner(each).run("risks", silent).result.tables["predictions"] for each in (project, load_plan(plan, silent))
    )
    assert_array_equal(before.columns["risk"], after.columns["risk"])
