"""Writing a dataset folder."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from offline_train.recording import Interval, Recording
from stream.core.errors import InputError
from stream.export.tables import Row, inert
from stream.sources.pose_file import write_pose_file

LISTING = "file", "subject", "activity", "split"
LABELS = "file", "label", "start", "end", "parts", "person"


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
    listing: list[Row] = []
    labels: list[Row] = []
    for number, ((side, name), people) in enumerate(groups.items()):
        stem = re.sub(r"\W+", "_", Path(name).name.partition(".")[0])
        file = f"poses/{number:04}_{stem}.csv.gz"
        write_pose_file(folder / file, [person.track for person in people])
        listing.append((file, people[0].subject, people[0].activity, side))
        labels += [
            label_row(file, each, person.track.person)
            for person in people
            for each in person.intervals or ()
        ]
    if True in has_intervals:
        append_rows(folder / "labels.csv", LABELS, labels)
    append_rows(folder / "recordings.csv", LISTING, listing)  # last, so half a dataset never loads


def label_row(file: str, interval: Interval, person: int | None) -> Row:
    return file, interval.label, interval.start, interval.end, "+".join(interval.parts), person


def append_rows(path: Path, header: Row, rows: Iterable[Row]) -> None:
    """Add to a table that has this `header`, or begin one. No cell is a spreadsheet's formula."""
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if not file.tell():
            writer.writerow(header)
        writer.writerows(map(inert, row) for row in rows)
