"""New streams from old takes: cut between actions, varied, and spliced in any order.

This is what lets a model trained on trimmed clips, or on one fixed script, work live.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from offline_train.pose.takes import Act, Clock, Take
from stream.core.arrays import Floats
from stream.hierarchy.body import JOINT_COUNT, LEFT_HIP, LEFT_SHOULDER, PELVIS, TORSO, torso_length

_CUT = 0.15  # the chance of a cut between two actions
_TEMPO = 0.3  # the most by which log duration changes
_LIMB_WARP, _JOINT_SHIFT, _VIEW_WARP, _YAW = 0.1, 0.04, 0.08, 0.25  # standard deviations
_HELD = 0.04  # the sway under which an action is a held pose


class Montage:
    """Makes varied streams. Amounts are in torso lengths and seconds."""

    def __init__(self, clock: Clock, rng: np.random.Generator) -> None:
        self._clock, self._rng = clock, rng

    def streams(self, takes: Sequence[Take]) -> Iterator[Take]:
        """Endless streams, in which every step of `takes` occurs equally often."""
        rng = self._rng
        while True:
            pieces = [piece for take in takes for piece in self._cut(take)]
            order = rng.permutation(len(pieces))
            for chain in np.split(order, np.flatnonzero(rng.random(len(order) - 1) < 0.5) + 1):
                varied = [self._reshape(self._retime(pieces[i])) for i in chain]
                yield self._spoil(self.splice(varied))

    def splice(self, takes: Sequence[Take], *, pauses: float = 0.5) -> Take:
        """One stream of `takes` in turn. The person may pause, then moves to the next pose."""
        blocks: list[Floats] = []
        acts: list[Act] = []
        for take in takes:
            poses = take.poses
            if blocks:
                poses = _aligned(poses, blocks[-1][-1])
                share = np.linspace(0, 1, self._steps(0.0, 0.6) + 2, dtype=np.float32)[1:-1]
                last = blocks[-1][-1]
                blocks.append(last + share[:, None, None] * (poses[0] - last))
            blocks.append(self._pause(poses[0], pauses * (not _is_posed(take, 0))))
            at = sum(map(len, blocks))
            acts += [replace(act, start=act.start + at, stop=act.stop + at) for act in take.acts]
            rest = self._pause(poses[-1], pauses * (not _is_posed(take, len(take) - 1)))
            blocks.append(np.concatenate([poses, rest]))
        return replace(takes[0], poses=np.concatenate(blocks), acts=tuple(acts), activity=0)

    def stillness(self, takes: Sequence[Take]) -> Iterator[Take]:
        """People who hold the poses that `takes` start in."""
        for take in takes:
            if not _is_posed(take, 0):
                poses = np.repeat(take.poses[:1], self._steps(2.0, 5.0), axis=0)
                yield self.jitter(replace(take, poses=poses, acts=(), activity=0))

    def jitter(self, take: Take) -> Take:
        rng = self._rng
        amount = torso_length(take.poses[0]) * 0.03 * rng.random() ** 2
        noise = rng.standard_normal(take.poses.shape, np.float32) * np.float32(amount)
        noise[..., self._clock.dimensions :] = 0
        return replace(take, poses=take.poses + np.nan_to_num(noise))

    def _steps(self, shortest: float, longest: float) -> int:
        return round(self._rng.uniform(shortest, longest) * self._clock.rate)

    def _pause(self, pose: Floats, chance: float) -> Floats:
        steps = self._steps(0.0, 1.0) if self._rng.random() < chance else 0
        return np.repeat(pose[None], steps, axis=0)

    def _cut(self, take: Take) -> list[Take]:
        first, *inner, last = take.seams()
        seams = [first, *(seam for seam in inner if self._rng.random() < _CUT), last]
        return [take.cut(start, stop) for start, stop in pairwise(seams)]

    def _retime(self, take: Take) -> Take:
        stretch = np.exp(self._rng.uniform(-_TEMPO, _TEMPO))
        at = np.arange(max(round(len(take) * stretch), 1)) / stretch
        before = np.minimum(at.astype(int), len(take) - 1)
        after = np.minimum(before + 1, len(take) - 1)
        share = (at - before).astype(np.float32)[:, None, None]
        poses = take.poses[before] * (1 - share) + take.poses[after] * share
        acts = tuple(
            replace(act, start=round(act.start * stretch), stop=round(act.stop * stretch))
            for act in take.acts
        )
        return replace(take, poses=poses, acts=acts)

    def _reshape(self, take: Take) -> Take:
        """Another build, another habit of holding the limbs, and another camera angle."""
        rng, poses = self._rng, take.poses.copy()
        flat = np.arange(3) < self._clock.dimensions
        for root in range(LEFT_SHOULDER, JOINT_COUNT, 3):
            warp = rng.normal(0, _LIMB_WARP, (3, 3)) * np.outer(flat, flat)
            reach = poses[:, root + 1 : root + 3] - poses[:, root, None]
            poses[:, root + 1 : root + 3] += np.nan_to_num(reach) @ warp.astype(np.float32)
        shift = (
            rng.normal(0, _JOINT_SHIFT, (JOINT_COUNT, 3))
            * flat
            * np.nan_to_num(torso_length(poses[0]))
        )
        view = np.eye(3) + rng.normal(0, _VIEW_WARP, (3, 3)) * np.outer(flat, flat)
        if flat.all():
            yaw = rng.normal(0, _YAW)
            view = view @ [[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]]
        return replace(take, poses=((poses + shift) @ view).astype(np.float32))

    def _spoil(self, take: Take) -> Take:
        """Sensor noise, and now and then a desk that hides the legs, or a limb out of view."""
        take, luck = self.jitter(take), self._rng.random()
        if luck < 0.06:
            take.poses[:, [TORSO, PELVIS, *range(LEFT_HIP, JOINT_COUNT)]] = np.nan
        elif luck < 0.09:
            take.poses[:, [LEFT_HIP + 1, LEFT_HIP + 2, LEFT_HIP + 4, LEFT_HIP + 5]] = np.nan
        elif luck < 0.15:
            root = LEFT_SHOULDER + 3 * self._rng.integers(4)
            take.poses[:, root + 1 : root + 3] = np.nan
        return take


def _is_posed(take: Take, step: int) -> bool:
    """Whether `step` is in an action that consists of holding a pose, which is then not idle."""
    for act in take.acts:
        if act.start <= step < act.stop:
            sway = np.nan_to_num(take.poses[act.start : act.stop] - take.poses[step])
            return bool(np.abs(sway).mean(axis=0).max() < _HELD * torso_length(take.poses[step]))
    return False


def _aligned(poses: Floats, target: Floats) -> Floats:
    """`poses`, scaled and moved so that the first of them stands where `target` does."""
    scale = torso_length(target) / torso_length(poses[0])
    shared = np.isfinite(target + poses[0]).all(axis=1)
    if not (shared.any() and np.isfinite(scale)):
        return poses
    moved = (poses - poses[0, shared].mean(axis=0)) * scale + target[shared].mean(axis=0)
    return np.asarray(moved, np.float32)
