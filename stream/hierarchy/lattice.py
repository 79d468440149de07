"""A model's states and transitions, laid out for the decoder. See `energy` for the shapes.

Chains run side by side, sixteen to a block. A block has a node only for the actionlets that one of
its activities may hold, so many activities with few actions each cost their sum, not their product.
The M nodes are sorted by region: limb r of block b is region 4 b + r.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.core.jit import WIDTH, aligned, kernel
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import FORBIDDEN, IDLE, Graph, Weights


class Lattice(NamedTuple):
    """The last two are the most that poselet k can gain over j, at [limb, j, k], apart from w."""

    region_bounds: Ints  # region g has the nodes from [g] up to [g + 1]
    actionlet: Ints  # (M,)
    code: Ints  # (M,): the evidence class
    alpha: Floats  # (M, 16)
    edge_bounds: Ints  # (M + 1,): the edges into node n are from [n] up to [n + 1]
    edge_source: Ints
    gamma: Floats  # for each edge
    by_transitions: Floats  # (R, K, K)
    overall: Floats  # (R, K, K): in any actionlet

    @classmethod
    def of(cls, graph: Graph, weights: Weights) -> "Lattice":
        alpha = weights.alpha.reshape(*weights.alpha.shape[:2], -1, WIDTH)
        allowed = (alpha.max(axis=3) > FORBIDDEN / 2)[graph.limb, graph.action].T
        allowed |= graph.action == IDLE
        block, actionlet = np.nonzero(allowed)
        limb, node = graph.limb[actionlet], allowed.cumsum().reshape(allowed.shape) - 1

        source, target = graph.edge_source, graph.edge_target
        edge_block, edge = np.nonzero(allowed[:, source] & allowed[:, target])
        indices = {
            "region_bounds": np.searchsorted(LIMBS * block + limb, range(LIMBS * len(allowed) + 1)),
            "actionlet": actionlet,
            "code": graph.code[actionlet],
            "edge_bounds": node[edge_block, target[edge]].searchsorted(range(len(block) + 1)),
            "edge_source": node[edge_block, source[edge]],
        }
        # A path may begin or end at any step, and then gains nothing on that side.
        by_transitions = np.array(
            [_gains(eta).clip(min=0) + _gains(eta.T.copy()).clip(min=0) for eta in weights.eta]
        )
        within = [_gains(beta) for beta in np.split(weights.beta, graph.limb_bounds[1:-1])]
        return cls(
            **{name: np.ascontiguousarray(each, np.int32) for name, each in indices.items()},
            alpha=aligned(alpha[limb, graph.action[actionlet], block]),
            gamma=weights.gamma[edge],
            by_transitions=by_transitions,
            overall=by_transitions + within,
        )


@kernel
def _gains(table: Floats) -> Floats:
    """(I, K) -> (K, K): the most by which column k exceeds column j, at [j, k]."""
    count = table.shape[1]
    gains = np.full((count, count), -np.inf, np.float32)
    for j in range(count):
        for i in range(len(table)):
            for k in range(count):
                gain = table[i, k] - table[i, j]
                gains[j, k] = gain if gain > gains[j, k] else gains[j, k]
    return gains
