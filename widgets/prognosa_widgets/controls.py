"""Qt's controls, set up so that a user's text is never taken for markup or a mnemonic."""

from collections.abc import Callable
from html import escape
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QFileDialog,
    QFrame,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from prognosa_models.messages import Text, tr
from prognosa_widgets.theme import GAP, colours, icon

STRETCH = None


def tip(text: Text) -> str:
    return f"<qt>{escape(str(text))}</qt>"


def literal(text: Text) -> str:
    """For buttons and menus."""
    return str(text).replace("&", "&&")


def label(text: Text = "", role: str = "", wrap: bool = True) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    widget.setText(str(text))
    set_role(widget, role)
    if wrap:
        # Or a long name without spaces would widen the whole panel.
        widget.setMinimumWidth(40)
    return widget


def say(widget: QLabel, text: Text | None) -> None:
    """Show the text, or hide the label where there is none."""
    widget.setText(str(text or ""))
    widget.setVisible(bool(text))


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if isinstance(widget, QLabel):
            # Padding from the style sheet is left out of a wrapped label's height.
            widget.setMargin(6 if role in ("warning", "error", "formula", "quote") else 0)
            widget.setIndent(0)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)


def button(text: Text, action: Callable[[], object], role: str = "", symbol: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setProperty("role", role)
    widget.setAutoDefault(False)
    if symbol:
        widget.setIconSize(QSize(19, 15))
        widget.setIcon(icon(symbol, {"primary": colours().on_accent, "link": colours().accent}.get(role)))
    if role == "link":
        widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.clicked.connect(lambda: action())
    return widget


def icon_button(symbol: str, text: Text, action: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(icon(symbol))
    widget.setToolTip(tip(text))
    widget.setAccessibleName(str(text))
    widget.clicked.connect(lambda: action())
    return widget


class Combo(QComboBox):
    """Scrolling past it never changes an analysis, and a long entry never widens its panel."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.setMaxVisibleItems(18)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


Part = QWidget | QLayout | None


def _box(direction: QBoxLayout.Direction, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def row(*parts: Part, margin: int = 0, spacing: int = GAP) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = GAP) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, margin, spacing)


def framed(layout: QLayout, role: str = "") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidgetResizable(True)
    area.setWidget(content)
    return area


def discard(widget: QWidget) -> None:
    """Safe even inside one of the widget's own signals."""
    widget.hide()
    widget.deleteLater()


def show_dialog[D: QDialog](dialog: D) -> D:
    """Modal, but without a nested event loop, in which a finished job could change what the caller is holding."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setModal(True)
    dialog.show()
    return dialog


def tell(parent: QWidget, text: Text, *answers: tuple[Text, Callable[[], object]]) -> QMessageBox:
    """A message, or with answers a question that can also be cancelled."""
    box = QMessageBox(QMessageBox.Icon.Question if answers else QMessageBox.Icon.Warning, "Prognosa", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(str(text))
    actions = {box.addButton(literal(name), QMessageBox.ButtonRole.AcceptRole): action for name, action in answers}
    box.addButton(tr("Cancel") if answers else tr("OK"), QMessageBox.ButtonRole.RejectRole)
    box.finished.connect(lambda: actions.get(box.clickedButton(), lambda: None)())  # type: ignore[call-overload]
    return show_dialog(box)


def announce(parent: QWidget, text: Text, *answers: tuple[Text, Callable[[], object]]) -> None:
    """That something is done, and what the user may want next."""
    box = tell(parent, text, *answers)
    box.setIcon(QMessageBox.Icon.Information)
    next(b for b in box.buttons() if box.buttonRole(b) == QMessageBox.ButtonRole.RejectRole).setText(tr("Close"))


def choose_to_open(parent: QWidget, title: str, folder: Path, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(folder), kinds)
    return Path(name) if name else None


def choose_to_save(parent: QWidget, proposal: Path, kinds: dict[str, str], then: Callable[[Path], object]) -> None:
    """`kinds` names each suffix. A name typed without one of them gets that of the chosen kind."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    name, chosen = QFileDialog.getSaveFileName(parent, tr("Save as"), str(proposal), ";;".join(filters))
    if not name:
        return
    path = Path(name)
    if path.suffix.lower() not in kinds:
        path = path.with_name(path.name + filters.get(chosen, next(iter(kinds))))
        if path.exists():
            tell(parent, tr("“{name}” already exists.", name=path.name), (tr("Replace it"), lambda: then(path)))
            return
    then(path)
