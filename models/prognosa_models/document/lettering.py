"""Breaking English and Chinese text into lines. Widths are multiples of the size of the font."""

import re

_WIDE = "\u2018-\u201f\u2026\u2264\u2265\u2e80-\uffff"
# A word, or one Chinese character, with the punctuation that must not be parted from it.
_PIECE = re.compile(rf"[“‘（《]*(?:[^ {_WIDE}]+|[^ ])[”’）》，。、；：！？…,.;:)]* *")


def text_width(text: str) -> float:
    """A slight overestimate for the bundled font, as a multiple of its size."""

    def width(character: str) -> float:
        if character >= "\u2014" or character in "mwMW%@±×":
            return 1
        return 0.34 if character in " \u00a0iljI.,:;()'" else 0.72 if character.isupper() else 0.58

    return sum(map(width, text))


def wrap(text: str, width: float) -> list[str]:
    """Lines break at spaces and between Chinese characters, and inside a word only if it would fill a line."""
    lines = [""]
    for word in _PIECE.findall(re.sub(r"[ \t\r\n]+", " ", text)):
        for piece in word if text_width(word.rstrip()) > width else [word]:
            if text_width(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def balanced(text: str, width: float) -> list[str]:
    """Lines of about the same length, wider than asked only where a word is."""
    least = max((text_width(word.rstrip()) for word in _PIECE.findall(text)), default=0)
    widest = max(width, least)
    best = wrap(text, widest)
    while (widest := widest - 0.5) >= least and len(lines := wrap(text, widest)) == len(best):
        best = lines
    return best
