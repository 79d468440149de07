"""The bags that the classifiers learn from: of whole clips, of actors, and of what is neither."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.takes import Take
from stream.core.arrays import Floats
from stream.lastdpm.actors import MEMORY
from stream.lastdpm.hits import in_box
from stream.lastdpm.scenery import Scenery
from stream.lastdpm.vocabulary import Bag, Vocabulary

NOTHING = -1
_FEW_TRACKS = 30
_EVERY = 8  # slices between two examples of one actor


class Example(NamedTuple):
    vector: Floats
    label: int
    take: Take


def gather_bags(
    takes: Sequence[Take],
    vocabularies: Sequence[Vocabulary],
    scenery: Scenery,
    activities: Sequence[str],
    tick: Tick,
) -> tuple[list[Example], list[Example]]:
    """Examples of activities and of actions. Each clip's takes must follow one another.

    There is a vocabulary for each fold, whose network never saw it.
    """
    clips, actors = [], []
    found = zip(takes, each(partial(_bags, vocabularies, scenery), takes, tick), strict=True)
    for _, group in groupby(found, lambda pair: (pair[0].clip, pair[0].mirrored)):
        whole, still = Bag.empty(), np.zeros(1, np.float32)
        for take, (bag, statistics, examples) in group:  # noqa: B007
            whole, still = whole.plus(bag), still + statistics
            actors += examples
        if take.clip.activity:
            vector = scenery.beside(vocabularies[0].vector(whole), still)
            clips.append(Example(vector, activities.index(take.clip.activity), take))
    return clips, actors


def _bags(
    vocabularies: Sequence[Vocabulary], scenery: Scenery, take: Take
) -> tuple[Bag, Floats, list[Example]]:
    """The take's own bag, the statistics of its scenery, and its examples of actions."""
    vocabulary, whole, background = vocabularies[take.fold], Bag.empty(), Bag.empty()
    composer, still, astray = vocabulary.composer(), np.zeros(1, np.float32), 0
    actors: dict[tuple[int, int], list[tuple[float, Bag]]] = {}
    for piece, acting in take.read():
        seen = vocabulary.describe(piece, composer)
        whole, still = whole.plus(vocabulary.bag(seen)), still + scenery.statistics(piece.edges)
        outside = np.ones(len(piece.points), np.bool_)
        for number, action, box in zip(*acting, strict=True):
            bag = vocabulary.bag(seen, inside := in_box(piece.points, box))
            actors.setdefault((number, action), []).append((piece.end, bag))
            outside &= ~inside
        if not take.mirrored:
            background = background.plus(vocabulary.bag(seen, outside))
            astray += int(outside.sum())
    examples = []
    for (_, action), history in actors.items():
        (last, so_far), *rest = history
        snapshots = [so_far]
        for time, bag in rest:  # as the live detector will see it
            snapshots.append(snapshots[-1].plus(bag, math.exp((last - time) / MEMORY)))
            last = time
        examples += [Example(vocabulary.vector(bag), action, take) for bag in snapshots[::-_EVERY]]
    if astray >= _FEW_TRACKS:
        examples.append(Example(vocabulary.vector(background), NOTHING, take))
    return whole, still, examples
