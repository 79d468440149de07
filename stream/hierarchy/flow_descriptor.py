"""The paper's motion descriptor (section 3.1): HOF around each joint of a limb, over 15 frames."""

import numpy as np

from stream.core.arrays import Floats
from stream.core.jit import kernel
from stream.hierarchy.body import JOINT_COUNT, LEFT_SHOULDER

# The flow at one moment: for each limb joint and each quadrant of its patch, in reading order, the
# mean speed in each direction, clockwise from the right. In torso lengths a second; 0 if unseen.
DIRECTIONS = 8
FLOW_SHAPE = JOINT_COUNT - LEFT_SHOULDER, 4, DIRECTIONS

_PERIODS, _PERIOD_SECONDS = 3, 0.2  # 15 frames, at 25 a second
HOF_SIZE = 3 * _PERIODS * 4 * (DIRECTIONS + 1)  # of a limb: 108 for each joint
_KNEE = 0.5  # the speed at which a quadrant counts as half still


class FlowDescriber:
    """Describes one person's steps, in order, in batches of any size."""

    def __init__(self, rate: float) -> None:
        self._period = max(round(_PERIOD_SECONDS * rate), 1)
        self._past = np.zeros((_PERIODS * self._period - 1, *FLOW_SHAPE), np.float32)

    def __call__(self, poses: Floats, flow: Floats) -> Floats:
        """poses (T, 16, 3) and flow (T, 12, 4, 8) -> histograms (T, 4, HOF_SIZE)."""
        seen = np.isfinite(poses[:, LEFT_SHOULDER:, :1, None])
        recent = np.concatenate([self._past, flow * seen], dtype=np.float32)
        self._past = recent[len(flow) :]
        return _histograms(recent, self._period).reshape(len(flow), 4, HOF_SIZE)


@kernel
def _histograms(recent: Floats, period: int) -> Floats:
    """recent (T + 3 period - 1, 12, 4, 8) -> (T, 12, 3, 4, 9), the roots of each quadrant's shares.

    The ninth share is stillness, counted down from 1 so that rest is 0 throughout. Left limbs are
    mirrored, as in the rest of the descriptor.
    """
    steps, joints = len(recent) - _PERIODS * period + 1, recent.shape[1]
    out = np.zeros((steps, joints, _PERIODS, 4, DIRECTIONS + 1), np.float32)
    knee = np.float32(_KNEE * period)
    for step in range(steps):
        for joint in range(joints):
            left = 1 - joint // 3 % 2
            for part in range(_PERIODS):
                for quadrant in range(4):
                    shares, total = out[step, joint, part, quadrant ^ left], knee
                    for row in range(step + part * period, step + (part + 1) * period):
                        for direction in range(DIRECTIONS):
                            speed = recent[row, joint, quadrant, direction]
                            shares[(12 - direction) % DIRECTIONS if left else direction] += speed
                            total += speed
                    for direction in range(DIRECTIONS):
                        shares[direction] = np.sqrt(shares[direction] / total)
                    shares[DIRECTIONS] = 1 - np.sqrt(knee / total)
    return out
