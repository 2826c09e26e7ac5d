"""Ways to alter a file: its bytes, the values in its JSON or TOML, and the members of its zip."""

import copy
import zipfile

from hypothesis import strategies as st

from prognosa_models.project.archive import _checksum

GONE = "<the key is removed>"
NUMBERS = [0, -1, 1, 2, 0.5, 1e-9, 1e-300, 10**9, -(10**9), 10**30, 1e308, float("nan")]
TEXTS = ["", "x", "<b>{n}%s$\\", "年龄\0", "x" * 5000]
LISTS = [[], [0], [1e-9], [1e308], [-1e308, 0, 1e308], [1, 1, 1], [*range(1, 20_000)], ["x"], [[]]]
VALUES = [GONE, None, True, {}, *NUMBERS, *TEXTS, *LISTS]


def places(value, path=()):
    """The path of every value. Two items stand for a list."""
    inner = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, item in inner:
        yield (*path, key)
        yield from places(item, (*path, key))


def at(content, path):
    return at(content[path[0]], path[1:]) if path else content


def put(content, path, value):
    content = copy.copy(content)
    if path[1:]:
        content[path[0]] = put(content[path[0]], path[1:], value)
    elif value == GONE:
        del content[path[0]]
    else:
        content[path[0]] = value
    return content


def akin(old):
    """Values of its own type, which get past the first checks."""
    if isinstance(old, bool):
        return [not old]
    if isinstance(old, list):
        return [*LISTS, old[1:], old[::-1], old * 2]
    return TEXTS if isinstance(old, str) else [GONE, {}] if isinstance(old, dict) else NUMBERS


def altered(data, content):
    path = data.draw(st.sampled_from([*places(content)]), label="place")
    values = data.draw(st.sampled_from([VALUES, *[akin(at(content, path))] * 3]).map(lambda own: Choices(own)))
    return put(content, path, data.draw(st.sampled_from(values), label="value"))


class Choices(tuple):
    def _repr_pretty_(self, printer, _cycle):
        printer.text("…")


def damaged(data, content):
    """Cut short, or with some bytes replaced, removed or put in."""
    start = data.draw(st.sampled_from(range(len(content))), label="start")
    stop = start + data.draw(st.sampled_from([0, 1, 1, 4, 100, len(content)]), label="length")
    return content[:start] + data.draw(st.binary(max_size=4), label="bytes") + content[stop:]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, members, reseal=False, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            if not (reseal and name == "checksum"):
                archive.writestr(name, content)
        if reseal:
            archive.writestr("checksum", _checksum(archive))
    return path
