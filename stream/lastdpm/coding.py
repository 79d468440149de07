"""What a trajectory is like: its word, its Fisher statistics, and the networks' view of it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Floats, Ints
from stream.lastdpm.trajectories import CHANNEL_SIZES, Trajectories

CHANNELS = 1 + len(CHANNEL_SIZES)  # shape, HOG, HOF, MBHx, MBHy


def descriptors(tracks: Trajectories) -> list[Floats]:
    """(N, size) for each channel. Shape is the moves over their total length, and its log."""
    count, length = tracks.moves.shape[:2]
    travelled = np.hypot(tracks.moves[..., 0], tracks.moves[..., 1]).sum(axis=1, keepdims=True)
    shape = np.hstack([tracks.moves.reshape(count, 2 * length) / travelled, np.log(travelled) / 5])
    histograms = tracks.histograms * np.float32(1 / 255)
    return [shape, *(histograms[:, a:b] for a, b in pairwise(np.cumsum([0, *CHANNEL_SIZES])))]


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

    `priors` is (5, K); `means` and `variances` are (5, K, D). K may be 0.
    """

    def __init__(self, priors: Floats, means: Floats, variances: Floats) -> None:
        self.priors, self.means, self.variances = priors, means, variances
        offset = np.log(priors) - (means**2 / variances + np.log(variances)).sum(axis=2) / 2
        terms = np.concatenate([means / variances, -0.5 / variances, offset[..., None]], axis=2)
        self._log_density = np.ascontiguousarray(terms.transpose(0, 2, 1))

    def statistics(self, reduced: Floats) -> Floats:
        """reduced (N, 5, D) -> (5, K, 2 D + 1): sums of x, x² and 1, which add up over time."""
        x = reduced.transpose(1, 0, 2)
        moments = np.concatenate([x, x * x, np.ones_like(x[..., :1])], axis=2)
        odds = self._log_density.transpose(0, 2, 1) @ moments.transpose(0, 2, 1)
        odds -= odds.max(axis=1, keepdims=True, initial=-np.inf)
        np.exp(np.maximum(odds, -30, out=odds), out=odds)  # any lower gives slow denormals
        odds /= odds.sum(axis=1, keepdims=True)
        return np.asarray(odds @ moments)

    def fisher_vectors(self, statistics: Floats) -> Floats:
        """(5, 2 K D): the gradients by mean and by variance, under a signed square root."""
        size, mean, variance = self.means.shape[2], self.means, self.variances
        first, second, count = np.split(statistics, [size, 2 * size], axis=2)
        shift = first - mean * count
        stretch = (second - mean * (first + shift)) / variance - count
        gradient = np.concatenate([shift / np.sqrt(variance), stretch * 0.5**0.5], axis=2)
        gradient /= np.sqrt(self.priors)[..., None]
        return np.asarray(np.copysign(np.sqrt(np.abs(gradient)), gradient).reshape(CHANNELS, -1))


# A network's outputs. All but the first are multiplied by the first, so that sums of them are
# weighted votes. One for each action follows.
ON_ACTOR, ACROSS, DOWN, OFF_AXIS, LOG_WIDTH, LOG_HEIGHT = range(6)
VOTES = 6


class Network(NamedTuple):
    """Whether a trajectory is on an actor, where on them, how large they are and what they do."""

    hidden: Floats  # (5 D + 1, H), with the bias last; H = 0 means no network
    output: Floats  # (H + 1, 6 + actions)

    def __call__(self, reduced: Floats) -> Floats:
        units = reduced.reshape(-1, len(self.hidden) - 1) @ self.hidden[:-1] + self.hidden[-1]
        votes = np.maximum(units, 0, out=units) @ self.output[:-1] + self.output[-1]
        votes[:, ON_ACTOR].clip(0.02, 1, out=votes[:, ON_ACTOR])
        return np.asarray(votes)
