"""What a video file's own structure says of it, before FFmpeg is let near it.

FFmpeg goes by content, so it would follow a playlist named `a.mp4` to other files and hosts. It
also takes the end of a cut-off file for the end of the video. Counts of frames cannot tell that
apart from a trimmed or uneven video, but a container's lengths in bytes can.
"""

import os
import re
import struct
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

_HEAD = 4096
_TAIL = 1 << 17  # holds the last Ogg page or MPEG packet
_ZEROS = 512
_MAX_CHUNKS = 1_000_000  # a day of video in fragments of a tenth of a second

# Text up to the first NUL byte, or the media line with which FFmpeg would open a socket for it.
_TEXT = re.compile(rb"[^\0]*(\Z|\n\s*m=)")


class _Container(NamedTuple):
    signature: bytes
    is_whole: Callable[[BinaryIO, int], bool] | None = None
    ends_well: Callable[[BinaryIO, int], bool] | None = None


def container_fault(file: BinaryIO) -> str | None:
    """Why the file holds no whole video, with the cure; None if nothing shows."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        return "the file is empty; record or copy it again"
    if (container := _container(file)) is None:
        return "not a video in a known format; give the video itself, or convert it to MP4"
    if container.is_whole and not container.is_whole(file, size):
        return f"cut off after {size:,} bytes; let its recording, download or copy finish"
    return None


def ends_abruptly(file: BinaryIO) -> bool:
    """Whether a stream that states no length stops amid a packet, as a killed recorder's does."""
    container, size = _container(file), os.fstat(file.fileno()).st_size
    return bool(container and container.ends_well and not container.ends_well(file, size))


def ends_in_zeros(file: BinaryIO) -> bool:
    """As a download does that reserved its space, but also some whole files."""
    return not any(_tail(file, os.fstat(file.fileno()).st_size)[-_ZEROS:])


def _container(file: BinaryIO) -> _Container | None:
    file.seek(0)
    if _TEXT.match(head := file.read(_HEAD)):
        return None
    return next((each for each in _CONTAINERS if re.match(each.signature, head, re.DOTALL)), None)


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count).ljust(count, b"\0")


def _tail(file: BinaryIO, size: int) -> bytes:
    return _read(file, max(size - _TAIL, 0), min(size, _TAIL))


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
        position, length = _element(file, position)
        if length is None:
            break
        if (position := position + length) > size:
            return False
    return True


def _matroska_ends_well(file: BinaryIO, size: int) -> bool:
    """Elements of open length are entered, and the others stepped over."""
    position = 0
    for count in range(_MAX_CHUNKS):
        if position >= size:
            return position == size
        position, length = _element(file, position)
        if count == 1 and length is not None:  # a finished segment, which may have a trailer
            break
        position += length or 0
    return True


def _element(file: BinaryIO, position: int) -> tuple[int, int | None]:
    """Where a Matroska element's content starts, and its length, unless that is left open."""
    header = _read(file, position, 18)
    name = 9 - header[0].bit_length()
    width = 9 - header[name].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(header[name : name + width]) & unknown
    return position + name + width, None if length == unknown else length


def _is_whole_asf(file: BinaryIO, size: int) -> bool:
    """Its header and its data end within the file."""
    position = 0
    for _ in range(2):
        if (position := position + int.from_bytes(_read(file, position + 16, 8), "little")) > size:
            return False
    return True


def _flv_ends_well(file: BinaryIO, size: int) -> bool:
    """Every tag is followed by its length."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return length + 4 < size and int.from_bytes(_read(file, size - length - 3, 3)) + 11 == length


def _ogg_ends_well(file: BinaryIO, size: int) -> bool:
    """The last page is marked as a stream's end, and is all there."""
    page = _tail(file, size).rpartition(b"OggS\0")[2]
    if len(page) < 22 or not page[0] & 4:
        return False
    return len(page) >= 22 + page[21] + sum(page[22 : 22 + page[21]])


def _program_ends_well(file: BinaryIO, size: int) -> bool:
    """An MPEG packet ends with the file, but for an end code or padding."""
    tail = _tail(file, size)
    content = len(tail.rstrip(b"\0").removesuffix(b"\0\0\1\xb9"))
    packets = re.finditer(rb"\0\0\x01[\xbb-\xff](..)", tail, re.DOTALL)
    return any(content <= each.end() + int.from_bytes(each[1]) <= len(tail) for each in packets)


_CONTAINERS = (
    _Container(rb"....(ftyp|moov|mdat|wide|free|skip)", _is_whole_mp4),
    _Container(rb"RIFF....AVI ", _is_whole_avi),
    _Container(rb"\x1a\x45\xdf\xa3", _is_whole_matroska, _matroska_ends_well),
    _Container(rb"\x30\x26\xb2\x75", _is_whole_asf),
    # These state no length: they are made to be stopped anywhere.
    _Container(rb"FLV\x01", ends_well=_flv_ends_well),
    _Container(rb"OggS", ends_well=_ogg_ends_well),
    _Container(rb"\0\0\x01\xba", ends_well=_program_ends_well),
    _Container(rb"\0\0\x01\xb3"),
    _Container(rb"(G.{187}){3}", ends_well=lambda _, size: size % 188 == 0),  # transport streams
    _Container(rb"(....G.{187}){3}", ends_well=lambda _, size: size % 192 == 0),
)
