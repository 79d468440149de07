"""Where in a take the gesture really is. People start late, finish early, and hold poses."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from stream.core.arrays import Doubles, Flags
from stream.core.skeleton import PARTS, Track
from stream.hierarchy.body import torso_length

_RATE = 30  # samples a second
_SPAN = 3  # samples to either side over which speed is measured
_PAUSE = 0.4  # seconds of stillness that do not end a movement
_EARLY, _LATE = 1.0, 1.5  # seconds by which a gesture may overlap the countdown and the rest

# In torso lengths, and torso lengths a second.
_SLOWEST = 0.2
_SMALLEST = 0.25  # the least that a joint must travel
_HELD = 0.4  # how far from where it began a joint is holding a pose

_EDGE, _CORE = 0.1, 0.35  # shares of the top speed: where a movement ends, and what one must reach


@dataclass(frozen=True, slots=True)
class Motion:
    """A gesture from `start` to `end`, with no other movement from `calm_from` to `calm_until`."""

    start: float
    end: float
    calm_from: float
    calm_until: float
    parts: tuple[str, ...]  # the limbs that moved most


def body_size(track: Track) -> float:
    """The usual torso length, or NaN if no bone is seen."""
    poses = np.pad(track.joints, ((0, 0), (0, 0), (0, 3 - track.joints.shape[2])))
    sizes = np.array([torso_length(pose) for pose in poses[::5]])
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else np.nan


def find_motion(track: Track, asked: float, until: float) -> Motion | None:
    """The gesture that answers a prompt shown from `asked` to `until`, if anything moved."""
    if not (size := body_size(track)) > 0:
        return None
    times = np.arange(track.times[0], track.times[-1], 1 / _RATE, dtype=np.float64)
    poses = _smoothed(track, times) / size
    speed = _speed(poses)
    prompted = (times >= asked) & (times < until)
    if not prompted.any():
        return None
    top = speed[prompted].max()
    moves = _runs(speed > max(_SLOWEST, _EDGE * top))
    moves = [(a, b) for a, b in moves if speed[a : b + 1].max() >= _CORE * top]
    if not (own := [(a, b) for a, b in moves if prompted[a : b + 1].any()]):
        return None
    first, last = own[0][0], own[-1][1]
    # A pose that is held until the prompt goes away ends when it is let go.
    release = next((b for a, b in moves if a > last and times[a] < until + _LATE), None)
    if release and np.linalg.norm(poses[last] - poses[first], axis=1).max() > _HELD:
        last = release

    travel = np.linalg.norm(np.ptp(poses[first : last + 1], axis=0), axis=1)
    if travel.max() < _SMALLEST:
        return None
    limbs = travel[-3 * len(PARTS) :].reshape(len(PARTS), 3).max(axis=1)
    parts = tuple(part for part, far in zip(PARTS, limbs, strict=True) if far >= limbs.max() / 2)
    start, end = max(times[first], asked - _EARLY), min(times[last], until + _LATE)
    before = max((times[b] for _, b in moves if b < first), default=track.times[0])
    after = min((times[a] for a, _ in moves if a > last), default=track.times[-1])
    calm = before if start == times[first] else start, after if end == times[last] else end
    return Motion(float(start), float(end), float(calm[0]), float(calm[1]), parts)


def _smoothed(track: Track, times: Doubles) -> Doubles:
    """The joints (T, 16, 2 or 3) at `times`, without glitches. One that is seldom seen is 0."""
    poses = np.zeros((len(times), *track.joints.shape[1:]))
    for joint in range(poses.shape[1]):
        seen = np.isfinite(track.joints[:, joint].sum(axis=1))
        if seen.mean() > 0.2:
            for axis, values in enumerate(track.joints[seen, joint].T):
                poses[:, joint, axis] = np.interp(times, track.times[seen], values)
    steady = median_filter(poses, size=(5, 1, 1), mode="nearest")
    return np.asarray(uniform_filter1d(steady, 3, axis=0, mode="nearest"))


def _speed(poses: Doubles) -> Doubles:
    """(T,): the speed of the fastest joint, less what that joint's jitter accounts for."""
    padded = np.pad(poses, ((_SPAN, _SPAN), (0, 0), (0, 0)), mode="edge")
    speeds = np.linalg.norm(padded[2 * _SPAN :] - padded[: -2 * _SPAN], axis=2) * _RATE / 2 / _SPAN
    return np.asarray((speeds - 3 * np.quantile(speeds, 0.2, axis=0)).max(axis=1))


def _runs(moving: Flags) -> list[tuple[int, int]]:
    """The first and last sample of each stretch of movement."""
    samples = np.flatnonzero(moving)
    runs = np.split(samples, np.flatnonzero(np.diff(samples) > _PAUSE * _RATE) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]
