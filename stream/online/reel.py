"""From the detector's times back to the source's frame numbers."""

from collections import deque

import numpy as np

from stream.core.arrays import Doubles
from stream.lastdpm.actors import MAX_TUBE, MEMORY

_MOST_FRAMES = 10_000  # in one tube


class Reel:
    """The times and numbers of the recent frames."""

    def __init__(self) -> None:
        self._frames = deque[tuple[float, int]](maxlen=_MOST_FRAMES)

    @property
    def now(self) -> float:
        return self._frames[-1][0]

    def add(self, time: float, number: int | None) -> float:
        """The seconds since the frame before, or 0."""
        frames, interval = self._frames, time - self.now if self._frames else 0.0
        # By the time before this one, since the tubes that a long gap ends still need their frames.
        while frames and frames[0][0] < self.now - MAX_TUBE - 4 * MEMORY:
            frames.popleft()
        following = frames[-1][1] + 1 if frames else 0
        frames.append((time, following if number is None else number))
        return interval

    def between(self, start: float, end: float) -> tuple[list[int], Doubles, float]:
        """The numbers and times of the frames, dropped ones too, and when the last one is over."""
        times, numbers = np.array(self._frames).T
        first, last = (int(np.abs(times - t).argmin()) for t in (start, max(start, end)))
        times, numbers = times[first : last + 1], numbers[first : last + 1]
        if (np.diff(numbers) > 0).all() and numbers[-1] - numbers[0] < _MOST_FRAMES:
            every = np.arange(numbers[0], numbers[-1] + 1)
            times, numbers = np.interp(every, numbers, times), every
        period = (times[-1] - times[0]) / max(len(times) - 1, 1)
        return numbers.astype(int).tolist(), times, float(times[-1] + period)
