"""What a model makes of a slice's trajectories: a code for each, and a bag of any set of them."""

from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Flags, Floats
from stream.lastdpm.coding import (
    ON_ACTOR,
    Codebook,
    Mixture,
    Network,
    places_of,
    scaled,
    with_places,
)
from stream.lastdpm.compositions import Composer, Layer
from stream.lastdpm.slices import Slice


class Described(NamedTuple):
    """What a vocabulary makes of the N trajectories of a slice."""

    points: Floats  # (N, 2)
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
        return Described(piece.points, reduced, elements, codes)

    def bag(self, seen: Described, which: slice | Flags = slice(None)) -> Bag:
        """Where the Gaussians know places, a trajectory counts as far as it is on an actor."""
        reduced, elements = seen.reduced[which], seen.elements[which]
        weights = np.ones(len(reduced), np.float32)
        if self.mixture.means.shape[2] > reduced.shape[2]:
            weights = np.square(seen.codes[which, 1 + ON_ACTOR])
            reduced = with_places(reduced, places_of(seen.points[which], weights))
        return Bag(self.mixture.statistics(reduced, weights), weights @ elements)

    def vector(self, bag: Bag) -> Floats:
        """What the classifiers take: each channel's Fisher vector and each layer's histogram."""
        histograms = np.split(np.sqrt(bag.elements), self.layer_bounds[1:-1])
        pieces = [*self.mixture.fisher_vectors(bag.statistics), *histograms]
        # Shape and the histograms say less, and get less of the vector's length.
        weights = 0.25, 0.45, 0.45, 0.45, 0.45, 0.2, 0.2, 0.2
        return scaled(np.concatenate(list(map(scaled, pieces, weights))), 1.0)
