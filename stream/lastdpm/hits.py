"""From root scores to the few actors in a slice: box regression, then suppression."""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats, Ints
from stream.core.boxes import overlap
from stream.lastdpm.coding import LOG_HEIGHT, LOG_WIDTH, ON_ACTOR, VOTES
from stream.lastdpm.deformable import Placement, Scorer
from stream.lastdpm.feature_map import ROOT, Atlas

MAX_HITS = 6  # in one slice
_HYPOTHESES = 40  # that reach the second stage
_SAME_ACTOR, _INSIDE = 0.3, 0.6  # overlap with a better box, and the share that lies within it
_FLOOR = -0.8  # the score under which a root is no hit; training puts negatives at -1
_CONTEXT = 0.15  # of a box's size: trajectories this far outside it count too
_EXPLAINED = 0.75  # the share of a hit's trajectories that better hits may have taken
_SOFTNESS = 0.3  # of the vote among one actor's boxes, in score
_REACHES = np.array([0.45, 0.7])[:, None, None]  # of a root's side
BOX_CUES = 2 * (4 + VOTES + 2) + 2 * ROOT**2 + 2 + 4


class Boxes(NamedTuple):
    """How a root becomes a box."""

    shapes: Floats  # (C, 2): each class's width and height, over the root's side
    regression: Floats  # (BOX_CUES + levels + C, 4): onto the edges, over the root's side

    def plain(self, atlas: Atlas, roots: Ints, classes: Ints | int) -> Doubles:
        """(n, 4): left, top, right and bottom, before regression."""
        half = self.shapes[classes] * atlas.side[roots, None] / 2
        return np.hstack([atlas.centre[roots] - half, atlas.centre[roots] + half])


class Hit(NamedTuple):
    box: Doubles  # x, y, w, h, in working pixels
    score: float
    by_class: Floats  # (C,): first-stage scores, less the best of them
    parts: Doubles  # (P, 4)


def clipped(edges: Doubles, size: tuple[int, int]) -> Doubles:
    """Left, top, right and bottom -> x, y, w, h within the picture, and never empty."""
    low = edges[..., :2].clip(0, np.subtract(size, 1))
    return np.concatenate([low, edges[..., 2:].clip(low + 1, size) - low], axis=-1)


def box_cues(
    scorer: Scorer, placed: Placement, points: Floats, codes: Floats, size: tuple[int, int]
) -> Doubles:
    """What says where an actor's edges are: the votes around the root, its parts, the borders."""
    atlas, roots, votes = scorer.atlas, placed.roots, codes[:, 1 : 1 + VOTES]
    centre = atlas.centre[roots].astype(np.float32)
    side = atlas.side[roots, None].astype(np.float32)
    x, y = ((points[:, axis] - centre[:, axis, None]) / side for axis in range(2))
    near = (np.maximum(np.abs(x), np.abs(y)) < _REACHES).astype(np.float32)  # (2, n, N)
    sums = near @ votes
    weight = sums[..., ON_ACTOR, None] + 1e-3
    means = np.stack([(near * v) @ votes[:, ON_ACTOR] for v in (x, y, x * x, y * y)], 2) / weight
    means[..., 2:] = np.sqrt(np.maximum(means[..., 2:] - means[..., :2] ** 2, 0))
    voted = sums / weight
    voted[..., ON_ACTOR] = np.log1p(weight[..., 0]) / 5
    sizes = np.exp(voted[..., [LOG_WIDTH, LOG_HEIGHT]].clip(-2, 1)) * actor_unit(size) / side
    borders = np.hstack([centre, size - centre]) / side
    cues = [
        *np.concatenate([means, voted, np.minimum(sizes, 3)], axis=2),
        scorer.window(roots)[..., :2].reshape(len(roots), -1) / 2,
        placed.parts[..., 1:].sum(axis=1) / 16,
        np.minimum(borders, 0.8),
        atlas.level[roots, None] == np.arange(scorer.filters.layout.levels),
        placed.classes[:, None] == np.arange(len(scorer.filters.weights)),
    ]
    return np.hstack(cues, dtype=np.float64)


def actor_unit(size: tuple[int, int]) -> float:
    """The length in which the network votes for sizes."""
    return float((size[0] * size[1]) ** 0.5 / 2)


def best_placements(scorer: Scorer, scores: Floats) -> Placement:
    """The second stage, for the best roots of the first, each as its best class."""
    best = scores.max(axis=1)
    roots = (-best).argsort(kind="stable")[: min(_HYPOTHESES, np.isfinite(best).sum())]
    return scorer.place(roots, scores[roots].argmax(axis=1))


def find_hits(
    scorer: Scorer, boxes: Boxes, points: Floats, codes: Floats, size: tuple[int, int], share: float
) -> list[Hit]:
    """Push a slice through the scorer, and return its actors, best first."""
    atlas = scorer.atlas
    scores = scorer.push(atlas.blocks(points, codes, share))
    placed = best_placements(scorer, scores)
    order = (-placed.scores).argsort(kind="stable")[: (placed.scores > _FLOOR).sum()]
    if not len(order):
        return []
    placed = Placement._make(field[order] for field in placed)
    shifts = box_cues(scorer, placed, points, codes, size) @ boxes.regression
    side = atlas.side[placed.roots, None]
    found = clipped(boxes.plain(atlas, placed.roots, placed.classes) + shifts * side, size)
    hits, left = list[Hit](), np.ones(len(found), np.bool_)
    taken = np.zeros(len(points), np.bool_)
    while left.any() and len(hits) < MAX_HITS:
        first = int(left.argmax())
        same = left & (overlap(found[first], found) > _SAME_ACTOR)
        weights = np.exp((placed.scores[same] - placed.scores[first]) / _SOFTNESS)
        box = weights @ found[same] / weights.sum()
        by_class = scores[placed.roots[same]].max(axis=0)
        cells = scorer.filters.anchors[placed.classes[first]] + placed.parts[first, :, 1:]
        corners = atlas.centre[placed.roots[first]] + cells[:, ::-1] * side[first] / 8
        parts = clipped(np.hstack([corners, corners + side[first] / 4]), size)
        if taken[own := in_box(points, box, 0)].sum() < _EXPLAINED * own.sum():
            hits.append(Hit(box, float(placed.scores[first]), by_class - by_class.max(), parts))
            taken |= in_box(points, box)
        left &= ~same & ~nested(box, found)
    return hits


def in_box(points: Floats, box: Doubles, context: float = _CONTEXT) -> Flags:
    return np.asarray((np.abs(points - box[:2] - box[2:] / 2) < box[2:] * (0.5 + context)).all(1))


def nested(box: Doubles, others: Doubles) -> Flags:
    """Whether most of the smaller of two boxes lies within the larger."""
    ratio, areas = overlap(box, others), (box[2] * box[3], others[..., 2] * others[..., 3])
    shared = ratio * (areas[0] + areas[1]) / (1 + ratio)
    return np.asarray(shared > _INSIDE * np.minimum(*areas))
