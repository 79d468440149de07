"""From actors to events: a tube for each action that an actor is likely to be doing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stream.core.arrays import Doubles
from stream.core.events import Detection, Event, Tube
from stream.lastdpm.actors import MAX_TUBE, MEMORY, Actor
from stream.lastdpm.hits import clipped
from stream.lastdpm.model import VideoModel
from stream.lastdpm.slices import Slice
from stream.lastdpm.trajectories import Cut
from stream.lastdpm.vocabulary import Described
from stream.online.reel import Reel

_HOLD = 0.2  # of the minimum score: a tube goes on while it stays above this
_EDGE = 0.6  # seconds from a cut, within which an action is taken to reach it
_SHORTEST = 0.4  # seconds


class Setting(NamedTuple):
    """What the events of one shot have in common."""

    model: VideoModel
    source: str
    reel: Reel
    start: float
    picture: tuple[int, int]  # the source's width and height
    size: tuple[int, int]  # the working picture's


class Look(NamedTuple):
    """One slice, and who is in it. Actors change, so it holds only until the next slice."""

    setting: Setting
    piece: Slice
    seen: Described
    present: dict[Actor, Doubles]  # with the probability of each action
    lost: list[Actor]


@dataclass(slots=True)
class _Open:
    id: int
    start: float
    peak: float = 0.0


class TubeReporter:
    """The tubes of one stream, at one minimum score."""

    _setting: Setting  # of the shot that the open tubes are in

    def __init__(self, ids: Iterator[int], min_score: float) -> None:
        self._ids, self._min_score = ids, min_score
        self._open: dict[Actor, dict[int, _Open]] = {}
        self._free_from: dict[Actor, Doubles] = {}  # when each action's next tube may start

    def push(self, look: Look | Cut) -> list[Event]:
        if isinstance(look, Cut):
            return self._close(look.end)
        self._setting = look.setting
        events = [e for actor in look.lost for e in self._give_up(actor, actor.moving_until)]
        for actor, scores in look.present.items():
            if actor not in self._open:
                early = actor.moving_from - self._setting.start <= _EDGE
                start = self._setting.start if early else actor.moving_from
                self._open[actor], self._free_from[actor] = {}, np.full(len(scores), start)
            events += self._end_tubes(actor, scores) + self._grow_tubes(actor, scores)
        return events

    def _close(self, end: float) -> list[Event]:
        """The shot is over, and with it every tube."""
        events = []
        for actor in list(self._open):
            reaches = end - actor.moving_until <= _EDGE
            events += self._give_up(actor, end if reaches else actor.moving_until)
        return events

    def _end_tubes(self, actor: Actor, scores: Doubles) -> list[Event]:
        events: list[Event] = []
        for action, tube in list(self._open[actor].items()):
            if scores[action] < _HOLD * self._min_score:
                turn = self._setting.model.turning_point(actor, action, begins=False)
                end = max(turn or actor.recent[0][0], tube.start + _SHORTEST)
            elif actor.end - tube.start > MAX_TUBE:
                end = tube.start + MAX_TUBE
            else:
                continue
            detection = self._detection(actor, action, self._open[actor].pop(action), end)
            self._free_from[actor][action] = detection.end
            events.append(detection)
        return events

    def _grow_tubes(self, actor: Actor, scores: Doubles) -> list[Event]:
        tubes, events = self._open[actor], list[Event]()
        for action in np.flatnonzero(scores >= self._min_score).tolist():
            if action not in tubes:
                turn = self._setting.model.turning_point(actor, action, begins=True)
                start = max(self._free_from[actor][action], turn or actor.end - 2 * MEMORY)
                tubes[action] = _Open(next(self._ids), float(start))
        if tubes:
            numbers, times, end = self._setting.reel.between(actor.end - 0.1, actor.end)
            box, parts = self._numbered(actor, numbers[-1:], times[-1:]), self._scaled(actor.parts)
            for action, tube in tubes.items():
                tube.peak = max(tube.peak, float(scores[action]))
                fields = self._fields(action, tube.id, tube.start, end, tube.peak)
                events.append(Tube(**fields, boxes=box, part_boxes=tuple(map(tuple, parts))))
        return events

    def _give_up(self, actor: Actor, end: float) -> list[Event]:
        del self._free_from[actor]
        return [self._detection(actor, *tube, end) for tube in self._open.pop(actor).items()]

    def _detection(self, actor: Actor, action: int, tube: _Open, end: float) -> Detection:
        numbers, times, end = self._setting.reel.between(tube.start, end)
        fields = self._fields(action, tube.id, float(times[0]), end, tube.peak)
        return Detection(**fields, boxes=self._numbered(actor, numbers, times))

    def _fields(
        self, action: int, number: int, start: float, end: float, score: float
    ) -> dict[str, Any]:
        setting = self._setting
        return {
            "source": setting.source,
            "model": setting.model.name,
            "time": setting.reel.now,
            "id": number,
            "label": setting.model.actions[action],
            "start": round(start, 4),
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
        edges = (edges * np.tile(np.divide(picture, self._setting.size), 2)).round()
        return list(clipped(edges, picture).astype(int).tolist())
