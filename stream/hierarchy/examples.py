"""The steps that a model was taught with, and how far a limb is from them.

Networks that saw a few gestures take any movement for the nearest of them. Only a distance can
say that it is none.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.core.jit import kernel
from stream.hierarchy.descriptor import ANGLES, LIMBS

_ANGLE_COUNT = ANGLES.stop
_MOTION_WEIGHT = 0.25  # of its squares, against the angles'


class Examples(NamedTuple):
    """Up to N taught steps for each limb. Those that only fill the arrays have action 0."""

    taught_steps: Floats  # (4, D - 1, N): descriptors, less the squared norm
    taught_actions: Ints  # (4, N)
    spreads: Floats  # (S + 1,): how far a take of each action typically is from the others

    def strangeness(self, descriptor: Floats) -> Floats:
        """descriptor (T, 4, D) -> (T, 4, S + 1): the distance to each action's nearest step, in
        spreads. It is 0 for an action that the limb has no step of."""
        return _strangeness(descriptor, *self)


@kernel
def _strangeness(descriptor: Floats, steps: Floats, actions: Ints, spreads: Floats) -> Floats:
    strangeness = np.full((len(descriptor), LIMBS, len(spreads)), np.inf, np.float32)
    squares = np.empty(steps.shape[2], np.float32)
    for t in range(len(descriptor)):
        for limb in range(LIMBS):
            squares[:] = 0
            for i in range(steps.shape[1]):
                # An angle that cannot be seen is 0, and is no difference.
                x, taught = descriptor[t, limb, i], steps[limb, i]
                weight = np.float32(1 if i < _ANGLE_COUNT else _MOTION_WEIGHT)
                for n in range(len(squares) if x else 0):
                    squares[n] += weight * (x - taught[n]) * (x - taught[n]) * (taught[n] != 0)
            nearest = strangeness[t, limb]
            for n in range(len(squares)):
                nearest[actions[limb, n]] = min(nearest[actions[limb, n]], squares[n])
            for action in range(len(spreads)):
                known = nearest[action] < np.inf
                nearest[action] = np.sqrt(nearest[action]) / spreads[action] if known else 0
    return strangeness
