import json
import random

import numpy as np
import pytest

from prognosa_models.messages import InputError
from prognosa_models.progress import Cancelled, silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.examples import load_example
from prognosa_models.project.plan import Item
from prognosa_models.project.runner import Runner
from tests.faults.altering import members_of, pack


@pytest.fixture(scope="module")
def project():
    runner = Runner(load_example("spline-cox", silent))
    project = runner.project
    for name in project.plan.analysis:
        project = project.with_result(runner.run(name, silent))
    return project


@pytest.fixture
def saved(project, tmp_path):
    save_project(project, tmp_path / "p.prognosa")
    return tmp_path / "p.prognosa"


def rewrite(path, change):
    """With a checksum that fits, so that the checks behind it are reached."""
    members = members_of(path)
    change(manifest := json.loads(members["project.json"]))
    pack(path, members | {"project.json": json.dumps(manifest)}, reseal=True)


def test_a_project_comes_back_whole(project, saved):
    opened = open_project(saved)
    assert opened.plan == project.plan and opened.sources["gbsg"].digest == project.sources["gbsg"].digest
    for name, stored in project.results.items():
        assert opened.is_current(name) and opened.results[name].result.facts == stored.result.facts
        for id, table in stored.result.tables.items():
            np.testing.assert_equal(dict(opened.results[name].result.tables[id].columns), dict(table.columns))


def test_an_outdated_result_is_still_outdated_when_reopened(project, tmp_path):
    edited = project.with_item(Item("model", "spline"), project.plan.model["spline"].changed(ties="breslow"))
    save_project(edited, tmp_path / "p.prognosa")
    opened = open_project(tmp_path / "p.prognosa")
    assert len(opened.results) == 3 and not any(map(opened.is_current, opened.results))


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(project, saved):
    before = saved.read_bytes()

    def stop(share):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        save_project(project, saved, stop)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_newer_file_is_named_as_such(saved):
    rewrite(saved, lambda manifest: manifest.update(format=99, version="7.0", plan="unknown"))
    with pytest.raises(InputError, match=r"newer Prognosa \(7.0\)"):
        open_project(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.pop("sources"),
        lambda manifest: manifest["sources"]["gbsg"]["table"].update(rows=5),
        lambda manifest: manifest["results"]["Fit"]["tables"].pop("summary"),
        lambda manifest: manifest["results"]["Fit"]["tables"]["summary"]["columns"]["value"].update(type="O"),
        lambda manifest: manifest["plan"]["model"]["spline"].update(ties="exact"),
    ],
)
def test_an_altered_file_is_called_damaged(saved, change):
    rewrite(saved, change)
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


def test_cut_or_corrupted_bytes_never_give_other_numbers(project, saved):
    content, generator, refused = saved.read_bytes(), random.Random(1), 0
    for trial in range(60):
        at = generator.randrange(len(content))
        saved.write_bytes(
            content[:at] if trial % 3 == 0 else content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        )
        try:
            opened = open_project(saved)
        except InputError:
            refused += 1
        else:
            assert opened.sources["gbsg"].digest == project.sources["gbsg"].digest and opened.plan == project.plan
    assert refused > 40
