"""What is slow to compute from a file, kept on disk by the file's content and the settings."""

import hashlib
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from stream.core.cache import cache_folder
from stream.core.files import replacing


def cache_file(kind: str, source: Path, settings: str) -> Path:
    """Where the result for this content belongs, whether or not it is there yet."""
    with source.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256")
    digest.update(settings.encode())
    return cache_folder(kind) / digest.hexdigest()[:32]


def storing(destination: Path) -> AbstractContextManager[BinaryIO]:
    """A file that appears at `destination` whole, or not at all."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    return replacing(destination, private=True)


def trim(kind: str, in_use: set[Path], limit: int) -> None:
    """Remove what was used longest ago, down to `limit` bytes, as far as that is allowed."""
    others = []
    for file in set(cache_folder(kind).glob("*")) - in_use:
        with suppress(OSError):  # another process may be renaming or trimming it
            status = file.stat()
            others.append((status.st_mtime, status.st_size, file))
    for _, size, file in sorted(others, reverse=True):
        if (limit := limit - size) < 0:
            with suppress(OSError):
                file.unlink()
