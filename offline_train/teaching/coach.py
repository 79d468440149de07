"""Prompts for gestures, and turns the answers into examples. It goes by the source's clock."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from offline_train.recording import Interval
from offline_train.teaching.motion import body_size, find_motion
from offline_train.teaching.notebook import IDLE, Claim, Example, Notebook
from offline_train.teaching.teacher import Teacher
from stream.core.errors import InputError
from stream.core.events import End, Event
from stream.core.frame import Frame
from stream.core.skeleton import Track

# In seconds. A take is a countdown, the gesture, and a rest.
LEAD_IN, COUNTDOWN, REST = 5.0, 3.0, 2.0
TRIES = 3

_IDLE_PIECE, _SHORTEST_IDLE = 10.0, 2.0
_LONGEST_STEP = 0.5  # between frames; anything longer is time out of view
_IN_VIEW = 0.8  # the share of a take for which its actor must be seen

Phase = Literal["wait", "ready", "go", "rest", "idle"]


@dataclass(frozen=True, slots=True)
class Prompt:
    phase: Phase
    heading: str
    text: str
    count: int | None = None  # the whole seconds left
    note: str = ""  # what became of the last take
    progress: float = 0.0


class Coach(Teacher):
    """Asks for each of `takes` for `seconds`, and then for `idle` seconds of anything else.

    `say` is given each new prompt with the one before, and `show` an event for each saved take.
    """

    def __init__(
        self,
        notebook: Notebook,
        takes: Sequence[str],
        seconds: float,
        idle: float,
        say: Callable[[Prompt, Prompt | None], None],
        show: Callable[[Event], None],
    ) -> None:
        super().__init__(notebook)
        self._takes, self._total = deque(takes), len(takes)
        self._seconds, self._idle, self._say, self._show = seconds, idle, say, show
        self._origin: float | None = None  # when the present countdown begins
        self._now = -math.inf
        self._tries, self._note = 0, ""
        self._prompt: Prompt | None = None
        self._missed = 0
        self.error: InputError | None = None

    def is_done(self) -> bool:
        return super().is_done() or bool(self.error) or not (self._takes or self._idle > 0)

    def owed(self) -> int:
        """How many takes were given up or never reached."""
        return self._missed + len(self._takes)

    def on_frame(self, source: str, frame: Frame) -> None:
        super().on_frame(source, frame)
        self._now = frame.time
        if self._origin is not None and not self.is_done() and self._now >= self._due(self._origin):
            due = self._due(self._origin)
            self._keep(source, self._origin, due)
            if not frame.skeletons or self._now > due + _LONGEST_STEP:
                self._origin = None
        if self._origin is None and frame.skeletons:
            self._origin = self._now + LEAD_IN
        if not self.is_done():
            self._announce()

    def on_gap(self, source: str) -> None:
        """What is complete is kept, and what was cut short is asked for again."""
        if self._origin is not None and not self.is_done():
            enough = self._seconds + REST / 2 if self._takes else _SHORTEST_IDLE
            if self._now >= self._origin + COUNTDOWN + enough:
                self._keep(source, self._origin, self._now)
        self._origin = None
        super().on_gap(source)

    def _due(self, origin: float) -> float:
        length = self._seconds + REST if self._takes else min(self._idle, _IDLE_PIECE)
        return origin + COUNTDOWN + length

    def _keep(self, source: str, origin: float, end: float) -> None:
        try:
            if self._takes:
                self._origin = end
                self._judge(self._keep_take(source, origin, end))
            else:
                self._origin = end - COUNTDOWN  # the next piece follows at once
                self._keep_idle(origin + COUNTDOWN, end)
        except InputError as error:  # going on would only waste the performer's effort
            self.error = error

    def _keep_take(self, source: str, origin: float, end: float) -> str | None:
        """Save the take, or say what is wrong with it."""
        label, asked = self._takes[0], origin + COUNTDOWN
        if not (actor := self._actor(asked, asked + self._seconds)):
            return "you were out of view"
        whole = self._tracks(origin, end)[actor.person]
        if not (motion := find_motion(whole, asked, asked + self._seconds)):
            return "no arm or leg moved far"
        track = self._tracks(motion.calm_from, motion.calm_until)[actor.person]
        claim = Claim(Interval(label, motion.start, motion.end))
        self._notebook.add(Example(track, claim), save=True)
        self._note = f"Saved {label}, {motion.end - motion.start:.1f} s."
        if motion.start <= motion.calm_from or motion.end >= motion.calm_until:
            self._note += " Keep still before and after, or allow more --seconds."
        self._show(
            End(
                source=source, model="", time=self._now, id=len(self._takes), person=actor.person,
                label=label, parts=motion.parts, start=motion.start, end=motion.end, score=1.0,
                reason="finished",
            )
        )  # fmt: skip
        return None

    def _judge(self, fault: str | None) -> None:
        self._tries += 1
        if fault and self._tries < TRIES:
            self._note = f"Once more: {fault}."
            return
        if fault:
            self._note, self._missed = f"Skipped {self._takes[0]}: {fault}.", self._missed + 1
        self._takes.popleft()
        self._tries = 0

    def _keep_idle(self, start: float, end: float) -> None:
        self._idle, self._note = round(self._idle - (end - start), 3), ""
        if track := self._actor(start, end, share=_SHORTEST_IDLE / _IDLE_PIECE):
            self._notebook.add(Example(track, Claim(Interval(IDLE, start, end))), save=True)

    def _actor(self, start: float, end: float, share: float = _IN_VIEW) -> Track | None:
        """The nearest of those in view. Onlookers are not saved, since they may join in."""

        def seen(track: Track) -> float:
            steps = np.diff(track.times)
            return float(steps[steps <= _LONGEST_STEP].sum()) / (end - start)

        def nearness(track: Track) -> float:
            has_depth = track.joints.shape[2] == 3
            return -float(np.nanmedian(track.joints[..., 2])) if has_depth else body_size(track)

        tracks = self._tracks(start, end).values()
        present = [track for track in tracks if seen(track) >= share and body_size(track) > 0]
        return max(present, key=nearness, default=None)

    def _announce(self) -> None:
        done = self._total - len(self._takes)
        heading = f"Take {done + 1} of {self._total}" if self._takes else "Idle time"
        phase, text, until = self._cue()
        count = math.ceil(until - self._now) if math.isfinite(until) else None
        prompt = Prompt(phase, heading, text, count, self._note, done / max(self._total, 1))
        if prompt != self._prompt:
            self._say(prompt, self._prompt)
            self._prompt, self._notebook.prompt = prompt, asdict(prompt)

    def _cue(self) -> tuple[Phase, str, float]:
        """The present phase, its words, and when it ends."""
        if self._origin is None:
            return "wait", "Step into view", math.inf
        if self._now < self._origin:
            return "wait", "Step back, and keep still", math.inf
        asked = self._origin + COUNTDOWN
        if self._now < asked:
            return "ready", f"Get ready: {self._takes[0] if self._takes else 'no gestures'}", asked
        if not self._takes:
            return "idle", "Do anything but the gestures", asked + self._idle
        if self._now < asked + self._seconds:
            return "go", f"Now: {self._takes[0]}", asked + self._seconds
        return "rest", "Rest", math.inf
