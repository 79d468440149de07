"""Fitting boxes to the roots that the finished filters choose."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.scenes import Scene
from stream.core.arrays import Doubles
from stream.core.boxes import overlap
from stream.lastdpm.deformable import Filters, Placement
from stream.lastdpm.hits import BOX_CUES, Boxes, best_placements, box_cues, clipped

_NEAR = 0.2  # the overlap from which a root is on an actor
_PER_SLICE = 8


def plain_boxes(scenes: Sequence[Scene], classes: int, levels: int) -> Boxes:
    """Each class's typical shape, with no regression yet."""
    actors = [moment.actors for scene in scenes for moment in scene.moments]
    actions = np.concatenate([each.actions for each in actors])
    sizes = np.concatenate([each.boxes[:, 2:] for each in actors])
    sizes /= sizes.max(axis=1, keepdims=True)
    shapes = [
        sizes[actions == k].mean(axis=0) if k in actions else (0.5, 1) for k in range(classes)
    ]
    regression = np.zeros((BOX_CUES + levels + classes, 4), np.float32)
    return Boxes(np.array(shapes, np.float32), regression)


def fit_boxes(scenes: Sequence[Scene], filters: Filters, boxes: Boxes, tick: Tick) -> Boxes:
    found = [row for rows in each(partial(_pairs, filters, boxes), scenes, tick) for row in rows]
    if not found:
        return boxes
    cues, shifts, weights = map(np.concatenate, zip(*found, strict=True))
    robust = weights
    for _ in range(3):  # reweighted, since a root on the wrong person is no lesson
        fit = Ridge(1.0 + 3e-4 * len(cues), fit_intercept=False).fit(cues, shifts, robust)
        robust = weights / np.maximum(np.abs(fit.predict(cues) - shifts).mean(axis=1) / 0.1, 1)
    return boxes._replace(regression=np.ascontiguousarray(fit.coef_.T, np.float32))


def _pairs(filters: Filters, boxes: Boxes, scene: Scene) -> list[tuple[Doubles, Doubles, Doubles]]:
    """For each actor in each slice: its best roots' cues, shifts to the true edges, and weights."""
    pairs = []
    for moment, scorer, scores in scene.scan(filters):
        placed = best_placements(scorer, scores)
        edges = boxes.plain(scorer.atlas, placed.roots, placed.classes)
        for box in moment.actors.boxes:
            near = np.flatnonzero(overlap(box, clipped(edges, scene.size)) > _NEAR)
            near = near[(-placed.scores[near]).argsort(kind="stable")[:_PER_SLICE]]
            if len(near):
                best = Placement._make(field[near] for field in placed)
                cues = box_cues(scorer, best, moment.points, moment.codes, scene.size)
                true = np.concatenate([box[:2], box[:2] + box[2:]])
                shifts = (true - edges[near]) / scorer.atlas.side[best.roots, None]
                pairs.append((cues, shifts, np.exp(2.0 * (best.scores - best.scores[0]))))
    return pairs
