"""The decoder against enumeration, on random weights that no pruning rule was tuned to."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_train.pose.structure import add_features, flatten
from stream.core.jit import padded
from stream.hierarchy.decoder import Decoding, Energy, Viterbi
from stream.hierarchy.energy import FORBIDDEN, Graph, Observations, Weights
from stream.hierarchy.viterbi import ACTIONLET, POSELET

seeds = st.integers(0, 2**32 - 1)
# From emissions that decide everything to transitions that defeat pruning.
sharpness = st.sampled_from([0.05, 0.5, 3.0])


def random_problem(seed, *, steps, actions=1, phases=2, poselets=3, activities=2, sharpness=0.5):
    rng = np.random.default_rng(seed)

    def normal(*shape, scale=1.0):
        return rng.normal(0, scale, shape).astype(np.float32)

    states = [
        (limb, action, phase)
        for limb, action in product(range(4), range(actions + 1))
        for phase in range(phases if action else 1)
    ]
    graph = Graph.connect(*np.array(states).T, phases)
    chains = padded(activities + 1)
    weights = Weights(
        poselet=normal(4, 17, padded(poselets), scale=sharpness),
        beta=normal(len(states), poselets),
        alpha=normal(4, actions + 1, chains),
        eta=normal(4, poselets, poselets, scale=0.5),
        gamma=normal(len(graph.edge_source)),
        evidence=normal(len(states)),
        order=normal(actions + 1, actions + 1, chains),
    )
    seen = Observations(
        descriptor=normal(steps, 4, 16),
        visible=np.ones((steps, 4), bool),
        evidence=normal(steps, 4, 1 + actions * phases),
        belief=normal(steps, 4, actions + 1),
        presence=normal(steps, actions + 1),
        history=normal(steps, actions + 1),
    )
    return Energy.of(graph, weights), seen


def enumerate_limb(energy, seen, limb, chain):
    """Equation 15 for every sequence of states: the best energy and its sequence."""
    graph, w = energy.graph, energy.weights
    gamma = np.full((len(graph.action),) * 2, -np.inf)
    gamma[graph.edge_source, graph.edge_target] = w.gamma
    emission = seen.descriptor[:, limb] @ w.poselet[limb, :-1] + w.poselet[limb, -1]
    states = product(range(*graph.limb_bounds[limb : limb + 2]), range(w.beta.shape[1]))
    t = np.arange(len(emission))
    sequences = np.array(list(product(states, repeat=len(t))))
    a, k = sequences[..., 0], sequences[..., 1]
    own = emission[t, k] + w.beta[a, k] + w.alpha[limb, graph.action[a], chain]
    own += w.evidence[a] * seen.evidence[t, limb, graph.code[a]]
    moves = gamma[a[:, :-1], a[:, 1:]] + w.eta[limb, k[:, :-1], k[:, 1:]]
    energies = own.sum(axis=1) + moves.sum(axis=1)
    return energies.max(), sequences[energies.argmax()]


@given(seeds, st.integers(1, 4), sharpness)
def test_the_decoder_equals_brute_force(seed, steps, sharpness):
    energy, seen = random_problem(seed, steps=steps, sharpness=sharpness)
    decoding = Decoding(energy, seen)
    chain = seed % 3
    energies, paths = zip(*(enumerate_limb(energy, seen, r, chain) for r in range(4)), strict=True)
    order = np.einsum("ts,th,sh->", seen.presence, seen.history, energy.weights.order[..., chain])
    assert decoding.energies[chain] == pytest.approx(sum(energies) + order, abs=1e-3)
    found = decoding.path(chain)[..., [ACTIONLET, POSELET]]
    assert found.tolist() == np.stack(paths, axis=1).tolist()


def unpruned(energy):
    everything = np.full_like(energy.lattice.overall, np.inf)
    lattice = energy.lattice._replace(by_transitions=everything, overall=everything)
    return Energy(energy.graph, energy.weights, lattice)


@given(seeds, sharpness)
def test_pruned_equals_unpruned(seed, sharpness):
    sizes = {"actions": 4, "phases": 3, "poselets": 20, "activities": 20}
    energy, seen = random_problem(seed, steps=30, sharpness=sharpness, **sizes)
    pruned, full = Decoding(energy, seen), Decoding(unpruned(energy), seen)
    assert np.array_equal(pruned.energies, full.energies)
    for chain in (0, 20):
        assert np.array_equal(pruned.path(chain)[..., 1:], full.path(chain)[..., 1:])


@given(seeds)
def test_leaving_out_forbidden_actions_equals_paying_for_them(seed):
    energy, seen = random_problem(seed, steps=20, actions=6, poselets=5, activities=40)
    alpha, every = energy.weights.alpha.copy(), energy.lattice
    alpha[:, 1:4, 16:32] = alpha[:, 3:, 32:] = alpha[:, 1, 32:40] = FORBIDDEN
    sparse = Energy.of(energy.graph, energy.weights._replace(alpha=alpha))
    costly = Energy.of(energy.graph, energy.weights._replace(alpha=alpha.clip(min=FORBIDDEN / 3)))
    assert len(sparse.lattice.actionlet) < len(costly.lattice.actionlet) == len(every.actionlet)
    found, expected = Decoding(sparse, seen), Decoding(costly, seen)
    assert np.array_equal(found.energies, expected.energies)
    for chain in (0, 17, 33, 40):
        assert np.array_equal(found.path(chain)[..., 1:], expected.path(chain)[..., 1:])


@pytest.mark.parametrize("field", Weights._fields)
def test_weights_that_overflow_still_give_a_path_of_real_states(field):
    energy, seen = random_problem(1, steps=300, actions=2, poselets=5)
    huge = np.sign(getattr(energy.weights, field)) * np.float32(3e38)
    with np.errstate(all="ignore"):
        energy = Energy.of(energy.graph, energy.weights._replace(**{field: huge}))
    path = Decoding(energy, seen).path(1)
    assert (energy.graph.limb[path[..., ACTIONLET]] == np.arange(4)).all()
    assert set(path[..., POSELET].ravel()) <= set(range(5))


def test_pruning_drops_most_states():
    energy, seen = random_problem(0, steps=5, actions=4, poselets=20, sharpness=3.0)
    kept = []
    for each in (energy, unpruned(energy)):
        viterbi = Viterbi(each, 5)
        viterbi.push(seen)
        kept.append(viterbi.trellis.first[:, -1].sum())
    assert kept[1] == 5 * len(energy.graph.action) * 20
    assert kept[0] < kept[1] / 5


@pytest.mark.parametrize("steps", [1, 40, 256, 257, 700])
def test_the_score_equals_weights_times_features(steps):
    """Past 256 steps this also covers paths that are pieced together from checkpoints."""
    energy, seen = random_problem(steps, steps=steps, actions=3, poselets=8, activities=17)
    decoding = Decoding(energy, seen)
    for chain in (0, 17, 5):
        features = Weights(*map(np.zeros_like, energy.weights))
        add_features(features, energy.graph, seen, decoding.path(chain), chain, 1.0)
        score = flatten(features).astype(float) @ flatten(energy.weights)
        assert score == pytest.approx(decoding.energies[chain], rel=1e-5, abs=1e-3)


@given(seeds)
def test_tracing_step_by_step_equals_decoding_each_prefix(seed):
    energy, seen = random_problem(seed, steps=12, actions=2, poselets=5)
    viterbi, path = Viterbi(energy, 12), np.zeros((12, 4, 3), np.int32)
    for step in range(12):
        viterbi.push(seen.slice(step, step + 1))
        viterbi.trace(np.full(4, 1), path, 0, np.full(4, step - 1))
        assert np.array_equal(path[: step + 1], Decoding(energy, seen.slice(0, step + 1)).path(1))


def test_a_hidden_limb_is_idle():
    energy, seen = random_problem(3, steps=50, actions=3)
    busy = energy.graph.action[Decoding(energy, seen).path(0)[..., ACTIONLET]] > 0
    seen.visible[20:, 2] = False
    still_busy = energy.graph.action[Decoding(energy, seen).path(0)[..., ACTIONLET]] > 0
    assert busy[20:, 2].any()
    assert not still_busy[20:, 2].any()
    assert np.array_equal(busy[:, :2], still_busy[:, :2])
