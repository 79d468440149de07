"""Ctrl-C and SIGTERM, held back until no event is half made or half printed."""

import signal
from collections.abc import Iterable, Iterator
from typing import Self

from stream.core.frame import Frame


class Interrupts:
    """Within it, a signal interrupts only the wait for a frame. A second one does not wait."""

    def __enter__(self) -> Self:
        self._waiting = self._pending = False
        self._usual = {s: signal.signal(s, self._handle) for s in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, handler)

    def between(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        self._wait()
        for frame in frames:
            self._waiting = False
            yield frame
            self._wait()
        self._waiting = False

    def _wait(self) -> None:
        self._waiting = True
        if self._pending:
            raise KeyboardInterrupt

    def _handle(self, *_: object) -> None:
        if self._waiting or self._pending:
            raise KeyboardInterrupt
        self._pending = True
