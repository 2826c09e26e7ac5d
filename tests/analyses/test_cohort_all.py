"""What holds for every description of a cohort."""

import subprocess
import sys

import numpy as np
import pytest

from prognosa_models.document.figures import Figure, Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.figures import Printed
from prognosa_models.messages import InputError
from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from tests.cohorts import OUTCOME, cohort, describe, document, words
from tests.plans import runner, take

STEPS = [{"kind": "keep", "conditions": [{"column": "age", "test": ">", "value": "40"}]}]
OPTIONS = {
    "flow_chart": {},
    "missing_data": {},
    "baseline_table": {"group": "arm", "tests": True, "exceptions": ["age"]},
    "kaplan_meier": {**OUTCOME, "group": "sex", "entry": "entry"},
}


@pytest.mark.parametrize("kind", OPTIONS)
def test_the_order_of_rows_changes_no_number(kind):
    first = describe(kind, cohort(), STEPS, **OPTIONS[kind])
    for seed in range(3):
        shuffled = describe(kind, take(cohort(), np.random.default_rng(seed).permutation(240)), STEPS, **OPTIONS[kind])
        assert shuffled.facts == first.facts
        for id, table in first.tables.items():
            np.testing.assert_equal(vars(shuffled.tables[id]), vars(table))


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_saved_result_reads_the_same_and_can_be_drawn(kind, tmp_path):
    plan = {"data": {"d": {"steps": STEPS}}, "analysis": {"it": {"kind": kind, "data": "d", **OPTIONS[kind]}}}
    working = runner(plan, d=cohort())
    stored = working.run("it", silent)
    save_project(working.project.with_result(stored), tmp_path / "saved.prognosa")
    result = open_project(tmp_path / "saved.prognosa").results["it"].result
    assert (result.facts, words(result)) == (stored.result.facts, words(stored.result))
    for figure in (block for block in document(result).blocks if isinstance(block, Figure)):
        assert Printed.of(Plate((figure,)), FigureStyle(format="pdf")).content().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("kind", "options"),
    [("missing_data", {}), ("baseline_table", {}), ("kaplan_meier", {**OUTCOME, "time": "肌钙蛋白"})],
)
def test_undecided_cells_are_refused_by_name(kind, options):
    columns = cohort() | {"肌钙蛋白": ["<0.01", *(str(at / 7) for at in range(239))]}
    with pytest.raises(InputError, match="“肌钙蛋白” has cells that could not be read"):
        describe(kind, columns, **options)


def test_importing_loads_no_heavy_library():
    code = "import sys, prognosa_models.analyses.registry; print({'pandas', 'scipy', 'lifelines'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
