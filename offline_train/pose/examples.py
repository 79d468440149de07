"""The taught steps that a model of few takes keeps, to know other movement from them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from offline_train.pose.lessons import Lesson
from offline_train.pose.material import Material
from offline_train.pose.takes import IGNORED, Act
from stream.core.arrays import Flags, Floats
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.examples import Examples

_MOST_STEPS = 1500  # kept for each limb, roughly: each live step is compared with them all
# In the descriptor's unit, radians. Takes in one sitting can be more alike than any later one.
_LEAST_SPREAD, _LONE_SPREAD = 0.45, 0.7


class _Performance(NamedTuple):
    act: Act
    descriptor: Floats  # (T, 4, D)
    subject: str | None


def keep_examples(material: Material, lessons: Sequence[Lesson]) -> Examples:
    shown = list(_performances(lessons, material.delay))
    stride = -(-sum(len(each.descriptor) for each in shown) // _MOST_STEPS)
    rows: list[list[tuple[Floats, int, int]]] = [[] for _ in range(LIMBS)]
    for number, (act, descriptor, _) in enumerate(shown):
        for limb in act.limbs:
            # Left limbs are described mirrored, so a mirror image is the same step.
            for side, action in ((limb, act.action), (limb ^ 1, material.twins[act.action])):
                if action != IGNORED:
                    rows[side] += [(x, action + 1, number) for x in descriptor[::stride, limb, :-1]]

    count, size = max(map(len, rows)), shown[0].descriptor.shape[2] - 1
    steps = np.zeros((LIMBS, size, count), np.float32)
    actions, sources = np.zeros((2, LIMBS, count), np.int32)
    for limb, own in enumerate(rows):
        for n, (step, action, number) in enumerate(own):
            steps[limb, :, n], actions[limb, n], sources[limb, n] = step, action, number

    spreads = np.ones(len(material.actions) + 1, np.float32)
    gaps: list[list[float]] = [[] for _ in material.actions]
    for number, (act, descriptor, _) in enumerate(shown):
        others = Examples(steps, actions * _compared(shown, number)[sources], spreads)
        if gap := others.strangeness(descriptor)[:, act.limbs, act.action + 1].mean():
            gaps[act.action].append(float(gap))
    spreads[1:] = [max(np.median(each or [_LONE_SPREAD]), _LEAST_SPREAD) for each in gaps]
    return Examples(steps, actions, spreads)


def _compared(shown: Sequence[_Performance], number: int) -> Flags:
    """Other people's performances of its action or, failing those, all but the one itself."""
    act, _, subject = shown[number]
    strangers = np.array([s.subject != subject and s.act.action == act.action for s in shown])
    return strangers if strangers.any() else np.arange(len(shown)) != number


def _performances(lessons: Sequence[Lesson], delay: int) -> Iterator[_Performance]:
    for lesson in lessons:
        take, descriptor = lesson.take, lesson.seen.descriptor
        for act in take.acts if lesson.real else ():
            first = min(act.start + delay, len(take) - 1)
            yield _Performance(act, descriptor[first : act.stop + delay], take.subject)
