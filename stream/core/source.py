"""A stream of frames as the live path sees it: with its pauses and its gaps."""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from stream.core.frame import Frame, Needs

TICK = 0.1  # seconds: the longest that a wait goes on without a look around
EVERYTHING, NOTHING = Needs(poses=True, pictures=True), Needs(poses=False, pictures=False)

_SPLICE = 2.0  # seconds: long enough that a recogniser forgets whoever was in view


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

    def __init__(
        self, frames: Iterable[Frame | Mark], name: str = "", *, live: bool = False
    ) -> None:
        super().__init__(name)
        self._frames, self.live = frames, live

    def flow(self) -> Flow:
        yield from self._frames
