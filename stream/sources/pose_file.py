"""Pose files: one row for each person in each frame."""

import gzip
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.core.skeleton import JOINTS, Skeleton, Track
from stream.sources.table import MissingColumnError, Table, read_table

SUFFIXES = (".csv", ".csv.gz")
MAX_PEOPLE = 10_000  # in a whole file: trackers give a new number to whoever comes back
MAX_UNNUMBERED = 100  # at one time

# Drops a network's guesses and Kinect's state 0 (not tracked), and keeps its 1 (inferred).
MIN_CONFIDENCE = 0.2

_OR_IMPORT = "or convert another tool's file with `actionstream import`"
_NOBODY = -1
_ROOTS = np.array([JOINTS.index(joint) for joint in ("pelvis", "torso", "neck")])
_COLUMNS = [f"{joint}_{field}" for joint in JOINTS for field in ("x", "y", "z", "confidence")]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class PoseFile:
    """The rising `times` of all frames, and one track for each person, in order of number."""

    times: NDArray[np.float64]
    tracks: tuple[Track, ...]

    def frames(self) -> Iterator[Frame]:
        """Every frame in turn, with the people who have at least one joint in it."""
        ticks = ((time, None) for time in self.times.tolist())
        entries = merge(ticks, *map(_sightings, self.tracks), key=itemgetter(0))
        for time, group in groupby(entries, key=itemgetter(0)):
            yield Frame(time, tuple(skeleton for _, skeleton in group if skeleton))


def read_pose_file(path: str | Path) -> PoseFile:
    """Read a `.csv` or `.csv.gz` pose file. A missing joint is NaN on every axis."""
    try:
        table = read_table(Path(path), ["time"])
    except MissingColumnError as error:
        raise InputError(f"{error}, {_OR_IMPORT}") from None
    names = _numeric_columns(table)
    if not table.rows:
        raise InputError(f"{path}: a header but no rows; a pose file needs one for each frame")
    values = dict(zip(names, table.numbers(names).T, strict=True))
    times = values["time"]
    table.check(np.isfinite(times), "time", "is no time; give every row one, in seconds")
    joints = _joints(values)
    people = _people(table, values.get("person"), times, joints)

    tracks = []
    by_person = np.argsort(people, kind="stable")
    for rows in np.split(by_person, np.flatnonzero(np.diff(people[by_person])) + 1):
        if (person := int(people[rows[0]])) != _NOBODY:
            _check_rising(table, rows, times[rows])
            tracks.append(Track(times[rows], joints[rows], person))

    frame_times = np.unique(times)
    if len(frame_times) >= 10 and (period := np.median(np.diff(frame_times))) >= 1:
        raise InputError(
            f"{path}, column time: frames are {period:g} apart, so these look like frame numbers "
            "or milliseconds; convert them to seconds"
        )
    if np.isnan(joints).all():
        log.warning("%s: shows nobody; every joint is empty, zero or of low confidence", path)
    elif (np.isfinite(joints[:, 4:, 0]).reshape(-1, 3).sum(axis=1) < 2).all():
        log.warning("%s: shows no limb; an action needs two joints of one arm or leg", path)
    return PoseFile(frame_times, tuple(tracks))


def write_pose_file(path: str | Path, tracks: Sequence[Track]) -> None:
    """Write tracks without loss, compressed if the name ends in `.gz`."""
    path = Path(path)
    dimensions = {track.joints.shape[2] for track in tracks}
    if len(dimensions) != 1 or len({track.person for track in tracks}) != len(tracks):
        raise InputError(f"{path}: needs tracks that are all 2D or all 3D, one for each person")
    axes = "xyz"[: dimensions.pop()]
    header = ["time", "person", *(f"{joint}_{axis}" for joint in JOINTS for axis in axes)]
    rows = sorted(
        (time, track.person, ",".join(np.where(np.isfinite(pose), pose.astype(str), "").flat))
        for track in tracks
        for time, pose in zip(track.times.tolist(), track.joints, strict=True)
    )
    data = "".join(",".join(map(str, row)) + "\n" for row in [header, *rows]).encode()
    try:
        path.write_bytes(gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); check the path") from None


def _sightings(track: Track) -> Iterator[tuple[float, Skeleton | None]]:
    for row in np.flatnonzero(np.isfinite(track.joints).any(axis=(1, 2))):
        yield float(track.times[row]), Skeleton(track.joints[row], track.person)


def _numeric_columns(table: Table) -> list[str]:
    names = [name for name in _COLUMNS if name in table.columns]
    if not names:
        raise InputError(
            f"{table.path}: no joint columns; name them like left_wrist_x and left_wrist_y, for "
            f"any of {', '.join(JOINTS)}, {_OR_IMPORT}"
        )
    axes = "xyz" if any(name.endswith("_z") for name in names) else "xy"
    for name in names:
        joint = name.rpartition("_")[0]
        for axis in axes:
            if f"{joint}_{axis}" not in names:
                raise InputError(
                    f"{table.path}: column {name} comes without {joint}_{axis}; give every joint "
                    f"{', '.join(axes)}, or delete all of this joint's columns"
                )
    table.warn_of_misspelt(["person", *(f"{joint}_x" for joint in JOINTS)], known=names)
    return [name for name in ("time", "person") if name in table.columns] + names


def _joints(values: dict[str, NDArray[np.float64]]) -> NDArray[np.float32]:
    cells = np.full((len(values["time"]), len(_COLUMNS)), np.nan, dtype=np.float32)
    with np.errstate(over="ignore"):  # some trackers mark a lost joint with a huge number
        for index, name in enumerate(_COLUMNS):
            if name in values:
                cells[:, index] = values[name]
    fields = cells.reshape(len(cells), len(JOINTS), 4)
    has_z = np.isfinite(fields[..., 2]).any() or (
        any(name.endswith("_z") for name in values) and np.isnan(cells).all()
    )  # z columns left empty beside filled x and y are a 2D tracker's
    joints, confidence = fields[..., : 3 if has_z else 2], fields[..., 3]
    full_scale = 100 if 2 * (confidence > 10).sum() > (confidence > 0).sum() else 1  # percentages
    joints[~np.isfinite(joints).all(axis=2) | (confidence < MIN_CONFIDENCE * full_scale)] = np.nan
    joints[_zero_markers(joints)] = np.nan
    return joints


def _zero_markers(joints: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which joints (T, 16) are at the origin because the tracker lost them.

    That is all of those at the origin, except the root of a pose that is centred on it. Each row
    is judged alone, so that later frames never change earlier ones.
    """
    zero = np.asarray((joints == 0).all(axis=2))
    rows = np.flatnonzero(zero[:, _ROOTS].any(axis=1))
    rest = np.where(zero[rows, :, None], np.nan, joints[rows])
    low, high = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
    if joints.shape[2] == 2:
        centred = (low < 0).any(axis=1)  # a picture has no negative pixels
    else:
        centred = low[:, 2] < (high - low).max(axis=1) / 2  # nobody is tracked so near a camera
    rows = rows[centred]
    zero[rows, _ROOTS[zero[rows][:, _ROOTS].argmax(axis=1)]] = False
    return zero


def _people(
    table: Table,
    numbers: NDArray[np.float64] | None,
    times: NDArray[np.float64],
    joints: NDArray[np.float32],
) -> NDArray[np.int64]:
    """Whose each row is. A row without joints needs no person: it may be an empty frame."""
    if numbers is None or np.isnan(numbers).all():
        if (np.diff(times) != 0).all():
            return np.zeros(len(joints), dtype=np.int64)
        return _tracked(table, times, joints)
    valid = is_person_number(numbers)
    table.check(
        valid | np.isnan(joints).all(axis=(1, 2)),
        "person",
        "does not say whose joints these are; number people 0, 1, 2 and so on",
    )
    _check_count(table, len(np.unique(numbers[valid])))
    return np.where(valid, numbers, _NOBODY).astype(np.int64)


def _tracked(
    table: Table, times: NDArray[np.float64], joints: NDArray[np.float32]
) -> NDArray[np.int64]:
    """Whose each row is, where rows share a time and nothing else tells people apart."""
    from stream.sources.tracker import Tracker, coincide

    starts = np.flatnonzero(np.diff(times, prepend=np.nan) != 0)
    _check_rising(table, starts, times[starts])
    people, tracker = np.full(len(times), _NOBODY), Tracker()
    shown = np.flatnonzero(np.isfinite(joints).any(axis=(1, 2)))
    # Rows of one time that mostly show one body are a clock that is too coarse, and not a crowd.
    pairs = np.column_stack((shown[:-1], shown[1:]))[np.diff(times[shown]) == 0]
    twins = pairs[coincide(joints[pairs[:, 0]], joints[pairs[:, 1]])]
    if 2 * len(twins) > len(pairs):
        _check_rising(table, twins[0], times[twins[0]])

    for rows in filter(len, np.split(shown, np.searchsorted(shown, starts[1:]))):
        if len(rows) > MAX_UNNUMBERED:
            problem = (
                f"is on {len(rows):,} rows, over the limit of {MAX_UNNUMBERED} people at once "
                "without numbers; give each frame its own time, or add a person column"
            )
            raise table.error(rows[0], "time", problem)
        people[rows] = tracker.update(times[rows[0]], list(joints[rows]))
        _check_count(table, people[rows].max() + 1)
    return people


def _check_count(table: Table, count: int) -> None:
    if count > MAX_PEOPLE:
        raise InputError(
            f"{table.path}, column person: {count:,} people, over the limit of {MAX_PEOPLE:,}; "
            "keep each person's number from frame to frame, or split the file"
        )


def is_person_number(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whole, not negative, and small enough that no digit was lost in parsing."""
    return np.asarray((numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers)))


def _check_rising(table: Table, rows: NDArray[np.intp], times: NDArray[np.float64]) -> None:
    if (stalls := np.flatnonzero(np.diff(times) <= 0)).size == 0:
        return
    step = stalls[0]
    before, row = rows[step : step + 2]
    if times[step + 1] == times[step]:
        problem = (
            f"repeats the time on line {table.lines[before]} for the same person; delete one row, "
            "write times with more digits, or tell people apart in a person column"
        )
    else:
        problem = (
            f"runs backwards from {table.cell(before, 'time')} on line {table.lines[before]}; "
            "sort the rows by time, and keep one recording in a file"
        )
    raise table.error(row, "time", problem)
