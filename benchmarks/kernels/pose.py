"""The pose model's kernels, and the work that a call of each does."""

import numpy as np

from benchmarks.kernels.machine import Kernel
from stream.core.jit import WIDTH
from stream.hierarchy import clock, decoder, descriptor, evidence, model
from stream.online import actions


def weight_bytes(features, *layers):
    """The weights do not fit in the core's own cache, so each step fetches them all."""
    return len(features) * sum(layer.nbytes for layer in layers)


def decoder_flops(trellis, lattice, weights, seen, bias, step):
    """An addition and a maximum for each edge into each surviving state, and the emissions."""
    states = np.diff(trellis.first[step % len(trellis.first)])
    return 2 * WIDTH * states @ (np.diff(lattice.edge_bounds) + 2) + 2 * weights.poselet.size


def projection_flops(features, visible, beliefs, projection, *rest):
    return 2 * len(features) * projection.size


KERNELS = [
    Kernel(clock, "_resample"),
    Kernel(descriptor, "_describe"),
    Kernel(evidence, "_beliefs", "byte", weight_bytes),
    Kernel(model, "observe", "flop", projection_flops),
    Kernel(decoder, "advance", "flop", decoder_flops),
    Kernel(decoder, "trace"),
    Kernel(actions, "find_runs"),
]
