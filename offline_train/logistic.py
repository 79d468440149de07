"""Logistic regression around a prior, which scikit-learn cannot centre away from 0."""

import numpy as np
from scipy.special import expit

from stream.core.arrays import Doubles, Flags


def fit_logistic(
    cues: Doubles, right: Flags, shares: Doubles, prior: Doubles, *, strength: float
) -> Doubles:
    """The weights on cues (n, k), by damped Newton steps. `shares` (n,) weigh the samples."""
    weights = prior.copy()
    for _ in range(30):
        p = expit(cues @ weights)
        gradient = cues.T @ (shares * (p - right)) + strength * (weights - prior)
        hessian = (cues.T * shares * p * (1 - p)) @ cues + strength * np.eye(len(prior))
        weights -= 0.5 * np.linalg.solve(hessian, gradient)
    return weights
