"""From a source's frames to each person's track."""

from collections.abc import Iterable

import numpy as np

from stream.core.arrays import Floats
from stream.core.frame import Frame
from stream.core.skeleton import Track
from stream.sources.pose_file import PoseFile


def collect_poses(frames: Iterable[Frame]) -> PoseFile:
    """The frames as a pose file holds them. A track has the frames in which its person is seen."""
    times = []
    seen: dict[int, dict[float, Floats]] = {}
    for frame in frames:
        times.append(frame.time)
        for skeleton in frame.skeletons:
            seen.setdefault(skeleton.person, {})[frame.time] = skeleton.joints
    tracks = (
        Track(np.array(list(poses)), np.array(list(poses.values())), person)
        for person, poses in sorted(seen.items())
    )
    return PoseFile(np.array(times), tuple(tracks))
