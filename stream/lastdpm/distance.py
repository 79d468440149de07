"""Generalised distance transforms: the best score nearby, less the cost of moving there.

    D(p) = max over d within reach of  S(p + d) - sum over axes of (a d + b d²)

The cost separates, so a transform is one pass an axis. Reaches are a few cells, at which trying
every shift on sixteen filters at once is quicker than tracing each one's lower envelope.
"""

import math
from collections.abc import Sequence

import numpy as np

from stream.core.arrays import Floats
from stream.core.jit import WIDTH, kernel, load, maximum, spread, store


def transform_2d(scores: Floats, costs: Floats, reach: int) -> Floats:
    """scores (Y, X, V) and costs (2, 2, V), by axis and then a, b -> (Y, X, V).

    V is a whole number of vectors, and each of its filters has costs of its own.
    """
    for axis in range(2):
        shape = math.prod(scores.shape[:axis]), scores.shape[axis], -1, scores.shape[-1]
        scores = _along(scores.reshape(shape), costs[axis], reach).reshape(scores.shape)
    return scores


def transform_3d(scores: Sequence[Floats], costs: Floats, reach: int) -> Floats:
    """scores, T of (Y, X, V) and newest first, and costs (3, 2, V) -> (Y, X, V) at the newest."""
    best = scores[0].copy()
    for age, older in enumerate(scores[1:], 1):
        _keep_better(best, older, age * costs[0, 0] + age**2 * costs[0, 1])
    return transform_2d(best, costs[1:], reach)


@kernel
def _keep_better(best: Floats, other: Floats, cost: Floats) -> None:
    for y in range(best.shape[0]):
        for x in range(best.shape[1]):
            for v in range(0, best.shape[2], WIDTH):
                moved = load(other, (y, x, v)) - load(cost, (v,))
                store(best, (y, x, v), maximum(load(best, (y, x, v)), moved))


@kernel
def _along(scores: Floats, costs: Floats, reach: int) -> Floats:
    """One pass along axis 1 of scores (outer, length, inner, V)."""
    out = np.empty_like(scores)
    outer, length, inner, filters = scores.shape
    for o in range(outer):
        for p in range(length):
            for i in range(inner):
                for v in range(0, filters, WIDTH):
                    a, b, best = load(costs, (0, v)), load(costs, (1, v)), spread(-np.inf)
                    for d in range(max(-reach, -p), min(reach, length - 1 - p) + 1):
                        cost = (a + b * spread(d)) * spread(d)
                        best = maximum(best, load(scores, (o, p + d, i, v)) - cost)
                    store(out, (o, p, i, v), best)
    return out
