"""Exact Viterbi kernels for equation 15. See `energy` for the shapes.

A state is an (actionlet, poselet) pair. Three things make a step cheap and leave it exact:

- The transition gamma[a, a'] + eta[k, k'] is taken as two max-plus products in turn.
- A state is dropped when swapping its poselet for a better one gains more than the transitions
  on both sides could lose. That holds whatever the path, so all activities keep the same states.
- The activities' chains therefore run side by side in the lanes of one vector.

No back pointers are kept: tracing recomputes the few that it needs from the scores. Every node
keeps a state even if weights overflow to NaN, so no index can go astray.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.core.jit import WIDTH, affine, kernel, load, maximum, spread, store
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import FORBIDDEN, IDLE, Observations, Weights
from stream.hierarchy.lattice import Lattice

STATE, ACTIONLET, POSELET = range(3)  # the last axis of a path
_LOWEST = np.float32(-1e30)


class Trellis(NamedTuple):
    """The surviving states of the last few steps, sorted by node. Step t is row t % rows."""

    score: Floats  # (rows, capacity, 16)
    poselet: Ints  # (rows, capacity)
    first: Ints  # (rows, M + 1): node n has the states from [n] up to [n + 1]
    best: Floats  # (regions, 16): the newest row's maxima. The next row is stored less these
    total: Doubles  # (Y,): each chain's best energy so far


@kernel
def advance(
    trellis: Trellis,
    lattice: Lattice,
    weights: Weights,
    seen: Observations,
    bias: Floats,
    step: int,
) -> int:
    """Extend every chain by the observed steps, of which the first is number `step`.

    `bias` (T, N), unless empty, is added to each actionlet's score: training passes its loss or
    its labels there. Returns how many steps fitted into the trellis's capacity.
    """
    rows, capacity = trellis.poselet.shape
    count, bounds = weights.eta.shape[1], lattice.region_bounds
    emissions = np.empty((LIMBS, weights.poselet.shape[2]), np.float32)
    shortlists = np.empty((LIMBS, count + 1), np.int32)  # each ends in its length
    slot = np.empty(capacity, np.int32)
    local = np.empty(capacity, np.float32)
    via = np.empty((count, len(weights.beta), WIDTH), np.float32)

    for t in range(len(seen.visible)):
        for limb in range(LIMBS):
            affine(seen.descriptor[t, limb], weights.poselet[limb], emissions[limb])
            _shortlist(emissions[limb], lattice.overall[limb], shortlists[limb])

        row, states = (step + t) % rows, 0
        first, poselet = trellis.first[row], trellis.poselet[row]
        for region in range(len(bounds) - 1):
            limb = region % LIMBS
            emission, shortlist = emissions[limb], shortlists[limb, : shortlists[limb, count]]
            for node in range(bounds[region], bounds[region + 1]):
                if states + len(shortlist) > capacity:
                    return t
                a = lattice.actionlet[node]
                common = weights.evidence[a] * seen.evidence[t, limb, lattice.code[node]]
                if lattice.code[node] != IDLE and not seen.visible[t, limb]:
                    common += np.float32(FORBIDDEN)
                if len(bias):
                    common += bias[t, a]
                top, leader = _LOWEST, 0
                for k in shortlist:
                    if emission[k] + weights.beta[a, k] > top:
                        top, leader = emission[k] + weights.beta[a, k], k
                first[node] = states
                for place in range(len(shortlist)):
                    k = shortlist[place]
                    value = emission[k] + weights.beta[a, k]
                    poselet[states], slot[states], local[states] = k, place, value + common
                    states += not value + lattice.by_transitions[limb, leader, k] < top
        first[-1] = states

        for region in range(len(bounds) - 1):
            limb = region % LIMBS
            shortlist = shortlists[limb, : shortlists[limb, count]]
            eta = weights.eta[limb]
            _extend(trellis, lattice, eta, step + t, region, shortlist, slot, local, via)
        _add_totals(trellis, weights.order, seen.presence[t], seen.history[t])
    return len(seen.visible)


@kernel
def _shortlist(emission: Floats, overall: Floats, out: Ints) -> None:
    """The poselets that may beat the best-scoring one in some actionlet, on some path."""
    leader = kept = 0
    for k in range(len(overall)):
        if emission[k] > emission[leader]:
            leader = k
    for k in range(len(overall)):
        out[kept] = k
        kept += not emission[k] + overall[leader, k] < emission[leader]
    out[-1] = kept


@kernel
def _extend(
    trellis: Trellis,
    lattice: Lattice,
    eta: Floats,
    step: int,
    region: int,
    shortlist: Ints,
    slot: Ints,
    local: Floats,
    via: Floats,
) -> None:
    """One step of one limb, for the sixteen chains of one block:

    via[k', a]    = max over k of score[a, k] + eta[k, k']
    score[a', k'] = max over a of via[k', a] + gamma[a, a'], plus the terms of the state itself
    """
    score, first, poselet = trellis.score, trellis.first, trellis.poselet
    row, before = step % len(score), (step - 1) % len(score)
    low, high = lattice.region_bounds[region], lattice.region_bounds[region + 1]
    for node in range(low, high if step else low):
        for place in range(len(shortlist)):
            value = spread(_LOWEST)
            for state in range(first[before, node], first[before, node + 1]):
                change = eta[poselet[before, state], shortlist[place]]
                value = maximum(value, load(score, (before, state, 0)) + spread(change))
            store(via, (place, node - low, 0), value)

    best, offset = spread(_LOWEST), load(trellis.best, (region, 0))
    for node in range(low, high):
        gain = load(lattice.alpha, (node, 0)) - offset
        edges = range(lattice.edge_bounds[node], lattice.edge_bounds[node + 1] if step else 0)
        for state in range(first[row, node], first[row, node + 1]):
            value = spread(_LOWEST if step else 0)
            for edge in edges:
                source = load(via, (slot[state], lattice.edge_source[edge] - low, 0))
                value = maximum(value, source + spread(lattice.gamma[edge]))
            value = value + gain + spread(local[state])
            store(score, (row, state, 0), value)
            best = maximum(best, value)
    store(trellis.best, (region, 0), best)


@kernel
def _add_totals(trellis: Trellis, order: Floats, presence: Floats, history: Floats) -> None:
    """Add the step's best scores to `total`, and the order term, which no path changes."""
    gained = np.empty(WIDTH, np.float32)
    for block in range(len(trellis.total) // WIDTH):
        gain = spread(0)
        for action in range(len(presence)):
            for past in range(len(history) if presence[action] else 0):
                weight = spread(presence[action] * history[past])
                gain = gain + weight * load(order, (action, past, block * WIDTH))
        store(gained, (0,), gain)
        for lane in range(WIDTH):
            trellis.total[block * WIDTH + lane] += gained[lane]
            for limb in range(LIMBS):
                trellis.total[block * WIDTH + lane] += trellis.best[block * LIMBS + limb, lane]


@kernel
def trace(
    trellis: Trellis,
    lattice: Lattice,
    eta: Floats,
    chains: Ints,
    path: Ints,
    newest: int,
    oldest: int,
    resume: bool,
    settled: Ints,
) -> None:
    """Write the best paths of `chains` (R,) into the ring `path`, from `newest` back to `oldest`.

    They end in the best states or, to `resume`, in those that `path` has there. Up to step
    `settled` (R,), `path` holds an earlier trace of that chain, and the work stops where they meet.
    """
    score, first, poselet = trellis.score, trellis.first, trellis.poselet
    for limb in range(LIMBS):
        region, lane = chains[limb] // WIDTH * LIMBS + limb, chains[limb] % WIDTH
        row, node = newest % len(score), lattice.region_bounds[region]
        state = path[newest % len(path), limb, STATE]
        if not resume:
            state = first[row, node]
            for other in range(state, first[row, lattice.region_bounds[region + 1]]):
                if score[row, other, lane] > score[row, state, lane]:
                    state = other
        while first[row, node + 1] <= state:
            node += 1

        for step in range(newest, oldest - 1, -1):
            entry = path[step % len(path), limb]
            if step <= settled[limb] and entry[STATE] == state:
                break
            k = poselet[step % len(score), state]
            entry[STATE], entry[ACTIONLET], entry[POSELET] = state, lattice.actionlet[node], k
            row, top = (step - 1) % len(score), _LOWEST
            state = first[row, node]
            last_edge = lattice.edge_bounds[node + 1] if step > oldest else 0
            for edge in range(lattice.edge_bounds[node], last_edge):
                source = lattice.edge_source[edge]
                for other in range(first[row, source], first[row, source + 1]):
                    value = score[row, other, lane] + eta[limb, poselet[row, other], k]
                    if value + lattice.gamma[edge] > top:
                        top, state, node = value + lattice.gamma[edge], other, source
