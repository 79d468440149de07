"""The online engine: a recogniser for each model."""

import math
from itertools import count
from typing import Protocol

from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.core.source import union
from stream.models import Model
from stream.online.context import check_options
from stream.online.first_look import FirstLook
from stream.online.people import PoseRecogniser
from stream.online.stamps import stamped


class Recogniser(Protocol):
    """One model on one stream. Its events depend only on the frames that it was given."""

    needs: Needs

    def check(self, frame: Frame, source: str) -> None:
        """Raise InputError for a frame that this model cannot use. Changes nothing."""

    def push(self, frame: Frame, source: str) -> list[Event]: ...

    def finish(self) -> list[Event]: ...


class Engine:
    """Frames in, events out. The same frames always give the same events.

    `lag` is how many seconds the pose decoder looks ahead before it commits a step. `window` is
    the seconds over which an activity is judged, by default its typical length in training.
    Either may be infinite. Nothing is reported with a score under `min_score`. Events carry
    `source`, which may be changed between streams.
    """

    def __init__(
        self,
        *models: Model,
        source: str = "",
        lag: float = LAG,
        window: float | None = None,
        min_score: float = MIN_SCORE,
    ) -> None:
        if not lag >= 0:
            raise InputError(f"the lag must be 0 seconds or more, not {lag}")
        if window is not None and not window > 0:
            raise InputError(f"the window must be over 0 seconds, not {window}")
        check_options(models, min_score)
        self.source = source
        self.recognisers: list[Recogniser] = []
        for index, model in enumerate(models):
            ids = count(index, len(models))  # its own, so they repeat when threads run side by side
            if model.kind == "video":
                from stream.online.video import VideoRecogniser, compile_kernels

                compile_kernels(model)
                self.recognisers.append(VideoRecogniser(model, ids, min_score))
            else:
                self.recognisers.append(PoseRecogniser(model, ids, lag, window, min_score))
        self.needs = union(each.needs for each in self.recognisers)
        self._now, self._look = -math.inf, FirstLook()
        self._newest: Frame | None = None

    def push(self, frame: Frame) -> list[Event]:
        """Take the next frame. A frame that is refused changes nothing."""
        self.admit(frame)
        self._newest = frame
        events = [event for each in self.recognisers for event in each.push(frame, self.source)]
        return stamped(events, frame)

    def admit(self, frame: Frame) -> None:
        """The checks of `push`, for a caller who then feeds the recognisers itself."""
        now = float(frame.time)
        if not (self._now <= now and math.isfinite(now)):
            raise InputError(
                f"{self.source or 'frame'}: time {now} follows {self._now}; give frames in order, "
                "and call finish() between streams"
            )
        for recogniser in self.recognisers:
            recogniser.check(frame, self.source)
        self._now = now
        if self.needs.poses and not self._look.is_over:
            self._look.take(frame, self.source)

    def finish(self) -> list[Event]:
        """End the stream and whatever is under way in it. The engine is then ready for another."""
        self._look.conclude(self.source)
        self._now, self._look = -math.inf, FirstLook()
        return stamped([e for each in self.recognisers for e in each.finish()], self._newest)
