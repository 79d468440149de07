"""The first motion poselets: PCA of the motion descriptor, then k-means (sections 3.1, 3.3)."""

from dataclasses import dataclass

import numpy as np

from offline_train.pose.clustering import cluster
from stream.core.arrays import Floats, Ints
from stream.hierarchy.descriptor import ANGLES, FEATURES, MOTION

_SAMPLE = 12_000


@dataclass(frozen=True, slots=True)
class Codebook:
    """Arms share one codebook and legs another, since left limbs are described mirrored."""

    projection: Floats  # (4, F, D): the angles, then the motion's principal components
    centres: Floats  # (4, K, D)
    spread: Floats  # (4,): the mean squared distance from a step to its poselet
    radius: Floats  # (4,): the squared distance past which a step starts as garbage

    def distances(self, features: Floats) -> Floats:
        """features (T, 4, F) -> squared distances (T, 4, K + 1); garbage is last."""
        x = features.swapaxes(0, 1) @ self.projection
        squared = (x**2).sum(2)[..., None] - 2 * x @ self.centres.mT
        squared += (self.centres**2).sum(2)[:, None]
        garbage = np.broadcast_to(self.radius[:, None, None], (*squared.shape[:2], 1))
        return np.concatenate([squared, garbage], axis=2).swapaxes(0, 1)

    def assign(self, features: Floats) -> Ints:
        return np.asarray(self.distances(features).argmin(axis=2))


def fit_codebook(
    features: Floats, poselets: int, components: int, garbage: float, rng: np.random.Generator
) -> Codebook:
    """`garbage` is the share of steps, the least like any poselet, that start as garbage.

    The motion is the flow's, as in the paper, where `features` have it; otherwise the joints'.
    """
    fitted, width = [], features.shape[2]
    for pair in (features[:, :2], features[:, 2:]):
        steps = rng.integers(len(pair), size=_SAMPLE)
        sample = pair[steps, rng.integers(2, size=_SAMPLE)].astype(np.float64)
        projection = np.zeros((width, ANGLES.stop + components))
        projection[ANGLES, ANGLES] = np.eye(ANGLES.stop)
        if width > FEATURES:
            projection[FEATURES:, ANGLES.stop :] = np.eye(components)
        else:
            axes = np.linalg.eigh(np.cov(sample[:, MOTION].T)).eigenvectors
            projection[MOTION, ANGLES.stop :] = axes[:, ::-1][:, :components]
        x = sample @ projection
        centre, label = cluster(x, poselets, rng)
        distance = ((x - centre[label]) ** 2).sum(axis=1)
        spread = distance.mean() + 0.05
        radius = np.quantile(distance, 1 - garbage) if garbage else 1e3 * spread
        fitted += 2 * [(projection, centre, spread, radius)]
    return Codebook(*(np.array(each, np.float32) for each in zip(*fitted, strict=True)))
