"""Playing frames at the pace of their own clock."""

import math
import time

from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.core.source import Mark

_CATCH_UP = 1.0  # seconds of lateness that a replay makes up for by hurrying
_LONGEST_PAUSE = 5.0  # seconds of frame time: a clock that leaps a year is not waited for


class Pace:
    """When frames are due, at `speed` seconds of their time a second. None is flat out."""

    def __init__(self, speed: float | None) -> None:
        if speed is not None and not speed > 0:
            raise InputError(f"the speed must be above 0, not {speed}; 1 is real time")
        self._speed = speed
        self._origin = -math.inf  # the monotonic clock's reading at frame time 0
        self._newest = math.inf

    def delay(self, item: Frame | Mark) -> float:
        """The seconds until `item` is due."""
        if item is Mark.GAP:
            self._origin, self._newest = -math.inf, math.inf
        if isinstance(item, Mark) or self._speed is None:
            return 0.0
        origin = time.monotonic() - item.time / self._speed
        if item.time - self._newest > _LONGEST_PAUSE:
            self._origin = origin + _LONGEST_PAUSE / self._speed
        elif origin > self._origin + _CATCH_UP:
            self._origin = origin
        self._newest = item.time
        return max(0.0, self._origin - origin)
