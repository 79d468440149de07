"""Text files, plain or gzipped, read a block at a time so that memory stays flat."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from stream.core.errors import InputError

MAX_BYTES = 500_000_000  # unpacked
MAX_LINES = 5_000_000
MAX_LINE = 1 << 20  # characters
BLOCK = MAX_LINE  # no more, so that only a block's last line can be too long

_PACKING = 100  # how many times its own size a long file may unpack to
_NO_TEXT = re.compile("[\0\udc80-\udcff]")  # the surrogates stand for bytes that are not UTF-8


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_lines(path: Path) -> list[str]:
    return [line for block in read_blocks(path) for line in block]


def read_blocks(path: Path, *, any_length: bool = False) -> Iterator[list[str]]:
    """The lines, in one block or more. With `any_length`, the limits grow with the file's size."""
    size = lines = 0
    try:
        scale = max(_PACKING * path.stat().st_size / MAX_BYTES if any_length else 1, 1)
        opener = gzip.open if is_packed(path) else open
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            while text := file.read(BLOCK) + file.readline(MAX_LINE + 1):
                if not size and len(text) < BLOCK and text.isspace():
                    break
                block = _split(path, text, lines)
                size, lines = size + len(text), lines + len(block)
                if size > scale * MAX_BYTES or lines > scale * MAX_LINES:
                    raise InputError(
                        f"{path}: over the limit of {scale * MAX_BYTES / 1e6:,.0f} MB unpacked or "
                        f"{scale * MAX_LINES:,.0f} lines; split it into shorter files"
                    )
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path}: cut off, damaged or not gzip ({error}); copy or compress it again"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if not size:
        raise InputError(f"{path}: the file is empty; it needs a header line and rows")


def sample_lines(path: Path, places: int = 64, size: int = 1 << 13) -> list[str]:
    """A few whole lines from each of some places, in order, right through a long file."""
    if is_packed(path):  # there is no way in but from its start
        return [line for block in read_blocks(path, any_length=True) for line in block[1:][-16:]]
    lines = []
    with path.open("rb") as file:
        for place in range(1, places + 1):
            file.seek(max(path.stat().st_size * place // places - size, file.tell()))
            lines += file.read(size).splitlines()[1:-1]
    return [line.decode(errors="replace") for line in lines]


def _split(path: Path, text: str, before: int) -> list[str]:
    """The lines of a block that has so many `before` it."""
    if ("\0" in text or not text.isascii()) and (fault := _NO_TEXT.search(text)):
        line = before + text.count("\n", 0, fault.start()) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as CSV UTF-8")
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    if len(lines[-1]) > MAX_LINE:
        raise InputError(
            f"{path}, line {before + len(lines)}: over the limit of {MAX_LINE:,} characters; give "
            "each row a line of its own"
        )
    return lines
