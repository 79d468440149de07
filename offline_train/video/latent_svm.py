"""The filters, by latent SVM (LASTDPM paper, equations 2 and 3).

Each round relabels the positives, mines hard negatives, and solves the convex problem that is
left. The root is learned first, and then the parts start where it has most weight.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.settings import DetectorSettings
from offline_train.video.mining import Examples, mine
from offline_train.video.scenes import Scene
from stream.core.arrays import Floats, Ints
from stream.core.jit import kernel
from stream.lastdpm.deformable import SUBPARTS, Filters, Layout
from stream.lastdpm.feature_map import ROOT
from stream.lastdpm.hits import Boxes

_STIFFNESS, _MIN_STIFFNESS = 0.01, 0.003  # the weight on a squared shift, at first and at least
_SPRING_SCALE = 0.1
_INERTIA = 0.4  # the share of the last round's weights that stays
_PASSES = 8


def learn_filters(
    scenes: Sequence[Scene],
    layout: Layout,
    boxes: Boxes,
    settings: DetectorSettings,
    seed: int,
    tick: Tick,
) -> Filters:
    classes, rng = len(boxes.shapes), np.random.default_rng(seed)
    rooted, anchors = replace(layout, parts=0), np.zeros((classes, 0, 2), np.intp)
    filters = Filters(rooted, np.zeros((classes, rooted.size), np.float32), anchors)
    stages = [settings.rounds + 1, *[settings.rounds] * bool(layout.parts)]
    for stage, rounds in enumerate(stages):
        if stage:
            filters = _with_parts(filters, layout)
        batches: list[Examples] = []
        for _ in range(rounds):
            jobs = [
                partial(mine, filters, boxes, settings.rivals, scene, int(rng.integers(1 << 31)))
                for scene in scenes
            ]
            batches += each(call, jobs, tick, 1 / sum(stages))
            filters = _solve(filters, batches, settings, rng)
    return filters


def _solve(
    filters: Filters, batches: list[Examples], settings: DetectorSettings, rng: np.random.Generator
) -> Filters:
    """The new filters. Leaves in `batches` only the negatives that support them."""
    layout = filters.layout
    classes = np.concatenate([batch.classes for batch in batches])
    costs = np.concatenate([batch.costs for batch in batches])
    # Springs are held closer to their start, or each round's would undo the last one's placements.
    units = np.ones((1, layout.size), np.float32)
    layout.terms(units).part_costs[:] = layout.terms(units).subpart_costs[:] = _SPRING_SCALE
    features, end = np.empty((len(costs), layout.size), np.float32), len(costs)
    while batches:  # so that the features are never held twice
        rows = batches.pop().features * units
        features[end - len(rows) : end], end = rows, end - len(rows)

    own, shared = np.zeros_like(filters.weights), np.zeros_like(units)
    start = layout.terms(shared)
    start.part_costs[..., 1] = start.subpart_costs[..., 1] = _STIFFNESS / _SPRING_SCALE
    positives, duals = int((costs > 0).sum()), np.zeros_like(costs)
    # C is for a thousand positives, so that one value suits sets of any size.
    bounds = costs * (settings.cost * (1000 / max(positives, 1)) ** 0.5)
    for _ in range(_PASSES):
        order = rng.permutation(len(costs))
        _descend(features, classes, bounds, order, settings.sharing, duals, own, shared[0])

    weights = (1 - _INERTIA) * (own + shared) * units + _INERTIA * filters.weights
    for springs in (layout.terms(weights).part_costs, layout.terms(weights).subpart_costs):
        springs[..., 1].clip(_MIN_STIFFNESS, out=springs[..., 1])
    hard = np.flatnonzero((costs < 0) & (duals > 0))
    hard = rng.permutation(hard)[: 2 * positives + 100]
    batches.append(Examples(features[hard] / units, classes[hard], costs[hard]))
    return replace(filters, weights=weights)


@kernel
def _descend(
    features: Floats, classes: Ints, costs: Floats, order: Ints, sharing: float,
    duals: Floats, own: Floats, shared: Floats,
) -> None:  # fmt: skip
    """One pass of dual coordinate descent on equation 3. A class's w is own[class] + shared."""
    for n in order:
        x, weights, sign = features[n], own[classes[n]], np.sign(costs[n])
        slack = 1 - sign * (x @ weights + x @ shared)
        dual = min(max(duals[n] + slack / (x @ x), 0.0), abs(costs[n]))
        if dual != duals[n]:
            step = sign * (dual - duals[n])
            alone, together = np.float32(step * (1 - sharing)), np.float32(step * sharing)
            for i in range(len(x)):
                weights[i] += alone * x[i]
                shared[i] += together * x[i]
            duals[n] = dual


def _with_parts(rooted: Filters, layout: Layout) -> Filters:
    """Parts that start as copies of the root's inner blocks that answer most to an actor."""
    root, side = rooted.terms.root, ROOT - 2
    inner = root.sum(axis=1)[:, 1:-1, 1:-1].reshape(len(root), side * side, -1)
    blocks = (-inner[..., :2].sum(axis=2)).argsort(axis=1, kind="stable")[:, : layout.parts]
    anchors = 2 * np.stack(np.divmod(blocks, side), axis=2) - side
    filters = Filters(layout, np.zeros((len(root), layout.size), np.float32), anchors)
    terms = filters.terms
    terms.root[:], terms.bias[:] = root, rooted.terms.bias
    terms.parts[:] = inner[np.arange(len(root))[:, None], blocks, : layout.fine_features] / 2
    terms.subparts[:] = terms.parts[:, :, None] / SUBPARTS / 2
    terms.part_costs[..., 1] = terms.subpart_costs[..., 1] = _STIFFNESS
    return filters
