"""Many arrays in one vector, which is how an optimiser wants them."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from stream.core.arrays import Floats


def views(vector: Floats, shapes: Sequence[tuple[int, ...]]) -> list[Floats]:
    """Consecutive parts of `vector` in the given shapes, sharing its memory."""
    parts = np.split(vector, list(accumulate(map(math.prod, shapes[:-1]))))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
