"""A look at the first people of a stream, for the wrong unit or axis."""

import numpy as np

from stream.core.arrays import Floats
from stream.core.axes import warn_of_axes
from stream.core.frame import Frame

_POSES = 60  # two seconds of one person


class FirstLook:
    def __init__(self) -> None:
        self._poses: list[Floats] = []
        self.is_over = False

    def take(self, frame: Frame, source: str) -> None:
        self._poses += [each.joints for each in frame.skeletons if np.isfinite(each.joints).any()]
        if len(self._poses) >= _POSES:
            self.conclude(source)

    def conclude(self, source: str) -> None:
        if poses := self._poses:
            dimensions = min(pose.shape[1] for pose in poses)
            warn_of_axes(np.array([pose[:, :dimensions] for pose in poses]), source or "stream")
        self._poses, self.is_over = [], True
