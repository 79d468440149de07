"""From joints in a picture to joints in metres, through a depth camera beside the colour one.

Aligning a whole depth map costs nearly as much as finding the joints. Only the few places that are
read are looked up here, as if they lay at the depth of the person's trunk. A hand half a metre
nearer is then looked for a quarter of the cameras' spacing aside, at 2 m: well within its patch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.core.arrays import Doubles

_TRUNK = [4, 7, 10, 13]  # shoulders and hips
_PATCH = 0.05  # metres around a joint, enough to reach back onto a limb that it just misses
_USUAL = 2.5  # metres to a person, as a first guess
_SURFACE = 0.06  # readings within this of each other are of one surface
_UPRIGHT, _LEANING = 0.2, 0.6  # how far a shoulder, a hip or the head is off the trunk's depth
_OFFSETS = np.array([(x, y) for x in range(-4, 5) for y in range(-4, 5) if x * x + y * y <= 17]) / 4
_ZOOMS = np.reshape((1, 2.5), (2, 1, 1, 1))
_CLOSENESS = np.exp(-2 * (_OFFSETS**2).sum(axis=1))

# For each of JOINTS, in metres: how far it lies under the skin, and at most from the one before.
_INSETS = (0.09, 0.05, 0.1, 0.1, *(0.05, 0.04, 0.025) * 2, *(0.08, 0.05, 0.035) * 2)
_BONES = (0, 0, 0, 0, *(0, 0.42, 0.38) * 2, *(0, 0.55, 0.55) * 2)


class DepthMap(NamedTuple):
    """`values` (height, width) times `scale` are metres from the depth camera; 0 is no reading.

    `focal` and `centre` are the colour camera's. `projection` (3, 4) takes a point (x, y, z, 1) in
    front of that to (column, row, 1) in `values`, times its depth there. Both lenses are pinholes.
    """

    values: NDArray[np.uint16]
    scale: float
    focal: tuple[float, float]
    centre: tuple[float, float]
    projection: Doubles

    def mirrored(self, width: int) -> "DepthMap":
        """For a colour picture of this width that has been flipped."""
        x, y = self.centre
        return self._replace(centre=(width - 1 - x, y), projection=self.projection * (-1, 1, 1, 1))

    def lift(self, pixels: Doubles) -> Doubles:
        """(16, 2) -> (16, 3). A joint is missing if no reading near it can be of this body."""
        trunk, depths = self._trunk_depth(pixels), np.full(len(pixels), np.nan)
        offsets = _OFFSETS * self.focal * _PATCH / trunk
        near, wide = self._read(pixels[:, None] + offsets * _ZOOMS, trunk)
        anchor, slack = trunk, 0.0  # the last depth found along this limb, and the reach from it
        for joint, bone in enumerate(_BONES):
            if bone:
                slack += bone
                depth = _front_surface(near[joint], anchor, slack)
            else:  # dark clothes leave large holes, but the trunk is broad
                anchor, slack = trunk, _UPRIGHT
                depth = _front_surface(near[joint], trunk, _LEANING)
                depth = depth or _front_surface(wide[joint], trunk, _UPRIGHT)
            if depth:
                anchor, slack, depths[joint] = depth, 0.0, depth + _INSETS[joint]
        across: Doubles = (pixels - self.centre) / self.focal * depths[:, None]
        return np.column_stack((across, depths))

    def _trunk_depth(self, pixels: Doubles) -> float:
        """The median on lines among the shoulders and hips, or else among any joints."""
        corners = pixels[_TRUNK]
        if np.isfinite(corners[:, 0]).sum() < 2:
            corners = pixels
        shares = np.linspace(0.1, 0.9, 9)[:, None, None, None]
        readings = self._read(corners + shares * (corners[:, None] - corners), _USUAL)
        readings = readings[np.isfinite(readings)]
        return float(np.median(readings)) if readings.size else np.nan

    def _read(self, places: Doubles, expected: float) -> Doubles:
        """Metres at `places` (..., 2), if about as `expected`; NaN in a hole or out of view."""
        (fx, fy), (cx, cy) = self.focal, self.centre
        to_rays = self.projection[:, :3] @ [(1 / fx, 0, -cx / fx), (0, 1 / fy, -cy / fy), (0, 0, 1)]
        rays = to_rays[:, :2] @ places.reshape(-1, 2).T + to_rays[:, 2:]
        points = rays * expected + self.projection[:, 3:]
        (x, y), (height, width) = np.rint(points[:2] / points[2]), self.values.shape
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        found = np.zeros(len(x))
        found[inside] = self.values[y[inside].astype(int), x[inside].astype(int)] * self.scale
        metres = np.where(found > 0, (found - self.projection[2, 3]) / rays[2], np.nan)
        return metres.reshape(places.shape[:-1])


def _front_surface(patch: Doubles, expected: float, slack: float) -> float | None:
    """The depth of the nearest plausible surface that is more than a speck."""
    order = np.argsort(patch)
    order = order[abs(patch[order] - expected) < slack]
    if len(order) < 3:
        return None
    readings, totals = patch[order], _CLOSENESS[order].cumsum()
    front = readings[np.searchsorted(totals, 0.15 * totals[-1])]
    surface = readings[abs(readings - front) < _SURFACE]
    return float(surface[len(surface) // 3])  # a round limb's edges are further off than its middle
