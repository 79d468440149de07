"""Takes as the deformable model sees them: the place and the code of each trajectory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from offline_train.video.bags import Example
from offline_train.video.takes import Actors, Take
from stream.core.arrays import Floats
from stream.lastdpm.deformable import Filters, Scorer
from stream.lastdpm.feature_map import atlas
from stream.lastdpm.vocabulary import Vocabulary


class Moment(NamedTuple):
    points: Floats
    codes: Floats
    share: float
    actors: Actors


class Scene(NamedTuple):
    size: tuple[int, int]
    moments: list[Moment]

    @classmethod
    def of(cls, take: Take, vocabulary: Vocabulary) -> "Scene":
        composer, pairs = vocabulary.composer(), take.read()
        moments = [
            Moment(piece.points, vocabulary.describe(piece, composer).codes, piece.share, actors)
            for piece, actors in pairs
        ]
        return cls(pairs[0][0].size, moments)

    def scan(self, filters: Filters) -> Iterator[tuple[Moment, Scorer, Floats]]:
        """Each moment, with the scorer just after it and the first-stage scores."""
        scorer = Scorer(filters, atlas(self.size, filters.layout.levels))
        for moment in self.moments:
            blocks = scorer.atlas.blocks(moment.points, moment.codes, moment.share)
            yield moment, scorer, scorer.push(blocks)


def learn_embedding(
    examples: Sequence[Example], bounds: Sequence[int], size: int
) -> tuple[Floats, int]:
    """Short codes for the element types, alike for those that occur together, and how many of
    their numbers belong to the fine map. With a `size` of 0, each type has a number of its own."""
    if not size:
        return np.eye(bounds[3], dtype=np.float32), bounds[2]
    histograms = np.array([example.vector[-bounds[3] :] for example in examples])
    tables = []
    fine, specific = np.split(histograms, [bounds[2]], axis=1)
    for types, kept in ((fine, size), (specific, size // 2)):
        axes = np.linalg.eigh(types.T @ types)[1][:, ::-1][:, :kept]
        tables.append(axes / (np.square(axes).sum(axis=1).mean() ** 0.5 if axes.size else 1) / 2)
    return block_diag(*tables).astype(np.float32), tables[0].shape[1]
