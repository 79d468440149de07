"""New streams from old takes: cut between actions, varied, and spliced in any order.

This is what lets a model trained on trimmed clips, or on one fixed script, work live.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from offline_train.pose.flow import implied_flow
from offline_train.pose.idling import fidget, is_posed, keep_still
from offline_train.pose.takes import Act, Clock, Take
from offline_train.pose.variation import reshape, retime, spoil
from stream.core.arrays import Floats
from stream.hierarchy.body import torso_length

_CUT = 0.15  # the chance of a cut between two actions
# Steps of each kind of made-up piece, for each step of the takes.
_STILL, _REPEATED = 0.05, 0.1
_FIDGETING = 0.5  # with one action. More are each other's counter-examples, and need far less


def montage(takes: Sequence[Take], clock: Clock, rng: Generator) -> Iterator[Take]:
    """Endless streams, in which every step of `takes` occurs equally often."""
    singles, steps = [piece for take in takes for piece in take.pieces()], sum(map(len, takes))
    fidgeting = _FIDGETING / (len({act.action for take in takes for act in take.acts}) or 1) ** 2
    while True:
        pieces = [piece for take in takes for piece in _cut(take, rng)]
        for make, share in ((keep_still, _STILL), (fidget, fidgeting), (_repeat, _REPEATED)):
            wanted = share * steps
            while wanted > 0:
                made = make(singles[rng.integers(len(singles))], clock, rng)
                pieces += [made] * (rng.random() * len(made) < wanted)
                wanted -= len(made)
        order = rng.permutation(len(pieces))
        for chain in np.split(order, np.flatnonzero(rng.random(len(order) - 1) < 0.5) + 1):
            varied = [reshape(retime(pieces[i], clock, rng), clock, rng) for i in chain]
            yield spoil(splice(varied, clock, rng, pauses=0.5), clock, rng)


def splice(
    takes: Sequence[Take], clock: Clock, rng: Generator, *, pauses: float, glide: float = 0.6
) -> Take:
    """One stream of `takes` in turn. The person moves from each to the next within `glide`
    seconds, and keeps still on either side with the chance `pauses`."""

    def pause(take: Take, step: int) -> int:
        wanted = rng.random() < pauses and not is_posed(take, step)
        return wanted * clock.steps(rng.random())

    blocks: list[Floats] = []
    acts: list[Act] = []
    starts, folds, length = [], [], 0
    for take in takes:
        poses, gliding = take.poses, clock.steps(rng.uniform(0, glide)) - 1 if blocks else 0
        before, after = gliding + pause(take, 0), pause(take, len(take) - 1)
        steps = np.minimum(np.maximum(np.arange(-before, len(take) + after), 0), len(take) - 1)
        if blocks:
            last = blocks[-1][-1]
            poses = _aligned(poses, last)[steps]
            share = np.arange(1, gliding + 1)[:, None, None] / (gliding + 1)
            poses[:gliding] = last + share * (poses[0] - last)
        blocks.append(poses if blocks else poses[steps])
        folds += [] if take.folds is None else [take.folds[steps]]
        starts.append(at := length + before)
        acts += [replace(act, start=act.start + at, stop=act.stop + at) for act in take.acts]
        length += len(steps)
    poses = np.concatenate(blocks)
    flow = None if takes[0].flow is None else implied_flow(poses, clock)
    if flow is not None:
        for take, start in zip(takes, starts, strict=True):
            flow[start : start + len(take)] = take.flow
    whole = replace(takes[0], poses=poses, acts=tuple(acts), activity=0, flow=flow)
    return replace(whole, folds=np.concatenate(folds)) if folds else whole


def _cut(take: Take, rng: Generator) -> list[Take]:
    first, *inner, last = take.seams()
    seams = [first, *(seam for seam in inner if rng.random() < _CUT), last]
    return [take.cut(start, stop) for start, stop in pairwise(seams)]


def _repeat(piece: Take, clock: Clock, rng: Generator) -> Take:
    """The piece's action, three times back to back, if it ends about where it began."""
    if not piece.acts or is_posed(piece, max(piece.acts[0].start, 0)):
        return piece
    start, stop = min(act.start for act in piece.acts), max(act.stop for act in piece.acts)
    action = piece.cut(max(start, 0), stop)
    gap = np.nan_to_num(_aligned(action.poses, action.poses[-1])[0] - action.poses[-1])
    if not np.abs(gap).max() < 0.5 * torso_length(action.poses[0]):
        return piece
    return splice([action] * 3, clock, rng, pauses=0, glide=0.15)


def _aligned(poses: Floats, target: Floats) -> Floats:
    """`poses`, scaled and moved so that the first of them stands where `target` does."""
    scale = torso_length(target) / torso_length(poses[0])
    shared = np.isfinite(target + poses[0]).all(axis=1)
    if not (shared.any() and np.isfinite(scale)):
        return poses
    moved = (poses - poses[0, shared].mean(axis=0)) * scale + target[shared].mean(axis=0)
    return np.asarray(moved, np.float32)
