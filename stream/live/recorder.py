"""The observer that records a run."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.core.health import Health
from stream.core.source import Replayed
from stream.live.observers import Observer
from stream.recording import RecordingWriter

_FLUSH_EVERY = 0.5  # seconds


class Recorder(Observer):
    """Writes each source to its file in `paths`, with what `needs` names of its frames."""

    every_frame = True

    def __init__(
        self, paths: Mapping[str, Path], needs: Needs, notes: Mapping[str, str] | None = None
    ) -> None:
        self.needs = needs
        self._writers: dict[str, RecordingWriter] = {}
        with ExitStack() as stack:
            for source, path in paths.items():
                writer = RecordingWriter(path, needs, {"source": source, **(notes or {})})
                stack.callback(writer.close)
                self._writers[source] = writer
            self._files = stack.pop_all()
        # Each source's newest frame waits here, since a recogniser may yet skip it.
        self._held: dict[str, Frame] = {}
        self._flushed = 0.0

    def on_frame(self, source: str, frame: Frame) -> None:
        self._release(source)
        self._held[source] = frame

    def on_skip(self, source: str, recogniser: str) -> None:
        if frame := self._held.get(source):
            earlier = frame.missed_by if isinstance(frame, Replayed) else ()
            values = {field.name: getattr(frame, field.name) for field in fields(Frame)}
            self._held[source] = Replayed(**values, missed_by=(*earlier, recogniser))

    def on_gap(self, source: str) -> None:
        if self._release(source):
            self._writers[source].add_gap()

    def on_event(self, event: Event) -> None:
        self._writers[event.source].add_event(event)

    def on_health(self, sources: tuple[Health, ...]) -> None:
        if (now := time.monotonic()) >= self._flushed + _FLUSH_EVERY:
            self._flushed = now
            for writer in self._writers.values():
                writer.flush()

    def close(self, complete: bool) -> None:
        self._files.close()

    def _release(self, source: str) -> bool:
        if frame := self._held.pop(source, None):
            self._writers[source].add_frame(frame)
        return frame is not None
