"""Weights from counts. The latent SVM starts at them, and is regularised towards them."""

from collections.abc import Sequence

import numpy as np

from offline_train.pose.material import Material
from offline_train.pose.poselets import Codebook
from offline_train.pose.takes import IGNORED, Take
from offline_train.settings import PoseSettings
from stream.core.arrays import Doubles, Floats, Ints
from stream.core.jit import padded
from stream.hierarchy.descriptor import FEATURES, LIMBS, MOTION
from stream.hierarchy.energy import FORBIDDEN, IDLE, Graph, Weights

# All in nats, the unit of the networks' evidence.
_SHARPNESS = 6.0  # lost by a step at the mean distance from its poselet
_POSELET_SHARE = 0.1  # of their usual say, which poselets keep beside the networks
_STICKINESS = 0.5  # for keeping the same poselet
_NEXT_PHASE, _SKIP = -2.0, -7.0
_BEGIN, _STRAIGHT_ON = -7.0, -8.0  # from idle, and from another action
# A step, for an action that the activity never holds. It also hides that action from a person who
# leaves the script, so where there are beliefs, their reward does most of the work instead.
_OUT_OF_SCRIPT = 3.0
_FEW_CHAINS = 32  # with more, such an action is forbidden, so that a step stays linear in them
_IN_SCRIPT, _IN_ORDER = 4.0, 2.0  # a step


def descriptor_projection(codebook: Codebook) -> Floats:
    """The codebook's projection as `observe` takes it, with room for the squared norm."""
    _, features, size = codebook.projection.shape
    used = features if features > FEATURES else MOTION.stop  # the flow's components come last
    projection = np.zeros((LIMBS, used + 1, padded(size + 1)), np.float32)
    projection[:, :-1, :size] = codebook.projection[:, :used]
    return projection


def count_weights(
    material: Material,
    poselets: Sequence[Ints],
    actionlets: Sequence[Ints],
    graph: Graph,
    settings: PoseSettings,
) -> Weights:
    """`poselets` and `actionlets` label each take's steps."""
    codebook, shares = material.codebook, _shares(material)
    count, evidence = settings.poselets + 1, settings.evidence.networks > 0
    share = _POSELET_SHARE if evidence else 1.0
    source, target = graph.edge_source, graph.edge_target
    gamma = np.select(
        [
            source == target,
            (source == target - 2) & (graph.phase[target] > 1),
            (graph.phase[target] > 0) | (graph.action[target] == IDLE),
        ],
        [0, _SKIP, _NEXT_PHASE],
        np.where(graph.action[source] == IDLE, _BEGIN, _STRAIGHT_ON),
    )
    fields = (
        _classifiers(codebook),
        share * _poselet_odds(np.concatenate(poselets), np.concatenate(actionlets), graph, count),
        _scripts(shares, evidence),
        np.tile(share * _STICKINESS * np.eye(count), (LIMBS, 1, 1)),
        gamma,
        np.full(len(graph.action), float(evidence)),
        _order(material.takes if evidence and settings.order else (), shares * evidence),
    )
    return Weights(*(np.ascontiguousarray(each, np.float32) for each in fields))


def _classifiers(codebook: Codebook) -> Doubles:
    """Each poselet scores minus its squared distance, which is linear in x and its norm."""
    _, count, size = codebook.centres.shape
    w = np.zeros((LIMBS, padded(size + 1) + 1, padded(count + 1)))
    w[:, :size, :count] = 2 * codebook.centres.mT
    w[:, -2, :count] = -1
    w[:, -1, :count] = -(codebook.centres**2).sum(axis=2)
    w[:, -1, count] = -codebook.radius
    return w * (_SHARPNESS / codebook.spread)[:, None, None]


def _poselet_odds(poselets: Ints, actionlets: Ints, graph: Graph, count: int) -> Doubles:
    """(N, K): log P(poselet | actionlet) / P(poselet), smoothed towards 0."""
    known = actionlets != IGNORED
    counts = np.zeros((len(graph.action), count))
    np.add.at(counts, (actionlets[known], poselets[known]), 1)
    odds = []
    for rows in np.split(counts, graph.limb_bounds[1:-1]):
        usual = (rows.sum(axis=0) + 1) / (rows.sum() + count)
        given = (rows + 10 * usual) / (rows.sum(axis=1, keepdims=True) + 10)
        odds.append(np.log(0.9 * given / usual + 0.1))
    return np.concatenate(odds)


def _shares(material: Material) -> Doubles:
    """(S + 1, Y): the share of each activity's recordings that hold each action."""
    held = np.zeros((len(material.actions) + 1, padded(len(material.activities) + 1)))
    for activity, _, action in {
        (take.activity, take.recording, action)
        for take in material.takes
        for action in (IDLE, *(act.action + 1 for act in take.acts))
    }:
        held[action, activity] += activity > 0
    return np.asarray(held / np.maximum(held[IDLE], 1))


def _scripts(shares: Doubles, evidence: bool) -> Doubles:
    """alpha: an activity's chain pays for each step of an action that is not in the activity."""
    penalty = _OUT_OF_SCRIPT * (np.sqrt(shares) - 1)
    alpha = penalty / 4 if evidence else penalty + 0.5 * shares
    if shares.shape[1] > _FEW_CHAINS:
        alpha[shares == 0] = FORBIDDEN
    alpha[IDLE] = alpha[:, 0] = 0
    return np.tile(alpha, (LIMBS, 1, 1))


def _order(takes: Sequence[Take], shares: Doubles) -> Doubles:
    """Reward an activity's actions, the more when they come in the activity's order."""
    before = np.zeros((len(shares), len(shares) - 1, shares.shape[1]))
    for take in takes:
        first_end: dict[int, int] = {}
        for act in sorted(take.acts, key=lambda act: act.start) if take.activity else ():
            earlier = [action for action, stop in first_end.items() if stop - 2 <= act.start]
            before[act.action + 1, earlier, take.activity] += 1
            first_end.setdefault(act.action, act.stop)
    after = before[1:].swapaxes(0, 1)
    before[1:] = _IN_ORDER * (before[1:] - after) / (before[1:] + after + 1)
    order = np.concatenate([before, _IN_SCRIPT * shares[:, None]], axis=1)
    order[IDLE] = 0
    return order if before.any() else order[:, -1:]
