"""What action an actor's bag shows, and how familiar it looks."""

from functools import cache
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats

SKETCH = 4096


class Judge(NamedTuple):
    """A linear classifier favours some class for anything; only the known is near a prototype."""

    weights: Floats  # (C, vector size)
    prototypes: Floats  # (C, n, SKETCH), of length 1

    def __call__(self, vector: Floats) -> tuple[Floats, Floats]:
        """For each class, the margin, and the cosine to the nearest prototype."""
        cosines = self.prototypes.reshape(-1, SKETCH) @ sketch(vector)
        return self.weights @ vector, cosines.reshape(len(self.weights), -1).max(axis=1)


def sketch(vectors: Floats) -> Floats:
    """(..., size) -> (..., SKETCH), with nearly the same products (a count sketch)."""
    signs = _signs(vectors.shape[-1])
    folded = np.zeros((*vectors.shape[:-1], SKETCH), np.float32)
    for start in range(0, len(signs), SKETCH):
        part = vectors[..., start : start + SKETCH] * signs[start : start + SKETCH]
        folded[..., : part.shape[-1]] += part
    return folded


@cache
def _signs(size: int) -> Floats:
    """By a fixed hash, since stored prototypes must outlive any library's random numbers."""
    mixed = np.arange(size, dtype=np.uint64) ** np.uint64(3) * np.uint64(0x9E3779B97F4A7C15)
    return np.where(mixed >> np.uint64(63), -1, 1).astype(np.float32)
