"""The guide that ships with the program."""

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from prognosa_models.messages import current_language, tr
from prognosa_resources import ROOT
from prognosa_widgets.controls import column, show_dialog
from prognosa_widgets.theme import GAP, TIGHT, WIDE


def show_help(parent: QWidget) -> None:
    dialog, page = QDialog(parent), QTextBrowser(openLinks=False)
    dialog.setWindowTitle(tr("Guide"))
    page.setMarkdown((ROOT / "help" / f"{current_language()}.md").read_text(encoding="utf-8"))
    page.document().setDocumentMargin(WIDE)
    block = page.document().begin()
    while block.isValid():
        spaced = block.blockFormat()
        spaced.setTopMargin(WIDE + GAP if spaced.headingLevel() else TIGHT if block.textList() else GAP)
        QTextCursor(block).setBlockFormat(spaced)
        block = block.next()
    dialog.setLayout(column(page))
    dialog.resize(760, 640)
    show_dialog(dialog)
