"""A report claims only what was done, and says which model and which patients it speaks of."""

import re
from functools import cache

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.analyses.validation.compare_document import _contrast_table
from prognosa_models.document import formats as f
from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project
from prognosa_models.project.runner import Runner
from prognosa_models.report.manuscript import Grid, Picture, label
from prognosa_models.report.numbering import in_ranges
from tests.plans import cox, gbsg, runner
from tests.report.test_report import BOOTSTRAP, FIT, SAVED, composed, prose, study


@cache
def saved(version):
    return composed(Runner(open_project(SAVED / f"format-{version}.prognosa")))


def exhibits(manuscript):
    return [item for item in manuscript.items if isinstance(item, Grid | Picture)]


def checklist(manuscript):
    return {row[0]: row[2:] for row in exhibits(manuscript)[-1].rows}


def test_landmarks_that_are_empty_or_not_evaluated_are_named_and_captions_name_theirs():
    random, n = np.random.default_rng(1), 240
    x, z = random.normal(size=(2, n))
    time = random.exponential(5 * np.exp(-x)) + 0.2
    time = np.where(time < 3, time, 6)
    time[:2] = 3.5
    columns = {"id": np.arange(n), "visit": np.full(n, 0.1), "x": x, "z": z}
    columns |= {"time": time, "status": np.where(time < 6, 1, 2 * (np.arange(n) % 2))}
    shared = {"kind": "landmark", "data": "d", "id": "id", "time": "time", "event": "status", "event_value": 1}
    shared |= {
        "measurements": {"time": "visit"},
        "landmarks": {"start": 0, "stop": 3, "step": 0.5},
        "window": 2,
        "time_unit": "years",
    }
    shared |= {"censored_values": [0, 2], "ties": "breslow"}
    models = {name: shared | {"terms": [{"variable": name}]} for name in "xz"}
    compare = {"kind": "compare", "model": "x", "reference": "z", "resamples": 20, "landmarks": [2]}
    working = runner({"model": models, "analysis": {"compare": compare}}, d=columns)
    manuscript = composed(working)
    text, rows = prose(manuscript), sum((time > at).sum() for at in (0.5, 1, 1.5, 2, 2.5))
    assert "6 of 7 landmarks had patients" in text and "Breslow's" in text and "censoring: 0 and 2" in text
    assert "to be evaluated: 3 years." in text and f"which had {rows} rows" in text
    titles = [each.title for each in exhibits(manuscript)]
    assert len({*titles}) == len(titles) and re.search(r"a difference of [^T]*\(Table 2\)", text)
    assert all("at landmark 2 years" in title for title in titles if title.startswith(("Reclass", "ROC", "Decision")))
    assert "favours “x”" in str([each.footnote for each in exhibits(manuscript)])
    assert "follow are corrected for optimism" in text and "risk categories cut at" in text


def test_models_go_by_their_names_in_the_project():
    text = prose(saved(3))
    assert "Rotterdam model" not in text and "existing model “theirs”" in text
    assert re.search("The model “\\w+” was updated for the patients of “pbcseq”", text)
    assert "These results are for the model “theirs”" in text and "longest run of thresholds" in text


def test_the_checklist_leaves_to_the_authors_what_the_report_does_not_give():
    where = checklist(saved(3))
    assert where["18f"][0] == "–" and "identifiers" in where["18f"][1] and where["12g"][1] and where["23a"][1]
    assert "Table" not in where["22"][0] and "Model development" not in where["16"][0]
    assert "The published equation was as follows" in prose(saved(2))


def test_a_selection_that_removed_nothing_and_a_lone_predictor_are_called_so():
    text = prose(composed(study(terms=["nodes", "pgr"], analyses={"fit": FIT}, model={"method": "backward"})))
    assert "removed no term" in text and "were removed" not in text
    text = prose(composed(study(terms=["nodes"], analyses={"fit": FIT})))
    assert "unadjusted" in text and "given the others" not in text
    assert "The outcome is called status = 1" in text and "Name the unit of time" in text


def test_only_the_knots_that_were_fitted_are_reported():
    columns = gbsg()
    columns["few"] = np.minimum(columns["nodes"], 6)
    working = study(columns, [{"variable": "few", "form": "auto"}], {"fit": FIT})
    fitted = [name for name in working.run("fit", silent).result.tables["forms"].columns if name.isdigit()]
    assert (
        "7" not in fitted
        and re.findall(r"\d", re.search("splines of (.*?) knots", prose(composed(working)))[1]) == fitted
    )


def test_shrinkage_is_stated_and_a_breakpoint_without_evidence_is_supplementary():
    assert "shrunken coefficients" in prose(saved(1))
    assert re.search(r"no evidence of a threshold[^()]*\([^()]*\) \(Figure S", prose(saved(1)))


def test_instability_is_a_difference_from_the_original_model():
    manuscript = composed(study(analyses={"boot": BOOTSTRAP}))
    (note,) = (each.footnote for each in exhibits(manuscript) if each.title.startswith("Instability"))
    assert "percentage points" in note and "those of the original model" in prose(manuscript)
    (table,) = (label(each) for each in exhibits(manuscript) if each.title.startswith("Performance corrected"))
    assert re.search(rf"Brier score \d[^()]*\([^()]*\) \({table}\)", prose(manuscript))


def test_clusters_are_not_called_centres_and_nothing_is_listed_twice():
    text = prose(saved(2))
    assert text.count("We also calculated") == 1
    assert not any("centre" in each.title + each.footnote for each in exhibits(saved(2)))


def test_a_part_of_the_nri_stays_within_one():
    found = Numbers.of(["nri_events", "nri"], estimate=[0.9, 1.2], lower=[0.8, 1.1], upper=[1.008, 1.3])
    table = _contrast_table("", "", found, ["", ""], [])
    assert [str(table.row(at)[1]) for at in (0, 1)] == ["0.900 (0.800 to 1.000)", "1.200 (1.100 to 1.300)"]


def test_a_sample_size_is_written_up_without_advice_or_rounding_error():
    size = {"kind": "validation_sample_size", "outcome": "continuous", "r2": 0.6, "variance": 0.089}
    working = runner({"analysis": {"size": size}})
    shown = exhibits(composed(working))
    assert not re.search("Yours|◀|e[-−]1", str([(each.footnote, getattr(each, "rows", "")) for each in shown]))
    assert "Yours" in " ".join(
        str(n) for each in working.up_to_date(["size"], silent).document("size").figures for n in each.notes
    )


def test_a_model_file_defines_its_derived_predictors():
    steps = [
        {"kind": "log", "name": "lp", "column": "pgr", "add": 1},
        {"kind": "scale", "name": "sz", "column": "size"},
    ]
    sharing = study(terms=["lp", "sz"], analyses={"f": {"kind": "model_file", "model": "m"}}, data={"steps": steps})
    text = sharing.up_to_date(["f"], silent).document("f")
    content = next(block for block in text.blocks if hasattr(block, "content")).content()
    plan = {"model": {"m": cox(["lp", "sz"], data="", file=content)}, "analysis": {"e": FIT | {"kind": "equation"}}}
    said = prose(composed(runner(plan)))
    assert "lp = ln(pgr + 1)" in said and "sz = (size − 29." in said


def test_knots_are_rounded_without_merging():
    assert f.positions([0.771526, 1.7796, 4.18179]) == ["0.772", "1.78", "4.182"]
    assert f.positions([0.000123, 0.00125, 2001.5]) == ["0.000123", "0.00125", "2002"]


def test_runs_of_tables_and_figures_are_given_as_ranges():
    labels = ["Figure S2", "Table S9", "Table S10", "Figure 1A", "Figure 1B", "Table S11", "Figure S3", "Table S13"]
    assert [*map(str, in_ranges(labels))] == [
        *("Figure S2", "Figure S3", "Table S9 to Table S11", "Table S13", "Figure 1A", "Figure 1B")
    ]


def test_captions_name_the_model_and_not_the_analysis():
    analyses = {name: {"kind": "fit", "model": model} for name, model in (("Fit", "by age"), ("Fit 2", "by size"))}
    plan = {"model": {"by age": cox(["age"]), "by size": cox(["size"])}, "analysis": analyses}
    titles = [each.title for each in exhibits(composed(runner(plan, development=gbsg())))]
    assert "Coefficients (by size)" in titles and "Fit" not in str(titles)


def published(factor=None, **options):
    terms = [{"variable": "nodes", "form": "spline", "knots": [1, 3, 9], "coefficients": [0.2, -0.2], "factor": factor}]
    terms.append({"variable": "large", "form": "level", "level": ">30", "coefficients": [0.3]})
    equation = {"kind": "external_equation", "data": "d", "regression": "logistic", "event": "status", "event_value": 1}
    columns = gbsg() | {"large": np.where(gbsg()["size"] > 30, ">30", "<=30")}
    return runner({"analysis": {"e": equation | {"terms": terms, "intercept": -1} | options}}, d=columns)


def test_a_published_equation_gets_no_development_mean_from_its_knots():
    manuscript = composed(working := published())
    assert np.isnan(working.run("e", silent).result.tables["case_mix"].columns["development_mean"]).all()
    assert next(e for e in exhibits(manuscript) if e.title == "Case mix").headings == ["Variable", "Validation"]
    assert "[large >30]" in prose(manuscript) and checklist(manuscript)["12b"][1] == "Write this, if it applies"
    assert re.search("unit of nodes × 0.1: .* knots or centring point to about 4.3", prose(composed(published(0.1))))


def test_risks_far_from_the_observed_are_pointed_out_before_the_run():
    for intercept, warned in ((-1, False), (-5, True)):
        working = published(intercept=intercept)
        assert ("far from" in str([*map(str, working.analysis("e").check(working, silent))])) == warned
