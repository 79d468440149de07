"""Following slow joints by optical flow, at a twentieth of the landmark network's cost."""

import cv2
import numpy as np

from stream.core.arrays import Bytes
from stream.sources.blazepose.networks import Body, radius
from stream.sources.blazepose.runtime import cropped

LIFETIME = 0.09  # seconds, which bounds how late a joint that comes into view is seen

_SIDE, _WINDOW = 128, (13, 13)  # pixels, of the square around a body and of that around a joint
_RADII = 2.5  # across that square
_REACH = 0.05  # body radii; over longer steps, flow does worse than the network
_MISFIT = 0.2  # a window's mean change in grey, in standard deviations of the square


class Keyframe:
    """A body as the network saw it. Flow always starts from here, so no error adds up."""

    def __init__(self, time: float, image: Bytes, body: Body) -> None:
        side = _RADII * radius(body.axis)
        self._time, self._body, self._scale = time, body, side / _SIDE
        self._square = np.column_stack((side * np.eye(2), body.axis[0] - side / 2))
        self._grey = self._crop(image)
        self._starts = ((body.points[body.seen] - self._square[:, 2]) / self._scale).astype("f4")

    def follow(self, time: float, image: Bytes) -> Body | None:
        """The body in a later picture, unless any joint has gone far or looks different."""
        if time - self._time >= LIFETIME:
            return None
        ends, found, misfits = cv2.calcOpticalFlowPyrLK(
            self._grey, self._crop(image), self._starts, self._starts.copy(),
            winSize=_WINDOW, maxLevel=2, minEigThreshold=1e-6,
        )  # fmt: skip
        steps = ends - self._starts
        if (
            not found.all()
            or np.hypot(*steps.T).max() > _REACH / _RADII * _SIDE
            or misfits.max() > _MISFIT * cv2.meanStdDev(self._grey)[1].item()
        ):
            return None
        points = self._body.points.copy()
        points[self._body.seen] += steps * self._scale
        return self._body._replace(points=points)

    def _crop(self, image: Bytes) -> Bytes:
        crop = cropped(image, self._square, _SIDE)
        grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY) if crop.ndim == 3 else crop
        return np.asarray(cv2.GaussianBlur(grey, (3, 3), 0))  # or noise would pass for change
