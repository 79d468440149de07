"""Scores that are probabilities, learned by running the detector on takes that it has not seen.

Each take is judged twice: by a classifier that never saw its fold, and by one that never saw its
action. The second shows what an action looks like when the model does not know it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_train.logistic import fit_logistic
from offline_train.parallel import each
from offline_train.progress import Tick
from offline_train.video.bags import NOTHING
from offline_train.video.classifier import Classifier
from offline_train.video.takes import FOLDS, Take
from stream.core.arrays import Doubles, Flags
from stream.core.boxes import overlap
from stream.lastdpm.actors import Actor
from stream.lastdpm.coding import Network
from stream.lastdpm.judge import Judge
from stream.lastdpm.model import Shot, VideoModel

# The weights of `Actor.cues`. Only their scale and offset are fitted: some cues come from filters
# that did see the takes, and a free fit trusts those too much.
PRIOR = np.array([8.0, 2.0, 12.0, 1.0, -1.5, 0.3, 3.0, 0.7, 0.6, -10.0])
_MOST_GROUPS = 30  # of actions that are left out together, since each group costs a classifier
_RIGHT = 0.3  # the mean overlap of an actor's boxes with the true ones

Samples = tuple[Doubles, Flags, Doubles]  # merits, whether they were right, and weights


def calibrate(
    model: VideoModel,
    takes: Sequence[Take],
    networks: Sequence[Network],
    classifier: Classifier,
    used: Flags,
    tick: Tick,
) -> Doubles:
    classes = len(model.actions)
    masks = [used & (classifier.folds != fold) for fold in range(FOLDS)]
    prototypes = list(each(classifier.prototypes, masks, tick, 0.1))
    groups = np.where(classifier.labels == NOTHING, NOTHING, classifier.labels % _MOST_GROUPS)
    masks += [used & (groups != group) for group in range(min(classes, _MOST_GROUPS))]
    weights = list(each(classifier.weights, masks, tick, 0.1))
    taught = [np.isin(np.arange(classes), classifier.labels[mask]) for mask in masks]
    # The fewer actions a model knows, the more of what it meets will be something else.
    unknown_odds = float(np.clip((28 / classes) ** 4, 1, 100))

    def judge(take: Take) -> list[Samples]:
        vocabulary, pairs = model.vocabulary._replace(network=networks[take.fold]), take.read()
        shot, samples = Shot(replace(model, vocabulary=vocabulary), pairs[0][0].size), []
        overlaps: dict[Actor, list[Doubles]] = {}
        for piece, truth in pairs:
            unaware = ((FOLDS + k % _MOST_GROUPS, unknown_odds) for k in truth.actions[:1])
            judges = [(take.fold, 1.0), *unaware]
            for actor in shot.push(piece)[1]:
                fit = np.zeros(classes)
                np.maximum.at(fit, truth.actions, overlap(actor.sightings[-1].box, truth.boxes))
                overlaps.setdefault(actor, []).append(fit)
                right = np.mean(overlaps[actor][-8:], axis=0) >= _RIGHT
                vector = vocabulary.vector(actor.bag)
                for index, odds in judges:
                    verdict = Judge(weights[index], prototypes[take.fold])(vector)
                    known = taught[index]
                    merits = actor.cues(*verdict, model.boxes.shapes) @ PRIOR
                    shares = np.full(known.sum(), odds / len(pairs))
                    samples.append((merits[known], right[known], shares))
        return samples

    samples = [row for rows in each(judge, takes, tick, 0.8) for row in rows]
    if not any(right.any() for _, right, _ in samples):  # too few takes to hold any out
        return PRIOR
    merits, right, shares = map(np.concatenate, zip(*samples, strict=True))
    cues = np.column_stack([merits / 4, np.ones_like(merits)])
    scale, offset = fit_logistic(cues, right, 2 * shares, np.array([4.0, 0.0]), strength=1.0)
    fitted: Doubles = PRIOR * scale / 4
    fitted[-1] += offset  # the last cue is the constant 1
    return fitted
