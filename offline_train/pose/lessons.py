"""Takes as a finished model would see a stranger: through the network that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offline_train.pose.folds import EVERY_FOLD, pieces_by_fold
from offline_train.pose.idling import fidget, keep_still
from offline_train.pose.montage import splice
from offline_train.pose.takes import Clock, Take
from offline_train.pose.variation import jitter
from stream.hierarchy.energy import Observations
from stream.hierarchy.model import Observer, PoseModel

_SPLICED_STEPS = 6000
_IDLE_TAKES = 12
_ENOUGH_STEPS = 24_000


@dataclass(frozen=True, slots=True)
class Lesson:
    take: Take
    seen: Observations
    real: bool  # as recorded, rather than spliced or synthesised


def held_out_lessons(
    model: PoseModel, takes: Sequence[Take], rng: np.random.Generator
) -> list[Lesson]:
    """Every take, and also its actions in random order, and people who do none of them."""
    lessons = [Lesson(take, _observe(model, take), True) for take in takes]
    clock, homes = Clock(model.rate, model.dimensions), pieces_by_fold(takes)
    for home in homes:
        pieces = [home[i] for i in rng.permutation(len(home))]
        fitting = np.cumsum([len(piece) for piece in pieces]) <= _SPLICED_STEPS / len(homes)
        made = [
            splice(pieces[i : i + 4], clock, rng, pauses=0.8) for i in range(0, fitting.sum(), 4)
        ]
        for piece in pieces[: _IDLE_TAKES // len(homes)]:
            made += keep_still(piece, clock, rng), fidget(piece, clock, rng)
        for take in (jitter(each, clock, rng) for each in made):
            lessons.append(Lesson(take, _observe(model, take), False))
    return lessons


def thinned(lessons: Sequence[Lesson]) -> Sequence[Lesson]:
    """Evenly chosen lessons that are enough to fit a few numbers on."""
    return lessons[:: sum(len(each.take) for each in lessons) // _ENOUGH_STEPS + 1]


def _observe(model: PoseModel, take: Take) -> Observations:
    observer, folds = Observer(model), take.folds
    assert folds is not None
    features, visible = observer.describe(take.poses, take.flow)
    beliefs = np.empty((*visible.shape, model.networks.judge.shape[3]), np.float32)
    for fold in np.unique(folds).tolist():
        networks = model.networks if fold == EVERY_FOLD else model.networks.only(fold)
        beliefs[folds == fold] = networks.beliefs(features[folds == fold])
    return observer.conclude(features, visible, beliefs)
