"""A pose model on a stream: a decoder for each person in view."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from stream.core.arrays import Floats
from stream.core.errors import InputError
from stream.core.events import Event, Reason
from stream.core.frame import MAX_PEOPLE, Frame
from stream.core.skeleton import JOINTS, Skeleton
from stream.hierarchy.clock import MAX_GAP, Resampler, has_joints
from stream.hierarchy.model import Observer, PoseModel
from stream.online.actions import Cut
from stream.online.context import Context, check_dimensions
from stream.online.person import PersonDecoder
from stream.online.pictures import check_joints_in_picture, flow_meter


class PoseRecogniser:
    def __init__(
        self,
        model: PoseModel,
        ids: Iterator[int],
        lag: float,
        window: float | None,
        min_score: float,
    ) -> None:
        self._model, self._ids, self._min_score = model, ids, min_score
        self._lag, self._window = lag, window or model.window
        self._people: dict[int, _Follower] = {}
        self._now, self.needs = 0.0, model.needs
        self._flow = flow_meter(self.needs.pictures)
        self._compile_kernels()

    def check(self, frame: Frame, source: str) -> None:
        if self._flow:
            check_joints_in_picture(frame, self._model.name, source)
        if len(frame.skeletons) > MAX_PEOPLE:
            raise InputError(
                f"{source or 'frame'}: {len(frame.skeletons):,} people at time {frame.time}, over "
                f"the limit of {MAX_PEOPLE:,}; leave some out"
            )
        seen = [each for each in frame.skeletons if has_joints(each.joints)]
        for skeleton in seen:
            check_dimensions([self._model], skeleton.joints.shape[1], source)
        if len(seen) > 1 and len({skeleton.person for skeleton in seen}) < len(seen):
            raise InputError(
                f"{source or 'frame'}: two skeletons at time {frame.time} are the same person; "
                "give each a `person` number of its own"
            )

    def push(self, frame: Frame, source: str) -> list[Event]:
        now = self._now = float(frame.time)
        events: list[Event] = []
        for person in [p for p, each in self._people.items() if now - each.last_seen > MAX_GAP]:
            events += self._close(person, "person_lost")
        flows = self._flow.push(frame) if self._flow else {}
        for skeleton in frame.skeletons:
            if has_joints(skeleton.joints):
                person = int(skeleton.person)
                if person not in self._people:
                    context = Context(self._model, source, person, self._min_score, self._ids)
                    self._people[person] = _Follower(context, now, self._lag, self._window)
                events += self._people[person].push(now, skeleton.joints, flows.get(person))
        if len(self._people) > MAX_PEOPLE:  # from a tracker that keeps nobody's number
            by_absence = sorted(self._people, key=lambda person: self._people[person].last_seen)
            for person in by_absence[:-MAX_PEOPLE]:
                events += self._close(person, "person_lost")
        return events

    def finish(self) -> list[Event]:
        self._flow = flow_meter(self.needs.pictures)
        return [e for person in list(self._people) for e in self._close(person, "stream_ended")]

    def _close(self, person: int, reason: Reason) -> list[Event]:
        return self._people.pop(person).close(self._now, reason)

    def _compile_kernels(self) -> None:
        """Run every kernel once, so that no live frame waits for the compiler."""
        skeleton, flow = Skeleton(np.zeros((len(JOINTS), 3), np.float32)), None
        has_joints(skeleton.joints)
        if meter := flow_meter(self.needs.pictures):
            placed = replace(skeleton, pixels=skeleton.joints[:, :2])
            for time in (0.0, 0.1):
                flow = meter.push(Frame(time, (placed,), np.zeros((64, 64), np.uint8)))[0]
        follower = _Follower(Context(self._model, "", 0, 1.0, count()), 0.0, 0.0, 1.0)
        follower.push(0.0, skeleton.joints, flow)


class _Follower:
    """One person, from frames to events."""

    def __init__(self, context: Context, origin: float, lag: float, window: float) -> None:
        self._clock = Resampler(origin, context.model.rate, context.model.dimensions)
        self._observe = Observer(context.model)
        self._decoder = PersonDecoder(context, origin, lag, window)
        self.last_seen = origin
        # All steps so far, for the model's gist, until they no longer fit in the window.
        self._steps: list[tuple[Floats, Floats | None]] = []
        self._room = 0 if context.model.gist is None else self._decoder.activity.steps

    def push(self, time: float, joints: Floats, flow: Floats | None) -> list[Event]:
        self.last_seen = time
        poses, events = self._clock.feed(time, joints), []
        for index in range(len(poses)):
            step = poses[index : index + 1], None if flow is None else flow[None]
            events += self._decoder.push(self._observe(*step), time)
            if len(self._steps) < self._room:
                self._steps.append(step)
            elif self._room:
                self._steps, self._room = [], 0
        return events

    def close(self, now: float, reason: Reason) -> list[Event]:
        if self._steps:
            poses, flows = zip(*self._steps, strict=True)
            flow = None if flows[0] is None else np.concatenate(flows)
            self._decoder.look_back(np.concatenate(poses), flow)
        return self._decoder.close(now, Cut(reason, self.last_seen))
