"""The gradient of one evidence network (see `stream.hierarchy.evidence`) on one batch.

Activations are (4 B, units): a batch of B steps, limb after limb. A layer with two matrices, for
arms and for legs, thus gives each half of the rows to one.
"""

from typing import NamedTuple

import numpy as np

from offline_train.pose.products import multiply, transposed
from offline_train.pose.takes import IGNORED
from stream.core.arrays import Floats, Ints
from stream.core.jit import WIDTH, kernel, load, maximum, spread, store
from stream.hierarchy.descriptor import LIMBS

BATCH = 128
DROPOUT = 0.1
_SMOOTHING = 0.02
_STRANGE_CONTEXT = 0.4  # the chance that an acting limb is shown among a stranger's
_ROWS = LIMBS * BATCH

Layers = tuple[Floats, ...]  # encode, mix and judge


class Steps(NamedTuple):
    features: Floats  # (T, 4, F), standardised
    targets: Ints  # (T, 4), as `phase_targets` gives them
    classes: int
    phases: int


class Luck(NamedTuple):
    """Fresh draws would cost as much as learning from them, so each row takes a run of these."""

    noise: Floats
    kept: Floats  # 0 for a unit that drops out, and otherwise what makes up for those
    rng: np.random.Generator


@kernel
def backpropagate(steps: Steps, batch: Ints, layers: Layers, gradients: Layers, luck: Luck) -> None:
    """Fill `gradients` with that of the cross entropy, summed over the batch's limbs."""
    x, targets = _inputs(steps, batch, luck)
    donors = _donors(targets, steps.phases, luck.rng)
    codes = _activate(_forward(x, layers[0]), luck)
    context = _gather(codes, donors)
    mixed = _activate(_forward(context, layers[1]), luck)
    error = _cross_entropy_gradient(_forward(mixed, layers[2]), targets, steps.classes)

    _gradient(mixed, error, gradients[2])
    error = _gate(_backward(error, layers[2]), mixed)
    _gradient(context, error, gradients[1])
    error = _gate(_scatter(_backward(error, layers[1]), donors), codes)
    _gradient(x, error, gradients[0])


@kernel
def _draw(pool: Floats, count: int, rng: np.random.Generator) -> Floats:
    start = int(rng.random() * (len(pool) - count))
    return pool[start : start + count]


@kernel
def _inputs(steps: Steps, batch: Ints, luck: Luck) -> tuple[Floats, Ints]:
    x = np.empty((_ROWS, steps.features.shape[2]), np.float32)
    targets = np.empty(_ROWS, np.int32)
    for example, step in enumerate(batch):
        for limb in range(LIMBS):
            row, noise = limb * BATCH + example, _draw(luck.noise, x.shape[1], luck.rng)
            out, features = x[row], steps.features[step, limb]
            for i in range(len(out)):
                out[i] = features[i] + noise[i]
            targets[row] = steps.targets[step, limb]
    return x, targets


@kernel
def _donors(targets: Ints, phases: int, rng: np.random.Generator) -> Ints:
    """(4 B, 4): the rows from which each row takes its context.

    An acting limb often gets a stranger's limbs for those that are not in its action, so that it
    is recognised in combinations that the data never shows.
    """
    donors = np.empty((_ROWS, LIMBS), np.int32)
    for row in range(_ROWS):
        limb, example = divmod(row, BATCH)
        among_strangers = targets[row] > 0 and rng.random() < _STRANGE_CONTEXT
        for role in range(LIMBS):
            first = (limb ^ role) * BATCH
            apart = (targets[first + example] - 1) // phases != (targets[row] - 1) // phases
            swapped = among_strangers and apart
            donors[row, role] = first + (int(rng.random() * BATCH) if swapped else example)
    return donors


@kernel
def _gather(codes: Floats, donors: Ints) -> Floats:
    hidden = codes.shape[1]
    context = np.empty((_ROWS, LIMBS * hidden), np.float32)
    for row in range(_ROWS):
        for role in range(LIMBS):
            for unit in range(0, hidden, WIDTH):
                store(context, (row, role * hidden + unit), load(codes, (donors[row, role], unit)))
    return context


@kernel
def _scatter(error: Floats, donors: Ints) -> Floats:
    """The gradient of the contexts -> that of the codes that they came from."""
    hidden = error.shape[1] // LIMBS
    total = np.zeros((_ROWS, hidden), np.float32)
    for row in range(_ROWS):
        for role in range(LIMBS):
            for unit in range(0, hidden, WIDTH):
                at = donors[row, role], unit
                store(total, at, load(total, at) + load(error, (row, role * hidden + unit)))
    return total


@kernel
def _activate(x: Floats, luck: Luck) -> Floats:
    """ReLU and dropout, in place."""
    for row in range(_ROWS):
        kept = _draw(luck.kept, x.shape[1], luck.rng)
        for unit in range(0, x.shape[1], WIDTH):
            store(x, (row, unit), maximum(load(x, (row, unit)), spread(0)) * load(kept, (unit,)))
    return x


@kernel
def _gate(error: Floats, activated: Floats) -> Floats:
    """Back through `_activate`, in place."""
    for row in range(_ROWS):
        for unit in range(error.shape[1]):
            error[row, unit] *= np.float32(1 / (1 - DROPOUT) if activated[row, unit] > 0 else 0)
    return error


@kernel
def _forward(x: Floats, layer: Floats) -> Floats:
    out, share = np.empty((_ROWS, layer.shape[2]), np.float32), _ROWS // len(layer)
    for i in range(len(layer)):
        rows = slice(i * share, (i + 1) * share)
        multiply(x[rows], layer[i], out[rows])
        for row in range(rows.start, rows.stop):
            for unit in range(0, out.shape[1], WIDTH):
                store(out, (row, unit), load(out, (row, unit)) + load(layer, (i, x.shape[1], unit)))
    return out


@kernel
def _backward(error: Floats, layer: Floats) -> Floats:
    out, share = np.empty((_ROWS, layer.shape[1] - 1), np.float32), _ROWS // len(layer)
    for i in range(len(layer)):
        rows = slice(i * share, (i + 1) * share)
        multiply(error[rows], transposed(layer[i, :-1]), out[rows])
    return out


@kernel
def _gradient(x: Floats, error: Floats, gradient: Floats) -> None:
    share = _ROWS // len(gradient)
    for i in range(len(gradient)):
        rows = slice(i * share, (i + 1) * share)
        multiply(x[rows].T, error[rows], gradient[i, :-1])
        for unit in range(0, error.shape[1], WIDTH):
            bias = spread(0)
            for row in range(rows.start, rows.stop):
                bias = bias + load(error, (row, unit))
            store(gradient, (i, x.shape[1], unit), bias)


@kernel
def _cross_entropy_gradient(logits: Floats, targets: Ints, classes: int) -> Floats:
    """In place. Columns past `classes` only fill a vector, and must be far below the others."""
    lanes = np.empty(WIDTH, np.float32)
    for row in range(_ROWS):
        out = logits[row]
        if targets[row] == IGNORED:
            out[:] = 0
            continue
        top = load(out, (0,))
        for i in range(WIDTH, len(out), WIDTH):
            top = maximum(top, load(out, (i,)))
        store(lanes, (0,), top)
        top, total = spread(lanes.max()), spread(0)
        for i in range(0, len(out), WIDTH):
            # exp(x) as (1 + x / 4096) ^ 4096, which is within 1% down to x = -9
            odds = spread(1) + maximum(load(out, (i,)) - top, spread(-30)) * spread(1 / 4096)
            for _ in range(12):
                odds = odds * odds
            store(out, (i,), odds)
            total = total + odds
        store(lanes, (0,), total)
        scale, floor = np.float32(1) / lanes.sum(), np.float32(_SMOOTHING / classes)
        for i in range(classes):
            out[i] = out[i] * scale - floor
        out[targets[row]] -= 1 - _SMOOTHING
    return logits
