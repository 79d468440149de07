"""A sensor's joints become a body that is the same for every sensor, size, place and heading."""

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.core.jit import kernel
from stream.core.skeleton import JOINTS

HEAD, NECK, TORSO, PELVIS = range(4)
LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_HIP, RIGHT_HIP = 4, 7, 10, 13
JOINT_COUNT = len(JOINTS)

_BRIDGED_SECONDS = 0.4  # a joint that drops out stays where it was for this long
_SIZE_SECONDS = 1.5
_HEADING_SECONDS = 0.7
# Joint pairs, and their usual length in torso lengths.
_BONES = ((1, 3), (4, 5), (5, 6), (7, 8), (8, 9), (10, 11), (11, 12), (13, 14), (14, 15))
_BONE_LENGTHS = (1.0, 0.58, 0.52, 0.58, 0.52, 0.9, 0.85, 0.9, 0.85)

Vector = tuple[float, float, float]


@kernel
def offset(pose: Floats, source: int, target: int) -> Vector:
    """The vector from one joint to another."""
    return (
        float(pose[target, 0] - pose[source, 0]),
        float(pose[target, 1] - pose[source, 1]),
        float(pose[target, 2] - pose[source, 2]),
    )


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def length(v: Vector) -> float:
    return float(np.sqrt(dot(v, v)))


@kernel
def complete(pose: Floats, previous: Floats, unseen: Ints, rate: float) -> None:
    """Bridge short drop-outs in `pose` (16, 3) and derive its centre joints, in place.

    Sensors disagree on where neck, torso and pelvis are, but agree on shoulders and hips.
    `unseen` (16,) counts the steps for which each joint has been missing.
    """
    for joint in range(JOINT_COUNT):
        unseen[joint] = min(unseen[joint] + 1, 1 << 20) if np.isnan(pose[joint, 0]) else 0
        if 0 < unseen[joint] <= _BRIDGED_SECONDS * rate:
            for axis in range(3):
                pose[joint, axis] = previous[joint, axis]
    for axis in range(3):
        for centre, left, right in (
            (NECK, LEFT_SHOULDER, RIGHT_SHOULDER),
            (PELVIS, LEFT_HIP, RIGHT_HIP),
        ):
            a, b = pose[left, axis], pose[right, axis]
            if not np.isnan(a + b):
                pose[centre, axis] = (a + b) / 2
            elif unseen[centre]:
                pose[centre, axis] = b if np.isnan(a) else a
        pose[TORSO, axis] = (pose[NECK, axis] + pose[PELVIS, axis]) / 2


@kernel
def torso_length(pose: Floats) -> float:
    """The body's size, judged from whichever bones are in view; NaN if none is."""
    measured = expected = 0.0
    for bone, (source, target) in enumerate(_BONES):
        span = length(offset(pose, source, target))
        if 0 < span < np.inf:
            measured += span
            expected += _BONE_LENGTHS[bone]
    return measured / expected


@kernel
def follow(pose: Floats, frame: Doubles, step: int, rate: float) -> None:
    """Update `frame`: running means of torso length and of the x and z of the person's left."""
    size = torso_length(pose)
    if 0.5 < size / frame[0] < 2:
        frame[0] += (size - frame[0]) / min(step + 1, max(_SIZE_SECONDS * rate, 1))
    elif size > 0:
        frame[0] = size  # a cut or a wild skeleton: averaging would spoil later steps

    for right, left in ((RIGHT_SHOULDER, LEFT_SHOULDER), (RIGHT_HIP, LEFT_HIP)):
        across = offset(pose, right, left)
        span = length(across)
        if 0 < span < np.inf:
            weight = 0.5 / max(_HEADING_SECONDS * rate, 1)
            frame[1] += (across[0] / span - frame[1]) * weight
            frame[2] += (across[2] / span - frame[2]) * weight
