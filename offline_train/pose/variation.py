"""The same take, as another person before another sensor might have given it.

Amounts are standard deviations, in torso lengths or radians.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from offline_train.pose.flow import with_implied_flow
from offline_train.pose.takes import Clock, Take
from stream.hierarchy.body import JOINT_COUNT, LEFT_HIP, LEFT_SHOULDER, PELVIS, TORSO, torso_length
from stream.hierarchy.descriptor import LIMBS

_TEMPO, _RUBATO = 0.2, 0.12  # of log duration: over the whole take, and from beat to beat
_BEAT = 0.7  # seconds
_LIMB_WARP, _JOINT_SHIFT, _VIEW_WARP, _YAW = 0.1, 0.04, 0.08, 0.25
_MOST_JITTER, _GLITCH = 0.035, 0.25
_UNFILMED = 0.15  # the chance of implied flow, which would otherwise give made-up idle away
_BELOW_THE_WAIST = [TORSO, PELVIS, *range(LEFT_HIP, JOINT_COUNT)]
_BELOW_THE_HIPS = [LEFT_HIP + 1, LEFT_HIP + 2, LEFT_HIP + 4, LEFT_HIP + 5]


def retime(take: Take, clock: Clock, rng: Generator) -> Take:
    beats = np.linspace(0, len(take), int(len(take) / (_BEAT * clock.rate)) + 2)
    stretch = np.exp(rng.normal(0, _TEMPO) + rng.normal(0, _RUBATO, len(beats) - 1))
    moved = np.r_[0, (np.diff(beats) * stretch).cumsum()]
    at = np.interp(np.arange(max(round(moved[-1]), 1)), moved, beats)
    before = np.minimum(at.astype(int), len(take) - 1)
    after = np.minimum(before + 1, len(take) - 1)
    share = (at - before).astype(np.float32)[:, None, None]
    poses = take.poses[before] * (1 - share) + take.poses[after] * share

    def step(old: int) -> int:
        return round(np.interp(old, beats, moved))

    acts = tuple(replace(act, start=step(act.start), stop=step(act.stop)) for act in take.acts)
    take = take.at(np.where(at - before < 0.5, before, after), acts)
    if take.flow is not None:
        take.flow[:] /= stretch[np.searchsorted(beats[1:-1], at, "right"), None, None, None]
    return replace(take, poses=poses)


def reshape(take: Take, clock: Clock, rng: Generator) -> Take:
    """Another build, another habit of holding the limbs, and another camera angle."""
    poses, plane = take.poses.copy(), np.outer(clock.axes, clock.axes)
    limbs = poses[:, LEFT_SHOULDER:].reshape(-1, LIMBS, 3, 3).transpose(1, 2, 0, 3)
    reach = limbs[:, 1:] - limbs[:, :1]
    reach[np.isnan(reach)] = 0
    limbs[:, 1:] += reach @ (rng.normal(0, _LIMB_WARP, (LIMBS, 1, 3, 3)) * plane)
    shift = rng.normal(0, _JOINT_SHIFT * _size(take), (JOINT_COUNT, 3)) * clock.axes
    yaw = rng.normal(0, _YAW) if clock.dimensions == 3 else 0
    turn = [[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]]
    view = (np.eye(3) + rng.normal(0, _VIEW_WARP, (3, 3)) * plane) @ turn
    seen = (poses + shift).reshape(-1, 3) @ view
    return replace(take, poses=seen.reshape(poses.shape).astype(np.float32))


def jitter(take: Take, clock: Clock, rng: Generator) -> Take:
    amount = _size(take) * _MOST_JITTER * rng.random() ** 2 * clock.axes
    noise = rng.standard_normal(take.poses.shape, np.float32) * amount.astype(np.float32)
    return replace(take, poses=take.poses + noise)


def spoil(take: Take, clock: Clock, rng: Generator) -> Take:
    """Jitter; often joints that jump; now and then a desk before the legs, or a hidden limb."""
    if take.flow is not None and rng.random() < _UNFILMED:
        take = with_implied_flow(take, clock)
    take = jitter(take, clock, rng)
    for _ in range(rng.poisson(2 * len(take) / clock.rate) if rng.random() < 0.3 else 0):
        step, joint = rng.integers(len(take)), rng.integers(LEFT_SHOULDER, JOINT_COUNT)
        jump = rng.normal(0, _GLITCH * _size(take), 3) * clock.axes
        take.poses[step : step + rng.geometric(0.4), joint] += jump
    root = LEFT_SHOULDER + 3 * int(rng.integers(4))
    hidden = [_BELOW_THE_WAIST, _BELOW_THE_HIPS, [root + 1, root + 2], []]
    take.poses[:, hidden[rng.choice(4, p=[0.06, 0.03, 0.06, 0.85])]] = np.nan
    return take


def _size(take: Take) -> float:
    size = torso_length(take.poses[0])
    return size if size > 0 else 0.0
