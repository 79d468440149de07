"""Invented movement of the legs and trunk. A Kinect loses legs that are bent or seen side on."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from offline_train.bundle import rig
from offline_train.bundle.gestures import hold_hand_up, lasting
from offline_train.bundle.rig import ARMS, CLOCK, LEGS
from offline_train.pose.takes import Act, Take
from stream.core.arrays import Doubles
from stream.hierarchy.body import LEFT_HIP, RIGHT_HIP

# The least and the most: strides a second; degrees of thigh, knee, shoulder and elbow; bounce.
_GAITS = {
    rig.WALK: ((0.6, 10, 25, 0, 8, -0.02), (1.15, 32, 65, 28, 40, 0.05)),
    rig.JOG: ((1.25, 5, 45, 8, 75, -0.14), (1.9, 38, 105, 40, 120, -0.05)),
}


def seated(take: Take, rng: Generator) -> Take:
    """The same take on a chair."""
    _fold_legs(take, np.ones(len(take)), rng.uniform(65, 95), rng.uniform(-25, 30), rng)
    return take


def take_stance(take: Take, rng: Generator) -> None:
    """Stand with the feet together, apart, or one before the other, in place."""
    stagger, spread = rng.normal(0, 8), rng.triangular(-0.05, 0, 0.35)
    for leg, forward in zip(LEGS, (stagger, -stagger), strict=True):
        knee = np.abs(rng.normal(0, 6, 1))
        rig.move_limb(take.poses, leg, rig.swung(forward + knee, forward - knee, spread))


def walking(take: Take, rng: Generator, action: int = rig.WALK) -> Take:
    """The same take on the move. The arms swing, unless they are busy."""
    steps, seconds = len(take), len(take) / CLOCK.rate
    start, end = np.maximum(rng.uniform(-0.3, 0.25, 2), 0) * seconds * (1, -1) + (0, seconds)
    pace = rig.ease(steps, start - 0.4, start + 0.1) - rig.ease(steps, end - 0.1, end + 0.4)
    hertz, stride, knee, swing, elbow, bounce = rng.uniform(*_GAITS[action])
    phase, busy = rig.beat(steps, hertz, rng), {limb for act in take.acts for limb in act.limbs}
    for arm, leg, own in zip(ARMS, LEGS, (phase, phase + np.pi), strict=True):
        thigh = knee * (0.12 + 0.1 * np.cos(own)) + stride * np.sin(own)
        shank = thigh - knee * (0.12 + np.maximum(np.cos(own + 0.45), 0) ** 2)
        rig.move_limb(take.poses, leg, rig.swung(thigh, shank, rng.normal(0, 0.03)), pace)
        if arm not in busy and swing > 5:
            upper = -swing * np.sin(own) - elbow / 6
            rig.move_limb(take.poses, arm, rig.swung(upper, 1.4 * upper + elbow, 0.1), pace)
    take.poses[..., 1] -= (bounce * pace * np.cos(2 * phase))[:, None]
    take.poses[..., 0] += (0.04 * pace * np.cos(phase))[:, None]
    if rng.random() < 0.75:  # or else the camera follows
        speed = 7 * hertz * np.sin(np.radians(stride))
        take.poses[..., 2] -= (speed * pace.cumsum() / CLOCK.rate)[:, None]
    gait = Act(action, round(start * CLOCK.rate), round(end * CLOCK.rate), LEGS)
    return replace(take, acts=(*take.acts, gait))


def walk(still: Take, rng: Generator) -> Take:
    return walking(lasting(still, rng.uniform(2, 6)), rng)


def jog(still: Take, rng: Generator) -> Take:
    return walking(lasting(still, rng.uniform(1.5, 5)), rng, rig.JOG)


def stay(still: Take, rng: Generator) -> Take:
    """No action: keeping still, or swaying on the spot."""
    take = lasting(still, rng.uniform(3, 7))
    if rng.random() < 0.3:
        hold_hand_up(take, rng)
    sway(take, float(rng.choice([0, rng.uniform(0.3, 1.5)])), rng)
    return take


def sit_or_stand(still: Take, rng: Generator) -> Take:
    start, down = rng.uniform(0.3, 1.5), rng.random() < 0.5
    end = start + rng.uniform(0.9, 2.2)
    take = lasting(still, end + rng.uniform(0.3, 1.5))
    done = rig.ease(len(take), start, end)
    low = done if down else 1 - done
    _fold_legs(take, low, rng.uniform(65, 95), rng.uniform(-25, 10), rng)
    _stoop(take, rng.uniform(10, 45) * np.sin(np.pi * low**1.3) + rng.normal(0, 8) * low, rng)
    action = rig.SIT_DOWN if down else rig.STAND_UP
    return replace(take, acts=(Act(action, CLOCK.steps(start), CLOCK.steps(end), ARMS + LEGS),))


def bend(still: Take, rng: Generator) -> Take:
    start, down, up, end = rng.uniform((0.3, 0.6, 0, 0.6), (1.2, 1.4, 0.8, 1.4)).cumsum()
    take = lasting(still, end + rng.uniform(0.3, 1.2))
    low = rig.ease(len(take), start, down) - rig.ease(len(take), up, end)
    knees = rng.triangular(0, 0, 50)
    _fold_legs(take, low, 8 + knees, 8 - 0.6 * knees, rng)
    _stoop(take, rng.uniform(40, 105) * low, rng)
    if rng.random() < 0.4:  # seen from the front, the trunk hides the hips, which seem to sink
        take.poses[:, [LEFT_HIP, RIGHT_HIP], 1] += rng.uniform(0.2, 0.6) * low[:, None]
    return replace(take, acts=(Act(rig.BEND, CLOCK.steps(start), CLOCK.steps(end), ARMS + LEGS),))


def sway(take: Take, amount: float, rng: Generator) -> None:
    """Shift the weight and lean a little, in place. An `amount` of 1 is restless."""
    steps, seconds = len(take), rng.uniform(0.7, 2.5)
    rig.lean(take.poses, amount * rig.drift(steps, seconds, (3,), rng) * (6, 10, 5))
    shift = amount * rig.drift(steps, seconds, (1, 3), rng) * (0.12, 0.01, 0.08)
    following = np.ones((take.poses.shape[1], 1))
    for leg in LEGS:
        following[rig.joints_of(leg), 0] = 1, 0.5, 0
    take.poses[:] += shift * following


def _fold_legs(take: Take, share: Doubles, thigh: float, shank: float, rng: Generator) -> None:
    """The feet stay where they are."""
    feet, spread = [rig.tip_of(leg) for leg in LEGS], rng.uniform(0, 0.3)
    before = take.poses[:, feet].mean(axis=1, keepdims=True)
    for leg in LEGS:
        upper, lower = rng.normal((thigh, shank), 3)
        bones = rig.swung(share * upper, share * lower, 0.04)
        bones[:, 0, 0] += spread * share * thigh / 90
        rig.move_limb(take.poses, leg, bones)
    take.poses[:] += before - take.poses[:, feet].mean(axis=1, keepdims=True)


def _stoop(take: Take, degrees: Doubles, rng: Generator) -> None:
    """The arms hang, or go along with the trunk."""
    hanging, slack = [rig.bones_of(take.poses, arm) for arm in ARMS], rng.uniform(0.3, 1)
    rig.lean(take.poses, np.outer(degrees, (1, 0, rng.normal(0, 0.08))))
    for arm in ARMS:
        rig.move_limb(take.poses, arm, hanging[arm], slack)
