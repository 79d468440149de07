"""The state machine that makes one start and one end of each action."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stream.core.events import End, Event, Reason, Start
from stream.core.skeleton import PARTS
from stream.hierarchy.descriptor import LIMBS
from stream.online.candidates import Candidate, merge
from stream.online.context import Context
from stream.online.timeline import Run, Timeline, find_runs

_LATE_DISCOUNT = 0.2  # off the early score, by the time an action has its usual length
_PATIENCE = 0.4  # seconds for which the best path may drop a started action before it is cancelled
MEMORY = 20.0  # seconds of a long action that its score is judged on
_AFTERTHOUGHT = 1.0  # seconds after its end in which an action can still be found


class Cut(NamedTuple):
    """Why a person's stream stops, and when they were last seen."""

    reason: Reason
    time: float


@dataclass(slots=True)
class _Started:
    id: int
    latest: Candidate
    start: int
    seen: int  # the last commit at which the best path held it


class ActionReporter:
    """Reads a timeline one committed step at a time. What it has reported, it never revisits."""

    def __init__(self, context: Context, origin: float) -> None:
        self._context, self._model, self._origin = context, context.model, origin
        self._start_weights = self._model.calibration.start.tolist()
        self._end_weights = self._model.calibration.end.tolist()
        self._early = float(self._model.calibration.early[0])
        self._memory = round(MEMORY * self._model.rate)
        self._afterthought = round(_AFTERTHOUGHT * self._model.rate)
        self._spent = np.zeros((LIMBS, len(self._model.actions) + 1))
        self._free_from = [origin] * LIMBS  # when each limb's last action was said to end
        self._started: list[_Started] = []
        self._committed = -1
        self.candidates: list[Candidate] = []  # as of the last commit
        self._last_ended = -math.inf

    def advance(self, timeline: Timeline, commit: int, newest: int, now: float) -> list[Event]:
        """Commit every step up to `commit`."""
        events: list[Event] = []
        while self._committed < commit:
            self._committed += 1
            self.candidates = self._find(timeline, newest)
            if self.candidates or self._started:
                events += self._reconcile(now, None)
        return events

    def close(self, timeline: Timeline, newest: int, now: float, cut: Cut) -> list[Event]:
        """Commit what is left, and end whatever is still under way."""
        events = self.advance(timeline, newest, newest, now)
        found = self._find(timeline, newest, in_view=newest + 1)
        self.candidates = [each._replace(over=True) for each in found]
        events += self._reconcile(now, cut)
        # A start that is cancelled in the same breath could only mislead.
        void = {e.id for e in events if isinstance(e, End) and e.reason == "cancelled"}
        void &= {e.id for e in events if isinstance(e, Start)}
        return [e for e in events if not (isinstance(e, Start | End) and e.id in void)]

    @property
    def idle_steps(self) -> float:
        """How many have been committed since an action was last under way."""
        return 0 if self._started else self._committed - self._last_ended

    def is_sure_of(self, limb: int) -> bool:
        """Whether the limb is in a started action that still looks right."""
        return any(
            limb in each.latest.limbs and each.latest.score(self._start_weights) >= self._early
            for each in self._started
        )

    def _find(self, timeline: Timeline, newest: int, in_view: float = math.inf) -> list[Candidate]:
        commit, graph = self._committed, self._model.energy.graph
        path, belief, visible, strangeness = timeline
        steps = max(commit - self._memory, 0), commit - self._afterthought, commit, newest
        runs = find_runs(path, belief, strangeness, graph.action, graph.phase, self._spent, *steps)
        if not runs:
            return []
        limbs = visible[commit % len(path)].tolist()
        return merge(map(Run._make, runs), limbs, self._model, in_view)

    def _reconcile(self, now: float, cut: Cut | None) -> list[Event]:
        """Carry on or end the started actions, then start those that are new."""
        events: list[Event] = []
        candidates = list(self.candidates)
        for started in list(self._started):
            if candidate := next((c for c in candidates if _continues(c, started.latest)), None):
                candidates.remove(candidate)
                started.latest, started.seen = candidate, self._committed
                if candidate.start > self._committed - self._memory:
                    started.start = candidate.start
                if candidate.over:
                    events.append(self._end(started, now, cut))
            elif cut or self._committed - started.seen > _PATIENCE * self._model.rate:
                events.append(self._end(started, now, cut))

        for candidate in candidates:
            score = candidate.score(self._end_weights if candidate.over else self._start_weights)
            if score >= self._needed_score(candidate) and self._is_free(candidate):
                number = next(self._context.ids)
                started = _Started(number, candidate, candidate.start, self._committed)
                self._started.append(started)
                fields = self._describe(started, self._time(started.start), now, score)
                events.append(Start(**fields))
                if candidate.over:
                    events.append(self._end(started, now, cut))
        return events

    def _needed_score(self, candidate: Candidate) -> float:
        """Gestures that begin alike cannot be told apart early, so a young one must be likelier."""
        usual = self._model.durations[candidate.action - 1] * self._model.rate
        ripeness = min(max(2 * (candidate.stop - candidate.start) / usual - 1, 0), 1)
        needed = 0 if candidate.over else self._early - _LATE_DISCOUNT * ripeness
        return max(needed, self._context.min_score)

    def _is_free(self, candidate: Candidate) -> bool:
        """Whether no started action has its limbs, and no end just sent has claimed its steps."""
        middle = (candidate.start + candidate.stop) / 2
        return not (
            any(_conflicts(candidate, started.latest) for started in self._started)
            or any(self._spent[limb, candidate.action] >= middle for limb in candidate.voters)
        )

    def _end(self, started: _Started, now: float, cut: Cut | None) -> End:
        self._started.remove(started)
        self._last_ended = self._committed
        latest, min_score = started.latest, self._context.min_score
        score = latest.score(self._end_weights)
        start, end = self._extent(started)
        reason: Reason = "finished"
        if cut and latest.stop > self._committed:
            reason, end = cut
        if started.seen < self._committed or score < min_score:
            reason, score = "cancelled", min(score, min_score)
        fields = self._describe(started, start, now, score)
        end = max(min(round(end, 6), now), fields["start"])
        if reason != "cancelled":
            for limb in latest.limbs:
                actions = slice(None) if limb in latest.voters else latest.action
                self._spent[limb, actions] = np.maximum(self._spent[limb, actions], latest.stop)
            for limb in latest.voters:
                self._free_from[limb] = end
        return End(**fields, end=end, reason=reason)

    def _extent(self, started: _Started) -> tuple[float, float]:
        """The decoded start and end, moved to where the training labels would have put them."""
        start, end = self._time(started.start), self._time(started.latest.stop)
        usual = self._model.durations[started.latest.action - 1]
        margins = usual * self._model.calibration.margins @ (1, shortfall(end - start, usual))
        before, after = np.maximum(margins, (start - end) / 4).tolist()
        return start - before, end + after

    def _describe(
        self, started: _Started, start: float, now: float, score: float
    ) -> dict[str, Any]:
        latest = started.latest
        return self._context.stamp(now, score) | {
            "id": started.id,
            "label": self._model.actions[latest.action - 1],
            "parts": tuple(PARTS[limb] for limb in latest.limbs),
            "start": max(round(start, 6), *(self._free_from[r] for r in latest.voters)),
        }

    def _time(self, step: int) -> float:
        return self._origin + max(step - self._model.delay, 0) / self._model.rate


def shortfall(length: float, usual: float) -> float:
    """The share of its usual length that an action lacks."""
    return max(1 - length / usual, 0)


def _continues(candidate: Candidate, latest: Candidate) -> bool:
    return (
        candidate.action == latest.action
        and not candidate.voters.isdisjoint(latest.limbs)
        and candidate.start < latest.stop + 2
        and candidate.stop > latest.start
    )


def _conflicts(candidate: Candidate, other: Candidate) -> bool:
    limbs = other.limbs if candidate.action == other.action else other.voters
    return not candidate.voters.isdisjoint(limbs)
