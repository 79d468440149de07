"""The energy of equation 1: its states, its weights, and what it is given to score.

Shapes use R = 4 limbs, K poselets (the garbage collector is the last), N actionlets over all
limbs, S actions, and Y chains: one for no activity, then one for each, padded to whole vectors.
"""

from typing import NamedTuple

import numpy as np

from stream.core.arrays import Flags, Floats, Ints
from stream.core.jit import affine, kernel
from stream.hierarchy.descriptor import LIMBS

IDLE = 0  # the action, and the evidence class, of a limb that does nothing
FORBIDDEN = -1e3  # finite, so that labels which no path can honour still leave a best path
_LEAST_BELIEF = 2e-3  # so that one bad step cannot veto an action
_DOUBT = 0.12  # beliefs below this add nothing to an activity, however long they last


def fewest_steps(phases: int) -> int:
    """The length of the shortest path through an action."""
    return phases // 2 + 1


class Graph(NamedTuple):
    """The actionlets, sorted by limb, and which may follow which. Actions count from 1."""

    limb_bounds: Ints  # (R + 1,): limb r has the actionlets from [r] up to [r + 1]
    action: Ints  # (N,): the paper's u(v)
    phase: Ints  # (N,)
    code: Ints  # (N,): the evidence class
    edge_bounds: Ints  # (N + 1,): the edges into actionlet a are from [a] up to [a + 1]
    edge_source: Ints  # (E,)

    @property
    def limb(self) -> Ints:
        return np.repeat(np.arange(LIMBS, dtype=np.int32), np.diff(self.limb_bounds))

    @property
    def edge_target(self) -> Ints:
        return np.repeat(np.arange(len(self.action), dtype=np.int32), np.diff(self.edge_bounds))

    @classmethod
    def connect(cls, limb: Ints, action: Ints, phase: Ints, phases: int) -> "Graph":
        """Phases follow in order, and a quick performer may skip one at a time.

        From the last phase, or from idle, any action may begin.
        """
        exits = (phase == phases - 1) | (action == IDLE)
        sources = [
            a - np.arange(min(phase[a], 2) + 1)
            if phase[a]
            else np.union1d(np.flatnonzero(exits & (limb == limb[a])), [a])
            for a in range(len(action))
        ]
        fields = (
            np.searchsorted(limb, range(LIMBS + 1)),
            action,
            phase,
            np.where(action == IDLE, IDLE, 1 + (action - 1) * phases + phase),
            np.cumsum([0, *map(len, sources)]),
            np.concatenate(sources),
        )
        return cls(*(np.ascontiguousarray(each, np.int32) for each in fields))


class Weights(NamedTuple):
    """The paper's W (equation 10), and two added terms."""

    poselet: Floats  # (R, D + 1, K padded): w, then a bias row that ends in theta (equation 2)
    beta: Floats  # (N, K): poselets in actionlets (equation 3)
    alpha: Floats  # (R, S + 1, Y): actions in activities (equation 4)
    eta: Floats  # (R, K, K): from poselet to poselet (equation 5)
    gamma: Floats  # (E,): from actionlet to actionlet (equation 6)
    evidence: Floats  # (N,): on the log belief in each actionlet's class
    order: Floats  # (S + 1, H + 1, Y): an action now, after each of H others or regardless


class Observations(NamedTuple):
    """Everything that the energy needs to know about T steps."""

    descriptor: Floats  # (T, R, D): the paper's x, then its squared norm
    visible: Flags  # (T, R)
    evidence: Floats  # (T, R, C): log beliefs
    belief: Floats  # (T, R, S + 1): beliefs summed over phases
    presence: Floats  # (T, S + 1): 1, then each action's belief in its likeliest limb
    history: Floats  # (T, H + 1): each action's fading presence so far, then 1

    def slice(self, start: int, stop: int) -> "Observations":
        return Observations._make(each[start:stop] for each in self)


@kernel
def observe(
    features: Floats,
    visible: Flags,
    beliefs: Floats,
    projection: Floats,
    actions: int,
    phases: int,
    fading: float,
    memory: Floats,
) -> tuple[Floats, Flags, Floats, Floats, Floats, Floats]:
    """The fields of `Observations`, from features (T, R, FEATURES) and beliefs (T, R, C).

    `projection` (R, F + 1, D) takes the first F features to the descriptor, leaving its last
    column empty. `memory` (2, H) carries the history from one call to the next.
    """
    steps, remembered = len(features), memory.shape[1]
    descriptor = np.empty((steps, LIMBS, projection.shape[2]), np.float32)
    evidence = np.zeros((steps, LIMBS, 1 + actions * phases), np.float32)
    belief = np.zeros((steps, LIMBS, actions + 1), np.float32)
    presence = np.zeros((steps, actions + 1), np.float32)
    history = np.ones((steps, remembered + 1), np.float32)
    least = np.float32(_LEAST_BELIEF)
    for t in range(steps):
        for limb in range(LIMBS):
            x = descriptor[t, limb]
            affine(features[t, limb, : projection.shape[1] - 1], projection[limb], x)
            for i in range(len(x) - 1):
                x[-1] += x[i] * x[i]
            if not visible[t, limb]:
                continue
            belief[t, limb, IDLE] = beliefs[t, limb, IDLE]
            evidence[t, limb, IDLE] = np.log(1 + beliefs[t, limb, IDLE] / least)
            for action in range(1, actions + 1):
                first, total, top = 1 + (action - 1) * phases, np.float32(0), np.float32(0)
                for code in range(first, first + phases):
                    total, top = total + beliefs[t, limb, code], max(top, beliefs[t, limb, code])
                # The likeliest phase stands for the whole action, or idle, which has no phases
                # to divide its belief between, would win whenever the phase is in doubt.
                for code in range(first, first + phases if total > least / 4 else first):
                    evidence[t, limb, code] = np.log(
                        1 + beliefs[t, limb, code] * total / top / least
                    )
                belief[t, limb, action] = total
                presence[t, action] = max(presence[t, action], total - _DOUBT)
        presence[t, IDLE] = 1
        for action in range(remembered):
            history[t, action] = memory[1, action]
            memory[0, action] += np.float32(0.25) * (presence[t, action + 1] - memory[0, action])
            memory[1, action] = max(memory[1, action] * fading, memory[0, action])
            for row in range(2):  # left to fade, they would become slow denormals
                memory[row, action] *= memory[row, action] > 1e-6
    return descriptor, visible, evidence, belief, presence, history
