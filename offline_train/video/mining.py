"""Examples for the filters: relabelled positives, and hard and ordinary negatives."""

from typing import NamedTuple

import numpy as np

from offline_train.video.scenes import Scene
from offline_train.video.takes import Actors
from stream.core.arrays import Doubles, Floats, Ints
from stream.core.boxes import overlap
from stream.lastdpm.deformable import Filters
from stream.lastdpm.hits import Boxes, clipped

EXAMPLES_PER_SLICE = 7  # about
_NEAR_BEST = 0.85  # of the best overlap that any root has, for a positive
_MISS = 0.3  # the overlap under which a root is a negative
_EASY = -1.05  # the score under which a negative teaches nothing

Choice = tuple[int, int, float]  # a root, a class and a signed cost


class Examples(NamedTuple):
    features: Floats  # (n, layout.size)
    classes: Ints
    costs: Floats  # signed: above 0 for positives


def most_examples(scene: Scene) -> int:
    """That `mine` can return: two on each actor, two off for each, and four more a slice."""
    return sum(4 * len(moment.actors.actions) + 4 for moment in scene.moments)


def mine(filters: Filters, boxes: Boxes, rivals: float, scene: Scene, seed: int) -> Examples:
    found, rng = [], np.random.default_rng(seed)
    for moment, scorer, scores in scene.scan(filters):
        live = np.flatnonzero(np.isfinite(scores[:, 0]))
        # The noise breaks ties; before the first round, all scores are 0.
        scores = scores[live]
        scores += rng.random(scores.shape, np.float32) / 1000
        overlaps = [
            overlap(box, clipped(boxes.plain(scorer.atlas, live, action), scene.size))
            for action, box in zip(moment.actors.actions, moment.actors.boxes, strict=True)
        ]
        chosen = _on_actors(scores, overlaps, moment.actors, rivals)
        chosen += _off_actors(scores, overlaps, moment.actors, rng)
        roots, classes, costs = np.array(list(dict.fromkeys(chosen))).reshape(-1, 3).T
        placed = scorer.place(live[roots.astype(np.intp)], classes.astype(np.intp))
        found.append(Examples(scorer.features(placed), placed.classes, costs.astype(np.float32)))
    return Examples._make(map(np.concatenate, zip(*found, strict=True)))


def _on_actors(
    scores: Floats, overlaps: list[Doubles], actors: Actors, rivals: float
) -> list[Choice]:
    """Each actor's best root among those that fit, and the wrong class that likes it most."""
    chosen = []
    for action, fit in zip(actors.actions, overlaps, strict=True):
        if (best := fit.max(initial=0)) > _MISS:
            merit = np.where(fit >= _NEAR_BEST * best, scores[:, action] + fit / 10, -np.inf)
            others = scores[root := int(merit.argmax())].copy()
            others[actors.actions] = -np.inf
            chosen.append((root, action, 1.0))
            if rivals and others.max() > _EASY:
                chosen.append((root, others.argmax(), -rivals))
    return chosen


def _off_actors(
    scores: Floats, overlaps: list[Doubles], actors: Actors, rng: np.random.Generator
) -> list[Choice]:
    """Roots that miss everyone: the hardest for each acted class and for any, and two more."""
    astray = np.ones(len(scores), np.bool_)
    for fit in overlaps:
        astray &= fit < min(_MISS, 0.6 * fit.max(initial=0))
    roots, chosen = np.flatnonzero(astray), []
    if not len(roots):
        return []
    acted = (np.full(len(roots), action) for action in actors.actions)
    for classes in (*acted, scores[roots].argmax(axis=1)):
        hardness = scores[roots, classes]
        hardest = (-hardness).argsort(kind="stable")[:4:3]  # the very next is mostly a neighbour
        chosen += [(roots[i], classes[i], -1.0) for i in hardest if hardness[i] > _EASY]
    # Without some ordinary negatives, each round's weights would overshoot on all the others.
    ordinary = *actors.actions[:1], rng.integers(scores.shape[1])
    return chosen + [(rng.choice(roots), int(action), -1.0) for action in ordinary]
