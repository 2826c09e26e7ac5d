"""A document is a title and a run of blocks, laid out like a paper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from prognosa_models.document.figures import Figure
from prognosa_models.messages import Message, Remedy, Text


def indented(text: Text) -> Text:
    """For a line of a table that belongs to the one above."""
    return Message("\u00a0" * 4 + "{text}", {"text": text})


class Advice(Message):
    """A note that speaks to the user. The window shows it, and a report leaves it out."""


def advice(text: Message) -> Advice:
    return Advice(text.template, text.arguments, text.plural_template)


@dataclass(frozen=True)
class Paragraph:
    text: Text
    tone: Literal["plain", "muted", "warning", "answer", "formula", "quote"] = "plain"
    """A quote is for pasting elsewhere."""


@dataclass(frozen=True)
class Heading:
    text: Text


@dataclass(frozen=True, eq=False)
class Table:
    id: str
    title: Text
    headings: tuple[Text, ...]
    rows: int
    row: Callable[[int], Sequence[Text]]
    """Cells are made when they are needed, so that a table of a million patients costs nothing to show."""
    text_columns: int = 1
    """So many columns on the left hold words. The rest hold numbers."""
    notes: tuple[Text, ...] = ()
    unrounded: Table | None = None
    """What is saved as a file, where the table is data for other programs."""
    folded: bool = False
    """On screen, only its first rows show until it is scrolled."""

    @staticmethod
    def of(
        id: str,
        title: Text,
        headings: Iterable[Text],
        rows: Iterable[Sequence[Text]],
        text_columns: int = 1,
        notes: Iterable[Text] = (),
        folded: bool = False,
    ) -> Table:
        cells = list(rows)
        return Table(
            id, title, tuple(headings), len(cells), cells.__getitem__, text_columns, tuple(notes), None, folded
        )


@dataclass(frozen=True, eq=False)
class Attachment:
    """A file that is the point of a result."""

    title: Text
    suffix: str
    content: Callable[[], str]


Block = Paragraph | Heading | Table | Figure | Remedy | Attachment


@dataclass(frozen=True)
class Document:
    title: Text
    blocks: tuple[Block, ...]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]
