"""Reads a recording from the front, so that it needs neither an index nor a proper end."""

import logging
import os
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

from stream.bus import wire
from stream.bus.frames import decode_frame
from stream.core.errors import InputError
from stream.core.source import Flow, Mark
from stream.recording.writer import CHUNK_BYTES, FRAME, GAP, VERSION

log = logging.getLogger(__name__)

_MAX_CHUNK = 2 * CHUNK_BYTES + wire.MAX_BYTES
_RECORD = struct.Struct("<BQ")  # opcode and length
_CHUNK_TIMES = struct.Struct("<QQ")  # of its first and last message
_DAMAGE = (McapError, struct.error, ValueError, RuntimeError, OverflowError)
_SLACK = 1000  # nanoseconds of rounding in the file's clock


def is_recording(path: str | Path) -> bool:
    path = Path(path)
    if path.suffix.lower() == ".mcap":
        return True
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        return file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


class Recording:
    """A recording, from `start` seconds after its first frame. A bad file is refused at once."""

    def __init__(self, path: str | Path, start: float = 0.0) -> None:
        self._path, self._start = Path(path), start
        self._warned = False
        self.has_poses = False
        with closing(self.flow()) as flow:
            if all(isinstance(item, Mark) for item in flow):
                when = f" from {start:g} s on" if start else ""
                raise InputError(
                    f"{path}: holds no frames{when}; give a file that `run --record` wrote, and "
                    "a start within it"
                )

    def flow(self) -> Flow:
        """The frames and gaps that the engine was given."""
        try:
            file = self._path.open("rb")
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}; check the path") from None
        with file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise InputError(f"{self._path}: not a recording; make one with `run --record`")
            try:
                yield from self._items(file)
            except InputError:
                raise
            except _DAMAGE:
                raise InputError(
                    f"{self._path}: damaged before byte {file.tell()}; copy it again, or replay "
                    "what follows with --start"
                ) from None

    def _items(self, file: BinaryIO) -> Flow:
        topics: dict[int, str] = {}
        begin = None  # the file's time from which to replay
        for length in self._chunk_lengths(file):
            first, last = _CHUNK_TIMES.unpack(file.read(_CHUNK_TIMES.size))
            if begin is None:  # the first chunk is never skipped: it declares the channels
                begin = first + round(min(self._start, 1e12) * 1e9) - _SLACK
            elif last < begin:
                continue
            file.seek(-_CHUNK_TIMES.size, os.SEEK_CUR)
            for record in self._unpack(file, length):
                if isinstance(record, Channel) and self._is_ours(record):
                    topics[record.id] = record.topic
                elif isinstance(record, Message) and record.log_time >= begin:
                    if (topic := topics.get(record.channel_id)) == FRAME:
                        yield decode_frame(wire.loads(record.data))
                    elif topic == GAP:
                        yield Mark.GAP
            if FRAME not in topics.values():
                return

    def _is_ours(self, channel: Channel) -> bool:
        if channel.topic != FRAME or "actionstream" not in channel.metadata:
            return channel.topic == GAP
        if (version := channel.metadata["actionstream"]) != VERSION:
            raise InputError(
                f"{self._path}: recording format {version!r}, but this release reads format "
                f"{VERSION}; upgrade actionstream"
            )
        self.has_poses = channel.metadata.get("poses") == "true"
        return True

    def _chunk_lengths(self, file: BinaryIO) -> Iterator[int]:
        """Stops at each whole chunk, with `file` at the start of its content."""
        end, size = file.tell(), os.fstat(file.fileno()).st_size
        while end + _RECORD.size <= size:
            file.seek(end)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            if opcode == Opcode.DATA_END:
                return
            if not opcode or (end := file.tell() + length) > size:  # a power cut can leave zeros
                break
            if opcode == Opcode.CHUNK:
                yield length
        place = file.tell()
        file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        if place > len(MCAP0_MAGIC) and file.read() == MCAP0_MAGIC:
            file.seek(place)
            raise ValueError("the file was closed, so it is not merely cut off")
        if not self._warned and place > len(MCAP0_MAGIC):
            log.warning("%s: was not closed, so its last second may be missing", self._path)
            self._warned = True

    def _unpack(self, file: BinaryIO, length: int) -> list[McapRecord]:
        if length > _MAX_CHUNK:
            raise ValueError("no chunk of ours is so large")
        chunk = Chunk.read(ReadDataStream(BytesIO(file.read(length))))
        if chunk.compression not in ("", "lz4"):
            raise InputError(
                f"{self._path}: is compressed with {chunk.compression[:20]!r}; give a file that "
                "`run --record` wrote, or compress this one with lz4"
            )
        if chunk.compression:  # here, since the library would unpack any amount
            data = lz4.frame.LZ4FrameDecompressor().decompress(
                chunk.data, min(chunk.uncompressed_size, _MAX_CHUNK)
            )
            chunk = replace(chunk, data=data, compression="")
        return breakup_chunk(chunk, validate_crc=True)
