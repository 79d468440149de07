"""Whose each row of a pose file is, and that everyone's clock rises in seconds."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stream.core.arrays import Doubles, Ints
from stream.core.errors import InputError
from stream.core.frame import MAX_PEOPLE
from stream.sources.pose_rows import NOBODY, UNNUMBERED, Rows, joined, parse_rows

if TYPE_CHECKING:
    from stream.sources.tracker import Tracker

MAX_NUMBERS = 100_000  # people in a whole file: trackers give a new number to whoever comes back
MAX_UNNUMBERED = 100  # people at one time

_SHORTEST_PERIOD = 1e-4  # seconds; the quickest motion capture takes five times as long
_FEWEST_PERIODS = 9  # that tell a clock's unit

log = logging.getLogger(__name__)


def read_rows(path: Path) -> Iterator[Rows]:
    """A file's blocks in its own order, in which each row is a numbered person's or NOBODY's."""
    numbering, roll = _Numbering(path), _Roll(path)
    has_joints = has_limb = False
    for rows in _whole_frames(path, parse_rows(path)):
        if rows.people.min() == UNNUMBERED:
            rows = rows._replace(people=numbering.people(rows))
        roll.check(rows)
        has_joints, has_limb = has_joints or bool(rows.shown.any()), has_limb or rows.show_a_limb()
        yield rows
    if not has_joints:  # only now, so that a file which is refused gets one message
        log.warning("%s: shows nobody; every joint is empty, zero or of low confidence", path)
    elif not has_limb:
        log.warning("%s: shows no limb; an action needs two joints of one arm or leg", path)


def frame_times(path: Path, times: Doubles) -> Doubles:
    """The distinct times of these rows, unless one is too crowded."""
    moments, counts = np.unique(times, return_counts=True)
    if counts.max(initial=0) > MAX_PEOPLE:
        raise InputError(
            f"{path}, time {moments[counts.argmax()]:.15g}: over the limit of {MAX_PEOPLE:,} "
            "people in a frame; give each frame its own time, or split the file"
        )
    return moments


def check_count(path: Path, count: int) -> None:
    if count > MAX_NUMBERS:
        raise InputError(
            f"{path}: over the limit of {MAX_NUMBERS:,} people; keep each person's number from "
            "frame to frame, or split the file"
        )


def odd_period(frames: Doubles, steps: Doubles) -> float | None:
    """The typical time between rising `frames`, or of people's `steps`, if no camera has it."""
    if len(frames) > _FEWEST_PERIODS and (period := _middle(np.diff(frames))) >= 1:
        return period
    if len(steps) >= _FEWEST_PERIODS and (period := _middle(steps)) < _SHORTEST_PERIOD:
        return period
    return None


def _middle(values: Doubles) -> float:
    return float(np.sort(values)[len(values) // 2])  # np.median takes 10 ms to import numpy.ma


def _whole_frames(path: Path, blocks: Iterator[Rows]) -> Iterator[Rows]:
    """The blocks, cut anew so that neighbouring rows of one time stay together."""
    held = next(blocks)
    for rows in blocks:
        others = np.flatnonzero(rows.times != held.times[-1])
        if len(others):
            yield joined([held, rows.take(slice(others[0]))]) if others[0] else held
            held = rows.take(slice(others[0], None))
        else:
            held = joined([held, rows])
            frame_times(path, held.times)
    yield held


class _Numbering:
    """Rows without numbers show person 0, until some share a time. People are then tracked."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tracker: Tracker | None = None
        self._line, self._time = 0, -np.inf  # of the last frame
        self._last_sighting: Rows | None = None

    def people(self, rows: Rows) -> Ints:
        starts = np.flatnonzero(np.diff(rows.times, prepend=np.nan) != 0)
        shown = np.flatnonzero(rows.shown)
        lines = np.append(self._line, rows.lines[starts])
        _check_rising(self._path, lines, np.append(self._time, rows.times[starts]))
        self._line, self._time = lines[-1], rows.times[-1]
        if self._tracker or len(starts) < len(rows.times):
            return self._tracked(rows, starts, shown)
        if len(shown):
            self._last_sighting = rows.take(shown[-1:])
        return np.zeros(len(rows.times), np.int64)

    def _tracked(self, rows: Rows, starts: Ints, shown: Ints) -> Ints:
        from stream.sources.tracker import Tracker, coincide

        lines, times, _, _, joints = rows
        if not self._tracker:
            self._tracker = Tracker()
            if last := self._last_sighting:
                self._tracker.update(last.times[0], list(last.joints))
        # Rows of one time that mostly show one body are a clock that is too coarse, not a crowd.
        pairs = np.column_stack((shown[:-1], shown[1:]))[np.diff(times[shown]) == 0]
        twins = pairs[coincide(joints[pairs[:, 0]], joints[pairs[:, 1]])]
        if 2 * len(twins) > len(pairs):
            _check_rising(self._path, lines[twins[0]], times[twins[0]])

        people = np.full(len(times), NOBODY)
        for frame in filter(len, np.split(shown, np.searchsorted(shown, starts[1:]))):
            if len(frame) > MAX_UNNUMBERED:
                problem = (
                    f"is on {len(frame):,} rows, over the limit of {MAX_UNNUMBERED} people at once "
                    "without numbers; give each frame its own time, or add a person column"
                )
                raise time_error(self._path, lines[frame[0]], times[frame[0]], problem)
            people[frame] = self._tracker.update(times[frame[0]], list(joints[frame]))
        return people


class _Roll:
    """Everyone so far, with the line and the time of their last row."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_timed = path, False
        self._lines = self._people = np.empty(0, np.int64)
        self._times = np.empty(0)

    def check(self, rows: Rows) -> None:
        lines, people = np.append(self._lines, rows.lines), np.append(self._people, rows.people)
        times = np.append(self._times, rows.times)
        order = np.argsort(people, kind="stable")[np.count_nonzero(people == NOBODY) :]
        lines, times, people = lines[order], times[order], people[order]
        same, steps = people[1:] == people[:-1], times[1:] - times[:-1]
        if len(stalls := np.flatnonzero(same & (steps <= 0))):
            first = stalls[lines[stalls + 1].argmin()]
            _check_rising(self._path, lines[first : first + 2], times[first : first + 2])
        last = np.append(~same, True)[: len(people)]
        self._lines, self._times, self._people = lines[last], times[last], people[last]
        check_count(self._path, len(self._people))

        if not self._is_timed:
            frames = frame_times(self._path, rows.times)
            self._is_timed = len(frames) > _FEWEST_PERIODS
            if (period := odd_period(frames, steps[same])) is not None:
                unit = "frame numbers or milliseconds" if period >= 1 else "hours or days"
                raise InputError(
                    f"{self._path}, column time: frames are {period:g} apart, so these look like "
                    f"{unit}; convert them to seconds"
                )


def time_error(path: Path, line: int, time: float, problem: str) -> InputError:
    return InputError(f"{path}, line {line}, column time: '{time:.15g}' {problem}")


def _check_rising(path: Path, lines: Ints, times: Doubles) -> None:
    for step in np.flatnonzero(times[1:] <= times[:-1]):
        if times[step + 1] == times[step]:
            problem = (
                f"repeats the time on line {lines[step]} for the same person; delete one row, "
                "write times with more digits, or tell people apart in a person column"
            )
        else:
            problem = (
                f"runs backwards from {times[step]:.15g} on line {lines[step]}; sort the rows by "
                "time, and keep one recording in a file"
            )
        raise time_error(path, lines[step + 1], times[step + 1], problem)
