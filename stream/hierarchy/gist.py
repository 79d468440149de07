"""The gist of a whole recording, which has a say in its activity when all of it is known.

The energy adds up what each step shows by itself. The gist holds the beginning, the middle and
the end side by side: for each, the mean of what the networks' first layer finds in every limb.
"""

import numpy as np

from stream.core.arrays import Doubles, Floats
from stream.hierarchy.descriptor import LIMBS, SPEED, Describer
from stream.hierarchy.evidence import Networks
from stream.hierarchy.model import PoseModel

_STAGES = 3
_MOST_STEPS = 512  # of a longer recording, evenly spaced steps are enough
_STILL_SHARE = 1e-3  # of the weight that a fast step has


def gist_size(hidden: int) -> int:
    return _STAGES * LIMBS * hidden


def with_gist(model: PoseModel, poses: Floats, flow: Floats | None, energies: Doubles) -> Doubles:
    """The chains' energies, with the gist's term for each activity.

    It only chooses among the activities: the best of them keeps its lead over the neutral chain.
    """
    if model.gist is None:
        return energies
    features = sample(Describer(model.rate, model.dimensions, model.flow_axes), poses, flow)
    term = np.einsum("mg,mga->a", gist(features, model.networks), model.gist[:, :-1])
    term = (term + model.gist[:, -1].sum(axis=0)) * model.window * model.rate
    energies, named = energies.copy(), slice(1, 1 + len(term))
    energies[named] += term - ((energies[named] + term).max() - energies[named].max())
    return energies


def sample(describe: Describer, poses: Floats, flow: Floats | None) -> Floats:
    """The features (T, 4, F) of the steps that a gist is made from."""
    stride = -(-len(poses) // _MOST_STEPS)
    length = stride * -(-_MOST_STEPS // stride)
    spans = (slice(start, start + length) for start in range(0, len(poses), length))
    batches = (describe(poses[span], None if flow is None else flow[span])[0] for span in spans)
    return np.concatenate([features[::stride].copy() for features in batches])


def gist(features: Floats, networks: Networks) -> Floats:
    """features (T, 4, F) -> (M, gist_size), for each of the M networks.

    Time is measured in movement, so that pauses and still margins change little.
    """
    weight = features[:, :, SPEED].max(axis=1) ** 2 + _STILL_SHARE
    stage = (weight.cumsum() - weight / 2) * ((_STAGES - 1) / weight.sum())
    nearness = 1 - np.abs(stage - np.arange(_STAGES, dtype=np.float32)[:, None])
    shares = np.maximum(nearness, 1e-6) * weight
    shares /= shares.sum(axis=1, keepdims=True)
    limbs, encode = features.swapaxes(0, 1).reshape(2, 2, len(features), -1), networks.encode
    codes = np.maximum(limbs @ encode[:, :, None, :-1] + encode[:, :, None, -1:], 0)
    return np.asarray(np.sqrt(shares @ codes).reshape(len(encode), -1))
