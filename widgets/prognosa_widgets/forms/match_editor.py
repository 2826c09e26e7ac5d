"""Map a model's predictors to the columns, units and levels of new data, with the two populations side by side."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import ValidationError
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.external import External
from prognosa_models.analyses.validation.new_data import OUTCOME
from prognosa_models.analyses.validation.pairing import Pairing, pairings
from prognosa_models.data.dataset import Dataset
from prognosa_models.document.plots import shortened, with_unit
from prognosa_models.messages import Text, tr
from prognosa_widgets.controls import column, discard, framed, label, set_role, tip
from prognosa_widgets.forms.editors import ChoiceEditor, TextEditor
from prognosa_widgets.forms.offers import Offers, column_text
from prognosa_widgets.theme import GAP, TIGHT, WIDE


class MatchEditor(QWidget):
    edited = Signal()

    def __init__(self, offers: Offers) -> None:
        super().__init__()
        self._offers = offers
        self._matches: dict[str, dict[str, Any]] = {}
        self._asked: object = None
        self._shape: object = None
        self._table: QWidget = QWidget()
        self._summaries: dict[tuple[str, str | None], tuple[QLabel, QLabel]] = {}
        self.columns: dict[str, ChoiceEditor] = {}
        self.factors: dict[str, TextEditor] = {}
        self.levels: dict[tuple[str, str], ChoiceEditor] = {}
        self.setLayout(layout := column(self._table))
        self._layout = layout

    def get(self) -> Any:
        return tuple({"variable": name, **match} for name, match in self._matches.items() if any(match.values()))

    def put(self, value: Any) -> None:
        self._matches = {match.pop("variable"): match for match in map(dict, value or ())}
        self._shape = self._asked = None

    def refresh(self) -> None:
        model, data = self._offers.value("model"), self._offers.value("data")
        if self._asked and isinstance(self._asked, tuple) and self._asked[:2] != (model, data):
            self._matches = {}
        own = {
            name: self._offers.value(name) for name in ("model", "data", *OUTCOME, "id", "index_date", "measurements")
        }
        if (asked := (model, data, repr((own, self.get())))) == self._asked:
            return
        try:
            options = External.model_validate(
                {name: value for name, value in own.items() if value} | {"predictors": self.get()}
            )
        except ValidationError:
            return
        self._asked = asked
        self._offers.scope.workspace.ask(
            self, partial(pairings, options), lambda found: self._show(*found), lambda _: self._show([], Dataset({}, 0))
        )

    def _change(self, variable: str, **changes: Any) -> None:
        self._matches[variable] = self._matches.get(variable, {}) | changes
        self.edited.emit()

    def _show(self, found: Sequence[Pairing], dataset: Dataset) -> None:
        # Built again only when its lines change, so that typing a factor is never interrupted.
        shape = [(p.original.name, p.column and p.column.name, [level for level, _ in p.meanings]) for p in found]
        if shape != self._shape:
            self._shape = shape
            self._build(found, dataset)
        for pairing in found:
            mixes = {mix.trait.level: mix for mix in pairing.mixes}
            lines: Sequence[tuple[str | None, str | None]] = pairing.meanings
            for level, meaning in lines or [(None, None)]:
                mix = mixes.get(meaning) if meaning or not pairing.levels else None
                for new, widget in enumerate(self._summaries[pairing.original.name, level]):
                    widget.setText(str(mix.described(bool(new))) if mix else "")
                    set_role(widget, "problem" if mix and mix.suspicious else "muted")

    def _build(self, found: Sequence[Pairing], dataset: Dataset) -> None:
        grid = QGridLayout()
        grid.setContentsMargins(0, GAP, 0, 0)
        grid.setHorizontalSpacing(WIDE)
        grid.setVerticalSpacing(TIGHT)
        grid.setColumnStretch(1, 1)
        self._summaries, self.columns, self.factors, self.levels = {}, {}, {}, {}

        def add(*cells: QWidget | None, key: tuple[str, str | None] | None = None) -> None:
            if key:
                self._summaries[key] = label(wrap=False), label(wrap=False)
            line = grid.rowCount()
            for at, cell in enumerate((*cells, *(self._summaries[key] if key else ()))):
                if cell:
                    grid.addWidget(cell, line, at)

        headings: Sequence[Text] = (
            tr("In the model"),
            tr("In the new data"),
            tr("Multiply by"),
            tr("Development"),
            tr("Validation") if issubclass(self._offers.options, Validation) else tr("New data"),
        )
        add(*(label(text, "caption", wrap=False) for text in headings))
        offered = [(name, column_text(each)) for name, each in dataset.columns.items()]
        for pairing in found:
            name, title = pairing.original.name, with_unit(shortened(pairing.original.title, 22), pairing.original.unit)
            chooser = self.columns[name] = ChoiceEditor()
            chooser.offer(offered)
            chooser.put(pairing.column and pairing.column.name)
            chooser.setAccessibleName(str(title))
            chooser.edited.connect(partial(lambda n, c: self._change(n, column=c.get(), levels={}), name, chooser))
            factor = None if pairing.levels else self._factor(name)
            add(label(title, wrap=False), chooser, factor, key=None if pairing.meanings else (name, None))
            for level, meaning in pairing.meanings:
                editor = self.levels[name, level] = ChoiceEditor()
                editor.offer([(each, each) for each in pairing.levels])
                editor.put(meaning)
                editor.setToolTip(tip(tr("The model's level that this value of the new data stands for.")))
                editor.edited.connect(partial(self._level_chosen, name, level))
                editor.setMinimumWidth(110)
                add(
                    indented := framed(column(editor)),
                    label(f"← {shortened(level, 24)}", wrap=False),
                    None,
                    key=(name, level),
                )
                indented.setContentsMargins(WIDE, 0, 0, 0)
        discard(self._table)
        self._table = framed(grid)
        self._layout.addWidget(self._table)

    def _factor(self, name: str) -> TextEditor:
        editor = self.factors[name] = TextEditor(numeric=True)
        editor.put(self._matches.get(name, {}).get("factor"))
        editor.setPlaceholderText("1")
        editor.setFixedWidth(80)
        editor.setToolTip(tip(tr("Takes the new data's unit to the model's, such as 10 from cm to mm.")))
        editor.edited.connect(lambda: self._change(name, factor=editor.get()))
        return editor

    def _level_chosen(self, name: str, level: str) -> None:
        self._change(
            name, levels=self._matches.get(name, {}).get("levels", {}) | {level: self.levels[name, level].get()}
        )
