"""The compositional trajectories of a whole video (LASTDPM paper, section 3.3), frame by frame.

Which of them count is known only at the end, so they wait in a temporary file once they are many.
"""

import weakref
from collections import defaultdict
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats
from stream.core.errors import InputError

_IN_MEMORY = 8 << 20  # bytes


class Trails:
    def __init__(self) -> None:
        self._file, self._cohorts = SpooledTemporaryFile(_IN_MEMORY), 0  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, steps: Doubles, paths: Floats, owners: Flags) -> None:
        """Paths (N, L + 1, 2) at these times, and the actions (N, C) that each belongs to."""
        try:
            for array in (steps, paths, np.packbits(owners, axis=1)):
                np.save(self._file, array)
        except OSError as error:
            raise InputError(
                f"{gettempdir()}: {error.strerror}; a long video's trajectories wait there, so "
                "make room or set TMPDIR to another folder"
            ) from error
        self._cohorts += 1

    def by_frame(self, times: Doubles, action: int | None) -> Iterator[tuple[int, Floats]]:
        """In order, each index into `times` that has points of the action, or of any if None."""
        waiting = defaultdict[int, list[Floats]](list)
        self._file.seek(0)
        for _ in range(self._cohorts):
            steps, paths, owners = (np.load(self._file) for _ in range(3))
            if action is not None:
                paths = paths[np.unpackbits(owners, axis=1)[:, action] > 0]
            slack = (steps[1] - steps[0]) / 2
            first, last = times.searchsorted([steps[0] - slack, steps[-1] + slack]).tolist()
            # Cohorts begin in order, but for the rounding of their steps.
            for frame in sorted(each for each in waiting if times[each] < steps[0] - 1):
                yield frame, np.concatenate(waiting.pop(frame))
            for frame in range(first, last if len(paths) else first):
                waiting[frame].append(paths[:, np.abs(steps - times[frame]).argmin()])
        for frame in sorted(waiting):
            yield frame, np.concatenate(waiting[frame])
