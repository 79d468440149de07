"""One evidence network a fold. Together they serve live; apart they give held-out evidence."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import islice
from threading import Event

import numpy as np

from offline_train.pose.folds import select
from offline_train.pose.material import Material
from offline_train.pose.mirror import mirror_steps
from offline_train.pose.montage import montage
from offline_train.pose.network import BATCH, Batch, Learner
from offline_train.pose.takes import IGNORED, Take, phase_targets
from offline_train.progress import Tick
from offline_train.settings import EvidenceSettings
from stream.core.arrays import Floats, Ints
from stream.core.jit import padded
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import IDLE
from stream.hierarchy.evidence import Networks, layer_shapes

_SHUFFLED_STEPS = 160 * BATCH
_ECHOES = 2  # making a step costs half as much as learning from it, so each is used again


def fit_networks(
    material: Material,
    folds: Sequence[Ints],
    settings: EvidenceSettings,
    rng: np.random.Generator,
    tick: Tick,
) -> Networks:
    takes, members, hidden = material.takes, settings.networks, settings.hidden
    features, classes = material.clock.features, 1 + len(material.twins) * material.phases
    if not members:
        tick(1)
        shapes = layer_shapes(features, hidden, padded(classes))
        return Networks(*(np.empty((0, *shape), np.float32) for shape in shapes))
    wanted = (20 if material.is_scant else 45) * math.sqrt(sum(map(len, takes)))
    updates = math.ceil(settings.effort * np.clip(wanted, 600, 6000))
    mean, scale = _standardisation(_batches(material, takes, rng))
    abandoned = Event()

    def after_update() -> None:
        if abandoned.is_set():
            raise CancelledError
        tick(1 / (members * updates))

    def fit(member: int, rng: np.random.Generator) -> Networks:
        seen = select(takes, folds, lambda fold: fold != member) or takes
        learner = Learner(features, classes, material.phases, hidden, rng)
        return learner.fit(_batches(material, seen, rng), updates, mean, scale, after_update)

    with ThreadPoolExecutor(2) as pool:
        try:
            fitted = list(pool.map(fit, range(members), rng.spawn(members)))
        finally:
            abandoned.set()  # so that Ctrl-C does not wait for the threads
    networks = Networks(*map(np.concatenate, zip(*fitted, strict=True)))
    networks.judge[:, :, -1, IDLE] -= settings.eagerness
    return networks


def _standardisation(batches: Iterator[Batch]) -> tuple[Floats, Floats]:
    """The mean and scale (2, F) of the arms' features and of the legs'."""
    sample = np.concatenate([x.reshape(2, 2 * BATCH, -1) for x, _ in islice(batches, 80)], axis=1)
    # What never varied, such as legs behind a desk, must count for nothing when it does.
    varied = np.ptp(sample, axis=1) > 0
    return sample.mean(axis=1), np.where(varied, sample.std(axis=1) + 0.05, np.float32(np.inf))


def _batches(
    material: Material, takes: Sequence[Take], rng: np.random.Generator
) -> Iterator[Batch]:
    """Endless batches of steps from a montage of `takes`."""
    streams = montage(takes, material.clock, rng)
    features = np.empty((LIMBS, _SHUFFLED_STEPS, material.clock.features), np.float32)
    targets = np.empty((LIMBS, _SHUFFLED_STEPS), np.int32)
    while True:
        filled = 0
        while filled < _SHUFFLED_STEPS:
            x, y = _steps(material, next(streams), rng)
            rows = slice(filled, min(filled + len(x), _SHUFFLED_STEPS))
            kept = rng.permutation(len(x))[: rows.stop - filled]
            features[:, rows], targets[:, rows] = x[kept].swapaxes(0, 1), y[kept].T
            filled = rows.stop
        for _ in range(_ECHOES):
            for batch in rng.permutation(_SHUFFLED_STEPS).reshape(-1, BATCH):
                yield features.take(batch, axis=1), targets.take(batch, axis=1)


def _steps(material: Material, take: Take, rng: np.random.Generator) -> tuple[Floats, Ints]:
    features, visible = material.clock.describe(take)
    targets = np.where(visible, phase_targets(take, material.phases, material.delay), IDLE)
    known = [material.twins[act.action] != IGNORED for act in take.acts]
    if (any(known) or not known) and rng.random() < 0.5:
        return mirror_steps(features, targets, material.twins, material.phases)
    return features, targets
