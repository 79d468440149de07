"""A video model on a stream: the rolling detector."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.lastdpm.model import VideoModel
from stream.lastdpm.slices import Described, Slice, Slicer
from stream.lastdpm.trajectories import Cut
from stream.online.tubes import Reel, Setting, TubeReporter


class VideoRecogniser:
    """`watch` is shown each slice, for those who want more than the events."""

    needs = Needs(poses=False, pictures=True)

    def __init__(
        self,
        model: VideoModel,
        ids: Iterator[int],
        min_score: float,
        watch: Callable[[Slice, Described], None] = lambda piece, seen: None,
    ) -> None:
        self._model, self._ids, self._min_score, self._watch = model, ids, min_score, watch
        self._slicer, self._reel = Slicer(model.optics, model.sampling), Reel()
        self._source, self._picture = "", (0, 0)
        self._reporter: TubeReporter | None = None

    def check(self, frame: Frame, source: str) -> None:
        image = frame.image
        if image is None and self._picture == (0, 0):
            raise InputError(
                f"{source or 'frame'}: there are no pictures, which the model {self._model.name} "
                "needs; give it a video or a camera, or use a pose model"
            )
        if image is not None and not (
            image.dtype == np.uint8
            and image.size
            and image.ndim > 1
            and image.shape[2:] in ((), (3,))
        ):
            raise InputError(
                f"{source or 'frame'}: the picture at time {frame.time} is {image.dtype} of shape "
                f"{image.shape}; give uint8 of shape (height, width, 3) or (height, width)"
            )

    def push(self, frame: Frame, source: str) -> list[Event]:
        if frame.image is None:
            return []
        self._source = source
        self._reel.add(float(frame.time), frame.number)
        events = self.take(self._slicer.push(float(frame.time), frame.image))
        self._picture = frame.image.shape[1], frame.image.shape[0]  # after a shot of another size
        return events

    def finish(self) -> list[Event]:
        events = self.take(self._slicer.finish())
        self._reel, self._picture = Reel(), (0, 0)
        return events

    def take(self, found: list[Slice | Cut]) -> list[Event]:
        events = []
        for each in found:
            if isinstance(each, Cut):
                events += self._reporter.close(each.end) if self._reporter else []
                self._reporter = None
                continue
            if not self._reporter:
                common = self._model, self._source, self._min_score, self._ids, self._reel
                self._reporter = TubeReporter(
                    Setting(*common, each.start, self._picture), each.size
                )
            seen, new = self._reporter.push(each)
            self._watch(each, seen)
            events += new
        return events


def compile_kernels(model: VideoModel) -> None:
    """Run the detector on a moving patch of noise, so that no live frame waits for the compiler."""
    noise = np.random.default_rng(0).integers(0, 256, (2, 30, 40), np.uint8)
    scene, patch = noise.repeat(4, axis=1).repeat(4, axis=2)
    recogniser = VideoRecogniser(model, count(), 1.0)
    for step in range(model.sampling.length + 1):
        image = scene.copy()
        image[30:90, 30 + 2 * step : 70 + 2 * step] = patch[:60, :40]
        recogniser.push(Frame(step / model.optics.rate, image=image), "")
    recogniser.finish()
