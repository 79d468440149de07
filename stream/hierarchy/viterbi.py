"""Exact Viterbi kernels for equation 15. See `energy` for the shapes.

A state is an (actionlet, poselet) pair. Three things make a step cheap and leave it exact:

- The transition gamma[a, a'] + eta[k, k'] is taken as two max-plus products in turn.
- A state is dropped when swapping its poselet for a better one gains more than the transitions
  on both sides could lose. That holds whatever the path, so all activities keep the same states.
- The activities' chains therefore run side by side in the lanes of one vector.

No back pointers are kept: tracing recomputes the few that it needs from the scores.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.core.jit import WIDTH, affine, kernel, load, maximum, spread, store
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import IDLE, Graph, Observations, Weights

FORBIDDEN = -1e3  # finite, so that labels which no path can honour still leave a best path
STATE, ACTIONLET, POSELET = range(3)  # the last axis of a path
_LOWEST = np.float32(-1e30)


class Bounds(NamedTuple):
    """The most that poselet k can gain over poselet j, at [limb, j, k], in terms other than w."""

    by_transitions: Floats  # (R, K, K)
    overall: Floats  # (R, K, K): in any actionlet


class Trellis(NamedTuple):
    """The surviving states of the last few steps, sorted by actionlet. Step t is row t % rows."""

    score: Floats  # (rows, capacity, Y)
    poselet: Ints  # (rows, capacity)
    first: Ints  # (rows, N + 1): actionlet a has the states from [a] up to [a + 1]
    best: Floats  # (R, Y): the newest row's maxima. The next row is stored less these
    total: Doubles  # (Y,): each chain's best energy so far


@kernel
def pruning_bounds(graph: Graph, weights: Weights) -> tuple[Floats, Floats]:
    """The fields of `Bounds`."""
    eta = weights.eta
    count = eta.shape[1]
    by_transitions, overall = np.empty_like(eta), np.empty_like(eta)
    for limb in range(LIMBS):
        beta = weights.beta[graph.limb_bounds[limb] : graph.limb_bounds[limb + 1]]
        into, out_of, within = _gains(eta[limb]), _gains(eta[limb].T.copy()), _gains(beta)
        for j in range(count):
            for k in range(count):
                # A path may begin or end here, and then gains nothing on that side.
                by_transitions[limb, j, k] = max(into[j, k], 0) + max(out_of[j, k], 0)
                overall[limb, j, k] = by_transitions[limb, j, k] + within[j, k]
    return by_transitions, overall


@kernel
def _gains(table: Floats) -> Floats:
    """(I, K) -> (K, K): the most by which column k exceeds column j, at [j, k]."""
    count = table.shape[1]
    gains = np.full((count, count), _LOWEST, np.float32)
    for j in range(count):
        for i in range(len(table)):
            for k in range(count):
                gain = table[i, k] - table[i, j]
                gains[j, k] = gain if gain > gains[j, k] else gains[j, k]
    return gains


@kernel
def advance(
    trellis: Trellis,
    graph: Graph,
    weights: Weights,
    bounds: Bounds,
    seen: Observations,
    bias: Floats,
    step: int,
) -> int:
    """Extend every chain by the observed steps, of which the first is number `step`.

    `bias` (T, N), unless empty, is added to each actionlet's score: training passes its loss or
    its labels there. Returns how many steps fitted into the trellis's capacity.
    """
    rows, capacity, chains = trellis.score.shape
    count = weights.eta.shape[1]
    emission = np.empty(weights.poselet.shape[2], np.float32)
    shortlists = np.empty((LIMBS, count + 1), np.int32)
    slot = np.empty(capacity, np.int32)
    local = np.empty(capacity, np.float32)
    via = np.empty((count, len(graph.action), WIDTH), np.float32)

    for t in range(len(seen.visible)):
        row, states = (step + t) % rows, 0
        first, poselet = trellis.first[row], trellis.poselet[row]
        for limb in range(LIMBS):
            affine(seen.descriptor[t, limb], weights.poselet[limb], emission)
            shortlist = _shortlist(emission, bounds.overall[limb], shortlists[limb])
            for a in range(graph.limb_bounds[limb], graph.limb_bounds[limb + 1]):
                if states + len(shortlist) > capacity:
                    return t
                common = weights.evidence[a] * seen.evidence[t, limb, graph.code[a]]
                if graph.action[a] != IDLE and not seen.visible[t, limb]:
                    common += np.float32(FORBIDDEN)
                if len(bias):
                    common += bias[t, a]
                top, leader = _LOWEST, 0
                for k in shortlist:
                    if emission[k] + weights.beta[a, k] > top:
                        top, leader = emission[k] + weights.beta[a, k], k
                first[a] = states
                for place in range(len(shortlist)):
                    k = shortlist[place]
                    value = emission[k] + weights.beta[a, k]
                    poselet[states], slot[states], local[states] = k, place, value + common
                    states += value + bounds.by_transitions[limb, leader, k] >= top
            shortlists[limb, count] = len(shortlist)
        first[-1] = states

        for lane in range(0, chains, WIDTH):
            for limb in range(LIMBS):
                shortlist = shortlists[limb, : shortlists[limb, count]]
                _extend(trellis, graph, weights, step + t, limb, lane, shortlist, slot, local, via)
        _add_totals(trellis, weights.order, seen.presence[t], seen.history[t])
    return len(seen.visible)


@kernel
def _shortlist(emission: Floats, overall: Floats, out: Ints) -> Ints:
    """The poselets that may beat the best-scoring one in some actionlet, on some path."""
    leader = kept = 0
    for k in range(len(overall)):
        if emission[k] > emission[leader]:
            leader = k
    for k in range(len(overall)):
        out[kept] = k
        kept += emission[k] + overall[leader, k] >= emission[leader]
    return out[:kept]


@kernel
def _extend(
    trellis: Trellis,
    graph: Graph,
    weights: Weights,
    step: int,
    limb: int,
    lane: int,
    shortlist: Ints,
    slot: Ints,
    local: Floats,
    via: Floats,
) -> None:
    """One step of one limb, for the sixteen chains from `lane` on:

    via[k', a]    = max over k of score[a, k] + eta[k, k']
    score[a', k'] = max over a of via[k', a] + gamma[a, a'], plus the terms of the state itself
    """
    score, first, poselet = trellis.score, trellis.first, trellis.poselet
    row, before = step % len(score), (step - 1) % len(score)
    actionlets = range(graph.limb_bounds[limb], graph.limb_bounds[limb + 1])
    if step:
        for a in actionlets:
            for place in range(len(shortlist)):
                value = spread(_LOWEST)
                for state in range(first[before, a], first[before, a + 1]):
                    change = weights.eta[limb, poselet[before, state], shortlist[place]]
                    value = maximum(value, load(score, (before, state, lane)) + spread(change))
                store(via, (place, a, 0), value)

    best, offset = spread(_LOWEST), load(trellis.best, (limb, lane))
    for a in actionlets:
        gain = load(weights.alpha, (limb, graph.action[a], lane)) - offset
        for state in range(first[row, a], first[row, a + 1]):
            value = spread(_LOWEST if step else 0)
            for edge in range(graph.edge_bounds[a], graph.edge_bounds[a + 1] if step else 0):
                source = load(via, (slot[state], graph.edge_source[edge], 0))
                value = maximum(value, source + spread(weights.gamma[edge]))
            value = value + gain + spread(local[state])
            store(score, (row, state, lane), value)
            best = maximum(best, value)
    store(trellis.best, (limb, lane), best)


@kernel
def _add_totals(trellis: Trellis, order: Floats, presence: Floats, history: Floats) -> None:
    """Add the step's best scores to `total`, and the order term, which no path changes."""
    gained = np.empty(WIDTH, np.float32)
    for lane in range(0, len(trellis.total), WIDTH):
        gain = spread(0)
        for action in range(len(presence)):
            for past in range(len(history) if presence[action] else 0):
                weight = spread(presence[action] * history[past])
                gain = gain + weight * load(order, (action, past, lane))
        store(gained, (0,), gain)
        for i in range(WIDTH):
            trellis.total[lane + i] += gained[i]
            for limb in range(LIMBS):
                trellis.total[lane + i] += trellis.best[limb, lane + i]


@kernel
def trace(
    trellis: Trellis,
    graph: Graph,
    weights: Weights,
    chain: int,
    limb: int,
    path: Ints,
    newest: int,
    oldest: int,
    state: int,
    settled: int,
) -> None:
    """Write a limb's best path into the ring `path` (rows, R, 3), from `newest` back to `oldest`.

    It ends in `state`, or in the best state if that is -1. Up to step `settled`, `path` holds an
    earlier trace of this chain, and the work stops where the two meet.
    """
    score, first, poselet = trellis.score, trellis.first, trellis.poselet
    row, a = newest % len(score), graph.limb_bounds[limb]
    if state < 0:
        state = first[row, a]
        for other in range(state, first[row, graph.limb_bounds[limb + 1]]):
            if score[row, other, chain] > score[row, state, chain]:
                state = other
    while first[row, a + 1] <= state:
        a += 1

    for step in range(newest, oldest - 1, -1):
        entry = path[step % len(path), limb]
        if step <= settled and entry[STATE] == state:
            return
        k = poselet[step % len(score), state]
        entry[STATE], entry[ACTIONLET], entry[POSELET] = state, a, k
        row, top = (step - 1) % len(score), _LOWEST
        for edge in range(graph.edge_bounds[a], graph.edge_bounds[a + 1] if step > oldest else 0):
            source = graph.edge_source[edge]
            for other in range(first[row, source], first[row, source + 1]):
                value = score[row, other, chain] + weights.eta[limb, poselet[row, other], k]
                if value + weights.gamma[edge] > top:
                    top, state, a = value + weights.gamma[edge], other, source
