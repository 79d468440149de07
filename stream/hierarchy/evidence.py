"""Learned evidence: how likely each limb is to be in each phase of each action, at one step.

A few small networks vote. Each encodes the four limbs separately, then judges each limb with
the other three as context. Arms share their hidden layers, and so do legs.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats
from stream.core.jit import affine, kernel
from stream.hierarchy.descriptor import LIMBS


class Networks(NamedTuple):
    """The weights of M networks. The last row of each matrix is its bias."""

    encode: Floats  # (M, 2, F + 1, H): arms, legs
    mix: Floats  # (M, 2, 4 H + 1, H): the limb itself, its opposite, its side, its diagonal
    judge: Floats  # (M, 4, H + 1, C): idle, then each action's phases; padded to whole vectors

    def beliefs(self, features: Floats) -> Floats:
        """features (T, 4, F) -> the networks' mean probabilities (T, 4, C)."""
        return _beliefs(features, *self)

    def only(self, member: int) -> "Networks":
        return Networks(*(layer[member : member + 1] for layer in self))


def layer_shapes(features: int, hidden: int, classes: int) -> list[tuple[int, int, int]]:
    """The shapes of one network's layers."""
    return [
        (2, features + 1, hidden),
        (2, LIMBS * hidden + 1, hidden),
        (LIMBS, hidden + 1, classes),
    ]


@kernel
def _beliefs(features: Floats, encode: Floats, mix: Floats, judge: Floats) -> Floats:
    members, hidden, classes = len(encode), encode.shape[3], judge.shape[3]
    beliefs = np.zeros((len(features), LIMBS, classes), np.float32)
    codes = np.empty((LIMBS, hidden), np.float32)
    context = np.empty((LIMBS, LIMBS * hidden), np.float32)
    mixed = np.empty((LIMBS, mix.shape[3]), np.float32)
    logits = np.empty((LIMBS, classes), np.float32)
    for member in range(members):
        for step in range(len(features)):
            for limb in range(LIMBS):
                affine(features[step, limb], encode[member, limb // 2], codes[limb])
            for limb in range(LIMBS):
                for role in range(LIMBS):
                    for unit in range(hidden):
                        context[limb, role * hidden + unit] = max(codes[limb ^ role, unit], 0)
                affine(context[limb], mix[member, limb // 2], mixed[limb])
                for unit in range(mixed.shape[1]):
                    mixed[limb, unit] = max(mixed[limb, unit], 0)
                affine(mixed[limb], judge[member, limb], logits[limb])
                _add_softmax(logits[limb], 1 / members, beliefs[step, limb])
    return beliefs


@kernel
def _add_softmax(logits: Floats, weight: float, out: Floats) -> None:
    top, total = logits[0], 0.0
    for logit in logits:
        top = max(top, logit)
    for i in range(len(logits)):
        logits[i] = np.exp(logits[i] - top) if logits[i] > top - 12 else 0
        total += logits[i]
    for i in range(len(logits)):
        out[i] += logits[i] * (weight / total)
