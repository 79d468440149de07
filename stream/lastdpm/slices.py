"""Slices of time: a few steps' trajectories, placed at one instant."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Bytes, Floats, Ints
from stream.lastdpm.options import Optics, Sampling
from stream.lastdpm.trajectories import Cohort, Cut, Extractor, Trajectories


class Slice(NamedTuple):
    """N trajectories that run between `start` and `end`. All of them exist at `time`."""

    start: float
    time: float
    end: float
    share: float  # of a whole slice; the last of a shot may be short
    size: tuple[int, int]  # the working picture's width and height
    points: Floats  # (N, 2), at `time`
    velocities: Floats  # (N, 2), in pixels a second
    later: Ints  # (N,): the steps by which each trajectory ends after `time`
    edges: Floats  # of the whole picture: see `edge_map`
    tracks: Trajectories

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], steps: int) -> Self:
        first, tracks = cohorts[0], Trajectories.joined([each.tracks for each in cohorts])
        points = [each.tracks.points[:, -1 - later] for later, each in enumerate(cohorts)]
        start, time = float(first.times[0]), float(first.times[-1])
        velocities = (tracks.points[:, -1] - tracks.points[:, 0]) / (time - start)
        span = start, time, float(cohorts[-1].times[-1]), len(cohorts) / steps
        later = np.repeat(np.arange(len(points)), [len(each) for each in points])
        placed = np.concatenate(points)
        return cls(*span, first.size, placed, velocities, later, first.edges, tracks)


class Slicer:
    """Pictures in; out come the slices of each shot, and then its `Cut`."""

    def __init__(self, optics: Optics, sampling: Sampling) -> None:
        self._extractor, self._steps = Extractor(optics, sampling), sampling.slice_steps
        self._waiting: list[Cohort] = []

    def push(self, time: float, image: Bytes) -> list[Slice | Cut]:
        return list(self._group(self._extractor.push(time, image)))

    def finish(self) -> list[Slice | Cut]:
        return list(self._group(self._extractor.finish()))

    def _group(self, found: Iterable[Cohort | Cut]) -> Iterator[Slice | Cut]:
        for each in found:
            if isinstance(each, Cohort):
                self._waiting.append(each)
            if self._waiting and (isinstance(each, Cut) or len(self._waiting) == self._steps):
                whole, self._waiting = Slice.of(self._waiting, self._steps), []
                yield whole
            if isinstance(each, Cut):
                yield each
