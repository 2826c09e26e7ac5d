import os
import shutil
import subprocess
import sys

import pytest

from prognosa.cli import main
from prognosa.self_test import checks, running
from prognosa_models.data.labelled import READERS
from prognosa_models.messages import set_language
from prognosa_resources import EXAMPLES


@pytest.fixture
def self_test(tmp_path, monkeypatch):
    """The checks whose titles hold a word, on a copy of the reference files. tests/gui runs all of them."""
    monkeypatch.setattr(checks, "REFERENCE", shutil.copytree(checks.REFERENCE, tmp_path / "reference"))
    monkeypatch.setattr(running, "_window", lambda _: "")
    monkeypatch.setenv("PROGNOSA_HOME", str(tmp_path / "home"))

    def run(word, *arguments):
        chosen = [check for check in checks.checks() if word in str(check.title)]
        monkeypatch.setattr(running, "checks", lambda: chosen)
        status = main(["self-test", *arguments])
        return status, (tmp_path / "home/log/self-test.txt").read_text(encoding="utf-8-sig")

    yield run
    set_language("en")


def change(name, old, new):
    content = (path := checks.REFERENCE / name).read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def test_right_values_pass(self_test):
    status, report = self_test("Rotterdam")
    assert status == 0 and "38 values agree with R" in report and report.endswith("All 2 checks passed.\n")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (b"0.6821475091", b"0.6821675091", "fit/summary/c/value is 0.68214"),
        (b"fit,summary,c,", b"fit,summary,gone,", "fit/summary/gone/value is –"),
        (b"fit,summary,c,", b"gone,summary,c,", "KeyError"),
    ],
)
def test_a_wrong_or_missing_value_fails(self_test, old, new, told):
    change("external-validation.csv", old, new)
    status, report = self_test("Rotterdam")
    assert status == 1 and "[FAIL] A Rotterdam" in report and told in report and "1 of 2 checks failed" in report


def test_no_reference_values_is_no_pass(self_test):
    (checks.REFERENCE / "external-validation.csv").write_text("")
    assert self_test("Rotterdam")[0] == 1


def test_a_misread_or_missing_file_fails_and_the_rest_go_on(self_test):
    change("samples/gbk.csv", b"14.5", b"14.6")
    (checks.REFERENCE / "samples/spss.sav").unlink()
    status, report = self_test("A data file", "--language", "zh")
    assert status == 1 and report.count("[失败]") == 2 and report.count("[通过]") == len(checks.SAMPLES) - 1


def test_a_run_that_is_cut_short_says_so(self_test, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "_window", interrupt)
    status, report = self_test("GBK")
    assert status == 130 and "[PASS] A data file: CSV (GBK)" in report and report.endswith("did not reach its end.\n")


def test_a_report_that_cannot_be_saved_is_bad_input(tmp_path, capsys):
    assert main(["self-test", "--out", str(tmp_path)]) == 2
    assert "could not be saved" in capsys.readouterr().err


def test_every_example_and_statistical_format_is_covered():
    assert {path.stem for path in EXAMPLES.glob("*.toml")} <= {path.stem for path in checks.REFERENCE.glob("*.csv")}
    assert {*READERS} <= {"." + name.rpartition(".")[2] for name in checks.SAMPLES}


def test_chinese_is_printed_on_a_western_code_page(tmp_path):
    command = [sys.executable, "-m", "prognosa", "run", "没有.toml", "--out", tmp_path, "--language", "zh"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 2 and "没有.toml" in done.stderr.decode()
