"""The page's own script, run in Qt's JavaScript engine."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtQml import QJSEngine

from prognosa_models.data.dataset import number_text
from prognosa_models.progress import silent
from tests.plans import cox, runner
from tests.sharing.models import MODELS, PATIENTS, attached, plan_of


def loaded(page):
    script, model = re.search(r"<script>(.*)\nshow\((.*)\);\n</script>", page, re.DOTALL).groups()
    engine = QJSEngine()
    assert not engine.evaluate(f"{script}; var model = {model};").isError()
    return lambda call: json.loads(engine.evaluate(f"JSON.stringify({call})").toString()), json.loads(model)


@pytest.mark.parametrize("name", MODELS)
def test_the_page_predicts_as_the_program_does(qapp, name):
    horizons = [400, 1825] if MODELS[name]["kind"] == "cox" else []
    asked = {str(h): {"kind": "predict", "data": "development", "horizon": h} for h in horizons or [None]}
    plan = plan_of(MODELS[name], page={"kind": "calculator", "population": "Women", "horizons": horizons}, **asked)
    working = runner(plan, development=PATIENTS)
    call, model = loaded(attached(working, "page"))
    expected = [[*working.run(id, silent).result.tables["predictions"].columns.values()][:3] for id in asked]
    for row in range(0, 686, 49):
        values = (PATIENTS[question["name"]][row] for question in model["questions"])
        answers = [
            question["levels"].index(value if isinstance(value, str) else number_text(value))
            if question["levels"]
            else value
            for question, value in zip(model["questions"], values, strict=True)
        ]
        found = call(f"predict(model, {json.dumps(answers)})")
        ours, theirs = np.array(expected)[:, :, row], np.array(found["predictions"], float)
        assert not found["extrapolated"]
        assert_allclose(theirs[:, 0], ours[:, 0], rtol=1e-10)
        assert_allclose(theirs, ours, rtol=0, atol=0.002 if name in ("over time", "cause-specific") else 1e-8)


def test_impossible_and_unseen_values_are_told(qapp):
    plan = plan_of(cox(["z"]), page={"kind": "calculator", "population": "</script><script>alert(1)"})
    page = attached(runner(plan, development=PATIENTS), "page")
    call, _ = loaded(page)
    assert page.count("<script>") == page.count("</script>") == 1 and "http:" not in page
    assert call("predict(model, [-5])")["predictions"] == [] and call("predict(model, [9000])")["extrapolated"]
    typed = ["1.5", " １２．５ ", "1,5", "0,125", "−3", "1,250", "1e3", "", "12 mm", "0x10"]
    assert call(f"{json.dumps(typed)}.map(typedNumber)") == [1.5, 12.5, 1.5, 0.125, -3, *[None] * 5]
