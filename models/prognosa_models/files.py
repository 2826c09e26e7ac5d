"""Write a file whole or not at all."""

import errno
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from prognosa_models.messages import InputError, tr


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk. Until then the old one stands."""
    path = Path(os.path.realpath(path))
    stem = f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]}"
    temporary = path.parent / f"{stem}-{secrets.token_hex(4)}.part"
    try:
        # Renaming would ignore that the user has protected the file.
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with temporary.open("xb") as file:
            # What a killed save left holds patient data. And of two saves at once, only one can now finish.
            remove(other for other in path.parent.glob(f"{stem}-*.part") if other != temporary)
            # A file of patient data that the user has restricted stays restricted.
            if path.exists():
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise InputError(
            "“{name}” could not be saved: {cause}. Any earlier file is unchanged. Close it if another program has it "
            "open, or try another folder.",
            name=path.name,
            cause=error.strerror,
        ) from None
    finally:
        remove([temporary])


def remove(paths: Iterable[Path]) -> None:
    """Those that can be removed."""
    for path in paths:
        with suppress(OSError):
            path.unlink()


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_together(files: Mapping[Path, bytes]) -> None:
    """None replaces its old file until all are on the disk, and the first goes first: if another program has that one
    open, nothing changes."""
    with ExitStack() as stack:
        for path, content in reversed([*files.items()]):
            file = stack.enter_context(replacing(path))
            file.write(content)
            file.flush()
            # A network drive may say only now that it is full.
            os.fsync(file.fileno())


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            "The folder “{name}” could not be made: {cause}.", name=str(path), cause=error.strerror
        ) from None


def failure_text(error: BaseException) -> str | None:
    """For what the user or the machine is the cause of. None for a fault of the program."""
    if isinstance(error, MemoryError):
        return tr("There is not enough memory for this. Close other programs, or use fewer rows or predictors.")
    if isinstance(error, OSError) and error.strerror:
        return tr("{place}: {cause}", place=error.filename, cause=error.strerror) if error.filename else error.strerror
    return str(error) if isinstance(error, InputError) else None


def digest(path: Path) -> str | None:
    """None if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def free_path(wanted: Path) -> Path:
    """With a number added if there is such a file already."""
    paths = (
        wanted.with_name(f"{wanted.name} {n}" if wanted.is_dir() else f"{wanted.stem} {n}{wanted.suffix}")
        if n > 1
        else wanted
        for n in count(1)
    )
    return next(path for path in paths if not path.exists())


def file_name(name: str) -> str:
    """A user's name as one that every system takes for a file, and for nothing else."""
    plain = re.sub(r'[\x00-\x1f<>:"/\\|?*.]+', "_", name).strip()[:80]
    return plain + "_" * bool(re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)?", plain))
