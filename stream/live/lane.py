"""One recogniser at work, in the caller's thread or in one of its own."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.health import RecogniserHealth
from stream.live.backlog import Backlog, weight
from stream.live.meter import Meter
from stream.live.worker import Worker
from stream.online.stamps import stamped

if TYPE_CHECKING:
    from stream.online.engine import Recogniser

# How far the other recognisers may run ahead of a slow one, when no frame may be lost.
AHEAD_FRAMES, AHEAD_BYTES = 64, 64 << 20


class Lane:
    """Call `push` and `finish` directly, or else `start` a worker and `queue` frames for it."""

    def __init__(self, name: str, recogniser: "Recogniser", source: str) -> None:
        self.name, self._recogniser, self._source = name, recogniser, source
        self.dropped = 0
        self._busy_since: float | None = None  # on the monotonic clock
        self._newest: Frame | None = None
        self._meter, self._lag = Meter(), 0.0
        self._backlog: Backlog[tuple[Frame, float]] = Backlog()

    def push(self, frame: Frame, born: float) -> list[Event]:
        """`born` is the reading of the monotonic clock from which the frame's lag counts."""
        self._busy_since = time.monotonic()
        if events := self._recogniser.push(frame, self._source):
            events = stamped(events, frame)
        now = time.monotonic()
        self._newest, self._busy_since, self._lag = frame, None, now - born
        self._meter.tick(now)
        return events

    def finish(self) -> list[Event]:
        return stamped(self._recogniser.finish(), self._newest)

    def start(self, emit: Callable[[list[Event]], None]) -> Worker:
        """Work through what is queued from now until `stop`, and then finish."""
        backlog = self._backlog = Backlog()

        def work() -> None:
            try:
                for job in backlog:
                    if job and (events := self.push(*job)):
                        self._busy_since = time.monotonic()  # a reader who stalls makes it stuck
                        emit(events)
                        self._busy_since = None
            finally:
                emit(self.finish())

        return Worker(work, then=backlog.close)

    def skip(self) -> bool:
        """Drop the last frame queued, unless work on it has begun."""
        skipped = self._backlog.retract()
        self.dropped += skipped
        return skipped

    def queue(self, frame: Frame, born: float) -> None:
        size = max(weight(frame), AHEAD_BYTES // AHEAD_FRAMES)
        self._backlog.put((frame, born), size, AHEAD_BYTES)

    def stop(self) -> None:
        self._backlog.close()

    def busy_for(self) -> float:
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def health(self) -> RecogniserHealth:
        rate, lag = self._meter.rate(), round(max(self._lag, self.busy_for()), 4)
        return RecogniserHealth(name=self.name, rate=rate, lag=lag, dropped=self.dropped)
