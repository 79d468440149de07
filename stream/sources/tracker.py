"""Numbers for people, kept from frame to frame, for any source that gives none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream.core.arrays import Doubles, Flags, Floats

MEMORY = 2.0  # seconds for which somebody unseen keeps their number

_VELOCITY_SECONDS = 0.5
_STRANGER = 0.6  # the cost, in body sizes, from which a pose is somebody else's
_ABSENCE = 0.1  # the cost of each second unseen
_ONE_BODY = 0.1


@dataclass(slots=True)
class _Person:
    number: int
    pose: Doubles
    time: float
    velocity: Doubles
    steps: int = 0

    def move(self, time: float, pose: Doubles) -> None:
        if (elapsed := time - self.time) <= 0:  # a recording may have two pictures of one time
            self.pose = pose
            return
        self.steps += 1
        weight = max(elapsed / (elapsed + _VELOCITY_SECONDS), 1 / self.steps)
        shifts = _shifts(self.pose, pose)
        # The median is the trunk's movement, and not a waving arm's.
        typical = np.sort(shifts, axis=0)[np.isfinite(shifts[:, 0]).sum() // 2]
        self.velocity += weight * (typical / elapsed - self.velocity)
        self.pose, self.time = pose, time


class Tracker:
    """Matches poses to where each known person should be by now, at a steady velocity.

    Distances are in body sizes and lifetimes in seconds, so any unit and frame rate will do.
    """

    def __init__(self) -> None:
        self._people: list[_Person] = []
        self._numbers = count()

    def update(self, time: float, poses: Sequence[ArrayLike]) -> list[int]:
        """The number of each pose (16, 2 or 3), which needs a joint or more. Time never falls."""
        seen = np.array(poses, np.float64)
        known = self._people = [each for each in self._people if time - each.time <= MEMORY]
        numbers = {}
        if known and len(seen):
            costs = self._costs(time, seen)
            for row, column in _best_pairs(costs):
                if costs[row, column] < _STRANGER:
                    known[row].move(time, seen[column])
                    numbers[column] = known[row].number
        for column, pose in enumerate(seen):
            if column not in numbers:
                numbers[column] = next(self._numbers)
                known.append(_Person(numbers[column], pose, time, np.zeros(pose.shape[1])))
        return [numbers[column] for column in range(len(seen))]

    def _costs(self, time: float, seen: Doubles) -> Doubles:
        """(known, seen), no higher than a stranger's."""
        gaps = np.array([[time - each.time] for each in self._people])
        expected = np.array(
            [each.pose + each.velocity * (time - each.time) for each in self._people]
        )
        lengths = np.linalg.norm(_shifts(expected[:, None], seen), axis=3)
        distances = lengths.mean(axis=2, where=~np.isnan(lengths))
        sizes = np.maximum.outer(_sizes(expected), _sizes(seen))
        sizes[sizes == 0] = 4 * distances.max() or 1  # lone joints give no scale: the nearest wins
        return np.asarray(np.minimum(distances / sizes / (1 + gaps) + _ABSENCE * gaps, _STRANGER))


def coincide(a: Floats, b: Floats) -> Flags:
    """Which pairs of poses (N, 16, 2 or 3) are too close to be of two people."""
    distances = np.linalg.norm(a - b, axis=2)
    shared = np.isfinite(distances).sum(axis=1)
    return np.asarray(
        (shared > 0) & (np.nansum(distances, axis=1) <= shared * _ONE_BODY * _sizes(a))
    )


def load_solver() -> Callable[[Doubles], Any]:
    """SciPy's, which takes 0.3 s to import and which only two people or more need."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment  # type: ignore[no-any-return]


def _best_pairs(costs: Doubles) -> Iterable[tuple[int, int]]:
    """The rows and columns, each used once at most, that cost least together."""
    if min(costs.shape) == 1:
        return [divmod(int(costs.argmin()), costs.shape[1])]
    return zip(*load_solver()(costs), strict=True)


def _shifts(a: Doubles, b: Doubles) -> Doubles:
    """From poses (..., 16, D) to others, by joint. If two share no joint, by their centres."""
    shifts = b - a
    if (unrelated := np.isnan(shifts).all(axis=-2, keepdims=True)).any():
        centres = np.nanmean(b, axis=-2, keepdims=True) - np.nanmean(a, axis=-2, keepdims=True)
        return np.where(unrelated, centres, shifts)
    return shifts


def _sizes(poses: ArrayLike) -> Doubles:
    """The diagonal of each pose's bounding box."""
    spans = np.fmax.reduce(poses, axis=1) - np.fmin.reduce(poses, axis=1)
    return np.asarray(np.linalg.norm(spans, axis=1))
