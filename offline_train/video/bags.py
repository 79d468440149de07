"""The bags that the classifiers learn from: of whole clips, of actors, and of what is neither."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.takes import Take
from stream.core.arrays import Floats
from stream.lastdpm.actors import MEMORY
from stream.lastdpm.hits import in_box
from stream.lastdpm.slices import Bag, Vocabulary

NOTHING = -1
_FEW_TRACKS = 30
_EVERY = 8  # slices between two examples of one actor


class Example(NamedTuple):
    vector: Floats
    label: int
    take: Take


def gather_bags(
    takes: Sequence[Take], vocabulary: Vocabulary, activities: Sequence[str], tick: Tick
) -> tuple[list[Example], list[Example]]:
    """Examples of activities and of actions. Each clip's takes must follow one another."""
    clips, actors = [], []
    found = zip(takes, each(partial(_bags, vocabulary), takes, tick), strict=True)
    for _, group in groupby(found, lambda pair: (pair[0].clip, pair[0].mirrored)):
        whole = None
        for take, (bag, examples) in group:  # noqa: B007
            whole = whole.plus(bag) if whole else bag
            actors += examples
        if whole and take.clip.activity:
            label = activities.index(take.clip.activity)
            clips.append(Example(vocabulary.vector(whole), label, take))
    return clips, actors


def _bags(vocabulary: Vocabulary, take: Take) -> tuple[Bag, list[Example]]:
    composer, inside, outside = vocabulary.composer(), [], []
    actors: dict[tuple[int, int], list[tuple[float, Bag]]] = {}
    for piece, acting in take.read():
        seen = vocabulary.describe(piece, composer)
        masks = [in_box(piece.points, box) for box in acting.boxes]
        bags = [vocabulary.bag(seen, mask) for mask in masks]
        for number, action, bag in zip(acting.ids, acting.actions, bags, strict=True):
            actors.setdefault((number, action), []).append((piece.end, bag))
        anyone = reduce(np.logical_or, masks, np.zeros(len(piece.points), np.bool_))
        inside += bags if len(bags) < 2 else [vocabulary.bag(seen, anyone)]
        outside.append(vocabulary.bag(seen, ~anyone))
    examples = []
    for (_, action), history in actors.items():
        (last, so_far), *rest = history
        snapshots = [so_far]
        for time, bag in rest:  # as the live detector will see it
            snapshots.append(snapshots[-1].plus(bag, math.exp((last - time) / MEMORY)))
            last = time
        examples += [Example(vocabulary.vector(bag), action, take) for bag in snapshots[::-_EVERY]]
    background = reduce(Bag.plus, outside)
    tracks = background.elements[: vocabulary.layer_bounds[1]].sum()
    if tracks >= _FEW_TRACKS and not take.mirrored:
        examples.append(Example(vocabulary.vector(background), NOTHING, take))
    return reduce(Bag.plus, inside, background), examples
