"""A video model on a stream: the rolling detector."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.core.threads import serial_blas
from stream.lastdpm.model import Shot, VideoModel
from stream.lastdpm.slices import Described, Slice, Slicer
from stream.lastdpm.trajectories import Cut
from stream.online.pictures import check_picture
from stream.online.reel import Reel
from stream.online.tubes import Setting, TubeReporter


class VideoRecogniser:
    needs = Needs(poses=False, pictures=True)

    def __init__(self, model: VideoModel, ids: Iterator[int], min_score: float) -> None:
        self.model, self._ids, self._min_score = model, ids, min_score
        self._slicer = Slicer(model.optics, model.sampling)
        self._source, self._picture, self._reel = "", (0, 0), Reel()
        self._shot: tuple[Shot, list[TubeReporter]] | None = None

    def check(self, frame: Frame, source: str) -> None:
        check_picture(frame, self.model.name, source)

    @serial_blas()
    def push(self, frame: Frame, source: str) -> list[Event]:
        assert frame.image is not None
        self._source = source
        self._reel.add(float(frame.time), frame.number)
        events = self._take(self._slicer.push(float(frame.time), frame.image))
        self._picture = frame.image.shape[1], frame.image.shape[0]  # after a shot of another size
        return events

    @serial_blas()
    def finish(self) -> list[Event]:
        events = self._take(self._slicer.finish())
        self._picture, self._reel = (0, 0), Reel()
        return events

    def _take(self, found: list[Slice | Cut]) -> list[Event]:
        events: list[Event] = []
        for each in found:
            if isinstance(each, Slice):
                shot, reporters = self._shot = self._shot or self._begin_shot(each)
                seen, present, lost = shot.push(each)
                scores = {actor: self.model.probabilities(actor) for actor in present}
                events += [e for reporter in reporters for e in reporter.push(scores, lost)]
                self._described(each, seen)
            elif self._shot:
                events += [e for reporter in self._shot[1] for e in reporter.close(each.end)]
                self._shot = None
        return events

    def _begin_shot(self, first: Slice) -> tuple[Shot, list[TubeReporter]]:
        model, size = self.model, first.size
        setting = Setting(model, self._source, self._reel, first.start, self._picture, size)
        return Shot(model, size), self._reporters(setting)

    def _reporters(self, setting: Setting) -> list[TubeReporter]:
        return [TubeReporter(setting, self._ids, self._min_score)]

    def _described(self, piece: Slice, seen: Described) -> None:
        """For subclasses that want more than the events."""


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
