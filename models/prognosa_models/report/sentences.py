"""What a report says of an analysis: sentences for its Methods and its Results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from prognosa_models.analyses.base import Analysis, Result
from prognosa_models.document.blocks import Document, Paragraph
from prognosa_models.messages import Every, Message, Text, msg

Topic = Literal["data", "size", "description", "model", "checks", "validation", "measures", "use", "software"]
TOPICS: dict[Topic, Text] = {
    "data": msg("Data and their preparation"),
    "size": msg("Sample size"),
    "description": msg("Description of the cohort"),
    "model": msg("Model development"),
    "checks": msg("Further analyses"),
    "validation": msg("Model validation"),
    "measures": msg("Measures of performance"),
    "use": msg("Presentation of the model"),
    "software": msg("Software"),
}


@dataclass(frozen=True)
class Sentence:
    text: Text
    topic: Topic | None = None
    """The part of the Methods that it belongs to. None is a result."""
    cites: tuple[str, ...] = ()
    shows: tuple[str, ...] = ()
    """The ids of the tables and figures that bear it out."""
    items: tuple[str, ...] = ()
    """Of TRIPOD+AI."""
    formula: bool = False
    pooled: bool = False
    """Whether it lists `names`, which are gathered into one sentence where several analyses say it."""


def method(topic: Topic, text: Text, *cites: str, items: str = "") -> Sentence:
    return Sentence(text, topic, cites, items=(*items.split(),))


def finding(text: Text, *shows: str, items: str = "") -> Sentence:
    return Sentence(text, shows=shows, items=(*items.split(),))


def said_once(sentences: Iterable[Sentence]) -> list[Sentence]:
    kept: dict[str, Sentence] = {}
    lists: dict[str, dict[str, object]] = {}
    for each in sentences:
        key, text = str(each.text), each.text
        if each.pooled and isinstance(text, Message) and isinstance(names := text.arguments["names"], Every):
            key = text.template
            lists[key] = lists.get(key, {}) | {str(name): name for name in names}
            text = replace(text, arguments={"names": Every(lists[key].values())})
        kept[key] = replace(each, text=text, cites=(*dict.fromkeys((*kept.get(key, each).cites, *each.cites)),))
    return [*kept.values()]


def reading(document: Document, *tones: str) -> list[Text]:
    return [block.text for block in document.blocks if isinstance(block, Paragraph) and block.tone in tones]


Account = Callable[[Any, Result[Any], Document], Iterable[Sentence]]
ACCOUNTS: dict[type[Analysis], Account] = {}


def account_of[A: Account](*kinds: type[Analysis]) -> Callable[[A], A]:
    def register(account: A) -> A:
        ACCOUNTS.update(dict.fromkeys(kinds, account))
        return account

    return register


def as_it_reads(_options: Analysis, _result: Result[Any], document: Document) -> Iterator[Sentence]:
    """For an analysis that has no account of its own."""
    return map(finding, reading(document, "plain"))
