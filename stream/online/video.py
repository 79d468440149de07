"""A video model on a stream: the rolling detector."""

import logging
from collections.abc import Iterator
from itertools import count

import numpy as np

from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.core.threads import serial_blas
from stream.lastdpm.flow import MAX_GAP
from stream.lastdpm.model import Shot, VideoModel
from stream.lastdpm.slices import Slice, Slicer
from stream.lastdpm.trajectories import Cut
from stream.online.pictures import check_picture
from stream.online.reel import Reel
from stream.online.tubes import Look, Setting, TubeReporter

log = logging.getLogger(__name__)

_PATIENCE = 30  # frames in a row


class VideoRecogniser:
    needs = Needs(poses=False, pictures=True)

    def __init__(self, model: VideoModel, ids: Iterator[int], min_score: float) -> None:
        self.model, self._tubes = model, TubeReporter(ids, min_score)
        self._slicer = Slicer(model.optics, model.sampling)
        self._source, self._picture, self._reel = "", (0, 0), Reel()
        self._shot: tuple[Shot, Setting] | None = None
        self._unusable = 0

    def check(self, frame: Frame, source: str) -> None:
        check_picture(frame, self.model.name, source)

    @serial_blas()
    def push(self, frame: Frame, source: str) -> list[Event]:
        assert frame.image is not None
        self._source = source
        self._mind_the_clock(self._reel.add(float(frame.time), frame.number))
        events = self._take(self._slicer.push(float(frame.time), frame.image))
        self._picture = frame.image.shape[1], frame.image.shape[0]  # after a shot of another size
        return events

    @serial_blas()
    def finish(self) -> list[Event]:
        events = self._take(self._slicer.finish())
        self._picture, self._reel, self._unusable = (0, 0), Reel(), 0
        return events

    def _mind_the_clock(self, interval: float) -> None:
        """Or a clock that is stuck, or counts milliseconds, would pass for an empty scene."""
        self._unusable = 0 if 0 < interval <= MAX_GAP else self._unusable + 1
        if self._unusable == _PATIENCE:
            log.warning(
                "%s: pictures are %g s apart, so the model %s can follow nothing; give times in "
                "seconds, and at least %g pictures a second",
                *(self._source or "stream", interval, self.model.name, 1 / MAX_GAP),
            )

    def _take(self, found: list[Slice | Cut]) -> list[Event]:
        return [event for each in found for event in self._report(self._look(each))]

    def _look(self, piece: Slice | Cut) -> Look | Cut:
        if isinstance(piece, Cut):
            self._shot = None
            return piece
        model, size = self.model, piece.size
        if not self._shot:
            setting = Setting(model, self._source, self._reel, piece.start, self._picture, size)
            self._shot = Shot(model, size), setting
        shot, setting = self._shot
        seen, present, lost = shot.push(piece)
        return Look(
            setting, piece, seen, {each: model.probabilities(each) for each in present}, lost
        )

    def _report(self, look: Look | Cut) -> list[Event]:
        return self._tubes.push(look)


def compile_kernels(model: VideoModel) -> None:
    """Run the detector on a moving patch of noise, so that no live frame waits for the compiler."""
    noise = np.random.default_rng(0).integers(0, 256, (2, 30, 40), np.uint8)
    scene, patch = noise.repeat(4, axis=1).repeat(4, axis=2)
    recogniser = VideoRecogniser(model, count(), 1.0)
    for step in range(model.sampling.length + 1):
        image, left = scene.copy(), 20 + 2 * step
        image[30:90, left : left + 40] = patch[:60, :40]
        recogniser.push(Frame(step / model.optics.rate, image=image), "")
    recogniser.finish()
