"""The online engine: a decoder for each person and model."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from stream.core.arrays import Floats
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.core.events import Event, Reason
from stream.core.frame import Frame
from stream.core.skeleton import JOINTS
from stream.hierarchy.clock import MAX_GAP, Resampler, has_joints
from stream.hierarchy.model import Observer, PoseModel
from stream.online.actions import Cut
from stream.online.context import Context, check_dimensions, check_options
from stream.online.person import PersonDecoder


class Engine:
    """Frames in, events out. The same frames always give the same events.

    `lag` is how many seconds the decoder looks ahead before it commits a step. `window` is the
    seconds over which an activity is judged, by default its typical length in training. Either
    may be infinite. No action or activity is reported with a score under `min_score`. Events
    carry `source`, which may be changed between streams.
    """

    def __init__(
        self,
        *models: PoseModel,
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
        self._models, self._lag, self._window, self._min_score = models, lag, window, min_score
        self._ids: Iterator[int] = count()
        self._people: dict[int, list[_Follower]] = {}
        self._last_seen: dict[int, float] = {}
        self._now = -math.inf
        self._compile_kernels()

    def push(self, frame: Frame) -> list[Event]:
        """Take the next frame. A frame that is refused changes nothing."""
        now = float(frame.time)
        if not (self._now <= now and math.isfinite(now)):
            raise InputError(
                f"{self.source or 'frame'}: time {now} follows {self._now}; give frames in order, "
                "and call finish() between streams"
            )
        seen = [each for each in frame.skeletons if has_joints(each.joints)]
        for skeleton in seen:
            check_dimensions(self._models, skeleton.joints.shape[1], self.source)
        if len(seen) > 1 and len({skeleton.person for skeleton in seen}) < len(seen):
            raise InputError(
                f"{self.source or 'frame'}: two skeletons at time {now} are the same person; "
                "give each a `person` number of its own"
            )
        self._now = now

        events: list[Event] = []
        for person in [p for p, time in self._last_seen.items() if now - time > MAX_GAP]:
            events += self._close(person, "person_lost")
        for skeleton in seen:
            person = int(skeleton.person)
            if person not in self._people:
                self._people[person] = [self._follow(m, person, now) for m in self._models]
            self._last_seen[person] = now
            for follower in self._people[person]:
                events += follower.push(now, skeleton.joints)
        return events

    def finish(self) -> list[Event]:
        """End the stream and whatever is under way in it. The engine is then ready for another."""
        events = [e for person in list(self._people) for e in self._close(person, "stream_ended")]
        self._now = -math.inf
        return events

    def _follow(self, model: PoseModel, person: int, now: float) -> "_Follower":
        context = Context(model, self.source, person, self._min_score, self._ids)
        return _Follower(context, now, self._lag, self._window or model.window)

    def _close(self, person: int, reason: Reason) -> list[Event]:
        cut, followers = Cut(reason, self._last_seen.pop(person)), self._people.pop(person)
        return [e for each in followers for e in each.decoder.close(self._now, cut)]

    def _compile_kernels(self) -> None:
        """Run every kernel once, so that no live frame waits for the compiler."""
        joints = np.zeros((len(JOINTS), 3), np.float32)
        joints.flags.writeable = False
        has_joints(joints)
        _Follower(Context(self._models[0], "", 0, 1.0, count()), 0.0, 0.0, 1.0).push(0.0, joints)


class _Follower:
    """One model's view of one person, from frames to events."""

    def __init__(self, context: Context, origin: float, lag: float, window: float) -> None:
        self._clock = Resampler(origin, context.model.rate, context.model.dimensions)
        self._observe = Observer(context.model)
        self.decoder = PersonDecoder(context, origin, lag, window)

    def push(self, time: float, joints: Floats) -> list[Event]:
        poses, events = self._clock.feed(time, joints), []
        for step in range(len(poses)):
            events += self.decoder.push(self._observe(poses[step : step + 1]), time)
        return events
