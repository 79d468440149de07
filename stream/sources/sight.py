"""From shots to frames: who is in each picture, and where their joints are."""

from typing import TYPE_CHECKING, cast

import cv2
import numpy as np

from stream.core.arrays import Bytes
from stream.core.frame import Frame, Needs
from stream.core.skeleton import Skeleton
from stream.sources.cameras.shot import Shot
from stream.sources.stopwatch import Stopwatch
from stream.sources.tracker import Tracker

if TYPE_CHECKING:
    from stream.sources.blazepose.estimator import BlazePose


class Sight:
    """One stream's tracker, and its estimator, which is loaded when poses are first wanted.

    2D joints are in square pixels of the first picture, so that a camera which comes back at
    another resolution moves nobody. A skeleton's `pixels` are places in its own picture.
    """

    def __init__(self, stopwatch: Stopwatch, *, mirrored: bool) -> None:
        self._stopwatch, self._mirrored = stopwatch, mirrored
        self._estimate: BlazePose | None = None
        self._tracker = Tracker()
        self._width = self._height = 0  # of the first picture

    def frame(self, shot: Shot, needs: Needs) -> Frame:
        image = cast(Bytes, cv2.flip(shot.image, 1)) if self._mirrored else shot.image
        skeletons = self._skeletons(shot, image) if needs.poses and not shot.blank else ()
        return Frame(
            shot.time, skeletons, image if needs.pictures else None, shot.number, shot.captured
        )

    def _skeletons(self, shot: Shot, image: Bytes) -> tuple[Skeleton, ...]:
        height, stored = image.shape[:2]
        if (width := max(round(stored * shot.aspect), 1)) != stored:
            image = cast(Bytes, cv2.resize(image, (width, height)))
        if self._estimate is None:
            from stream.sources.blazepose.estimator import BlazePose

            self._estimate = BlazePose(self._stopwatch)
            self._width, self._height = width, height
        poses, scale = self._estimate(shot.time, image), self._height / height
        pixels = [pose * (stored / width, 1) for pose in poses]
        joints = [pose * scale + ((self._width - width * scale) / 2, 0) for pose in poses]
        with self._stopwatch("tracking"):
            people = self._tracker.update(shot.time, joints)
        if shot.depth and pixels:
            with self._stopwatch("depth"):
                depth = shot.depth.mirrored(stored) if self._mirrored else shot.depth
                joints = [depth.lift(each) for each in pixels]
        skeletons = [
            Skeleton(place.astype(np.float32), person, spot.astype(np.float32))
            for place, person, spot in zip(joints, people, pixels, strict=True)
        ]
        return tuple(sorted(skeletons, key=lambda skeleton: skeleton.person))
