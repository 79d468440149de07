"""The latent structural SVM (equations 9 to 13), by CCCP.

The weights are prior + scale * u, and the objective is |u|^2 / 2 + C * (slack for each step).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from offline_train.parallel import each
from offline_train.pose.lessons import Lesson
from offline_train.pose.structure import add_violation, complete, examples_of, flatten, unflatten
from offline_train.progress import Tick
from offline_train.settings import SvmSettings
from stream.core.arrays import Doubles, Floats, Ints
from stream.hierarchy.decoder import NEUTRAL, Energy
from stream.hierarchy.energy import IDLE, Weights
from stream.hierarchy.model import PoseModel

_BATCH_STEPS = 1000
_FIRST_STEP = 50  # steps are 1 / (t + this)
_SCALES = 0.05, 0.2, 0.5, 0.05, 5.0, 0.05, 0.2  # in the order of `Weights`
_STAYING_SCALE = 0.5


def fit_svm(
    model: PoseModel,
    lessons: Sequence[Lesson],
    settings: SvmSettings,
    rng: np.random.Generator,
    tick: Tick,
) -> PoseModel:
    """CCCP: infer the latent labels, solve the convex problem that they give, and repeat."""
    problem = Problem(model, lessons, settings)
    u, solve = problem.origin, SOLVERS[settings.solver]
    for _ in range(settings.rounds):
        problem.relabel(u)
        u = solve(problem, u, settings.passes, rng)
        tick(1 / settings.rounds)
    return replace(model, energy=problem.energy(u))


class Problem:
    """The convex problem of one CCCP round; `relabel` moves on to the next."""

    def __init__(self, model: PoseModel, lessons: Sequence[Lesson], settings: SvmSettings) -> None:
        self._prior = prior = model.energy
        self._examples = [example for lesson in lessons for example in examples_of(lesson, model)]
        self._activities, self._cost = len(model.activities), settings.cost
        self._losses = settings.activity_loss, settings.action_loss
        self._centre, self._scale = flatten(prior.weights), flatten(_scales(prior))
        self._truths: list[Ints] = []
        self.lengths = np.array([len(example) for example in self._examples])
        self.origin = np.zeros_like(self._centre)

    def energy(self, u: Floats) -> Energy:
        weights = unflatten(self._centre + self._scale * u, self._prior.weights)
        return Energy.of(self._prior.graph, weights)

    def relabel(self, u: Floats) -> None:
        self._truths = list(each(partial(complete, self.energy(u)), self._examples))

    def plane(self, u: Floats, batch: Ints) -> tuple[Floats, float]:
        """The plane (g, b) that touches the batch's weighted slack at `u`: slack = g . u + b."""
        energy = self.energy(u)

        def violate(indices: Ints) -> tuple[Floats, float]:
            features = np.zeros_like(u)
            views = unflatten(features, energy.weights)
            settings = self._activities, self._losses, views
            return features, sum(
                add_violation(energy, self._examples[i], self._truths[i], *settings)
                for i in indices
            )

        (left, left_loss), (right, right_loss) = each(violate, np.array_split(batch, 2))
        features, weight = left + right, self._cost / float(self.lengths[batch].sum())
        offset = left_loss + right_loss + float(features @ self._centre)
        return features * self._scale * np.float32(weight), offset * weight


def _scales(prior: Energy) -> Weights:
    """How far each weight is expected to move. Those at 0 are fixed by the model's meaning."""
    scales = Weights(*map(np.full_like, prior.weights, _SCALES))
    # Staying is counted at every step and moving on only once, so it needs a finer scale.
    scales.gamma[prior.graph.edge_source == prior.graph.edge_target] = _STAYING_SCALE
    garbage = scales.beta.shape[1] - 1
    scales.poselet[:, :-1, garbage] = 0  # the garbage collector is theta alone
    scales.poselet[:, -2] = 0  # poselets keep one width
    scales.alpha[:, IDLE] = scales.alpha[..., NEUTRAL] = 0
    scales.order[IDLE] = scales.order[..., NEUTRAL] = 0
    return scales


def subgradient(problem: Problem, u: Floats, passes: int, rng: np.random.Generator) -> Floats:
    """Averaged stochastic subgradient descent, with steps of 1 / t."""
    u, mean, t = u.copy(), u.copy(), 0
    count = len(problem.lengths)
    batches = np.clip(problem.lengths.sum() // _BATCH_STEPS, 1, count)
    for _ in range(passes):
        for batch in np.array_split(rng.permutation(count), batches):
            t += 1
            slope, _ = problem.plane(u, batch)
            u -= (u + slope) / (t + _FIRST_STEP)
            mean += (u - mean) * np.float32(2 / (t + 1))
    return mean


def cutting_plane(problem: Problem, u: Floats, passes: int, rng: np.random.Generator) -> Floats:
    """The paper's 1-slack cutting planes: one constraint from each pass over all the data."""
    everything = np.arange(len(problem.lengths), dtype=np.int32)
    slopes, offsets = [problem.origin], [0.0]
    best, least = u, np.inf
    for _ in range(passes):
        slope, offset = problem.plane(u, everything)
        if (objective := u @ u / 2 + slope @ u + offset) < least:
            best, least = u, objective
        slopes.append(slope)
        offsets.append(offset)
        planes = np.array(slopes)
        u = -(_dual(planes @ planes.T, np.array(offsets)) @ planes).astype(np.float32)
    return best


def _dual(gram: Floats, offsets: Doubles) -> Doubles:
    """Maximise offsets . a - a . gram . a / 2 over the simplex, two coordinates at a time."""
    a: Doubles = np.eye(len(offsets))[0]
    for _ in range(2000):
        gain = offsets - gram @ a
        up, down = gain.argmax(), np.where(a > 0, gain, np.inf).argmin()
        if gain[up] - gain[down] < 1e-6 * np.abs(offsets).max():
            break
        curvature = gram[up, up] - 2 * gram[up, down] + gram[down, down] + 1e-12
        move = min((gain[up] - gain[down]) / curvature, a[down])
        a[up] += move
        a[down] -= move
    return a


SOLVERS = {"subgradient": subgradient, "cutting_plane": cutting_plane}
