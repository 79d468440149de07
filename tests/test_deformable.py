"""The kernels of LASTDPM against plain enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_train.video.grammar import Words, learn_layer
from stream.lastdpm.compositions import MIN_DISTANCE, Composer, Layer
from stream.lastdpm.deformable import PART_REACH, SPAN, SUBPART_REACH, Filters, Layout, Scorer
from stream.lastdpm.distance import transform_2d, transform_3d
from stream.lastdpm.feature_map import Atlas

sides, seeds = st.integers(1, 6), st.integers(0, 1000)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def brute_force(scores, costs, place, reach):
    options = [
        scores[other] - sum(a * d + b * d * d for (a, b), d in zip(costs, shift, strict=True))
        for other in np.ndindex(scores.shape[:-1])
        if np.abs((shift := np.subtract(other, place))[-2:]).max() <= reach
    ]
    return np.max(options, axis=0)


@given(sides, sides, st.integers(0, 6), seeds)
def test_the_2d_transform_equals_brute_force(height, width, reach, seed):
    rng = np.random.default_rng(seed)
    scores, costs = normal(rng, height, width, 32), normal(rng, 2, 2, 32) / 4
    moved = transform_2d(scores, costs, reach, np.array(places := [*np.ndindex(height, width)]))
    for place, best in zip(places, moved, strict=True):
        assert best == pytest.approx(brute_force(scores, costs, place, reach), abs=1e-4)


@given(st.integers(1, 3), sides, sides, st.integers(0, 3), seeds)
def test_the_3d_transform_equals_brute_force(ages, height, width, reach, seed):
    rng = np.random.default_rng(seed)
    scores, costs = normal(rng, ages, height, width, 16), normal(rng, 3, 2, 16) / 4
    places = rng.integers(0, (height, width), (9, 2))
    for place, best in zip(places, transform_3d(list(scores), costs, reach, places), strict=True):
        expected = brute_force(scores, costs, (0, *place), reach)
        assert best == pytest.approx(expected, abs=1e-4)


def random_clip(layout, seed, slices=7, classes=3):
    rng, atlas = np.random.default_rng(seed), Atlas((160, 120), layout.levels)
    anchors = rng.integers(-4, 3, (classes, layout.parts, 2))
    filters = Filters(layout, normal(rng, classes, layout.size) / 4, anchors)
    maps = []
    for _ in range(slices):
        points, codes = rng.uniform(0, (160, 120), (150, 2)), normal(rng, 150, layout.features)
        codes[:, 0] = 1
        maps.append(atlas.blocks(points.astype(np.float32), codes, 1.0))
    return rng, atlas, filters, maps


@pytest.mark.parametrize("parts, subparts", [(0, False), (3, False), (3, True), (7, True)])
def test_the_score_is_weights_times_features(parts, subparts):
    rng, atlas, filters, maps = random_clip(Layout(20, 13, parts, subparts, 3), seed=parts)
    scorer = Scorer(filters, atlas)
    for blocks in maps:
        live = np.flatnonzero(np.isfinite(scorer.push(blocks)[:, 0]))
        placed = scorer.place(rng.choice(live, 25), rng.integers(3, size=25))
        products = (scorer.features(placed) * filters.weights[placed.classes]).sum(axis=1)
        assert placed.scores == pytest.approx(products, abs=1e-3)


def whole_clip_score(volume, filters, time, row, column, level, k):
    """Equation 1 with two-stage inference, written out on the feature map of the whole clip."""
    w, layout = filters.terms, filters.layout
    score = w.bias[k, level]
    for age, i, j in np.ndindex(SPAN, 6, 6):
        block = volume[time - age, row + 2 * i - 6, column + 2 * j - 6, : layout.features]
        score += block @ w.root[k, min(age, 1), i, j] / (SPAN - 1 if age else 1)
    fine = volume[..., : layout.fine_features]

    def cost(weights, shift):
        return sum(a * d + b * d * d for (a, b), d in zip(weights, shift, strict=True))

    for p, (dy, dx) in enumerate(filters.anchors[k]):
        reach, options = range(-PART_REACH, PART_REACH + 1), []
        for shift in product(range(SPAN - 1), reach, reach):
            t, y, x = time - shift[0], row + dy + shift[1], column + dx + shift[2]
            response = fine[t - 1 : t + 1, y, x].mean(axis=0) @ w.parts[k, p]
            options.append((response - cost(w.part_costs[k, p], shift), t, y, x))
        best, t, y, x = max(options)
        score += best + sum(
            max(
                fine[t - m, y + a, x + b] @ w.subparts[k, p, m]
                - cost(w.subpart_costs[k, p, m], (a, b))
                for a, b in product(range(-SUBPART_REACH, SUBPART_REACH + 1), repeat=2)
            )
            for m in range(2)
        )
    return score


def test_rolling_scores_equal_whole_clip_scores():
    rng, atlas, filters, maps = random_clip(Layout(9, 6, 2, True, 3), seed=1, slices=9)
    volume, scorer = np.array([maps[0] * 0] * SPAN + maps), Scorer(filters, atlas)
    for time, blocks in enumerate(maps, SPAN):
        live = np.flatnonzero(np.isfinite(scorer.push(blocks)[:, 0]))
        placed = scorer.place(rng.choice(live, 6), rng.integers(3, size=6))
        expected = [
            whole_clip_score(
                volume, filters, time, atlas.row[r], atlas.column[r], atlas.level[r], k
            )
            for r, k in zip(placed.roots, placed.classes, strict=True)
        ]
        assert placed.scores == pytest.approx(expected, abs=1e-3)


def test_incremental_compositions_equal_trying_every_pair():
    rng = np.random.default_rng(0)
    offset = np.column_stack([rng.uniform(-20, 20, (12, 2)), rng.uniform(0, 2, 12)])
    spread = np.column_stack([rng.uniform(3, 8, (12, 2)), rng.uniform(0.3, 1, 12)])
    layer = Layer(*rng.integers(5, size=(2, 12)), *np.float32([offset, spread])).take(np.arange(12))
    clip = [(rng.integers(5, size=40), rng.uniform(0, 80, (40, 2)).astype("f")) for _ in range(5)]
    composer = Composer(5, [layer])
    for time, (words, points) in enumerate(clip):
        expected = np.zeros((40, 12), bool)
        for n, kind, age in np.ndindex(40, 12, min(time + 1, 3)):
            others, places = clip[time - age]
            apart = np.column_stack([places - points[n], np.full(40, age)])
            near = np.square((apart - layer.offset[kind]) / layer.spread[kind]).sum(axis=1) < 4
            near &= (age > 0) | (np.hypot(*apart.T[:2]) > MIN_DISTANCE)
            partnered = (near & (others == layer.partner[kind])).any()
            expected[n, kind] |= words[n] == layer.centre[kind] and partnered
        assert expected.any() and (composer.push(words, points)[1] == expected).all()


def test_a_planted_pair_of_words_becomes_a_composition():
    """Word 3 always has word 1 sixteen pixels to its right and eight above, a slice earlier."""
    rng, takes = np.random.default_rng(0), []
    for _ in range(20):
        centres, clutter = rng.uniform(30, 600, (2, 15, 2)).astype(np.float32)
        partners = centres + np.float32([16, -8]) + normal(rng, 15, 2)
        others = rng.choice([0, 2, 4], 15)
        slices = [
            (np.append(np.full(15, word), others), np.vstack([points, clutter]))
            for word, points in ((1, partners), (3, centres))
        ]
        takes.append(Words((0,), slices, 0.01))
    layer = learn_layer(takes, 5, [], 1)
    assert (layer.centre[0], layer.partner[0]) == (3, 1)
    assert layer.offset[0] == pytest.approx([16, -8, 1], abs=1)
    assert (layer.spread[0] < [6, 6, 0.5]).all()
