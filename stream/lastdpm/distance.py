"""Generalised distance transforms: the best score nearby, less the cost of moving there.

    D(p) = max over d within reach of  S(p + d) - sum over axes of (a d + b d²)

Reaches are a few cells, and D is wanted at few places. So trying every shift there, on sixteen
filters at once, is quicker than tracing each filter's lower envelope over the whole map.
"""

from collections.abc import Sequence

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.core.jit import WIDTH, kernel, load, maximum, spread, store


def transform_2d(scores: Floats, costs: Floats, reach: int, places: Ints) -> Floats:
    """scores (Y, X, V) and costs (2, 2, V), by axis and then a, b -> (n, V) at places (n, 2).

    V is a whole number of vectors, and each of its filters has costs of its own.
    """
    return transform_3d([scores], np.concatenate([np.zeros_like(costs[:1]), costs]), reach, places)


def transform_3d(scores: Sequence[Floats], costs: Floats, reach: int, places: Ints) -> Floats:
    """scores, T of (Y, X, V) and newest first, and costs (3, 2, V) -> (n, V) at the newest."""
    best = np.full((len(places), costs.shape[2]), -np.inf, np.float32)
    places = np.ascontiguousarray(places)
    for age, older in enumerate(scores):
        _keep_better(best, older, age * costs[0, 0] + age**2 * costs[0, 1], costs, reach, places)
    return best


@kernel
def _keep_better(
    best: Floats, scores: Floats, ageing: Floats, costs: Floats, reach: int, places: Ints
) -> None:
    """Raise best (n, V) to the transform in space of scores (Y, X, V) less ageing (V,)."""
    rows, columns, filters = scores.shape
    for n in range(len(places)):
        y, x = places[n, 0], places[n, 1]
        for v in range(0, filters, WIDTH):
            found, late = load(best, (n, v)), load(ageing, (v,))
            a_y, b_y = load(costs, (1, 0, v)), load(costs, (1, 1, v))
            a_x, b_x = load(costs, (2, 0, v)), load(costs, (2, 1, v))
            for dx in range(max(-reach, -x), min(reach, columns - 1 - x) + 1):
                along = spread(-np.inf)
                for dy in range(max(-reach, -y), min(reach, rows - 1 - y) + 1):
                    cost = (a_y + b_y * spread(dy)) * spread(dy)
                    along = maximum(along, load(scores, (y + dy, x + dx, v)) - late - cost)
                found = maximum(found, along - (a_x + b_x * spread(dx)) * spread(dx))
            store(best, (n, v), found)
