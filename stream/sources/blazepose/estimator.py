"""Everyone's joints: each body is followed frame by frame, and new ones are sought now and then."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from stream.core.arrays import Bytes, Doubles, Flags
from stream.core.skeleton import JOINTS
from stream.sources.blazepose.crowd import is_among, isolated, without
from stream.sources.blazepose.keyframe import Keyframe
from stream.sources.blazepose.networks import Body, Detector, Landmarks, radius
from stream.sources.blazepose.steadying import steadied
from stream.sources.stopwatch import Stopwatch

MAX_PEOPLE = 6

# Seconds. With nobody to follow, every frame is searched, unless nothing stirs.
_SEARCH_EVERY = 0.5
_EAGER_FOR = 0.3  # of searching each frame after a find, since people come in groups
_MISSED_FOR = 1.0  # of searching each frame where somebody was lost

_CANDIDATES = 2  # looked at in one search, which bounds a frame's cost
_THUMBNAIL, _STIR = (80, 60), 12  # a change of this many levels in any of its pixels is a stir
_ZOOM = 0.6  # a small tile's side, in the picture's shorter sides
_AXIS_JITTER, _JOINT_JITTER = 0.08, 0.025  # in body radii
_APPEARS, _VANISHES = 0.5, 0.3  # visibilities; apart, so that a joint does not flicker
_ROWS = [0, *range(4, len(JOINTS))]  # neck, torso and pelvis are left to the descriptor

Square = tuple[float, float, float]  # x, y, side


class _Bar(NamedTuple):
    """The least that is taken for a person."""

    presence: float
    heat: float

    def passes(self, body: Body) -> bool:
        heat = body.heat[body.seen]
        return bool(body.presence > self.presence and len(heat) > 2 and heat.mean() > self.heat)


_PROMISING, _ADMITTED, _KEPT = _Bar(0.5, 0), _Bar(0.8, 0.45), _Bar(0.5, 0.35)


class _Missed(NamedTuple):
    axis: Doubles
    since: float


class BlazePose:
    """One stream's pose estimator. The same frames always give the same poses."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self._detect, self._landmarks, self._stopwatch = Detector(), Landmarks(), stopwatch
        self._bodies: list[Body] = []
        self._keyframes: list[Keyframe] = []  # one for each body
        self._missed: list[_Missed] = []
        self._shape: tuple[int, ...] = ()
        self._plan: list[Square] = []
        self._squares: Iterator[Square] = iter(())
        self._scene: Bytes | None = None  # a thumbnail, from when something last stirred
        self._frames_calm = 0
        self._hunch: Square | None = None
        self._time = self._searched = self._found = -np.inf

    def __call__(self, time: float, image: Bytes) -> list[Doubles]:
        """A pose (16, 2) in pixels for each person, in no particular order."""
        if image.shape[:2] != self._shape:
            self._shape, self._bodies, self._keyframes, self._missed = image.shape[:2], [], [], []
            self._plan = _search_plan(*self._shape)
            self._squares, self._hunch, self._scene = cycle(self._plan), None, None
        elapsed, self._time = time - self._time, time
        with self._stopwatch("joints"):
            self._follow(image, elapsed)
        with self._stopwatch("search"):
            self._regain(image)
            self._search(image)
        poses = np.full((len(self._bodies), len(JOINTS), 2), np.nan)
        for pose, body in zip(poses, self._bodies, strict=True):
            pose[_ROWS] = body.points
        return list(poses)

    def _follow(self, image: Bytes, elapsed: float) -> None:
        before, self._bodies = self._bodies, []
        keyframes, self._keyframes = self._keyframes, []
        for old, keyframe in zip(before, keyframes, strict=True):
            followed = keyframe.follow(self._time, image)
            new = followed or self._look(isolated(image, old, before), old.axis, old.seen)
            if _KEPT.passes(new) and not is_among(new, self._bodies):
                size = radius(new.axis)
                points = steadied(new.points, old.points, _JOINT_JITTER * size, elapsed)
                axis = steadied(new.axis, old.axis, _AXIS_JITTER * size, elapsed)
                self._bodies.append(new._replace(points=points, axis=axis))
                self._keyframes.append(keyframe if followed else Keyframe(self._time, image, new))
            else:
                self._missed.append(_Missed(old.axis, self._time))

    def _regain(self, image: Bytes) -> None:
        """Look for one of the people who were just lost, around where they were."""
        self._missed = [each for each in self._missed if self._time - each.since < _MISSED_FOR]
        if self._missed:
            missed, rest = self._missed.pop(0), without(image, self._bodies)
            axes = [*self._detect(rest, *_around(missed.axis, 4)), missed.axis][:_CANDIDATES]
            if not any(self._admit(image, rest, axis) for axis in axes):
                self._missed.append(missed)

    def _search(self, image: Bytes) -> None:
        if len(self._bodies) == MAX_PEOPLE:
            return
        if self._bodies:
            eager, self._scene = self._time - self._found < _EAGER_FOR, None
        else:
            eager = not self._is_calm(image)
        if eager or self._time - self._searched >= _SEARCH_EVERY:
            self._searched = self._time
            rest = without(image, self._bodies)  # the detector favours the plainest person
            hunch, self._hunch = self._hunch, None
            for axis in self._detect(rest, *(hunch or next(self._squares)))[:_CANDIDATES]:
                if not self._admit(image, rest, axis) and not hunch:
                    self._hunch = _around(axis, 2.5)  # from closer, a blur may be two people

    def _is_calm(self, image: Bytes) -> bool:
        """Whether nothing has stirred for long enough to search every square, hunches and all."""
        scene = np.asarray(cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8)
        if self._scene is None or cv2.norm(scene, self._scene, cv2.NORM_INF) > _STIR:
            self._scene, self._frames_calm = scene, 0
        self._frames_calm += 1
        return self._frames_calm > 2 * len(self._plan)

    def _admit(self, image: Bytes, rest: Bytes, axis: Doubles) -> bool:
        """Follow the body near `axis`, if it is real and new. A first look aims the second."""
        if len(self._bodies) == MAX_PEOPLE or not _PROMISING.passes(body := self._look(rest, axis)):
            return False
        body = self._look(isolated(image, body, self._bodies), body.axis)
        if not _ADMITTED.passes(body) or is_among(body, self._bodies):
            return False
        self._bodies.append(body)
        self._keyframes.append(Keyframe(self._time, image, body))
        self._found = self._time
        return True

    def _look(self, image: Bytes, axis: Doubles, seen: Flags | bool = False) -> Body:
        """The body near `axis`, less the joints that are hidden or out of the picture."""
        body = self._landmarks(image, axis)
        inside = ((body.points >= 0) & (body.points < image.shape[1::-1])).all(axis=1)
        visible = inside & (body.visibility > np.where(seen, _VANISHES, _APPEARS))
        return body._replace(points=np.where(visible[:, None], body.points, np.nan))


def _around(axis: Doubles, radii: float) -> Square:
    side = radii * radius(axis)
    return axis[0, 0] - side / 2, axis[0, 1] - side / 2, side


def _search_plan(height: int, width: int) -> list[Square]:
    """The whole picture in turn with tiles of it, in which distant people are large enough."""
    longer, shorter = max(height, width), min(height, width)
    whole = (width - longer) / 2, (height - longer) / 2, float(longer)

    def tiles(side: float) -> list[Square]:
        def starts(length: int) -> Doubles:
            return np.linspace(0, length - side, int(np.ceil((length - side) / (0.7 * side))) + 1)

        return [(x, y, side) for y in starts(height) for x in starts(width)]

    return [each for tile in tiles(shorter) + tiles(_ZOOM * shorter) for each in (whole, tile)]
