"""Bytes to text."""

import codecs
from typing import BinaryIO

from prognosa_models.messages import InputError, Message, msg
from prognosa_models.progress import Progress

ENCODINGS: dict[str, Message] = {
    "utf_8": msg("Unicode (UTF-8)"),
    "utf_16": msg("Unicode (UTF-16)"),
    "gb18030": msg("Simplified Chinese (GBK, GB18030)"),
    "big5": msg("Traditional Chinese (Big5)"),
    "cp1252": msg("Western European (Windows-1252)"),
}
_SAMPLE = 1 << 16


def propose_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=list(ENCODINGS)).best()
    if best is None:
        raise unreadable_text()
    return best.encoding


def telling_sample(file: BinaryIO, progress: Progress) -> bytes:
    """Some whole lines, from the first that is not plain ASCII: those before it read alike in every encoding."""
    while block := file.read(_SAMPLE):
        progress(0)
        if b"\0" in block:
            return block
        block += file.readline(_SAMPLE)
        if not block.isascii():
            lines = block.splitlines(keepends=True)
            return b"".join(lines[[line.isascii() for line in lines].index(False) :])
    return b""


def codec(encoding: str) -> str:
    """The name to open a file with, so that a byte-order mark is dropped."""
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            "“{name}” is not an encoding. Choose from: {names}.", name=encoding, names=[*ENCODINGS]
        ) from None
    return "utf-8-sig" if name == "utf-8" else name


def unreadable_text() -> InputError:
    return InputError(
        "The text in the file cannot be read. Choose its encoding (encoding), or check that the file is complete."
    )
