"""Mistakes of the source articles and of libraries, where no other test would notice them coming back."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from numpy.testing import assert_allclose, assert_array_equal

from prognosa_models.progress import silent
from prognosa_models.project.examples import load_example
from prognosa_models.project.runner import Runner
from prognosa_models.stats.regression import covariance_root
from prognosa_resources import FONT, TRANSLATIONS
from tests import plans
from tests.modelling.test_landmark import PATIENTS, VISITS, model, run

ROOT = Path(__file__).parents[1]
GBSG = plans.gbsg()


def test_the_spline_articles_status_is_recurrence_or_death_and_its_nri_is_not_reproduced():
    runner = Runner(project := load_example("splines-or-groups", silent))
    tables = {analysis.kind: runner.run(name, silent).result.tables for name, analysis in project.plan.analysis.items()}
    assert [tables["fit"]["summary"][row]["value"] for row in ("events", "n")] == [299, 686]
    assert project.plan.model["spline"].event_label == "recurrence or death"
    found = tables["compare"]["reclassification"]
    assert_allclose([found["nri_half"]["estimate"], found["idi"]["estimate"]], [0.142, 0.030], atol=0.002)


def test_a_time_dependent_model_is_the_counting_process_and_not_a_patient_for_each_measurement():
    id, day = VISITS["id"], VISITS["day"]
    own = plans.take(PATIENTS, np.searchsorted(PATIENTS["id"], id))
    last = np.append(id[1:] != id[:-1], True)
    intervals = {"start": day, "time": np.where(last, own["futime"], np.roll(day, -1)), "status": own["status"] * last}
    repeated = {"time": own["futime"], "status": own["status"]}
    right = plans.fit(intervals | {"bili": VISITS["bili"]}, ["bili"], entry="start")
    wrong = plans.fit(repeated | {"bili": VISITS["bili"]}, ["bili"])
    found = run("fit", model(["bili"], kind="time_dependent_cox"))
    right, wrong, found = (each["coefficients"]["bili"] for each in (right, wrong, found))
    assert found["estimate"] == pytest.approx(right["estimate"], 1e-8)
    assert abs(wrong["estimate"] - found["estimate"]) > 2 * found["se"]


def stack(patients=PATIENTS, visits=VISITS):
    return plans.runner({"model": {"m": model()}}, development=patients, visits=visits).dynamic("m", silent)


def test_an_interaction_with_time_knows_the_landmark_and_not_the_survival_time():
    # Everyone lives up to 300 days longer, but nobody past another landmark.
    later = PATIENTS | {"futime": np.ceil(PATIENTS["futime"] / 365) * 365}
    before, after = stack(), stack(later)
    assert_array_equal(before.stack.start, after.stack.start)
    cohorts = [each.fits[0].cohort for each in (before, after)]
    rows = [np.column_stack(cohort.values)[np.argsort(cohort.rows)] for cohort in cohorts]
    assert_array_equal(*rows)
    assert not np.allclose(*(each.fits[0].model.coefficients for each in (before, after)))


def test_a_measurement_at_a_landmark_counts_at_that_landmark():
    rows = stack().stack
    assert_array_equal(rows.predictors["bili"].numbers()[rows.start == 0], VISITS["bili"][VISITS["day"] == 0])


def test_robust_errors_do_not_depend_on_the_order_of_tied_rows():
    tied = GBSG | {"time": np.ceil(GBSG["time"] / 365), "family": np.arange(686) // 2}
    found = [
        plans.fit(plans.take(tied, order), ["age", "nodes"], cluster="family")["coefficients"].columns["se"]
        for order in (np.arange(686), np.random.default_rng(1).permutation(686))
    ]
    assert_allclose(*found, 1e-10)


def test_the_sandwich_of_many_clusters_is_that_of_the_formula():
    scores = np.random.default_rng(1).normal(size=(8195, 5))
    root = covariance_root(2 * np.eye(5), scores)
    assert_allclose(root @ root.T, scores.T @ scores / 4, 1e-10)


def test_the_bundled_font_is_one_truetype_face_with_every_character_of_the_translations():
    with TTFont(FONT) as font:
        assert FONT.read_bytes()[:4] == b"\0\1\0\0" and "fvar" not in font
        known = font.getBestCmap()
    text = "".join(path.read_text(encoding="utf-8") for path in (TRANSLATIONS / "zh").glob("*.po"))
    assert not {letter for letter in text if letter >= "\u3000" and ord(letter) not in known}


def test_pyplot_and_the_exporters_of_pyqtgraph_are_not_used():
    imported = set()
    for path in (path for part in ("app", "widgets", "models") for path in (ROOT / part).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {f"{getattr(node, 'module', '')}.{each.name}".lstrip(".") for each in node.names}
    assert "matplotlib.figure.Figure" in imported
    assert not [name for name in imported if name.startswith(("matplotlib.pyplot", "pyqtgraph.exporters"))]
    assert {name.split(".")[-1] for name in imported if name.startswith("lifelines")} == {
        "KaplanMeierFitter",
        "multivariate_logrank_test",
    }


def test_a_log_axis_on_screen_keeps_its_band_and_gets_no_prefix_or_menu(qtbot):
    from prognosa_models.document.figures import Axis, Band, Panel
    from prognosa_widgets.views.panel import PanelView

    ticks = ((0.0001, "0.0001"), (0.001, "0.001"), (0.01, "0.01"))
    band = Band(np.array([0.0, 1]), np.full(2, 0.001), np.full(2, 0.01))
    qtbot.addWidget(view := PanelView())
    view.draw(Panel(Axis(0, 1), Axis(0.0001, 0.01, "Hazard ratio", ticks, log=True), (band,)))
    area, axis = view._items[0].path().boundingRect(), view.plotItem.getAxis("left")
    assert (area.top(), area.bottom()) == pytest.approx((0.5, 1))
    assert not (axis.logMode or axis.autoSIPrefix or view.plotItem.vb.menuEnabled()) and "(x" not in axis.labelString()
    assert [text for _, text in axis._tickLevels[0]] == [text for _, text in ticks]


LAUNCHED = """
import gc, sys, threading
import prognosa
from PySide6.QtWidgets import QApplication
from prognosa.jobs import Job
from prognosa.start import launch
from tests.gui.driver import User

prognosa.start._warm_up = prognosa.start._load_plotting = lambda *_: None
user = User(launch(QApplication([]), "en"))
threads, done = set(), []
gc.callbacks.append(lambda *_: threads.add(threading.current_thread().name))
litter = lambda _: len([own.append(own) for own in map(list, [()] * 100_000)])
# Nothing but the queue holds this job.
user.session.jobs.add(Job("litter", "", litter, done.append, print))
user.wait(lambda: done and threads, 20)
print(*threads, *done, user.session.jobs.stop())
"""


def test_a_job_has_its_owner_and_garbage_is_collected_on_the_main_thread_alone(tmp_path):
    environment = os.environ | {"PROGNOSA_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", LAUNCHED], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.stdout == "MainThread 100000 None\n"
