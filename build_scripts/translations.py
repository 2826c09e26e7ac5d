"""Keep the translation catalogues in step with the source.

`python build_scripts/translations.py [AREA ...]` adds new messages to the catalogues, untranslated, and removes unused
ones. `tests/test_translations.py` fails while anything is untranslated.
"""

import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = ROOT / "resources/prognosa_resources/translations/zh"
# A message belongs to the first area that uses it.
AREAS = {"data": ["models/prognosa_models/data"], "results": ["models"], "window": ["widgets", "app"]}
KEYWORDS: dict[str, tuple[int, ...] | None] = {"msg": None, "tr": None, "InputError": None, "plural": (1, 2)}

MessageId = str | tuple[str, ...]


def source_messages() -> dict[MessageId, str]:
    """The area of every message in the source."""
    areas: dict[MessageId, str] = {}
    for area, folders in AREAS.items():
        for path in sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py")):
            for _line, message, *_ in extract_from_file("python", path, KEYWORDS):
                areas.setdefault(message, area)
    return areas


def translations() -> dict[MessageId, str]:
    found: dict[MessageId, str] = {}
    for path in CATALOGUES.glob("*.po"):
        with path.open("rb") as file:
            for entry in read_po(file):
                text = entry.string if isinstance(entry.string, str) else (entry.string or [""])[0]
                if entry.id and text:
                    found[entry.id if isinstance(entry.id, str) else tuple(entry.id)] = text
    return found


def write(areas: list[str], known: dict[MessageId, str]) -> None:
    messages = source_messages()
    for area in areas:
        catalogue = Catalog(locale="zh_CN")
        for message in (message for message, home in messages.items() if home == area):
            text = known.get(message, "")
            catalogue.add(message, text if isinstance(message, str) else (text,)).flags.clear()
            if not text:
                print(f"{area}.po: untranslated: {message}")
        with (CATALOGUES / f"{area}.po").open("wb") as file:
            file.write(b'msgid ""\nmsgstr ""\n"Language: zh_CN\\n"\n"Plural-Forms: nplurals=1; plural=0;\\n"\n')
            file.write(b'"Content-Type: text/plain; charset=utf-8\\n"\n\n')
            write_po(file, catalogue, width=0, omit_header=True)


if __name__ == "__main__":
    write(sys.argv[1:] or list(AREAS), translations())
