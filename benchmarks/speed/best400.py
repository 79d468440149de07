"""The paper's own search (section 4), compiled: the baseline for decoding speed.

For each activity and limb it keeps the 400 (actionlet, poselet) pairs with the best
non-sequential terms, and joins each to each of the previous step's.
"""

import numba
import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.hierarchy.energy import Observations
from stream.hierarchy.model import PoseModel

KEPT = 400


def best400(model: PoseModel, seen: Observations) -> Doubles:
    """Each activity's best energy, without the order term."""
    graph, w = model.energy.graph, model.energy.weights
    gamma = np.full((len(graph.action),) * 2, -1e9, np.float32)  # [to, from]
    gamma[graph.edge_target, graph.edge_source] = w.gamma
    energies = np.zeros(len(model.activities))
    for limb, (first, last) in enumerate(
        zip(graph.limb_bounds, graph.limb_bounds[1:], strict=False)
    ):
        own = slice(first, last)
        emission = seen.descriptor[:, limb] @ w.poselet[limb, :-1] + w.poselet[limb, -1]
        evidence = w.evidence[own] * seen.evidence[:, limb, graph.code[own]]
        tables = w.beta[own], gamma[own, own].copy(), w.eta[limb].T.copy()
        for activity in range(len(energies)):
            alpha = w.alpha[limb, graph.action[own], activity + 1]
            energies[activity] += _search(emission, np.ascontiguousarray(evidence + alpha), *tables)
    return energies


@numba.njit(fastmath=True)
def _search(emission: Floats, common: Floats, beta: Floats, gamma: Floats, eta: Floats) -> float:
    actionlets, poselets = beta.shape
    local = np.empty(actionlets * poselets, np.float32)
    score = np.zeros(KEPT, np.float32)
    old_a: Ints = np.zeros(KEPT, np.uint32)
    old_k: Ints = np.zeros(KEPT, np.uint32)
    for t in range(len(emission)):
        for a in range(actionlets):
            for k in range(poselets):
                local[a * poselets + k] = emission[t, k] + beta[a, k] + common[t, a]
        kept = np.argpartition(-local, KEPT - 1)[:KEPT]
        new_a, new_k = (kept // poselets).astype(np.uint32), (kept % poselets).astype(np.uint32)
        new = local[kept]
        for j in range(KEPT if t else 0):
            into_a, into_k, best = gamma[new_a[j]], eta[new_k[j]], np.float32(-1e30)
            for i in range(KEPT):
                best = max(best, score[i] + into_a[old_a[i]] + into_k[old_k[i]])
            new[j] += best
        score, old_a, old_k = new, new_a, new_k
    return score.max()
