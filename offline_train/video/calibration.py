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
from offline_train.video.classifier import Classifier
from offline_train.video.takes import FOLDS, Take
from stream.core.arrays import Doubles, Flags
from stream.core.boxes import overlap
from stream.lastdpm.actors import Actor
from stream.lastdpm.coding import Network
from stream.lastdpm.judge import Judge
from stream.lastdpm.model import Shot, VideoModel

PRIOR = np.array([8.0, 2.0, 12.0, 0.5, -1.5, 0.5, 2.0, 0.3, 0.3, -7.0])  # see Actor.cues
_RIGHT = 0.3  # the mean overlap of an actor's boxes with the true ones
_UNKNOWN = 1.0  # the weight of the second judgement

Samples = tuple[Doubles, Flags, Doubles]  # cues, whether they were right, and weights


def calibrate(
    model: VideoModel,
    takes: Sequence[Take],
    networks: Sequence[Network],
    classifier: Classifier,
    used: Flags,
    tick: Tick,
) -> Doubles:
    classes = len(model.actions)
    masks = [classifier.folds != fold for fold in range(FOLDS)]
    masks += [classifier.labels != action for action in range(classes)]
    weights = list(each(classifier.weights, [used & mask for mask in masks], tick, 0.1))
    prototypes = list(each(classifier.prototypes, [used & m for m in masks[:FOLDS]], tick, 0.1))
    taught = [np.isin(np.arange(classes), classifier.labels[used & mask]) for mask in masks]

    def judge(take: Take) -> list[Samples]:
        vocabulary, pairs = model.vocabulary._replace(network=networks[take.fold]), take.read()
        shot = Shot(replace(model, vocabulary=vocabulary), pairs[0][0].size)
        overlaps: dict[Actor, list[Doubles]] = {}
        samples = []
        for piece, truth in pairs:
            for actor in shot.push(piece)[1]:
                by_class = np.zeros(classes)
                np.maximum.at(
                    by_class, truth.actions, overlap(actor.sightings[-1].box, truth.boxes)
                )
                overlaps.setdefault(actor, []).append(by_class)
                right = np.mean(overlaps[actor][-8:], axis=0) >= _RIGHT
                vector = vocabulary.vector(actor.bag)
                judges = [(take.fold, 1.0), *((FOLDS + k, _UNKNOWN) for k in truth.actions[:1])]
                for index, weight in judges:
                    verdict = Judge(weights[index], prototypes[take.fold])(vector)
                    cues, known = actor.cues(*verdict, model.boxes.shapes), taught[index]
                    shares = np.full(classes, weight / len(pairs))
                    samples.append((cues[known], right[known], shares[known]))
        return samples

    samples = [row for rows in each(judge, takes, tick, 0.8) for row in rows]
    if not samples:
        return PRIOR
    cues, right, shares = map(np.concatenate, zip(*samples, strict=True))
    return fit_logistic(cues, right, 2 * shares, PRIOR, strength=0.5)
