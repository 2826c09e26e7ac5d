"""The printed equation and the nomogram, worked by hand from what the user sees, against the program's predictions."""

import math
import re
from itertools import combinations

import numpy as np
import pytest

from prognosa_models.document.blocks import Paragraph
from prognosa_models.document.figures import Label
from prognosa_models.document.lettering import text_width
from prognosa_models.messages import InputError
from tests import plans
from tests.cohorts import block, cells, document, words
from tests.plans import categorical, cox, spline

DATA = plans.gbsg()
DATA |= {"log_er": np.log1p(DATA["er"]), "bump": DATA["meno"] / 4 + DATA["size"] / 100}
TERMS = [spline("age"), "size", categorical("grade"), spline("nodes", 5), spline("pgr"), categorical("hormon")]
PATIENT = {"age": 40, "size": 30, "grade": 2, "nodes": 5, "pgr": 100, "hormon": 1, "meno": 1, "bump": 0.5}
PAIRS = [{"first": "age", "second": "hormon"}]
MODELS = {
    "cox": cox(TERMS, time_unit="days"),
    "strata": cox(TERMS, strata="meno", interactions=PAIRS),
    "groups": cox([{"variable": "age", "form": "groups", "cuts": [40, 60]}, "nodes"], shrinkage=True, resamples=20),
    "lasso": cox(TERMS, method="lasso"),
    "logistic": {
        "kind": "logistic",
        "data": "development",
        "event": "status",
        "event_value": 1,
        "terms": cox(TERMS)["terms"],
    },
    "linear": {
        "kind": "linear",
        "data": "development",
        "outcome": "log_er",
        "terms": cox(TERMS)["terms"],
        "interactions": PAIRS,
    },
}
WITHOUT_NOMOGRAM = {
    "offset": cox(TERMS, offset="bump"),
    "logistic offset": MODELS["logistic"] | {"offset": "bump"},
    "varying": cox(TERMS, time_varying=["grade", "size"], strata="meno"),
}


def run(kind, model, **options):
    return plans.result({"kind": kind, **options}, model, development=DATA)


def at_five_years(model, name="horizon"):
    return {name: 1825 if name == "horizon" else [1825]} if model["kind"] == "cox" else {}


def predicted(model, **changes):
    row = {name: [value] for name, value in (PATIENT | changes).items()}
    analysis = {"kind": "predict", "data": "new", **at_five_years(model)}
    return plans.result(analysis, model, development=DATA, new=row).tables["predictions"].at(0)


def printed_value(name, definitions, values):
    if "*" in name:
        return math.prod(printed_value(part, definitions, values) for part in name.split("*"))
    if name in definitions:
        cubes, divisor = definitions[name].rsplit(" / ", 1)
        found = re.findall(r"(?:([-+]) (\S+) × )?max\(\[(.+?)\] ([-+]) (\S+), 0\)³", cubes)
        total = sum(
            float(s + (w or "1")) * max(values[x] + float(sign + knot), 0) ** 3 for s, w, x, sign, knot in found
        )
        return total / float(divisor)
    variable, _, level = name.partition("=")
    if "–" in level or level.startswith(">"):
        low, _, high = level.lstrip(">").partition("–")
        return float(low) < values[variable] <= float(high or "inf")
    return values[variable] == float(level) if level else values[variable]


def printed_predictor(result, **values):
    formulas = [str(b.text) for b in document(result).blocks if isinstance(b, Paragraph) and b.tone == "formula"]
    definitions = dict(re.findall(r"^\[(.+?)\] = (.+)$", "".join(formulas[2:]), re.MULTILINE))
    first, *lines = formulas[1].splitlines()
    total = float(first.removeprefix("LP = "))
    for line in lines:
        sign, coefficient, name = re.fullmatch(r" +([-+]) (?:(\S+) × )?\[(.+)\]", line).groups()
        total += float(sign + (coefficient or "1")) * printed_value(name, definitions, PATIENT | values)
    return total


@pytest.mark.parametrize("name", [*MODELS, *WITHOUT_NOMOGRAM])
def test_the_printed_equation_gives_the_programs_prediction(name):
    model = (MODELS | WITHOUT_NOMOGRAM)[name]
    result, expected = run("equation", model, **at_five_years(model, "horizons")), predicted(model, age=45)
    if name == "varying":
        steps = [row[1:] for row in cells(result, "baseline_hazard")[1:] if row[0] == "meno = 1"]
        hazard = sum(float(h) * math.exp(printed_predictor(result, age=45, time=float(t))) for t, h in steps)
        by_hand = 1 - math.exp(-hazard)
    elif model["kind"] == "cox":
        by_hand = 1 - float(cells(result, "baseline_survival")[-1][-1]) ** math.exp(printed_predictor(result, age=45))
    else:
        by_hand = printed_predictor(result, age=45)
        by_hand = by_hand if model["kind"] == "linear" else 1 / (1 + math.exp(-by_hand))
    assert by_hand == pytest.approx(expected.get("risk", expected.get("prediction")), abs=1e-7)


def printed_scales(result, table):
    scales = {}
    for name, value, points in cells(result, table)[1:]:
        scale = scales.setdefault(name, {}) if name else scales[next(reversed(scales))]
        scale[value] = float(points)
    return scales


@pytest.mark.parametrize("name", MODELS)
def test_the_nomograms_points_give_the_programs_prediction(name):
    model = MODELS[name]
    result, total = run("nomogram", model, **at_five_years(model, "horizons")), 0
    for title, scale in printed_scales(result, "points").items():
        if "hormon = 0" not in title:
            value = PATIENT[title.split()[0]]
            if "≤40" in scale or str(value) in scale:
                total += scale.get("≤40", scale.get(str(value)))
            else:
                total += np.interp(value, [*map(float, scale)], [*scale.values()])
    output = [*printed_scales(result, "totals").values()][-1]
    values, expected = np.array([float(text.rstrip("%")) for text in output]), predicted(model)
    if model["kind"] == "linear":
        assert np.interp(total, [*output.values()], values) == pytest.approx(expected["prediction"], abs=0.01)
    else:
        # Read between two ticks of the scale, as one would on paper.
        assert np.interp(total, [*output.values()], values / 100) == pytest.approx(expected["risk"], abs=0.006)


def test_the_nomograms_unrounded_points_are_exact():
    tables = run("nomogram", MODELS["cox"]).tables
    points = [
        dict(zip(t.columns["value"], t.columns["points"], strict=True))
        for id, t in tables.items()
        if id.startswith("points:")
    ]
    total = sum(scale[value] for scale, value in zip(points, (40, 30, 1, 5, 100, 1), strict=True))
    per_unit, at_zero = tables["summary"].columns["value"]
    assert at_zero + total / per_unit == pytest.approx(predicted(MODELS["cox"])["linear_predictor"], abs=1e-9)
    assert max(max(scale.values()) for scale in points) == pytest.approx(100)
    assert [id for id in tables if id.startswith("risk")] == ["risk:365", "risk:1095", "risk:1825"]
    # Risk falls, rises and falls again with age, and each stretch is a scale of its own.
    for piece in (1, 2, 3):
        rows = sorted((r["value"], r["points"]) for r in tables["points:age"].rows() if r["piece"] == piece)
        assert (np.diff([points for _, points in rows]) * (-1) ** piece >= -1e-9).all()


@pytest.mark.parametrize("seed", range(4))
def test_no_labels_overlap_and_no_level_is_left_out(seed):
    random = np.random.default_rng(seed)
    wards = [f"第{n}病区（普通外科）" for n in range(7)]
    data = DATA | {"ward": random.choice(wards, 686), "noise": random.lognormal(0, 2, 686)}
    model = cox([*TERMS, "ward", spline("noise", 6)], time_unit="days")
    panel = block(plans.result({"kind": "nomogram"}, model, development=data), "nomogram").panels[0]
    labels = [mark for mark in panel.marks if isinstance(mark, Label)]
    assert {label.text for label in labels} >= set(wards)
    # A 12-pixel font on a ruler 450 pixels long, at 3.9 pixels a millimetre.
    for a, b in combinations(labels, 2):
        assert abs(a.y - b.y) > 3.5 or abs(a.x - b.x) * 450 > 6 * (text_width(a.text) + text_width(b.text))


@pytest.mark.parametrize("name", WITHOUT_NOMOGRAM)
def test_a_nomogram_that_would_mislead_is_refused(name):
    with pytest.raises(InputError, match="cannot show"):
        run("nomogram", WITHOUT_NOMOGRAM[name])


@pytest.mark.parametrize("name", [*MODELS, *WITHOUT_NOMOGRAM])
def test_one_patient_gets_what_scoring_a_file_gives(name):
    model = (MODELS | WITHOUT_NOMOGRAM)[name]
    result = run("patient", model, values=PATIENT, **at_five_years(model))
    np.testing.assert_allclose([*result.tables["prediction"].at(0).values()][:3], [*predicted(model).values()][:3])
    assert "Extrapolated" not in words(result)
    if model["kind"] == "cox":
        curve = result.tables["survival"].columns
        assert (np.diff(curve["estimate"]) <= 0).all()
        assert 1 - curve["estimate"][curve["time"] == 1825] == pytest.approx([predicted(model)["risk"]])


def test_one_patients_values_are_checked():
    def ask(**changes):
        return run("patient", MODELS["cox"], values=PATIENT | changes, horizon=1825)

    assert "age is 95, and the model has seen only 21 to 80" in words(ask(age=95))
    for changes, cause in (
        ({"age": ""}, "fill in: age"),
        ({"age": "old"}, "not a number"),
        ({"grade": 4}, "never seen"),
    ):
        with pytest.raises(InputError, match=cause):
            ask(**changes)


def test_risk_groups_against_a_kaplan_meier_worked_directly():
    result = run("risk_groups", MODELS["cox"], data="development", horizon=1825, by="risks", percentages=[40, 70])
    risk = plans.predict(DATA, TERMS, 1825)["predictions"].columns["risk"]
    for level, members in (("≤40%", risk <= 0.4), ("40–70%", (risk > 0.4) & (risk <= 0.7)), (">70%", risk > 0.7)):
        time, event = DATA["time"][members], DATA["status"][members] == 1
        survival = math.prod(
            1 - (event & (time == t)).sum() / (time >= t).sum() for t in set(time[event & (time <= 1825)])
        )
        row = result.tables["risk_groups"][level]
        assert [row["n"], row["predicted"], row["observed"]] == pytest.approx(
            [members.sum(), risk[members].mean(), 1 - survival]
        )
    assert "not a validation" in words(result)


def test_new_data_are_cut_at_the_development_quantiles():
    analysis = {"kind": "risk_groups", "data": "new", "horizon": 1825}
    sicker = plans.result(analysis, MODELS["cox"], development=DATA, new=plans.take(DATA, DATA["nodes"] > 2))
    own = run("risk_groups", MODELS["cox"], data="development", horizon=1825).tables["risk_groups"]
    assert sicker.tables["risk_groups"].ids == own.ids and np.ptp(own.columns["n"]) < 6
    assert "not a validation" not in words(sicker)


def test_a_derived_predictor_is_made_again_in_a_validation_file():
    steps = [{"kind": "scale", "name": "z", "column": "nodes"}]
    plan = {"data": {"development": {"steps": steps}}, "model": {"m": cox(["z"])}}
    plan["analysis"] = {
        name: {"kind": "predict", "model": "m", "data": name, "horizon": 1825} for name in ("development", "new")
    }
    risks = plans.run(plan, development=DATA, new=plans.take(DATA, slice(20)))
    np.testing.assert_allclose(*(risks[name]["predictions"].columns["risk"][:20] for name in risks))
