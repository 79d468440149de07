"""One clock a model: frames at any times become steps at the model's rate.

The energy sums over steps, so an action must last as many of them at 10 frames/s as at 60.
"""

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats
from stream.core.jit import kernel
from stream.core.skeleton import Track
from stream.hierarchy.body import JOINT_COUNT

MAX_GAP = 1.0  # seconds unseen after which a person is lost, and starts afresh when seen again
_ROUNDING = 0.002  # times are often stored to the millisecond


class Resampler:
    """Interpolates one person's frames onto the steps `origin + n / rate`, causally."""

    def __init__(self, origin: float, rate: float, dimensions: int) -> None:
        self.origin, self.rate, self.dimensions = origin, rate, dimensions
        self._progress = np.array([0.0, -np.inf])  # next step, time of the previous frame
        self._previous = np.full((JOINT_COUNT, 3), np.nan, np.float32)

    def feed(self, time: float, joints: Floats) -> Floats:
        """The poses (steps, 16, 3) that this frame completes. In 2D, z is 0."""
        return _resample(
            time - self.origin, joints, self.rate, self.dimensions, self._progress, self._previous
        )


def has_joints(joints: Floats) -> bool:
    """Whether a skeleton shows anybody."""
    return bool(_count_joints(joints))


def resample_track(track: Track, rate: float, dimensions: int) -> list[tuple[float, float, Floats]]:
    """Each stretch of `track` between gaps, as its first and last times and its poses."""
    seen = _shows_anybody(track.joints)
    times, joints = track.times[seen], track.joints[seen].astype(np.float32)
    joints.flags.writeable = False  # as a Skeleton's are, so that one compiled kernel serves both
    stretches = []
    for frames in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > MAX_GAP) + 1):
        if len(frames):
            clock = Resampler(float(times[frames[0]]), rate, dimensions)
            poses = np.concatenate([clock.feed(times[i], joints[i]) for i in frames])
            stretches.append((clock.origin, float(times[frames[-1]]), poses))
    return stretches


def resample_flow(track: Track, first: float, last: float, rate: float) -> Floats | None:
    """The flow of one of those stretches. As live, a step has that of the frame that ends it."""
    if track.flow is None:
        return None
    frames = np.arange(track.times.searchsorted(first), track.times.searchsorted(last, "right"))
    frames = frames[_shows_anybody(track.joints[frames])]
    completed = ((track.times[frames] - first + _ROUNDING) * rate).astype(int) + 1
    return track.flow[frames.repeat(np.diff(completed, prepend=0))]


def _shows_anybody(joints: Floats) -> Flags:
    return np.asarray(np.isfinite(joints.sum(axis=2)).any(axis=1))


@kernel
def _is_finite(joints: Floats, joint: int) -> bool:
    return bool(np.isfinite(joints[joint, 0] + joints[joint, 1] + joints[joint, -1]))


@kernel
def _count_joints(joints: Floats) -> int:
    count = 0
    for joint in range(JOINT_COUNT):
        count += _is_finite(joints, joint)
    return count


@kernel
def _resample(
    elapsed: float, joints: Floats, rate: float, dimensions: int, progress: Doubles, last: Floats
) -> Floats:
    """joints (16, 2 or 3) and last (16, 3) -> (steps, 16, 3). Updates `progress` and `last`."""
    first, before = int(progress[0]), progress[1]
    count = max(int((elapsed + _ROUNDING) * rate) + 1 - first, 0)
    poses = np.empty((count, JOINT_COUNT, 3), np.float32)
    for joint in range(JOINT_COUNT):
        present = _is_finite(joints, joint)
        for axis in range(3):
            new = (joints[joint, axis] if axis < dimensions else 0.0) if present else np.nan
            old = new if np.isnan(last[joint, axis]) else last[joint, axis]
            for step in range(count):
                early = elapsed - (first + step) / rate
                share = early / (elapsed - before) if early > _ROUNDING else 0.0
                poses[step, joint, axis] = new + share * (old - new)
            last[joint, axis] = new
    progress[0], progress[1] = first + count, elapsed
    return poses
