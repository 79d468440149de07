"""The dataset folder: `recordings.csv`, `labels.csv` and the pose files that they name."""

import csv
import logging
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Literal
from unicodedata import normalize

import numpy as np

from offline_train.recording import Interval, Recording
from stream.core.errors import InputError
from stream.core.skeleton import PARTS, Track
from stream.sources.pose_file import (
    SUFFIXES,
    PoseFile,
    is_person_number,
    read_pose_file,
    write_pose_file,
)
from stream.sources.table import Table, column_name, read_table

_ROUNDING = 0.05  # seconds by which a label typed to one decimal may overshoot its recording

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Label:
    """A row of `labels.csv`, which remembers its place until its pose file has been read."""

    table: Table
    row: int
    person: int | None
    interval: Interval


def load_dataset(
    folder: str | Path,
    side: Literal["train", "test"],
    *,
    split: str = "split",
    label_map: Mapping[str, str | None] | None = None,
) -> list[Recording]:
    """One recording for each person in each file on one `side` of the column `split`.

    `label_map` renames actions and activities, or drops those that it maps to None. Both tables
    are checked whole, but only that side's pose files are read.
    """
    folder, split, label_map = Path(folder), column_name(split), label_map or {}
    if not (folder / "recordings.csv").is_file():
        raise InputError(f"{folder}: no recordings.csv here; give the folder of a dataset")
    required = ["file"] if split == "split" else ["file", split]
    listing = read_table(folder / "recordings.csv", required, allow_short_rows=True)
    listing.warn_of_misspelt(["subject", "activity", split])
    files = _listed_files(listing)
    rows = _rows_of_side(listing, split, side)
    labels = _read_labels(folder / "labels.csv", files)
    activities, subjects = listing.text("activity"), listing.text("subject")
    actions = {label.interval.label for group in (labels or {}).values() for label in group}
    _warn_of_slips(folder, actions, set(activities) - {""}, label_map)

    recordings = []
    for row in rows:
        path = _pose_path(listing, row, files[row])
        own = labels[files[row]] if labels is not None else []
        activity = label_map.get(activities[row], activities[row]) or None
        if labels is None and not activities[row]:
            raise listing.error(row, "file", "has no label; give it an activity, or add labels.csv")
        if activities[row] and not activity and not own:
            continue
        for track, intervals in _labelled_tracks(read_pose_file(path), own):
            known = None if labels is None else _renamed(intervals, label_map)
            recordings.append(Recording(str(path), track, known, activity, subjects[row] or None))
    if not recordings:
        raise InputError(
            f"{folder}: no {side} recording is left; each shows nobody or is dropped by the label "
            "map, so add recordings or keep a label"
        )
    return recordings


def read_label_map(path: str | Path) -> dict[str, str | None]:
    """Read a table with the columns `from` and `to`. An empty `to` drops the label."""
    table = read_table(Path(path), ["from", "to"], allow_short_rows=True)
    label_map: dict[str, str | None] = {}
    pairs = zip(table.text("from", required=True), table.text("to"), strict=True)
    for row, (old, new) in enumerate(pairs):
        if label_map.setdefault(old, new or None) != (new or None):
            raise table.error(row, "from", "is mapped differently further up; keep one of the rows")
    return label_map


def write_dataset(
    folder: str | Path, train: Sequence[Recording], test: Sequence[Recording] = ()
) -> None:
    """Write a new dataset. Recordings of one side that share a name share a pose file."""
    folder = Path(folder)
    for name in ("recordings.csv", "labels.csv", "poses"):
        if (folder / name).exists():
            raise InputError(f"{folder}: already holds {name}; choose a new folder")
    has_intervals = {recording.intervals is not None for recording in (*train, *test)}
    if len(has_intervals) > 1:
        raise InputError(f"{folder}: only some recordings have intervals; write two datasets")
    try:
        (folder / "poses").mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made ({error.strerror}); check the path") from None

    groups: dict[tuple[str, str], list[Recording]] = {}
    for side, recordings in (("train", train), ("test", test)):
        for recording in recordings:
            groups.setdefault((side, recording.name), []).append(recording)
    listing: list[Sequence[object]] = [("file", "subject", "activity", "split")]
    labels: list[Sequence[object]] = [("file", "label", "start", "end", "parts", "person")]
    for number, ((side, name), people) in enumerate(groups.items()):
        stem = re.sub(r"\W+", "_", Path(name).name.partition(".")[0])
        file = f"poses/{number:04}_{stem}.csv.gz"
        write_pose_file(folder / file, [person.track for person in people])
        listing.append((file, people[0].subject, people[0].activity, side))
        labels += [
            (file, each.label, each.start, each.end, "+".join(each.parts), person.track.person)
            for person in people
            for each in person.intervals or ()
        ]
    if True in has_intervals:
        _write_table(folder / "labels.csv", labels)
    _write_table(folder / "recordings.csv", listing)  # last, so half a dataset never loads


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("x", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _files(table: Table) -> list[str]:
    """The `file` column, spelt so that two names for one path are equal."""

    def canonical(cell: str) -> str:
        path = PureWindowsPath(cell)
        if path.drive and not Path(cell).exists():  # the folder has left the machine it was made on
            tails = ("/".join(path.parts[start:]) for start in range(1, len(path.parts)))
            cell = next((tail for tail in tails if (table.path.parent / tail).exists()), cell)
        return posixpath.normpath(cell.replace("\\", "/"))

    return [canonical(cell) for cell in table.text("file", required=True)]


def _listed_files(listing: Table) -> list[str]:
    first_row: dict[str, int] = {}
    for row, file in enumerate(_files(listing)):
        if (first := first_row.setdefault(file, row)) != row:
            raise listing.error(row, "file", f"is on line {listing.lines[first]} too; list it once")
    return list(first_row)


def _rows_of_side(listing: Table, split: str, side: str) -> list[int]:
    sides = [cell.lower() or "train" for cell in listing.text(split)]
    known = np.array([each in ("train", "test") for each in sides], dtype=bool)
    listing.check(known, split, "is neither train nor test; write one of the two")
    if side not in sides:
        raise InputError(
            f"{listing.path}: no {side} rows; list some files with '{side}' in the column {split}"
        )
    return [row for row, each in enumerate(sides) if each == side]


def _pose_path(listing: Table, row: int, file: str) -> Path:
    path = listing.path.parent / file
    if not file.lower().endswith(SUFFIXES):
        raise listing.error(
            row,
            "file",
            "is not a pose file, and pose models need pose files (.csv or .csv.gz); for a video, "
            "estimate its poses and list that file",
        )
    if not path.is_file():
        path = listing.path.parent / normalize("NFD", file)  # accents as macOS stores them
    if not path.is_file():
        raise listing.error(
            row, "file", f"does not exist; give its path from {listing.path.parent}"
        )
    return path


def _read_labels(path: Path, listed: list[str]) -> dict[str, list[_Label]] | None:
    if not path.exists():
        return None
    table = read_table(path, ["file", "label", "start", "end"], allow_short_rows=True)
    table.warn_of_misspelt(["parts", "person"])
    starts, ends = table.numbers(["start", "end"]).T
    for column, times in (("start", starts), ("end", ends)):
        table.check(np.isfinite(times), column, "is no time; give one in seconds")
    table.check(ends > starts, "end", "is not after the start; give the end time, not a duration")
    people = np.full(len(table.rows), np.nan)
    if "person" in table.columns:
        people = table.numbers(["person"])[:, 0]
        right = np.isnan(people) | is_person_number(people)
        table.check(right, "person", "is no person; use the pose file's number for them")

    labels: dict[str, list[_Label]] = {file: [] for file in listed}
    names = table.text("label", required=True)
    for row, file in enumerate(_files(table)):
        if file not in labels:
            cure = "".join(f", or write '{near}'" for near in get_close_matches(file, listed, 1))
            raise table.error(row, "file", f"is not in recordings.csv; list it there{cure}")
        interval = Interval(names[row], float(starts[row]), float(ends[row]), _parts(table, row))
        person = None if np.isnan(people[row]) else int(people[row])
        labels[file].append(_Label(table, row, person, interval))
    return labels


def _parts(table: Table, row: int) -> tuple[str, ...]:
    cell = table.cell(row, "parts") if "parts" in table.columns else ""
    parts = {column_name(part) for part in re.split("[+,;]", cell)} - {""}
    if not parts.issubset(PARTS):
        raise table.error(row, "parts", f"has an unknown part; join any of {', '.join(PARTS)} by +")
    return tuple(part for part in PARTS if part in parts)


def _labelled_tracks(poses: PoseFile, labels: list[_Label]) -> list[tuple[Track, list[Interval]]]:
    """Give each label to its person, once it is known to fit the file."""
    # A tracker's unused slots are not people, unless the file shows nobody else.
    tracks = [track for track in poses.tracks if np.isfinite(track.joints).any()] or poses.tracks
    intervals: dict[int, list[Interval]] = {track.person: [] for track in tracks}
    people = ", ".join(map(str, intervals)) or "nobody"
    period = float(np.median(np.diff(poses.times))) if len(poses.times) > 1 else 0.0
    first, last, slack = poses.times[0], poses.times[-1] + period, max(period / 2, _ROUNDING)
    outside = (
        f"is outside its recording, which runs from {first:.3f} to {last:.3f}; give seconds on "
        "the clock of the pose file's time column"
    )
    for label in labels:
        table, row, person = label.table, label.row, label.person
        if not first - slack <= label.interval.start < last:
            raise table.error(row, "start", outside)
        if not first < label.interval.end <= last + slack:
            raise table.error(row, "end", outside)
        if person is None:
            if len(tracks) != 1:
                problem = f"shows {len(tracks)} people ({people}), so the label is ambiguous"
                raise table.error(row, "file", f"{problem}; say whose it is in a person column")
            person = tracks[0].person
        elif person not in intervals:
            raise table.error(row, "person", f"is not in that file; use one it shows: {people}")
        intervals[person].append(label.interval)
    return [(track, intervals[track.person]) for track in tracks]


def _renamed(
    intervals: list[Interval], label_map: Mapping[str, str | None]
) -> tuple[Interval, ...]:
    """In order of time. A row that was pasted twice counts once."""
    kept = {
        replace(interval, label=label)
        for interval in intervals
        if (label := label_map.get(interval.label, interval.label))
    }
    return tuple(sorted(kept, key=lambda each: (each.start, each.end, each.label, each.parts)))


def _warn_of_slips(
    folder: Path, actions: set[str], activities: set[str], label_map: Mapping[str, str | None]
) -> None:
    """Only warnings, since label names are opaque and one map may serve several datasets."""
    for names in (actions, activities):
        spellings: dict[str, str] = {}
        for name in sorted(names.difference(label_map)):
            if (other := spellings.setdefault(column_name(name), name)) != name:
                log.warning("%s: '%s' and '%s' count as two labels", folder, other, name)

    present = actions | activities
    unmapped = {column_name(name): name for name in sorted(present.difference(label_map))}
    for name in sorted(set(label_map) - present):
        for near in get_close_matches(column_name(name), unmapped, 1, 0.75):
            log.warning(
                "%s: no label '%s' to map; did you mean '%s'?", folder, name, unmapped[near]
            )
    if label_map and present.isdisjoint(label_map):
        log.warning("%s: the label map matches none of this dataset's labels", folder)
