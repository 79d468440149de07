"""A pose file's cells as joints and person numbers, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats, Ints
from stream.core.errors import InputError
from stream.core.skeleton import JOINTS
from stream.sources.tables.header import MissingColumnError
from stream.sources.tables.table import Table, read_tables

MAX_TIME = 1e12  # seconds either side of 0. Unix time in milliseconds is past it
MAX_COORDINATE = 1e9  # some trackers mark a lost joint with a huge number

# Drops a network's guesses and Kinect's state 0 (not tracked), and keeps its 1 (inferred).
MIN_CONFIDENCE = 0.2

NOBODY, UNNUMBERED = -1, -2

_OR_IMPORT = "or convert another tool's file with `actionstream import`"
_ROOTS = np.array([JOINTS.index(joint) for joint in ("pelvis", "torso", "neck")])
_COLUMNS = [f"{joint}_{field}" for field in ("x", "y", "z", "confidence") for joint in JOINTS]
_OPTIONAL = ["person", *(f"{joint}_x" for joint in JOINTS)]
_TOP_SCORE = 4  # above any network's score and any sensor's state


class Rows(NamedTuple):
    """N rows of a pose file. Until somebody is seen, `joints` may have an axis too many."""

    lines: Ints  # (N,), from 1
    times: Doubles  # (N,)
    people: Ints  # (N,): a number, NOBODY or UNNUMBERED
    shown: Flags  # (N,): whether the row has a joint
    joints: Floats  # (N, 16, 2 or 3)

    def take(self, which: Ints | Flags | slice) -> "Rows":
        return Rows._make(each[which] for each in self)

    def show_a_limb(self) -> bool:
        seen = np.isfinite(self.joints[:, 4:, 0]).reshape(-1, 4, 3)
        return bool((seen.sum(axis=2) > 1).any())


class Confidence:
    """Scores from 0 to 1, tracking states or percentages, by the look of those seen so far."""

    def __init__(self) -> None:
        self._scores = self._high_scores = 0

    def doubtful(self, scores: Floats | Doubles) -> Flags:
        self._scores += int(np.count_nonzero(scores > 0))
        self._high_scores += int(np.count_nonzero(scores > _TOP_SCORE))
        full_scale = 100 if 10 * self._high_scores > self._scores else 1
        return scores < MIN_CONFIDENCE * full_scale


def joined(blocks: Sequence[Rows]) -> Rows:
    if len(blocks) == 1:
        return blocks[0]
    axes = min(each.joints.shape[2] for each in blocks)
    alike = (each._replace(joints=each.joints[..., :axes]) for each in blocks)
    return Rows._make(map(np.concatenate, zip(*alike, strict=True)))


def is_person_number(numbers: Doubles) -> Flags:
    """Whole, not negative, and small enough that no digit was lost in parsing."""
    return np.asarray((numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers)))


def parse_rows(path: Path) -> Iterator[Rows]:
    """One block or more, none of them empty. A missing joint is NaN on every axis."""
    tables = read_tables(path, ["time"])
    try:
        first = next(tables)
    except MissingColumnError as error:
        raise InputError(f"{error}, {_OR_IMPORT}") from None
    parser = _Parser(first)
    if first.rows:
        yield parser.parse(first)
    yield from (parser.parse(table) for table in tables if table.rows)
    if not parser.has_rows:
        raise InputError(f"{path}: a header but no rows; a pose file needs one for each frame")


class _Parser:
    """What the header leaves open, the first rows that show it settle for the whole file."""

    def __init__(self, table: Table) -> None:
        try:
            self._names, self._places, self._axes = _joint_columns(table.columns)
        except InputError as error:
            raise InputError(f"{table.path}: {error}") from None
        table.warn_of_misspelt(_OPTIONAL, known=self._names)
        self._keys = [name for name in ("time", "person") if name in table.columns]
        self.has_rows = self._has_axes = False
        self._numbered: bool | None = None if "person" in table.columns else False
        self._confidence = Confidence()

    def parse(self, table: Table) -> Rows:
        values = table.numbers([*self._keys, *self._names])
        times = values[:, 0].copy()
        table.check(np.abs(times) < MAX_TIME, "time", "is no time; give every row one, in seconds")
        # Rows run along the last axis, since numpy is slow along short ones.
        cells = np.full((len(_COLUMNS), len(times)), np.nan, np.float32)
        with np.errstate(over="ignore"):
            cells[self._places] = values[:, len(self._keys) :].T
        fields = cells.reshape(4, len(JOINTS), len(times))
        joints = fields[: self._axes_of(table, fields)]
        seen = (np.abs(joints) < MAX_COORDINATE).all(axis=0) & ~self._confidence.doubtful(fields[3])
        np.copyto(joints, np.nan, where=~seen)
        if (zero := np.asarray(~joints.any(axis=0))).any():
            seen &= ~_zero_markers(joints, zero)
            np.copyto(joints, np.nan, where=~seen)

        shown = np.asarray(seen.any(axis=0))
        self.has_rows = True
        numbers = values[:, 1] if "person" in self._keys else np.full(len(times), np.nan)
        people = self._people(table, numbers, shown)
        return Rows(np.array(table.lines), times, people, shown, np.ascontiguousarray(joints.T))

    def _axes_of(self, table: Table, fields: Floats) -> int:
        """z columns left empty beside filled x and y are a 2D tracker's."""
        depths = np.isfinite(fields[2])
        if not self._has_axes and np.isfinite(fields[0]).any():
            self._axes, self._has_axes = 3 if depths.any() else 2, True
        if self._axes == 2 and depths.any():
            row, joint = np.argwhere(depths.T)[0]
            problem = "is the first z, long after the first x; give z throughout, or none"
            raise table.error(row, f"{JOINTS[joint]}_z", problem)
        return self._axes

    def _people(self, table: Table, numbers: Doubles, shown: Flags) -> Ints:
        """Whose each row is. A row without joints needs no person: it may be an empty frame."""
        blank, valid = np.isnan(numbers), is_person_number(numbers)
        if self._numbered is None and (shown.any() or valid.any()):
            self._numbered = not blank.all()
        if self._numbered is False:
            table.check(blank | ~shown, "person", "follows people without a number; number all")
            return np.full(len(numbers), UNNUMBERED)
        problem = "does not say whose joints these are; number people 0, 1, 2 and so on"
        table.check(valid | ~shown, "person", problem)
        return np.where(valid, numbers, NOBODY).astype(np.int64)


@lru_cache(1)  # a dataset's files share their header
def _joint_columns(columns: tuple[str, ...]) -> tuple[list[str], list[int], int]:
    """Their names, their places in `_COLUMNS`, and how many axes they have."""
    names = [name for name in _COLUMNS if name in columns]
    if not names:
        raise InputError(
            "no joint columns; name them like left_wrist_x and left_wrist_y, for any of "
            f"{', '.join(JOINTS)}, {_OR_IMPORT}"
        )
    axes = "xyz" if any(name.endswith("_z") for name in names) else "xy"
    for name in names:
        joint = name.rpartition("_")[0]
        for axis in axes:
            if f"{joint}_{axis}" not in names:
                raise InputError(
                    f"column {name} comes without {joint}_{axis}; give every joint "
                    f"{', '.join(axes)}, or delete all of this joint's columns"
                )
    return names, list(map(_COLUMNS.index, names)), len(axes)


def _zero_markers(joints: Floats, zero: Flags) -> Flags:
    """Which of the joints (2 or 3, 16, N) that are `zero` (16, N) the tracker has lost.

    That is all of them, except the root of a pose that is centred on it. Each row is judged
    alone, so that later frames never change earlier ones.
    """
    rows = np.flatnonzero(zero[_ROOTS].any(axis=0))
    rest = np.where(zero[:, rows], np.nan, joints.take(rows, axis=2))
    low, high = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
    # A picture has no negative pixels, and nobody is tracked so near a camera.
    centred = (low < 0).any(axis=0) if len(joints) == 2 else low[2] < (high - low).max(axis=0) / 2
    rows = rows[centred]
    zero[_ROOTS[zero[_ROOTS][:, rows].argmax(axis=0)], rows] = False
    return zero
