"""The real moves: single actions cut from three public sets, turned to face the camera."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from offline_train import load_dataset
from offline_train.bundle import rig
from offline_train.bundle.rig import ACTIONS, ARMS, CLOCK, LEGS
from offline_train.pose.takes import Act, Take, make_takes
from stream.core.arrays import Doubles, Floats
from stream.hierarchy.body import LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER, torso_length

# What each set's classes are called in the model. None is shown as movement to ignore. A class
# that is not listed is left out, as too like an action to be either.
LABELS: dict[str, dict[str, str | None]] = {
    "msr_action3d": {
        "high_wave": "wave", "horizontal_wave": "wave", "two_hand_wave": "two_hand_wave",
        "clap": "clap", "forward_punch": "punch", "side_boxing": "punch", "high_throw": "throw",
        "forward_kick": "kick", "side_kick": "kick", "bend": "bend", "jogging": "jog",
        "draw_x": None, "draw_circle": None, "golf_swing": None,
    },
    "utkinect": {
        "walk": "walk", "carry": "walk", "sit_down": "sit_down", "stand_up": "stand_up",
        "pick_up": "bend", "throw": "throw", "wave_hands": "two_hand_wave", "clap_hands": "clap",
    },
    "precog": {
        "left_punch": "punch", "right_punch": "punch", "back_fist": "punch",
        "left_front_kick": "kick", "right_front_kick": "kick",
        "left_side_kick": "kick", "right_side_kick": "kick",
    },
}  # fmt: skip

_MARGIN = 1.2  # seconds kept on either side of an action
_STROLLING, _WALKING = 0.25, 0.45  # metres a second


def load_footage(data: Path) -> list[Take]:
    """A take for each performance in the train rows. One without an act is to be ignored."""
    footage = []
    for name, labels in LABELS.items():
        recordings = load_dataset(data / name, "train")
        classes = sorted({each for recording in recordings for each in recording.labels()})
        activities = sorted({each.activity for each in recordings if each.activity})
        for take in make_takes(recordings, classes, activities, CLOCK, ignore_parts=False):
            take = replace(take, subject=f"{name} {take.subject}", activity=0)
            moves = [
                _named(_cut_out(take, act), labels[classes[act.action]])
                for act in take.acts
                if classes[act.action] in labels and act.stop - act.start >= CLOCK.steps(0.4)
            ]
            if "walk" in labels:
                moves += _unlabelled_walks(take)
            footage += [_facing(each) for each in moves if np.isfinite(each.poses).all()]
    return footage


def _speed(poses: Floats) -> Doubles:
    """(T,): of the pelvis over the floor."""
    velocity = gaussian_filter1d(np.nan_to_num(rig.pelvis_of(poses)[:, ::2]), 4, axis=0, order=1)
    return np.asarray(np.linalg.norm(velocity, axis=1) * CLOCK.rate)


def _cut_out(take: Take, act: Act) -> Take:
    """The act, with as much on either side as is idle. Unlabelled walking is not."""
    busy = _speed(take.poses) > _STROLLING
    for other in take.acts:
        busy[other.start : other.stop] = True
    start, stop, margin = act.start, act.stop, CLOCK.steps(_MARGIN)
    while start > max(act.start - margin, 0) and not busy[start - 1]:
        start -= 1
    while stop < min(act.stop + margin, len(take)) and not busy[stop]:
        stop += 1
    return replace(take, acts=(act,)).cut(start, stop)


def _unlabelled_walks(take: Take) -> Iterator[Take]:
    walking = _speed(take.poses) > _WALKING
    for act in take.acts:
        walking[act.start : act.stop] = False
    for (span,) in find_objects(label(walking)[0]):
        if (steps := span.stop - span.start) >= CLOCK.steps(1.2):
            yield replace(take, poses=take.poses[span], acts=(Act(rig.WALK, 0, steps, LEGS),))


def _named(take: Take, name: str | None) -> Take:
    if name is None:
        return replace(take, acts=())
    [act], action = take.acts, ACTIONS.index(name)
    poses = take.poses[act.start : act.stop]
    named = Act(action, act.start, act.stop, act.limbs or _limbs(action, poses))
    return replace(take, acts=(_trimmed(named, poses) if act.latent else named,))


def _trimmed(act: Act, poses: Floats) -> Act:
    """Every move of the arm begins by raising it, so the action is only the part away from rest."""
    limbs = ARMS if act.action == rig.JOG else act.limbs
    joints = rig.SHOULDERS if act.action == rig.BEND else [rig.tip_of(limb) for limb in limbs]
    away = np.linalg.norm(poses[:, joints] - poses[0, joints], axis=2).mean(axis=1)
    steps = np.flatnonzero(away >= (0.5 if limbs[-1] in ARMS else 0.2) * away.max())
    if act.action == rig.THROW:  # up to the top, it might as well become a wave
        steps = steps[steps >= np.argmax(away >= 0.85 * away.max())]
    first, last = max(int(steps[0]) - 1, 0), min(int(steps[-1]) + 2, len(poses))
    return replace(act, start=act.start + first, stop=act.start + last)


def _limbs(action: int, poses: Floats) -> tuple[int, ...]:
    def travel(limb: int) -> float:
        return float(rig.bones_of(poses, limb).sum(axis=1).var(axis=0).sum())

    if action in (rig.WAVE, rig.PUNCH, rig.THROW, rig.KICK):
        return (max(LEGS if action == rig.KICK else ARMS, key=travel),)
    if action in (rig.TWO_HAND_WAVE, rig.CLAP):
        return ARMS
    return LEGS if action in (rig.WALK, rig.JOG) else ARMS + LEGS


def _facing(take: Take) -> Take:
    poses = take.poses
    across = poses[:, [LEFT_SHOULDER, LEFT_HIP]] - poses[:, [RIGHT_SHOULDER, RIGHT_HIP]]
    x, _, z = np.median(across.sum(axis=1), axis=0)
    size = np.median([torso_length(pose) for pose in poses])
    centred = (poses - rig.pelvis_of(poses).mean(axis=0)) / size
    return replace(take, poses=rig.turned(centred, np.degrees(np.arctan2(z, x))))
