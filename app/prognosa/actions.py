"""Every command of the window, as a table, and the menus and toolbar made from it."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from prognosa_models.messages import Text
from prognosa_widgets.controls import literal, tip
from prognosa_widgets.theme import icon


@dataclass(frozen=True)
class Command:
    text: Text
    run: Callable[[], object]
    icon: str = ""
    keys: str | QKeySequence.StandardKey = ""
    enabled: Callable[[], object] = lambda: True
    help: Text = ""
    short: Text = ""
    """For the toolbar."""
    checked: Callable[[], bool] | None = None


class Actions(dict[str, QAction]):
    def __init__(self, parent: QWidget, commands: dict[str, Command]) -> None:
        super().__init__({id: _action(parent, command) for id, command in commands.items()})
        self._commands = commands

    def refresh(self) -> None:
        for id, command in self._commands.items():
            self[id].setEnabled(bool(command.enabled()))
            if command.checked:
                self[id].setChecked(command.checked())


def _action(parent: QWidget, command: Command) -> QAction:
    action = QAction(literal(command.text), parent)
    if command.icon:
        action.setIcon(icon(command.icon))
    if isinstance(command.keys, str):
        action.setShortcut(QKeySequence(command.keys))
    else:
        action.setShortcuts(command.keys)
    action.setIconText(str(command.short or command.text))
    action.setToolTip(tip(command.help or command.text))
    action.setCheckable(command.checked is not None)
    action.triggered.connect(lambda: command.run())
    return action
