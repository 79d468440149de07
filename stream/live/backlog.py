"""A queue between two threads that is bounded in bytes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from stream.core.frame import Frame
from stream.core.source import TICK

T = TypeVar("T")

SMALL = 1 << 10  # bytes: about what an event, a skeleton or an empty frame takes


def weight(frame: Frame) -> int:
    return SMALL * (1 + len(frame.skeletons)) + (0 if frame.image is None else frame.image.nbytes)


class Backlog(Generic[T]):
    def __init__(self) -> None:
        self._items: deque[tuple[T, int]] = deque()
        self._bytes = 0
        self._closed = False
        self._change = threading.Condition()

    def put(self, item: T, size: int, limit: int, *, wait: bool = True) -> bool:
        """Add `item` if the backlog then stays within `limit` bytes, or has nothing else."""
        with self._change:
            while self._items and self._bytes + size > limit and not self._closed:
                if not wait:
                    return False
                self._change.wait()
            if not self._closed:
                self._items.append((item, size))
                self._bytes += size
                self._change.notify_all()
            return True

    def retract(self, test: Callable[[T], bool] = lambda _: True) -> bool:
        """Take back the newest waiting item that passes `test`, if there is one."""
        with self._change:
            for back, (item, size) in enumerate(reversed(self._items), 1):
                if test(item):
                    del self._items[-back]
                    self._bytes -= size
                    return True
            return False

    def close(self) -> None:
        """What is waiting can still be read. Whatever is put from now on is let go."""
        with self._change:
            self._closed = True
            self._change.notify_all()

    def __iter__(self) -> Iterator[T | None]:
        """The items until the backlog is closed and empty, with None for each idle tick."""
        while True:
            with self._change:
                self._change.wait_for(lambda: self._items or self._closed, TICK)
                if self._closed and not self._items:
                    return
                item, size = self._items.popleft() if self._items else (None, 0)
                self._bytes -= size
                self._change.notify_all()
            yield item
