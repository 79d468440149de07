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
_MISSED = 2  # percent of the actors that may score under the floor
_PER_SLICE = 8


def unfitted(shapes: Doubles, levels: int) -> Boxes:
    regression = np.zeros((BOX_CUES + levels + len(shapes), 4), np.float32)
    return Boxes(shapes.astype(np.float32), regression, np.array([-1], np.float32))


def fit_boxes(
    scenes: Sequence[Scene], filters: Filters, boxes: Boxes, regress: bool, tick: Tick
) -> Boxes:
    found = [row for rows in each(partial(_pairs, filters, boxes), scenes, tick) for row in rows]
    if not found:
        return boxes
    cues, shifts, scores = zip(*found, strict=True)
    floor = np.percentile([each[0] for each in scores], _MISSED) - 0.1
    boxes = boxes._replace(floor=np.array([floor], np.float32))
    if regress:
        x, y = np.vstack(cues), np.vstack(shifts)
        weights = np.concatenate([np.exp(2 * (each - each[0])) for each in scores])
        robust = weights
        for _ in range(3):  # reweighted, since a root on the wrong person is no lesson
            fit = Ridge(1.0 + 3e-4 * len(x), fit_intercept=False).fit(x, y, robust)
            robust = weights / np.maximum(np.abs(fit.predict(x) - y).mean(axis=1) / 0.1, 1)
        boxes = boxes._replace(regression=fit.coef_.T.astype(np.float32))
    return boxes


def _pairs(filters: Filters, boxes: Boxes, scene: Scene) -> list[tuple[Doubles, Doubles, Doubles]]:
    """For each actor in each slice: its best roots' cues, shifts to the true edges, and scores."""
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
                pairs.append((cues, shifts, best.scores.astype(np.float64)))
    return pairs
