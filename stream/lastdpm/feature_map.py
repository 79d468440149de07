"""The feature map H (section 4.1) of one slice, at every scale, in one array.

A block is a quarter of an actor's longer side, and holds the sum of its trajectories' codes.
Blocks overlap by half. Parts can sit on any of them, which is the fine map; the root uses every
second one, which is the coarse map. Scales lie one below the other, with empty margins.
"""

from functools import lru_cache

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.core.jit import WIDTH, kernel, load, padded, spread, store

ROOT = 6  # blocks a side: the actor's four, and one of context all round
MARGIN = 8  # half blocks; nothing that belongs to a root reaches further from its centre
_LARGEST = 0.95  # the side of the largest actor, over the root of the picture's area
_SPARSE = 0.006  # trajectories a pixel at which a block is half saturated


class Atlas:
    """Where each scale of a picture lies in the map, and the R places for a root's centre."""

    def __init__(self, size: tuple[int, int], levels: int) -> None:
        sides = _LARGEST * (size[0] * size[1]) ** 0.5 / 2 ** (np.arange(levels) / 2)
        self._cells = (sides / 8).astype(np.float32)  # pixels in half a block
        counts = 2 * np.ceil(np.divide.outer(size, sides / 4)).astype(np.intp)  # (2, levels)
        bounds = np.cumsum([MARGIN, *(counts[1] + MARGIN)])
        self._tops, self.shape = bounds[:-1], (int(bounds[-1]), int(counts[0, -1]) + 2 * MARGIN)
        places = [
            (level, row, column)
            for level in range(levels)
            for row in range(0, counts[1, level] + 1, 2)
            for column in range(0, counts[0, level] + 1, 2)
        ]
        self.level, rows, columns = np.array(places).T
        self.row, self.column = rows + self._tops[self.level], columns + MARGIN
        self.side = sides[self.level]
        self.centre = np.stack([columns, rows], axis=1) * self.side[:, None] / 8

    def blocks(self, points: Floats, codes: Floats, share: float) -> Floats:
        """(rows, columns, F in whole vectors). A block's index is that of its top left quarter."""
        blocks = np.zeros((*self.shape, padded(codes.shape[1])), np.float32)
        wide = np.zeros((len(codes), blocks.shape[2]), np.float32)
        wide[:, : codes.shape[1]] = codes
        _pool(points, wide, self._cells, self._tops, share * _SPARSE, blocks)
        return blocks


atlas = lru_cache(8)(Atlas)


@kernel
def _pool(
    points: Floats, codes: Floats, cells: Floats, tops: Ints, sparse: float, blocks: Floats
) -> None:
    """Sum codes (N, F) into blocks, then divide by their count (code 0) and a share of the area."""
    for level in range(len(cells)):
        bottom = tops[level + 1] - 1 if level + 1 < len(cells) else len(blocks)
        for n in range(len(points)):
            row = tops[level] + int(points[n, 1] / cells[level])
            column = MARGIN + int(points[n, 0] / cells[level])
            for f in range(0, codes.shape[1], WIDTH):
                for r in range(row - 1, row + 1):
                    for c in range(column - 1, column + 1):
                        store(blocks, (r, c, f), load(blocks, (r, c, f)) + load(codes, (n, f)))
        floor = 1 + sparse * (2 * cells[level]) ** 2
        for r in range(tops[level] - 1, bottom):
            for c in range(blocks.shape[1]):
                if blocks[r, c, 0] > 0:
                    factor = spread(1 / (blocks[r, c, 0] + floor))
                    for f in range(0, codes.shape[1], WIDTH):
                        store(blocks, (r, c, f), load(blocks, (r, c, f)) * factor)
