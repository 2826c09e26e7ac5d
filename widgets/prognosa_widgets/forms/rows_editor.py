"""The editor of an option that repeats."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from prognosa_models.messages import tr
from prognosa_widgets.controls import STRETCH, button, column, discard, framed, icon_button, row
from prognosa_widgets.theme import GAP, TIGHT

if TYPE_CHECKING:
    from prognosa_widgets.forms.form import OptionsForm


class RowsEditor(QWidget):
    """A tuple of options, each with a small form of its own."""

    edited = Signal()

    def __init__(self, make: Callable[[], OptionsForm], lines: bool) -> None:
        super().__init__()
        self._make, self._lines = make, lines
        self._cards: dict[OptionsForm, QFrame] = {}
        self._list = column(spacing=TIGHT)
        self.add = button(tr("Add another"), self._add_empty, "link", "add")
        self.setLayout(column(self._list, row(self.add, STRETCH), spacing=2))

    @property
    def forms(self) -> list[OptionsForm]:
        return [*self._cards]

    def get(self) -> Any:
        return tuple(form.values() for form in self._cards if form.touched)

    def put(self, value: Any) -> None:
        for form in self.forms:
            discard(self._cards.pop(form))
        for item in value or [{}]:
            self._add(dict(item))

    def refresh(self) -> None:
        for form in self._cards:
            form.refresh()

    def _add(self, values: Mapping[str, Any]) -> None:
        form = self._make()
        form.load(values)
        form.edited.connect(lambda: self.edited.emit())
        remove = icon_button("close", tr("Remove"), lambda: self._remove(form))
        self._cards[form] = framed(row(form, column(remove, STRETCH), margin=TIGHT if self._lines else GAP), "card")
        self._list.addWidget(self._cards[form])

    def _add_empty(self) -> None:
        self._add({})
        self.edited.emit()

    def _remove(self, form: OptionsForm) -> None:
        discard(self._cards.pop(form))
        self.edited.emit()
