"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from stream.core.errors import InputError


@contextmanager
def replacing(destination: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A new file that takes the place of `destination`, unless the block fails."""
    draft = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}.partial")
    draft.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        with draft.open("wb") as file:
            yield file
        sync(draft)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Return once the file's content is on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place within `folder` for drafts, which other processes may write. Leftovers go."""
    try:
        drafts = TemporaryDirectory(".partial", ".", folder.absolute(), ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written in ({error.strerror}); make the folder, or choose another"
        ) from None
    with drafts as name:
        yield Path(name)


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Report a failure under the name that the user gave, not the draft's."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{destination}: was not written ({error.strerror}); make room, or choose another name"
        ) from None


def put_in_place(draft: Path, destination: Path) -> None:
    with writing(destination):
        sync(draft)
        draft.replace(destination)
