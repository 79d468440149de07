"""What a video file's own structure says of it, before FFmpeg is let near it.

FFmpeg goes by content, so it would follow a playlist named `a.mp4` to other files and hosts. It
also takes the end of a cut-off file for the end of the video. Counts of frames cannot tell that
apart from a trimmed or uneven video, but a container's lengths in bytes can.
"""

import os
import re
import struct
from collections.abc import Callable
from typing import BinaryIO

_HEAD = 4096
_MAX_CHUNKS = 1_000_000  # a day of video in fragments of a tenth of a second

# Text up to the first NUL byte, or the media line with which FFmpeg would open a socket for it.
_TEXT = re.compile(rb"[^\0]*(\Z|\n\s*m=)")


def container_fault(file: BinaryIO) -> str | None:
    """Why the file holds no whole video, with the cure; None if nothing shows."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        return "the file is empty; record or copy it again"
    head = file.read(_HEAD)
    for signature, is_whole in _CONTAINERS.items():
        if re.match(signature, head, re.DOTALL) and not _TEXT.match(head):
            if is_whole is None or is_whole(file, size):
                return None
            return f"cut off after {size:,} bytes; let its recording, download or copy finish"
    return "not a video in a known format; give the video itself, or convert it to MP4"


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count).ljust(count, b"\0")


def _is_whole_mp4(file: BinaryIO, size: int) -> bool:
    """It has its index, and all its data. Phones append trailers that are no boxes."""
    position, indexed = 0, False
    for _ in range(_MAX_CHUNKS):
        length, kind, long_length = struct.unpack(">I4sQ", _read(file, position, 16))
        length = long_length if length == 1 else length
        position += length
        indexed |= kind == b"moov"
        if position > size and kind in (b"moov", b"moof", b"mdat"):
            return False
        if position >= size or length < 8:
            break
    return indexed


def _is_whole_avi(file: BinaryIO, size: int) -> bool:
    """Its lists end within the file. The outer length is often a little off, so is not used."""
    position = 0
    for _ in range(_MAX_CHUNKS):
        kind, length = struct.unpack("<4sI", _read(file, position, 8))
        if not length or length == 0xFFFFFFFF:  # the end, or written to a pipe
            break
        position += 12 if kind == b"RIFF" else 8 + length
        if kind == b"LIST" and position > size:
            return False
        position += position % 2
    return True


def _is_whole_matroska(file: BinaryIO, size: int) -> bool:
    """Its header and its segment end within the file. Browsers leave the latter's length open."""
    position = 0
    for _ in range(2):
        field = _read(file, position + 4, 8)
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        if (length := int.from_bytes(field[:width]) & unknown) == unknown:
            break
        if (position := position + 4 + width + length) > size:
            return False
    return True


def _is_whole_asf(file: BinaryIO, size: int) -> bool:
    """Its header and its data end within the file."""
    position = 0
    for _ in range(2):
        if (position := position + int.from_bytes(_read(file, position + 16, 8), "little")) > size:
            return False
    return True


_CONTAINERS: dict[bytes, Callable[[BinaryIO, int], bool] | None] = {
    rb"....(ftyp|moov|mdat|wide|free|skip)": _is_whole_mp4,
    rb"RIFF....AVI ": _is_whole_avi,
    rb"\x1a\x45\xdf\xa3": _is_whole_matroska,
    rb"\x30\x26\xb2\x75": _is_whole_asf,
    # These state no length: they are made to be stopped anywhere.
    rb"FLV\x01|OggS|\0\0\x01[\xb3\xba]": None,
    rb"(G.{187}){3}|(....G.{187}){3}": None,  # transport streams
}
