"""Reads the frames and gaps of a recording."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mcap.opcode import Opcode
from mcap.records import Channel
from mcap.writer import MCAP0_MAGIC

from stream.bus import wire
from stream.bus.frames import decode_frame
from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.core.source import Flow, Mark
from stream.recording.packing import MESSAGE
from stream.recording.unpacking import DAMAGE, Unpacker, read_channel
from stream.recording.writer import FRAME, GAP, VERSION

log = logging.getLogger(__name__)

_MAX_SEARCH = 256 << 20  # unpacked bytes that are searched for the next frame
_RECORD_COST = 256  # bytes added for each record, so that a flood of empty ones is cut short too
_MAX_CHANNEL = 1 << 16  # bytes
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
        if self._path.exists() and not self._path.is_file():  # opening a pipe could wait for ever
            raise InputError(f"{self._path}: is not a plain file; give one that can be rewound")
        try:
            file = self._path.open("rb")
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}; check the path") from None
        with file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise InputError(f"{self._path}: not a recording; make one with `run --record`")
            unpacker = Unpacker(file)
            try:
                yield from self._items(unpacker)
            except InputError:
                raise
            except DAMAGE:
                if not unpacker.is_torn_here():
                    raise InputError(
                        f"{self._path}: damaged at byte {unpacker.place}; copy it again, or replay "
                        "what follows with --start"
                    ) from None
                if not self._warned:
                    log.warning("%s: was not closed, so its end may be missing", self._path)
                    self._warned = True

    def _items(self, unpacker: Unpacker) -> Iterator[Frame | Mark]:
        topics: dict[int, str | None] = {}
        begin: int | None = None if self._start else 0  # the file's time from which to replay
        searched, after_gap = 0, False

        def is_due(first: int, last: int) -> bool:
            nonlocal begin
            if begin is None and last:
                begin = first + round(min(self._start, 1e12) * 1e9) - _SLACK
            return last >= (begin or 0)

        def is_wanted(first: int, last: int) -> bool:
            """Other writers declare a channel in the chunk that first uses it."""
            return is_due(first, last) or not {FRAME, GAP}.issubset(topics.values())

        for opcode, content in unpacker.records(is_wanted):
            searched += len(content) + _RECORD_COST
            if opcode == Opcode.MESSAGE:
                number, _, time, _ = MESSAGE.unpack_from(content)
                if (topic := topics.get(number)) == FRAME:
                    searched = 0
                    if is_due(time, time):
                        after_gap = False
                        yield decode_frame(wire.loads(content[MESSAGE.size :]))
                elif topic == GAP and not after_gap and is_due(time, time):
                    after_gap = True
                    yield Mark.GAP
            elif opcode == Opcode.CHANNEL and len(content) < _MAX_CHANNEL:
                searched += _MAX_CHANNEL  # they are slow to read, and a recording has few
                channel = read_channel(content)
                topics[channel.id] = channel.topic if self._is_ours(channel) else None
            if searched > _MAX_SEARCH:
                raise InputError(
                    f"{self._path}: has no frame in the {_MAX_SEARCH >> 20} MiB up to byte "
                    f"{unpacker.place}; give a file that `run --record` wrote"
                )

    def _is_ours(self, channel: Channel) -> bool:
        if channel.topic != FRAME or "actionstream" not in channel.metadata:
            return channel.topic == GAP
        if (version := channel.metadata["actionstream"]) != VERSION:
            raise InputError(
                f"{self._path}: recording format {version[:20]!r}, but this release reads format "
                f"{VERSION}; upgrade actionstream"
            )
        self.has_poses = channel.metadata.get("poses") == "true"
        return True
