import base64
import html
import re
import zipfile
from pathlib import Path

import docx
import pytest
from python_calamine import CalamineWorkbook

from prognosa.cli import main
from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.messages import InputError, current_language, speaking
from prognosa_models.progress import silent
from prognosa_models.project.archive import FORMAT, open_project
from prognosa_models.project.plan import Item
from prognosa_models.project.runner import Runner
from prognosa_models.report.checklist import ITEMS
from prognosa_models.report.composing import Composer
from prognosa_models.report.manuscript import Grid, Heading, Picture, Prose, label
from prognosa_models.report.sentences import ACCOUNTS
from prognosa_models.report.writing import write_report
from tests.plans import GBSG, categorical, cox, gbsg, runner, spline

SAVED = Path(__file__).parents[1] / "project" / "saved"
NAMES = ["<script>", "=1+1", "$x$", "a&b", "{0}"]
TERMS = (spline("age"), "nodes")
QUICK = {"figures": {"style": {"dpi": 72, "format": "png"}}}
FIT = {"kind": "fit", "model": "m"}
BOOTSTRAP = {"kind": "bootstrap", "model": "m", "resamples": 30, "seed": 7, "horizon": 1825}


def study(columns=None, terms=TERMS, analyses=None, data=None, model=None, **more):
    plan = {"model": {"m": cox(terms, **(model or {}))}, "analysis": analyses or {"fit": FIT, "boot": BOOTSTRAP}}
    return runner(plan | {"data": {"development": data or {}}} | QUICK | more, development=columns or gbsg())


def composed(working, analyses=None):
    analyses = analyses or working.project.plan.report.analyses or [*working.project.plan.analysis]
    return Composer(working.on(working.up_to_date(analyses, silent)), analyses).manuscript(silent)


def prose(manuscript):
    return "\n".join(item.text for item in manuscript.items if isinstance(item, Prose))


def test_every_analysis_has_its_own_account():
    assert {*ACCOUNTS} == {*ANALYSES.values()}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_saved_analysis_is_written_up_and_every_exhibit_is_cited_in_order(version, language):
    with speaking(language):
        manuscript = composed(Runner(open_project(SAVED / f"format-{version}.prognosa")))
    text, numbered = (
        prose(manuscript),
        [item for item in manuscript.items if isinstance(item, Grid | Picture) and item.number],
    )
    assert not re.search(r"\bnan\b|\bNone\b(?! of)|[^\d]–[,.，。]", text) and len(numbered) > 10
    for series in {item.series for item in numbered}:
        numbers = [item.number for item in numbered if item.series == series]
        runs = re.findall(rf"{series}(\d+)(?:(?: to |～){series}(\d+))?", text)
        cited = [*dict.fromkeys(n for first, last in runs for n in range(int(first), int(last or first) + 1))]
        assert numbers == cited == [*range(1, len(numbers) + 1)]
    references = [item for item in manuscript.items if isinstance(item, Prose) and item.kind == "reference"]
    assert max(map(int, re.findall(r"[\[,-](\d+)\]", text))) == len(references)
    assert ("Methods" in [item.text for item in manuscript.items if isinstance(item, Heading)]) == (language == "en")


def test_the_methods_say_what_ran_and_nothing_else():
    columns = gbsg()
    columns["age"][:9] = float("nan")
    steps = [{"kind": "keep", "conditions": [{"column": "pid", "test": "not_in", "levels": [1575, 1140]}]}]
    working = study(columns, data={"steps": steps, "variables": {"pid": {"kind": "identifier"}}})
    text, used = prose(composed(working, ["boot"])), working.development("m", silent).cohort
    knots = ", ".join(f"{knot:g}" for knot in used.terms[0].knots[:-1])
    for said in (
        "686 rows",
        "excluded 2 rows",
        f"left out {684 - len(used)} rows",
        f"knots at {knots}",
        "30 bootstrap resamples (seed 7)",
        "Prognosa 0.",
    ):
        assert said in text
    assert not re.search("1575|Wald|Schoenfeld|LASSO|imput|external", text.partition("\n1. ")[0])
    plain = prose(composed(study(analyses={"boot": BOOTSTRAP | {"horizon": None}})))
    assert "Harrell's C" in plain and not re.search("Brier|decision curve|Calibration curve", plain)


def test_the_checklist_points_only_at_what_is_there():
    def where(working):
        return {
            row[0]: row[2:] for row in [item for item in composed(working).items if isinstance(item, Grid)][-1].rows
        }

    first, second = (
        where(study(analyses={"fit": FIT})),
        where(study(analyses={"e": FIT | {"kind": "equation"}, "b": BOOTSTRAP})),
    )
    assert len(ITEMS) == 52 and first["22"][0] == first["23a"][0] == second["17"][0] == "–" and second["17"][1]
    assert "Table S1" in second["22"][0] and second["23a"][0] == "Table 1"


def test_the_user_orders_omits_moves_and_combines():
    places = [
        {"analysis": "fit", "kind": "table", "id": id, "place": place}
        for id, place in (("hazard_ratios", "omit"), ("knots", "main"))
    ]
    parts = [{"analysis": "boot", "id": "decision_curve"}, {"analysis": "boot", "id": "calibration"}]
    figures = {
        "combined": [{"parts": parts, "title": "Both"}],
        "edits": [{"analysis": "fit", "id": "splines", "title": "Mine"}],
    }
    manuscript = composed(
        study(report={"analyses": ["boot", "fit"], "places": places, "checklist": False}, figures=figures)
    )
    main_text = {
        label(item): item.title
        for item in manuscript.items
        if isinstance(item, Grid | Picture) and "S" not in label(item)
    }
    assert [*main_text.values()][1:] == ["Both", "Mine", "Knots"] and "(Figure 1B)" in prose(manuscript)
    assert not any(isinstance(item, Grid) and item.title.startswith("Effects") for item in manuscript.items)
    assert "TRIPOD" not in prose(manuscript)


def test_presentation_follows_a_rename_and_a_deletion_and_outdates_nothing():
    parts = [{"analysis": "boot", "id": "roc"}, {"analysis": "fit", "id": "splines"}]
    figures = {"combined": [{"parts": parts}], "edits": [{"analysis": "fit", "id": "splines", "title": "Mine"}]}
    project = study(report={"analyses": ["boot", "fit"]}, figures=figures).up_to_date(["fit"], silent)
    renamed = project.renamed(Item("analysis", "fit"), "main")
    assert renamed.plan.report.analyses == ("boot", "main") and renamed.document("main").figures[0].title == "Mine"
    left = renamed.without(Item("analysis", "boot"))
    assert left.plan.report.analyses == ("main",) and not left.plan.figures.combined and left.is_current("main")


def test_an_outdated_result_is_computed_again_or_nothing_is_written(tmp_path):
    project = study(analyses={"fit": FIT}).up_to_date(["fit"], silent)
    recipe = project.plan.model["m"]
    write_report(
        Runner(project.with_item(Item("model", "m"), recipe.changed(terms=[{"variable": "size"}]))), tmp_path, silent
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ">size<" in page and "nodes" not in page
    with pytest.raises(InputError, match="fit: "):
        write_report(Runner(project.with_item(Item("model", "m"), recipe.changed(time="none"))), tmp_path, silent)
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page


def test_names_stay_literal_and_no_patient_is_listed(tmp_path):
    columns = gbsg()
    columns |= dict(zip(NAMES, (columns[name] for name in ("age", "size", "nodes", "pgr", "er")), strict=True))
    columns |= {"level": [NAMES[at % 5] for at in range(686)], "who": [f"patient-{at}" for at in range(686)]}
    scores = {"kind": "predict", "model": "m", "data": "development", "horizon": 999, "identifier": "who"}
    analyses = {
        "fit": FIT,
        "{1}": scores,
        "one": {"kind": "baseline_table", "data": "development", "variables": ["level", *NAMES]},
    }
    working = study(
        columns,
        [spline(NAMES[0]), *NAMES[1:], categorical("level")],
        analyses,
        model={"event_label": "<b>{x}"},
        report={"title": "=A1 \x07$t"},
    )
    (tmp_path / "figures").mkdir()
    for name in ("figure-9.tif", "mine.png"):
        (tmp_path / "figures" / name).touch()
    write_report(working, tmp_path, silent, "zh")
    assert current_language() == "en" and sorted(path.name for path in (tmp_path / "figures").iterdir()) == [
        "figure-1.png",
        "figure-9.tif",
        "figure-S1.png",
        "figure-S2.png",
        "mine.png",
    ]
    word, page = docx.Document(tmp_path / "report.docx"), (tmp_path / "report.html").read_text(encoding="utf-8")
    book = CalamineWorkbook.from_path(tmp_path / "tables.xlsx")
    sheets = [
        cell
        for name in book.sheet_names
        for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for cell in row
    ]
    cells = [cell.text for table in word.tables for row in table.rows for cell in row.cells]
    for name in NAMES:
        assert (
            name in cells
            and name in sheets
            and f">{html.escape(name)}<" in page
            and name in word.paragraphs[7].text + word.paragraphs[5].text + word.paragraphs[6].text
        )
    assert "<script" not in page and "<b>" not in page and not re.search(r'(src|href)="(?!data:)', page)
    assert base64.b64decode(re.search('base64,([^"]+)', page)[1]).startswith(b"\x89PNG")
    assert "patient-" not in page + str(cells) + str(sheets) and 686.0 in sheets
    with zipfile.ZipFile(tmp_path / "tables.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_the_command_line_writes_a_native_word_report_and_the_shared_files(tmp_path):
    out = tmp_path / "out"
    (tmp_path / "plan.toml").write_text(
        f"""data.d.path = '{GBSG}'
        model.m = {{kind = "logistic", data = "d", event = "status", event_value = 1, terms = [{{variable = "age"}}]}}
        analysis.fit = {{kind = "fit", model = "m"}}
        analysis."../results" = {{kind = "model_file", model = "m"}}
        analysis.report = {{kind = "calculator", model = "m", population = "Women"}}
        report.language = "zh"
        figures.style.format = "pdf"
        """
    )
    assert main(["run", str(tmp_path / "plan.toml"), "--out", str(out), "--report", "--language", "en"]) == 0
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.*")}
    assert written == {
        ".prognosa-report",
        "results.json",
        "_results.json",
        "report.docx",
        "report.html",
        "report_.html",
        "tables.xlsx",
        "figures/figure-S1.pdf",
    }
    word = docx.Document(out / "report.docx")
    first = word.tables[0]._tbl
    assert [edge.tag.rpartition("}")[2] for edge in first.xpath("w:tblPr/w:tblBorders/*")] == ["top", "bottom"]
    assert len(first.xpath(".//w:tcBorders")) == len(word.tables[0].columns) and first.xpath(
        "w:tr[1]/w:trPr/w:tblHeader"
    )
    assert "SEQ Table " in word.element.xml and len(word.inline_shapes) == 1 and word.paragraphs[1].text == "Methods"
