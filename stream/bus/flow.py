"""A stream of frames as the live path sees it: with its pauses, its gaps and its pace."""

import math
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from stream.core.errors import InputError
from stream.core.frame import Frame, Needs

TICK = 0.1  # seconds: the longest that a wait goes on without a look around
EVERYTHING, NOTHING = Needs(poses=True, pictures=True), Needs(poses=False, pictures=False)

_SPLICE = 2.0  # seconds: long enough that a recogniser forgets whoever was in view
_CATCH_UP = 1.0  # seconds of lateness that a replay makes up for by hurrying


class Mark(Enum):
    IDLE = auto()  # no frame for a tick
    GAP = auto()  # what was under way is over, and the clock may begin again


Flow = Generator[Frame | Mark, None, None]


@dataclass(frozen=True, slots=True)
class Replayed(Frame):
    """A frame that the recognisers `missed_by` skipped in a live run, and so skip in its replay."""

    missed_by: tuple[str, ...] = ()


def union(needs: Iterable[Needs]) -> Needs:
    return Needs(*map(any, zip(NOTHING, *needs, strict=True)))


class Source:
    """An opened SOURCE, to be read once. Its reader sets `needs` to spare it work.

    A `live` source waits for nobody. `dropped` counts its frames that were stale or lost, and
    `skipped` the messages that could not be read.
    """

    live = False
    dropped = skipped = 0

    def __init__(self, name: str, needs: Needs = EVERYTHING) -> None:
        self.name, self.needs = name, needs

    def flow(self) -> Flow:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        """The frames alone, fit for `Engine.push`: a clock that begins again is carried on."""
        shift, newest, after_gap = 0.0, -math.inf, False
        with self:
            for item in self.flow():
                if isinstance(item, Mark):
                    after_gap |= item is Mark.GAP
                    continue
                if after_gap and item.time + shift < newest:
                    shift = newest + _SPLICE - item.time
                newest, after_gap = item.time + shift, False
                yield replace(item, time=newest) if shift else item


class Given(Source):
    """Frames that the caller makes."""

    def __init__(self, frames: Iterable[Frame | Mark], name: str = "", *, live: bool = False):
        super().__init__(name)
        self._frames, self.live = frames, live

    def flow(self) -> Flow:
        yield from self._frames


class Pace:
    """When frames are due, at `speed` seconds of their time a second. None is flat out."""

    def __init__(self, speed: float | None) -> None:
        if speed is not None and not speed > 0:
            raise InputError(f"the speed must be above 0, not {speed}; 1 is real time")
        self._speed = speed
        self._origin = -math.inf  # the wall clock's reading at frame time 0

    def delay(self, item: Frame | Mark) -> float:
        """The seconds until `item` is due."""
        if item is Mark.GAP:
            self._origin = -math.inf
        if isinstance(item, Mark) or self._speed is None:
            return 0.0
        origin = time.monotonic() - item.time / self._speed
        if origin > self._origin + _CATCH_UP:
            self._origin = origin
        return max(0.0, self._origin - origin)
