"""Sliding-window Viterbi for one person."""

import math

import numpy as np

from stream.core.arrays import Floats
from stream.core.events import Event
from stream.hierarchy.decoder import NEUTRAL, Viterbi
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import Observations
from stream.online.actions import MEMORY, ActionReporter, Cut
from stream.online.activity import ActivityReporter
from stream.online.context import Context
from stream.online.timeline import Timeline

_REVISED_SECONDS = 3.0  # how far behind the committed step the best path may still change
_FIRST_ROWS = 64


class PersonDecoder:
    """Takes a person's observations one step at a time, and commits each `lag` seconds later."""

    def __init__(self, context: Context, origin: float, lag: float, window: float) -> None:
        model = context.model
        self._lag = max(math.floor(min(lag * model.rate, 1e9) + 1e-6) - model.delay, 0)
        self._depth = self._lag + round(_REVISED_SECONDS * model.rate)
        self._viterbi = Viterbi(model.energy, min(self._depth, _FIRST_ROWS))
        self._margin = round(MEMORY * model.rate) + 1
        rows = len(self._viterbi.trellis.score) + self._margin
        self._timeline = Timeline(
            np.zeros((rows, LIMBS, 3), np.int32),
            np.zeros((rows, LIMBS, len(model.actions) + 1), np.float32),
            np.zeros((rows, LIMBS), np.bool_),
            np.zeros((rows, LIMBS, len(model.actions) + 1), np.float32),
        )
        self._chains, self._examples = np.full(LIMBS, NEUTRAL), model.examples
        self.actions = ActionReporter(context, origin)
        self.activity = ActivityReporter(context, window)

    def push(self, seen: Observations, now: float) -> list[Event]:
        viterbi, step = self._viterbi, self._viterbi.steps
        if step == len(viterbi.trellis.score) < self._depth:
            self._deepen(min(2 * step, self._depth))
        viterbi.push(seen)
        path, belief, visible, strangeness = self._timeline
        belief[step % len(path)], visible[step % len(path)] = seen.belief[0], seen.visible[0]
        if self._examples:
            strangeness[step % len(path)] = self._examples.strangeness(seen.descriptor)[0]
        self.activity.push(viterbi.trellis.total)
        self._follow_leader()
        events = self.actions.advance(self._timeline, step - self._lag, step, now)
        return events + self.activity.report(now, self.actions.idle_steps)

    def look_back(self, poses: Floats, flow: Floats | None) -> None:
        """Before closing a stream that fits in the window, judge it whole, as `annotate` would."""
        self.activity.look_back(poses, flow)
        self._follow_leader()

    def close(self, now: float, cut: Cut) -> list[Event]:
        newest = self._viterbi.steps - 1
        events = self.actions.close(self._timeline, newest, now, cut)
        # Someone who has left is doing nothing.
        idle_steps = math.inf if cut.reason == "person_lost" else self.actions.idle_steps
        return events + self.activity.report(now, idle_steps, final=True)

    def _follow_leader(self) -> None:
        """Trace each limb's path in the leading activity's chain, but cut no clear action short."""
        viterbi, leader = self._viterbi, self.activity.verdict.leader
        settled = np.full(LIMBS, viterbi.steps - 2)
        for limb, chain in enumerate(self._chains.tolist()):
            if chain != leader and not self.actions.is_sure_of(limb):
                self._chains[limb], settled[limb] = leader, -1
        oldest = max(viterbi.steps - len(viterbi.trellis.score), 0)
        viterbi.trace(self._chains, self._timeline.path, oldest, settled)

    def _deepen(self, rows: int) -> None:
        """A long lag takes its memory only as the stream comes to need it."""
        self._viterbi.enlarge(rows, self._viterbi.trellis.poselet.shape[1])
        longer = (np.resize(r, (rows + self._margin, *r.shape[1:])) for r in self._timeline)
        self._timeline = Timeline._make(longer)
