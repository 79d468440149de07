"""Synthetic idle: keeping still, and moving in ways that nobody labelled.

Few datasets hold enough of either, and without them a model takes any movement for an action.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from offline_train.pose.flow import with_implied_flow
from offline_train.pose.takes import Clock, Take
from stream.core.arrays import Doubles, Floats
from stream.hierarchy.body import JOINT_COUNT, LEFT_HIP, LEFT_SHOULDER, torso_length

_HELD = 0.04  # the sway, in torso lengths, under which an action is a held pose
_DOWN = np.array([0.0, 1.0, 0.0])


def is_posed(take: Take, step: int) -> bool:
    """Whether `step` is in an action that consists of holding a pose, which is then not idle."""
    for act in take.acts:
        if act.start <= step < act.stop:
            sway = np.nan_to_num(take.poses[act.start : act.stop] - take.poses[step])
            return bool(np.abs(sway).mean(axis=0).max() < _HELD * torso_length(take.poses[step]))
    return False


def keep_still(take: Take, clock: Clock, rng: Generator) -> Take:
    """The person of `take` stays as they begin or end it."""
    step = int(rng.choice([0, len(take) - 1]))
    still = take.at(np.full(clock.steps(rng.uniform(2, 5)), step), ())
    if is_posed(take, step):  # let the limbs hang instead
        for root in range(LEFT_SHOULDER, JOINT_COUNT, 3):
            _point(still.poses, root, np.tile(_DOWN, (1, 2, 1)))
    return with_implied_flow(replace(still, activity=0), clock)


def fidget(take: Take, clock: Clock, rng: Generator) -> Take:
    """The person of `take` moves some limbs through random poses, and may bend."""
    still = keep_still(take, clock, rng)
    poses, steps = still.poses, len(still)
    for root in range(LEFT_SHOULDER, JOINT_COUNT, 3):
        if rng.random() < (0.6 if root < LEFT_HIP else 0.25):
            pull = _wander(steps, clock, rng) * (1.2 if root < LEFT_HIP else 0.5)
            bones = np.diff(poses[0, root : root + 3], axis=0)
            _point(poses, root, bones + pull * np.linalg.norm(bones, axis=1, keepdims=True))
    if rng.random() < 0.2:
        height = np.nan_to_num(np.fmax(*poses[0, [LEFT_HIP, LEFT_HIP + 3], 1]) - poses[0, :, 1])
        poses += np.maximum(height, 0)[:, None] * 0.3 * _wander(steps, clock, rng)[:, :1]
    return with_implied_flow(still, clock)


def _wander(steps: int, clock: Clock, rng: Generator) -> Doubles:
    """(steps, 2, 3): for two bones, a smooth way from 0 through a few random points, in any order.

    Drawing a point twice running makes a pause, and two points in turn make a wave.
    """
    points = rng.normal(0, 1, (4, 1, 3)) + rng.normal(0, 0.6, (4, 2, 3))
    points[0] = 0
    at = np.arange(steps) / clock.steps(rng.uniform(0.3, 1.0))
    keys = np.r_[0, rng.integers(4, size=steps + 1)]
    eased = (0.5 - 0.5 * np.cos(np.pi * (at % 1)))[:, None, None]
    source, target = points[keys[at.astype(int)]], points[keys[at.astype(int) + 1]]
    return np.asarray((source + eased * (target - source)) * clock.axes)


def _point(poses: Floats, root: int, directions: Doubles) -> None:
    """Turn a limb's two bones to `directions` (T, 2, 3), in place, keeping their lengths."""
    lengths = np.linalg.norm(np.diff(poses[0, root : root + 3], axis=0), axis=1, keepdims=True)
    bones = directions * lengths / (np.linalg.norm(directions, axis=2, keepdims=True) + 1e-12)
    poses[:, root + 1 : root + 3] = poses[:, root, None] + bones.cumsum(axis=1)
