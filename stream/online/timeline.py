"""One person's recent best path, and the runs of action on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats, Ints
from stream.core.jit import kernel
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import IDLE
from stream.hierarchy.viterbi import ACTIONLET

_FRESH_STEPS = 4


class Timeline(NamedTuple):
    """Rings in which step t is row t % rows."""

    path: Ints  # (rows, 4, 3)
    belief: Floats  # (rows, 4, S + 1)
    visible: Flags  # (rows, 4)
    strangeness: Floats  # (rows, 4, S + 1); 0 where the model keeps no examples


class Run(NamedTuple):
    """One limb's single pass through an action's phases, as far as it is committed."""

    start: int
    stop: int
    limb: int
    action: int
    over: bool
    belief: float  # in the action, on average
    rival: float  # in the likeliest other action, on average
    fresh: float  # in the action, over the newest steps
    strangeness: float  # as the action, on average


@kernel
def find_runs(
    path: Ints,
    belief: Floats,
    strangeness: Floats,
    actions: Ints,
    phases: Ints,
    spent: Doubles,
    oldest: int,
    since: int,
    commit: int,
    newest: int,
) -> Sequence[tuple[int, int, int, int, bool, float, float, float, float]]:
    """The fields of each `Run` that touches the steps from `since` to `commit`.

    None is followed back past `oldest`. `spent` (4, S + 1) is the step up to which each limb's
    action has been reported: a run mostly before it is left out, and any other starts no earlier.
    """
    rows, runs = len(path), []
    total = np.empty(belief.shape[2])
    for limb in range(LIMBS):
        stop = commit + 1
        while stop > max(since, oldest):
            start, later = stop - 1, path[(stop - 1) % rows, limb, ACTIONLET]
            action = actions[later]
            while start > (max(since, oldest) if action == IDLE else oldest):
                earlier = path[(start - 1) % rows, limb, ACTIONLET]
                if actions[earlier] != action or phases[earlier] > phases[later]:
                    break
                start, later = start - 1, earlier

            if action != IDLE and start + stop > 2 * spent[limb, action]:
                first = max(start, int(spent[limb, action]))
                total[:], strange = 0, 0.0
                for step in range(first, stop):
                    strange += strangeness[step % rows, limb, action] / (stop - first)
                    for other in range(1, len(total)):
                        total[other] += belief[step % rows, limb, other] / (stop - first)
                own, total[action], fresh, rival = total[action], 0, 0.0, 0.0
                for other in range(len(total)):  # `total.max()` would have numba import scipy
                    rival = max(rival, total[other])
                last = min(newest, commit + _FRESH_STEPS)
                for step in range(last - _FRESH_STEPS + 1, last + 1):
                    fresh += belief[max(step, oldest) % rows, limb, action] / _FRESH_STEPS
                over = stop <= commit
                runs.append((first, stop, limb, int(action), over, own, rival, fresh, strange))
            stop = start
    return runs
