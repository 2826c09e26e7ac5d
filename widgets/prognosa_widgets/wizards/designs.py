"""The first page of the validation wizard: what the user has, and the designs that suit it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QStackedWidget, QWidget

from prognosa_models.analyses.base import Context
from prognosa_models.analyses.validation.apparent import Apparent
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_models.analyses.validation.clusters import InternalExternal
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.cross_validation import CrossValidation
from prognosa_models.analyses.validation.external import External
from prognosa_models.analyses.validation.published import ExternalEquation
from prognosa_models.analyses.validation.risk_column import ExternalRisks
from prognosa_models.analyses.validation.split import Split
from prognosa_models.analyses.validation.split_document import CAUTIONS
from prognosa_models.messages import Message, msg, tr
from prognosa_widgets.controls import STRETCH, button, column, framed, label, literal, row
from prognosa_widgets.theme import GAP, WIDE


@dataclass(frozen=True, eq=False)
class Design:
    kind: type[Validation]
    title: Message | None = None
    help: Message | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


def _split(how: str, title: Message) -> Design:
    return Design(Split, title, CAUTIONS[how], {"split": how})


SITUATIONS: dict[str, tuple[Message, dict[str, Design]]] = {
    "one": (
        msg("One data set"),
        {
            "bootstrap": Design(Bootstrap),
            "cross_validation": Design(CrossValidation),
            "time": _split("time", msg("Split by time")),
            "random": _split("random", msg("Random split")),
            "apparent": Design(Apparent),
        },
    ),
    "centres": (
        msg("Several centres in one data set"),
        {"internal_external": Design(InternalExternal), "place": _split("place", msg("Split by place"))},
    ),
    "new": (
        msg("New data for an existing model"),
        {
            "external": Design(External),
            "external_equation": Design(ExternalEquation),
            "external_risks": Design(ExternalRisks),
        },
    ),
}


class DesignPage(QWidget):
    """In each situation, the first design that is possible is recommended."""

    chosen = Signal()

    def __init__(self, context: Context, open_data: Callable[[], object]) -> None:
        super().__init__()
        self.situations: dict[str, QRadioButton] = {}
        self.designs: dict[str, QRadioButton] = {}
        self._pages, group = QStackedWidget(), QButtonGroup(self)
        for at, (id, (title, designs)) in enumerate(SITUATIONS.items()):
            group.addButton(radio := QRadioButton(literal(title)), at)
            self.situations[id] = radio
            self._pages.addWidget(self._designs(designs, context, open_data))
        group.idToggled.connect(lambda: self._turn(group.checkedId()))
        built = bool(context.recipe and context.recipe.terms)
        self.situations[
            "one" if built and context.recipe and context.recipe.data == context.data else "new"
        ].setChecked(True)
        choices = row(*self.situations.values(), STRETCH, spacing=WIDE)
        self.setLayout(
            column(label(tr("What do you have?"), "heading"), choices, framed(column(self._pages, margin=GAP), "card"))
        )

    def _designs(self, designs: Mapping[str, Design], context: Context, open_data: Callable[[], object]) -> QWidget:
        lines, recommended = column(spacing=GAP), False
        for id, design in designs.items():
            title, possible = design.title or design.kind.title, design.kind.available(context)
            first, recommended = possible and not recommended, recommended or possible
            text = tr("{name} (recommended)", name=title) if first and design is next(iter(designs.values())) else title
            radio = self.designs[id] = QRadioButton(literal(text))
            radio.setEnabled(possible)
            radio.setChecked(first)
            radio.clicked.connect(self.chosen)
            notes = column(label(design.help or design.kind.help, "muted"), spacing=0)
            if not possible and not (
                context.recipe and context.recipe.terms and (design.kind.travels or not context.recipe.file)
            ):
                notes.addWidget(label(tr("Build a model first."), "muted"))
            elif not possible:
                notes.addLayout(row(button(tr("Open the new data…"), open_data, "link", "data"), STRETCH))
            notes.setContentsMargins(WIDE + 6, 0, 0, 0)
            lines.addLayout(column(radio, notes, spacing=0))
        lines.addStretch(1)
        return framed(lines)

    def _turn(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        self.chosen.emit()

    @property
    def design(self) -> Design | None:
        _, designs = [*SITUATIONS.values()][self._pages.currentIndex()]
        return next((design for id, design in designs.items() if self.designs[id].isChecked()), None)
