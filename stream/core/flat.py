"""Many arrays in one vector, which is how an optimiser wants them."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from stream.core.arrays import Floats


def views(vectors: Floats, shapes: Sequence[tuple[int, ...]]) -> list[Floats]:
    """Consecutive parts of the last axis in the given shapes, sharing its memory."""
    parts = np.split(vectors, list(accumulate(map(math.prod, shapes[:-1]))), axis=-1)
    rows = vectors.shape[:-1]
    return [part.reshape(rows + shape) for part, shape in zip(parts, shapes, strict=True)]
