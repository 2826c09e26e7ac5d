"""Numbers for tables, figures and references, in the order in which the text first mentions them."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from string import ascii_uppercase, digits

from prognosa_models.document.blocks import Advice, Table
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.messages import Every, Text, current_language, msg, render, tr
from prognosa_models.project.project import Project
from prognosa_models.report.contents import placement, plate_alone, plate_of
from prognosa_models.report.manuscript import Grid, Picture, label
from prognosa_resources import PAGES

_MINUS = re.compile(r"(?:(?<![\w%)])|(?<=\de))-(?=\d)")


def joined(sentences: Iterable[Text]) -> str:
    """Without those that are advice to the user."""
    return ("" if current_language() == "zh" else " ").join(str(s) for s in sentences if not isinstance(s, Advice))


def before_stop(text: str, addition: str) -> str:
    return text[:-1] + addition + text[-1] if text.endswith((".", "。")) else text + addition


def in_ranges(labels: Iterable[str]) -> Every:
    """Three or more in a row become "Table S3 to Table S9", with the series in the order of their first mention."""
    series: dict[str, list[str]] = {}
    for each in labels:
        series.setdefault(each.rstrip(ascii_uppercase).rstrip(digits), []).append(each)
    found: list[Text] = []
    for name, own in series.items():
        places = ((each.removeprefix(name), at, each) for at, each in enumerate(own))
        for _, group in groupby(places, lambda place: int(place[0]) - place[1] if place[0].isdigit() else place):
            run = [each for *_, each in group]
            found += run if len(run) < 3 else [msg("{first} to {last}", first=run[0], last=run[-1])]
    return Every(found)


def _with_minus(table: Table, row: int) -> Iterator[str]:
    for column, cell in enumerate(map(str, table.row(row))):
        yield _MINUS.sub("−", cell) if column >= table.text_columns else cell


@dataclass
class Citations:
    cited: list[str] = field(default_factory=list)

    def added(self, text: str, keys: Sequence[str]) -> str:
        self.cited += [key for key in keys if key not in self.cited]
        own = sorted(self.cited.index(key) + 1 for key in keys)
        numbers = f"{own[0]}-{own[-1]}" if len(own) > 2 and own[-1] - own[0] < len(own) else ",".join(map(str, own))
        return before_stop(text, f"{'' if current_language() == 'zh' else ' '}[{numbers}]") if keys else text

    def references(self) -> list[str]:
        known = tomllib.loads((PAGES / "references.toml").read_text(encoding="utf-8"))
        return [f"{number}. {known[key]}" for number, key in enumerate(self.cited, 1)]


@dataclass
class Exhibits:
    project: Project
    analyses: Sequence[str]
    _counts: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    _combined: dict[int, Picture] = field(default_factory=dict)

    def add(self, analysis: str, block: Table | Figure, title: Text, into: dict[str, list[Grid | Picture]]) -> str:
        """To the list for its place. Returns what the text calls it."""
        plan = self.project.plan
        place = placement(plan, analysis, block).place
        if place == "omit":
            return ""
        if isinstance(block, Table):
            cells = [[*_with_minus(block, at)] for at in range(block.rows)]
            headings, notes = [*map(str, block.headings)], joined(block.notes)
            into[place].append(Grid(*self._next(True, place), str(title), headings, cells, block.text_columns, notes))
            return label(into[place][-1])
        for at, combined in enumerate(plan.figures.combined):
            keys = [part.key for part in combined.parts]
            if (analysis, block.id) in keys and all(name in self.analyses for name, _ in keys):
                if at not in self._combined:
                    plate = plate_of(self.project, combined)
                    parts = (
                        joined([tr("({letter}) {title}.", letter=letter, title=part.title), *part.notes])
                        for letter, part in zip(ascii_uppercase, plate.parts, strict=False)
                    )
                    title = combined.title or render(Every(dict.fromkeys(str(part.title) for part in plate.parts)))
                    self._combined[at] = self._picture("main", title, plate, [*parts])
                    into["main"].append(self._combined[at])
                return label(self._combined[at]) + ascii_uppercase[keys.index((analysis, block.id))]
        into[place].append(self._picture(place, title, plate_alone(self.project, analysis, block), block.notes))
        return label(into[place][-1])

    def _next(self, table: bool, place: str) -> tuple[str, int]:
        self._counts[table, extra := place == "supplement"] += 1
        return f"{msg('Table') if table else msg('Figure')} {'S' * extra}", self._counts[table, extra]

    def _picture(self, place: str, title: Text, plate: Plate, notes: Sequence[Text]) -> Picture:
        series, number = self._next(False, place)
        file = f"figure-{'S' * (place == 'supplement')}{number}"
        return Picture(series, number, str(title), plate, joined(notes), file)
