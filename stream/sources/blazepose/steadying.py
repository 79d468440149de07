"""A filter that takes out jitter and lets movement through at once."""

import numpy as np

from stream.core.arrays import Doubles

_SETTLING_SECONDS = 0.25


def steadied(new: Doubles, old: Doubles, jitter: float, elapsed: float) -> Doubles:
    """Points (N, D), held back towards their last steadied places, where they had any.

    The share held back falls with the square of the step, so that a point never trails by more
    than `jitter` / 2 at any speed. A low-pass filter trails in proportion to speed.
    """
    step = new - old
    step[np.isnan(step)] = 0
    held = np.exp(-elapsed / _SETTLING_SECONDS) / (1 + (step**2).sum(axis=1) / jitter**2)
    return np.asarray(new - held[:, None] * step)
