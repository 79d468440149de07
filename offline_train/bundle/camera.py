"""A 3D scene, as some camera and some pose estimator might report it in 2D."""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from offline_train.bundle import rig
from offline_train.bundle.rig import ACTIONS, ARMS, CLOCK, LEGS, SHOULDERS
from offline_train.pose.takes import Act, Take
from offline_train.recording import Interval, Recording
from stream.core.arrays import Floats
from stream.core.skeleton import PARTS, Track
from stream.hierarchy.body import HEAD, LEFT_HIP, LEFT_SHOULDER, NECK

_MOST_JITTER = 0.04  # torso lengths


def film(take: Take, name: str, rng: Generator) -> Recording:
    yaw = _yaw(take, rng)
    poses = _project(rig.turned(_rebuilt(take.poses, rng), yaw, rng.normal(0, 8)), rng)
    _shake(poses, rng, hard=not take.acts)
    times = np.arange(len(take), dtype=np.float64) / CLOCK.rate
    if rng.random() < 0.2:  # a slow camera
        slow = np.arange(0, times[-1], 1 / rng.uniform(7, 12), dtype=np.float64)
        times, poses = slow, make_interp_spline(times, poses, k=1)(slow).astype(np.float32)
    # Without their legs, the arms of a kicker or a jogger would be a lesson to ignore punches.
    if not any(act.action in (rig.KICK, rig.JOG) for act in take.acts) or rng.random() < 0.15:
        _crop(poses, rng, desks=0.4 if rig.needs_only_arms(take) else 0.2)
    _hide(poses, yaw, rng)
    intervals = tuple(
        Interval(
            ACTIONS[act.action],
            act.start / CLOCK.rate,
            act.stop / CLOCK.rate,
            tuple(PARTS[limb] for limb in act.limbs),
        )
        for act in take.acts
        if _shows(poses[(act.start <= times * CLOCK.rate) & (times * CLOCK.rate < act.stop)], act)
    )
    return Recording(name, Track(times, poses), intervals, subject=take.subject)


def _yaw(take: Take, rng: Generator) -> float:
    """Mostly within 55 degrees. People also box side on, and walk any way."""
    actions = {act.action for act in take.acts}
    if actions in ({rig.WALK}, {rig.JOG}):
        return rng.uniform(-1, 1) * float(rng.choice([20, 110, 180]))
    if rng.random() < (0.02 if rig.CLAP in actions else 0.25 if rig.PUNCH in actions else 0.12):
        return rng.uniform(55, 100) * float(rng.choice([-1, 1]))
    return rng.uniform(-1, 1) * float(rng.choice([15, 55], p=[0.35, 0.65]))


def _rebuilt(poses: Floats, rng: Generator) -> Floats:
    """Sensors disagree on where hips, shoulders and the head are, and people differ in build."""
    neck = poses[:, SHOULDERS].mean(axis=1)
    pelvis, built = rig.pelvis_of(poses), poses.copy()
    spine = neck - pelvis
    for limbs, centre, slide in ((ARMS, neck, 0.08), (LEGS, pelvis, 0.25)):
        width, size = rng.uniform((-0.2, 0.85), (0.25, 1.12))
        lift = rng.triangular(-slide, 0, slide) * spine
        for limb in limbs:
            joints = built[:, rig.joints_of(limb)]
            joints[:] = joints[:, :1] + size * (joints - joints[:, :1])
            joints += width * (joints[:, :1] - centre[:, None])
            joints[:, 0] += lift
    skull = poses[:, HEAD] - neck
    skull *= rng.uniform(0.25, 0.65) / np.median(np.linalg.norm(skull, axis=1))
    nose = rng.uniform(-0.25, 0.1) * np.array([0, 0, 1])
    glance = rng.uniform(0, 0.05) * rig.drift(len(poses), 1.0, (3,), rng)
    built[:, HEAD] = built[:, SHOULDERS].mean(axis=1) + skull + nose + glance
    return built


def _project(poses: Floats, rng: Generator) -> Floats:
    """Near or far, or flat as when the engine leaves out the z of a 3D pose."""
    if rng.random() < 0.4:
        return poses[..., :2].copy()
    distance = rng.uniform(2, 9) - poses[..., 2].min()
    lens = rng.uniform((-0.8, -1.2), (0.8, 0.3))
    return np.asarray((poses[..., :2] - lens) / (1 + poses[..., 2:] / distance), np.float32)


def _shake(poses: Floats, rng: Generator, *, hard: bool) -> None:
    """Estimators jitter from frame to frame and also wander, most of all at wrists and ankles.

    Idle scenes are shaken `hard` more often, as only strong jitter can pass for an action.
    """
    looseness = np.array([0.6] * LEFT_SHOULDER + [0.6, 1.0, 1.4] * 4)[:, None]
    jitter, wander = _MOST_JITTER * rng.random(2) ** (0.8 if hard else 2, 2)
    poses += looseness * jitter * rng.standard_normal(poses.shape)
    poses += looseness * wander * rig.drift(len(poses), rng.uniform(0.15, 0.6), (16, 2), rng)
    if rng.random() < 0.15:  # a camera in the hand
        poses += rng.uniform(0, 0.1) * rig.drift(len(poses), 0.8, (1, 2), rng)
    if rng.random() < 0.08:  # or one that zooms
        poses *= np.exp(rng.uniform(0, 0.3) * rig.drift(len(poses), 2.5, (1, 1), rng))


def _crop(poses: Floats, rng: Generator, *, desks: float) -> None:
    framing, below = rng.random(), poses[..., 1] - poses[:, SHOULDERS, 1].mean(axis=1).max()
    if framing < 0.18:  # the picture ends at the chest, the waist or the knees
        poses[below > rng.uniform(0.45, 2.0)] = np.nan
    elif framing > 1 - desks:
        poses[:, LEFT_HIP:] = np.nan
    elif framing < 0.26:  # joints at the picture's edge come and go
        flicker = rig.drift(len(poses), rng.uniform(0.2, 1), (1,), rng) > 0
        poses[flicker & (below > rng.uniform(0.8, 2.2))] = np.nan


def _hide(poses: Floats, yaw: float, rng: Generator) -> None:
    for near in (ARMS[0], LEGS[0]) if 55 < abs(yaw) < 125 else ():
        if rng.random() < 0.6:  # side on, the far limb shows only when it sticks out
            far = poses[:, rig.joints_of(near + (yaw > 0))]
            far[:, 1:][np.abs(far[:, 1:, 0] - far[:, :1, 0]) < rng.uniform(0.1, 0.9)] = np.nan
    for _ in range(rng.poisson(len(poses) / CLOCK.rate) if rng.random() < 0.25 else 0):
        step, joint = rng.integers(len(poses)), rng.integers(LEFT_SHOULDER, poses.shape[1])
        poses[step : step + rng.geometric(0.2), joint] = np.nan
    poses[:, HEAD if rng.random() < 0.1 else NECK : LEFT_SHOULDER] = np.nan


def _shows(poses: Floats, act: Act) -> bool:
    """An action that cannot be seen must not be learnt, or it would be guessed."""
    tips = np.isfinite(poses[:, [rig.tip_of(limb) for limb in act.limbs], 0])
    needed = tips.all(axis=1) if act.limbs == ARMS else tips.any(axis=1)
    return bool(needed.sum() > 0.4 * len(poses))
