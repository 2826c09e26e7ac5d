"""The import wizard: how a file will be read, with a preview that follows each choice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QGridLayout, QTableWidget, QTableWidgetItem, QTabWidget, QWidget

from prognosa_models.data.dataset import Dataset
from prognosa_models.data.preparing import DataSpec, prepare
from prognosa_models.data.reading import (
    ENCODINGS,
    SEPARATORS,
    applicable_options,
    first_rows,
    read_pasted,
    read_source,
    sheet_names,
)
from prognosa_models.data.source import ReadOptions, Source
from prognosa_models.messages import InputError, Text, msg, tr
from prognosa_models.progress import Progress
from prognosa_widgets.controls import button, column, framed, label, row, say, tip
from prognosa_widgets.forms.editors import ChoiceEditor
from prognosa_widgets.theme import ROW, TIGHT, WIDE
from prognosa_widgets.views.grid import Grid
from prognosa_widgets.workspace import Workspace

_PREVIEW_ROWS, _RAW_COLUMNS = 200, 40
_FIELDS = {
    "sheet": (msg("Sheet"), msg("The sheet of the workbook that holds the table.")),
    "encoding": (msg("Encoding"), msg("Change this if Chinese or accented letters look wrong in the preview.")),
    "separator": (msg("Separator"), msg("The character between the cells of a row.")),
    "decimal": (msg("Decimal mark"), msg("Whether one and a half is written 1.5 or 1,5.")),
    "header_row": (msg("Header row"), msg("The row that names the columns. Rows above it are skipped.")),
}


@dataclass(frozen=True, eq=False)
class _Preview:
    applicable: set[str]
    sheets: tuple[str, ...] = ()
    top: list[list[str]] | None = None
    source: Source | None = None
    dataset: Dataset | None = None
    problem: InputError | None = None


def _preview(origin: Path | str, options: ReadOptions, progress: Progress) -> _Preview:
    """As much as can be read: the choices are needed most when the table itself cannot be."""
    applicable = applicable_options(origin) if isinstance(origin, Path) else {"separator", "decimal", "header_row"}
    sheets: tuple[str, ...] = ()
    top = None
    try:
        sheets = sheet_names(origin, progress) if isinstance(origin, Path) else ()
        top = first_rows(origin, options, progress=progress)
        if isinstance(origin, Path):
            source = read_source(origin, options, progress, _PREVIEW_ROWS)
        else:
            source = read_pasted(origin, options, progress, _PREVIEW_ROWS)
        return _Preview(applicable, sheets, top, source, prepare(source, DataSpec(), {}, progress))
    except InputError as error:
        return _Preview(applicable, sheets, top, problem=error)


class ImportWizard(QDialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        origin: Path | str,
        options: ReadOptions,
        then: Callable[[ReadOptions], object],
    ) -> None:
        super().__init__(parent)
        self._workspace, self._origin = workspace, origin
        self.setWindowTitle(tr("Import data"))
        self.choices = {name: ChoiceEditor() for name in _FIELDS}
        self._cells: dict[str, QWidget] = {}
        settings = QGridLayout()
        for at, (name, (caption, help)) in enumerate(_FIELDS.items()):
            self.choices[name].offer([(None, tr("Automatic"))])
            self.choices[name].put(getattr(options, name))
            self.choices[name].edited.connect(self._read)
            self.choices[name].setToolTip(tip(help))
            self._cells[name] = framed(column(label(caption, "muted"), self.choices[name], spacing=TIGHT // 2))
            self._cells[name].setMaximumWidth(340)
            self._cells[name].hide()
            settings.addWidget(self._cells[name], 0, at)

        self.grid, self.top = Grid(workspace), QTableWidget()
        self.top.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.top.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.top.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.top.horizontalHeader().hide()
        self.top.verticalHeader().setDefaultSectionSize(ROW - 2)
        self.top.setWordWrap(False)
        self.top.cellClicked.connect(self._header_clicked)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.grid, tr("Preview"))
        self.tabs.addTab(self.top, tr("Top of the file: click the header row"))

        self.problem, self.notes, self.status = (
            label(role="error"),
            label(role="warning"),
            label(tr("Reading…"), "muted"),
        )
        self.problem.hide()
        self.notes.hide()
        self.go = button(tr("Import"), self.accept, "primary")
        self.go.setDefault(True)
        footer = row(self.status, button(tr("Cancel"), self.reject), self.go)
        footer.setStretch(0, 1)
        title = label(origin.name if isinstance(origin, Path) else tr("Pasted data"), "heading")
        self.setLayout(column(title, settings, self.problem, self.tabs, self.notes, footer, margin=WIDE))
        self.resize(1040, 620)
        self.accepted.connect(lambda: then(self._options()))
        self._read()

    def _options(self) -> ReadOptions:
        return ReadOptions(**{name: editor.get() for name, editor in self.choices.items()})

    def _header_clicked(self, line: int) -> None:
        self.choices["header_row"].put(line + 1)
        self._read()

    def _read(self) -> None:
        origin, options = self._origin, self._options()
        self.go.setEnabled(False)
        self._workspace.ask(self, lambda _, progress: _preview(origin, options, progress), self._show)

    def _show(self, preview: _Preview) -> None:
        top, source = preview.top or [], preview.source
        offers: dict[str, Mapping[Any, Text]] = {
            "sheet": {name: name for name in preview.sheets},
            "encoding": ENCODINGS,
            "separator": SEPARATORS,
            "decimal": {".": tr("Point (1.5)"), ",": tr("Comma (1,5)")},
            "header_row": {0: tr("No header"), **{n: tr("Row {n}", n=n) for n in range(1, len(top) + 1)}},
        }
        for name, editor in self.choices.items():
            proposed = offers[name].get(getattr(source.options, name)) if source and editor.get() is None else None
            automatic = tr("{name} (automatic)", name=proposed) if proposed else tr("Automatic")
            editor.offer([(None, automatic), *((value, str(text)) for value, text in offers[name].items())])
            self._cells[name].setVisible(name in preview.applicable)

        self.top.setRowCount(len(top))
        self.top.setColumnCount(min(len(top[0]), _RAW_COLUMNS) if top else 0)
        for line, cells in enumerate(top):
            for at, text in enumerate(cells[:_RAW_COLUMNS]):
                self.top.setItem(line, at, QTableWidgetItem(text))
        if source and source.options.header_row:
            self.top.selectRow(source.options.header_row - 1)
        self.tabs.setTabVisible(1, bool(top))
        if preview.problem and top:
            self.tabs.setCurrentWidget(self.top)
        self.grid.show_dataset(preview.dataset)

        notes: list[Text] = [*source.notes[:3]] if source else []
        if preview.dataset and (odd := [name for name, found in preview.dataset.columns.items() if found.undecided]):
            notes.append(
                tr("Some cells of {names} need your decision. The Data panel will ask after the import.", names=odd)
            )
        say(self.problem, preview.problem.message if preview.problem else None)
        say(self.notes, "\n".join(map(str, notes)))
        self.status.setText(
            tr("The preview shows the first rows. Types are judged on the whole file, which is never changed.")
        )
        self.go.setEnabled(preview.problem is None)
