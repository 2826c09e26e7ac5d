"""Colours, spacing, the font and icons, light and dark."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from prognosa_models.messages import current_language
from prognosa_resources import FONT, FONT_FAMILY, ICONS

TIGHT, GAP, WIDE = 4, 8, 16
ROW = 26


@dataclass(frozen=True)
class Colours:
    window: str
    paper: str
    stripe: str
    ink: str
    muted: str
    faint: str
    border: str
    accent: str
    on_accent: str
    selection: str
    good: str
    warning: str
    warning_paper: str
    error: str
    error_paper: str


LIGHT = Colours(
    *("#f2f4f7", "#ffffff", "#f7f9fb", "#1b2430", "#5b6675", "#d8dde4", "#c5ccd6", "#0b6aa8", "#ffffff", "#d9eaf7"),
    *("#1a7f4e", "#955800", "#fff4dc", "#b42318", "#fdecea"),
)
DARK = Colours(
    *("#23272e", "#1a1d22", "#20242a", "#e4e8ee", "#9ca7b5", "#3a414b", "#49515d", "#5db2ee", "#0d1822", "#25425a"),
    *("#56c793", "#f0b452", "#3a2f17", "#ff8f85", "#40211f"),
)

_current = LIGHT


def colours() -> Colours:
    return _current


def apply_theme(application: QApplication, dark: bool) -> None:
    """Widgets that draw with `colours` or `icon` must be made again afterwards."""
    global _current
    c = _current = DARK if dark else LIGHT
    _load_font()
    font = QFont(FONT_FAMILY)
    font.setPixelSize(13)
    if current_language() != "zh":
        # The font's quotation marks and signs are as wide as a Chinese character unless told otherwise.
        font.setFeature(QFont.Tag("pwid"), 1)
    application.setStyle("Fusion")
    role, palette = QPalette.ColorRole, QPalette(QColor(c.window))
    for colour, roles in (
        (c.paper, (role.Base, role.ToolTipBase)),
        (c.stripe, (role.AlternateBase,)),
        (c.ink, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)),
        (c.muted, (role.PlaceholderText,)),
        (c.selection, (role.Highlight,)),
        (c.accent, (role.Link, role.Accent)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(c.border).darker(80 if dark else 125))
    application.setPalette(palette)
    sheet = (ICONS.parent / "window.qss").read_text(encoding="utf-8")
    for name, value in sorted({**vars(c), "icons": ICONS.as_posix()}.items(), reverse=True):
        sheet = sheet.replace(f"@{name}", value)
    application.setStyleSheet(sheet)
    # Last, because a new style gives tables, lists and menus the system's font again.
    application.setFont(font)


@cache
def _load_font() -> None:
    QFontDatabase.addApplicationFont(str(FONT))


def icon(name: str, colour: str | None = None) -> QIcon:
    return _icon(name, colour or _current.ink)


@cache
def _icon(name: str, colour: str) -> QIcon:
    renderer = QSvgRenderer(QByteArray((ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode())))
    result = QIcon()
    for size in (16, 32, 64, 256) if name == "prognosa" else (16, 20, 40):
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        result.addPixmap(pixmap)
        result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result
