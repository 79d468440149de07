"""Writes a recording in chunks that each stand alone, so that a cut-off file still opens."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mcap.writer import CompressionType, Writer

from stream.bus import wire
from stream.bus.frames import encode_frame
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame, Needs

VERSION = "1"
FRAME, GAP, EVENT = "frame", "gap", "event"
CHUNK_BYTES = 4 << 20

_LONGEST_STEP = 86_400.0  # seconds: a clock that jumps further must not overflow the file's


class RecordingWriter:
    """Keeps what `needs` names of each frame. `notes` say how the run was set up."""

    def __init__(self, path: Path, needs: Needs, notes: Mapping[str, str]) -> None:
        self._path, self._needs = path, needs
        try:
            self._file = path.open("xb")
        except FileExistsError:
            raise InputError(f"{path}: exists, and is never overwritten; name a new file") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; record into a folder of yours") from None
        # Zstandard takes four times as long, for a file only a fifth smaller.
        self._mcap = Writer(self._file, CHUNK_BYTES, CompressionType.LZ4)
        self._mcap.start()
        self._mcap.add_metadata("actionstream", dict(notes))
        about = {"actionstream": VERSION, "poses": json.dumps(needs.poses)}
        schema = self._mcap.register_schema("actionstream", "jsonschema", b'{"type":"object"}')
        self._channels = {
            FRAME: self._mcap.register_channel(FRAME, "msgpack", 0, about),
            GAP: self._mcap.register_channel(GAP, "json", schema),
            EVENT: self._mcap.register_channel(EVENT, "json", schema),
        }
        self._origin, self._elapsed = time.time_ns(), 0.0
        self._newest: float | None = None

    def add_frame(self, frame: Frame) -> None:
        if self._newest is not None:  # the file's clock only rises, whatever the source's does
            self._elapsed += min(max(frame.time - self._newest, 0), _LONGEST_STEP)
        self._newest = frame.time
        self._add(FRAME, wire.dumps(encode_frame(frame, self._needs)))

    def add_gap(self) -> None:
        self._add(GAP, b"{}")

    def add_event(self, event: Event) -> None:
        self._add(EVENT, json.dumps(event.to_dict(), separators=(",", ":")).encode())

    def flush(self) -> None:
        """From here on, what was added survives the death of this process."""
        with self._writing():
            self._mcap.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """Add the index. A file without a frame is removed, so that its name is free again."""
        if self._file.closed:
            return
        with self._writing(), self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]
        if self._newest is None:
            self._path.unlink()

    def _add(self, topic: str, data: bytes) -> None:
        now = self._origin + round(self._elapsed * 1e9)
        with self._writing():
            self._mcap.add_message(self._channels[topic], now, data, now)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):
                self._file.close()
            raise InputError(
                f"{self._path}: {error.strerror}, so the recording stops here; what it holds can "
                "be replayed"
            ) from None
