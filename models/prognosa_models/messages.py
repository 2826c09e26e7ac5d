"""Text for people: an English template and its arguments, translated only when shown.

Templates are the gettext ids. The first argument of `msg`, `tr` and `InputError`, and the first two of `plural`, must
be literal strings, so that `build_scripts/translations.py` finds them. Arguments are never parsed, so users' text
stays as it is.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from typing import Literal

from prognosa_resources import TRANSLATIONS

Language = Literal["en", "zh"]
LANGUAGES: dict[Language, str] = {"en": "English", "zh": "简体中文"}
_LIST_SEPARATOR = {"en": ", ", "zh": "、"}
_LONGEST_LIST = 12
_PLACEHOLDER = re.compile(r"( ?)\{(\w+)\}( ?)")
_CHINESE = re.compile("[“”\u3000-\u9fff\uff00-\uffef]{2}")

_current: Language = "en"
_spoken: ContextVar[Language | None] = ContextVar("language", default=None)


def set_language(language: Language) -> None:
    global _current
    _current = language


def current_language() -> Language:
    return _spoken.get() or _current


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """For this thread alone, so that a report can be written in one language while the window shows another."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


@dataclass(frozen=True)
class Message:
    """An argument may be text, a number, another message, or a list or tuple of these."""

    template: str
    arguments: Mapping[str, object] = field(default_factory=dict)
    plural_template: str | None = None

    def __str__(self) -> str:
        return render(self)


class Every(list[object]):
    """A list in prose, which is never cut short."""


Text = Message | str
"""A message to translate, or a user's own words."""


def msg(template: str, /, **arguments: object) -> Message:
    return Message(template, arguments)


def plural(one: str, many: str, /, n: int, **arguments: object) -> Message:
    return Message(one, {"n": n, **arguments}, many)


def tr(template: str, /, **arguments: object) -> str:
    """The text in the current language, for widgets."""
    return render(Message(template, arguments))


def render(value: object, language: Language | None = None) -> str:
    language = language or current_language()
    if isinstance(value, Message):
        english = value.plural_template if value.plural_template and value.arguments["n"] != 1 else value.template
        template = _catalogue(language).get(value.template, english)
        arguments = {name: render(item, language) for name, item in value.arguments.items()}
        return _PLACEHOLDER.sub(lambda found: _filled(found, arguments[found[2]]), template)
    if isinstance(value, list | tuple):
        most = len(value) if isinstance(value, Every) else _LONGEST_LIST
        shown = [render(item, language) for item in value[:most]]
        if isinstance(value, Every) and language == "en" and len(shown) > 1:
            return f"{', '.join(shown[:-1])} and {shown[-1]}"
        return _LIST_SEPARATOR[language].join(shown) + ("…" if len(value) > most else "")
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{float(f'{value:.6g}'):.15g}"
    return str(value)


def _filled(placeholder: re.Match[str], text: str) -> str:
    """Chinese templates leave spaces for a name in Latin letters, which are wrong between two Chinese characters."""
    template, (start, end) = placeholder.string, placeholder.span()
    before = "" if _CHINESE.fullmatch(template[:start][-1:] + text[:1]) else placeholder[1]
    after = "" if _CHINESE.fullmatch(text[-1:] + template[end:][:1]) else placeholder[3]
    return before + text + after


@dataclass(frozen=True)
class Remedy:
    """A change to a model's recipe that the window offers as a button."""

    label: Message
    changes: Mapping[str, object]


class InputError(Exception):
    """Something that the user can put right. The message names the cause and, where there is one, the remedy."""

    def __init__(self, template: str, /, **arguments: object) -> None:
        super().__init__(template)
        self.message = Message(template, arguments)
        self.field: str | None = None
        self.inner: str | None = None
        self.remedy: Remedy | None = None

    def about(self, field: str, inner: str | None = None) -> InputError:
        """Name the option at fault, and which of its own if it is a group, so that a form can show it there."""
        if self.field is None:
            self.field, self.inner = field, inner
        return self

    def __str__(self) -> str:
        return render(self.message)


@contextmanager
def concerning(field: str) -> Iterator[None]:
    """Whatever is refused inside is about this option."""
    try:
        yield
    except InputError as error:
        error.about(field)
        raise


@contextmanager
def within(group: str) -> Iterator[None]:
    """Whatever is refused inside is about one of this group's options."""
    try:
        yield
    except InputError as error:
        error.field, error.inner = group, error.field
        raise


@cache
def _catalogue(language: Language) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    translations: dict[str, str] = {}
    for path in sorted((TRANSLATIONS / language).glob("*.po")):
        with path.open("rb") as file:
            for entry in read_po(file):
                # Chinese has one plural form.
                source, target = (part if isinstance(part, str) else part[0] for part in (entry.id, entry.string or ""))
                if source and target:
                    translations[source] = target
    return translations
