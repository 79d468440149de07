from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from offline_train.pose.backpropagation import BATCH, DROPOUT, Luck, Steps, backpropagate
from offline_train.pose.folds import assign_folds
from offline_train.pose.montage import montage
from offline_train.pose.products import multiply
from offline_train.pose.takes import IGNORED, Act, Clock, Take
from stream.hierarchy.evidence import Networks, layer_shapes


@pytest.mark.parametrize("rows", [6, 7, 17])
def test_the_product_is_numpys(rows):
    rng = np.random.default_rng(rows)
    a, b = rng.random((rows, 11), np.float32), rng.random((11, 32), np.float32)
    out = np.empty((rows, 32), np.float32)
    multiply(a, b, out)
    np.testing.assert_allclose(out, a @ b, rtol=1e-5)


def test_the_gradient_is_that_of_the_live_networks_loss():
    rng, classes = np.random.default_rng(0), 11
    layers = tuple(rng.normal(0, 0.15, s).astype(np.float32) for s in layer_shapes(9, 16, 16))
    layers[2][:, -1, classes:] = -1e4
    features = rng.standard_normal((BATCH, 4, 9), np.float32)
    # All limbs are in one action, so that none is shown among a stranger's.
    targets = rng.integers(1, 6, (BATCH, 4), np.int32)
    targets[::3], targets[1::9] = 0, IGNORED
    gradients, kept = tuple(map(np.empty_like, layers)), np.float32(1 / (1 - DROPOUT))
    luck = Luck(np.zeros(99, np.float32), np.full(99, kept), rng)
    backpropagate(Steps(features, targets, classes, 5), np.arange(BATCH), layers, gradients, luck)

    def loss(layer, change):
        encode, mix, judge = ((each + change if each is layer else each)[None] for each in layers)
        beliefs = Networks(encode * kept, mix * kept, judge).beliefs(features)[..., :classes]
        wanted = 0.98 * np.eye(classes)[targets] + 0.02 / classes
        return -(wanted * np.log(beliefs))[targets != IGNORED].sum()

    for layer, gradient in zip(layers, gradients, strict=True):
        direction = rng.normal(0, 1, layer.shape).astype(np.float32)
        direction = np.abs(direction) * np.sign(gradient)
        rise = sum(sign * loss(layer, sign * 1e-3 * direction) for sign in (1, -1)) / 2e-3
        assert (gradient * direction).sum() == pytest.approx(rise, rel=0.02)


def test_every_step_of_a_montage_keeps_its_fold():
    rng, acts = np.random.default_rng(0), tuple(Act(i, 10 * i, 10 * i + 8, (0,)) for i in range(3))
    poses = rng.random((30, 16, 3), np.float32)
    takes = assign_folds([Take(poses, acts, recording=i) for i in range(4)], 4)
    # From here on, an action's number is its fold's.
    takes = [
        replace(take, acts=tuple(replace(act, action=int(take.folds[0])) for act in acts))
        for take in takes
    ]
    streams = list(islice(montage(takes, Clock(15.0, 3), rng), 40))
    assert any(len(set(stream.folds)) > 1 for stream in streams)
    for stream in streams:
        assert len(stream.folds) == len(stream)
        assert all((stream.folds[a.start : a.stop] == a.action).all() for a in stream.acts)
