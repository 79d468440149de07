"""What the whole picture looks like, still or not. It helps to name a clip's activity."""

from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Floats
from stream.lastdpm.coding import Mixture, scaled
from stream.lastdpm.histograms import BINS

PATCH_SIZE = 4 * BINS
_PLAIN = 1024.0  # a grey level for each pixel: a patch with less gradient than this is mostly blank
_WEIGHT = 0.35  # against 1 for the motion; with more, the place decides and not what is done there


def patches(edges: Floats) -> Floats:
    """(rows, columns, 8) -> (N, 32): the HOG of every two by two cells, as roots of shares."""
    cells = edges[:-1, :-1], edges[:-1, 1:], edges[1:, :-1], edges[1:, 1:]
    sums = np.concatenate(cells, axis=2).reshape(-1, PATCH_SIZE)
    return np.asarray(np.sqrt(sums / (sums.sum(axis=1, keepdims=True) + _PLAIN)))


class Scenery(NamedTuple):
    basis: Floats  # (32, 32): the patches' principal axes
    mixture: Mixture  # of one channel

    @classmethod
    def none(cls) -> Self:
        return cls(np.eye(PATCH_SIZE, dtype=np.float32), Mixture.none(1, PATCH_SIZE))

    @property
    def vector_size(self) -> int:
        return 2 * self.mixture.means.size

    def statistics(self, edges: Floats) -> Floats:
        return self.mixture.statistics((patches(edges) @ self.basis)[:, None])

    def beside(self, motion: Floats, statistics: Floats) -> Floats:
        """What the activity classifier takes: the vector of a clip's bag, and then its scenery."""
        return np.append(motion, scaled(self.mixture.fisher_vectors(statistics)[0], _WEIGHT))
