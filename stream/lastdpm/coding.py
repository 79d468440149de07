"""What a trajectory is like: its word, its Fisher statistics, and the networks' view of it."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.lastdpm.trajectories import CHANNEL_SIZES, Trajectories

CHANNELS = 1 + len(CHANNEL_SIZES)  # shape, HOG, HOF, MBHx, MBHy
PLACES = 2  # x and y
_PLACE_WEIGHT = 3.0  # against the reduced descriptor's numbers, which vary by about 1
_LEAST_SPREAD, _FURTHEST = 5.0, 2.5  # in pixels, and in standard deviations


def descriptors(tracks: Trajectories) -> list[Floats]:
    """(N, size) for each channel. Shape is the moves over their total length, and its log."""
    count, length = tracks.moves.shape[:2]
    travelled = np.hypot(tracks.moves[..., 0], tracks.moves[..., 1]).sum(axis=1, keepdims=True)
    shape = np.hstack([tracks.moves.reshape(count, 2 * length) / travelled, np.log(travelled) / 5])
    histograms = tracks.histograms * np.float32(1 / 255)
    return [shape, *(histograms[:, a:b] for a, b in pairwise(np.cumsum([0, *CHANNEL_SIZES])))]


def places_of(points: Floats, weights: Floats) -> Floats:
    """(N, 2): where each point lies among the rest, wherever and however large the actor is."""
    shares = weights / (weights.sum() + np.float32(1e-9))
    offsets = points - shares @ points
    spread = np.sqrt(shares @ np.square(offsets)) + _LEAST_SPREAD
    return np.asarray((offsets / spread).clip(-_FURTHEST, _FURTHEST) * _PLACE_WEIGHT)


def with_places(reduced: Floats, places: Floats) -> Floats:
    """(N, 5, D) -> (N, 5, D + 2)"""
    return np.concatenate([reduced, places[:, None].repeat(CHANNELS, axis=1)], axis=2)


def scaled(vector: Floats, length: float) -> Floats:
    return np.asarray(vector * (length / (float(vector @ vector) ** 0.5 + 1e-9)))


class Codebook(NamedTuple):
    """Each channel is reduced to D numbers. Layer 0 has one word for all channels together."""

    basis: Floats  # (descriptor size, D): the channels' principal axes, one below the other
    centre: Floats  # (5, D)
    words: Floats  # (W, 5 D)

    def reduce(self, tracks: Trajectories) -> Floats:
        """(N, 5, D)"""
        reduced, row = np.empty((len(tracks.scales), *self.centre.shape), np.float32), 0
        for channel, values in enumerate(descriptors(tracks)):
            np.matmul(values, self.basis[row : row + values.shape[1]], out=reduced[:, channel])
            row += values.shape[1]
        reduced -= self.centre
        return reduced

    def word(self, reduced: Floats) -> Ints:
        """(N,): the nearest."""
        likeness = reduced.reshape(-1, self.centre.size) @ self.words.T
        return np.asarray((likeness - np.square(self.words).sum(axis=1) / 2).argmax(axis=1))


class Mixture:
    """K diagonal Gaussians for each channel, for Fisher vectors (Perronnin et al. 2010).

    `priors` is (channels, K); `means` and `variances` are (channels, K, D). K may be 0.
    """

    def __init__(self, priors: Floats, means: Floats, variances: Floats) -> None:
        self.priors, self.means, self.variances = priors, means, variances
        offset = np.log(priors) - (means**2 / variances + np.log(variances)).sum(axis=2) / 2
        terms = np.concatenate([means / variances, -0.5 / variances, offset[..., None]], axis=2)
        self._log_density = np.ascontiguousarray(terms.transpose(0, 2, 1))

    @classmethod
    def none(cls, channels: int, size: int) -> Self:
        empty = np.ones((channels, 0, size), np.float32)
        return cls(empty[..., 0], empty, empty)

    def statistics(self, reduced: Floats, weights: Floats | float = 1.0) -> Floats:
        """(N, channels, D) -> (channels, K, 2 D + 1): sums of x, x² and 1, to add up over time."""
        x = reduced.transpose(1, 0, 2)
        moments = np.concatenate([x, x * x, np.ones_like(x[..., :1])], axis=2)
        odds = self._log_density.transpose(0, 2, 1) @ moments.transpose(0, 2, 1)
        odds -= odds.max(axis=1, keepdims=True, initial=-np.inf)
        np.exp(np.maximum(odds, -30, out=odds), out=odds)  # any lower gives slow denormals
        odds *= weights / odds.sum(axis=1, keepdims=True).clip(1)
        return np.asarray(odds @ moments)

    def fisher_vectors(self, statistics: Floats) -> Floats:
        """(channels, 2 K D): the gradients by mean and by variance, under a signed square root."""
        size, mean, variance = self.means.shape[2], self.means, self.variances
        first, second, count = np.split(statistics, [size, 2 * size], axis=2)
        shift = first - mean * count
        stretch = (second - mean * (first + shift)) / variance - count
        gradient = np.concatenate([shift / np.sqrt(variance), stretch * 0.5**0.5], axis=2)
        gradient /= np.sqrt(self.priors)[..., None]
        return np.asarray(np.copysign(np.sqrt(np.abs(gradient)), gradient).reshape(len(mean), -1))


# A network's outputs. All but the first are multiplied by the first, so that sums of them are
# weighted votes. Those for the action follow.
ON_ACTOR, ACROSS, DOWN, OFF_AXIS, LOG_WIDTH, LOG_HEIGHT = range(6)
VOTES = 6


class Network(NamedTuple):
    """Whether a trajectory is on an actor, where on them, how large they are and what they do."""

    hidden: Floats  # (5 D + 1, H), with the bias last; H = 0 means no network
    output: Floats  # (H + 1, 6 + votes for the action)

    def __call__(self, reduced: Floats) -> Floats:
        units = reduced.reshape(-1, len(self.hidden) - 1) @ self.hidden[:-1] + self.hidden[-1]
        votes = np.maximum(units, 0, out=units) @ self.output[:-1] + self.output[-1]
        votes[:, ON_ACTOR].clip(0.02, 1, out=votes[:, ON_ACTOR])
        return np.asarray(votes)
