"""Fitting one evidence network (see `stream.hierarchy.evidence`) by AdamW."""

import math

import numpy as np

from offline_train.pose.backpropagation import BATCH, DROPOUT, Layers, Luck, Steps, backpropagate
from stream.core.arrays import Floats, Ints
from stream.core.flat import views
from stream.core.jit import aligned, kernel, padded
from stream.hierarchy.evidence import Networks, layer_shapes

_LEARNING_RATE, _WARM_UP, _DECAY = 0.01, 0.05, 0.1
_NOISE = 0.1
_DRAWS = 1 << 13
_NO_CLASS = -1e4  # the bias of the columns that only fill a vector


class Learner:
    """One network in training. All its weights lie in one vector, for the optimiser's sake."""

    def __init__(
        self, features: int, hidden: int, classes: int, updates: int, rng: np.random.Generator
    ) -> None:
        self._rng, self._classes, self._done, self._updates = rng, classes, 0, updates
        shapes = layer_shapes(features, hidden, padded(classes))
        size = sum(map(math.prod, shapes))
        self._state = aligned(np.zeros((4, size), np.float32))  # weights, gradient, two moments
        self._layers, self._gradients = (tuple(views(row, shapes)) for row in self._state[:2])
        for layer in self._layers[:2]:
            layer[:, :-1] = rng.normal(0, layer.shape[1] ** -0.5, layer[:, :-1].shape)

    def learn(self, steps: Steps, allowed: Ints, updates: int) -> None:
        """Make the next so many of its updates, on the `allowed` ones of `steps`."""
        rng, passes = self._rng, -(-updates * BATCH // len(allowed))
        order = rng.permuted(np.tile(allowed, (passes, 1)), axis=1).ravel()
        batches = order[: updates * BATCH].reshape(updates, BATCH)
        noise = rng.standard_normal(_DRAWS, np.float32) * np.float32(_NOISE)
        kept = ((rng.random(_DRAWS) > DROPOUT) / (1 - DROPOUT)).astype(np.float32)
        self._layers[2][:, -1, self._classes :] = _NO_CLASS  # which decay would wear away
        network = self._state, self._layers, self._gradients
        _learn(*network, steps, batches, Luck(noise, kept, rng), self._done, self._updates)
        self._done += updates

    def network(self, mean: Floats, scale: Floats) -> Networks:
        """For features as they were before `mean` and `scale` (2, F) standardised them."""
        encode, mix, judge = (layer.copy() for layer in self._layers)
        encode[:, :-1] /= scale[:, :, None]
        encode[:, -1] -= np.einsum("kf,kfh->kh", mean, encode[:, :-1])
        return Networks(encode[None], mix[None], judge[None])


@kernel
def _learn(
    state: Floats,
    layers: Layers,
    gradients: Layers,
    steps: Steps,
    batches: Ints,
    luck: Luck,
    done: int,
    updates: int,
) -> None:
    for update, batch in enumerate(batches, done + 1):
        backpropagate(steps, batch, layers, gradients, luck)
        progress = update / updates
        _adamw(state, _LEARNING_RATE * min(progress / _WARM_UP, 1 - progress), update)


@kernel
def _adamw(state: Floats, rate: float, update: int) -> None:
    """One step on `state` (4, weights), with moment decays of 0.9 and 0.99."""
    weights, gradient, mean, square = state[0], state[1], state[2], state[3]
    step = np.float32(rate * np.sqrt(1 - 0.99**update) / (1 - 0.9**update))
    keep = np.float32(1 - rate * _DECAY)
    for i in range(len(weights)):
        # The tiny terms keep the moments of unused weights from decaying into slow denormals.
        mean[i] += np.float32(0.1) * (gradient[i] - mean[i] + np.float32(1e-20))
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] - square[i] + np.float32(1e-8))
        weights[i] = keep * weights[i] - step * mean[i] / np.sqrt(square[i])
