"""Keeps the poses around each action that a model reports, in case it was a misfire."""

import math

from offline_train.recording import Interval
from offline_train.teaching.notebook import IDLE, Claim, Example, Notebook
from offline_train.teaching.teacher import MEMORY, Teacher
from stream.core.events import End, Event, Start
from stream.core.frame import Frame

_MARGIN = 1.0  # seconds kept on either side
_SETTLE = 1.5  # seconds after an end, by when an action in its margin has been announced


class Critic(Teacher):
    """Saves nothing by itself: what a model says is no label until a person has looked at it."""

    def __init__(self, notebook: Notebook) -> None:
        super().__init__(notebook)
        self._claims: dict[int, tuple[int, Claim]] = {}  # by event id, with whose each is
        self._ended: list[End] = []

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Start | End):
            return
        end = event.end if isinstance(event, End) else math.inf
        interval = Interval(event.label, event.start, end, event.parts)
        _, claim = self._claims.setdefault(event.id, (event.person, Claim(interval)))
        claim.interval = interval
        if isinstance(event, End) and event.reason == "cancelled":
            claim.saved_as = IDLE  # for the examples that it is already beside
            del self._claims[event.id]
        elif isinstance(event, End):
            self._ended.append(event)

    def on_frame(self, source: str, frame: Frame) -> None:
        super().on_frame(source, frame)
        self._cut(frame.time - _SETTLE)

    def on_gap(self, source: str) -> None:
        self._cut(math.inf)
        self._claims.clear()
        super().on_gap(source)

    def _cut(self, before: float) -> None:
        while self._ended and self._ended[0].end < before:
            event = self._ended.pop(0)
            if example := self._example(event):
                self._notebook.add(example, save=False)
            recent = event.end - MEMORY
            self._claims = {
                number: (person, claim)
                for number, (person, claim) in self._claims.items()
                if claim.interval.end > recent
            }

    def _example(self, event: End) -> Example | None:
        """Its margins stop short of other actions, which nobody has vouched for."""
        start, end, beside = event.start - _MARGIN, event.end + _MARGIN, []
        for number, (person, other) in self._claims.items():
            if person != event.person or number == event.id:
                continue
            if other.interval.end <= event.start:
                start = max(start, other.interval.end)
            elif other.interval.start >= event.end:
                end = min(end, other.interval.start)
            else:
                beside.append(other)
        track = self._tracks(start, end).get(event.person)
        if track is None or event.id not in self._claims:
            return None
        return Example(track, self._claims[event.id][1], tuple(beside))
