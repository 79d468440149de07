"""What the latent structural SVM needs of the model: features, loss, and two kinds of inference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from offline_train.pose.lessons import Lesson
from offline_train.pose.takes import Take, trailing
from stream.core.arrays import Flags, Floats, Ints
from stream.core.flat import views
from stream.core.jit import kernel
from stream.hierarchy.decoder import NEUTRAL, Decoding, Energy
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import FORBIDDEN, IDLE, Graph, Observations, Weights, fewest_steps
from stream.hierarchy.model import PoseModel
from stream.hierarchy.viterbi import ACTIONLET, POSELET

_EXAMPLE_STEPS = 256
_LABEL_SLACK = 0.1  # seconds by which a labelled boundary may be off
_LATENT_SLACK = 0.3  # the same, where the extent is our guess


@dataclass(frozen=True, slots=True)
class Example:
    seen: Observations
    allowed: Flags  # (T, N): the paper's A_t (equation 13), limb by limb
    activity: int

    def __len__(self) -> int:
        return len(self.allowed)


def examples_of(lesson: Lesson, model: PoseModel) -> Iterator[Example]:
    """A lesson in lengths that are quick to decode, yet long enough to show its activity."""
    take, seen = lesson.take, lesson.seen
    longest = max(_EXAMPLE_STEPS, round(2 * model.window * model.rate) if take.activity else 0)
    for start in range(0, len(take), longest):
        part = seen.slice(start, start + longest)
        allowed = _allowed(take.cut(start, start + longest), model)
        graph = model.energy.graph
        allowed = np.where(part.visible[:, graph.limb], allowed, graph.action == IDLE)
        yield Example(part, allowed, take.activity)


def _allowed(take: Take, model: PoseModel) -> Flags:
    """(T, N): the actionlets that agree with the labels. Modes and phase lengths stay latent."""
    graph, phases = model.energy.graph, model.phases
    step = trailing(len(take), model.delay)[:, None] + 0.5
    allowed = np.tile(graph.action == IDLE, (len(take), 1))
    for act in take.acts:
        duration = act.stop - act.start
        slack = model.rate * (_LATENT_SLACK if act.latent else _LABEL_SLACK)
        own = np.flatnonzero(np.isin(graph.limb, act.limbs) & (graph.action == act.action + 1))
        middle = act.start + (graph.phase[own] + 0.5) * duration / phases
        near = np.abs(step - middle) <= slack + 0.9 * duration / phases
        depth = np.minimum(step - act.start, act.stop - step)  # negative outside the act
        allowed[:, own] |= near & (depth >= -slack)
        if duration >= fewest_steps(phases):
            allowed[:, graph.limb_bounds[list(act.limbs)]] &= depth <= min(slack, duration / 4)
    return allowed


def complete(energy: Energy, example: Example) -> Ints:
    """The best path that the labels allow: the inner maximum of equation 11."""
    bias = np.where(example.allowed, np.float32(0), np.float32(FORBIDDEN))
    return Decoding(energy, example.seen, bias).path(NEUTRAL)


def add_violation(
    energy: Energy,
    example: Example,
    truth: Ints,
    activities: int,
    losses: tuple[float, float],
    total: Weights,
) -> float:
    """Add the features of the worst violators, less the truth's, to `total`; return their loss.

    Equation 11 is applied twice: among the activities, and on the neutral chain, which must
    find the actions without a script's help. `losses` is (activity, action), for each step.
    """
    activity_loss, action_loss = losses
    bias = np.where(example.allowed, np.float32(0), np.float32(action_loss))
    decoding = Decoding(energy, example.seen, bias)
    contests = [(NEUTRAL, NEUTRAL)]
    if example.activity and activities > 1:
        wrong = np.arange(1, activities + 1) != example.activity
        augmented = decoding.energies[1 : activities + 1] + wrong * activity_loss * len(example)
        contests.append((example.activity, 1 + int(augmented.argmax())))
    loss = 0.0
    for right, rival in contests:
        path = decoding.path(rival)
        add_features(total, energy.graph, example.seen, path, rival, 1.0)
        add_features(total, energy.graph, example.seen, truth, right, -1.0)
        loss += float(np.take_along_axis(bias, path[..., ACTIONLET], axis=1).sum())
        loss += (rival != right) * activity_loss * len(example)
    return loss


def unflatten(vector: Floats, like: Weights) -> Weights:
    """Weights that are views of `vector`."""
    return Weights._make(views(vector, [each.shape for each in like]))


def flatten(weights: Weights) -> Floats:
    return np.concatenate([each.ravel() for each in weights])


@kernel
def add_features(
    total: Weights, graph: Graph, seen: Observations, path: Ints, chain: int, sign: float
) -> None:
    """Add `sign` times the joint features, whose product with the weights is equation 1."""
    for t in range(len(path)):
        for limb in range(LIMBS):
            a, k = path[t, limb, ACTIONLET], path[t, limb, POSELET]
            for i, x in enumerate(seen.descriptor[t, limb]):
                total.poselet[limb, i, k] += sign * x
            total.poselet[limb, -1, k] += sign
            total.beta[a, k] += sign
            total.alpha[limb, graph.action[a], chain] += sign
            total.evidence[a] += sign * seen.evidence[t, limb, graph.code[a]]
            if t:
                total.eta[limb, path[t - 1, limb, POSELET], k] += sign
                for edge in range(graph.edge_bounds[a], graph.edge_bounds[a + 1]):
                    if graph.edge_source[edge] == path[t - 1, limb, ACTIONLET]:
                        total.gamma[edge] += sign
        for action, presence in enumerate(seen.presence[t]):
            for past in range(seen.history.shape[1] if presence else 0):
                total.order[action, past, chain] += sign * presence * seen.history[t, past]
