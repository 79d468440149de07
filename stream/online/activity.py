"""Which activity fits best, over a sliding window or a whole recording."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles
from stream.core.events import Activity, Event
from stream.hierarchy.decoder import NEUTRAL
from stream.hierarchy.model import PoseModel
from stream.online.candidates import probability
from stream.online.context import Context

_HOLD = 0.6  # seconds for which a new leader must last before it is reported
_CLEAR_SCORE = 0.6


class Verdict(NamedTuple):
    """Chains are `NEUTRAL` where no activity fits."""

    leader: int  # the chain with the most energy
    activity: int
    cues: tuple[float, ...]

    @classmethod
    def of(cls, energies: Doubles, model: PoseModel) -> "Verdict":
        values = energies[: len(model.activities) + 1].tolist()
        leader = activity = values.index(max(values))
        ranked = sorted(values[1:] if len(values) > 2 else values)
        # Where each activity is a single action, there is no script to miss: any action fits.
        if model.activities == model.actions and len(values) > 2 and ranked[-1] - ranked[0] > 1:
            activity = values.index(ranked[-1])
        if activity == NEUTRAL:
            return cls(leader, activity, (0.0, 0.0, 1.0))
        lead = (ranked[-1] - ranked[-2]) / (model.window * model.rate)
        return cls(leader, activity, (1.0, math.log(lead + 0.01), 0.0))

    def label(self, model: PoseModel) -> str | None:
        return None if self.activity == NEUTRAL else model.activities[self.activity - 1]


class ActivityReporter:
    """Max-plus cannot take the oldest step back out of a score. So a chain's energy over the
    window is its best energy now, less its best energy when the window opened."""

    def __init__(self, context: Context, window: float) -> None:
        self._context, self._model = context, context.model
        steps = None if math.isinf(window) else max(round(window * self._model.rate), 1) + 1
        self._totals = deque([np.zeros(self._model.energy.weights.alpha.shape[2])], steps)
        self._weights = self._model.calibration.activity.tolist()
        self._reported: str | None = None
        self._held = 0
        self.verdict = Verdict.of(self._totals[0], self._model)

    def push(self, totals: Doubles, now: float, idle_steps: float) -> list[Event]:
        """Take one more step. `idle_steps` have passed since an action was last reported."""
        self._totals.append(totals.copy())
        previous, self.verdict = self.verdict, Verdict.of(totals - self._totals[0], self._model)
        self._held = self._held + 1 if self.verdict.activity == previous.activity else 0
        unfounded = self.verdict.activity != NEUTRAL and idle_steps >= len(self._totals)
        if unfounded or self._held < _HOLD * self._model.rate:
            return []
        return self.report(now, _CLEAR_SCORE)

    def report(self, now: float, needed: float = 0.0) -> list[Event]:
        """The leader, if it is news and likely enough."""
        label = self.verdict.label(self._model)
        if label == self._reported:
            return []
        score = probability(self._weights, self.verdict.cues)
        if label is not None and score < max(needed, self._context.min_score):
            return []
        self._reported = label
        return [Activity(**self._context.stamp(now, score), label=label)]

    def withdraw(self, now: float) -> list[Event]:
        """Someone who has left is doing nothing."""
        reported, self._reported = self._reported, None
        return [Activity(**self._context.stamp(now, 1.0), label=None)] if reported else []
