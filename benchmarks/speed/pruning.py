"""How much of its work the decoder prunes away, and models that leave it more to do."""

from dataclasses import replace

import numpy as np

from stream.core.arrays import Floats
from stream.hierarchy.decoder import Viterbi
from stream.hierarchy.model import PoseModel
from stream.online.annotation import observe_all


def surviving(model: PoseModel, poses: Floats) -> float:
    """The mean share of all (actionlet, poselet) states that the decoder keeps."""
    viterbi = Viterbi(model.energy, len(poses))
    viterbi.push(observe_all(model, poses))
    states = len(model.energy.lattice.actionlet) * model.energy.weights.beta.shape[1]
    return float(viterbi.trellis.first[:, -1].mean() / states)


def with_flat_observations(model: PoseModel) -> PoseModel:
    """Every poselet fits every pose equally well."""
    weights = model.energy.weights
    flat = weights._replace(poselet=np.zeros_like(weights.poselet))
    return replace(model, energy=replace(model.energy, weights=flat))


def without_pruning(model: PoseModel) -> PoseModel:
    """No state can be ruled out, so no input could ever cost the real model more."""
    lattice = model.energy.lattice
    endless = np.full_like(lattice.overall, np.inf)
    lattice = lattice._replace(by_transitions=endless, overall=endless)
    return replace(model, energy=replace(model.energy, lattice=lattice))
