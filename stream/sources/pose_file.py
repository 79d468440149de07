"""Pose files: one row for each person in each frame."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from stream.core.arrays import Doubles, Floats
from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.core.skeleton import JOINTS, Skeleton, Track
from stream.sources.pose_order import frame_times, read_rows, time_error
from stream.sources.pose_rows import NOBODY, Rows, joined
from stream.sources.tables.table import read_sample
from stream.sources.tables.text import is_packed

SUFFIXES = (".csv", ".csv.gz")
MAX_ROWS = 5_000_000  # held at once
LONG = 4_000_000  # bytes on disk, from which a file is played while it is being read

_LATENESS = 0.25  # seconds by which a long file's row may trail those above it
_MOST_HELD = 100_000  # rows that wait for such a straggler
_WRITTEN = 2048  # rows at a time


@dataclass(frozen=True, slots=True, eq=False)
class PoseFile:
    """The rising `times` of all frames, and one track for each person, in order of number."""

    times: Doubles
    tracks: tuple[Track, ...]

    def frames(self) -> Iterator[Frame]:
        """Every frame in turn, with the people who have at least one joint in it."""
        moments, people = [self.times[:0]], []
        for track in self.tracks:
            shown = np.isfinite(track.joints).any(axis=(1, 2))
            moments.append(track.times[shown])
            people += [Skeleton.many(track.joints[shown], repeat(track.person))] * len(moments[-1])
        times = np.concatenate(moments)
        order = np.argsort(times, kind="stable")
        skeletons = (next(people[row]) for row in order)
        return _frames(np.union1d(self.times, times), times[order], skeletons)


def read_pose_file(path: str | Path) -> PoseFile:
    """Read a `.csv` or `.csv.gz` pose file. A missing joint is NaN on every axis."""
    return _collected(Path(path), read_rows(Path(path)))


def open_pose_file(path: Path) -> Callable[[], Iterator[Frame]]:
    """A function that plays the file from its start. A long one in order of time is never held."""
    blocks = read_rows(path)
    first = next(blocks)
    begun = [chain([first], blocks)]
    if path.stat().st_size < LONG or not (_is_by_time(first.times) and _looks_by_time(path)):
        return _collected(path, begun.pop()).frames
    return lambda: _played(path, begun.pop() if begun else read_rows(path))


def write_pose_file(path: str | Path, tracks: Sequence[Track]) -> None:
    """Write tracks without loss, compressed if the name ends in `.gz`."""
    path = Path(path)
    dimensions = {track.joints.shape[2] for track in tracks}
    if len(dimensions) != 1 or len({track.person for track in tracks}) != len(tracks):
        raise InputError(f"{path}: needs tracks that are all 2D or all 3D, one for each person")
    axes = "xyz"[: dimensions.pop()]
    header = ["time", "person", *(f"{joint}_{axis}" for joint in JOINTS for axis in axes)]
    times = np.concatenate([track.times for track in tracks])
    people = np.concatenate([np.full(len(track.times), track.person) for track in tracks])
    joints = np.concatenate([track.joints for track in tracks], dtype=np.float32)
    order = np.lexsort((people, times))
    with (
        path.open("wb") as file,
        # Digits pack hardly better at the usual level, which takes five times as long.
        gzip.GzipFile("", "wb", 1, file, 0) if is_packed(path) else nullcontext(file) as out,
    ):
        out.write(",".join(header).encode() + b"\n")
        for start in range(0, len(order), _WRITTEN):
            rows = order[start : start + _WRITTEN]
            out.write(_written(times[rows].tolist(), people[rows].tolist(), joints[rows]))


def _collected(path: Path, blocks: Iterable[Rows]) -> PoseFile:
    held, count = [], 0
    for rows in blocks:
        held.append(rows)
        if (count := count + len(rows.times)) > MAX_ROWS:
            raise InputError(
                f"{path}: over the limit of {MAX_ROWS:,} rows for a file that is read whole; split "
                "it, or sort it by time and use `run`"
            )
    _, times, people, _, joints = joined(held)
    held.clear()
    order = np.argsort(people, kind="stable")
    tracks = (
        Track(times[own], joints[own], int(people[own[0]]))
        for own in np.split(order, np.flatnonzero(np.diff(people[order])) + 1)
    )
    return PoseFile(frame_times(path, times), tuple(t for t in tracks if t.person != NOBODY))


def _is_by_time(times: Doubles) -> bool:
    return bool((times >= np.maximum.accumulate(times) - _LATENESS).all())


def _looks_by_time(path: Path) -> bool:
    """A file may have one person after another."""
    try:
        return _is_by_time(read_sample(path, ["time"]).numbers(["time"])[:, 0])
    except InputError:
        return False


def _played(path: Path, blocks: Iterable[Rows]) -> Iterator[Frame]:
    held, played = list[Rows](), -np.inf
    for rows in blocks:
        for late in np.flatnonzero(rows.times <= played):
            problem = (
                f"comes after rows of {played:.15g}, and so long a file is played while it is "
                "read; sort the rows by time, as `actionstream import` does"
            )
            raise time_error(path, rows.lines[late], rows.times[late], problem)
        rows = joined([*held, rows])
        order = np.lexsort((rows.people, rows.times))
        times = rows.times[order]
        due = times.searchsorted(max(times[-1] - _LATENESS, times[-_MOST_HELD:][0]))
        held, played = [rows.take(order[due:])], times[due - 1] if due else played
        yield from _frames_of(path, rows.take(order[:due]))
    yield from _frames_of(path, held[0])


def _frames_of(path: Path, rows: Rows) -> Iterator[Frame]:
    """The frames of sorted rows."""
    seen = rows if rows.shown.all() else rows.take(rows.shown)
    skeletons = Skeleton.many(seen.joints, seen.people.tolist())
    return _frames(frame_times(path, rows.times), seen.times, skeletons)


def _frames(times: Doubles, sightings: Doubles, skeletons: Iterator[Skeleton]) -> Iterator[Frame]:
    """A frame at each of `times`, from the `skeletons` that were seen at the sorted `sightings`."""
    counts = np.diff(sightings.searchsorted(times, "right"), prepend=0).tolist()
    return map(Frame, times.tolist(), map(tuple, map(islice, repeat(skeletons), counts)))


def _written(times: list[float], people: list[int], joints: Floats) -> bytes:
    """Nine digits always give a float32 back. Rounding it first drops those that it can spare."""
    exact = np.where(np.isfinite(joints), joints, np.nan).reshape(len(joints), -1)
    short = values = exact.astype(np.float64)
    with np.errstate(all="ignore"):
        unit = 10.0 ** -np.floor(np.log10(np.abs(values)))
        for scale in (unit * 1e7, unit * 1e6, unit * 1e5):
            rounded = np.rint(values * scale) / scale
            short = np.where((rounded.astype(np.float32) == exact) & (scale >= 1), rounded, short)
    line = b"%r,%d" + b",%.9g" * exact.shape[1] + b"\n"
    rows = zip(times, people, short.tolist(), strict=True)
    return b"".join([line % (time, who, *pose) for time, who, pose in rows]).replace(b"nan", b"")
