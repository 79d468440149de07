"""A trained video model, and how it watches one shot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.lastdpm.actors import Actor, Linker
from stream.lastdpm.deformable import Filters, Scorer
from stream.lastdpm.feature_map import atlas
from stream.lastdpm.hits import Boxes, find_hits
from stream.lastdpm.judge import Judge
from stream.lastdpm.options import Optics, Sampling
from stream.lastdpm.scenery import Scenery
from stream.lastdpm.slices import Slice
from stream.lastdpm.vocabulary import Described, Vocabulary


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, repr=False)
class VideoModel:
    """Immutable, so any number of engines can share one."""

    kind: ClassVar[Literal["video"]] = "video"
    name: str = "video"
    actions: tuple[str, ...]  # what is detected
    activities: tuple[str, ...]  # what whole clips are called
    optics: Optics
    sampling: Sampling
    vocabulary: Vocabulary
    owners: Ints  # the action whose videos each type of layer 2 came from
    filters: Filters
    boxes: Boxes
    judge: Judge  # of an actor's bag
    scenery: Scenery
    activity_weights: Floats  # (activities, both vector sizes), on a clip's bag and scenery
    activity_floor: Floats  # (1,): the margin under which a clip has no activity
    calibration: Doubles  # (CUES,): logistic weights, the same for every action
    provenance: Mapping[str, Any] = field(default_factory=dict)  # how it was trained

    def probabilities(self, actor: Actor) -> Doubles:
        """(actions,): for each, that the actor is doing it and is where the boxes say."""
        cues = actor.cues(*self.judge(self.vocabulary.vector(actor.bag)), self.boxes.shapes)
        odds = np.exp((cues @ self.calibration).clip(-60, 60))
        return np.asarray(odds / (1 + odds.sum()))  # an actor does one of them, or none

    def turning_point(self, actor: Actor, action: int, *, begins: bool) -> float | None:
        """When, of late, the actor most likely began or ended an action; None if longer ago.

        The actor's bag is slow to change, so the slices are judged one by one.
        """
        if len(actor.recent) < 2:
            return None
        times, bags = zip(*actor.recent, strict=True)
        margins = np.array([self.vocabulary.vector(bag) for bag in bags]) @ self.judge.weights.T
        rivals = np.delete(margins, action, axis=1).max(axis=1, initial=0)
        support = np.cumsum([0, *(margins[:, action] - 0.7 * rivals)])
        turn = int(support[:-1].argmin() if begins else support[:-1].argmax())
        return (times[turn - 1] + times[turn]) / 2 if turn else None


class Shot:
    """The rolling state between two cuts."""

    def __init__(self, model: VideoModel, size: tuple[int, int]) -> None:
        self._model, self._composer = model, model.vocabulary.composer()
        self._scorer = Scorer(model.filters, atlas(size, model.filters.layout.levels))
        self._linker = Linker(model.vocabulary)

    def push(self, piece: Slice) -> tuple[Described, list[Actor], list[Actor]]:
        """The slice described, the actors who are in it, and those who are given up."""
        seen = self._model.vocabulary.describe(piece, self._composer)
        where = piece.points, seen.codes, piece.size, piece.share
        hits = find_hits(self._scorer, self._model.boxes, *where)
        present, lost = self._linker.push(hits, piece, seen)
        return seen, present, lost
