"""The worked example from its plan file to results.json."""

import csv
import json

from prognosa.cli import main
from tests.plans import REFERENCE


def test_the_command_line_gives_the_expected_values(tmp_path):
    case = REFERENCE / "spline-cox"
    assert main(["run", str(case / "plan.toml"), "--out", str(tmp_path)]) == 0
    analyses = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["analyses"]
    expected = list(csv.DictReader((case / "expected.csv").read_text().splitlines()))
    assert len(expected) > 70
    for row in expected:
        found = analyses[row["analysis"]]["tables"][row["table"]][row["row"]][row["column"]]
        assert abs(found - float(row["value"])) <= float(row["tolerance"]), (row, found)
