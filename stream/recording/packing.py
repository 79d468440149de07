"""MCAP records into a file (https://mcap.dev/spec).

The library's own writer would keep the index in memory, about 4 MB an hour, and copy each picture
four times.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

RECORD = struct.Struct("<BQ")  # opcode and length
MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time and publish time
CHUNK_BYTES = 768 << 10  # small enough to stay in the processor's cache

_FOOTER_CRC = struct.Struct("<I")


class Packer:
    """Writes messages, whose times must not fall, in chunks that each stand alone.

    The index waits in `spare` until `finish`.
    """

    def __init__(
        self,
        file: IO[bytes],
        spare: IO[bytes],
        schema: records.Schema,
        channels: Sequence[records.Channel],
        notes: records.Metadata,
    ) -> None:
        self._file, self._spare = file, spare
        self._declared = {Opcode.SCHEMA: _packed(schema), Opcode.CHANNEL: _packed(*channels)}
        file.write(MCAP0_MAGIC + _packed(records.Header(profile="", library="actionstream")))
        start = file.tell()
        length = file.write(_packed(notes))
        self._notes = records.MetadataIndex(start, length, notes.name)
        # The declarations are written twice: loose, where they outlast a damaged first chunk,
        # and within that chunk, where they have a checksum.
        declarations = b"".join(self._declared.values())
        file.write(declarations)
        self._parts, self._size = [declarations], len(declarations)  # the chunk being filled
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)  # times and offsets
        self._counts = Counter({channel.id: 0 for channel in channels})
        self._first = self._last = self._chunks = 0
        # LZ4 is a fifth quicker, but a camera's noise defeats it.
        self._compressor = zstandard.ZstdCompressor(level=1)

    def add(self, channel: int, time: int, data: bytes) -> None:
        self._counts[channel] += 1
        self._first, self._last = self._first or time, time
        self._places[channel].append((time, self._size))
        head = RECORD.pack(Opcode.MESSAGE, MESSAGE.size + len(data))
        head += MESSAGE.pack(channel, self._counts[channel] % 2**32, time, time)
        self._parts += head, data
        self._size += len(head) + len(data)
        if self._size >= CHUNK_BYTES:
            self.end_chunk()

    def end_chunk(self) -> None:
        if not self._places:
            return
        content, file = b"".join(self._parts), self._file
        data = self._compressor.compress(content)
        shared = {
            "message_start_time": min(places[0][0] for places in self._places.values()),
            "message_end_time": self._last,
            "uncompressed_size": len(content),
        }
        chunk = records.Chunk("zstd", data, uncompressed_crc=zlib.crc32(content), **shared)
        start, offsets = file.tell(), {}
        length = file.write(_packed(chunk))
        for channel, places in self._places.items():
            offsets[channel] = file.tell()
            file.write(_packed(records.MessageIndex(channel, places)))
        index = records.ChunkIndex(
            chunk_start_offset=start,
            chunk_length=length,
            compression=chunk.compression,
            compressed_size=len(data),
            message_index_offsets=offsets,
            message_index_length=file.tell() - start - length,
            **shared,
        )
        self._spare.write(_packed(index))
        self._parts, self._size, self._chunks = [], 0, self._chunks + 1
        self._places.clear()

    def finish(self) -> None:
        self.end_chunk()
        file, crc, offsets = self._file, 0, []
        file.write(_packed(records.DataEnd(data_section_crc=0)))  # each chunk has its own
        for opcode, blocks in self._summary().items():
            start = file.tell()
            for block in blocks:
                file.write(block)
                crc = zlib.crc32(block, crc)
            offsets.append(records.SummaryOffset(opcode, start, file.tell() - start))
        footer = records.Footer(offsets[0].group_start, file.tell(), summary_crc=0)
        end = _packed(*offsets, footer)[: -_FOOTER_CRC.size]
        file.write(end + _FOOTER_CRC.pack(zlib.crc32(end, crc)) + MCAP0_MAGIC)

    def _summary(self) -> dict[Opcode, Iterable[bytes]]:
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._counts),
            channel_message_counts=self._counts,
            chunk_count=self._chunks,
            message_count=self._counts.total(),
            message_start_time=self._first,
            message_end_time=self._last,
            metadata_count=1,
            schema_count=1,
        )
        self._spare.seek(0)
        return {
            **{opcode: [block] for opcode, block in self._declared.items()},
            Opcode.STATISTICS: [_packed(statistics)],
            Opcode.METADATA_INDEX: [_packed(self._notes)],
            Opcode.CHUNK_INDEX: iter(partial(self._spare.read, CHUNK_BYTES), b""),
        }


def _packed(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    data: bytes = builder.end()  # type: ignore[no-untyped-call]
    return data
