"""Learning the compositional hierarchy from co-occurrence (LASTDPM paper, section 3.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.takes import Take, within_budget
from stream.core.arrays import Floats, Ints
from stream.core.jit import kernel
from stream.lastdpm.coding import Codebook
from stream.lastdpm.compositions import LOOK_BACK, MIN_DISTANCE, Composer, Elements, Layer

_RADIUS, _BIN = 3, 8.0  # bins, and the pixels in one
_MAP = LOOK_BACK + 1, 2 * _RADIUS + 1, 2 * _RADIUS + 1
_PEAKS = 2  # the paper's N, for each pair of types
_CANDIDATES = 3  # for each type that is kept
_SLICES = 1500


class Words(NamedTuple):
    """Layer 0 of one take."""

    labels: tuple[int, ...]
    slices: list[tuple[Ints, Floats]]  # the words and the points
    weight: float  # of each occurrence, so that no take outvotes the rest


def learn_layers(
    takes: Sequence[Take], book: Codebook, shared: int, per_class: int, tick: Tick
) -> tuple[tuple[Layer, Layer], Ints]:
    """Layers 1 and 2, and the action that each type of layer 2 belongs to."""

    def spell(take: Take) -> Words:
        slices = [(book.word(book.reduce(piece.tracks)), piece.points) for piece, _ in take.read()]
        return Words(take.labels(), slices, 1 / (take.run.tracks + 1000))

    def specific(action: int) -> Layer:
        own = [take for take in spelt if action in take.labels]
        return learn_layer(own, len(book.words), [first], per_class)

    spelt = list(each(spell, within_budget(takes, _SLICES), tick, 0.3))
    first = learn_layer(spelt, len(book.words), [], shared)
    tick(0.4)
    layers = list(each(specific, range(len(takes[0].actions)), tick, 0.3))
    second = Layer._make(map(np.concatenate, zip(*layers, strict=True)))
    owners = np.repeat(np.arange(len(layers)), [len(layer.centre) for layer in layers])
    by_centre = second.centre.argsort(kind="stable")
    return (first, second.take(by_centre)), owners[by_centre]


def learn_layer(takes: Sequence[Words], words: int, below: Sequence[Layer], count: int) -> Layer:
    """The peaks of the co-occurrence maps that turn out most frequent once they are inferred."""
    types = len(below[-1].centre) if below else words
    maps = np.zeros((types, types, *_MAP), np.float32)
    for take in takes if count else ():
        composer, recent = Composer(words, below), list[Elements]()
        for spelt, points in take.slices:
            recent = [Elements.of(composer.push(spelt, points)[-1], points), *recent[:LOOK_BACK]]
            for age, partners in enumerate(recent):
                _accumulate(recent[0], partners, age, take.weight, maps)
    candidates = _peaks(maps, _CANDIDATES * count)
    frequency = np.zeros(len(candidates.centre))
    for take in takes:
        composer = Composer(words, [*below, candidates])
        found = sum(composer.push(*piece)[-1].sum(axis=0) for piece in take.slices)
        frequency += np.sqrt(found * take.weight)
    return candidates.take((-frequency).argsort(kind="stable")[:count])


@kernel
def _accumulate(
    centres: Elements, partners: Elements, age: int, weight: float, maps: Floats
) -> None:
    """Count in maps (centre's type, partner's type, age, y, x) the partners around each centre."""
    kinds = np.repeat(np.arange(len(maps)), np.diff(partners.bounds))
    order = partners.points[:, 0].argsort()
    xs, ys, kinds = partners.points[order, 0], partners.points[order, 1], kinds[order]
    reach = (_RADIUS + 0.499) * _BIN
    for kind in range(len(maps)):
        for x, y in centres.points[centres.bounds[kind] : centres.bounds[kind + 1]]:
            for j in range(np.searchsorted(xs, x - reach), np.searchsorted(xs, x + reach)):
                dx, dy = xs[j] - x, ys[j] - y
                if abs(dy) < reach and (age > 0 or dx * dx + dy * dy > MIN_DISTANCE**2):
                    row, column = int(dy / _BIN + _RADIUS + 0.5), int(dx / _BIN + _RADIUS + 0.5)
                    maps[kind, kinds[j], age, row, column] += weight


def _peaks(maps: Floats, count: int) -> Layer:
    """The highest local maxima, each with the mean and spread of the counts around it."""
    smooth = gaussian_filter(maps, 0.6, axes=(3, 4))  # the sampling grid leaves a pattern
    heights = np.where(smooth == maximum_filter(smooth, 3, axes=(2, 3, 4)), smooth, 0)
    heights = heights.reshape(len(maps) ** 2, np.prod(_MAP))
    heights[heights < np.sort(heights)[:, -_PEAKS, None]] = 0
    best = (-heights.ravel()).argsort(kind="stable")[: min(count, np.count_nonzero(heights))]
    centre, partner, *peak = np.unravel_index(best, maps.shape)
    bins = np.indices(_MAP).reshape(3, -1).T
    near = (np.abs(bins - np.transpose(peak)[:, None]) <= 1).all(axis=2)
    weights = smooth[centre, partner].reshape(near.shape) * near
    weights /= weights.sum(axis=1, keepdims=True)
    places = (bins[:, ::-1] - [_RADIUS, _RADIUS, 0]) * [_BIN, _BIN, 1]
    offset = weights @ places
    least = np.square([_BIN / 4, _BIN / 4, 0.3])
    spread = np.sqrt(np.maximum(weights @ places**2 - offset**2, least))
    layer = Layer(centre, partner, offset.astype(np.float32), spread.astype(np.float32))
    return layer.take(np.arange(len(best)))
