"""Work the real window as a user would, with mouse and keyboard events."""

import time

import shiboken6
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QMenu, QScrollArea, QToolBar

from prognosa_widgets.docks.model_pages import PAGES

LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, program):
        self.program, self.session = program, program.session

    @property
    def window(self):
        return self.program.window

    def wait(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            self.breathe()
        return value

    def breathe(self):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.001)

    def settle(self):
        """Until every job has ended and the result is drawn."""
        for _ in range(3):
            self.breathe()
            self.wait(lambda: not self.session.jobs.all and self.drawn)

    @property
    def drawn(self):
        view = self.window.result.view
        return not view or not shiboken6.isValid(view) or view.complete

    def reveal(self, widget):
        parent = widget.parentWidget()
        while parent:
            if isinstance(parent, QScrollArea):
                parent.ensureWidgetVisible(widget)
            parent = parent.parentWidget()
        assert widget.isVisible() and widget.isEnabled(), f"{widget} cannot be reached"

    def click(self, widget, point=None, settle=True):
        self.reveal(widget)
        QTest.mouseClick(widget, LEFT, pos=point or widget.rect().center())
        if settle:
            self.settle()

    def press(self, within, text):
        self.click(next(b for b in within.findChildren(QAbstractButton) if b.text() == text and b.isVisible()))

    def tool(self, id):
        self.click(self.window.findChild(QToolBar).widgetForAction(self.window.commands[id]))

    def menu(self, id):
        action = self.window.commands[id]
        assert action.isEnabled()
        menu = next(owner for owner in action.associatedObjects() if isinstance(owner, QMenu))
        self.pick(menu, action.text())

    def pick(self, menu, text):
        menu.popup(self.window.mapToGlobal(QPoint(50, 50)))
        action = next(action for action in menu.actions() if action.text() == text)
        self.click(menu, menu.actionGeometry(action).center())

    def choose(self, combo, text):
        """The entry that is this text, or else the first that starts with it."""
        self.reveal(combo)
        at = combo.findText(text) if combo.findText(text) >= 0 else combo.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert at >= 0, f"{text} is not among {[combo.itemText(i) for i in range(combo.count())]}"
        combo.showPopup()
        view = combo.view()
        view.scrollTo(index := view.model().index(at, 0))
        QTest.mouseMove(view.viewport(), point := view.visualRect(index).center())
        self.click(view.viewport(), point)

    def type(self, editor, text):
        self.reveal(editor)
        editor.setFocus()
        editor.selectAll()
        QTest.keyClick(editor, Qt.Key.Key_Backspace)
        QTest.keyClicks(editor, text) if text.isascii() else editor.insert(text)
        self.settle()

    def tick(self, ticks, text):
        item = ticks.findItems(text, Qt.MatchFlag.MatchStartsWith)[0]
        ticks.scrollToItem(item)
        self.click(ticks.viewport(), ticks.visualItemRect(item).center())

    def fill(self, form, /, **values):
        """Fields of a generated form, by name."""
        for name, value in values.items():
            editor = form.fields[name].editor
            if not editor.isVisible():
                self.click(form.more)
            if isinstance(value, list):
                for text in value:
                    self.tick(editor, text)
            elif isinstance(value, bool):
                if editor.isChecked() != value:
                    self.click(editor, QPoint(7, editor.height() // 2))
            else:
                (self.choose if hasattr(editor, "showPopup") else self.type)(editor, value)

    def add_predictor(self, name, form=None):
        table = self.window.model.terms
        table.scrollToItem(item := table.rows[name])
        self.click(table.viewport(), QPoint(50, table.visualItemRect(item).center().y()))
        if form:
            self.choose(table.itemWidget(table.rows[name], 1), form)

    def model_tab(self, page):
        dock = self.window.model
        self.click(dock.tabs.tabBar(), dock.tabs.tabBar().tabRect(PAGES.index(page)).center())
        return dock.forms[page]

    def select(self, section, name):
        tree = self.window.project
        self.click(tree.viewport(), tree.visualItemRect(tree.nodes[section, name]).center())

    @property
    def dialog(self):
        shown = [w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()]
        return next((d for d in shown if not any(other.isVisible() for other in d.findChildren(QDialog))), None)

    def design(self, situation, design):
        """Open the validation wizard, and get to the first page of a design."""
        self.tool("validate")
        for radio in (self.dialog.choice.situations[situation], self.dialog.choice.designs[design]):
            self.click(radio, QPoint(8, radio.height() // 2))
        return self.turn()

    def turn(self):
        self.click(self.dialog.next)
        return self.dialog and self.dialog.checked.form

    def finish(self):
        while self.dialog:
            self.turn()
        assert self.session.state(self.session.selection.name) == "current"

    def will_choose(self, path, kind=""):
        """File dialogs belong to the operating system, so the next one is answered for the user."""
        QFileDialog.getOpenFileName = QFileDialog.getSaveFileName = staticmethod(lambda *_: (str(path), kind))

    def open_data(self, path):
        self.will_choose(path)
        self.tool("data")
        self.click(self.dialog.go)

    def table(self, id, analysis=None):
        return self.session.project.results[analysis or self.session.selection.name].result.tables[id]
