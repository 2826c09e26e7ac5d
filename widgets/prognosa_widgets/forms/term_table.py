"""Tick the predictors, and give each a form."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QPushButton, QTreeWidget, QTreeWidgetItem

from prognosa_models.data.dataset import Column, Dataset
from prognosa_models.document.formats import plain
from prognosa_models.document.plots import shortened
from prognosa_models.messages import plural, tr
from prognosa_models.modelling.forms import DEFAULT_KNOTS, FORM_HELP, FORMS, Term
from prognosa_models.modelling.kinds import DYNAMIC, AnyRecipe
from prognosa_models.modelling.terms import MOST_LEVELS, FixedTerm, default_form, form_of
from prognosa_widgets.controls import button, literal, tip
from prognosa_widgets.forms.editors import ChoiceEditor
from prognosa_widgets.forms.offers import column_text
from prognosa_widgets.theme import ROW

_STEPS = (0.001, 0.01, 0.1, 1, 5, 10, 100, 1000)


class TermTable(QTreeWidget):
    terms_edited = Signal(tuple)
    editor_wanted = Signal(Term)

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._columns: dict[str, Column] = {}
        self._terms: dict[str, Term] = {}
        self._listed: list[tuple[str, str]] = []
        self._filter, self._dynamic = "", False
        self._unfilled: set[str] = set()
        self._fixed: dict[str, FixedTerm] = {}
        self.setHeaderLabels([tr("Predictor"), tr("Form"), tr("Detail")])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 112)
        self.setColumnWidth(2, 100)
        self.setMinimumHeight(4 * ROW)
        self.itemChanged.connect(self._ticked)
        self.verticalScrollBar().valueChanged.connect(self._fill_in_view)

    def show_recipe(self, recipe: AnyRecipe, dataset: Dataset | None) -> None:
        terms, taken = {term.variable: term for term in recipe.terms}, set(recipe.roles.values())
        columns, self._dynamic = dict(dataset.columns) if dataset else {}, recipe.kind in DYNAMIC
        listed = [
            (name, column_text(found))
            for name, found in columns.items()
            if name in terms or (found.kind in ("continuous", "categorical") and name not in taken)
        ]
        listed += [(name, name) for name in terms if name not in columns]
        with QSignalBlocker(self):
            if listed != self._listed:
                self._list(listed)
            for name in terms.keys() | self._terms.keys():
                if name in self.rows:
                    self.rows[name].setCheckState(
                        0, Qt.CheckState.Checked if name in terms else Qt.CheckState.Unchecked
                    )
                    if terms.get(name) != self._terms.get(name) or columns.get(name) is not self._columns.get(name):
                        self._unfilled.add(name)
                        self._fixed.pop(name, None)
        self._terms, self._columns = terms, columns
        self._fill_in_view()

    def show_fixed(self, fixed: tuple[FixedTerm, ...]) -> None:
        """What the data made of each term."""
        self._fixed = {term.variable: term for term in fixed}
        for name in self._fixed.keys() & self.rows.keys():
            self._describe(name)

    def _describe(self, name: str) -> None:
        term, detail = self._fixed.get(name), self.detail(name)
        if term is None or detail is None:
            return
        if term.knots:
            text, full = str(plural("{n} knot", "{n} knots", len(term.knots))), ", ".join(map(plain, term.knots))
        elif term.cuts:
            text, full = str(plural("{n} group", "{n} groups", len(term.levels))), ", ".join(term.levels)
        elif term.levels:
            text = tr("vs {level}", level=shortened(term.levels[int(term.reference)], 9))
            full = tr("The reference level is {level}.", level=term.levels[int(term.reference)])
        else:
            text, full = tr("per {step}", step=term.per), tr("The increase for which the effect is reported.")
        detail.setText(literal(text))
        detail.setToolTip(tip(full))

    def _fill_in_view(self) -> None:
        """Rows get their controls as they come into view, since a hundred at once would hold up the window."""
        item = self.itemAt(0, 0) or self.topLevelItem(0)
        for _ in range(self.screen().size().height() // ROW):
            if item is None:
                break
            if (name := item.data(0, Qt.ItemDataRole.UserRole)) in self._unfilled:
                self._unfilled.remove(name)
                self._fill(item, self._terms.get(name), self._columns.get(name))
                self._describe(name)
            # A name has the whole line until it is ticked.
            if item.isFirstColumnSpanned() == (name in self._terms):
                item.setFirstColumnSpanned(name not in self._terms)
            item = self.itemBelow(item)

    def filter(self, text: str) -> None:
        self._filter = text.casefold()
        for item in self.rows.values():
            item.setHidden(self._filter not in item.text(0).casefold())
        self._fill_in_view()

    def tick_all(self) -> None:
        listed = [name for name, item in self.rows.items() if not item.isHidden()]
        new = [
            Term(variable=name, form=default_form(self._columns[name])) for name in listed if name not in self._terms
        ]
        kept = [term for name, term in self._terms.items() if new or name not in listed]
        self.terms_edited.emit((*kept, *new))

    def detail(self, name: str) -> QPushButton | None:
        widget = self.itemWidget(self.rows[name], 2)
        return widget if isinstance(widget, QPushButton) else None

    def _list(self, listed: list[tuple[str, str]]) -> None:
        """Rows that stay are kept, since making thousands anew would hold up the window."""
        before, after = {*self._listed}, {*listed}
        staying = [each for each in listed if each in before]
        if staying != [each for each in self._listed if each in after] or len(before) > 2 * len(staying):
            self.clear()
            self._terms, self.rows, before = {}, {}, set()
        for name, _ in before - after:
            self.takeTopLevelItem(self.indexOfTopLevelItem(self.rows.pop(name)))
            self._terms.pop(name, None)
        for at, (name, text) in enumerate(listed):
            if (name, text) not in before:
                item = self.rows[name] = QTreeWidgetItem([text])
                item.setData(0, Qt.ItemDataRole.UserRole, name)
                item.setToolTip(0, tip(text))
                item.setSizeHint(0, QSize(0, ROW + 1))
                item.setCheckState(0, Qt.CheckState.Unchecked)
                self.insertTopLevelItem(at, item)
                if self._filter not in text.casefold():
                    item.setHidden(True)
        self._listed, self.rows = listed, {name: self.rows[name] for name, _ in listed}

    def _fill(self, item: QTreeWidgetItem, term: Term | None, found: Column | None) -> None:
        if term is None or found is None:
            self.removeItemWidget(item, 1)
            self.removeItemWidget(item, 2)
            return
        chooser, form = self.itemWidget(item, 1), form_of(term, found)
        if not isinstance(chooser, ChoiceEditor):
            chooser = ChoiceEditor()
            chooser.edited.connect(partial(self._form_chosen, term.variable, chooser))
            self.setItemWidget(item, 1, chooser)
        forms = [value for value in FORMS if value != "auto" or not self._dynamic] if found.numeric else ["categorical"]
        chooser.offer([(value, str(text)) for value, text in FORMS.items() if value in forms])
        chooser.put(form)
        chooser.setToolTip(tip(FORM_HELP[form]))
        if form == "auto":
            self.removeItemWidget(item, 2)
            return
        knots = len(term.knots) if isinstance(term.knots, tuple) else term.knots or DEFAULT_KNOTS
        text = plural("{n} knot", "{n} knots", knots) if form == "spline" else tr("Change…")
        self.setItemWidget(item, 2, button(text, partial(self._detail_clicked, term.variable), "link"))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A click on the name ticks it too."""
        point = event.position().toPoint()
        if event.button() == Qt.MouseButton.LeftButton and (item := self.itemAt(point)):
            self.setCurrentItem(item, 0)
            ticked = item.checkState(0) == Qt.CheckState.Checked
            if not ticked or self.columnAt(point.x()) == 0:
                item.setCheckState(0, Qt.CheckState.Unchecked if ticked else Qt.CheckState.Checked)

    def _ticked(self, item: QTreeWidgetItem) -> None:
        name = item.data(0, Qt.ItemDataRole.UserRole)
        if item.checkState(0) == Qt.CheckState.Checked:
            self._change(Term(variable=name, form=default_form(self._columns[name])))
        else:
            self.terms_edited.emit(tuple(term for term in self._terms.values() if term.variable != name))

    def _change(self, term: Term) -> None:
        self.terms_edited.emit(tuple({**self._terms, term.variable: term}.values()))

    def _form_chosen(self, name: str, chooser: ChoiceEditor) -> None:
        if chooser.get() != form_of(self._terms[name], self._columns[name]):
            self._change(self._terms[name].changed(form=chooser.get(), knots=None, cuts=None, reference=None, per=None))

    def _detail_clicked(self, name: str) -> None:
        term, found = self._terms[name], self._columns[name]
        form = form_of(term, found)
        if form in ("spline", "groups"):
            self.editor_wanted.emit(term)
            return
        choices: dict[str, Callable[[], Term]]
        if form == "linear":
            choices = {tr("Automatic"): partial(term.changed, per=None)}
            choices |= {tr("per {step}", step=step): partial(term.changed, per=step) for step in _STEPS}
        else:
            levels = found.levels if found.coded else replace(found, values=found.values[:5000]).categories().levels
            choices = {
                tr("vs {level}", level=level): partial(term.changed, form=form, reference=level)
                for level in levels[:MOST_LEVELS]
            }
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text, make in choices.items():
            menu.addAction(literal(text), partial(lambda make: self._change(make()), make))
        if detail := self.detail(name):
            menu.popup(detail.mapToGlobal(detail.rect().bottomLeft()))
