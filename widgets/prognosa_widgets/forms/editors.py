"""One editor for each type of option. Values go out as typed, and the options class judges them."""

import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem

from prognosa_models.data.dataset import number_text
from prognosa_models.data.spelling import narrow
from prognosa_models.messages import tr
from prognosa_widgets.controls import Combo

Offer = Sequence[tuple[Any, str]]
"""Values and their labels."""


class TextEditor(QLineEdit):
    edited = Signal()

    def __init__(self, numeric: bool = False, many: bool = False, empty: object = None) -> None:
        super().__init__()
        self._numeric, self._many, self._empty = numeric, many, empty
        self.textEdited.connect(self.edited)

    def get(self) -> Any:
        text = (narrow(self.text()) if self._numeric else self.text()).strip()
        if self._many:
            parts = re.split(r"[,;、\s]" if self._numeric else r"[,;，；、]", text)
            return tuple(part.strip() for part in parts if part.strip())
        return text or self._empty

    def put(self, value: Any) -> None:
        parts = value if isinstance(value, tuple) else () if value is None else (value,)
        self.setText(", ".join(number_text(part) if isinstance(part, float) else str(part) for part in parts))


class SwitchEditor(QCheckBox):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.clicked.connect(self.edited)

    def get(self) -> Any:
        return self.isChecked()

    def put(self, value: Any) -> None:
        self.setChecked(bool(value))


class ChoiceEditor(Combo):
    """A value that is no longer on offer stays visible, so that nothing changes behind the user's back."""

    edited = Signal()

    def __init__(self, none: str | None = None) -> None:
        super().__init__()
        self._none = [(None, none)] if none else []
        self._offered: list[tuple[Any, str]] = []
        self._shown: list[tuple[Any, str]] = []
        self.setPlaceholderText(tr("Choose…"))
        self.activated.connect(self.edited)

    def offer(self, offered: Offer) -> None:
        self._offered = [*self._none, *offered]
        self.put(self.get())

    def get(self) -> Any:
        return self._shown[self.currentIndex()][0] if self.currentIndex() >= 0 else None

    def put(self, value: Any) -> None:
        known = value is None or any(value == offered for offered, _ in self._offered)
        shown = self._offered if known else [*self._offered, (value, str(value))]
        if shown != self._shown:
            self._shown = shown
            self.clear()
            self.addItems([text for _, text in shown])
        self.setCurrentIndex(next((at for at, (offered, _) in enumerate(shown) if offered == value), -1))


class SearchEditor(ChoiceEditor):
    """For a list that is too long to offer whole: any entry can also be typed."""

    def __init__(self, none: str) -> None:
        super().__init__()
        self._value: object = None
        self.setEditable(True)
        self.setInsertPolicy(Combo.InsertPolicy.NoInsert)
        if typing := self.lineEdit():
            typing.setPlaceholderText(none)
            # Leaving the field would otherwise count as choosing its text again.
            self.activated.disconnect(self.edited)
            self.activated.connect(self._chosen)
            typing.textEdited.connect(self._chosen)

    def _chosen(self) -> None:
        if self.get() != self._value:
            self._value = self.get()
            self.edited.emit()

    def offer(self, offered: Offer) -> None:
        if list(offered) != self._offered:
            self._offered, value = [*offered], self.get()
            self.clear()
            self.addItems([text for _, text in offered])
            self.put(value)

    def get(self) -> Any:
        return self.currentText().strip() or None

    def put(self, value: Any) -> None:
        self._value = value
        self.setCurrentIndex(-1)
        self.setEditText(value or "")


class TicksEditor(QListWidget):
    edited = Signal()

    def __init__(self, rows: int = 7) -> None:
        super().__init__()
        self._rows = rows
        self._offered: list[tuple[Any, str]] = []
        self._values: list[Any] = []
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemChanged.connect(self.edited)

    def offer(self, offered: Offer) -> None:
        if list(offered) != self._offered:
            self._offered = list(offered)
            self.put(self.get())

    def get(self) -> Any:
        return tuple(
            value for at, value in enumerate(self._values) if self.item(at).checkState() == Qt.CheckState.Checked
        )

    def put(self, value: Any) -> None:
        shown = dict(self._offered)
        shown |= {ticked: str(ticked) for ticked in value or () if ticked not in shown}
        self._values = [*shown]
        with QSignalBlocker(self):
            self.clear()
            for offered, text in shown.items():
                item = QListWidgetItem(text, self)
                item.setCheckState(Qt.CheckState.Checked if offered in (value or ()) else Qt.CheckState.Unchecked)
        self.setFixedHeight(min(max(len(shown), 1), self._rows) * max(self.sizeHintForRow(0), 20) + 4)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A click anywhere on a row ticks it."""
        index: QModelIndex = self.indexAt(event.position().toPoint())
        if index.isValid() and event.button() == Qt.MouseButton.LeftButton:
            item = self.item(index.row())
            ticked = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if ticked else Qt.CheckState.Checked)
