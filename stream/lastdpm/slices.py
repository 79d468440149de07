"""Slices of time: a few steps' trajectories, placed at one instant and described."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Bytes, Flags, Floats, Ints
from stream.lastdpm.coding import ON_ACTOR, Codebook, Mixture, Network
from stream.lastdpm.compositions import Composer, Layer
from stream.lastdpm.options import Optics, Sampling
from stream.lastdpm.trajectories import Cohort, Cut, Extractor, Trajectories


class Slice(NamedTuple):
    """N trajectories that run between `start` and `end`. All of them exist at `time`."""

    start: float
    time: float
    end: float
    share: float  # of a whole slice; the last of a shot may be short
    size: tuple[int, int]  # the working picture's width and height
    points: Floats  # (N, 2), at `time`
    velocities: Floats  # (N, 2), in pixels a second
    later: Ints  # (N,): the steps by which each trajectory ends after `time`
    tracks: Trajectories

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], steps: int) -> Self:
        first, tracks = cohorts[0], Trajectories.joined([each.tracks for each in cohorts])
        points = [each.tracks.points[:, -1 - later] for later, each in enumerate(cohorts)]
        start, time = float(first.times[0]), float(first.times[-1])
        velocities = (tracks.points[:, -1] - tracks.points[:, 0]) / (time - start)
        span = start, time, float(cohorts[-1].times[-1]), len(cohorts) / steps
        later = np.repeat(np.arange(len(points)), [len(each) for each in points])
        return cls(*span, first.size, np.concatenate(points), velocities, later, tracks)


class Slicer:
    """Pictures in; out come the slices of each shot, and then its `Cut`."""

    def __init__(self, optics: Optics, sampling: Sampling) -> None:
        self._extractor, self._steps = Extractor(optics, sampling), sampling.slice_steps
        self._waiting: list[Cohort] = []

    def push(self, time: float, image: Bytes) -> list[Slice | Cut]:
        return list(self._group(self._extractor.push(time, image)))

    def finish(self) -> list[Slice | Cut]:
        return list(self._group(self._extractor.finish()))

    def _group(self, found: Iterable[Cohort | Cut]) -> Iterator[Slice | Cut]:
        for each in found:
            if isinstance(each, Cohort):
                self._waiting.append(each)
            if self._waiting and (isinstance(each, Cut) or len(self._waiting) == self._steps):
                whole, self._waiting = Slice.of(self._waiting, self._steps), []
                yield whole
            if isinstance(each, Cut):
                yield each


class Described(NamedTuple):
    """What a vocabulary makes of the N trajectories of a slice."""

    reduced: Floats  # (N, 5, D)
    elements: Floats  # (N, types of all layers): 1 where the trajectory is the centre of one
    codes: Floats  # (N, F): 1, the network's votes, then the elements, embedded


class Bag(NamedTuple):
    """Sums over any set of trajectories, from which their action is told."""

    statistics: Floats  # see Mixture
    elements: Floats  # (types,)

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(1, np.float32), np.zeros(1, np.float32))

    def plus(self, other: Self, fading: float = 1.0) -> Self:
        return type(self)._make(fading * old + new for old, new in zip(self, other, strict=True))


class Vocabulary(NamedTuple):
    codebook: Codebook
    mixture: Mixture
    network: Network
    layers: tuple[Layer, Layer]  # shared by all classes, then class-specific
    embedding: Floats  # (types of all layers, E); its last columns are layer 2's alone

    @property
    def layer_bounds(self) -> list[int]:
        sizes = [0, len(self.codebook.words), *(len(layer.centre) for layer in self.layers)]
        return list(np.cumsum(sizes).tolist())

    @property
    def vector_size(self) -> int:
        return 2 * self.mixture.means.size + self.layer_bounds[-1]

    def composer(self) -> Composer:
        return Composer(len(self.codebook.words), self.layers)

    def describe(self, piece: Slice, composer: Composer) -> Described:
        reduced = self.codebook.reduce(piece.tracks)
        layers = composer.push(self.codebook.word(reduced), piece.points)
        elements, votes = np.hstack(layers, dtype=np.float32), self.network(reduced)
        embedded = elements @ self.embedding * votes[:, ON_ACTOR, None]
        codes = np.hstack([np.ones_like(votes[:, :1]), votes, embedded])
        return Described(reduced, elements, codes)

    def bag(self, seen: Described, which: slice | Flags = slice(None)) -> Bag:
        return Bag(self.mixture.statistics(seen.reduced[which]), seen.elements[which].sum(axis=0))

    def vector(self, bag: Bag) -> Floats:
        """What the classifiers take: each channel's Fisher vector and each layer's histogram."""
        histograms = np.split(np.sqrt(bag.elements), self.layer_bounds[1:-1])
        pieces = [*self.mixture.fisher_vectors(bag.statistics), *histograms]
        # Shape and the histograms say less, and get less of the vector's length.
        weights = 0.25, 0.45, 0.45, 0.45, 0.45, 0.2, 0.2, 0.2
        scaled = (
            p * (w / (float(p @ p) ** 0.5 + 1e-9)) for p, w in zip(pieces, weights, strict=True)
        )
        vector = np.concatenate(list(scaled))
        return np.asarray(vector / (float(vector @ vector) ** 0.5 + 1e-9))
