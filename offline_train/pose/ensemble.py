"""One evidence network a fold. Together they serve live; apart they give held-out evidence.

All learn from one montage, round by round, and each passes over the steps of its own fold.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from offline_train.parallel import each
from offline_train.pose.backpropagation import Steps
from offline_train.pose.material import Material
from offline_train.pose.mirror import mirror_steps
from offline_train.pose.montage import montage
from offline_train.pose.network import Learner
from offline_train.pose.takes import IGNORED, Take, phase_targets, trailing
from offline_train.progress import Tick
from offline_train.settings import EvidenceSettings
from stream.core.arrays import Floats, Ints
from stream.core.jit import padded
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import IDLE
from stream.hierarchy.evidence import Networks, layer_shapes

_ROUND = 300  # updates of each network
_FRESH_STEPS = 85  # for each update. Making a step costs as much as learning from it once

Footage = tuple[Floats, Ints, Ints]  # features (T, 4, F), targets (T, 4) and folds (T,)


def fit_networks(
    material: Material, settings: EvidenceSettings, rng: np.random.Generator, tick: Tick
) -> Networks:
    features, classes = material.clock.features, 1 + len(material.twins) * material.phases
    if not settings.networks:
        tick(1)
        shapes = layer_shapes(features, settings.hidden, padded(classes))
        return Networks(*(np.empty((0, *shape), np.float32) for shape in shapes))
    wanted = (30 if material.is_scant else 45) * math.sqrt(sum(map(len, material.takes)))
    updates = settings.effort * np.clip(wanted, 600, 6000)
    rounds = math.ceil(updates / _ROUND)
    length = math.ceil(updates / rounds)
    learners = [
        Learner(features, settings.hidden, classes, rounds * length, own)
        for own in rng.spawn(settings.networks)
    ]

    def learn(x: Floats, targets: Ints, folds: Ints, member: int) -> None:
        allowed = np.flatnonzero((folds != member) | (folds == member).all())
        learners[member].learn(Steps(x, targets, classes, material.phases), allowed, length)

    supply = _footage(material, length * _FRESH_STEPS, rng)
    footage = next(supply)
    mean, scale = _standardisation(footage[0])
    for left in reversed(range(rounds)):
        x = footage[0]
        x -= mean.repeat(2, axis=0)
        x /= scale.repeat(2, axis=0)
        learning = each(partial(learn, *footage), range(len(learners)), tick, 1 / rounds)
        footage = next(supply) if left else footage  # made while they learn
        list(learning)
    fitted = (learner.network(mean, scale) for learner in learners)
    networks = Networks(*map(np.concatenate, zip(*fitted, strict=True)))
    networks.judge[:, :, -1, IDLE] -= settings.eagerness
    return networks


def _standardisation(features: Floats) -> tuple[Floats, Floats]:
    """The mean and scale (2, F) of the arms' features and of the legs'."""
    sample = features[::3].reshape(-1, 2, 2, features.shape[2])
    # What never varied, such as legs behind a desk, must count for nothing when it does.
    varied = np.ptp(sample, axis=(0, 2)) > 0
    scale = np.where(varied, sample.std(axis=(0, 2)) + 0.05, np.float32(np.inf))
    return sample.mean(axis=(0, 2)), scale


def _footage(material: Material, count: int, rng: np.random.Generator) -> Iterator[Footage]:
    """Endless lots of `count` steps from a montage of the takes."""
    streams = montage(material.takes, material.clock, rng)
    while True:
        features = np.empty((count, LIMBS, material.clock.features), np.float32)
        footage = features, np.empty((count, LIMBS), np.int32), np.empty(count, np.int32)
        filled = 0
        while filled < count:
            parts = _describe(material, next(streams), rng)
            length, room = len(parts[0]), count - filled
            kept = rng.permutation(length)[:room] if length > room else slice(None)
            for whole, part in zip(footage, parts, strict=True):
                whole[filled : filled + length] = part[kept]
            filled += length
        yield footage


def _describe(material: Material, take: Take, rng: np.random.Generator) -> Footage:
    assert take.folds is not None
    features, visible = material.clock.describe(take)
    targets = np.where(visible, phase_targets(take, material.phases, material.delay), IDLE)
    known = [material.twins[act.action] != IGNORED for act in take.acts]
    if (any(known) or not known) and rng.random() < 0.5:
        features, targets = mirror_steps(features, targets, material.twins, material.phases)
    return features, targets, take.folds[trailing(len(take), material.delay)]
