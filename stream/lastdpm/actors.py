"""Linking hits through time into actors, and gathering what each one is doing."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats
from stream.core.boxes import overlap
from stream.lastdpm.coding import ON_ACTOR
from stream.lastdpm.hits import MAX_HITS, Hit, in_box, nested
from stream.lastdpm.slices import Slice
from stream.lastdpm.vocabulary import Bag, Described, Vocabulary

MAX_TUBE = 10.0  # seconds, past which a tube is split
MEMORY = 1.5  # seconds over which what an actor did fades
PATIENCE = 1.1  # seconds that an actor may go unseen
CUES = 10
_MIN_LINK = 0.15  # overlap with where the actor was, or was expected
_SMOOTHING = 0.25  # seconds
_CARRY = 0.7  # limbs and background are among the trajectories, so their speed is partly trusted
_AT_REST = 0.2  # of the most that a slice's trajectories move in one step


class Sighting(NamedTuple):
    time: float
    box: Doubles
    weight: float
    velocity: Doubles  # (2,), in pixels a second
    moved_at: float  # the middle of the trajectories that gave the velocity


class Actor:
    """Somebody who has been hit in slice after slice, up to the one that ended at `end`."""

    def __init__(self, start: float) -> None:
        self.end = start
        self.moving_from, self.moving_until = math.inf, start
        self.sightings = deque[Sighting]()
        self.recent = deque[tuple[float, Bag]]()  # each slice's own bag, and its middle
        self.parts: Doubles = np.zeros((0, 4))
        self.bag = Bag.empty()
        self._sums: Doubles = np.zeros(1)  # faded: slices, then cues to average, then tracks

    def see(self, hit: Hit, lead: float, piece: Slice, seen: Described, words: Vocabulary) -> None:
        """`lead` is the hit's score less the best in its slice."""
        within = in_box(piece.points, hit.box)
        weight = seen.codes[within, 1 + ON_ACTOR]
        core = piece.velocities[in_box(piece.points, hit.box, -0.1)]
        velocity = _CARRY * np.asarray(np.median(core, axis=0) if len(core) else (0, 0), float)
        trust = piece.share * math.exp(min(hit.score, 1.0))
        middle = (piece.start + piece.end) / 2
        self.sightings.append(Sighting(piece.time, hit.box, trust, velocity, middle))
        while self.sightings[0].time < piece.time - MAX_TUBE - 2 * MEMORY:
            self.sightings.popleft()
        fading, bag = math.exp((self.end - piece.end) / MEMORY), words.bag(seen, within)
        self.bag = self.bag.plus(bag, fading)
        self.recent.append((middle, bag))
        while self.recent[0][0] < middle - 2 * MEMORY:
            self.recent.popleft()
        aspect = math.log(hit.box[2] / hit.box[3])
        sums = [*piece.share * np.array([1, hit.score, lead, aspect, *hit.by_class]), weight.sum()]
        self._sums = fading * self._sums + sums
        self.end, self.parts = piece.end, hit.parts
        first, self.moving_until = _moving_span(piece, within)
        self.moving_from = min(self.moving_from, first)

    def cues(self, margins: Floats, familiarity: Floats, shapes: Floats) -> Doubles:
        """(C, CUES), given what a `Judge` says of the bag, and the classes' typical shapes."""
        slices, tracks, means = self._sums[0], self._sums[-1] + 1, self._sums[1:-1] / self._sums[0]
        (score, lead, aspect), by_class = means[:3], means[3:]
        second, best = np.sort(np.append(margins, 0))[-2:]
        misshapen = np.abs(aspect - np.log(shapes[:, 0] / shapes[:, 1]))
        own = margins, margins - np.where(margins == best, second, best), familiarity
        common = score, lead, math.log(slices), math.log(tracks) / 3, 1
        return np.stack(np.broadcast_arrays(*own, by_class, misshapen, *common), axis=1)

    def boxes(self, times: Doubles) -> Doubles:
        """(T, 4): the sightings, carried along by the actor's motion to each time and averaged."""
        columns = zip(*self.sightings, strict=True)
        seen, boxes, weights, velocities, moved_at = map(np.array, columns)
        grid = np.linspace(min(times[0], seen[0]), max(times[-1], seen[-1]), 2 * len(seen) + 8)
        shifts = np.zeros((len(times), 4))
        for axis in range(2):
            travel = np.interp(grid, moved_at, velocities[:, axis]).cumsum() * (grid[1] - grid[0])
            boxes[:, axis] -= np.interp(seen, grid, travel)
            shifts[:, axis] = np.interp(times, grid, travel)
        nearness = -np.abs(times[:, None] - seen) / _SMOOTHING
        weights = weights * np.exp(nearness - nearness.max(axis=1, keepdims=True))
        return np.asarray(weights @ boxes / weights.sum(axis=1, keepdims=True) + shifts)


def _moving_span(piece: Slice, within: Flags) -> tuple[float, float]:
    """When these trajectories move. One step of motion is enough to make a whole trajectory."""
    moves = np.abs(piece.tracks.moves[within]).sum(axis=2)
    steps = (piece.later[within, None] + np.arange(moves.shape[1])).ravel()
    motion = np.bincount(steps, moves.ravel(), 1) / np.bincount(steps, minlength=1).clip(1)
    moving = np.flatnonzero(motion >= _AT_REST * motion.max())
    period = (piece.time - piece.start) / moves.shape[1]
    return piece.start + period * moving[0], min(piece.start + period * (moving[-1] + 1), piece.end)


class Linker:
    """Space-time suppression: an actor takes the hit on them, and silences any others there."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.actors: list[Actor] = []

    def push(
        self, hits: list[Hit], piece: Slice, seen: Described
    ) -> tuple[list[Actor], list[Actor]]:
        """The actors who were seen in this slice, and those who are now given up."""
        lost = [actor for actor in self.actors if piece.end - actor.end > PATIENCE]
        self.actors = [actor for actor in self.actors if actor not in lost]
        now = np.array([piece.time])
        expected = np.reshape([actor.boxes(now) for actor in self.actors], (-1, 4))
        last = np.reshape([actor.sightings[-1].box for actor in self.actors], (-1, 4))
        unclaimed, present = np.ones(len(expected)), []
        for hit in hits:  # the best first
            overlaps = np.maximum(overlap(hit.box, expected), overlap(hit.box, last)) * unclaimed
            if overlaps.max(initial=0) > _MIN_LINK:
                nearest = overlaps.argmax()
                actor, unclaimed[nearest] = self.actors[nearest], 0
            elif not nested(hit.box, expected).any() and len(self.actors) < 2 * MAX_HITS:
                self.actors.append(actor := Actor(piece.start))
            else:
                continue
            actor.see(hit, hit.score - hits[0].score, piece, seen, self._vocabulary)
            present.append(actor)
        return present, lost
