"""The files of a report's folder, and which of them are the program's own to replace or remove."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from prognosa_models.files import digest, free_path, make_folder, write_file, write_together
from prognosa_models.messages import InputError, Text, msg

DOCUMENTS = ("report.docx", "report.html", "tables.xlsx")
_FIGURE = re.compile(r"figure-S?\d+\.(tif|png|pdf|svg)", re.IGNORECASE)
# The digest of each file as it was written.
_RECORD = ".prognosa-report"


def present(folder: Path) -> dict[str, bool]:
    """The files that are named as a report's are, and whether each is still as the program wrote it."""
    written = {}
    with suppress(OSError, ValueError, TypeError):
        written = dict(json.loads((folder / _RECORD).read_bytes()))
    figures = sorted(f"figures/{path.name}" for path in folder.glob("figures/*") if _FIGURE.fullmatch(path.name))
    names = (name for name in (*DOCUMENTS, *figures) if (folder / name).is_file())
    return {name: name in written and written[name] == digest(folder / name) for name in names}


def fill(folder: Path, files: Mapping[str, bytes], replace: bool) -> list[Text]:
    """Unless the user agreed to `replace` them, their files in the way are kept under other names, which it says."""
    make_folder(folder / "figures")
    before, wanted = present(folder), {name.casefold() for name in files}
    theirs = [name for name, ours in before.items() if not ours and name.casefold() in wanted]
    notes = [] if replace else [_keep(folder / name) for name in theirs]
    record = json.dumps({name: hashlib.sha256(content).hexdigest() for name, content in files.items()}, indent=1)
    write_together({folder / name: content for name, content in {**files, _RECORD: record.encode()}.items()})
    # A figure of an earlier report would pass for one of this.
    for name in (name for name, ours in before.items() if ours and name not in files):
        with suppress(OSError):
            (folder / name).unlink()
    return notes


def _keep(path: Path) -> Text:
    copy = free_path(path.with_stem(f"{path.stem}-kept"))
    try:
        write_file(copy, path.read_bytes())
    except OSError as error:
        raise InputError("{place}: {cause}", place=copy.name, cause=error.strerror or str(error)) from None
    return msg("“{name}” was yours or had your changes, so it is kept as “{copy}”.", name=path.name, copy=copy.name)
