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
from offline_train.video.mining import Examples, mine, most_examples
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
_SPARE_NEGATIVES = 100  # that are kept for the next round, beyond two for each positive


class _Pool:
    """The examples of a round, in one array that every round reuses.

    Only the rows that are written take memory.
    """

    def __init__(self, layout: Layout, most_mined: int) -> None:
        # Springs are held near their start, or each round's would undo the last one's placements.
        self.units = np.ones((1, layout.size), np.float32)
        terms = layout.terms(self.units)
        terms.part_costs[:] = terms.subpart_costs[:] = _SPRING_SCALE
        room = 2 * most_mined + _SPARE_NEGATIVES
        features = np.empty((room, layout.size), np.float32)
        self._room = Examples(features, np.empty(room, np.intp), np.empty(room, np.float32))
        self._count = 0

    @property
    def examples(self) -> Examples:
        return Examples._make(field[: self._count] for field in self._room)

    def add(self, batch: Examples) -> None:
        rows = slice(self._count, self._count + len(batch.costs))
        np.multiply(batch.features, self.units, out=self._room.features[rows])
        self._room.classes[rows], self._room.costs[rows] = batch.classes, batch.costs
        self._count = rows.stop

    def keep(self, rows: Ints) -> None:
        for place, row in enumerate(np.sort(rows).tolist()):
            for field in self._room:
                field[place] = field[row]
        self._count = len(rows)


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
        pool = _Pool(filters.layout, sum(map(most_examples, scenes)))
        for _ in range(rounds):
            jobs = [
                partial(mine, filters, boxes, settings.rivals, scene, int(rng.integers(1 << 31)))
                for scene in scenes
            ]
            for batch in each(call, jobs, tick, 1 / sum(stages)):
                pool.add(batch)
            filters = _solve(filters, pool, settings, rng)
    return filters


def _solve(
    filters: Filters, pool: _Pool, settings: DetectorSettings, rng: np.random.Generator
) -> Filters:
    """The new filters. Leaves in the pool only the negatives that support them."""
    layout, units, (features, classes, costs) = filters.layout, pool.units, pool.examples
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
    pool.keep(rng.permutation(hard)[: 2 * positives + _SPARE_NEGATIVES])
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
