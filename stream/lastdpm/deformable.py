"""LASTDPM's score (equation 1) and its two-stage inference (section 4.2), rolling over slices.

A root spans the last `SPAN` slices, with one filter for the newest and one for those before it.
A part is a block that lasts `SUBPARTS` slices, and moves in space and time within the root.
A subpart is one slice of a part, and moves in space around it.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.core.flat import views
from stream.core.jit import WIDTH, aligned, kernel, load, padded, spread, store
from stream.lastdpm.distance import transform_2d, transform_3d
from stream.lastdpm.feature_map import ROOT, Atlas

SPAN, SUBPARTS = 4, 2
PART_REACH, SUBPART_REACH = 2, 1  # half blocks
MAX_ANCHOR = 4  # half blocks from the root's centre to a part's corner
_AGES = SPAN - SUBPARTS + 1
_PART_SIDE = 2 * PART_REACH + 1
_PART_SHIFTS = np.mgrid[:_AGES, :_PART_SIDE, :_PART_SIDE].reshape(3, -1).T
_PART_SHIFTS[:, 1:] -= PART_REACH
_SUBPART_SIDE = 2 * SUBPART_REACH + 1
_SUBPART_SHIFTS = np.mgrid[:_SUBPART_SIDE, :_SUBPART_SIDE].reshape(2, -1).T - SUBPART_REACH
_MIN_FILL = 0.4  # summed saturation of a root's inner blocks, under which it is not scored


class Terms(NamedTuple):
    """The weights w, or the features Φ, of equation 1. Each has one row a class or an example."""

    root: Floats  # (n, 2, 6, 6, F)
    parts: Floats  # (n, P, fine F)
    subparts: Floats  # (n, P, M, fine F)
    part_costs: Floats  # (n, P, 3, 2): for t, y and x, on d and d²
    subpart_costs: Floats  # (n, P, M, 2, 2): for y and x
    bias: Floats  # (n, levels)


@dataclass(frozen=True, slots=True)
class Layout:
    features: int
    fine_features: int  # the first ones, which leave out the class-specific layer
    parts: int
    subparts: bool
    levels: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        p, m, fine = self.parts, SUBPARTS * self.subparts, self.fine_features
        root = 2, ROOT, ROOT, self.features
        return [root, (p, fine), (p, m, fine), (p, 3, 2), (p, m, 2, 2), (self.levels,)]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def terms(self, rows: Floats) -> Terms:
        """Views of rows (n, size)."""
        return Terms._make(views(rows, self.shapes))


@dataclass(frozen=True, eq=False)
class Filters:
    """`weights` is (C, layout.size). `anchors` (C, P, 2) is each part's row and column."""

    layout: Layout
    weights: Floats
    anchors: Ints

    @cached_property
    def terms(self) -> Terms:
        return self.layout.terms(self.weights)

    @cached_property
    def sites(self) -> Ints:
        """The distinct anchors."""
        return np.unique(self.anchors.reshape(-1, 2), axis=0)

    @cached_property
    def lanes(self) -> tuple[Floats, Floats, Floats]:
        """The root filters, the part filters and their costs, with classes along the vectors."""
        root, parts, costs = self.terms.root, self.terms.parts, self.terms.part_costs
        parts, costs = (each.reshape(-1, *each.shape[2:]) for each in (parts, costs))
        return _in_lanes(root), _in_lanes(parts), _in_lanes(costs)


class Placement(NamedTuple):
    """The latent variables z of n hypotheses, and their scores."""

    roots: Ints  # (n,): places in the atlas
    classes: Ints  # (n,)
    parts: Ints  # (n, P, 3): shifts from the anchors, in age, row and column
    subparts: Ints  # (n, P, M, 2): shifts from their parts
    scores: Floats  # (n,)


class Scorer:
    """A ring of slices. Each new one is filtered once, and then scores the span that it ends."""

    def __init__(self, filters: Filters, atlas: Atlas) -> None:
        self.filters, self.atlas = filters, atlas
        self._blocks = deque[Floats](maxlen=SPAN)  # newest first, as are the others
        self._earlier = deque[Floats](maxlen=SPAN - 1)
        self._parts = deque[Floats](maxlen=_AGES)
        self._first_stage = np.zeros((0, 0), np.float32)

    def push(self, blocks: Floats) -> Floats:
        """Stage one: (R, C), for root and parts. Roots where nothing moves now score -inf."""
        filters, atlas = self.filters, self.atlas
        root, parts, costs = filters.lanes
        if not self._blocks:  # before the shot, nothing moved
            self._blocks.extend([np.zeros_like(blocks)] * SPAN)
            self._parts.extend([np.zeros((*atlas.shape, parts.shape[1]), np.float32)] * _AGES)
        self._blocks.appendleft(blocks)
        responses, fill = _root_responses(blocks, atlas.row, atlas.column, root)
        scores = responses[0] + sum(self._earlier) / np.float32(SPAN - 1)
        self._earlier.appendleft(responses[1])
        scores = scores[:, : len(filters.weights)] + filters.terms.bias.T[atlas.level]
        if filters.layout.parts:
            self._parts.appendleft(_part_responses(blocks, self._blocks[1], parts))
            live = np.flatnonzero(fill >= _MIN_FILL)
            rows, columns = atlas.row[live], atlas.column[live]
            wanted = np.zeros(atlas.shape, np.bool_)
            wanted[rows[:, None] + filters.sites[:, 0], columns[:, None] + filters.sites[:, 1]] = 1
            moved = transform_3d(self._parts, costs, PART_REACH, np.argwhere(wanted))
            slots = wanted.cumsum().reshape(atlas.shape) - 1
            scores[live] = _add_parts(moved, slots, rows, columns, filters.anchors, scores[live])
        scores[fill < _MIN_FILL] = -np.inf
        self._first_stage = scores
        return np.asarray(scores)

    def place(self, roots: Ints, classes: Ints) -> Placement:
        """Stage two: find the parts of these hypotheses, then move their subparts around them."""
        terms, count = self.filters.terms, self.filters.layout.parts
        at = self._anchored(roots, classes)[:, :, None] + _PART_SHIFTS
        lane = classes[:, None, None] * count + np.arange(count)[:, None]
        stiffness = terms.part_costs[classes].reshape(-1, 6)
        costs = _deformation(_PART_SHIFTS).reshape(-1, 6) @ stiffness.T
        options = _look_up(self._parts, at, lane) - costs.T.reshape(at.shape[:3])
        parts, scores = _PART_SHIFTS[options.argmax(axis=2)], self._first_stage[roots, classes]
        subparts = np.zeros((*terms.subparts[classes].shape[:3], 2), np.intp)
        if subparts.size:
            around = self._slices_of(roots, classes, parts)[..., None, :]
            blocks = self._fine(around + np.pad(_SUBPART_SHIFTS, [(0, 0), (1, 0)]))
            nearby = (blocks @ terms.subparts[classes][..., None]).reshape(-1, len(_SUBPART_SHIFTS))
            springs = terms.subpart_costs[classes].reshape(-1, 2, 2)
            patches = _in_lanes(nearby).reshape(_SUBPART_SIDE, _SUBPART_SIDE, -1)
            middle = np.full((1, 2), SUBPART_REACH)
            (best,) = transform_2d(patches, _in_lanes(springs), SUBPART_REACH, middle)
            scores = scores + best[: len(nearby)].reshape(len(roots), -1).sum(axis=1)
            nearby -= springs.reshape(-1, 4) @ _deformation(_SUBPART_SHIFTS).reshape(-1, 4).T
            subparts = _SUBPART_SHIFTS[nearby.argmax(axis=1)].reshape(subparts.shape)
        return Placement(roots, classes, parts, subparts, scores)

    def features(self, placed: Placement) -> Floats:
        """Φ (n, layout.size), whose product with a class's weights is the placement's score."""
        layout, roots = self.filters.layout, placed.roots
        rows = np.zeros((len(roots), layout.size), np.float32)
        terms = layout.terms(rows)
        for age in range(SPAN):
            share = 1 / (SPAN - 1) if age else 1
            terms.root[:, min(age, 1)] += share * self.window(roots, age)[..., : layout.features]
        slices = self._slices_of(roots, placed.classes, placed.parts)
        terms.parts[:] = self._fine(slices).mean(axis=2)
        terms.part_costs[:] = -_deformation(placed.parts)
        if placed.subparts.size:
            slices[..., 1:] += placed.subparts
            terms.subparts[:] = self._fine(slices)
            terms.subpart_costs[:] = -_deformation(placed.subparts)
        terms.bias[np.arange(len(roots)), self.atlas.level[roots]] = 1
        return rows

    def window(self, roots: Ints, age: int = 0) -> Floats:
        """(n, 6, 6, F): the blocks under these roots."""
        offsets = np.arange(-ROOT, ROOT, 2)
        rows, columns = self.atlas.row[roots, None, None], self.atlas.column[roots, None, None]
        return np.asarray(self._blocks[age][rows + offsets[:, None], columns + offsets])

    def _anchored(self, roots: Ints, classes: Ints) -> Ints:
        """(n, P, 3): the age, row and column of each part at rest."""
        at = np.zeros((len(roots), self.filters.layout.parts, 3), np.intp)
        at[..., 1] = self.atlas.row[roots, None]
        at[..., 2] = self.atlas.column[roots, None]
        at[..., 1:] += self.filters.anchors[classes]
        return at

    def _slices_of(self, roots: Ints, classes: Ints, parts: Ints) -> Ints:
        """(n, P, M, 3): where each slice of each part lies."""
        older = np.outer(np.arange(SUBPARTS), [1, 0, 0])
        return np.asarray((self._anchored(roots, classes) + parts)[:, :, None] + older)

    def _fine(self, at: Ints) -> Floats:
        found = np.empty((*at.shape[:-1], self.filters.layout.fine_features), np.float32)
        for age, blocks in enumerate(self._blocks):
            here = at[..., 0] == age
            found[here] = blocks[at[..., 1][here], at[..., 2][here], : found.shape[-1]]
        return found


def _look_up(ring: deque[Floats], at: Ints, lane: Ints) -> Floats:
    """(n, P, shifts), where the shifts of one age lie together."""
    each_age = zip(ring, np.split(at, _AGES, axis=2), strict=True)
    return np.concatenate([part[a[..., 1], a[..., 2], lane] for part, a in each_age], axis=2)


def _deformation(shifts: Ints) -> Floats:
    return np.stack([shifts, shifts * shifts], axis=-1).astype(np.float32)


def _in_lanes(rows: Floats) -> Floats:
    """(n, ...) -> (..., n in whole vectors)"""
    lanes = np.zeros((*rows.shape[1:], padded(len(rows))), np.float32)
    lanes[..., : len(rows)] = np.moveaxis(rows, 0, -1)
    return aligned(lanes)


@kernel
def _root_responses(
    blocks: Floats, rows: Ints, columns: Ints, root: Floats
) -> tuple[Floats, Floats]:
    """F0 · φ(H, p0) for root (2, 6, 6, F, C) at R places: (2, R, C), and how full each is (R,)."""
    responses = np.zeros((2, len(rows), root.shape[4]), np.float32)
    fill, zero = np.zeros(len(rows), np.float32), spread(0)
    for i in range(ROOT):  # outermost, so that one block's weights stay in the cache
        for j in range(ROOT):
            inner = 0 < i < ROOT - 1 and 0 < j < ROOT - 1
            for place in range(len(rows)):
                r, c = np.uintp(rows[place] + 2 * i - ROOT), np.uintp(columns[place] + 2 * j - ROOT)
                if blocks[r, c, 0] > 0:
                    fill[place] += inner * blocks[r, c, 0]
                    for v in range(0, root.shape[4], WIDTH):
                        now, before = zero, zero
                        for f in range(np.uintp(root.shape[3])):
                            now = now + spread(blocks[r, c, f]) * load(root, (0, i, j, f, v))
                            before = before + spread(blocks[r, c, f]) * load(root, (1, i, j, f, v))
                        store(responses, (0, place, v), load(responses, (0, place, v)) + now)
                        store(responses, (1, place, v), load(responses, (1, place, v)) + before)
    return responses, fill


@kernel
def _part_responses(newest: Floats, previous: Floats, parts: Floats) -> Floats:
    """Fi · φ(H, pi) for parts (fine F, C x P) on the mean of two slices: (rows, columns, C x P)."""
    responses = np.zeros((*newest.shape[:2], parts.shape[1]), np.float32)
    mean = np.empty(len(parts), np.float32)
    for r in range(newest.shape[0]):
        for c in range(newest.shape[1]):
            if newest[r, c, 0] + previous[r, c, 0] > 0:
                for f in range(len(mean)):
                    mean[f] = (newest[r, c, f] + previous[r, c, f]) / SUBPARTS
                for v in range(0, parts.shape[1], WIDTH):
                    total = spread(0)
                    for f in range(len(mean)):
                        total = total + spread(mean[f]) * load(parts, (f, v))
                    store(responses, (r, c, v), total)
    return responses


@kernel
def _add_parts(
    moved: Floats, slots: Ints, rows: Ints, columns: Ints, anchors: Ints, scores: Floats
) -> Floats:
    """Add to scores (R, C) each part's transformed response, moved[slots[anchor]]."""
    classes, parts = anchors.shape[:2]
    for place in range(len(rows)):
        for k in range(classes):
            for p in range(parts):
                r, c = rows[place] + anchors[k, p, 0], columns[place] + anchors[k, p, 1]
                scores[place, k] += moved[np.uintp(slots[np.uintp(r), np.uintp(c)]), k * parts + p]
    return scores
