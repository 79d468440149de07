"""The detector, which finds bodies, and the landmark network, which finds one body's joints.

They talk of a body by its axis (2, 2): the point between the hips, and a point over the head on
the circle around that which holds the whole body. All places are in the picture's pixels.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Bytes, Doubles, Flags, Floats
from stream.sources.blazepose.runtime import Network
from stream.sources.blazepose.weights import DETECTOR, LANDMARKS, read_weights

_DETECTOR_SIDE, _LANDMARK_SIDE, _HEATMAP_SIDE = 224, 256, 64
_MARGIN = 1.25  # of the landmark network's square around a body's circle
_WORTH_A_LOOK = -0.8  # a logit, and a low one, since the landmark network has the last word
_AXIS = [33, 34]
_NOSE, _EARS = 0, [7, 8]
_LIMBS = [11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28]  # in the order of JOINTS
_NEAR = np.arange(-3, 4)


def _cell_centres(cells: int, each: int) -> Doubles:
    rows, columns = np.divmod(np.arange(cells * cells).repeat(each), cells)
    return np.asarray((np.column_stack((columns, rows)) + 0.5) / cells)


_ANCHORS = np.concatenate([_cell_centres(28, 2), _cell_centres(14, 2), _cell_centres(7, 6)])


class Body(NamedTuple):
    """`points` (13, 2) are the head and the limbs' joints, each with a `visibility` (13,).

    `presence` is the chance that anyone is there. The `heat` (13,) at each point says more about
    whether the pose fits them: it is low on a figure that the network has dreamt up.
    """

    points: Doubles
    visibility: Doubles
    heat: Doubles
    axis: Doubles
    presence: float

    @property
    def seen(self) -> Flags:
        return np.isfinite(self.points[:, 0])


def radius(axis: Doubles) -> float:
    return float(np.hypot(*(axis[1] - axis[0])))


class Detector:
    def __init__(self) -> None:
        self._network = Network(read_weights(DETECTOR), ("Identity", "Identity_1"), black=-1)

    def __call__(self, image: Bytes, x: float, y: float, side: float) -> list[Doubles]:
        """The axes of the bodies in a square of the picture, the surest first."""
        rows, logits = self._network(image, np.array([(side, 0, x), (0, side, y)], float))
        hits = np.flatnonzero(logits[:, 0] > _WORTH_A_LOOK)
        hits = hits[np.argsort(-logits[hits, 0], kind="stable")]
        pairs, scores = rows[hits].reshape(-1, 6, 2) / _DETECTOR_SIDE, _sigmoid(logits[hits, 0])
        faces, widths = pairs[:, 0] + _ANCHORS[hits], pairs[:, 1, 0]
        axes = (pairs[:, 2:4] + _ANCHORS[hits, None]) * side + (x, y)

        found, left = [], np.ones(len(hits), bool)
        for best in range(len(hits)):
            if left[best]:
                same = left & (np.hypot(*(faces - faces[best]).T) <= abs(widths[best]) / 2)
                found.append(np.average(axes[same], axis=0, weights=scores[same]))
                left &= ~same
        return found


class Landmarks:
    def __init__(self) -> None:
        outputs = "Identity", "Identity_1", "Identity_3"
        self._network = Network(read_weights(LANDMARKS), outputs, black=0)

    def __call__(self, image: Bytes, axis: Doubles) -> Body:
        """The body on or near `axis`."""
        down = (axis[0] - axis[1]) * 2 * _MARGIN
        right = np.array([down[1], -down[0]])
        square = np.column_stack((right, down, axis[0] - (right + down) / 2))
        rows, presence, heatmaps = self._network(image, square)
        rows = rows.reshape(-1, 5)
        points, heat = _refined(rows[:, :2] / _LANDMARK_SIDE, heatmaps)
        points = points @ square[:, :2].T + square[:, 2]
        visibility = _sigmoid(rows[:, 3:].min(axis=1))  # not covered, and not out of the square
        return Body(
            np.vstack((points[_EARS].mean(axis=0), points[_LIMBS])),
            np.append(visibility[_EARS].max(), visibility[_LIMBS]),
            heat[[_NOSE, *_LIMBS]],
            points[_AXIS],
            float(presence[0]),
        )


def _refined(points: Doubles, heatmaps: Floats) -> tuple[Doubles, Doubles]:
    """`points` (39, 2), in 0..1, moved to the centre of the heat (64, 64, 39) nearby; its peaks."""
    cells = (points * _HEATMAP_SIDE).astype(int)[..., None] + _NEAR
    inside = (cells >= 0) & (cells < _HEATMAP_SIDE)
    x, y = cells.clip(0, _HEATMAP_SIDE - 1).transpose(1, 0, 2)
    heat = _sigmoid(heatmaps[y[:, :, None], x[:, None], np.arange(len(points))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None]
    profiles = np.stack((heat.sum(axis=1), heat.sum(axis=2)), axis=1)
    centres = (profiles * cells).sum(axis=2) / (profiles.sum(axis=2) + 1e-9) / _HEATMAP_SIDE
    # MediaPipe switches at a heat of 0.5, which makes a doubtful joint hop to and fro.
    peaks = heat.max(axis=(1, 2))
    return points + np.interp(peaks, (0.3, 0.7), (0, 1))[:, None] * (centres - points), peaks


def _sigmoid(logits: Floats) -> Doubles:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2, dtype=np.float64))
