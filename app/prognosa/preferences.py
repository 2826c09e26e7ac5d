"""What the program remembers between starts."""

import json
from pathlib import Path

from PySide6.QtCore import QByteArray, QLocale, QSettings, Qt
from PySide6.QtGui import QGuiApplication

from prognosa_models.messages import Language

_MOST_RECENT = 6


class Preferences:
    def __init__(self, folder: Path) -> None:
        self._settings = QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat)

    def put(self, key: str, value: str | QByteArray) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()

    def layout(self, key: str) -> QByteArray:
        value = self._settings.value(key)
        return value if isinstance(value, QByteArray) else QByteArray()

    @property
    def language(self) -> Language:
        return "zh" if self._settings.value("language", QLocale.system().name()[:2]) == "zh" else "en"

    @property
    def dark(self) -> bool:
        system = "dark" if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
        return bool(self._settings.value("theme", system) == "dark")

    @property
    def recent(self) -> list[Path]:
        """They are not checked for existence: a lost network drive would hang the start."""
        try:
            return [Path(name) for name in json.loads(str(self._settings.value("recent", "[]")))]
        except ValueError, TypeError:
            return []

    def remember(self, path: Path) -> None:
        paths = dict.fromkeys([path.absolute(), *self.recent])
        self.put("recent", json.dumps([str(path) for path in paths][:_MOST_RECENT]))
