"""How fast frames are coming, and whether they have stopped."""

import time
from collections import deque


class Meter:
    """The rate of the last few ticks."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=30)
        self.tick = self._times.append  # takes a reading of the monotonic clock

    def silence(self) -> float | None:
        """The seconds since the last tick or, if longer, before it: one alone ends no silence."""
        if len(self._times) < 2:
            return None
        return max(time.monotonic() - self._times[-1], self._times[-1] - self._times[-2])

    def rate(self) -> float:
        if len(self._times) < 2:
            return 0.0
        span = max(self._times[-1], time.monotonic() - 1) - self._times[0]
        return round((len(self._times) - 1) / max(span, 1e-6), 1)
