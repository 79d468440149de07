"""A synthetic performer: a stick figure, in metres, who faces the camera and acts on cue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.core.arrays import Doubles
from stream.core.errors import InputError
from stream.core.skeleton import JOINTS, PARTS, Track


@dataclass(frozen=True, slots=True)
class Cue:
    """The limbs `parts` do the action `label` from `start` to `end`, in seconds."""

    label: str
    parts: tuple[str, ...]
    start: float
    end: float


_LEFT_ARM, _RIGHT_ARM, _LEFT_LEG, _RIGHT_LEG = ((part,) for part in PARTS)
_BOTH_ARMS, _BOTH_LEGS = _LEFT_ARM + _RIGHT_ARM, _LEFT_LEG + _RIGHT_LEG

# What the demo's performer does.
SHOW = (
    Cue("walk", _BOTH_LEGS, 0.5, 4.5), Cue("wave", _RIGHT_ARM, 1.5, 4.2),
    Cue("clap", _BOTH_ARMS, 5.5, 7.5),
    Cue("punch", _LEFT_ARM, 8.8, 9.7),
    Cue("kick", _RIGHT_LEG, 11.0, 12.2), Cue("punch", _RIGHT_ARM, 11.3, 12.2),
    Cue("bend", PARTS, 13.5, 16.0),
    Cue("throw", _RIGHT_ARM, 17.0, 18.6),
    Cue("wave", _LEFT_ARM, 20.0, 22.8), Cue("kick", _LEFT_LEG, 20.8, 22.0),
    Cue("two_hand_wave", _BOTH_ARMS, 24.0, 27.0),
)  # fmt: skip

# "challenge" and "truce" differ only in the order of their actions.
ROUTINES: dict[str, tuple[Cue, ...]] = {
    "greeting": (
        Cue("wave", _RIGHT_ARM, 0.5, 2.7), Cue("wave", _LEFT_ARM, 1.6, 3.7),
        Cue("clap", _BOTH_ARMS, 4.1, 5.7),
    ),
    "sparring": (
        Cue("punch", _LEFT_ARM, 0.5, 1.5), Cue("punch", _LEFT_ARM, 1.5, 2.5),
        Cue("kick", _RIGHT_LEG, 2.8, 4.0), Cue("punch", _RIGHT_ARM, 3.3, 4.3),
        Cue("kick", _LEFT_LEG, 4.5, 5.7),
    ),
    "challenge": (
        Cue("clap", _BOTH_ARMS, 0.5, 2.1), Cue("wave", _LEFT_ARM, 2.5, 4.4),
        Cue("kick", _RIGHT_LEG, 2.9, 4.1), Cue("punch", _RIGHT_ARM, 4.7, 5.7),
    ),
    "truce": (
        Cue("punch", _RIGHT_ARM, 0.5, 1.5), Cue("wave", _LEFT_ARM, 1.8, 3.7),
        Cue("kick", _RIGHT_LEG, 2.2, 3.4), Cue("clap", _BOTH_ARMS, 4.1, 5.7),
    ),
}  # fmt: skip

# A limb's pose is four angles, in degrees from hanging down: its upper bone's outward and forward
# swing, then its lower bone's. An action is evenly spaced key poses, added to the pose at rest.
_REST = np.array([(8, 0, 4, 12)] * 2 + [(3, 2, 1, -2)] * 2)
_WAVE = (55, 45, -25, 155), (60, 45, 25, 155)
_CLAP = (5, 30, 12, 90), (-13, 35, -35, 95)
_ACTIONS = {
    "wave": (_WAVE * 3)[:5],
    "clap": _CLAP * 3,
    "punch": ((0, 10, -10, 115), (-14, 88, -12, 80), (0, 20, -10, 110)),
    "kick": ((0, 50, 0, -25), (2, 68, 2, 68), (0, 45, 0, -10)),
    "two_hand_wave": (((70, 150, 45, 160), (25, 165, -25, 165)) * 3)[:5],
    "throw": ((45, 60, 10, 150), (50, 130, 5, 215), (12, 125, 0, 125), (-15, 45, -25, 45)),
}
_WHOLE_BODY = "walk", "bend"  # these also move the trunk, and so have no key poses
_STRIDE_SECONDS, _WALKING_SPEED = 1.15, 0.8

# Measured from the pelvis. The person's left is at +x, since they face the camera.
_TRUNK = np.array([(0, -0.72, -0.02), (0, -0.52, 0), (0, -0.26, 0), (0, 0, 0)])
_SOCKETS = np.array([(0.19, -0.48, 0), (-0.19, -0.48, 0), (0.1, 0.04, 0), (-0.1, 0.04, 0)])
_BONES = np.array([(0.29, 0.26)] * 2 + [(0.43, 0.42)] * 2)


def routine(name: str, *, seed: int, start: float = 0.0) -> list[Cue]:
    """One of `ROUTINES`, about 6 s from `start`, at a tempo that drifts with the seed."""
    if name not in ROUTINES:
        raise InputError(f"there is no routine {name!r}; choose from {', '.join(ROUTINES)}")
    # One rising warp of the clock keeps the order of the cues, their overlaps and their joins.
    beats = np.arange(7.0)
    warped = start + np.r_[0, np.random.default_rng(seed).uniform(0.8, 1.2, 6).cumsum()]
    return [
        Cue(cue.label, cue.parts, *np.interp((cue.start, cue.end), beats, warped).tolist())
        for cue in ROUTINES[name]
    ]


def perform(
    cues: Sequence[Cue],
    *,
    seed: int,
    fps: float = 30.0,
    duration: float | None = None,
    turn: float = 0.0,
) -> Track:
    """Act out `cues` from time 0 for `duration` seconds, by default until 1 s after the last.

    The seed chooses the body, where it stands, its style, its sway and the sensor's jitter.
    The performer is turned about `turn` radians to their left.
    """
    rng = np.random.default_rng(seed)
    size, turn = rng.uniform(0.85, 1.15), turn + rng.uniform(-0.3, 0.3)
    place = rng.uniform((-0.5, -0.1, 2.2), (0.5, 0.2, 2.8))
    if duration is None:
        duration = max((cue.end for cue in cues), default=0.0) + 1.0
    times = np.arange(round(duration * fps), dtype=np.float64) / fps

    angles = _REST + 2.0 * _sway(times, _REST.shape, rng)
    stoop, ahead = np.zeros((2, len(times)))
    for cue in cues:
        _check(cue)
        if cue.label == "walk":
            pace = _held(cue, times, 0.5)
            angles += _gait(times - cue.start, pace, _free_limbs(cue, cues, times))
            ahead -= _WALKING_SPEED * (pace.sum() - pace.cumsum()) / fps  # it ends on the spot
        elif cue.label == "bend":
            stoop += _held(cue, times, 0.42 * (cue.end - cue.start))
        else:
            swing = _swing(cue, times, rng)
            for part in cue.parts:
                angles[:, PARTS.index(part)] += swing

    body = _stooped(angles, stoop) - np.multiply.outer(ahead, [(0, 0, 1)])
    cos, sin = np.cos(turn), np.sin(turn)
    joints = size * body @ np.array([(cos, 0, -sin), (0, 1, 0), (sin, 0, cos)])
    joints += place + (0.015, 0.003, 0.015) * _sway(times, (1, 3), rng)
    joints += rng.normal(0, rng.uniform(0.002, 0.006), joints.shape)
    return Track(times, joints.astype(np.float32))


def _sway(times: Doubles, shape: tuple[int, ...], rng: np.random.Generator) -> Doubles:
    """Slow waves between -1 and 1, (T, *shape)."""
    cycles = np.multiply.outer(times, rng.uniform(0.1, 0.4, shape)) + rng.random(shape)
    return np.asarray(np.sin(2 * np.pi * cycles))


def _check(cue: Cue) -> None:
    labels = *_ACTIONS, *_WHOLE_BODY
    if cue.label not in labels or not set(cue.parts) <= set(PARTS) or cue.end <= cue.start:
        raise InputError(
            f"cannot perform {cue}; give a label from {', '.join(labels)}, parts from "
            f"{', '.join(PARTS)}, and a start before the end"
        )


def _held(cue: Cue, times: Doubles, ramp: float) -> Doubles:
    """(T,): 1 during the cue, eased from and to 0 over its first and last `ramp` seconds."""
    inside = np.clip(np.minimum(times - cue.start, cue.end - times) / ramp, 0, 1)
    return np.asarray(np.sin(np.pi / 2 * inside) ** 2)


def _free_limbs(walk: Cue, cues: Sequence[Cue], times: Doubles) -> Doubles:
    """(T, 4): 1 where a limb has nothing to do but `walk`."""
    free = np.ones((len(times), len(PARTS)))
    for cue in cues:
        if cue is not walk:
            free *= 1 - np.outer(_held(cue, times, 0.3), np.isin(PARTS, cue.parts))
    return free


def _gait(elapsed: Doubles, pace: Doubles, free: Doubles) -> Doubles:
    """What walking adds to the angles, (T, 4, 4). Each arm swings with the opposite leg."""
    phase = 2 * np.pi * (elapsed[:, None] / _STRIDE_SECONDS + (0.5, 0, 0, 0.5))
    thrust = np.sin(phase) * (14, 14, 20, 20)
    fold = np.maximum(np.cos(phase + 0.5), 0) ** 2 * (12, 12, -52, -52)
    swing = np.zeros((*phase.shape, 4))
    swing[..., 1], swing[..., 3] = thrust + np.array([0, 0, 6, 6]), thrust + fold
    return np.asarray(swing * (pace[:, None] * free)[..., None])


def _stooped(angles: Doubles, stoop: Doubles) -> Doubles:
    """The joints (T, 16, 3) with the trunk bent `stoop` (T,) of the way down. The arms hang."""
    pitch = np.radians(80 * stoop)[:, None]
    arms, legs = (0, 60, 0, 55), (0, 22, 0, -4)
    joints = _body(angles + np.multiply.outer(stoop, [arms, arms, legs, legs]))
    upper = joints[:, : JOINTS.index("left_hip")]
    y, z = upper[..., 1].copy(), upper[..., 2].copy()
    upper[..., 1], upper[..., 2] = (
        y * np.cos(pitch) - z * np.sin(pitch),
        y * np.sin(pitch) + z * np.cos(pitch),
    )
    return joints + np.multiply.outer(stoop, [(0, 0.04, 0.13)])  # the hips go back, over the feet


def _swing(cue: Cue, times: Doubles, rng: np.random.Generator) -> Doubles:
    """What `cue` adds to a limb's angles, (T, 4): zero outside it, and eased between key poses."""
    poses = np.array(_ACTIONS[cue.label]) * rng.uniform(0.88, 1.08)
    poses = np.pad(poses + rng.normal(0, 3, poses.shape), ((1, 1), (0, 0)))
    keys = np.arange(len(poses))
    key = np.interp(times, (cue.start, cue.end), (0, keys[-1]))
    eased = key - np.sin(2 * np.pi * key) / (2 * np.pi)
    return np.column_stack([np.interp(eased, keys, angle) for angle in poses.T])


def _body(angles: Doubles) -> Doubles:
    """Forward kinematics: the limbs' angles (T, 4, 4) to joints (T, 16, 3) about the pelvis."""
    out, forward = np.radians(angles[..., 0::2]), np.radians(angles[..., 1::2])
    x = np.sign(_SOCKETS[:, :1]) * np.sin(out)
    bones = np.stack((x, np.cos(out) * np.cos(forward), -np.cos(out) * np.sin(forward)), axis=-1)
    reach = np.pad(bones * _BONES[..., None], ((0, 0), (0, 0), (1, 0), (0, 0))).cumsum(axis=2)
    limbs = (_SOCKETS[:, None] + reach).reshape(len(angles), len(JOINTS) - len(_TRUNK), 3)
    return np.concatenate((np.tile(_TRUNK, (len(angles), 1, 1)), limbs), axis=1)
