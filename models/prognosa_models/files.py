"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from prognosa_models.messages import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk. Until then the old one stands."""
    path = path.resolve()
    temporary = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with temporary.open("xb") as file:
            # A file of patient data that the user has restricted stays restricted.
            if path.exists():
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise InputError(
            "“{name}” could not be saved: {cause}. Any earlier file is unchanged. Try another folder.",
            name=path.name,
            cause=error.strerror,
        ) from None
    finally:
        with suppress(OSError):
            temporary.unlink()
