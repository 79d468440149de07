"""From actors to events: a tube for each action that an actor is likely to be doing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream.core.arrays import Doubles
from stream.core.events import Detection, Event, Tube
from stream.lastdpm.actors import MAX_TUBE, MEMORY, PATIENCE, Actor
from stream.lastdpm.hits import clipped
from stream.lastdpm.model import Shot, VideoModel
from stream.lastdpm.slices import Described, Slice

_HOLD = 0.5  # of the minimum score: a tube goes on while it stays above this
_MOST_FRAMES = 10_000  # in one tube


class Reel:
    """The times and numbers of the recent frames."""

    def __init__(self) -> None:
        self._frames = deque[tuple[float, int]](maxlen=_MOST_FRAMES)

    @property
    def now(self) -> float:
        return self._frames[-1][0]

    def add(self, time: float, number: int | None) -> None:
        following = self._frames[-1][1] + 1 if self._frames else 0
        self._frames.append((time, following if number is None else number))
        while self._frames[0][0] < time - MAX_TUBE - 4 * MEMORY:
            self._frames.popleft()

    def between(self, start: float, end: float) -> tuple[list[int], Doubles, float]:
        """The numbers and times of the frames, dropped ones too, and when the last one is over."""
        times, numbers = np.array(self._frames).T
        first, last = (int(np.abs(times - time).argmin()) for time in (start, end))
        times, numbers = times[first : last + 1], numbers[first : last + 1]
        if (np.diff(numbers) > 0).all() and numbers[-1] - numbers[0] < _MOST_FRAMES:
            every = np.arange(numbers[0], numbers[-1] + 1)
            times, numbers = np.interp(every, numbers, times), every
        period = (times[-1] - times[0]) / max(len(times) - 1, 1)
        return numbers.astype(int).tolist(), times, float(times[-1] + period)


@dataclass(slots=True)
class _Open:
    id: int
    start: float
    score: float


@dataclass(frozen=True, slots=True)
class Setting:
    """What the events of one shot have in common."""

    model: VideoModel
    source: str
    min_score: float
    ids: Iterator[int]
    reel: Reel
    start: float  # of the shot
    picture: tuple[int, int]  # the source's width and height


class TubeReporter:
    """The tubes of one shot."""

    def __init__(self, setting: Setting, size: tuple[int, int]) -> None:
        self._setting, self._size = setting, size
        self._shot = Shot(setting.model, size)
        self._open: dict[Actor, dict[int, _Open]] = {}
        self._free_from: dict[Actor, Doubles] = {}  # when each action's last tube ended

    def push(self, piece: Slice) -> tuple[Described, list[Event]]:
        seen, present, lost = self._shot.push(piece)
        events = [event for actor in lost for event in self._give_up(actor, actor.end)]
        return seen, events + [event for actor in present for event in self._update(actor)]

    def close(self, end: float) -> list[Event]:
        """The shot is over. Whoever was still being followed is taken to act until its end."""
        return [
            event
            for actor in list(self._open)
            for event in self._give_up(actor, end if end - actor.end <= PATIENCE else actor.end)
        ]

    def _update(self, actor: Actor) -> list[Event]:
        setting, events = self._setting, list[Event]()
        scores = setting.model.probabilities(actor)
        if actor not in self._open:
            # Likewise, an actor who is found just after a cut was there from it.
            start = setting.start if actor.start - setting.start <= PATIENCE else actor.start
            self._open[actor], self._free_from[actor] = {}, np.full(len(scores), start)
        tubes, free_from = self._open[actor], self._free_from[actor]
        for action, tube in list(tubes.items()):
            if (
                faded := scores[action] < _HOLD * setting.min_score
            ) or actor.end - tube.start > MAX_TUBE:
                # The bag forgets slowly, so an action that has faded ended a while ago.
                end = max(actor.end - MEMORY / 2, (tube.start + actor.end) / 2)
                free_from[action] = end if faded else tube.start + MAX_TUBE
                events.append(self._detection(actor, action, tubes.pop(action), free_from[action]))
        for action in np.flatnonzero(scores >= setting.min_score).tolist():
            if action not in tubes:
                start = max(free_from[action], actor.end - MEMORY)
                tubes[action] = _Open(next(setting.ids), start, 0.0)
        if tubes:
            numbers, times, end = setting.reel.between(actor.end - 0.1, actor.end)
            boxes, parts = (
                self._numbered(actor, numbers[-1:], times[-1:]),
                self._scaled(actor.parts),
            )
            for action, tube in tubes.items():
                tube.score = max(tube.score, float(scores[action]))
                fields = self._fields(action, tube, tube.start, end, float(scores[action]))
                events.append(Tube(**fields, boxes=boxes, part_boxes=tuple(map(tuple, parts))))
        return events

    def _give_up(self, actor: Actor, end: float) -> list[Event]:
        self._free_from.pop(actor)
        return [self._detection(actor, *tube, end) for tube in self._open.pop(actor).items()]

    def _detection(self, actor: Actor, action: int, tube: _Open, end: float) -> Detection:
        numbers, times, end = self._setting.reel.between(tube.start, end)
        fields = self._fields(action, tube, float(times[0]), end, tube.score)
        return Detection(**fields, boxes=self._numbered(actor, numbers, times))

    def _fields(
        self, action: int, tube: _Open, start: float, end: float, score: float
    ) -> dict[str, Any]:
        setting = self._setting
        return {
            "source": setting.source,
            "model": setting.model.name,
            "time": setting.reel.now,
            "id": tube.id,
            "label": setting.model.actions[action],
            "start": round(float(start), 4),
            "end": round(end, 4),
            "score": float(f"{score:.4g}"),
        }

    def _numbered(
        self, actor: Actor, numbers: list[int], times: Doubles
    ) -> tuple[tuple[int, ...], ...]:
        boxes = self._scaled(actor.boxes(times))
        return tuple((number, *box) for number, box in zip(numbers, boxes, strict=True))

    def _scaled(self, boxes: Doubles) -> list[list[int]]:
        """In whole pixels of the source."""
        picture = self._setting.picture
        edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        edges = (edges * np.tile(np.divide(picture, self._size), 2)).round()
        return list(clipped(edges, picture).astype(int).tolist())
