"""Posing a 3D body (T, 16, 3) that faces the camera, in torso lengths, in place.

A limb's own axes are outward, down and back, so that one movement serves both sides.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from offline_train.pose.takes import Clock, Take
from stream.core.arrays import Doubles, Floats
from stream.hierarchy.body import LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER

CLOCK = Clock(rate=15.0, dimensions=3)
ARMS, LEGS = (0, 1), (2, 3)
SHOULDERS = [LEFT_SHOULDER, RIGHT_SHOULDER]
ACTIONS = (
    "wave", "two_hand_wave", "clap", "punch", "throw", "kick", "walk", "jog",
    "bend", "sit_down", "stand_up",
)  # fmt: skip
WAVE, TWO_HAND_WAVE, CLAP, PUNCH, THROW, KICK, WALK, JOG, BEND, SIT_DOWN, STAND_UP = range(11)

_ARM_BONE = 0.55


def needs_only_arms(take: Take) -> bool:
    return all(limb in ARMS for act in take.acts for limb in act.limbs)


def joints_of(limb: int) -> slice:
    return slice(LEFT_SHOULDER + 3 * limb, LEFT_SHOULDER + 3 * limb + 3)


def tip_of(limb: int) -> int:
    return LEFT_SHOULDER + 3 * limb + 2


def pelvis_of(poses: Floats) -> Floats:
    return np.asarray((poses[:, LEFT_HIP] + poses[:, RIGHT_HIP]) / 2)


def bones_of(poses: Floats, limb: int) -> Doubles:
    """(T, 2, 3): the directions of a limb's upper and lower bone, on its own axes."""
    return _unit(np.diff(poses[:, joints_of(limb)], axis=1) * _axes(limb))


def move_limb(poses: Floats, limb: int, bones: Doubles, share: ArrayLike = 1.0) -> None:
    """Turn a limb's bones `share` (T,) of the way to the directions `bones` (T, 2, 3)."""
    joints, share = poses[:, joints_of(limb)], np.reshape(share, (-1, 1, 1))
    lengths = np.linalg.norm(np.diff(joints, axis=1), axis=2, keepdims=True).mean(axis=0)
    now, wanted = bones_of(poses, limb), _unit(bones)
    mixed = now + share * (wanted - now)
    # A bone that turns right over goes by the front.
    mixed[..., 2:] -= share * (1 - share) * ((wanted - now) ** 2).sum(axis=2, keepdims=True) / 2
    joints[:, 1:] = joints[:, :1] + (_unit(mixed) * lengths * _axes(limb)).cumsum(axis=1)


def reaching(wrist: Doubles, flare: float) -> Doubles:
    """The bones that put the wrist at `wrist` (T, 3) from the shoulder. The elbow hangs down, or
    stands out by `flare`."""
    along, pole = _unit(wrist), np.array([flare, 1.0, 0.3])
    half = np.minimum(np.linalg.norm(wrist, axis=1, keepdims=True) / 2, _ARM_BONE)
    bulge = _unit(pole - along * (along @ pole)[:, None]) * np.sqrt(_ARM_BONE**2 - half**2)
    return np.stack([along * half + bulge, along * half - bulge], axis=1)


def swung(upper: Doubles, lower: Doubles, outward: float) -> Doubles:
    """The bones that are swung forward from hanging by `upper` and `lower` (T,) degrees."""
    angles = np.radians(np.column_stack([upper, lower]))
    return np.stack([np.full_like(angles, outward), np.cos(angles), -np.sin(angles)], axis=2)


def lean(poses: Floats, degrees: Doubles) -> None:
    """Turn the upper body about the pelvis by `degrees` (T, 3): forward, around and sideways."""
    pelvis = pelvis_of(poses)[:, None]
    turns = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    poses[:, :LEFT_HIP] = pelvis + (poses[:, :LEFT_HIP] - pelvis) @ turns.mT


def turned(poses: Floats, yaw: float, pitch: float = 0.0) -> Floats:
    turn = Rotation.from_euler("yx", (yaw, pitch), degrees=True).as_matrix()
    return np.asarray(poses @ turn.T, np.float32)


def ease(steps: int, start: float, stop: float) -> Doubles:
    """(steps,): smoothly from 0 at `start` seconds to 1 at `stop`."""
    share = np.clip((np.arange(steps) / CLOCK.rate - start) / (stop - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def drift(steps: int, seconds: float, shape: tuple[int, ...], rng: Generator) -> Doubles:
    """(steps, *shape): smooth noise of unit size, which changes course every `seconds`."""
    at = np.arange(steps) / (seconds * CLOCK.rate) + rng.random()
    keys = rng.standard_normal((int(at[-1]) + 3, *shape))
    return np.asarray(CubicSpline(np.arange(len(keys)), keys, bc_type="natural")(at))


def beat(steps: int, hertz: float, rng: Generator) -> Doubles:
    """(steps,): the phase of a rhythm that is kept as loosely as a person keeps one."""
    pace = hertz * np.exp(0.12 * drift(steps, 1.0, (), rng))
    return np.asarray(2 * np.pi * (rng.random() + pace.cumsum() / CLOCK.rate))


def _axes(limb: int) -> Doubles:
    return np.array([-1.0 if limb % 2 else 1.0, 1.0, 1.0])


def _unit(vectors: Doubles) -> Doubles:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
