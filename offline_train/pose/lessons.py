"""Takes as a finished model would see a stranger: through the network that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from offline_train.pose.folds import EVERY_FOLD, select
from offline_train.pose.montage import Montage
from offline_train.pose.takes import Clock, Take
from stream.core.arrays import Ints
from stream.hierarchy.energy import Observations
from stream.hierarchy.model import Observer, PoseModel

_SPLICED_STEPS = 6000
_STILL_TAKES = 12


@dataclass(frozen=True, slots=True)
class Lesson:
    take: Take
    seen: Observations
    real: bool  # as recorded, rather than spliced or synthesised


def held_out_lessons(
    model: PoseModel, takes: Sequence[Take], folds: Sequence[Ints], rng: np.random.Generator
) -> list[Lesson]:
    """Every take, and also its actions in random order, and people who keep still."""
    lessons = [Lesson(t, _observe(model, t, f), True) for t, f in zip(takes, folds, strict=True)]
    montage = Montage(Clock(model.rate, model.dimensions), rng)
    homes = np.unique(np.concatenate(folds)).tolist()
    for home in homes:
        pieces = [piece for take in select(takes, folds, home.__eq__) for piece in take.pieces()]
        pieces = [pieces[i] for i in rng.permutation(len(pieces))]
        fitting = np.cumsum([len(piece) for piece in pieces]) <= _SPLICED_STEPS / len(homes)
        made = [
            montage.jitter(montage.splice(pieces[i : i + 4], pauses=0.8))
            for i in range(0, fitting.sum(), 4)
        ]
        made += islice(montage.stillness(pieces), _STILL_TAKES // len(homes))
        lessons += [Lesson(t, _observe(model, t, np.full(len(t), home)), False) for t in made]
    return lessons


def _observe(model: PoseModel, take: Take, folds: Ints) -> Observations:
    observer = Observer(model)
    features, visible = observer.describe(take.poses)
    beliefs = np.empty((*visible.shape, model.networks.judge.shape[3]), np.float32)
    for fold in np.unique(folds).tolist():
        networks = model.networks if fold == EVERY_FOLD else model.networks.only(fold)
        beliefs[folds == fold] = networks.beliefs(features[folds == fold])
    return observer.conclude(features, visible, beliefs)
