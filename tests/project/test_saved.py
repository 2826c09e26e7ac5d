"""Projects as released versions wrote them, from the examples. Add a file for a new format; never rewrite one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from prognosa_models.modelling.model_file import VERSION, open_model
from prognosa_models.progress import silent
from prognosa_models.project.archive import FORMAT, open_project
from prognosa_models.project.runner import Runner
from prognosa_resources import EXAMPLES
from tests.plans import read_columns, result


@pytest.fixture(params=range(1, FORMAT + 1))
def path(request):
    return Path(__file__).parent / "saved" / f"format-{request.param}.prognosa"


def test_every_result_opens_with_the_numbers_saved(path):
    project = open_project(path)
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("project.json"))["results"]
        assert saved.keys() == project.results.keys() == project.plan.analysis.keys()
        for name, entry in saved.items():
            result = project.results[name].result
            assert project.is_current(name) and project.plan.analysis[name].present(result).blocks
            for id, table in entry["tables"].items():
                for column, member in table["columns"].items():
                    assert result.tables[id].columns[column].tobytes() == archive.read(member["file"])


def test_the_saved_data_steps_and_recipes_give_the_saved_coefficients(path):
    project = open_project(path)
    runner = Runner(project)
    fits = [name for name, analysis in project.plan.analysis.items() if analysis.kind == "fit"]
    assert len(fits) == sum(not recipe.file for recipe in project.plan.model.values()) > 0
    for name in fits:
        then, now = (
            stored.result.tables["coefficients"] for stored in (project.results[name], runner.run(name, silent))
        )
        assert list(now.ids) == list(then.ids)
        np.testing.assert_allclose(now.columns["estimate"], then.columns["estimate"], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_saved_model_file_gives_the_risks_that_it_gave(version):
    saved, new = Path(__file__).parent / "saved", read_columns(EXAMPLES / "gbsg_validation.csv")
    now = result({"kind": "predict", "data": "new", "horizon": 3}, open_model(saved / f"model-{version}.json"), new=new)
    then = open_project(saved / "format-3.prognosa").results["risks"].result
    for name, values in then.tables["predictions"].columns.items():
        np.testing.assert_allclose(now.tables["predictions"].columns[name], values, rtol=1e-10)
