"""MCAP records out of a file, from the front, so that it needs neither an index nor a proper end.

The library's own readers would unpack any amount, and cannot tell a torn end from damage.
"""

import os
import struct
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel
from mcap.writer import MCAP0_MAGIC

from stream.core.errors import InputError
from stream.recording.packing import RECORD

MAX_CHUNK = 64 << 20  # bytes, packed or not: room for the largest frame
DAMAGE = (McapError, zstandard.ZstdError, struct.error, ValueError, RuntimeError, EOFError)

_CHUNK = struct.Struct("<QQQII")  # first and last time, size, checksum, length of the codec's name
_LENGTH = struct.Struct("<Q")
_CHUNK_COUNT = struct.Struct("<22xI")  # in the statistics
_DATA_END_BYTES = 4
_CODECS: dict[bytes, Callable[[memoryview, int], bytes | memoryview]] = {
    b"": lambda data, size: data,
    b"lz4": lambda data, size: lz4.frame.LZ4FrameDecompressor().decompress(data, size),
    b"zstd": lambda data, size: zstandard.ZstdDecompressor().stream_reader(data).read(size),
}

Record = tuple[int, memoryview]  # opcode and content


class Unpacker:
    """One pass over a file. Whatever is wrong with it raises one of `DAMAGE`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        self.place = len(MCAP0_MAGIC)  # of the newest record, or of its chunk

    def records(self, wanted: Callable[[int, int], bool]) -> Iterator[Record]:
        """Loose channels and messages, and what is in the chunks whose times are `wanted`."""
        chunks, walk = 0, self._walk()
        for opcode, length in walk:
            if opcode == Opcode.CHUNK:
                chunks += 1
                first, last, *layout = _CHUNK.unpack(self._read(min(length, _CHUNK.size)))
                if wanted(first, last):
                    yield from _split(self._unpack(self._read(length - _CHUNK.size), *layout))
            elif opcode in (Opcode.CHANNEL, Opcode.MESSAGE):
                yield opcode, self._read(length)
            elif (opcode, length) == (Opcode.DATA_END, _DATA_END_BYTES):
                break
        if self._stated_chunks(walk) not in (None, chunks):
            raise ValueError("a chunk's own heading is damaged, and no checksum covers that")

    def is_torn_here(self) -> bool:
        """Whether the file was never closed, and the trouble lies in its last chunk or after it."""
        self._file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        if self._size > len(MCAP0_MAGIC) and self._file.read() == MCAP0_MAGIC:
            return False
        self._file.seek(self.place + RECORD.size + _CHUNK.size)
        rest = self._file.read(MAX_CHUNK)  # in which a later chunk's heading would name its codec
        return not any(struct.pack("<I", len(name)) + name in rest for name in _CODECS if name)

    def _walk(self) -> Iterator[tuple[int, int]]:
        """Each record's opcode and length, with the file at the start of its content."""
        while True:
            self._file.seek(self.place)
            opcode, length = RECORD.unpack(self._file.read(RECORD.size))
            if not opcode or (end := self.place + RECORD.size + length) > self._size:
                raise EOFError  # a power cut can leave zeros
            yield opcode, length
            self.place = end

    def _stated_chunks(self, summary: Iterator[tuple[int, int]]) -> int | None:
        try:
            for opcode, _ in summary:
                if opcode == Opcode.STATISTICS:
                    return int(_CHUNK_COUNT.unpack(self._read(_CHUNK_COUNT.size))[0])
        except DAMAGE:  # the data is whole without a summary
            pass
        return None

    def _read(self, length: int) -> memoryview:
        if length > MAX_CHUNK:
            raise self._too_large()
        return memoryview(self._file.read(length))

    def _unpack(self, rest: memoryview, size: int, crc: int, name_length: int) -> memoryview:
        codec, start = bytes(rest[:name_length]), name_length + _LENGTH.size
        [length] = _LENGTH.unpack_from(rest, name_length)
        if size > MAX_CHUNK:
            raise self._too_large()
        if codec not in _CODECS:
            raise ValueError("MCAP knows no such compression")
        content = memoryview(_CODECS[codec](rest[start : start + length], size))
        if len(content) != size or crc not in (0, zlib.crc32(content)):
            raise ValueError("the checksum fails")
        return content

    def _too_large(self) -> InputError:
        return InputError(
            f"{self._file.name}: the chunk at byte {self.place} claims over {MAX_CHUNK >> 20} MiB, "
            "the limit; copy the file again, or write it with smaller chunks"
        )


def read_channel(content: memoryview) -> Channel:
    return Channel.read(ReadDataStream(BytesIO(content)))  # type: ignore[no-any-return]


def _split(chunk: memoryview) -> Iterator[Record]:
    end = 0
    while end < len(chunk):
        opcode, length = RECORD.unpack_from(chunk, end)
        start, end = end + RECORD.size, end + RECORD.size + length
        if not opcode or end > len(chunk):
            raise ValueError("a record overruns its chunk")
        yield opcode, chunk[start:end]
