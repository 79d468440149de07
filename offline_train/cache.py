"""What is slow to compute from a file, kept on disk by the file's content and the settings."""

import hashlib
import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from stream.core.files import replacing


def cache_file(kind: str, source: Path, settings: str) -> Path:
    """Where the result for this content belongs, whether or not it is there yet."""
    with source.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256")
    digest.update(settings.encode())
    return _folder(kind) / digest.hexdigest()[:32]


def storing(destination: Path) -> AbstractContextManager[BinaryIO]:
    """A file that appears at `destination` whole, or not at all."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    return replacing(destination, private=True)


def trim(kind: str, in_use: set[Path], limit: int) -> None:
    """Remove what was used longest ago, down to `limit` bytes, as far as that is allowed."""
    others = []
    for file in set(_folder(kind).glob("*")) - in_use:
        with suppress(OSError):  # another process may be renaming or trimming it
            status = file.stat()
            others.append((status.st_mtime, status.st_size, file))
    for _, size, file in sorted(others, reverse=True):
        if (limit := limit - size) < 0:
            with suppress(OSError):
                file.unlink()


def _folder(kind: str) -> Path:
    root = os.environ.get("ACTIONSTREAM_CACHE") or user_cache_path("actionstream", appauthor=False)
    return Path(root) / kind
