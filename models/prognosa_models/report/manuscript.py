"""A report as a run of plain items, in one language. The writers of Word, HTML and the workbook know nothing else."""

from dataclasses import dataclass, field
from typing import Literal

from prognosa_models.document.figures import Plate
from prognosa_models.messages import Language


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    new_page: bool = False


@dataclass(frozen=True)
class Prose:
    text: str
    kind: Literal["body", "formula", "reference"] = "body"


@dataclass(frozen=True)
class Grid:
    series: str
    """The word before its number, with the S of a supplementary one."""
    number: int
    title: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int
    footnote: str = ""


@dataclass(frozen=True, eq=False)
class Picture:
    series: str
    number: int
    title: str
    plate: Plate
    footnote: str
    file: str
    """Without its suffix."""


def label(exhibit: Grid | Picture) -> str:
    return f"{exhibit.series}{exhibit.number}" if exhibit.number else ""


Item = Heading | Prose | Grid | Picture


@dataclass(frozen=True)
class Manuscript:
    title: str
    language: Language
    items: list[Item] = field(default_factory=list)
