"""Decoding step by step, or a whole recording at once, with the same kernels."""

from dataclasses import dataclass

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.core.jit import WIDTH
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import Graph, Observations, Weights
from stream.hierarchy.lattice import Lattice
from stream.hierarchy.viterbi import Trellis, advance, trace

NEUTRAL = 0  # the chain of no activity, for people who follow no script
_NO_BIAS = np.empty((0, 0), np.float32)
_NEVER = np.full(LIMBS, -1, np.int64)
_BLOCK = 256  # steps that an offline decode holds at once


@dataclass(frozen=True, slots=True)
class Energy:
    """A graph and its weights, ready to decode with."""

    graph: Graph
    weights: Weights
    lattice: Lattice

    @classmethod
    def of(cls, graph: Graph, weights: Weights) -> "Energy":
        return cls(graph, weights, Lattice.of(graph, weights))


class Viterbi:
    """The forward pass of every chain, which can be traced back over its last `rows` steps."""

    def __init__(self, energy: Energy, rows: int) -> None:
        self.energy, self.steps = energy, 0
        nodes, chains = len(energy.lattice.actionlet), energy.weights.alpha.shape[2]
        capacity = 2 * nodes
        self.trellis = Trellis(
            np.empty((rows, capacity, WIDTH), np.float32),
            np.empty((rows, capacity), np.int32),
            np.empty((rows, nodes + 1), np.int32),
            np.zeros((chains // WIDTH * LIMBS, WIDTH), np.float32),
            np.zeros(chains),
        )

    def push(self, seen: Observations, bias: Floats = _NO_BIAS) -> None:
        lattice, weights = self.energy.lattice, self.energy.weights
        while True:
            done = advance(self.trellis, lattice, weights, seen, bias, self.steps)
            self.steps += done
            if done == len(seen.visible):
                return
            rows, capacity = self.trellis.poselet.shape
            self.enlarge(rows, capacity * 3 // 2)
            seen, bias = seen.slice(done, len(seen.visible)), bias[done:]

    def trace(
        self, chains: Ints, path: Ints, oldest: int, settled: Ints = _NEVER, resume: bool = False
    ) -> None:
        """Write each limb's best path into `path`, from the newest step back. See the kernel."""
        lattice, eta = self.energy.lattice, self.energy.weights.eta
        trace(self.trellis, lattice, eta, chains, path, self.steps - 1, oldest, resume, settled)

    def enlarge(self, rows: int, capacity: int) -> None:
        """Make room for more states or, as long as no row has been reused, for more rows."""
        old, used = self.trellis, min(self.steps, len(self.trellis.score))
        self.trellis = new = old._replace(
            score=np.empty((rows, capacity, WIDTH), np.float32),
            poselet=np.empty((rows, capacity), np.int32),
            first=np.resize(old.first, (rows, old.first.shape[1])),
        )
        new.score[:used, : old.poselet.shape[1]] = old.score[:used]
        new.poselet[:used, : old.poselet.shape[1]] = old.poselet[:used]

    def snapshot(self) -> tuple[int, Trellis]:
        """What `rewind` needs to come back to this step."""
        score, poselet, first, best, total = self.trellis
        row = (self.steps - 1) % len(score)
        states = first[row, -1] if self.steps else 0
        parts = score[row, :states], poselet[row, :states], first[row], best, total
        return self.steps, Trellis._make(part.copy() for part in parts)

    def rewind(self, steps: int, saved: Trellis) -> None:
        score, poselet, first, best, total = self.trellis
        self.steps, row, states = steps, (steps - 1) % len(score), len(saved.poselet)
        score[row, :states], poselet[row, :states], first[row], best[:], total[:] = saved


class Decoding:
    """The exact solution of equations 14 and 15 for a whole recording.

    Only the last block's trellis is kept. Earlier ones are recomputed when a path is asked for,
    so that an hour's recording needs megabytes, not gigabytes.
    """

    def __init__(self, energy: Energy, seen: Observations, bias: Floats = _NO_BIAS) -> None:
        self._seen, self._bias, self._length = seen, bias, len(seen.visible)
        self._viterbi = Viterbi(energy, min(self._length, _BLOCK) + 1)
        self._checkpoints = []
        while self._viterbi.steps < self._length:
            self._checkpoints.append(self._viterbi.snapshot())
            self._push_block()
        self.energies: Doubles = self._viterbi.trellis.total.copy()

    def path(self, chain: int) -> Ints:
        """(T, 4, 3): the chain's best state, actionlet and poselet for each step and limb."""
        viterbi, path = self._viterbi, np.empty((self._length, LIMBS, 3), np.int32)
        chains = np.full(LIMBS, chain, np.int64)
        for start, saved in reversed(self._checkpoints):
            stop = min(start + _BLOCK, self._length)
            if viterbi.steps != stop:
                viterbi.rewind(start, saved)
                self._push_block()
            viterbi.trace(chains, path, max(start - 1, 0), resume=stop < self._length)
        return path

    def _push_block(self) -> None:
        start, stop = self._viterbi.steps, self._viterbi.steps + _BLOCK
        self._viterbi.push(self._seen.slice(start, stop), self._bias[start:stop])
