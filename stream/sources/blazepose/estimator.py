"""Everyone's joints, frame after frame: each body is followed, and now and then a search is made."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from stream.core.arrays import Bytes, Doubles
from stream.core.skeleton import JOINTS
from stream.sources.blazepose.networks import Body, Detector, Landmarks, radius
from stream.sources.steadying import steadied
from stream.sources.stopwatch import Stopwatch

MAX_PEOPLE = 6

_SEARCH_EVERY = 0.4  # seconds, while somebody is followed; else each frame
_EAGER_FOR = 0.3  # seconds of searching each frame, after somebody is found
_MISSED_FOR = 1.0  # and of searching where somebody was lost
_ZOOM = 0.6  # a small tile's side, in the picture's shorter sides
_PRESENT, _SURELY_PRESENT = 0.5, 0.9
_APPEARS, _VANISHES = 0.5, 0.3  # visibilities; apart, so that a joint does not flicker
_AXIS_JITTER, _JOINT_JITTER, _SAME_BODY = 0.08, 0.025, 0.12  # in body radii
_ROWS = [0, *range(4, len(JOINTS))]  # neck, torso and pelvis are left to the descriptor
_STROKES = (0, 1), (0, 4), (1, 4), (1, 7), (4, 10), (1, 10), (4, 7), (7, 10)
_STROKES += tuple((joint, joint + 1) for root in (1, 4, 7, 10) for joint in (root, root + 1))

Square = tuple[float, float, float]  # x, y, side


class _Missed(NamedTuple):
    axis: Doubles
    since: float


class BlazePose:
    """One stream's pose estimator. It reads no clock, so the same frames give the same poses."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self._detect, self._landmarks, self._stopwatch = Detector(), Landmarks(), stopwatch
        self._bodies: list[Body] = []  # points are NaN where unseen
        self._missed: list[_Missed] = []
        self._shape: tuple[int, ...] = ()
        self._squares: Iterator[Square] = iter(())
        self._time = self._searched = self._found = -np.inf

    def __call__(self, time: float, image: Bytes) -> list[Doubles]:
        """A pose (16, 2) in pixels for each person, in no particular order."""
        if image.shape[:2] != self._shape:
            self._shape, self._bodies, self._missed = image.shape[:2], [], []
            self._squares = cycle(_search_plan(*self._shape))
        with self._stopwatch("joints"):
            self._follow(time, image)
        with self._stopwatch("search"):
            if len(self._bodies) < MAX_PEOPLE:
                self._search(time, image)
        self._time = time
        poses = np.full((len(self._bodies), len(JOINTS), 2), np.nan)
        for pose, body in zip(poses, self._bodies, strict=True):
            pose[_ROWS] = body.points
        return list(poses)

    def _follow(self, time: float, image: Bytes) -> None:
        before, self._bodies, elapsed = self._bodies, [], time - self._time
        self._missed = [each for each in self._missed if time - each.since < _MISSED_FOR]
        for old in before:
            new = self._look(image, old.axis, np.isfinite(old.points[:, 0]))
            if new.presence < _PRESENT or self._is_followed(new):
                self._missed.append(_Missed(old.axis, time))
                continue
            size = radius(new.axis)
            points = steadied(new.points, old.points, _JOINT_JITTER * size, elapsed)
            axis = steadied(new.axis, old.axis, _AXIS_JITTER * size, elapsed)
            self._bodies.append(new._replace(points=points, axis=axis))

    def _search(self, time: float, image: Bytes) -> None:
        eager = not self._bodies or time - self._found < _EAGER_FOR
        due = eager or time - self._searched >= _SEARCH_EVERY
        if not due and not self._missed:
            return
        rest = _without(image, self._bodies)
        if self._missed:
            missed = self._missed.pop(0)
            side = 4 * radius(missed.axis)
            x, y = missed.axis[0] - side / 2
            axes = [*self._detect(rest, x, y, side), missed.axis]
            if not any(self._admit(time, image, rest, axis) for axis in axes):
                self._missed.append(missed)
        if due:
            self._searched = time
            for axis in self._detect(rest, *next(self._squares))[: MAX_PEOPLE - len(self._bodies)]:
                self._admit(time, image, rest, axis)

    def _admit(self, time: float, image: Bytes, rest: Bytes, axis: Doubles) -> bool:
        """Follow the body near `axis`, if it is real and new. The first look only aims the second."""
        body = self._look(rest, axis)
        if body.presence < _PRESENT:
            return False
        body = self._look(image, body.axis)
        if body.presence < _SURELY_PRESENT or self._is_followed(body):
            return False
        self._bodies.append(body)
        self._found = time
        return True

    def _look(self, image: Bytes, axis: Doubles, seen: np.ndarray | bool = False) -> Body:
        """The body near `axis`, less the joints that are hidden or out of the picture."""
        body = self._landmarks(image, axis)
        inside = ((body.points >= 0) & (body.points < image.shape[1::-1])).all(axis=1)
        visible = inside & (body.visibility > np.where(seen, _VANISHES, _APPEARS))
        points = np.where(visible[:, None], body.points, np.nan)
        return body._replace(points=points, presence=body.presence if visible.sum() > 2 else 0)

    def _is_followed(self, body: Body) -> bool:
        for other in self._bodies:
            distances = np.hypot(*(body.points[:, None] - other.points).T)
            nearest = np.fmin.reduce(distances, axis=0)  # whichever way round the sides are
            if np.nanmedian(nearest) < _SAME_BODY * min(radius(body.axis), radius(other.axis)):
                return True
        return False


def _search_plan(height: int, width: int) -> list[Square]:
    """The whole picture in turn with tiles of it, in which distant people are large enough."""
    longer, shorter = max(height, width), min(height, width)
    whole = (width - longer) / 2, (height - longer) / 2, float(longer)

    def tiles(side: float) -> list[Square]:
        def starts(length: int) -> Doubles:
            return np.linspace(0, length - side, int(np.ceil((length - side) / (0.7 * side))) + 1)

        return [(x, y, side) for y in starts(height) for x in starts(width)]

    return [each for tile in tiles(shorter) + tiles(_ZOOM * shorter) for each in (whole, tile)]


def _without(image: Bytes, bodies: list[Body]) -> Bytes:
    """The picture with these bodies painted out, since the detector favours the plainest person."""
    rest = image.copy() if bodies else image
    for body in bodies:
        width = max(round(0.22 * radius(body.axis)), 1)
        for stroke in body.points[np.array(_STROKES)]:
            if np.isfinite(stroke).all():
                start, end = stroke.astype(int).tolist()
                cv2.line(rest, start, end, (128, 128, 128), width)
    return rest
