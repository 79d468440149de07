"""What each limb looks like at each step (section 3.1), from present and past poses only.

Lengths are in torso lengths, 3D bodies are turned to face the camera, and left limbs are
mirrored, so that one description serves both sides. Whatever cannot be seen is 0.
"""

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats, Ints
from stream.core.jit import kernel
from stream.hierarchy.body import (
    HEAD,
    JOINT_COUNT,
    LEFT_HIP,
    LEFT_SHOULDER,
    NECK,
    PELVIS,
    RIGHT_SHOULDER,
    TORSO,
    Vector,
    complete,
    dot,
    follow,
    length,
    offset,
)
from stream.hierarchy.flow_descriptor import FlowDescriber

LIMBS = 4
_SPANS = np.array([1, 2, 4, 7, 11, 16, 24]) / 15  # seconds over which motion is measured
_SPAN_COUNT = len(_SPANS)
_MEMORIES = (0.5, 2.0)  # seconds over which the trail of a limb's tip fades
_LIMIT = 4.0  # on any feature, so that a wild skeleton cannot swamp the scores
_LIFT = 0.5  # the paper's d = 30 pixels (section 4.4), for a torso of 60

# A limb's features, block by block. Vectors take 3 columns.
ANGLES = slice(0, 18)
# For each span: how the tip and the middle joint moved, and how far the tip did.
MOTION = slice(ANGLES.stop, ANGLES.stop + 7 * _SPAN_COUNT)
# Both bones' directions; middle and tip from the root; the tip from the head or pelvis, and from
# the opposite tip with their distance; which of the three joints are missing.
_POSTURE = slice(MOTION.stop, MOTION.stop + 22)
# For each memory: the tip's mean, least and greatest place, its speed, and its swept area.
_TRAIL = slice(_POSTURE.stop, _POSTURE.stop + 15 * len(_MEMORIES))
# Spine, head, shoulder, hip and heading (2); then for each span travel, lean and turn (1).
_TRUNK = slice(_TRAIL.stop, _TRAIL.stop + 14 + 7 * _SPAN_COUNT)
FEATURES = _TRUNK.stop
SPEED = MOTION.start + 7 * 1 + 6  # of the limb's tip over the second span, from 0 to 1
REACH = slice(_POSTURE.start + 6, _POSTURE.start + 12)  # from the root to the other two joints
SPINE = slice(_TRUNK.start, _TRUNK.start + 3)
_MOTION_AT, _POSTURE_AT, _TRAIL_AT, _TRUNK_AT = (
    block.start for block in (MOTION, _POSTURE, _TRAIL, _TRUNK)
)

# The rows of the matrix from camera axes to a limb's: (xx, xz, y, zx, zz).
View = tuple[float, float, float, float, float]


class Describer:
    """Describes one person's steps, in order, in batches of any size.

    With `flow_axes` (4, HOF_SIZE, C), C principal components of the flow follow the FEATURES.
    """

    def __init__(self, rate: float, dimensions: int, flow_axes: Floats | None = None) -> None:
        self._flow = None if flow_axes is None else (FlowDescriber(rate), flow_axes)
        spans = np.maximum(np.rint(_SPANS * rate), 1).astype(np.int32)
        self._steps = 0
        self._state = (
            rate,
            dimensions,
            spans,
            np.full((spans[-1] + 1, JOINT_COUNT, 3), np.nan, np.float32),
            np.zeros(JOINT_COUNT, np.int32),
            np.array([np.nan, 0.0, 0.0]),
            np.full((LIMBS, len(_MEMORIES), 5, 3), np.nan),
        )

    def __call__(self, poses: Floats, flow: Floats | None = None) -> tuple[Floats, Flags]:
        """poses (T, 16, 3) -> features (T, 4, FEATURES), and which limbs are visible (T, 4)."""
        features = np.empty((len(poses), LIMBS, FEATURES), np.float32)
        visible = np.empty((len(poses), LIMBS), np.bool_)
        _describe(poses, features, visible, self._steps, *self._state)
        self._steps += len(poses)
        if self._flow:
            assert flow is not None
            describe, axes = self._flow
            components = describe(poses, flow).swapaxes(0, 1) @ axes
            features = np.concatenate([features, components.swapaxes(0, 1)], axis=2)
        return features, visible


@kernel
def _describe(
    poses: Floats,
    features: Floats,
    visible: Flags,
    first_step: int,
    rate: float,
    dimensions: int,
    spans: Ints,
    ring: Floats,
    unseen: Ints,
    frame: Doubles,
    trails: Doubles,
) -> None:
    """Fill `features` and `visible`. `ring` holds recent poses; see `body` for the other state."""
    segments = np.empty((6, 3))
    for index in range(len(poses)):
        step = first_step + index
        pose, previous = ring[step % len(ring)], ring[(step - 1) % len(ring)]
        for joint in range(JOINT_COUNT):
            for axis in range(3):
                pose[joint, axis] = poses[index, joint, axis]
        complete(pose, previous, unseen, rate)
        follow(pose, frame, step, rate)
        size, heading = frame[0], np.hypot(frame[1], frame[2])
        turned = dimensions == 3 and heading > 0
        cos, sin = (frame[1] / heading, frame[2] / heading) if turned else (1.0, 0.0)

        for limb in range(LIMBS):
            out, root = features[index, limb], LEFT_SHOULDER + 3 * limb
            side = 1.0 if limb % 2 else -1.0
            view = (side * cos / size, side * sin / size, 1 / size, -sin / size, cos / size)
            _angles(out, pose, root, _LIFT * size if dimensions == 2 else 0.0, segments)
            _posture(out, pose, limb, view)
            for span in range(_SPAN_COUNT):
                past = ring[max(step - spans[span], 0) % len(ring)]
                _motion(out, pose, past, root, span, view)
            _trail(out, trails[limb], rate)
            out[_TRUNK_AT + 12], out[_TRUNK_AT + 13] = cos, side * sin
            for feature in range(FEATURES):
                value = out[feature]
                out[feature] = 0.0 if np.isnan(value) else min(max(value, -_LIMIT), _LIMIT)
            upper, lower = offset(pose, root, root + 1), offset(pose, root + 1, root + 2)
            reach = offset(pose, root, root + 2)
            visible[index, limb] = length(upper) > 0 or length(lower) > 0 or length(reach) > 0


@kernel
def _put(out: Floats, at: int, v: Vector, view: View, gain: float) -> None:
    out[at] = (view[0] * v[0] + view[1] * v[2]) * gain
    out[at + 1] = view[2] * v[1] * gain
    out[at + 2] = (view[3] * v[0] + view[4] * v[2]) * gain


@kernel
def _put_direction(out: Floats, at: int, v: Vector, view: View) -> None:
    _put(out, at, v, view, 1 / (length(v) * view[2]))


@kernel
def _put_saturated(out: Floats, at: int, v: Vector, view: View, knee: float) -> float:
    """Write v / (|v| + knee), so that small motions count and glitches do not; return its norm."""
    size = length(v) * view[2]
    _put(out, at, v, view, 1 / (size + knee))
    return size / (size + knee)


@kernel
def _angles(out: Floats, pose: Floats, root: int, lift: float, segments: Doubles) -> None:
    """The paper's 15 angles between six segments, and 3 between a plane and the other three."""
    middle, tip, arm = root + 1, root + 2, root < LEFT_HIP
    ends = (
        (tip, middle),
        (middle, root),
        (tip, root),
        (root, NECK if arm else PELVIS),
        (tip, HEAD if arm else TORSO),
        (NECK if arm else PELVIS, TORSO),
    )
    # Section 4.4 lifts wrists and knees out of the picture by d, and elbows by -d.
    tip_depth, middle_depth = (lift, -lift) if arm else (0.0, lift)
    depths = (middle_depth - tip_depth, -middle_depth, -tip_depth, 0.0, -tip_depth, 0.0)
    for i in range(6):
        x, y, z = offset(pose, ends[i][0], ends[i][1])
        z += depths[i]
        norm = length((x, y, z))
        segments[i, 0], segments[i, 1], segments[i, 2] = x / norm, y / norm, z / norm

    a, b, at = segments[0], segments[1], 0
    normal = (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])
    for i in range(6):
        segment = (segments[i, 0], segments[i, 1], segments[i, 2])
        for j in range(i):
            out[at] = _tilt(dot(segment, (segments[j, 0], segments[j, 1], segments[j, 2])))
            at += 1
        if i >= 3:
            out[12 + i] = _tilt(abs(dot(segment, normal)) / length(normal))


@kernel
def _tilt(cosine: float) -> float:
    """An angle, measured from the right angle so that an unknown one can be 0."""
    return float(np.arcsin(np.float32(cosine * 0.999999)))


@kernel
def _posture(out: Floats, pose: Floats, limb: int, view: View) -> None:
    """Where the limb and the trunk are now."""
    root, other_tip = LEFT_SHOULDER + 3 * limb, LEFT_SHOULDER + 3 * (limb ^ 1) + 2
    middle, tip, at = root + 1, root + 2, _POSTURE_AT
    _put_direction(out, at, offset(pose, root, middle), view)
    _put_direction(out, at + 3, offset(pose, middle, tip), view)
    _put(out, at + 6, offset(pose, root, middle), view, 1.0)
    _put(out, at + 9, offset(pose, root, tip), view, 1.0)
    _put(out, at + 12, offset(pose, HEAD if limb < 2 else PELVIS, tip), view, 1.0)
    out[at + 18] = _put_saturated(out, at + 15, offset(pose, other_tip, tip), view, 0.7)
    for joint in range(3):
        out[at + 19 + joint] = np.isnan(pose[root + joint, 0])

    _put_direction(out, _TRUNK_AT, offset(pose, PELVIS, NECK), view)
    _put(out, _TRUNK_AT + 3, offset(pose, NECK, HEAD), view, 1.0)
    _put(out, _TRUNK_AT + 6, offset(pose, NECK, LEFT_SHOULDER + 3 * (limb % 2)), view, 1.0)
    _put(out, _TRUNK_AT + 9, offset(pose, PELVIS, LEFT_HIP + 3 * (limb % 2)), view, 1.0)


@kernel
def _moved(pose: Floats, past: Floats, source: int, target: int) -> Vector:
    now, then = offset(pose, source, target), offset(past, source, target)
    return now[0] - then[0], now[1] - then[1], now[2] - then[2]


@kernel
def _motion(out: Floats, pose: Floats, past: Floats, root: int, span: int, view: View) -> None:
    """How the limb has moved against its root, and the trunk in the world, since `past`."""
    knee, at = 0.6 * np.sqrt(_SPANS[span]), _MOTION_AT + 7 * span
    out[at + 6] = _put_saturated(out, at, _moved(pose, past, root, root + 2), view, knee)
    _put_saturated(out, at + 3, _moved(pose, past, root, root + 1), view, 0.6 * knee)

    at = _TRUNK_AT + 14 + 7 * span
    centre = NECK if np.isnan(pose[PELVIS, 0] + past[PELVIS, 0]) else PELVIS
    travel = (
        float(pose[centre, 0] - past[centre, 0]),
        float(pose[centre, 1] - past[centre, 1]),
        float(pose[centre, 2] - past[centre, 2]),
    )
    _put_saturated(out, at, travel, view, knee)
    _put_saturated(out, at + 3, _moved(pose, past, PELVIS, NECK), view, 0.6 * knee)
    shoulders = LEFT_SHOULDER, RIGHT_SHOULDER
    twist = _moved(pose, past, shoulders[root % 2], shoulders[1 - root % 2])
    turn = view[3] * twist[0] + view[4] * twist[2]
    out[at + 6] = turn / (abs(turn) + knee)


@kernel
def _trail(out: Floats, trails: Doubles, rate: float) -> None:
    """Update `trails` (memories, 5, 3), a fading summary of where the limb's tip has been.

    Its speed tells waving from reaching, and its swept area a circle from a stroke.
    """
    tip = _POSTURE_AT + 9
    if not abs(out[tip]) + abs(out[tip + 1]) + abs(out[tip + 2]) < 3 * _LIMIT:
        trails[:] = np.nan  # hidden or wild: start afresh when it is back
        out[_TRAIL_AT:_TRUNK_AT] = 0
        return
    for memory, seconds in enumerate(_MEMORIES):
        trail, weight = trails[memory], 1 / max(seconds * rate, 1)
        for axis in range(3):
            here, following = out[tip + axis], (axis + 1) % 3
            if np.isnan(trail[0, axis]):
                trail[:3, axis], trail[3:, axis] = here, 0
            trail[0, axis] += weight * (here - trail[0, axis])
            trail[1, axis] = min(here, trail[1, axis] + weight * (here - trail[1, axis]))
            trail[2, axis] = max(here, trail[2, axis] + weight * (here - trail[2, axis]))
            speed = out[_MOTION_AT + axis]
            sideways = out[tip + following] - trail[0, following]
            swept = (here - trail[0, axis]) * out[_MOTION_AT + following] - sideways * speed
            if not np.isnan(swept):
                trail[3, axis] += weight * (2 * abs(speed) - trail[3, axis])
                trail[4, axis] += weight * (4 * swept - trail[4, axis])
            for row in range(5):
                out[_TRAIL_AT + 15 * memory + 3 * row + axis] = trail[row, axis] - here * (row < 3)
