"""Learning how trajectories are coded: the codebook, the Gaussians and the voting networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor

from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.takes import FOLDS, Actors, Take
from stream.core.arrays import Flags, Floats, Ints
from stream.core.errors import InputError
from stream.lastdpm import coding
from stream.lastdpm.coding import (
    VOTES,
    Codebook,
    Mixture,
    Network,
    descriptors,
    places_of,
    with_places,
)
from stream.lastdpm.hits import actor_unit, in_box
from stream.lastdpm.scenery import Scenery, patches
from stream.lastdpm.slices import Slice
from stream.lastdpm.trajectories import Trajectories

_SAMPLE = 300_000  # trajectories for the networks
_FOR_WORDS, _FOR_GAUSSIANS = 100_000, 40_000
_NETWORKS, _PASSES = 3, 2
_BATCH = 30_000  # trajectories that are copied for a network at once
_MIN_TRACKS = 500
_ACTION_VOTES = 32  # at most, or the filters would grow with the square of the actions
_OFF_ACTOR = 0.05  # about the weight that such a trajectory has in a bag


class Sample(NamedTuple):
    """Trajectories in random order, with what a network should say of each."""

    tracks: Trajectories
    votes: Floats
    places: Floats  # (N, 2): see `places_of`
    folds: Ints
    mirrored: Flags
    patches: Floats  # of the scenery; they belong to no trajectory


def draw_sample(takes: Sequence[Take], seed: int, tick: Tick, share: float) -> Sample:
    """About as many from each take, so that one busy background does not fill the codebook."""
    if (total := sum(take.run.tracks for take in takes if not take.mirrored)) < _MIN_TRACKS:
        raise InputError(
            f"almost nothing moves in the training videos ({total} trajectories); "
            "give clips of half a second or more in which somebody acts"
        )

    def draw(number: int) -> list[tuple[Trajectories, Floats, Floats, Floats, Take]]:
        take, rng, drawn = takes[number], np.random.default_rng([seed, number]), []
        for piece, actors in take.read():
            kept = rng.random(len(piece.points)) * take.run.tracks < _SAMPLE / len(takes)
            votes = _right_votes(piece, actors, action_votes)
            places = places_of(piece.points, votes[:, coding.ON_ACTOR].clip(_OFF_ACTOR))
            still = patches(piece.edges)
            share = _FOR_GAUSSIANS / len(takes) / take.run.slices / len(still)
            still = still[rng.random(len(still)) < share]
            drawn.append((piece.tracks.take(kept), votes[kept], places[kept], still, take))
        return drawn

    action_votes = _action_votes(len(takes[0].actions), seed)
    drawn = [item for items in each(draw, range(len(takes)), tick, share) for item in items]
    tracks, votes, places, still, owners = zip(*drawn, strict=True)
    counts = [len(part) for part in votes]
    order = np.random.default_rng(seed).permutation(sum(counts))
    return Sample(
        Trajectories.joined(tracks).take(order),
        np.concatenate(votes)[order],
        np.concatenate(places)[order],
        np.repeat([take.fold for take in owners], counts)[order],
        np.repeat([take.mirrored for take in owners], counts)[order],
        np.random.default_rng(seed).permutation(np.concatenate(still)),
    )


def _action_votes(actions: int, seed: int) -> Floats:
    """(actions, votes), rows of length 1. Many actions share the votes, in random patterns."""
    if actions <= _ACTION_VOTES:
        return np.eye(actions, dtype=np.float32)
    signs = np.random.default_rng(seed).choice([-1, 1], (actions, _ACTION_VOTES))
    return np.asarray(signs / _ACTION_VOTES**0.5, np.float32)


def _right_votes(piece: Slice, actors: Actors, action_votes: Floats) -> Floats:
    votes = np.zeros((len(piece.points), VOTES + action_votes.shape[1]), np.float32)
    for action, box in zip(actors.actions, actors.boxes, strict=True):
        inside = in_box(piece.points, box, 0.03)
        place = (piece.points[inside] - box[:2]) / box[2:] * 2 - 1
        votes[inside, coding.ON_ACTOR], votes[inside, VOTES:] = 1, action_votes[action]
        votes[inside, coding.ACROSS], votes[inside, coding.DOWN] = place.T
        votes[inside, coding.OFF_AXIS] = 2 * np.abs(place[:, 0]) - 1
        sizes = np.log(box[2:] / actor_unit(piece.size))
        votes[inside, coding.LOG_WIDTH], votes[inside, coding.LOG_HEIGHT] = sizes
    return votes


def learn_codebook(sample: Sample, components: int, words: int, seed: int) -> Codebook:
    tracks, bases, centres = sample.tracks.take(slice(_FOR_WORDS)), list[Floats](), []
    for values in descriptors(tracks):
        basis = _principal_axes(values, components)
        basis *= (components / basis.shape[1]) ** 0.5 if len(bases) else 1
        bases.append(np.pad(basis, [(0, 0), (0, components - basis.shape[1])]))
        centres.append(values.mean(axis=0) @ bases[-1])
    book = Codebook(np.vstack(bases), np.array(centres), np.zeros((0, 0), np.float32))
    points = book.reduce(tracks).reshape(len(tracks.scales), -1)
    means = KMeans(words, init="random", n_init=1, max_iter=10, random_state=seed).fit(points)
    return book._replace(words=means.cluster_centers_)


def _principal_axes(values: Floats, most: int) -> Floats:
    """Half whitened, and scaled so that the variance along them is 1 on average."""
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(values))
    variances = variances[::-1][:most].clip(1e-6)
    return np.asarray(axes[:, ::-1][:, :most] / variances**0.25 / (variances**0.5).mean() ** 0.5)


def learn_gaussians(
    sample: Sample, reduced: Floats, count: int, seed: int, tick: Tick, share: float
) -> tuple[Mixture, Scenery]:
    """Those of the trajectories with their places, and those of the scenery."""
    if not count:
        tick(share)
        return Mixture.none(*reduced.shape[1:]), Scenery.none()
    placed = with_places(reduced[:_FOR_GAUSSIANS], sample.places[:_FOR_GAUSSIANS])
    basis = _principal_axes(sample.patches, sample.patches.shape[1])
    still = _mixture((sample.patches @ basis)[:, None], count, seed, tick, 0.2 * share)
    return _mixture(placed, count, seed, tick, 0.8 * share), Scenery(basis, still)


def _mixture(reduced: Floats, count: int, seed: int, tick: Tick, share: float) -> Mixture:
    def fit(channel: int) -> tuple[Floats, Floats, Floats]:
        start = {"init_params": "random_from_data", "random_state": seed}
        gaussians = GaussianMixture(
            count, covariance_type="diag", max_iter=10, reg_covar=0.01, **start
        )
        gaussians.fit(reduced[:, channel])
        return gaussians.weights_.clip(1e-4), gaussians.means_, gaussians.covariances_

    fitted = zip(*each(fit, range(reduced.shape[1]), tick, share), strict=True)
    return Mixture(*(np.array(field, np.float32) for field in fitted))


def _no_network(inputs: int) -> Network:
    """It says of every trajectory that it is on an actor, and no more."""
    return Network(np.zeros((inputs + 1, 0), np.float32), np.eye(1, VOTES, dtype=np.float32))


def learn_networks(
    sample: Sample, reduced: Floats, hidden: int, seed: int, mirror: bool, tick: Tick
) -> tuple[Network, list[Network]]:
    """The mean of several networks, and for each fold the one that never saw it.

    Later stages are trained on the latter's votes, and so learn how far votes can be trusted.
    """
    inputs, usable = reduced.reshape(len(reduced), -1), mirror | ~sample.mirrored

    def fit(index: int) -> Network:
        rows = usable & (sample.folds % _NETWORKS != index)
        rows = rows if rows.sum() >= _MIN_TRACKS / 2 else usable
        network = MLPRegressor(
            hidden_layer_sizes=hidden, batch_size=128, alpha=0.01, random_state=seed + index
        )
        batches = np.array_split(np.flatnonzero(rows), rows.sum() // _BATCH + 1)
        for batch in batches * (_PASSES * max(min(_SAMPLE // rows.sum(), 10), 1)):
            network.partial_fit(inputs[batch] / 2, sample.votes[batch])
        (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
        return Network(np.vstack([first / 2, first_bias]), np.vstack([second, second_bias]))

    if not hidden:
        tick(1.0)
        return _no_network(inputs.shape[1]), [_no_network(inputs.shape[1])] * FOLDS
    members = list(each(fit, range(_NETWORKS), tick))
    biases = sum(member.output[-1] for member in members)
    output = np.vstack([*(member.output[:-1] for member in members), biases]) / _NETWORKS
    mean = Network(np.hstack([member.hidden for member in members]), output)
    return mean, [members[fold % _NETWORKS] for fold in range(FOLDS)]
