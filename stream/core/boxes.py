"""Boxes, as x, y, w, h along an array's last axis."""

import numpy as np
from numpy.typing import ArrayLike

from stream.core.arrays import Doubles


def overlap(a: ArrayLike, b: ArrayLike) -> Doubles:
    """Intersection over union of boxes (..., 4), which broadcast. An empty box overlaps nothing."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    union = a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared
    return np.asarray(shared / np.where(shared > 0, union, 1))
