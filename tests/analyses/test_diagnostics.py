"""Residual plots, linearity and the choice of knots. tests/reference/diagnostics.R wrote the values."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.analyses.diagnostics.scatter import MOST_POINTS
from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.document.figures import Figure
from prognosa_models.messages import InputError, Remedy
from prognosa_models.stats.inference import Z_95
from prognosa_models.stats.smoothing import local_linear
from tests import plans
from tests.plans import REFERENCE, categorical, spline

R = json.loads((REFERENCE / "diagnostics.json").read_text())
COHORT = plans.read_columns(REFERENCE / "cohort.csv")
TERMS = [spline("age"), "size", categorical("grade")]
KINDS = ("linearity", "knots", "schoenfeld")


def model(kind="cox", terms=TERMS, **options):
    recipe = plans.cox(terms, **options) | {"kind": kind}
    if kind == "linear":
        recipe["outcome"] = "exact_time"
    unused = {"cox": (), "logistic": ("time",), "linear": ("time", "event", "event_value")}[kind]
    return {key: value for key, value in recipe.items() if key not in unused}


def case_model(name):
    case = R["cases"][name]
    pairs = [{"first": "age", "second": "size"}] * case["interaction"]
    return model(case["kind"], interactions=pairs, **dict(case["options"]))


def examine(kind, recipe, columns=COHORT, **options):
    return plans.result({"kind": kind, **options}, recipe, development=columns)


def blocks(kind, result, of):
    return [block for block in ANALYSES[kind].present(result).blocks if isinstance(block, of)]


@pytest.mark.parametrize("name", R["lowess"])
def test_the_smoother_is_lowess(name):
    x = np.maximum(COHORT["age"] - 65, 0) if name == "mostly_zero" else COHORT[name]
    for span, expected in zip((0.1, 2 / 3), R["lowess"][name], strict=True):
        assert_allclose(local_linear(x, COHORT["exact_time"], np.unique(x), span)[0], expected, 1e-8)


@pytest.mark.parametrize("name", R["cases"])
def test_linearity(name):
    case, result = R["cases"][name], examine("linearity", case_model(name))
    assert result.tables["tests"].ids == ["age", "size"]
    assert_allclose(result.tables["tests"]["age"]["chi2"], case["chi2"], 1e-5)
    assert_allclose(result.tables["residuals:age"].columns["residual"][::10], case["residuals"], 1e-6)
    row = next(row for row in result.tables["smoother:age"].rows() if row["value"] == case["smoother"]["value"])
    se = (row["upper"] - row["estimate"]) / Z_95
    assert_allclose([row["estimate"], se], [case["smoother"]["estimate"], case["smoother"]["se"]], 1e-5)
    assert len(blocks("linearity", result, Figure)[0].panels) == 2


@pytest.mark.parametrize("name", R["cases"])
def test_knots(name):
    case, forms = R["cases"][name], examine("knots", case_model(name)).tables["forms"]
    rows = [forms[f"age={form}"] for form in ("linear", *"34567")]
    assert_allclose([[row[id] for id in ("r2", "aic", "dxy") if id in row] for row in rows], case["forms"], 1e-6)
    assert [row["best"] for row in rows] == [*np.eye(6)[np.array(case["forms"])[:, 1].argmin()]]


@pytest.mark.parametrize("name", [name for name, case in R["cases"].items() if case["kind"] == "cox"])
def test_schoenfeld(name):
    case, tables = R["cases"][name]["schoenfeld"], examine("schoenfeld", case_model(name)).tables
    tests = tables["proportional_hazards"]
    assert_allclose(tests.columns["chi2"], case["chi2"], 1e-5)
    for id, residuals, constant in zip(tests.ids[:-1], case["residuals"], case["constant"], strict=True):
        assert_allclose(tables[f"residuals:{id}"].columns["residual"][::10], residuals, 1e-5)
        assert_allclose(tables[f"residuals:{id}"].columns["value"][::10], case["value"], atol=1e-9)
        assert_allclose(tables[f"smoother:{id}"].columns["line"], constant, 1e-6)


def test_time_ticks_stand_at_the_share_who_have_had_the_event():
    columns = plans.take(COHORT, COHORT["status"] == 1)
    ticks = examine("schoenfeld", model(), columns).tables["time_scale"].rows()
    assert len(ticks) >= 4
    assert_allclose([tick["value"] for tick in ticks], [np.mean(columns["time"] < t["time"]) for t in ticks], atol=0.06)


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "ridge"}, {"interactions": [{"first": "nodes", "second": "hormon"}]}, {"kind": "logistic"}],
)
def test_applying_the_best_gives_the_forms_and_aics_of_the_table(options):
    columns, grouped = plans.gbsg(), {"variable": "pgr", "form": "groups"}
    recipe = model(terms=[spline("age", reference=50), "nodes", grouped, "size", "hormon"], **options)
    result = examine("knots", recipe, columns, predictors=["age", "nodes", "pgr"])
    (remedy,) = blocks("knots", result, Remedy)
    fit = examine("fit", recipe | remedy.changes, columns)
    assert [len(term.knots) for term in fit.facts.design.terms] == [*(c.knots for c in result.facts.choices), 0, 0]
    assert remedy.changes["terms"][0].reference == 50
    for form in ("linear", *"34567"):
        assert_allclose(fit.tables["forms"]["age"][form], result.tables["forms"][f"age={form}"]["aic"], 1e-9)
    again = examine("knots", recipe | remedy.changes, columns, predictors=["age", "nodes", "pgr"])
    assert not blocks("knots", again, Remedy)


def test_with_an_effect_that_changes_over_time_every_form_is_fixed():
    recipe = model(time_varying=["size"])
    result = examine("knots", recipe, predictors=["age"])
    (remedy,) = blocks("knots", result, Remedy)
    forms = result.tables["forms"].columns
    assert_allclose(examine("fit", recipe | remedy.changes).tables["summary"]["aic"]["value"], forms["aic"].min())


def test_schoenfeld_offers_the_remedy_of_the_fit():
    recipe, columns = model(terms=["age", "nodes", categorical("grade")]), plans.gbsg()
    offered = [blocks(kind, examine(kind, recipe, columns), Remedy) for kind in ("fit", "schoenfeld")]
    assert offered[0] == offered[1] != []


@pytest.mark.parametrize("options", [{"method": "lasso"}, {"method": "backward"}, {"time_varying": ["size"]}])
def test_linearity_falls_back_on_the_plain_model(options):
    found, plain = (examine("linearity", recipe).tables["tests"] for recipe in (model(**options), model()))
    assert_allclose(found.columns["chi2"], plain.columns["chi2"])


def test_a_lone_predictor_gets_the_residuals_of_the_null_model():
    time = np.arange(1.0, 41)
    columns = {"time": time, "status": np.ones(40), "x": time * 7 % 41}
    points = examine("linearity", model(terms=["x"]), columns).tables["residuals:x"].columns
    expected = 1 - np.cumsum(1 / time[::-1])
    assert_allclose(points["residual"], expected[np.argsort(columns["x"])][1:-1], atol=1e-12)


def test_separation_is_examined_with_firths_correction_or_refused():
    columns = COHORT | {"sign": COHORT["status"] * (COHORT["age"] > 70)}
    recipe = model("logistic", [spline("age"), "sign"], method="firth")
    test, fit = (examine(kind, recipe, columns).tables["tests"]["age"] for kind in ("linearity", "fit"))
    assert_allclose(test["p"], fit["nonlinear_p"])
    with pytest.raises(InputError, match="needs the standard method"):
        examine("knots", recipe, columns)


@pytest.mark.parametrize(
    ("kind", "recipe", "options", "words"),
    [
        ("schoenfeld", model(method="ridge"), {}, "do not hold"),
        ("schoenfeld", model(method="firth"), {}, "do not hold"),
        ("schoenfeld", model(time_varying=["size"]), {}, "already lets"),
        ("linearity", model(terms=["site"]), {}, "no continuous predictor"),
        ("knots", model(), {"predictors": ["marker"]}, "not a continuous predictor"),
    ],
)
def test_refusals(kind, recipe, options, words):
    with pytest.raises(InputError, match=words):
        examine(kind, recipe, **options)


@pytest.fixture(scope="module")
def many():
    random = np.random.default_rng(4)
    x, z = random.normal(size=(2, 4000)).round(1)
    time = np.ceil(50 * random.exponential(size=4000) / np.exp(0.3 * x**2))
    return {"x": x, "z": z, "time": time, "status": random.binomial(1, 0.7, 4000), "exact_time": np.log(time)}


@pytest.mark.parametrize("kind", KINDS)
def test_row_order_changes_nothing(kind, many):
    shuffled = plans.take(many, np.random.default_rng(5).permutation(4000))
    first, second = (examine(kind, model(terms=["x", "z"]), columns).tables for columns in (many, shuffled))
    for id, table in first.items():
        assert len(table) <= MOST_POINTS
        for name, values in table.columns.items():
            assert_allclose(second[id].columns[name], values, 1e-7, 1e-9, err_msg=f"{id} {name}")


def test_outliers_do_not_flatten_the_smoother(many):
    columns = many | {"x": np.append(1e4, many["x"][1:]), "exact_time": np.append(many["exact_time"][:-1], -60)}
    result = examine("linearity", model("linear", ["x"]), columns)
    (panel,), curve = blocks("linearity", result, Figure)[0].panels, result.tables["smoother:x"].columns
    assert panel.x.high < 3
    assert np.ptp(panel.y.place(curve["estimate"])) > 0.15
