"""Takes: a few seconds of one clip, perhaps mirrored, and who does what in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from offline_train.clip import Clip
from offline_train.video.footage import Footage, Run
from stream.core.arrays import Doubles, Ints
from stream.lastdpm.histograms import BINS, HOF, MBH_X
from stream.lastdpm.slices import Slice
from stream.lastdpm.trajectories import PERIODS

FOLDS = 6
_FEW_TRACKS = 20
_TURNED = (BINS // 2 - np.arange(BINS)) % BINS  # each direction in a mirror


class Actors(NamedTuple):
    """Who is acting in one slice."""

    ids: Ints  # (n,), within the clip
    actions: Ints  # (n,)
    boxes: Doubles  # (n, 4), in working pixels


@dataclass(frozen=True, slots=True, eq=False)
class Take:
    clip: Clip
    footage: Footage
    run: Run
    actions: Sequence[str]  # those of the model
    fold: int = 0
    mirrored: bool = False

    def read(self) -> list[tuple[Slice, Actors]]:
        pairs = [(piece, self._actors(piece)) for piece in self.footage.read(self.run)]
        return [mirror(*pair) for pair in pairs] if self.mirrored else pairs

    def labels(self) -> tuple[int, ...]:
        """The actions that occur in it."""
        spans = self._spans()
        inside = {
            label for label, start, end in spans if start < self.run.end and end > self.run.start
        }
        return tuple(sorted(map(self.actions.index, inside)))

    def _spans(self) -> list[tuple[str, float, float]]:
        clip, times = self.clip, self.footage.times
        if clip.tubes:
            return [(t.label, times[t.frames[0]], times[t.frames[-1]]) for t in clip.tubes]
        if clip.intervals:
            return [(each.label, each.start, each.end) for each in clip.intervals]
        return [(label, times[0], times[-1]) for label in clip.labels()]

    def _actors(self, piece: Slice) -> Actors:
        """Where the dataset has no boxes, the actor is taken to be what moves."""
        clip, ids, actions, boxes = self.clip, [], [], []
        for number, (label, start, end) in enumerate(self._spans()):
            # An action counts while it fills half of a trajectory, or half of it is in one.
            shared = min(end, piece.time) - max(start, piece.start)
            if shared < min(piece.time - piece.start, end - start) / 2:
                continue
            if clip.tubes:
                tube = clip.tubes[number]
                nearest = np.abs(self.footage.times[tube.frames] - piece.time).argmin()
                scale = np.divide(piece.size, (clip.width, clip.height))
                box = tube.boxes[nearest] * np.tile(scale, 2)
            elif len(piece.points) >= _FEW_TRACKS:
                low, high = np.percentile(piece.points, [8, 92], axis=0)
                box = np.concatenate([low - 0.1 * (high - low), 1.2 * (high - low) + 1])
            else:
                continue
            ids.append(number)
            actions.append(self.actions.index(label))
            boxes.append(box)
        return Actors(
            np.array(ids, np.intp), np.array(actions, np.intp), np.reshape(boxes, (-1, 4))
        )


def cut_takes(
    clips: Sequence[Clip], footage: Sequence[Footage], actions: Sequence[str]
) -> list[Take]:
    """Every run, in a fold. People stay together if there are enough; else neighbours in the list
    do, since clips that are listed together often come from one recording."""
    takes = [
        Take(c, f, run, actions) for c, f in zip(clips, footage, strict=True) for run in f.runs
    ]
    alike = defaultdict(list)
    for take in takes:
        alike[take.labels()].append(take)
    subjects = sorted({clip.subject or "" for clip in clips})
    by_subject = all(len({take.clip.subject for take in each}) >= 3 for each in alike.values())
    folds = {}
    for turn, group in enumerate(alike.values()):
        for i, take in enumerate(group):
            neighbours = turn + i * FOLDS // len(group)
            folds[take] = subjects.index(take.clip.subject or "") if by_subject else neighbours
    return [replace(take, fold=folds[take] % FOLDS) for take in takes]


def within_budget(takes: Sequence[Take], slices: int) -> list[Take]:
    """As many takes as have that many slices: originals first, and each action in turn."""
    alike = defaultdict(list)
    # Multiples of the golden ratio shuffle the takes, the same way every time.
    for take in sorted(takes, key=lambda take: (take.mirrored, take.run.tracks * 0.618 % 1)):
        alike[take.labels()].append(take)
    ranked = [take for turn in zip_longest(*alike.values()) for take in turn if take]
    spent = np.cumsum([take.run.slices for take in ranked])
    return ranked[: max(int((spent <= slices).sum()), len(alike))]


def _mirrored_bins() -> Ints:
    """The order of a trajectory's histogram entries in its mirror image."""
    order: list[int] = []
    for channel in range(4):
        # In MBHx the flow changes sign too, so it is the vertical derivative that turns round.
        turned = -np.arange(BINS) % BINS if channel == MBH_X else _TURNED
        bins = np.append(turned, BINS) if channel == HOF else turned
        cells = np.arange(PERIODS * 4) ^ 1
        order += (len(order) + cells[:, None] * len(bins) + bins).ravel().tolist()
    return np.array(order)


_MIRRORED_BINS = _mirrored_bins()


def mirror(piece: Slice, actors: Actors) -> tuple[Slice, Actors]:
    turn, edge = np.array([-1, 1], np.float32), np.array([piece.size[0] - 1, 0], np.float32)
    tracks = piece.tracks._replace(
        points=np.maximum(piece.tracks.points * turn + edge, 0),
        moves=piece.tracks.moves * turn,
        histograms=piece.tracks.histograms.take(_MIRRORED_BINS, axis=1),
    )
    points, boxes = np.maximum(piece.points * turn + edge, 0), actors.boxes.copy()
    boxes[:, 0] = piece.size[0] - boxes[:, 0] - boxes[:, 2]
    piece = piece._replace(points=points, velocities=piece.velocities * turn, tracks=tracks)
    return piece._replace(edges=piece.edges[:, ::-1, _TURNED]), actors._replace(boxes=boxes)
