"""Integral histograms of orientation, from which the HOG, HOF or MBH of any patch is read."""

import numpy as np

from stream.core.arrays import Floats
from stream.core.jit import WIDTH, kernel, load, maximum, minimum, spread, store
from stream.lastdpm.flow import CELL, Step

BINS = 8  # HOF has one more, for stillness
HOG, HOF, MBH_X, MBH_Y = range(4)
_COARSE = 16 // CELL


def _wedges() -> Floats:
    """(4, 16): a vector's share of bin k is max(0, min(ax + by, cx + dy)), with no arctangent.

    The two lines vanish on the directions of the neighbouring bins.
    """
    angles = np.arange(BINS) * 2 * np.pi / BINS
    before, after = angles - angles[1], angles + angles[1]
    lines = np.array([-np.sin(before), np.cos(before), np.sin(after), -np.cos(after)])
    return np.pad(lines / np.sin(angles[1]), [(0, 0), (0, WIDTH - BINS)]).astype(np.float32)


_WEDGES = _wedges()


def integral_histograms(step: Step, still: float) -> Floats:
    """(4, rows + 1, columns + 1, 16), summed over cells. Motion under `still` has no direction."""
    rows, columns = (side // CELL for side in step.picture.shape)
    integrals = np.empty((4, rows + 1, columns + 1, WIDTH), np.float32)
    _integrate(*_gradients(step.picture.astype(np.float32)), 0.0, _WEDGES, integrals[HOG])
    _integrate(step.motion[0], step.motion[1], still, _WEDGES, integrals[HOF])
    _integrate(*_gradients(step.motion[0]), 0.0, _WEDGES, integrals[MBH_X])
    _integrate(*_gradients(step.motion[1]), 0.0, _WEDGES, integrals[MBH_Y])
    return integrals


def edge_map(integrals: Floats) -> Floats:
    """(rows, columns, 8): the picture's HOG in cells of 16 pixels."""
    corners = integrals[HOG, ::_COARSE, ::_COARSE, :BINS]
    return np.maximum(np.diff(np.diff(corners, axis=0), axis=1), 0)


@kernel
def _gradients(plane: Floats) -> tuple[Floats, Floats]:
    across, down = np.zeros_like(plane), np.zeros_like(plane)
    for y in range(1, plane.shape[0] - 1):
        above, row, below = plane[y - 1, 1:], plane[y], plane[y + 1, 1:]
        right, to_across, to_down = row[2:], across[y, 1:], down[y, 1:]
        for x in range(len(right)):
            to_across[x], to_down[x] = right[x] - row[x], below[x] - above[x]
    return across, down


@kernel
def _integrate(xs: Floats, ys: Floats, still: float, wedges: Floats, out: Floats) -> None:
    """Vectors xs, ys (h, w) -> out (rows + 1, columns + 1, 16), weighted by their length."""
    side, zero = xs.shape[0] // (out.shape[0] - 1), spread(0)
    a, b = load(wedges, (0, 0)), load(wedges, (1, 0))
    c, d = load(wedges, (2, 0)), load(wedges, (3, 0))
    one_still = np.zeros(WIDTH, np.float32)
    one_still[BINS] = 1
    limit, still_bin = np.float32(still * still), load(one_still, (0,))
    out[0], out[:, 0] = 0, 0
    for row in range(out.shape[0] - 1):
        so_far = zero
        for column in range(out.shape[1] - 1):
            cell = zero
            for i in range(np.uintp(row * side), np.uintp(row * side + side)):
                for j in range(np.uintp(column * side), np.uintp(column * side + side)):
                    x, y = spread(xs[i, j]), spread(ys[i, j])
                    if xs[i, j] * xs[i, j] + ys[i, j] * ys[i, j] < limit:
                        cell = cell + still_bin
                    else:
                        cell = cell + maximum(minimum(a * x + b * y, c * x + d * y), zero)
            so_far = so_far + cell
            store(out, (row + 1, column + 1, 0), so_far + load(out, (row, column + 1, 0)))


@kernel
def add_quadrants(integral: Floats, x: float, y: float, reach: int, sums: Floats) -> None:
    """Add to sums (4, 16) the histograms of the four squares of `reach` cells that meet at x, y."""
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    row, column = int(y / CELL + 0.5), int(x / CELL + 0.5)
    for quadrant in range(4):
        top, left = row + (quadrant // 2 - 1) * reach, column + (quadrant % 2 - 1) * reach
        bottom, right = min(max(top + reach, 0), rows), min(max(left + reach, 0), columns)
        top, left = min(max(top, 0), rows), min(max(left, 0), columns)
        outer = load(integral, (bottom, right, 0)) - load(integral, (bottom, left, 0))
        inner = load(integral, (top, right, 0)) - load(integral, (top, left, 0))
        store(sums, (quadrant, 0), load(sums, (quadrant, 0)) + maximum(outer - inner, spread(0)))
