"""A document on screen, with a way out of the window for each table and figure."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

from PySide6.QtCore import QMimeData, Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QGridLayout, QPushButton, QWidget

from prognosa_models.document.blocks import Attachment, Document, Heading, Paragraph, Table
from prognosa_models.document.figures import Figure
from prognosa_models.export.tables import clipboard_contents, save_csv
from prognosa_models.files import file_name, write_file
from prognosa_models.messages import Remedy, Text, tr
from prognosa_widgets.controls import STRETCH, button, choose_to_save, column, label, row, show_dialog
from prognosa_widgets.exporting.figure import FigureDialog
from prognosa_widgets.theme import GAP, TIGHT, WIDE
from prognosa_widgets.views.table import TableView
from prognosa_widgets.workspace import Workspace

_SLICE = 0.015


class DocumentView(QFrame):
    """Built a little at a time, so that a long result never holds up the window."""

    def __init__(self, document: Document, workspace: Workspace, analysis: str | None = None) -> None:
        super().__init__()
        self.document, self._workspace, self.analysis = document, workspace, analysis
        self.buttons: dict[tuple[str, str], QPushButton] = {}
        self.remedies: list[QPushButton] = []
        self._layout = column(spacing=GAP)
        self.setLayout(self._layout)
        self._work = self._build()
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._continue)
        self._timer.start()

    @property
    def complete(self) -> bool:
        return not self._timer.isActive()

    def _continue(self) -> None:
        started = perf_counter()
        for heavy in self._work:
            if heavy or perf_counter() - started > _SLICE:
                return
        self._timer.stop()

    def _build(self) -> Iterator[bool]:
        """Yields whether what it added is slow to paint."""
        self._text(self.document.title, "title")
        for block in self.document.blocks:
            if isinstance(block, Heading):
                self._layout.addSpacing(GAP)
                self._text(block.text, "heading")
            elif isinstance(block, Paragraph):
                self._text(block.text, block.tone)
                if block.tone == "quote":
                    self.buttons["quote", "copy"] = button(
                        tr("Copy"), partial(QApplication.clipboard().setText, str(block.text)), "link", "copy"
                    )
                    self._layout.addLayout(row(self.buttons["quote", "copy"], STRETCH))
            elif isinstance(block, Remedy):
                self.remedies.append(button(block.label, partial(self._workspace.apply, block), symbol="model"))
                self._layout.addLayout(row(self.remedies[-1], STRETCH))
            elif isinstance(block, Attachment):
                self.buttons["file", "save"] = button(
                    block.title, partial(self._save_attachment, block), "primary", "download"
                )
                self._saved = label(role="muted", wrap=False)
                self._layout.addLayout(row(self.buttons["file", "save"], self._saved, STRETCH))
            else:
                yield from self._table(block) if isinstance(block, Table) else self._figure(block)
                if block.notes:
                    self._text(" ".join(map(str, block.notes)), "muted")
                self._layout.addSpacing(TIGHT)
            yield False

    def _text(self, text: Text, role: str) -> None:
        widget = label(text, role)
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._layout.addWidget(widget)

    def _caption(self, block: Table | Figure, **buttons: QPushButton) -> None:
        line = row(label(block.title, "caption"), *buttons.values(), spacing=TIGHT)
        line.setStretch(0, 1)
        self.buttons |= {(block.id, name): widget for name, widget in buttons.items()}
        self._layout.addLayout(line)

    def _table(self, table: Table) -> Iterator[bool]:
        copy = partial(self._copy, table)
        save = button(tr("Save…"), partial(self._save_table, table), "link", "download")
        self._caption(table, copy=button(tr("Copy"), copy, "link", "copy"), save=save)
        self._layout.addWidget(TableView(table, copy))
        yield True

    def _figure(self, figure: Figure) -> Iterator[bool]:
        from prognosa_widgets.views.panel import PIXELS_PER_MM, PanelView, colour_of, left_margin

        self._caption(figure, save=button(tr("Export…"), partial(self._export_figure, figure), "link", "download"))
        if figure.legend:
            legend = QGridLayout()
            legend.setHorizontalSpacing(WIDE)
            across = 3 if sum(len(str(line.label)) for line in figure.legend) > 60 else 4
            for at, line in enumerate(figure.legend):
                stroke = QWidget()
                stroke.setFixedSize(22, 2)
                colour = colour_of(line.colour, figure.palette).name()
                stroke.setStyleSheet(f"border-top: 2px {'dashed' if line.dashed else 'solid'} {colour}")
                legend.addLayout(row(stroke, label(line.label, wrap=False), STRETCH), *divmod(at, across))
            self._layout.addLayout(row(STRETCH, legend, STRETCH))
        grid = QGridLayout()
        grid.setSpacing(0)
        self._layout.addLayout(grid)
        margins = [
            max(map(left_margin, figure.panels[at :: figure.columns]), default=0) for at in range(figure.columns)
        ]
        for at, panel in enumerate(figure.panels):
            view = PanelView()
            # It belongs to the page at once, in case that is closed meanwhile, and is shown when it is whole.
            view.setParent(self)
            view.setFixedHeight(round(panel.height * PIXELS_PER_MM))
            view.setMaximumWidth(520 if figure.narrow else 1100)
            yield from (False for _ in view.drawing(panel, margins[at % figure.columns], figure.palette))
            grid.addWidget(view, *divmod(at, figure.columns))
            view.show()
            yield True

    def _confirm(self, block: Table | Figure, name: str, text: str) -> None:
        pressed = self.buttons[block.id, name]
        pressed.setText(text)
        QTimer.singleShot(2000, pressed, lambda: pressed.setText(tr("Copy") if name == "copy" else tr("Save…")))

    def _copy(self, table: Table) -> None:
        def done(contents: tuple[str, str]) -> None:
            data = QMimeData()
            data.setText(contents[0])
            data.setHtml(contents[1])
            QApplication.clipboard().setMimeData(data)
            self._confirm(table, "copy", tr("Copied"))

        self._workspace.ask(self, lambda _, progress: clipboard_contents(table, progress), done)

    def _save_table(self, table: Table) -> None:
        def save(path: Path) -> None:
            title = tr("Saving {name}", name=path.name)
            self._workspace.ask(
                self,
                lambda _, progress: save_csv(table, path, progress),
                lambda _: self._confirm(table, "save", tr("Saved")),
                title=title,
            )

        choose_to_save(self, self._workspace.folder / table.id.partition(":")[0], {".csv": "CSV"}, save)

    def _export_figure(self, figure: Figure) -> None:
        show_dialog(FigureDialog(self.window(), self._workspace, figure, self.analysis))

    def _save_attachment(self, file: Attachment) -> None:
        def save(path: Path) -> None:
            self._workspace.ask(
                self,
                lambda *_: write_file(path, file.content()),
                lambda _: self._saved.setText(tr("Saved")),
                title=tr("Saving {name}", name=path.name),
            )

        proposal = self._workspace.folder / (file_name(self.analysis or "") + file.suffix)
        choose_to_save(self, proposal, {file.suffix: file.suffix[1:].upper()}, save)
