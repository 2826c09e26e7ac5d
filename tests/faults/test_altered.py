"""Whatever is done to a project, model or plan file, it is refused with a message or it works, in bounded memory and
time."""

import json
import struct
import tomllib
import zipfile
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from prognosa_models.analyses.using.equation import Equation
from prognosa_models.document.blocks import Attachment
from prognosa_models.messages import InputError
from prognosa_models.modelling.model_file import _checksum, open_model, parse_model
from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.plan import parse_plan
from prognosa_models.project.project import Project
from prognosa_models.project.runner import load_plan
from prognosa_resources import EXAMPLES
from tests.faults.altering import altered, damaged, members_of, pack
from tests.faults.corpus import SAVED, projects
from tests.faults.limits import capped, linux
from tests.faults.showing import compute, show

pytestmark = linux


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("altered")


def a_project(data):
    return projects()[data.draw(st.sampled_from([*projects()]), label="project")]


def saved(project, folder):
    save_project(project, path := folder / "p.prognosa")
    return path


def assert_refused_or_the_same(path, project):
    with capped(), suppress(InputError):
        opened = open_project(path)
        assert opened.plan == project.plan and opened.results.keys() == project.results.keys()
        assert all(opened.sources[name].digest == source.digest for name, source in project.sources.items())
        for name, stored in project.results.items():
            result = opened.results[name].result
            assert result.facts == stored.result.facts
            for id, table in stored.result.tables.items():
                np.testing.assert_equal(vars(result.tables[id]), vars(table))


def with_another_array(data, members):
    name = data.draw(st.sampled_from([name for name in members if name.startswith("arrays")]), label="member")
    old, number = members[name], struct.pack("<d", data.draw(st.sampled_from([0, -1, 0.5, 1e308, np.nan, np.inf])))
    return members | {
        name: data.draw(st.sampled_from([b"", old[8:], old[1:], old * 2, number + old[8:]]), label="array")
    }


def with_another_value(data, members):
    return members | {"project.json": json.dumps(altered(data, json.loads(members["project.json"])))}


@given(st.data())
def test_a_project_with_other_bytes(folder, data):
    path = saved(project := a_project(data), folder)
    path.write_bytes(damaged(data, path.read_bytes()))
    assert_refused_or_the_same(path, project)


@given(st.data(), st.sampled_from([with_another_array, with_another_value]), st.booleans())
def test_a_project_that_was_unpacked_altered_and_packed_again(folder, data, alter, without_checksum):
    members = members_of(path := saved(project := a_project(data), folder))
    if without_checksum:
        del members["checksum"]
    assert_refused_or_the_same(pack(path, alter(data, members)), project)


@given(st.data(), st.sampled_from([with_another_array, with_another_value]))
def test_an_altered_project_that_no_checksum_gives_away(folder, data, alter):
    members = members_of(path := saved(a_project(data), folder))
    pack(path, alter(data, members), reseal=True)
    with capped(), suppress(InputError):
        project = open_project(path)
        for name in project.results:
            show(project, name)


def test_packing_again_changes_nothing_and_one_digit_does(folder):
    members = members_of(path := saved(next(iter(projects().values())), folder))
    assert open_project(pack(path, dict(sorted(members.items())) | {"arrays/": b""})).results
    last = max(members, key=lambda name: int(name.partition("/")[2] or 0))
    with pytest.raises(InputError, match="changed outside Prognosa"):
        open_project(pack(path, members | {last: struct.pack("<d", 0.99) + members[last][8:]}))


def lie(path, name, size):
    """The zip's directory gives the member this size."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(name.encode()) - 22, size)
    path.write_bytes(content)


@pytest.mark.parametrize("bomb", ["array", "lying", "lying bzip2", "brackets", "nested", "rows"])
def test_a_bomb_is_refused_before_it_goes_off(folder, bomb):
    members = members_of(path := saved(next(iter(projects().values())), folder))
    manifest = json.loads(members.pop("project.json")) | {"checksum": False}
    del members["checksum"]
    if bomb == "rows":
        next(iter(manifest["sources"].values()))["table"]["rows"] = 10**9
    text = {"brackets": "[" + "[]," * 6_000_000 + "0]", "nested": "[" * 100_000}.get(bomb) or json.dumps(manifest)
    name = "project.json" if "lying" in bomb else "arrays/0"
    members["project.json"] = text
    if bomb not in ("brackets", "nested"):
        members[name] = bytes(70 << 20)
    pack(path, members, method=zipfile.ZIP_BZIP2 if "bzip2" in bomb else zipfile.ZIP_DEFLATED)
    if "lying" in bomb:
        lie(path, name, 1000)
    del members
    with capped(0.05), pytest.raises(InputError):
        open_project(path)


def test_a_project_too_large_to_open_is_not_saved_over_one_that_opens(folder, monkeypatch):
    before = (path := saved(project := next(iter(projects().values())), folder)).read_bytes()
    monkeypatch.setattr("prognosa_models.project.archive._LARGEST_MANIFEST", 100)
    with pytest.raises(InputError, match="more than a project may hold"):
        save_project(project, path)
    assert path.read_bytes() == before


@cache
def model_files():
    """Each with a project that has data for it."""
    found = {}
    for name, project in projects().items():
        last = [*project.plan.analysis][-1]
        if project.plan.analysis[last].kind == "model_file":
            blocks = project.document(last).blocks
            found[name] = next(block for block in blocks if isinstance(block, Attachment)).content(), project
    return found


@given(st.data())
def test_a_model_file_with_other_bytes(folder, data):
    (path := folder / "model.json").write_bytes(damaged(data, content := (SAVED / "model-1.json").read_bytes()))
    with capped(), suppress(InputError):
        assert parse_model(open_model(path).file) == parse_model(content.decode())


@given(st.data())
def test_an_altered_model_file_that_no_checksum_gives_away(folder, data):
    text, project = model_files()[data.draw(st.sampled_from([*model_files()]), label="model")]
    content = altered(data, json.loads(text))
    (path := folder / "model.json").write_text(json.dumps(content | {"checksum": _checksum(json.dumps(content))}))
    own = next(iter(project.plan.model.values()))
    analyses = {"card": {"kind": "model_file"}, "external": {"kind": "external", "data": own.data}}
    if own.kind != "landmark":
        analyses["equation"] = dict(Equation(model="m"))
        analyses["predict"] = {"kind": "predict", "data": own.data, "horizon": 3}
        analyses["external"]["horizon"] = 3
    with capped(), suppress(InputError):
        analyses = {name: options | {"model": "m"} for name, options in analyses.items()}
        plan = parse_plan({"data": project.plan.data, "model": {"m": open_model(path)}, "analysis": analyses})
        compute(Project(plan, project.sources))


def an_example(data):
    name = data.draw(st.sampled_from(sorted(path.name for path in EXAMPLES.glob("*.toml"))), label="example")
    return (EXAMPLES / name).read_text(encoding="utf-8").replace('path = "', f'path = "{EXAMPLES}/')


@given(st.data(), st.booleans())
def test_a_plan_file_with_other_bytes_or_values(folder, data, as_bytes):
    path, text = folder / "plan.toml", an_example(data)
    with suppress(TypeError):  # TOML has no null.
        content = (
            damaged(data, text.encode()) if as_bytes else tomli_w.dumps(altered(data, tomllib.loads(text))).encode()
        )
        path.write_bytes(content)
    with capped(), suppress(InputError):
        compute(load_plan(path, silent), 0.02)


@given(st.data())
def test_any_option_with_an_absurd_value(data):
    project = a_project(data)
    content = altered(data, project.plan.model_dump(mode="json"))
    with capped(), suppress(InputError):
        plan = parse_plan(content)
        if plan.data.keys() <= project.sources.keys():
            compute(Project(plan, project.sources), 0.1)
