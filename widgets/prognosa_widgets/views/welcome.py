"""The first screen: open data, recent files and worked examples."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QPushButton

from prognosa_models.document.plots import shortened
from prognosa_models.messages import LANGUAGES, current_language, tr
from prognosa_models.project.examples import EXAMPLES
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row, scrolling, tip
from prognosa_widgets.theme import GAP, TIGHT, WIDE, icon


class Welcome(QFrame):
    data_wanted = Signal()
    paste_wanted = Signal()
    project_wanted = Signal()
    size_wanted = Signal()
    file_chosen = Signal(Path)
    example_chosen = Signal(str)
    language_chosen = Signal(str)

    def __init__(self, recent: Sequence[Path]) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(icon("prognosa").pixmap(56, 56))
        name = column(
            label("Prognosa", "display"),
            label(tr("Build and validate clinical prediction models."), wrap=False),
            spacing=0,
        )
        self.languages = {
            code: button(text, partial(self.language_chosen.emit, code), "link")
            for code, text in LANGUAGES.items()
            if code != current_language()
        }
        self.open_data = button(tr("Open data…"), self.data_wanted.emit, "primary", "data")
        starts = row(
            self.open_data,
            button(tr("Paste data"), self.paste_wanted.emit, symbol="paste"),
            button(tr("Open project…"), self.project_wanted.emit, symbol="open"),
            button(tr("Sample size"), self.size_wanted.emit, symbol="size"),
            STRETCH,
        )
        hint = tr(
            "Data can be CSV, Excel, SPSS, Stata or SAS. “Open project” also opens another hospital's model file. You "
            "can drop any of them on this window. Nothing leaves this computer."
        )
        body = column(row(logo, name, STRETCH, *self.languages.values(), spacing=WIDE), spacing=GAP)
        body.addSpacing(WIDE)
        body.addLayout(column(starts, label(hint, "muted")))
        body.addSpacing(GAP)
        body.addWidget(label(tr("Worked examples"), "heading"))
        self.examples: dict[str, QPushButton] = {}
        for id, example in EXAMPLES.items():
            self.examples[id] = button(example.title, partial(self.example_chosen.emit, id), "link", "example")
            about = label(example.about, "muted")
            about.setContentsMargins(WIDE + GAP, 0, 0, 0)
            body.addLayout(column(row(self.examples[id], STRETCH), about, spacing=0))
        self.recent = [
            button(shortened(path.name, 60), partial(self.file_chosen.emit, path), "link", "project") for path in recent
        ]
        if recent:
            body.addSpacing(GAP)
            body.addWidget(label(tr("Recent files"), "heading"))
            body.addLayout(links := column(spacing=TIGHT))
            for link, path in zip(self.recent, recent, strict=True):
                link.setToolTip(tip(str(path)))
                links.addWidget(link, alignment=Qt.AlignmentFlag.AlignLeft)
        content = framed(body)
        content.setMaximumWidth(640)
        centred = row(STRETCH, content, STRETCH)
        centred.setStretch(1, 20)
        page = column(STRETCH, centred, STRETCH, STRETCH, margin=2 * WIDE)
        self.setLayout(column(scrolling(framed(page, "page"))))
