"""From pictures at any size and rate to steps of optical flow, less the camera's own motion."""

from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from stream.core.arrays import Bytes, Floats
from stream.lastdpm.options import Optics

CELL = 4  # pixels; the working picture is a whole number of cells
MAX_GAP = 0.5  # seconds between pictures, past which nothing can be followed
_MIN_SIDE = 64
_CUT_LIKENESS, _CUT_DROP = 0.55, 0.28  # a cut falls under the one, or by the other
_CAMERA_STRIDE = 8
_CAMERA_SPREAD = 0.17  # of the picture: points closer together than this may all be the actor's
_MIN_CORNER = 2e-5


class Step(NamedTuple):
    """What happened from `picture` to the next step. Flows are in working pixels."""

    start: float
    end: float
    picture: Bytes  # (H, W)
    corners: Floats  # (H, W): the smaller eigenvalue of the structure tensor
    flow: Floats  # (2, h, w), median filtered: where points go
    motion: Floats  # (2, h, w): their own motion, as if the step had its nominal length
    gain: Floats  # (h, w): above 0 where own motion explains the change better than the camera's


def working_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """The size with about that many pixels, and the shape of the source."""
    aspect = min(max(width / height, _MIN_SIDE**2 / pixels), pixels / _MIN_SIDE**2)
    across, down = (pixels * aspect) ** 0.5, (pixels / aspect) ** 0.5
    return round(across / CELL) * CELL, round(down / CELL) * CELL


class FlowMeter:
    """Takes the pictures that fall on the model's clock, and measures the motion between them."""

    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._dis.setFinestScale(0)
        self._dis.setVariationalRefinementIterations(2)
        self._last: tuple[float, Bytes, Bytes] | None = None
        self._shape: tuple[int, ...] = ()
        self._origin, self._steps, self._likeness = 0.0, 0, 0.0

    def push(self, time: float, image: Bytes) -> list[Step] | None:
        """The steps that this picture completes, or None if it begins a new shot."""
        last = self._last if image.shape[:2] == self._shape else None
        last = last if last and time - last[0] <= MAX_GAP else None
        # The quarter keeps frames at a multiple of the rate away from the rounding point.
        due = int((time - self._origin) * self._optics.rate + 0.25) - self._steps if last else 0
        if last and due < 1:
            return []
        self._last, self._shape = (time, *self._shrink(image)), image.shape[:2]
        steps = self._measure(last, self._last, due) if last else None
        self._origin, self._steps = (self._origin, self._steps + due) if steps else (time, 0)
        return steps

    def _shrink(self, image: Bytes) -> tuple[Any, Any]:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
        size = working_size(grey.shape[1], grey.shape[0], self._optics.pixels)
        # Averaging areas is quick only at whole ratios, so the rest is interpolated first.
        ratio = max(min(round(grey.shape[0] / size[1]), grey.shape[1] // size[0] + 1), 1)
        picture = cv2.resize(grey, (size[0] * ratio, size[1] * ratio))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        share = 1 / self._optics.flow_shrink
        return picture, cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)

    def _measure(
        self, first: tuple[float, Bytes, Bytes], second: tuple[float, Bytes, Bytes], count: int
    ) -> list[Step] | None:
        (start, picture, before), (end, _, after), optics = first, second, self._optics
        flow = self._flow(before, after)
        aligned = _pulled_back(after, flow)
        usual, self._likeness = self._likeness, _likeness(before, aligned)
        is_unlike = self._likeness < max(_CUT_LIKENESS, usual - _CUT_DROP)
        if is_unlike and _mostly_changed(before, after):
            return None
        corners: Any = cv2.cornerMinEigenVal(picture, 3)
        camera, gain = np.zeros_like(flow), np.ones(before.shape, np.float32)
        if optics.compensate:
            camera = _camera_motion(flow, corners[:: optics.flow_shrink, :: optics.flow_shrink])
            # Flow fits a little of any noise, and so has to win by a margin.
            gain = _error(before, _pulled_back(after, camera)) - 1.3 * _error(before, aligned) - 0.1
        pace = np.float32(optics.flow_shrink / ((end - start) * optics.rate))
        motion = np.stack(cv2.split(flow - camera)) * pace
        smooth: Any = np.stack([cv2.medianBlur(plane, 3) for plane in cv2.split(flow)])
        smooth *= np.float32(optics.flow_shrink / count)
        times = np.linspace(start, end, count + 1).tolist()
        return [Step(a, b, picture, corners, smooth, motion, gain) for a, b in pairwise(times)]

    def _flow(self, before: Bytes, after: Bytes) -> Any:
        fresh: Any = None  # given an array, DIS would start from what is in it
        if self._optics.flow == "dis":
            return self._dis.calc(before, after, fresh)
        return cv2.calcOpticalFlowFarneback(before, after, fresh, 0.5, 3, 10, 2, 7, 1.5, 0)


def _pulled_back(after: Bytes, flow: Floats) -> Any:
    mode = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    unused: Any = None
    return cv2.remap(after, flow, unused, mode, borderMode=cv2.BORDER_REPLICATE)


def _error(before: Bytes, aligned: Bytes) -> Any:
    return cv2.boxFilter(cv2.absdiff(before, aligned), cv2.CV_32F, (9, 9))


def _likeness(before: Bytes, aligned: Bytes) -> float:
    """A correlation. Flow can line up the broad shapes of two scenes, but not their detail."""
    a, b = (_detail(each) for each in (before, aligned))
    floor = float(a.size)  # two blank pictures are alike
    return float((2 * (a @ b) + floor) / (a @ a + b @ b + floor))


def _mostly_changed(before: Bytes, after: Bytes) -> bool:
    """A quick actor on a plain background defeats the flow too, but leaves the background be."""
    change = cv2.absdiff(cv2.blur(before, (5, 5)), cv2.blur(after, (5, 5)))
    return bool((change > 8).mean() > 0.4)


def _detail(picture: Bytes) -> Any:
    fine, broad = (cv2.boxFilter(picture, cv2.CV_32F, (side, side)) for side in (3, 11))
    return cv2.subtract(fine, broad).ravel()


def _camera_motion(flow: Floats, corners: Floats) -> Any:
    """The affine motion that most textured points share, if they are all over the picture."""
    height, width = corners.shape
    stride = _CAMERA_STRIDE // 2
    ys, xs = np.mgrid[2:height:stride, 2:width:stride].reshape(2, -1)
    # Actors tend to be in the middle, so it gets a third of the votes.
    middle = (np.abs(xs / width - 0.5) < 0.3) & (np.abs(ys / height - 0.55) < 0.4)
    voting = (corners[ys, xs] > _MIN_CORNER) & (~middle | ((xs + ys) % 3 == 0))
    points = np.stack([xs, ys], axis=1)[voting].astype(np.float32)
    if len(points) >= 12:
        moved = points + flow[ys[voting], xs[voting]]
        affine, agree = cv2.estimateAffine2D(
            points, moved, ransacReprojThreshold=0.4, maxIters=100, refineIters=2
        )
        spread = points[agree.ravel() > 0].std(axis=0) / (width, height) if agree.any() else [0]
        if min(spread) > _CAMERA_SPREAD / 2 and max(spread) > _CAMERA_SPREAD:
            per_x, per_y, shift = (affine - np.eye(2, 3)).T.astype(np.float32)
            across = (np.arange(width, dtype=np.float32)[:, None] * per_x + shift).ravel()
            down = np.tile(np.arange(height, dtype=np.float32)[:, None] * per_y, width)
            return (across + down).reshape(flow.shape)
    return np.zeros_like(flow)
