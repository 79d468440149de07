"""The filters, by latent SVM (LASTDPM paper, equations 2 and 3).

Each round relabels the positives, mines hard negatives, and solves the convex problem that is
left. The root is learned first, and then the parts start where it has most weight.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.settings import DetectorSettings
from offline_train.video.scenes import Moment, Scene
from stream.core.arrays import Doubles, Floats, Ints
from stream.core.boxes import overlap
from stream.core.jit import kernel
from stream.lastdpm.deformable import SUBPARTS, Filters, Layout, Scorer
from stream.lastdpm.feature_map import ROOT
from stream.lastdpm.hits import Boxes, clipped

EXAMPLES_PER_SLICE = 6
_NEAR_BEST = 0.85  # of the best overlap that any root has, for a positive
_MISS = 0.3  # the overlap under which a root is a negative
_STIFFNESS, _MIN_STIFFNESS = 0.01, 0.003
_PASSES = 8
_RANDOM = 2
_SPRING = 0.1
_DAMP = 0.4
_START = 0.5
_KEEP = 2
_NEG = 0.5


class Examples(NamedTuple):
    features: Floats  # (n, layout.size)
    classes: Ints
    costs: Floats  # signed: above 0 for positives


def learn_filters(
    scenes: Sequence[Scene],
    layout: Layout,
    boxes: Boxes,
    settings: DetectorSettings,
    seed: int,
    tick: Tick,
) -> Filters:
    classes, rng = len(boxes.shapes), np.random.default_rng(seed)
    rooted = replace(layout, parts=0)
    anchors = np.zeros((classes, 0, 2), np.intp)
    filters = Filters(rooted, np.zeros((classes, rooted.size), np.float32), anchors)
    stages = [settings.rounds + 1, *[settings.rounds] * bool(layout.parts)]
    for stage, rounds in enumerate(stages):
        filters, kept = _with_parts(filters, layout) if stage else filters, list[Examples]()
        for _ in range(rounds):
            mine = partial(_mine, filters, boxes, settings.rivals)
            batches = [*kept, *each(mine, scenes, tick, 1 / sum(stages))]
            filters, kept = _solve(filters, batches, settings, rng)
    return filters


def _mine(filters: Filters, boxes: Boxes, rivals: float, scene: Scene) -> Examples:
    found = []
    for moment, scorer, scores in scene.scan(filters):
        if (
            not filters.weights.any()
        ):  # before the first round, any negative is as hard as any other
            scores = (
                scores
                + np.random.default_rng(len(moment.points)).random(scores.shape, np.float32) * 1e-3
            )
        chosen = _choose(scorer, scores, boxes, moment, scene.size, rivals)
        roots, classes, costs = np.array(chosen).reshape(-1, 3).T
        placed = scorer.place(roots.astype(np.intp), classes.astype(np.intp))
        found.append(Examples(scorer.features(placed), placed.classes, costs.astype(np.float32)))
    return Examples._make(map(np.concatenate, zip(*found, strict=True)))


def _choose(
    scorer: Scorer,
    scores: Floats,
    boxes: Boxes,
    moment: Moment,
    size: tuple[int, int],
    rivals: float,
) -> list[tuple[int, int, float]]:
    """The root, class and signed cost of each example in one slice."""
    live, chosen = np.flatnonzero(np.isfinite(scores[:, 0])), []
    scores, astray = scores[live], np.ones(len(live), np.bool_)
    placed = []
    for action, box in zip(moment.actors.actions, moment.actors.boxes, strict=True):
        overlaps = overlap(box, clipped(boxes.plain(scorer.atlas, live, action), size))
        best = overlaps.max(initial=0)
        astray &= overlaps < min(_MISS, 0.6 * best)
        if best > _MISS:
            score = np.where(
                overlaps >= _NEAR_BEST * best, scores[:, action] + overlaps / 10, -np.inf
            )
            placed.append((score.argmax(), action))
    for root, action in placed:
        chosen.append((live[root], action, 1.0))
        others = np.where(
            np.isin(np.arange(scores.shape[1]), moment.actors.actions), -np.inf, scores[root]
        )
        if rivals and others.max() > -1:
            chosen.append((live[root], others.argmax(), -rivals))
    roots, scores = live[astray], scores[astray]
    own = [(scores[:, action], np.full(len(roots), action)) for _, action in placed]
    for hardness, classes in [*own, (scores.max(axis=1), scores.argmax(axis=1))]:
        hardest = (-hardness).argsort(kind="stable")[:4:3]  # the very next is mostly a neighbour
        chosen += [(roots[i], classes[i], -_NEG) for i in hardest if hardness[i] > -1.05]
    # Without some ordinary negatives, each round's weights would overshoot on all the others.
    rng = np.random.default_rng(np.abs(scores[:3]).view(np.uint32).ravel()[:9])
    for i in rng.integers(len(roots), size=_RANDOM) if len(roots) else ():
        chosen.append(
            (roots[i], placed[0][1] if placed and i % 2 else rng.integers(scores.shape[1]), -_NEG)
        )
    return list(dict.fromkeys(chosen))


def _solve(
    filters: Filters, batches: list[Examples], settings: DetectorSettings, rng: np.random.Generator
) -> tuple[Filters, list[Examples]]:
    """The new filters, and the negatives that still support them. Empties `batches`."""
    layout = filters.layout
    classes = np.concatenate([batch.classes for batch in batches])
    costs = np.concatenate([batch.costs for batch in batches])
    features, end = np.empty((len(costs), layout.size), np.float32), len(costs)
    while batches:  # so that the features are never held twice
        rows = batches.pop().features
        features[end - len(rows) : end], end = rows, end - len(rows)
    own, shared = np.zeros_like(filters.weights), np.zeros((1, layout.size), np.float32)
    prior = layout.terms(shared)
    prior.part_costs[..., 1] = prior.subpart_costs[..., 1] = _STIFFNESS / _SPRING
    # Springs are held closer to their start, or each round's would undo the last one's placements.
    units = np.ones((1, layout.size), np.float32)
    layout.terms(units).part_costs[:] = layout.terms(units).subpart_costs[:] = _SPRING
    features *= units
    # C is for a thousand positives, so that one value suits sets of any size.
    scale = settings.cost * (1000 / max((costs > 0).sum(), 1)) ** 0.5
    duals = np.zeros(len(costs), np.float32)
    for _ in range(_PASSES):
        order = rng.permutation(len(costs))
        _descend(
            features,
            classes,
            costs * np.float32(scale),
            order,
            settings.sharing,
            duals,
            own,
            shared[0],
        )
    solved = replace(
        filters, weights=(own + shared) * units * (1 - _DAMP) + _DAMP * filters.weights
    )
    for springs in (solved.terms.part_costs, solved.terms.subpart_costs):
        springs[..., 1].clip(_MIN_STIFFNESS, out=springs[..., 1])
    hard = (costs < 0) & (duals > 0)
    hard &= hard[::-1].cumsum()[::-1] <= _KEEP * (costs > 0).sum() + 100
    return solved, [Examples(features[hard] / units, classes[hard], costs[hard])]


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
    root, classes = rooted.terms.root, np.arange(len(rooted.weights))[:, None]
    inner = root.sum(axis=1)[:, 1:-1, 1:-1, : layout.fine_features].reshape(
        len(root), -1, layout.fine_features
    )
    blocks = (-inner[..., :2].sum(axis=2)).argsort(axis=1, kind="stable")[:, : layout.parts]
    anchors = 2 * np.stack(np.divmod(blocks, ROOT - 2), axis=2) - (ROOT - 2)
    filters = Filters(layout, np.zeros((len(root), layout.size), np.float32), anchors)
    terms = filters.terms
    terms.root[:], terms.bias[:], terms.parts[:] = (
        root,
        rooted.terms.bias,
        inner[classes, blocks] * _START,
    )
    terms.subparts[:] = terms.parts[:, :, None] / SUBPARTS / 2
    terms.part_costs[..., 1] = terms.subpart_costs[..., 1] = _STIFFNESS
    return filters


def class_shapes(scenes: Sequence[Scene], classes: int) -> Doubles:
    """(C, 2): each class's typical width and height, over the longer of the two."""
    actors = [moment.actors for scene in scenes for moment in scene.moments]
    actions = np.concatenate([each.actions for each in actors])
    sizes = np.concatenate([each.boxes[:, 2:] for each in actors])
    sizes /= sizes.max(axis=1, keepdims=True)
    return np.array(
        [sizes[actions == k].mean(axis=0) if k in actions else (0.5, 1) for k in range(classes)]
    )
