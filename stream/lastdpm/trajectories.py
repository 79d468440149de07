"""Dense trajectories (Wang et al. 2011), one step at a time.

Only the last `length` steps are kept. The points that were sampled in the oldest are followed
through them all at once, so that nothing is described until it has survived the pruning.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stream.core.arrays import Bytes, Doubles, Flags, Floats, Ints
from stream.core.jit import WIDTH, kernel
from stream.lastdpm.flow import CELL, FlowMeter, Step
from stream.lastdpm.histograms import BINS, HOF, add_quadrants, edge_map, integral_histograms
from stream.lastdpm.options import Optics, Sampling

PERIODS = 3  # a descriptor has 2 x 2 cells in space, and this many in time
CHANNEL_SIZES = tuple(PERIODS * 4 * (BINS + (channel == HOF)) for channel in range(4))
HISTOGRAM_SIZE = sum(CHANNEL_SIZES)
_PATCH = 32  # pixels, at the finest scale
_QUALITY = 0.001  # of the best corner in the picture
_MAX_SPREAD, _MAX_JUMP = 50.0, 20.0
_STILL = 0.4  # pixels a step


class Trajectories(NamedTuple):
    """N trajectories of L steps, in working pixels."""

    points: Floats  # (N, L + 1, 2)
    moves: Floats  # (N, L, 2), less the camera's
    scales: Floats  # (N,): 1 is the finest
    histograms: Bytes  # (N, 396): HOG, HOF, MBHx, MBHy, each as 255 x the root of its shares

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*batches, strict=True)))

    def take(self, which: slice | Flags | Ints) -> Self:
        return type(self)._make(field[which] for field in self)


class Cohort(NamedTuple):
    """The trajectories that end at one step, and the `times` (L + 1,) of their points."""

    times: Doubles
    tracks: Trajectories
    size: tuple[int, int]  # the working picture's width and height
    edges: Floats  # of the newest picture


class Cut(NamedTuple):
    """A shot is over. The times are those of its first and last pictures."""

    start: float
    end: float


class Extractor:
    """Pictures in; out come the cohorts of each shot, and then its `Cut`."""

    def __init__(self, optics: Optics, sampling: Sampling) -> None:
        self._optics, self._sampling = optics, sampling
        self._meter = FlowMeter(optics)
        self._recent: deque[tuple[Step, Floats]] = deque(maxlen=sampling.length)
        self._steps = 0
        self._shot: Cut | None = None

    def push(self, time: float, image: Bytes) -> list[Cohort | Cut]:
        steps = self._meter.push(time, image)
        found = self._end_shot() if steps is None else []
        self._shot = Cut(self._shot.start if self._shot else time, time)
        for step in steps or ():
            self._recent.append((step, integral_histograms(step, _STILL)))
            self._steps += 1
            if (turn := self._steps - self._sampling.length) >= 0:
                times = np.array([self._recent[0][0].start, *(s.end for s, _ in self._recent)])
                found.append(self._follow(self._recent, times, [turn]))
        return found

    def finish(self) -> list[Cohort | Cut]:
        self._meter = FlowMeter(self._optics)
        return self._end_shot()

    def _end_shot(self) -> list[Cohort | Cut]:
        """A shot that is too short for whole trajectories is followed in slow motion."""
        found: list[Cohort | Cut] = [self._shot] if self._shot else []
        length, recent = self._sampling.length, self._recent
        if length / 3 <= self._steps < length:
            share = np.float32(self._steps / length)
            picked = [recent[i * self._steps // length] for i in range(length)]
            slowed = [(step._replace(flow=step.flow * share), sums) for step, sums in picked]
            times = np.linspace(recent[0][0].start, recent[-1][0].end, length + 1)
            found.insert(0, self._follow(slowed, times, range(self._sampling.turns)))
        recent.clear()
        self._steps, self._shot = 0, None
        return found

    def _follow(
        self, recent: Sequence[tuple[Step, Floats]], times: Doubles, turns: Sequence[int]
    ) -> Cohort:
        sampling, corners = self._sampling, recent[0][0].corners
        grid = sampling.stride, sampling.scales, sampling.turns
        seeds = np.concatenate([_sample(corners, *grid, turn) for turn in turns])
        points = np.empty((len(seeds), len(recent) + 1, 2), np.float32)
        moves = np.empty((len(seeds), len(recent), 2), np.float32)
        points[:, 0], gains = seeds[:, :2], np.zeros(len(seeds), np.float32)
        for age, (step, _) in enumerate(recent):
            _advance(step.flow, step.motion, step.gain, corners.shape[0], age, points, moves, gains)
        # What is still in the scene is background, and what is still on the screen is a caption.
        kept = _plausible(moves, sampling.min_motion) & (gains > 0)
        kept &= _plausible(np.diff(points, axis=1), sampling.min_motion)
        points, moves, scales = points[kept], moves[kept], seeds[kept, 2]
        sums = np.zeros((len(points), 4, PERIODS, 4, WIDTH), np.float32)
        for age, (_, integrals) in enumerate(recent):
            _describe(integrals, points, scales, age, age * PERIODS // len(recent), sums)
        tracks = Trajectories(points, moves, scales, _root_shares(sums))
        return Cohort(times, tracks, (corners.shape[1], corners.shape[0]), edge_map(recent[-1][1]))


@kernel
def _sample(corners: Floats, stride: float, scales: int, turns: int, turn: int) -> Floats:
    """The textured grid points whose turn it is: (N, 3) of x, y and scale.

    Taking turns spreads the work, and the trajectories, evenly over the steps.
    """
    height, width = corners.shape
    seeds, count = np.empty((int(2 * corners.size / stride**2) + 64, 3), np.float32), 0
    threshold = np.float32(0)
    for value in corners.ravel()[::7]:
        threshold = max(threshold, value * np.float32(_QUALITY))
    for level in range(scales):
        scale = 2 ** (level / 2)
        spacing = stride * scale
        for row in range(int(height / spacing) if min(height, width) >= _PATCH * scale else 0):
            for column in range((turn + 4 * row + level) % turns, int(width / spacing), turns):
                x, y = int((column + 0.5) * spacing), int((row + 0.5) * spacing)
                if corners[y, x] > threshold:
                    seeds[count] = float(x), float(y), scale
                    count += 1
    return seeds[:count]


@kernel
def _advance(
    flow: Floats, motion: Floats, gain: Floats, height: int, age: int,
    points: Floats, moves: Floats, gains: Floats,
) -> None:  # fmt: skip
    """Move points (N, L + 1, 2) on from `age` by flow (2, h, w). Leaving the picture is fatal."""
    rows, columns = gain.shape
    shrink = height / rows
    for n in range(len(points)):
        u, v = (points[n, age, 0] + 0.5) / shrink - 0.5, (points[n, age, 1] + 0.5) / shrink - 0.5
        column, row = min(max(int(u), 0), columns - 2), min(max(int(v), 0), rows - 2)
        right, down = min(max(u - column, 0.0), 1.0), min(max(v - row, 0.0), 1.0)
        for axis in range(2):
            shift = _interpolate(flow, axis, row, column, down, right)
            points[n, age + 1, axis] = points[n, age, axis] + shift
            moves[n, age, axis] = _interpolate(motion, axis, row, column, down, right)
        x, y = points[n, age + 1, 0], points[n, age + 1, 1]
        inside = 0 <= x < columns * shrink and 0 <= y < height
        gains[n] += gain[row, column] if inside else -np.inf


@kernel
def _interpolate(
    field: Floats, axis: int, row: int, column: int, down: float, right: float
) -> float:
    upper = field[axis, row, column] * (1 - right) + field[axis, row, column + 1] * right
    lower = field[axis, row + 1, column] * (1 - right) + field[axis, row + 1, column + 1] * right
    return float(upper * (1 - down) + lower * down)


@kernel
def _plausible(moves: Floats, min_motion: float) -> Flags:
    """Which of moves (N, L, 2) are neither static, nor random, nor one sudden jump."""
    kept, count = np.zeros(len(moves), np.bool_), moves.shape[1] + 1
    for n in range(len(moves)):
        x = y = sum_x = sum_y = square_x = square_y = longest = length = 0.0
        for age in range(moves.shape[1]):
            dx, dy = moves[n, age, 0], moves[n, age, 1]
            x, y, stride = x + dx, y + dy, (dx * dx + dy * dy) ** 0.5
            sum_x, sum_y = sum_x + x, sum_y + y
            square_x, square_y = square_x + x * x, square_y + y * y
            longest, length = max(longest, stride), length + stride
        variance = max(square_x - sum_x**2 / count, square_y - sum_y**2 / count) / count
        jumps = longest > _MAX_JUMP and longest > 0.7 * length
        kept[n] = min_motion**2 < variance < _MAX_SPREAD**2 and not jumps
    return kept


@kernel
def _describe(
    integrals: Floats, points: Floats, scales: Floats, age: int, period: int, sums: Floats
) -> None:
    """Add one step's patches to sums (N, channel, period, quadrant, 16)."""
    for channel in range(4):
        integral = integrals[channel]
        for n in range(len(points)):
            reach = int(_PATCH / 2 / CELL * scales[n] + 0.5)
            x, y = points[n, age, 0], points[n, age, 1]
            add_quadrants(integral, x, y, reach, sums[n, channel, period])


@kernel
def _root_shares(sums: Floats) -> Bytes:
    """sums (N, 4, 3, 4, 16) -> (N, 396). Each period weighs the same, however fast it was."""
    out = np.empty((len(sums), HISTOGRAM_SIZE), np.uint8)
    for n in range(len(sums)):
        place = 0
        for channel in range(4):
            bins = BINS + (channel == HOF)
            for period in range(PERIODS):
                total = np.float32(0)
                for quadrant in range(4):
                    for k in range(bins):
                        total += sums[n, channel, period, quadrant, k]
                factor = np.float32(255**2) / (total + np.float32(1e-3))
                for quadrant in range(4):
                    for k in range(bins):
                        share = sums[n, channel, period, quadrant, k] * factor
                        out[n, place + k] = np.uint8(np.sqrt(share) + np.float32(0.5))
                    place += bins
    return out
