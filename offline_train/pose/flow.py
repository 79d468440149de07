"""Joint flow in training: its principal components, and flow for movement that nobody filmed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_train.pose.takes import Clock, Take
from stream.core.arrays import Floats
from stream.hierarchy.body import LEFT_SHOULDER, torso_length
from stream.hierarchy.flow_descriptor import DIRECTIONS, HOF_SIZE, FlowDescriber

_COVER = 0.7  # the share of a patch that moves with its joint


def fit_flow_axes(takes: Sequence[Take], clock: Clock, components: int, stride: int) -> Floats:
    """(4, HOF_SIZE, components), from every `stride`th step. Arms share theirs, and so do legs."""
    sample = np.concatenate(
        [
            FlowDescriber(clock.rate)(take.poses, take.flow)[::stride].copy()
            for take in takes
            if take.flow is not None
        ]
    )
    pairs = (pair.reshape(-1, HOF_SIZE) for pair in np.split(sample, 2, axis=1))
    axes = np.array([np.linalg.eigh(np.cov(pair.T)).eigenvectors[:, ::-1] for pair in pairs])
    return np.ascontiguousarray(axes[:, :, :components].repeat(2, axis=0), np.float32)


def implied_flow(poses: Floats, clock: Clock) -> Floats:
    """The flow (T, 12, 4, 8) if each patch simply moved with its joint."""
    joints = poses[:, LEFT_SHOULDER:]
    moves = np.diff(joints, axis=0, prepend=joints[:1])
    gain = _COVER * clock.rate / torso_length(poses[0]) if len(poses) else 0
    x, y = np.nan_to_num(moves[..., :2] * gain).transpose(2, 0, 1)[..., None]
    turns = np.arctan2(y, x) * (DIRECTIONS / (2 * np.pi)) - np.arange(DIRECTIONS, dtype=np.float32)
    apart = np.abs(turns - DIRECTIONS * np.rint(turns / DIRECTIONS))
    speeds = np.hypot(x, y) * np.maximum(1 - apart, 0)
    return np.asarray(speeds[:, :, None].repeat(4, axis=2), np.float32)


def with_implied_flow(take: Take, clock: Clock) -> Take:
    """The take with the flow that its poses imply, if it is to have any."""
    return take if take.flow is None else replace(take, flow=implied_flow(take.poses, clock))
