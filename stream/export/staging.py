"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stream.core.errors import InputError


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place for drafts within `folder`. What is left there goes, even if its writer is killed."""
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
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(destination)
