"""Which activity fits best, over a sliding window or a whole recording."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Floats
from stream.core.events import Activity, Event
from stream.hierarchy.decoder import NEUTRAL
from stream.hierarchy.gist import with_gist
from stream.hierarchy.model import PoseModel
from stream.online.candidates import probability
from stream.online.context import Context

STILLNESS = 0.05  # the energy a step that an activity must gain, or it is taken for noise
_NO_CUES = (0.0, 0.0, 1.0)  # cues are: an activity fits, its log lead, none fits
_HOLD = 0.6  # seconds for which a new leader must last before it is reported
_CLEAR_SCORE = 0.6


class Verdict(NamedTuple):
    """Chains are `NEUTRAL` where no activity fits."""

    leader: int  # the chain with the most energy
    activity: int
    cues: tuple[float, ...]

    @classmethod
    def of(cls, energies: Doubles, steps: int, model: PoseModel) -> "Verdict":
        """From each chain's energy over `steps` steps."""
        values = energies[: len(model.activities) + 1].tolist()
        leader = activity = values.index(max(values))
        ranked = sorted(values[1:] if len(values) > 2 else values)
        # Where each activity is a single action, there is no script to miss: any action fits.
        single = model.activities == model.actions and len(values) > 2
        if single and ranked[-1] - ranked[0] > STILLNESS * steps:
            activity = values.index(ranked[-1])
        if activity == NEUTRAL:
            return cls(leader, activity, _NO_CUES)
        lead = (ranked[-1] - ranked[-2]) / (model.window * model.rate)
        return cls(leader, activity, (1.0, math.log(lead + 0.01), 0.0))

    def label(self, model: PoseModel) -> str | None:
        return None if self.activity == NEUTRAL else model.activities[self.activity - 1]


def in_hindsight(
    model: PoseModel, poses: Floats, flow: Floats | None, energies: Doubles
) -> Doubles:
    """The chains' `energies` for all of somebody's `poses`, once no more will come."""
    fits = Verdict.of(energies, len(poses), model).activity != NEUTRAL
    return with_gist(model, poses, flow, energies) if fits else energies


class ActivityReporter:
    """Max-plus cannot take the oldest step back out of a score. So a chain's energy over the
    window is its best energy now, less its best energy when the window opened."""

    def __init__(self, context: Context, window: float) -> None:
        self._context, self._model = context, context.model
        self.steps = max(round(min(window * self._model.rate, 1e9)), 1)
        self._totals = deque([np.zeros(self._model.energy.weights.alpha.shape[2])], self.steps + 1)
        self._weights = self._model.calibration.activity.tolist()
        self._reported: str | None = None
        self._held = 0
        self.verdict = Verdict(NEUTRAL, NEUTRAL, _NO_CUES)

    def push(self, totals: Doubles) -> None:
        """Take each chain's best energy after one more step."""
        self._totals.append(totals.copy())
        verdict = Verdict.of(totals - self._totals[0], len(self._totals) - 1, self._model)
        self._held = self._held + 1 if verdict.activity == self.verdict.activity else 0
        self.verdict = verdict

    def look_back(self, poses: Floats, flow: Floats | None) -> None:
        """Judge again, by all of the person's steps, which the window must still hold."""
        energies = in_hindsight(self._model, poses, flow, self._totals[-1])
        self.verdict = Verdict.of(energies, len(poses), self._model)

    def report(self, now: float, idle_steps: float, *, final: bool = False) -> list[Event]:
        """The verdict, if it is news, has lasted and is likely enough; if `final`, less patiently.

        An activity is what actions add up to, so none is reported without one in the window.
        """
        verdict = self.verdict
        if idle_steps >= len(self._totals):
            verdict = Verdict(NEUTRAL, NEUTRAL, _NO_CUES)
        elif self._held < _HOLD * self._model.rate and not final:
            return []
        if (label := verdict.label(self._model)) == self._reported:
            return []
        score = probability(self._weights, verdict.cues)
        if label and score < max(0 if final else _CLEAR_SCORE, self._context.min_score):
            return []
        self._reported = label
        return [Activity(**self._context.stamp(now, score), label=label)]
