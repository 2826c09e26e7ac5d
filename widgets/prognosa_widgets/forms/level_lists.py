"""The two lists of the variable editor: the order of levels, and the meaning of odd cells."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QListWidget, QTableWidget, QTableWidgetItem

from prognosa_models.analyses.cohort.odd_cells import is_limit
from prognosa_models.data.dataset import Column, OddCell
from prognosa_models.data.variables import choices
from prognosa_models.messages import tr
from prognosa_widgets.controls import STRETCH, Combo, button, column, icon_button, label, row, say, tip
from prognosa_widgets.theme import ROW, TIGHT

_MOST_LEVELS, _MOST_CELLS = 200, 40
_VALUED = ("continuous", "categorical")


class LevelOrder(QFrame):
    edited = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[str] = []
        self.list = QListWidget()
        self.list.setMinimumHeight(4 * ROW)
        self.up = icon_button("up", tr("Move up"), partial(self._move, -1))
        self.down = icon_button("down", tr("Move down"), partial(self._move, 1))
        self.setLayout(
            column(label(tr("Levels, in order")), row(self.list, column(self.up, self.down, STRETCH)), spacing=TIGHT)
        )
        self.hide()

    def show_levels(self, levels: Sequence[str], counts: Sequence[int]) -> None:
        self.shown, current = [*levels[:_MOST_LEVELS]], self.list.currentRow()
        self.list.clear()
        self.list.addItems(
            [tr("{level}  (n = {count})", level=level, count=n) for level, n in zip(self.shown, counts, strict=False)]
        )
        self.list.setCurrentRow(current)
        self.setVisible(bool(levels))

    def _move(self, by: int) -> None:
        at = self.list.currentRow()
        if at >= 0 and 0 <= at + by < len(self.shown):
            self.shown.insert(at + by, self.shown.pop(at))
            self.list.insertItem(at + by, self.list.takeItem(at))
            self.list.setCurrentRow(at + by)
            self.edited.emit(tuple(self.shown))


class OddCells(QFrame):
    decided = Signal(tuple)
    """Pairs of a cell's text and its meaning."""
    measure_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._limits: dict[str, str] = {}
        self._rest: list[str] = []
        self._listed: object = None
        self.table = QTableWidget(0, 3)
        self.table.setHorizontalHeaderLabels([tr("Cell"), tr("Rows"), tr("Means")])
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(ROW + 2)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnWidth(1, 64)
        self.table.setColumnWidth(2, 190)
        self.table.setShowGrid(False)
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self._more = label(role="muted")
        self.rest = button(tr("Make all undecided cells missing"), self._rest_missing, "link")
        about = label(tr("These cells do not fit the column. Choose what each means, or type a value."), "warning")
        self.at_limits = button(tr("Take each limit as the value"), self._at_limits, "link")
        self.at_limits.setToolTip(tip(tr("A cell such as <0.01 is a low value, not an unknown one.")))
        self._hint = label(tr("Cells such as <0.5 suggest a measurement, but this column is read as categories."))
        self.measured = button(tr("Make it continuous"), self.measure_wanted.emit, "link")
        links = (row(each, STRETCH) for each in (self.at_limits, self.rest))
        self.setLayout(
            column(about, self._hint, row(self.measured, STRETCH), self.table, self._more, *links, spacing=TIGHT)
        )

    def show_cells(self, found: Column, cells: Sequence[OddCell]) -> None:
        undecided = [cell.text for cell in cells if cell.meaning is None]
        # Blanking the lowest or highest values would bias a model, so it takes a choice of its own.
        self._limits = {
            text: choices(found, text)[1].meaning for text in undecided if found.kind in _VALUED and is_limit(text)
        }
        self._rest = [text for text in undecided if text not in self._limits]
        self.rest.setEnabled(bool(self._rest))
        self.rest.setText(
            tr("Make the other undecided cells missing") if self._limits else tr("Make all undecided cells missing")
        )
        self.at_limits.setVisible(bool(self._limits))
        for widget in (self._hint, self.measured):
            widget.setVisible(found.kind == "categorical" and any(is_limit(cell.text) for cell in cells))
        # Past the limit the undecided come first, so that all can be reached in turn.
        shown = (
            cells
            if len(cells) <= _MOST_CELLS
            else sorted(cells, key=lambda cell: cell.meaning is not None)[:_MOST_CELLS]
        )
        say(
            self._more,
            tr("{count} more are listed as these are decided.", count=len(cells) - len(shown))
            * (len(cells) > len(shown)),
        )
        if (listed := (found.kind, [cell.text for cell in shown])) != self._listed:
            self._listed = listed
            self.table.setRowCount(0)
            self.table.setRowCount(len(shown))
            for line, cell in enumerate(shown):
                self.table.setItem(line, 0, QTableWidgetItem(cell.text))
                self.table.setItem(line, 1, QTableWidgetItem(f"{cell.count:,}"))
                self.table.setCellWidget(line, 2, self._chooser(found, cell))
        for line, cell in enumerate(shown):
            if isinstance(chooser := self.table.cellWidget(line, 2), Combo) and not chooser.hasFocus():
                chooser.setCurrentIndex(-1 if cell.meaning is None else chooser.findData(cell.meaning))
                if cell.meaning and chooser.currentIndex() < 0:
                    chooser.setEditText(cell.meaning)

    def _chooser(self, found: Column, cell: OddCell) -> Combo:
        chooser = Combo()
        chooser.setEditable(True)
        chooser.setInsertPolicy(Combo.InsertPolicy.NoInsert)
        chooser.setCompleter(None)  # type: ignore[arg-type]
        for choice in choices(found, cell.text):
            chooser.addItem(str(choice.label), choice.meaning)
        chooser.setCurrentIndex(-1)
        chooser.activated.connect(lambda at: self.decided.emit(((cell.text, chooser.itemData(at)),)))
        if typed := chooser.lineEdit():
            typed.setPlaceholderText(tr("Choose…"))
            typed.textEdited.connect(lambda text: self.decided.emit(((cell.text, text.strip() or None),)))
        return chooser

    def _rest_missing(self) -> None:
        self.decided.emit(tuple((text, "") for text in self._rest))

    def _at_limits(self) -> None:
        self.decided.emit(tuple(self._limits.items()))
