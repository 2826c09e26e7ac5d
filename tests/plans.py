"""Run a plan on columns held in memory, through the same options and result ids as a plan file.

    fitted = fit(gbsg(), ["age", {"variable": "nodes", "form": "spline"}], ties="breslow")
    fitted["coefficients"]["age"]["estimate"]             one cell
    fitted["coefficients"].columns["se"]                  one column

A table of columns is a dict of sequences, in which None and NaN are blank cells. Unless told otherwise, a model uses
the columns `time` and `status`, with 1 for the event. `kind="logistic"` needs `status` alone, and `kind="linear"` an
`outcome`.
"""

import csv
from pathlib import Path

import numpy as np

import prognosa_resources
from prognosa_models.data.source import RawColumn, ReadOptions, Source
from prognosa_models.progress import silent
from prognosa_models.project.plan import parse_plan
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Runner

REFERENCE = Path(__file__).parent / "reference"
GBSG = Path(prognosa_resources.__file__).parent / "examples" / "gbsg.csv"


def run(plan, **tables):
    """{analysis: {table id: Numbers}}. Each keyword is a data set, which the plan need not list."""
    working = runner(plan, **tables)
    return {name: working.run(name, silent).result.tables for name in working.project.plan.analysis}


def runner(plan, **tables):
    plan = parse_plan({**plan, "data": {name: {} for name in tables} | plan.get("data", {})})
    return Runner(Project(plan, {name: source(columns) for name, columns in tables.items()}))


def cox(terms, **options):
    """A model of the data set `development`, Cox unless `kind` says otherwise. A term may be just a name."""
    terms = [{"variable": term} if isinstance(term, str) else term for term in terms]
    event = {"event": "status", "event_value": 1}
    outcome = {"cox": {"time": "time", **event}, "logistic": event, "linear": {}}[options.get("kind", "cox")]
    return {"kind": "cox", "data": "development", **outcome, "terms": terms, **options}


def spline(variable, knots=4, **settings):
    return {"variable": variable, "form": "spline", "knots": knots, **settings}


def categorical(variable, **settings):
    return {"variable": variable, "form": "categorical", **settings}


def result(analysis, model, **tables):
    """The whole result of one analysis of one model: its facts as well as its tables."""
    plan = {"model": {"model": model}, "analysis": {"analysis": {"model": "model", **analysis}}}
    return runner(plan, **tables).run("analysis", silent).result


def fit(columns, terms, **options):
    return result({"kind": "fit"}, cox(terms, **options), development=columns).tables


def predict(columns, terms, horizon, new=None, **options):
    analysis = {"kind": "predict", "data": "new", "horizon": horizon}
    return result(analysis, cox(terms, **options), development=columns, new=new or columns).tables


def bootstrap(columns, terms, resamples=50, seed=1, **options):
    analysis = {"kind": "bootstrap", "resamples": resamples, "seed": seed}
    return result(analysis, cox(terms, **options), development=columns).tables


def develop(columns, terms, **options):
    """The fitted model with its cohort, for tests of what no result table shows."""
    return runner({"model": {"model": cox(terms, **options)}}, development=columns).development("model", silent).fitting


def source(columns):
    raw = tuple(_raw_column(name, cells) for name, cells in columns.items())
    return Source(raw, len(next(iter(columns.values()))), ReadOptions())


def _raw_column(name, cells):
    if not any(isinstance(cell, str) for cell in cells):
        return RawColumn(name, np.array(cells, float))
    texts = tuple(dict.fromkeys(str(cell) for cell in cells if cell))
    return RawColumn(name, None, np.array([texts.index(cell) if cell else -1 for cell in cells], np.int32), texts)


def read_columns(path):
    """A CSV file without blanks, as a table of columns."""

    def typed(cells):
        try:
            return np.array(cells, float)
        except ValueError:
            return np.array(cells)

    with path.open(encoding="utf-8", newline="") as file:
        return {name: typed(cells) for name, *cells in zip(*csv.reader(file), strict=True)}


def gbsg():
    """The worked example, with `rfstime` also under the name `time`."""
    columns = read_columns(GBSG)
    return columns | {"time": columns["rfstime"]}


def take(columns, rows):
    return {name: np.asarray(cells)[rows] for name, cells in columns.items()}
