"""From a source's frames to each person's track."""

from collections.abc import Iterable

import numpy as np

from stream.core.arrays import Floats
from stream.core.frame import Frame
from stream.core.skeleton import Skeleton, Track
from stream.sources.pose_file import PoseFile

Sightings = dict[float, tuple[Skeleton, Floats | None]]


def collect_poses(frames: Iterable[Frame], *, flow: bool = False) -> PoseFile:
    """The frames as a pose file holds them. A track has the frames in which its person is seen.

    With `flow`, the optical flow around the joints is measured too, in the frames' pictures.
    """
    times, meter = [], None
    if flow:
        from stream.hierarchy.joint_flow import JointFlow  # which loads numba and OpenCV

        meter = JointFlow()
    seen: dict[int, Sightings] = {}
    for frame in frames:
        times.append(frame.time)
        flows = meter.push(frame) if meter else {}
        for skeleton in frame.skeletons:
            seen.setdefault(skeleton.person, {})[frame.time] = skeleton, flows.get(skeleton.person)
    return PoseFile(np.array(times), tuple(_track(seen[person]) for person in sorted(seen)))


def _track(sightings: Sightings) -> Track:
    skeletons, flows = zip(*sightings.values(), strict=True)
    return Track(
        np.array(list(sightings)),
        np.array([each.joints for each in skeletons]),
        skeletons[0].person,
        pixels=_stacked([each.pixels for each in skeletons]),
        flow=_stacked(list(flows)),
    )


def _stacked(arrays: list[Floats | None]) -> Floats | None:
    return None if any(each is None for each in arrays) else np.array(arrays)
