from pathlib import Path

import pytest

from prognosa_models.data.preparing import DataSpec, prepare
from prognosa_models.data.reading import read_pasted, read_source


@pytest.fixture
def shared():
    folder = Path(__file__).parents[3] / "shared"
    if not (folder / "formats").is_dir():
        pytest.skip("the shared sample files are not beside this checkout")
    return folder


@pytest.fixture
def load():
    """A prepared data set from a path or from text, with the keys of a plan's data table."""

    def load(origin, others=None, **settings):
        spec = DataSpec(**settings)
        source = read_pasted(origin, spec) if isinstance(origin, str) else read_source(origin, spec)
        return prepare(source, spec, others or {})

    return load


@pytest.fixture
def column(load):
    """One typed column from its cells, with the keys of its variable settings."""

    def column(cells, /, name="x", **settings):
        text = f"row\t{name}\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))
        return load(text, header_row=1, decimal=".", variables={name: settings})[name]

    return column


@pytest.fixture
def shown():
    """A column, or each column of a data set, as the grid shows it."""

    def shown(table):
        if hasattr(table, "columns"):
            return {name: shown(column) for name, column in table.columns.items()}
        return [table.cell_text(row) for row in range(len(table.values))]

    return shown
