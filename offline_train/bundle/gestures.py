"""Invented arm movement: the everyday styles that the datasets' volunteers never show.

Each function takes a person who keeps still for a step, and returns a take of them moving.
Places are of the wrist from the shoulder, on the arm's own axes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from offline_train.bundle import rig
from offline_train.bundle.rig import ARMS, CLOCK, LEGS
from offline_train.pose.takes import Act, Take
from stream.core.arrays import Doubles
from stream.hierarchy.body import LEFT_SHOULDER, RIGHT_SHOULDER

_RESTS = np.array([
    (0.1, 1.05, -0.1), (0.1, 1.05, -0.1),  # hanging
    (-0.1, 0.85, -0.5), (-0.05, 0.6, -0.65),  # in the lap, on a desk
    (0.05, 0.8, 0.0), (-0.55, 0.45, -0.3), (-0.22, 0.4, -0.45),  # on the hip, folded, at the chest
])  # fmt: skip
_VISITS = np.array([
    (-0.25, -0.2, -0.3), (-0.05, -0.3, -0.15), (-0.1, -0.6, -0.05),  # mouth, ear, hair
    (0.25, -0.9, -0.2), (0.4, -0.25, -0.3), (1.0, 0.1, -0.2), (0.2, 0.4, -0.9),  # held out
])  # fmt: skip


def lasting(still: Take, seconds: float) -> Take:
    return replace(still, poses=still.poses[:1].repeat(CLOCK.steps(seconds), axis=0), acts=())


def rest_arms(take: Take, arms: Sequence[int], rng: Generator) -> None:
    place = _RESTS[rng.integers(len(_RESTS))]
    for arm in arms:
        wrist = place + rng.normal(0, 0.06, (1, 3))
        rig.move_limb(take.poses, arm, rig.reaching(wrist, rng.uniform(0.2, 1)))


def hold_hand_up(take: Take, rng: Generator) -> None:
    wrist = _VISITS[rng.integers(len(_VISITS))] + rng.normal(0, 0.08, (1, 3))
    rig.move_limb(take.poses, 0, rig.reaching(wrist, rng.uniform(0.2, 1.2)))


def wave(still: Take, rng: Generator) -> Take:
    return _waving(still, rig.WAVE, ARMS[:1], rng)


def two_hand_wave(still: Take, rng: Generator) -> Take:
    return _waving(still, rig.TWO_HAND_WAVE, ARMS, rng)


def clap(still: Take, rng: Generator) -> Take:
    take, raised = _sustained(still, rig.CLAP, ARMS, rng)
    steps, wide = len(take), rng.random() < 0.3
    swing = rng.uniform(0.4, 1.2) if wide else rng.uniform(0.08, 0.35)
    hertz = rng.uniform(0.6, 1.6) if wide else rng.uniform(1.3, 3.5)
    apart = np.abs(np.sin(rig.beat(steps, hertz, rng) / 2)) ** rng.uniform(1, 2)
    middle = np.linalg.norm(take.poses[0, LEFT_SHOULDER] - take.poses[0, RIGHT_SHOULDER]) / 2
    meeting = rng.uniform((0.03 - middle, -0.2, -0.85), (0.16 - middle, 0.55, -0.4))
    tilt, flare = rng.normal(0, 0.05 if wide else 0.3), rng.uniform(0.2, 1)
    for arm, side in zip(ARMS, (1, -1), strict=True):
        way = swing * rng.uniform(0.7, 1.1) * np.array([1, side * tilt, 0.3])
        wrist = meeting + apart[:, None] * way + 0.02 * rig.drift(steps, 0.7, (3,), rng)
        rig.move_limb(take.poses, arm, rig.reaching(wrist, flare), raised)
    return take


def box(still: Take, rng: Generator) -> Take:
    """Straight punches, from a guard or from rest, with one arm or with both in turn."""
    guarded = rng.random() < 0.65
    count = rng.integers(1, 9 if guarded else 3)
    period, lead = rng.uniform(0.3 if guarded else 0.7, 1.1), rng.uniform(0.3, 1.2)
    alternate, pause = rng.random() < 0.6, rng.choice([0, 0, rng.uniform(0, 0.6)])
    spacing = period * (rng.uniform(0.5, 1) if alternate else 1) + pause
    take = lasting(still, lead + count * spacing + period + rng.random())
    steps, acts = len(take), []
    out, raised = np.zeros((2, 2, steps))
    for number in range(count):
        arm, start = number % 2 * alternate, lead + number * spacing
        beats = start + period * np.array([-0.15, 0, 0.2, 0.45, 0.8, 1, 1.15])
        out[arm] += rig.ease(steps, *beats[[2 - guarded, 3]])
        out[arm] -= rig.ease(steps, *beats[[3, 4 + guarded]])
        raised[arm] += rig.ease(steps, *beats[[0, 2]]) - rig.ease(steps, *beats[[4, 6]])
        acts.append(Act(rig.PUNCH, CLOCK.steps(start), CLOCK.steps(start + period), (int(arm),)))
    guard = rng.uniform((-0.2, -0.15, -0.6), (0.05, 0.55, -0.25))
    target = rng.uniform((-0.35, -0.3, -1.15), (0.15, 0.25, -0.8))
    out *= rng.uniform(0.55 if guarded else 0.9, 1)  # quick punches fall short
    for arm in ARMS:
        wrist = guard + rng.normal(0, 0.05, 3) + out[arm, :, None] * (target - guard)
        bones = rig.reaching(wrist, rng.uniform(0.1, 0.8))
        rig.move_limb(take.poses, arm, bones, np.minimum(raised[arm] + guarded, 1))
    rig.lean(take.poses, np.outer(out[0] - out[1], (0, rng.triangular(0, 0, 35), 0)))
    return replace(take, acts=tuple(acts))


def throw(still: Take, rng: Generator) -> Take:
    """Overarm: the hand is cocked by the head, whips forward and follows through."""
    beats = rng.uniform((0.2, 0.4, 0, 0.15, 0.15, 0.3), (1, 0.9, 0.5, 0.3, 0.35, 0.8)).cumsum()
    start, cocked, go, release, through, end = beats
    take = lasting(still, end + rng.uniform(0.2, 0.8))
    steps = len(take)
    back, front, low = rng.uniform(
        [(0.1, -0.75, -0.2), (-0.1, -0.65, -1.0), (-0.5, 0.1, -1.0)],
        [(0.6, -0.2, 0.4), (0.35, -0.1, -0.7), (0.1, 0.8, -0.6)],
    )
    whip, follow = rig.ease(steps, go, release + 0.1), rig.ease(steps, release - 0.1, through)
    wrist = back + np.outer(whip, front - back) + np.outer(follow, low - front)
    raised = rig.ease(steps, start, cocked) - rig.ease(steps, through, end)
    rig.move_limb(take.poses, 0, rig.reaching(wrist, rng.uniform(0.6, 2.5)), raised)
    vigour = raised * rng.random()
    rig.lean(
        take.poses, np.column_stack([30 * whip - 8, 70 * whip - 40, 0 * whip]) * vigour[:, None]
    )
    if rng.random() < 0.5:  # with a step
        stride = rng.uniform(10, 35) * rig.ease(steps, start, release)
        for leg, forward in zip(LEGS, (-stride, stride), strict=True):
            rig.move_limb(take.poses, leg, rig.swung(forward, forward - 0.6 * stride, 0.1))
    act = Act(rig.THROW, CLOCK.steps(go - 0.2), CLOCK.steps(through + 0.3), ARMS[:1])
    return replace(take, acts=(act,))


def potter(still: Take, rng: Generator) -> Take:
    """No action: the hands go to a place, stay or fiddle there, and go to another."""
    take = lasting(still, rng.uniform(4, 9))
    steps, places = len(take), np.concatenate([_RESTS, _VISITS])
    for arms in ([ARMS], [ARMS[:1]], [ARMS[:1], ARMS[1:]])[rng.integers(3)]:
        time = rng.uniform(0, 1.5)
        while time < steps / CLOCK.rate:
            place, arrival = places[rng.integers(len(places))], time + rng.uniform(0.6, 1.5)
            share = rig.ease(steps, time, arrival)
            for arm in arms:
                fiddle = rng.uniform(0, 0.04) * rig.drift(steps, rng.uniform(0.3, 1), (3,), rng)
                wrist = place + rng.normal(0, 0.08, 3) + fiddle
                rig.move_limb(take.poses, arm, rig.reaching(wrist, rng.uniform(0.2, 1.2)), share)
            time = arrival + rng.uniform(0.5, 3)
    return take


def _sustained(
    still: Take, action: int, arms: tuple[int, ...], rng: Generator
) -> tuple[Take, Doubles]:
    """A take of any length for the action, and how far (T,) the arms are raised for it."""
    rise = rng.uniform(0.3, 0.8)
    start = rng.uniform(0.1, 0.8) + rise
    end = start + np.exp(rng.uniform(np.log(0.7), np.log(6)))
    take = lasting(still, end + rise + rng.uniform(0.1, 0.8))
    raised = rig.ease(len(take), start - rise, start) - rig.ease(len(take), end, end + rise)
    act = Act(action, CLOCK.steps(start - 0.2), CLOCK.steps(end + 0.1), arms)
    return replace(take, acts=(act,)), raised


def _waving(still: Take, action: int, arms: tuple[int, ...], rng: Generator) -> Take:
    """From the elbow or from the shoulder. Angles are outward from hanging, in degrees."""
    take, raised = _sustained(still, action, arms, rng)
    if rng.random() < 0.3:
        upper, swing, hertz = rng.uniform((95, 15, 0.5), (150, 55, 1.5))
        centres, swings = (upper, upper + rng.uniform(5, 50)), (swing, swing * rng.uniform(1, 1.6))
    else:
        swing, hertz = rng.uniform((10, 0.8), (42, 3.0))
        centres = rng.triangular(5, 30, 130), rng.triangular(125, 178, 210)
        swings = swing * rng.uniform(-0.1, 0.35), swing
    phase, forward = rig.beat(len(take), hertz, rng), rng.uniform(0, (0.9, 0.6))
    for arm in arms:
        phase = phase + rng.normal(0, 0.3) + np.pi * (rng.random() < 0.25)
        size = np.sin(phase) * np.exp(0.15 * rig.drift(len(take), 1.0, (), rng))
        angles = np.radians(rng.normal(centres, 5) + np.outer(size, swings))
        depth = np.broadcast_to(-forward, angles.shape)
        rig.move_limb(take.poses, arm, np.dstack([np.sin(angles), np.cos(angles), depth]), raised)
    return take
