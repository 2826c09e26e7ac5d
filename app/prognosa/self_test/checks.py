"""The checks that need no window. Each gets an empty folder, and says what it found or raises."""

import csv
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from prognosa_models.data.preparing import DataSpec, prepare
from prognosa_models.data.reading import read_source
from prognosa_models.data.source import ReadOptions
from prognosa_models.document.blocks import Attachment
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.results_file import write_results
from prognosa_models.files import write_file
from prognosa_models.messages import LANGUAGES, Language, Text, msg, speaking, tr
from prognosa_models.modelling.model_file import open_model
from prognosa_models.progress import silent
from prognosa_models.project.archive import open_project, save_project
from prognosa_models.project.examples import EXAMPLES
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Runner, load_plan
from prognosa_resources import EXAMPLES as PLANS
from prognosa_resources import ROOT

REFERENCE = ROOT / "self_test"
METHODS = REFERENCE / "methods.toml"
SAMPLES = {
    "utf-8.csv": "CSV (UTF-8)",
    "gbk.csv": "CSV (GBK)",
    "utf-16.txt": "TXT (UTF-16)",
    "excel.xlsx": "Excel (.xlsx)",
    "excel.xls": "Excel (.xls)",
    "opendocument.ods": "OpenDocument (.ods)",
    "web-page.xls": "HTML (.xls)",
    "spss.sav": "SPSS (.sav)",
    "spss.zsav": "SPSS (.zsav)",
    "stata.dta": "Stata (.dta)",
    "sas.sas7bdat": "SAS (.sas7bdat)",
    "sas.xpt": "SAS (.xpt)",
}
_SIGNATURES = {"tiff": b"II*\0", "png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}


class Check(NamedTuple):
    title: Text
    run: Callable[[Path], Text]


class Failure(Exception):
    """Its text is for the report."""


def require(condition: object, otherwise: Text) -> None:
    if not condition:
        raise Failure(otherwise)


def checks() -> Iterator[Check]:
    for id, example in EXAMPLES.items():
        yield Check(example.title, partial(_against_r, PLANS / f"{id}.toml"))
    yield Check(msg("Kaplan-Meier curves, and logistic, linear and Fine-Gray models"), partial(_against_r, METHODS))
    for name, kind in SAMPLES.items():
        yield Check(msg("A data file: {name}", name=kind), partial(_read, name))
    yield Check(msg("Saving and opening a project"), _project)
    yield Check(msg("Model file and bedside calculator"), _sharing)
    yield Check(msg("Figures as TIFF, PNG, PDF and SVG"), _figures)
    for language, name in LANGUAGES.items():
        yield Check(msg("Report in {language}", language=name), partial(_report, language))


def _table(path: Path) -> list[dict[str, str]]:
    return [*csv.DictReader(io.StringIO(path.read_text(encoding="utf-8")))]


def _computed(plan: Path) -> Project:
    project = load_plan(plan, silent)
    return Runner(project).up_to_date([*project.plan.analysis], silent)


def _agreement(plan: Path, project: Project, folder: Path) -> Text:
    """Through results.json, as `prognosa run` gives the numbers."""
    results = {name: (options, project.results[name].result) for name, options in project.plan.analysis.items()}
    write_results(results, folder / "results.json")
    analyses = json.loads((folder / "results.json").read_bytes())["analyses"]
    expected, wrong = _table(REFERENCE / f"{plan.stem}.csv"), []
    require(expected, msg("There are no reference values."))
    for want in expected:
        analysis, table, row, column = place = [want[key] for key in ("analysis", "table", "row", "column")]
        found = analyses[analysis]["tables"].get(table, {}).get(row, {}).get(column)
        if found is None or abs(found - float(want["value"])) > float(want["tolerance"]):
            values = {"found": "–" if found is None else f"{found:.10g}", "expected": want["value"]}
            wrong.append(msg("{place} is {found}, and in R {expected}", place="/".join(place), **values))
    require(
        not wrong, msg("{wrong} of {n} values differ from R: {which}", wrong=len(wrong), n=len(expected), which=wrong)
    )
    return msg("{n} values agree with R", n=len(expected))


def _against_r(plan: Path, folder: Path) -> Text:
    return _agreement(plan, _computed(plan), folder)


def _read(name: str, folder: Path) -> Text:
    (copy := folder / f"随访 {name}").write_bytes((REFERENCE / "samples" / name).read_bytes())
    data, rows = prepare(read_source(copy, ReadOptions()), DataSpec(), {}), _table(REFERENCE / "samples/utf-8.csv")
    expected = {heading: [row[heading] for row in rows] for heading in rows[0]}
    found = {name: [*map(column.cell_text, range(len(column.values)))] for name, column in data.columns.items()}
    require(found == expected, msg("The cells differ from those that were saved."))
    return msg("{n} cells are as they were saved", n=len(rows) * len(expected))


def _project(folder: Path) -> Text:
    save_project(_computed(METHODS), path := folder / "项目.prognosa")
    return _agreement(METHODS, open_project(path), folder)


def _sharing(folder: Path) -> Text:
    project = _computed(METHODS)
    for name in ("model_file", "calculator"):
        attachment = next(block for block in project.document(name).blocks if isinstance(block, Attachment))
        write_file(folder / f"模型{attachment.suffix}", attachment.content())
    require(open_model(folder / "模型.json").terms == project.plan.model["logistic"].terms, damaged("JSON"))
    require(b"<script" in (folder / "模型.html").read_bytes(), damaged("HTML"))
    return ""


def damaged(name: str) -> Text:
    return msg("{name} is not as it should be.", name=name)


def _figures(_folder: Path) -> Text:
    from PIL import Image

    from prognosa_models.export.figures import Printed

    with speaking("zh"):
        figure = next(block for block in _computed(METHODS).document("curves").blocks if isinstance(block, Figure))
        for kind, signature in _SIGNATURES.items():
            style = FigureStyle.model_validate({"format": kind})
            content = Printed.of(Plate((figure,)), style).content()
            require(content.startswith(signature), damaged(kind.upper()))
            if style.applies("dpi"):
                shades = Image.open(io.BytesIO(content)).convert("L").getcolors() or ()
                require(len(shades) > 100, damaged(kind.upper()))
    return ""


def _report(language: Language, folder: Path) -> Text:
    from prognosa_models.report.writing import write_report

    write_report(Runner(load_plan(METHODS, silent)), folder, silent, language)
    with speaking(language):
        heading = tr("Results")
    require(heading.isascii() == (language == "en"), damaged(LANGUAGES[language]))
    for name, text in {
        "report.docx": zipfile.Path(folder / "report.docx", "word/document.xml").read_bytes(),
        "report.html": (folder / "report.html").read_bytes(),
        "tables.xlsx": zipfile.Path(folder / "tables.xlsx", "xl/sharedStrings.xml").read_bytes(),
    }.items():
        require(b"nodes" in text and (name == "tables.xlsx" or f">{heading}<".encode() in text), damaged(name))
    require(any(folder.glob("figures/*.tif")), damaged("figures"))
    return ""
