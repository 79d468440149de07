"""Compositional trajectories (LASTDPM paper, section 3): pairs of elements, tied by springs.

An element sits at the end of its central trajectory. So a layer's elements in one slice of time
are a matrix that says which of the slice's trajectories is the centre of which type.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Flags, Floats, Ints
from stream.core.jit import kernel

LOOK_BACK = 2  # slices. A partner is never later than its centre, so nothing waits for the future.
MIN_DISTANCE = 6.0  # pixels; closer trajectories of one slice say the same thing twice
_MAX_STRETCH = 2.0  # standard deviations
_MOST_PAIRS = 250_000_000  # tried in one call, so that no model and no picture can stall it


class Layer(NamedTuple):
    """T types, each made of two types of the layer below. They are sorted by `centre`."""

    centre: Ints  # (T,)
    partner: Ints  # (T,)
    offset: Floats  # (T, 3): the partner's mean x and y in pixels, and its age in slices
    spread: Floats  # (T, 3): the standard deviations of those

    def take(self, which: Ints) -> Self:
        which = which[self.centre[which].argsort(kind="stable")]
        return type(self)._make(field[which] for field in self)


class Elements(NamedTuple):
    """One layer in one slice, listed by type."""

    bounds: Ints  # (types + 1,)
    track: Ints  # (elements,)
    points: Floats  # (elements, 2)

    @classmethod
    def of(cls, present: Flags, points: Floats) -> Self:
        # nonzero's arrays are strided unless they are tiny, and each layout is compiled apart.
        types, track = map(np.ascontiguousarray, np.nonzero(present.T))
        return cls(types.searchsorted(np.arange(present.shape[1] + 1)), track, points[track])


class Composer:
    """Infers the layers of one shot, a slice at a time (section 3.3)."""

    def __init__(self, words: int, layers: Sequence[Layer]) -> None:
        self._words, self._layers = words, layers
        self._recent = [deque[Elements](maxlen=LOOK_BACK + 1) for _ in layers]
        # The upward links: type i is the centre of the types from links[i] up to links[i + 1].
        sizes = [words, *(len(layer.centre) for layer in layers)]
        self._links = [
            layer.centre.searchsorted(np.arange(below + 1))
            for layer, below in zip(layers, sizes, strict=False)
        ]

    def push(self, words: Ints, points: Floats) -> list[Flags]:
        """For layer 0 and each above it, (N, types): which trajectory is the centre of what."""
        present = [words[:, None] == np.arange(self._words)]
        for layer, links, recent in zip(self._layers, self._links, self._recent, strict=True):
            recent.appendleft(Elements.of(present[-1], points))
            present.append(np.zeros((len(words), len(layer.centre)), np.bool_))
            for age, partners in enumerate(recent):
                _match(layer, links, recent[0], partners, age, present[-1])
        return present


@kernel
def _match(
    layer: Layer, links: Ints, centres: Elements, partners: Elements, age: int, present: Flags
) -> None:
    """Mark in present (N, T) each centre with a partner of this age within its spring's reach."""
    for below in range(len(links) - 1):
        crowd = centres.bounds[below + 1] - centres.bounds[below]
        most = _MOST_PAIRS // (crowd * len(layer.centre) + 1) + 1
        for kind in range(links[below], links[below + 1]):
            offset, spread, partner = layer.offset[kind], layer.spread[kind], layer.partner[kind]
            slack = _MAX_STRETCH**2 - ((age - offset[2]) / spread[2]) ** 2
            first = partners.bounds[partner]
            for i in range(centres.bounds[below], centres.bounds[below + 1] if slack > 0 else 0):
                for j in range(first, min(partners.bounds[partner + 1], first + most)):
                    x = partners.points[j, 0] - centres.points[i, 0]
                    y = partners.points[j, 1] - centres.points[i, 1]
                    across, down = (x - offset[0]) / spread[0], (y - offset[1]) / spread[1]
                    stretch = across**2 + down**2
                    if stretch < slack and (age > 0 or x * x + y * y > MIN_DISTANCE**2):
                        present[centres.track[i], kind] = True
                        break
