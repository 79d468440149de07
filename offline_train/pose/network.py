"""Fitting one evidence network (see `stream.hierarchy.evidence`) by AdamW."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from offline_train.pose.takes import IGNORED
from stream.core.arrays import Floats, Ints
from stream.core.flat import views
from stream.core.jit import kernel, padded
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.evidence import Networks, layer_shapes

BATCH = 128
_LEARNING_RATE, _DECAY = 0.01, 0.1
_NOISE, _DROPOUT, _SMOOTHING = 0.1, 0.1, 0.02
_STRANGE_CONTEXT = 0.4  # the chance that an acting limb is shown among a stranger's
_ROLES = np.arange(LIMBS)[:, None] ^ np.arange(LIMBS)

Batch = tuple[Floats, Ints]  # features (4, B, F) and targets (4, B)


class Learner:
    """One network in training. All its weights lie in one vector, for the optimiser's sake."""

    def __init__(
        self, features: int, classes: int, phases: int, hidden: int, rng: np.random.Generator
    ) -> None:
        self._rng, self._classes, self._phases = rng, classes, phases
        shapes = layer_shapes(features, hidden, classes)
        size = sum(map(math.prod, shapes))
        self._state = np.zeros((4, size), np.float32)  # weights, gradient, two moments
        self._layers, self._gradients = views(self._state[0], shapes), views(self._state[1], shapes)
        for layer in self._layers[:2]:
            layer[:, :-1] = rng.normal(0, layer.shape[1] ** -0.5, layer[:, :-1].shape)
        # Drawing fresh noise for every batch would cost as much as learning from it.
        self._noise = rng.standard_normal(1 << 19, np.float32) * np.float32(_NOISE)
        self._kept = ((rng.random(1 << 19) > _DROPOUT) / (1 - _DROPOUT)).astype(np.float32)

    def fit(
        self,
        batches: Iterator[Batch],
        updates: int,
        mean: Floats,
        scale: Floats,
        tick: Callable[[], None],
    ) -> Networks:
        """Learn from features standardised by `mean` and `scale` (2, F)."""
        for update, (features, targets) in zip(range(1, updates + 1), batches, strict=False):
            x = (features.reshape(2, 2 * BATCH, -1) - mean[:, None]) / scale[:, None]
            self._backpropagate(x, targets)
            progress = update / updates
            _adamw(self._state, _LEARNING_RATE * min(progress / 0.05, 1 - progress), update, _DECAY)
            tick()
        encode, mix, judge = (layer.copy() for layer in self._layers)
        encode[:, :-1] /= scale[:, :, None]
        encode[:, -1] -= np.einsum("kf,kfh->kh", mean, encode[:, :-1])
        judge = np.pad(judge, [(0, 0), (0, 0), (0, padded(self._classes) - self._classes)])
        judge[:, -1, self._classes :] = -1e4
        return Networks(encode[None], mix[None], judge[None])

    def _draw(self, pool: Floats, like: Floats) -> Floats:
        at = self._rng.integers(len(pool) - like.size)
        return pool[at : at + like.size].reshape(like.shape)

    def _backpropagate(self, x: Floats, targets: Ints) -> None:
        x += self._draw(self._noise, x)
        codes = self._forward(0, x)
        code_gate = (codes > 0) * self._draw(self._kept, codes)
        codes = (codes * code_gate).reshape(LIMBS, BATCH, -1)

        donors = self._donors(targets)
        context = codes[_ROLES[:, None], donors].reshape(2, 2 * BATCH, -1)
        mixed = self._forward(1, context)
        mixed_gate = (mixed > 0) * self._draw(self._kept, mixed)
        mixed = (mixed * mixed_gate).reshape(LIMBS, BATCH, -1)

        error = self._forward(2, mixed)
        error -= error.max(axis=2, keepdims=True)
        _cross_entropy_gradient(np.exp(np.maximum(error, -30), out=error), targets, _SMOOTHING)

        error = self._backward(2, mixed, error).reshape(mixed_gate.shape) * mixed_gate
        error = self._backward(1, context, error).reshape(LIMBS, BATCH, LIMBS, -1)
        self._gradient(0, x, _scatter(error, donors).reshape(code_gate.shape) * code_gate)

    def _donors(self, targets: Ints) -> Ints:
        """(4, B, 4): the example from which each limb takes each limb of its context.

        An acting limb often gets a stranger's limbs for those that are not in its action, so
        that it is recognised in combinations that the data never shows.
        """
        action = (targets + self._phases - 1) // self._phases
        apart = (action[_ROLES] != action[:, None]).swapaxes(1, 2) & (targets > 0)[..., None]
        swapped = apart & (self._rng.random((LIMBS, BATCH, 1)) < _STRANGE_CONTEXT)
        strangers = self._rng.integers(BATCH, size=swapped.shape)
        return np.where(swapped, strangers, np.arange(BATCH)[:, None]).astype(np.int32)

    def _forward(self, layer: int, x: Floats) -> Floats:
        weights = self._layers[layer]
        out: Floats = x @ weights[:, :-1]
        out += weights[:, -1:]
        return out

    def _gradient(self, layer: int, x: Floats, error: Floats) -> None:
        np.matmul(x.mT, error, out=self._gradients[layer][:, :-1])
        error.sum(axis=1, out=self._gradients[layer][:, -1])

    def _backward(self, layer: int, x: Floats, error: Floats) -> Floats:
        self._gradient(layer, x, error)
        return np.asarray(error @ self._layers[layer][:, :-1].mT)


@kernel
def _cross_entropy_gradient(odds: Floats, targets: Ints, smoothing: float) -> None:
    """Turn unnormalised probabilities (4, B, C) into the loss's gradient, in place."""
    floor = np.float32(smoothing / odds.shape[2])
    for limb in range(LIMBS):
        for example in range(BATCH):
            row, target = odds[limb, example], targets[limb, example]
            if target == IGNORED:
                row[:] = 0
                continue
            scale = np.float32(1 / row.sum())
            for i in range(len(row)):
                row[i] = row[i] * scale - floor
            row[target] -= 1 - smoothing


@kernel
def _scatter(error: Floats, donors: Ints) -> Floats:
    """The gradient (4, B, 4, H) of the contexts -> that (4, B, H) of the codes they came from."""
    total = np.zeros((LIMBS, BATCH, error.shape[3]), np.float32)
    for limb in range(LIMBS):
        for example in range(BATCH):
            for role in range(LIMBS):
                source = error[limb, example, role]
                target = total[limb ^ role, donors[limb, example, role]]
                for unit in range(len(source)):
                    target[unit] += source[unit]
    return total


@kernel
def _adamw(state: Floats, rate: float, update: int, decay: float) -> None:
    """One step on `state` (4, weights), with moment decays of 0.9 and 0.99."""
    weights, gradient, mean, square = state[0], state[1], state[2], state[3]
    step = np.float32(rate * np.sqrt(1 - 0.99**update) / (1 - 0.9**update))
    keep = np.float32(1 - rate * decay)
    for i in range(len(weights)):
        # The tiny terms keep the moments of unused weights from decaying into slow denormals.
        mean[i] += np.float32(0.1) * (gradient[i] - mean[i] + np.float32(1e-20))
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] - square[i] + np.float32(1e-8))
        weights[i] = keep * weights[i] - step * mean[i] / np.sqrt(square[i])
