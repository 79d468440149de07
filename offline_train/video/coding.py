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
from stream.lastdpm.coding import CHANNELS, VOTES, Codebook, Mixture, Network, descriptors
from stream.lastdpm.hits import actor_unit, in_box
from stream.lastdpm.slices import Slice
from stream.lastdpm.trajectories import Trajectories

_SAMPLE = 300_000  # trajectories for the networks
_FOR_WORDS, _FOR_GAUSSIANS = 100_000, 40_000
_NETWORKS, _PASSES = 3, 2
_MIN_TRACKS = 500


class Sample(NamedTuple):
    """Trajectories in random order, with what a network should say of each."""

    tracks: Trajectories
    votes: Floats
    folds: Ints
    mirrored: Flags


def draw_sample(takes: Sequence[Take], seed: int, tick: Tick, share: float) -> Sample:
    """About as many from each take, so that one busy background does not fill the codebook."""
    if (total := sum(take.run.tracks for take in takes if not take.mirrored)) < _MIN_TRACKS:
        raise InputError(
            f"almost nothing moves in the training videos ({total} trajectories); "
            "give clips of half a second or more in which somebody acts"
        )

    def draw(number: int) -> list[tuple[Trajectories, Floats, Take]]:
        take, rng, drawn = takes[number], np.random.default_rng([seed, number]), []
        for piece, actors in take.read():
            kept = rng.random(len(piece.points)) * take.run.tracks < _SAMPLE / len(takes)
            votes = _right_votes(piece, actors, len(take.actions))[kept]
            drawn.append((piece.tracks.take(kept), votes, take))
        return drawn

    drawn = [item for items in each(draw, range(len(takes)), tick, share) for item in items]
    tracks, votes, owners = zip(*drawn, strict=True)
    counts = [len(part) for part in votes]
    order = np.random.default_rng(seed).permutation(sum(counts))
    return Sample(
        Trajectories.joined(tracks).take(order),
        np.concatenate(votes)[order],
        np.repeat([take.fold for take in owners], counts)[order],
        np.repeat([take.mirrored for take in owners], counts)[order],
    )


def _right_votes(piece: Slice, actors: Actors, actions: int) -> Floats:
    votes = np.zeros((len(piece.points), VOTES + actions), np.float32)
    for action, box in zip(actors.actions, actors.boxes, strict=True):
        inside = in_box(piece.points, box, 0.03)
        place = (piece.points[inside] - box[:2]) / box[2:] * 2 - 1
        votes[inside, coding.ON_ACTOR] = votes[inside, VOTES + action] = 1
        votes[inside, coding.ACROSS], votes[inside, coding.DOWN] = place.T
        votes[inside, coding.OFF_AXIS] = 2 * np.abs(place[:, 0]) - 1
        sizes = np.log(box[2:] / actor_unit(piece.size))
        votes[inside, coding.LOG_WIDTH], votes[inside, coding.LOG_HEIGHT] = sizes
    return votes


def learn_codebook(sample: Sample, components: int, words: int, seed: int) -> Codebook:
    tracks, bases, centres = sample.tracks.take(slice(_FOR_WORDS)), list[Floats](), []
    for values in descriptors(tracks):
        mean = values.mean(axis=0)
        variances, axes = np.linalg.eigh((values - mean).T @ (values - mean) / len(values))
        # Half whitened, and then each channel with the same total variance.
        variances = variances[::-1][:components].clip(1e-6)
        basis = axes[:, ::-1][:, :components] / variances**0.25 / (variances**0.5).mean() ** 0.5
        basis *= (components / len(variances)) ** 0.5 if len(bases) else 1
        bases.append(np.pad(basis, [(0, 0), (0, components - len(variances))]))
        centres.append(mean @ bases[-1])
    book = Codebook(np.vstack(bases), np.array(centres), np.zeros((0, 0), np.float32))
    points = book.reduce(tracks).reshape(len(tracks.scales), -1)
    means = KMeans(words, init="random", n_init=1, max_iter=10, random_state=seed).fit(points)
    return book._replace(words=means.cluster_centers_)


def learn_mixture(reduced: Floats, count: int, seed: int, tick: Tick, share: float) -> Mixture:
    def fit(channel: int) -> tuple[Floats, Floats, Floats]:
        start = {"init_params": "random_from_data", "random_state": seed}
        gaussians = GaussianMixture(
            count, covariance_type="diag", max_iter=10, reg_covar=0.01, **start
        )
        gaussians.fit(reduced[:_FOR_GAUSSIANS, channel])
        return gaussians.weights_.clip(1e-4), gaussians.means_, gaussians.covariances_

    if not count:
        tick(share)
        none = np.ones((CHANNELS, 0, reduced.shape[2]), np.float32)
        return Mixture(none[..., 0], none, none)
    fitted = zip(*each(fit, range(CHANNELS), tick, share), strict=True)
    return Mixture(*(np.array(field, np.float32) for field in fitted))


def no_network(inputs: int) -> Network:
    """It says of every trajectory that it is on an actor, and no more."""
    return Network(np.zeros((inputs + 1, 0), np.float32), np.eye(1, VOTES, dtype=np.float32))


def learn_networks(
    sample: Sample, reduced: Floats, mirror: bool, hidden: int, seed: int, tick: Tick, share: float
) -> tuple[Network, list[Network]]:
    """The mean of several networks, and for each fold the one that never saw it.

    The filters are trained on the latter's votes, and so learn how far votes can be trusted.
    """
    inputs, usable = reduced.reshape(len(reduced), -1), mirror | ~sample.mirrored

    def fit(index: int) -> Network:
        rows = usable & (sample.folds % _NETWORKS != index)
        rows = rows if rows.sum() >= _MIN_TRACKS / 2 else usable
        network = MLPRegressor(
            hidden_layer_sizes=hidden, batch_size=128, alpha=0.01, random_state=seed + index
        )
        for _ in range(_PASSES * min(_SAMPLE // rows.sum(), 10)):
            network.partial_fit(inputs[rows] / 2, sample.votes[rows])
        (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
        return Network(np.vstack([first / 2, first_bias]), np.vstack([second, second_bias]))

    if not hidden:
        tick(share)
        return no_network(inputs.shape[1]), [no_network(inputs.shape[1])] * FOLDS
    members = list(each(fit, range(_NETWORKS), tick, share))
    biases = sum(member.output[-1] for member in members)
    output = np.vstack([*(member.output[:-1] for member in members), biases]) / _NETWORKS
    mean = Network(np.hstack([member.hidden for member in members]), output)
    return mean, [members[fold % _NETWORKS] for fold in range(FOLDS)]
