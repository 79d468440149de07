"""The hook for whatever watches a run. Each observer has a thread and a backlog of its own."""

import logging
import time
from collections.abc import Callable
from typing import Any

from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.health import Health
from stream.core.source import NOTHING, TICK
from stream.live.backlog import SMALL, Backlog, weight
from stream.live.worker import Worker

log = logging.getLogger(__name__)

BACKLOG_BYTES = 128 << 20  # of frames; events may take as much again


class Observer:
    """Override what you want to see. The calls come in order, all from one thread.

    `needs` is added to what sources are asked for. An observer that needs nothing is shown no
    frames. A slow one is shown only the newest frame of each source, unless it wants
    `every_frame`: then frames queue up to `BACKLOG_BYTES`, past which a live source's are lost
    and any other source waits. One that raises is dropped, and the run ends with its error.
    """

    needs = NOTHING
    every_frame = False

    def on_frame(self, source: str, frame: Frame) -> None:
        """The engine has accepted `frame`. It is shared, so do not draw on its picture."""

    def on_skip(self, source: str, recogniser: str) -> None:
        """`recogniser` was too slow for the last frame shown. Only with `every_frame`."""

    def on_gap(self, source: str) -> None:
        """The stream broke off or ended, and all that was under way in it has ended."""

    def on_event(self, event: Event) -> None:
        pass

    def on_health(self, sources: tuple[Health, ...]) -> None:
        """Ten times a second, whether or not frames are coming."""

    def close(self, complete: bool) -> None:
        """The last call. The run is not `complete` if it failed or was stopped."""


class Seat:
    """The engine's side of one observer."""

    def __init__(self, observer: Observer, health: Callable[[], tuple[Health, ...]]) -> None:
        self.observer, self._health = observer, health
        self._calls: Backlog[tuple[Any, ...]] = Backlog()  # each a method, then its arguments
        self._complete = self._warned = False
        self.worker = Worker(self._serve, then=self._calls.close)

    def show(self, source: str, frame: Frame, *, live: bool) -> None:
        method, keeps_all = self.observer.on_frame, self.observer.every_frame
        if not keeps_all:
            self._calls.retract(lambda call: call[:2] == (method, source))
        limit = BACKLOG_BYTES if keeps_all else 2 * BACKLOG_BYTES
        self._put((method, source, frame), weight(frame), limit, wait=keeps_all and not live)

    def tell(self, method: Callable[..., None], *args: object) -> None:
        self._put((method, *args), SMALL, 2 * BACKLOG_BYTES, wait=False)

    def leave(self, complete: bool) -> None:
        self._complete = complete
        self._calls.close()

    def _put(self, call: tuple[Any, ...], size: int, limit: int, wait: bool) -> None:
        if not self._calls.put(call, size, limit, wait=wait) and not self._warned:
            name, self._warned = type(self.observer).__name__.lower(), True
            log.warning("the %s has fallen too far behind, and misses part of the run", name)

    def _serve(self) -> None:
        due = 0.0
        try:
            for call in self._calls:
                if call:
                    method, *args = call
                    method(*args)
                if (now := time.monotonic()) >= due:
                    due = now + 0.9 * TICK  # or an idle tick could fall just short of it
                    self.observer.on_health(self._health())
            self.observer.on_health(self._health())
        except Exception as error:
            log.warning("%s; the run goes on without it", error)
            self.observer.close(complete=False)
            raise
        self.observer.close(self._complete)
