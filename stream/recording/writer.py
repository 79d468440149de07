"""Writes a run's frames and events, so that a file that is cut off at any point still opens."""

import json
import os
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NoReturn

from mcap.records import Channel, Metadata, Schema

from stream.bus import wire
from stream.bus.frames import encode_frame
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.files import sync, writing
from stream.core.frame import Frame, Needs
from stream.recording.packing import Packer

VERSION = "1"
FRAME, GAP, EVENT = "frame", "gap", "event"

_IDS = {FRAME: 1, GAP: 2, EVENT: 3}
_SCHEMA = Schema(id=1, name="actionstream", encoding="jsonschema", data=b'{"type":"object"}')
_LONGEST_STEP = 86_400.0  # seconds: a clock that jumps further must not overflow the file's
_INDEX_IN_MEMORY = 1 << 16  # bytes

# A memory card can stall for seconds, during which frames should still reach the system's cache.
_syncer = ThreadPoolExecutor(1, "sync")


class RecordingWriter:
    """Keeps what `needs` names of each frame. `notes` say how the run was set up."""

    def __init__(self, path: Path, needs: Needs, notes: Mapping[str, str]) -> None:
        self._path, self._needs = path, needs
        self._origin, self._elapsed = time.time_ns(), 0.0
        self._newest: float | None = None
        self._syncing: Future[None] | None = None
        self._synced = 0  # the file's size when the last sync began
        channels, metadata = _channels(needs), _metadata(notes)
        folder = str(path.absolute().parent)
        self._index = SpooledTemporaryFile(_INDEX_IN_MEMORY, dir=folder)  # noqa: SIM115
        with writing(path):
            try:
                self._file = path.open("xb")
            except FileExistsError:
                raise InputError(
                    f"{path}: exists, and is never overwritten; name a new file"
                ) from None
            try:
                self._packer = Packer(self._file, self._index, _SCHEMA, channels, metadata)
                self._file.flush()  # a disk that is full already is refused before the run
                sync(path.parent)
            except BaseException:
                self._release()
                raise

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
        """What was added now survives the death of this process, and soon a power cut too."""
        try:
            self._packer.end_chunk()
            self._file.flush()
            self._sync_in_background()
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        """Add the index. A file without a frame is removed, so that its name is free again."""
        if self._file.closed:
            return
        try:
            self._packer.finish()
            self._file.flush()
            if self._syncing:  # the system reports a failed write only once
                self._syncing.result()
            os.fsync(self._file.fileno())
        except OSError as error:
            self._fail(error)
        self._release()

    def _add(self, topic: str, data: bytes) -> None:
        try:
            self._packer.add(_IDS[topic], self._origin + round(self._elapsed * 1e9), data)
        except OSError as error:
            self._fail(error)

    def _sync_in_background(self) -> None:
        """One sync at a time. If the last one failed, its error is raised here."""
        if self._syncing:
            if not self._syncing.done():
                return
            self._syncing.result()
        if self._synced < (size := self._file.tell()):
            self._syncing, self._synced = _syncer.submit(os.fsync, self._file.fileno()), size

    def _fail(self, error: OSError) -> NoReturn:
        self._release()
        raise InputError(
            f"{self._path}: {error.strerror}, so the recording stops here; what it holds can be "
            "replayed"
        ) from None

    def _release(self) -> None:
        if self._syncing:
            wait([self._syncing])
        for file in (self._file, self._index):
            with suppress(OSError):
                file.close()
        if self._newest is None:
            self._path.unlink(missing_ok=True)


def _channels(needs: Needs) -> list[Channel]:
    about = {"actionstream": VERSION, "poses": json.dumps(needs.poses)}
    frames = Channel(_IDS[FRAME], FRAME, "msgpack", about, schema_id=0)
    return [frames, *(Channel(_IDS[name], name, "json", {}, _SCHEMA.id) for name in (GAP, EVENT))]


def _metadata(notes: Mapping[str, str]) -> Metadata:
    """MCAP's strings are UTF-8, which a file's name need not be."""
    legible = {name: text.encode(errors="replace").decode() for name, text in notes.items()}
    return Metadata("actionstream", legible)
