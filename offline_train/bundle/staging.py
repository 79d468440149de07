"""Scenes: a real or invented move, done at any length, on either side, and beside another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from offline_train.bundle import gestures, postures, rig
from offline_train.bundle.camera import film
from offline_train.bundle.rig import ARMS, CLOCK
from offline_train.pose.montage import splice
from offline_train.pose.takes import Take
from offline_train.recording import Recording
from stream.core.skeleton import MIRRORED_JOINTS

_SUSTAINED = rig.WAVE, rig.TWO_HAND_WAVE, rig.CLAP

# How often each kind of scene is staged. None is footage of movement to ignore.
_REAL = {
    rig.WAVE: 8, rig.TWO_HAND_WAVE: 4, rig.CLAP: 5, rig.PUNCH: 15, rig.THROW: 10, rig.KICK: 6,
    rig.WALK: 4, rig.JOG: 3, rig.BEND: 4, rig.SIT_DOWN: 2, rig.STAND_UP: 2, None: 2,
}  # fmt: skip
_INVENTED = {
    gestures.wave: 7, gestures.two_hand_wave: 3, gestures.clap: 4, gestures.box: 6,
    gestures.throw: 5, gestures.potter: 7, postures.walk: 3, postures.jog: 2,
    postures.sit_or_stand: 5, postures.bend: 4, postures.stay: 5,
}  # fmt: skip
_FROZEN = 0.06  # the share of scenes in which one pose is held throughout


def stage(footage: Sequence[Take], scenes: int, rng: Generator) -> list[Recording]:
    """That many scenes of a few seconds, in 2D. Each shows one person of the footage."""
    library = _Library(footage, rng)
    return [film(_scene(library, rng), f"scene {number}", rng) for number in range(scenes)]


class _Library:
    """Hands out copies of the footage, by action."""

    def __init__(self, footage: Sequence[Take], rng: Generator) -> None:
        self._rng = rng
        self._takes: dict[int | None, dict[str | None, list[Take]]] = {}
        for take in footage:
            people = self._takes.setdefault(take.acts[0].action if take.acts else None, {})
            people.setdefault(take.subject, []).append(take)

    def take(self, action: int | None) -> Take:
        """Each person counts the same, however often they did it."""
        people = list(self._takes[action].values())
        takes = people[self._rng.integers(len(people))]
        take = takes[self._rng.integers(len(takes))]
        return replace(take, poses=take.poses.copy())

    def person(self) -> Take:
        """Somebody standing, as before an action of the arms."""
        still = self.take((rig.WAVE, rig.CLAP, rig.PUNCH)[self._rng.integers(3)]).cut(0, 1)
        if self._rng.random() < 0.6:
            gestures.rest_arms(still, ARMS, self._rng)
        if self._rng.random() < 0.6:
            postures.take_stance(still, self._rng)
        return still


def _scene(library: _Library, rng: Generator) -> Take:
    weights = np.array([*_REAL.values(), *_INVENTED.values()])
    kind = [*_REAL, *_INVENTED][rng.choice(len(weights), p=weights / weights.sum())]
    take = kind(library.person(), rng) if callable(kind) else _varied(library.take(kind), rng)
    if rig.needs_only_arms(take):
        chance = rng.random()
        if chance < 0.25:
            take = postures.seated(take, rng)
        elif chance < 0.32:
            take = postures.walking(take, rng)
        elif chance < 0.42 and take.acts:
            take = _with_legs_of(library.take(rig.KICK), take, rng)
    if rng.random() < _FROZEN:
        take = _frozen(take, rng)
    postures.sway(take, 0.6 * rng.random() ** 2, rng)
    return _clipped(_mirrored(take) if rng.random() < 0.5 else take, rng)


def _varied(take: Take, rng: Generator) -> Take:
    """People go on waving, repeat a blow, and hold the other arm as they please."""
    for act in take.acts:
        if act.action in _SUSTAINED and rng.random() < 0.4:
            take = _prolonged(take, rng)
        elif act.action in (rig.PUNCH, rig.KICK) and rng.random() < 0.15:
            blow = take.cut(act.start, act.stop)
            blows = [blow, _mirrored(blow) if rng.random() < 0.5 else blow, blow]
            take = splice(blows, CLOCK, rng, pauses=0.2, glide=0.3)
        elif act.action == rig.JOG and rng.random() < 0.6:  # the footage is on the spot
            take.poses[..., 2] -= np.arange(len(take))[:, None] * rng.uniform(3, 7) / CLOCK.rate
            take = take.cut(act.start, act.stop)
        if len(take.acts) == 1 and len(act.limbs) == 1 and rng.random() < 0.25:
            gestures.rest_arms(take, [arm for arm in ARMS if arm not in act.limbs], rng)
    return take


def _frozen(take: Take, rng: Generator) -> Take:
    """No action is a pose: whoever holds any moment of one is idle."""
    step = int(rng.integers(len(take)))
    still = gestures.lasting(take.cut(step, step + 1), rng.uniform(3, 6))
    if rng.random() < 0.25:
        gestures.hold_hand_up(still, rng)
    return still


def _prolonged(take: Take, rng: Generator) -> Take:
    """The middle of the action is played back and forth, turning where the hand does."""
    [act] = take.acts
    speed = np.linalg.norm(np.gradient(take.poses[:, rig.tip_of(act.limbs[0])], axis=0), axis=1)
    early, late = (
        int(steps[speed[steps].argmin()])
        for steps in np.array_split(np.arange(act.start, act.stop), 5)[1::2]
    )
    loops = np.tile(np.r_[late:early:-1, early:late], rng.integers(1, 4))
    poses = take.poses[np.r_[:late, loops, late : len(take)]]
    return replace(take, poses=poses, acts=(replace(act, stop=act.stop + len(loops)),))


def _with_legs_of(donor: Take, take: Take, rng: Generator) -> Take:
    """The donor's action of the legs, at about the time of one of the take's own."""
    own, [other] = take.acts[rng.integers(len(take.acts))], donor.acts
    at = int(rng.integers(own.start, own.stop)) - (other.start + other.stop) // 2
    poses = donor.poses[np.clip(np.arange(len(take)) - at, 0, len(donor) - 1)]
    for leg in rig.LEGS:
        rig.move_limb(take.poses, leg, rig.bones_of(poses, leg))
    moved = replace(other, start=other.start + at, stop=other.stop + at)
    return replace(take, acts=(*take.acts, moved))


def _mirrored(take: Take) -> Take:
    acts = (replace(act, limbs=tuple(sorted(limb ^ 1 for limb in act.limbs))) for act in take.acts)
    poses = take.poses[:, MIRRORED_JOINTS] * np.array([-1, 1, 1], np.float32)
    return replace(take, poses=np.ascontiguousarray(poses), acts=tuple(acts))


def _clipped(take: Take, rng: Generator) -> Take:
    """People come into view with an action under way, and leave before it is over."""
    if not take.acts or rng.random() > 0.3:
        return take
    act = take.acts[0]
    start, stop = max(act.start, 0), min(act.stop, len(take))
    if act.action in (*_SUSTAINED, rig.WALK, rig.JOG) and rng.random() < 0.5:
        start += int(rng.uniform(0, 0.3) * (stop - start))
        return take.cut(start, start + CLOCK.steps(rng.uniform(0.9, 1.8)))
    early, late = (rng.uniform(0, 0.25, 2) * (stop - start)).astype(int).tolist()
    return take.cut(start + early, stop - late if rng.random() < 0.4 else len(take))
