"""Which spellings are one level, and the order of levels. Nothing here depends on the order of rows."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from prognosa_models.data.dataset import Column, level_key, number_text
from prognosa_models.data.limits import BATCH
from prognosa_models.data.spelling import parse_number
from prognosa_models.messages import InputError
from prognosa_models.progress import Progress

_ROMAN = re.compile(r"(?<![a-z])(?:xii|xi|x|ix|viii|vii|vi|v|iv|iii|ii|i)(?=[abc]?(?![a-z]))")
_ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
# Words that begin the levels of a scale, from its low end to its high end.
_SCALE = (
    ("none", "no", "never", "neg", "negative", "absent", "normal", "无", "否", "未", "不", "从不", "阴", "正常", "-"),
    ("low", "mild", "former", "small", "低", "轻", "小", "早", "弱", "一", "±"),
    ("medium", "mid", "middle", "moderate", "intermediate", "中", "二"),
    ("high", "severe", "current", "large", "高", "重", "大", "晚", "三"),
    ("四",),
    ("五",),
)
_RANKS = {word: rank for rank, words in enumerate(_SCALE) for word in words}
_SCALE_WORD = re.compile("|".join(word + r"\b" * word.isalpha() * word.isascii() for word in _RANKS))


def cell_key(text: str, decimal: str = ".") -> str:
    """Like `level_key`, and one key for all spellings of a number."""
    number = parse_number(text, decimal) if len(text) <= 15 else np.nan
    return number_text(number) if isfinite(number) else level_key(text)


def natural_order(levels: Iterable[str]) -> list[str]:
    """Numbers by size (G2, G10; ≤20, 20–50, >50), Roman numerals by value, and scales from low to high."""
    plain = {level: unicodedata.normalize("NFKC", level).casefold() for level in levels}
    # A lone I, V or X among other letters is a letter.
    roman = any(len(numeral) > 1 for text in plain.values() for numeral in _ROMAN.findall(text))

    def key(level: str) -> tuple[object, ...]:
        text = plain[level]
        if isfinite(number := parse_number(text)):
            return (len(_SCALE), ["", number, ""], 1, level)
        scale = _SCALE_WORD.match(text)
        if roman:
            text = _ROMAN.sub(lambda numeral: str(_ROMAN_NUMERALS.index(numeral[0]) + 1), text)
        side = 0 if text.startswith(("<", "≤")) else 2 if text.startswith((">", "≥")) else 1
        parts = re.split(r"(\d+(?:\.\d+)?)", "".join(text.lstrip("<>≤≥=([ ").split()))
        tokens = [float(part) if i % 2 else part for i, part in enumerate(parts)]
        if side == 2:
            tokens.append(np.inf)
        return (_RANKS[scale[0]] if scale else len(_SCALE), tokens, side, level)

    return sorted(plain, key=key)


def identifier_order(texts: Sequence[str], progress: Progress) -> NDArray[np.intp]:
    """Shorter first, then by character: a natural order that NumPy can sort a million of without holding the GIL."""
    keys = [np.zeros(0, "S1")]
    for start in range(0, len(texts), BATCH):
        progress(start / len(texts))
        keys.append(np.array([text.encode()[:48] for text in texts[start : start + BATCH]], "S"))
    joined = np.concatenate(keys)
    words = joined.astype(f"S{-(-joined.itemsize // 8) * 8}").view(">u8").reshape(len(joined), -(-joined.itemsize // 8))
    return np.lexsort((*words.astype(np.uint64).T[::-1], np.strings.str_len(joined).astype(np.uint8)))


def recoded(codes: NDArray[np.int32], targets: Sequence[int] | NDArray[np.integer]) -> NDArray[np.int32]:
    """Code i becomes `targets[i]`, and missing stays missing."""
    return np.append(targets, -1).astype(np.int32)[codes]


def level_position(column: Column, level: str) -> int:
    position = column.position(level)
    if position is None:
        raise InputError(
            "“{name}” has no level “{level}”. It has: {levels}.", name=column.name, level=level, levels=column.levels
        )
    return position


def arranged(column: Column, order: Sequence[str], reference: str | None) -> Column:
    """With the levels in `order` first. One that the data lack is passed over, but the reference must exist."""
    first = [position for level in order if (position := column.position(level)) is not None]
    if first:
        positions = list(dict.fromkeys([*first, *range(len(column.levels))]))
        levels = tuple(column.levels[position] for position in positions)
        column = replace(column, values=recoded(column.values, np.argsort(positions)), levels=levels)
    return column if reference is None else replace(column, reference=column.levels[level_position(column, reference)])
