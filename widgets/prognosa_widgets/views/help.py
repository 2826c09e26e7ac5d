"""The guide and the tutorials, in a window of their own beside the program's."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QRect, QStandardPaths, Qt, QUrl
from PySide6.QtGui import (
    QCloseEvent,
    QImage,
    QKeySequence,
    QMouseEvent,
    QPixmap,
    QResizeEvent,
    QShortcut,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
)
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QTextBrowser, QWidget

from prognosa_models.files import write_file
from prognosa_models.messages import InputError, current_language, tr
from prognosa_models.project.examples import EXAMPLES
from prognosa_resources import ROOT
from prognosa_widgets.controls import Combo, choose_to_save, column, label, row, say, tell
from prognosa_widgets.theme import GAP, TIGHT, WIDE

PAGES = ("guide", *EXAMPLES)
PICTURE_RATIO = 2
"""Pixels of a picture's file to one of the window that it shows."""
_NARROWEST, _WIDEST = 340, 620


def page_path(page: str) -> Path:
    return ROOT / "help" / current_language() / f"{page}.md"


class Page(QTextBrowser):
    """Markdown, with each picture as wide as fits. A click shows a picture at its full size."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.path, self.pictures = Path(), dict[int, QImage]()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setIndentWidth(WIDE + GAP)

    def load(self, path: Path) -> None:
        self.path, self.pictures = path, {}
        self.setMarkdown(path.read_text(encoding="utf-8"))
        self.document().setDocumentMargin(WIDE - TIGHT)
        for block in self.blocks():
            spaced, cursor = block.blockFormat(), QTextCursor(block)
            spaced.setTopMargin(WIDE if spaced.headingLevel() else TIGHT if block.textList() else GAP)
            spaced.setLineHeight(1, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
            cursor.setBlockFormat(spaced)
            for piece in block.textFormats():
                cursor.setPosition(at := block.position() + piece.start)
                cursor.setPosition(at + piece.length, QTextCursor.MoveMode.KeepAnchor)
                if piece.format.isImageFormat():
                    self.pictures[at] = QImage(path.parent / piece.format.toImageFormat().name())
                else:
                    cursor.mergeCharFormat(self._style(spaced.headingLevel(), piece.format))
        self._fit_pictures()
        # Laid out to the end, so that any place can be scrolled to.
        self.document().documentLayout().blockBoundingRect(self.document().lastBlock())

    def _style(self, level: int, found: QTextCharFormat) -> QTextCharFormat:
        style = QTextCharFormat()
        if level:
            style.setProperty(QTextCharFormat.Property.FontSizeAdjustment, 3 - level)
        if level > 1 or found.isAnchor():
            style.setForeground(self.palette().link())
        if found.fontFixedPitch():
            style.setFont(self.font())
            style.setBackground(self.palette().highlight())
        return style

    def blocks(self) -> Iterator[QTextBlock]:
        return map(self.document().findBlockByNumber, range(self.document().blockCount()))

    def sections(self) -> list[QTextBlock]:
        return [block for block in self.blocks() if block.blockFormat().headingLevel() == 2]

    def scroll_to(self, block: QTextBlock) -> None:
        self.setTextCursor(QTextCursor(block))
        self.verticalScrollBar().setValue(round(self.document().documentLayout().blockBoundingRect(block).top()) - GAP)

    def _fit_pictures(self) -> None:
        # Qt would shrink a picture by dropping pixels, which makes its text unreadable.
        room, cursor = self.viewport().width() - 2 * self.document().documentMargin(), QTextCursor(self.document())
        for at, picture in self.pictures.items():
            shown, image = self._scaled(picture, room), QTextImageFormat()
            image.setName(f"picture:{at}")
            image.setWidth(shown.deviceIndependentSize().width())
            image.setHeight(shown.deviceIndependentSize().height())
            image.setAnchor(True)
            image.setAnchorHref(image.name())
            image.setToolTip(tr("Click to enlarge"))
            self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(image.name()), shown)
            cursor.setPosition(at)
            cursor.setPosition(at + 1, QTextCursor.MoveMode.KeepAnchor)
            cursor.setCharFormat(image)

    def _scaled(self, picture: QImage, room: float) -> QImage:
        width = max(min(picture.width() / PICTURE_RATIO, room), 1) * self.devicePixelRatioF()
        scaled = picture.scaledToWidth(int(width), Qt.TransformationMode.SmoothTransformation)
        scaled.setDevicePixelRatio(self.devicePixelRatioF())
        return scaled

    def enlarge(self, at: int) -> None:
        screen, popup = self.screen().availableGeometry(), _Enlarged(self, Qt.WindowType.Popup)
        popup.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        popup.setFrameShape(QFrame.Shape.Box)
        popup.setPixmap(QPixmap.fromImage(self._scaled(self.pictures[at], 0.9 * screen.width())))
        popup.adjustSize()
        popup.move(screen.center() - popup.rect().center())
        popup.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_pictures()


class _Enlarged(QLabel):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.close()


class Guide(QWidget):
    """It has no parent, so that it can be read and scrolled while the window waits for a dialog."""

    def __init__(self, window: QWidget) -> None:
        super().__init__()
        self._window = window
        self._taken: tuple[QRect, Qt.WindowState, int] | None = None
        self._read_to: dict[Path, int] = {}
        self.page, self.contents, self.status = Page(), Combo(), label(role="muted")
        self.contents.setPlaceholderText(tr("Contents"))
        self.search = QLineEdit(placeholderText=tr("Find in this page"), clearButtonEnabled=True)
        self.search.setFixedWidth(130)
        self.setLayout(column(column(row(self.contents, self.search), self.status, margin=GAP), self.page, spacing=0))
        self.contents.activated.connect(lambda: self.follow(QUrl(self.contents.currentData())))
        self.page.anchorClicked.connect(self.follow)
        self.search.textEdited.connect(lambda: self._find(self.page.textCursor().selectionStart()))
        self.search.returnPressed.connect(lambda: self._find(self.page.textCursor().selectionEnd()))
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        window.installEventFilter(self)
        self.follow(QUrl(page_path(PAGES[0]).name))

    def follow(self, link: QUrl) -> None:
        """To a page or a section of one, a picture at full size, or a copy of an example's data."""
        say(self.status, None)
        if link.scheme() == "picture":
            self.page.enlarge(int(link.path()))
        elif link.path().endswith(".csv"):
            self._save_copy(self.page.path.parent / link.path())
        else:
            self._turn_to(page_path(Path(link.path()).stem) if link.path() else self.page.path, link.fragment())

    def _turn_to(self, path: Path, section: str) -> None:
        bar, same = self.page.verticalScrollBar(), path == self.page.path
        if not same:
            self._read_to[self.page.path] = bar.value()
            self.page.load(path)
        self.contents.clear()
        for each in map(page_path, PAGES):
            self.contents.addItem(each.read_text(encoding="utf-8").partition("\n")[0].lstrip("# "), each.name)
            for block in self.page.sections() * (each == path):
                self.contents.addItem(f"      {block.text()}", f"#{anchor(block.text())}")
        self.setWindowTitle(self.page.document().firstBlock().text())
        self.contents.view().setMinimumWidth(_NARROWEST - 2 * GAP)
        found = next((block for block in self.page.sections() if anchor(block.text()) == section), None)
        self.page.scroll_to(found or self.page.document().firstBlock())
        if not found:
            bar.setValue(0 if same else self._read_to.get(path, 0))
        self.page.setFocus()

    def _find(self, start: int) -> None:
        text, document = self.search.text(), self.page.document()
        found = next((at for at in (document.find(text, start), document.find(text)) if not at.isNull()), None)
        say(self.status, tr("It is not on this page.") if text and not found else None)
        if found:
            self.page.setTextCursor(found)

    def _save_copy(self, file: Path) -> None:
        def save(path: Path) -> None:
            try:
                write_file(path, file.read_bytes())
            except InputError as error:
                tell(self, error.message)
            else:
                say(self.status, tr("The file is saved as {path}", path=str(path)))

        folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
        choose_to_save(self, folder / file.name, {file.suffix: "CSV"}, save)

    def show_beside(self) -> None:
        """At the right of the screen. A window that would be covered makes room until the guide is closed."""
        window, screen = self._window, self._window.screen().availableGeometry()
        title, width = window.geometry().top() - window.y(), min(max(screen.width() // 4, _NARROWEST), _WIDEST)
        place = screen.adjusted(screen.width() - width, title, 0, 0)
        rest = screen.adjusted(0, title, -width - TIGHT, 0)
        if window.geometry().intersects(place) and rest.width() >= window.minimumSizeHint().width():
            self._taken = window.normalGeometry(), window.windowState(), rest.width()
            window.showNormal()
            window.setGeometry(rest)
        self.setGeometry(place)
        self.show()

    def closeEvent(self, event: QCloseEvent) -> None:
        taken, self._taken = self._taken, None
        if taken and self._window.width() == taken[2]:
            self._window.setGeometry(taken[0])
            self._window.setWindowState(taken[1])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self.close()
        return False


def anchor(heading: str) -> str:
    """As links to a heading are written in Markdown."""
    return "".join(c for c in heading.lower().replace(" ", "-") if c.isalnum() or c == "-")


_guides: dict[QWidget, Guide] = {}


def show_help(parent: QWidget) -> None:
    """The guide opens where it was left, until its window goes."""
    if parent not in _guides:
        _guides[parent] = Guide(parent)
        parent.destroyed.connect(lambda: _guides.pop(parent).deleteLater())
    guide = _guides[parent]
    if not guide.isVisible():
        guide.show_beside()
    guide.setWindowState(guide.windowState() & ~Qt.WindowState.WindowMinimized)
    guide.raise_()
    guide.activateWindow()
