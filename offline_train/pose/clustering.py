"""Clustering, and the histograms that it is applied to."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from stream.core.arrays import Doubles, Ints

_SCREE_COST = 2e-3  # the paper's c
_SCREE_SAMPLE = 200


def scree(histograms: Doubles, most: int) -> int:
    """How many clusters Cattell's scree test finds, from the chi-squared affinity matrix."""
    sample = histograms[:: -(-len(histograms) // _SCREE_SAMPLE)]
    most = min(most, len(sample) - 1, len(np.unique(histograms, axis=0)))
    if most <= 1:
        return 1
    distance = chi_squared(sample[:, None], sample[None])
    values = np.linalg.eigvalsh(np.exp(-distance) / len(sample))[::-1]
    counts = np.arange(1, most + 1)
    return int(
        counts[(values[counts] ** 2 / values.cumsum()[:most] + _SCREE_COST * counts).argmin()]
    )


def cluster(points: Doubles, count: int, rng: np.random.Generator) -> tuple[Doubles, Ints]:
    """k-means: the centres, and each point's cluster."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a hidden limb has one distinct pose
        means = KMeans(count, max_iter=20, random_state=rng.integers(1 << 31)).fit(points)
    return means.cluster_centers_, means.labels_


def histogram(labels: Ints, size: int) -> Doubles:
    return np.bincount(labels, minlength=size) / len(labels)


def chi_squared(a: Doubles, b: Doubles) -> Doubles:
    """Equation 8, over the last axis."""
    return np.asarray(((a - b) ** 2 / (a + b + 1e-12)).sum(axis=-1))
