"""The bar that an activity must clear: the neutral chain's share of the order term."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_train.pose.lessons import Lesson, thinned
from stream.hierarchy.decoder import NEUTRAL, Decoding
from stream.hierarchy.energy import IDLE
from stream.hierarchy.model import PoseModel
from stream.online.activity import STILLNESS

_SAFETY = 1.0  # nats a step of action: a stranger's activity may fit worse than any lesson's
_OUT_OF_REACH = 20.0


def set_activity_bar(model: PoseModel, lessons: Sequence[Lesson]) -> PoseModel:
    """Reward the neutral chain for any action, as far as true activities still outscore it."""
    if not len(model.networks.encode):
        # Without beliefs there is no measure of action. As in the paper, some activity always fits.
        return _reward_neutral(model, a_step=-_OUT_OF_REACH, for_action=0.0)
    margins = []
    for lesson in thinned([each for each in lessons if each.take.activity]):
        energies = Decoding(model.energy, lesson.seen).energies
        if 1 + energies[1 : len(model.activities) + 1].argmax() == lesson.take.activity:
            lead = energies[lesson.take.activity] - energies[NEUTRAL]
            action = lesson.seen.presence[:, 1:].sum()
            margins.append((lead - STILLNESS * len(lesson.take)) / (action + 1))
    bar = max(float(np.quantile(margins, 0.005)) - _SAFETY, -1) if margins else 0
    return _reward_neutral(model, a_step=STILLNESS, for_action=bar)


def _reward_neutral(model: PoseModel, *, a_step: float, for_action: float) -> PoseModel:
    order = model.energy.weights.order.copy()
    order[IDLE, -1, NEUTRAL], order[1:, -1, NEUTRAL] = a_step, for_action
    weights = model.energy.weights._replace(order=order)
    return replace(model, energy=replace(model.energy, weights=weights))
