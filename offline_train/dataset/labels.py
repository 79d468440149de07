"""`labels.csv`: when each action happens."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from offline_train.dataset.label_map import LabelMap, mapped
from offline_train.dataset.listing import Entry, rows_by_file
from offline_train.recording import Interval
from stream.core.errors import InputError
from stream.core.skeleton import PARTS, Track
from stream.sources.pose_file import PoseFile
from stream.sources.pose_rows import MAX_TIME, is_person_number
from stream.sources.tables.header import column_name
from stream.sources.tables.table import Table, read_table

_ROUNDING = 0.05  # seconds by which a label typed to one decimal may overshoot its recording
_NO_PART = {"", "na"}  # the second is how R saves an empty cell


@dataclass(frozen=True, slots=True)
class Label:
    """A row of `labels.csv`, which remembers its place until its file has been read."""

    table: Table
    row: int
    person: int | None
    interval: Interval

    def error(self, column: str, problem: str) -> InputError:
        return self.table.error(self.row, column, problem)


def read_labels(path: Path, listing: list[Entry]) -> dict[str, list[Label]] | None:
    """The labels of each listed file; None if there is no such table."""
    if not path.exists():
        return None
    table = read_table(path, ["file", "label", "start", "end"], allow_short_rows=True)
    table.warn_of_misspelt(["parts", "person"])
    starts, ends = table.numbers(["start", "end"]).T
    for column, times in (("start", starts), ("end", ends)):
        table.check(np.abs(times) < MAX_TIME, column, "is no time; give one in seconds")
    table.check(ends > starts, "end", "is not after the start; give the end time, not a duration")
    people = np.full(len(table.rows), np.nan)
    if "person" in table.columns:
        people = table.numbers(["person"])[:, 0]
        right = np.isnan(people) | is_person_number(people)
        table.check(right, "person", "is no person; use the pose file's number for them")

    names, parts = table.text("label", required=True), _parts(table)

    def label(row: int) -> Label:
        interval = Interval(names[row], float(starts[row]), float(ends[row]), parts[row])
        return Label(table, row, None if np.isnan(people[row]) else int(people[row]), interval)

    return {file: list(map(label, rows)) for file, rows in rows_by_file(table, listing).items()}


def check_times(labels: list[Label], first: float, end: float, period: float) -> None:
    """Refuse a label that is outside a recording from `first` up to `end`."""
    slack = max(period / 2, _ROUNDING)
    outside = (
        f"is outside its recording, which runs from {first:.3f} to {end:.3f}; give seconds, as "
        "in a pose file's time column or from a video's start"
    )
    for label in labels:
        if not first - slack <= label.interval.start < end:
            raise label.error("start", outside)
        if not first < label.interval.end <= end + slack:
            raise label.error("end", outside)


def frame_period(poses: PoseFile) -> float:
    """The usual seconds between frames, by which a recording outlasts its last one."""
    return float(np.median(np.diff(poses.times))) if len(poses.times) > 1 else 0.0


def labelled_tracks(poses: PoseFile, labels: list[Label]) -> list[tuple[Track, list[Label]]]:
    """Give each label to its person, once it is known to fit the file."""
    period = frame_period(poses)
    check_times(labels, poses.times[0], poses.times[-1] + period, period)
    # A tracker's unused slots are not people, unless the file shows nobody else.
    tracks = [track for track in poses.tracks if np.isfinite(track.joints).any()] or poses.tracks
    own: dict[int, list[Label]] = {track.person: [] for track in tracks}
    people = ", ".join(map(str, list(own)[:20])) + ", ..." * (len(own) > 20) or "nobody"
    for label in labels:
        if (person := label.person) is None:
            if len(tracks) != 1:
                problem = f"shows {len(tracks)} people ({people}), so the label is ambiguous"
                raise label.error("file", f"{problem}; say whose it is in a person column")
            person = tracks[0].person
        elif person not in own:
            raise label.error("person", f"is not in that file; use one it shows: {people}")
        own[person].append(label)
    return [(track, own[track.person]) for track in tracks]


def mapped_intervals(labels: Iterable[Label], label_map: LabelMap) -> tuple[Interval, ...]:
    """In order of time. A row that was pasted twice counts once."""
    kept = {
        replace(label.interval, label=name)
        for label in labels
        if (name := mapped(label.interval.label, label_map))
    }
    return tuple(sorted(kept, key=lambda each: (each.start, each.end, each.label, each.parts)))


def action_names(labels: dict[str, list[Label]] | None) -> set[str]:
    return {label.interval.label for own in (labels or {}).values() for label in own}


def _parts(table: Table) -> list[tuple[str, ...]]:
    cells, known = table.text("parts"), {}
    for cell in dict.fromkeys(cells):
        parts = {column_name(part) for part in re.split("[+,;]", cell)} - _NO_PART
        if not parts.issubset(PARTS):
            problem = f"has an unknown part; join any of {', '.join(PARTS)} by +"
            raise table.error(cells.index(cell), "parts", problem)
        known[cell] = tuple(part for part in PARTS if part in parts)
    return [known[cell] for cell in cells]
