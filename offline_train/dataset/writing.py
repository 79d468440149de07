"""Writing a dataset folder."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from offline_train.recording import Interval, Recording
from stream.core.errors import InputError
from stream.core.files import put_in_place, staging, writing
from stream.export.tables import Row, inert
from stream.sources.pose_file import write_pose_file

LISTING_HEADER = "file", "subject", "activity", "split"
LABELS_HEADER = "file", "label", "start", "end", "parts", "person"

_CONTENTS = "poses", "videos", "labels.csv", "recordings.csv"  # without the last, none of it loads


def write_dataset(
    folder: str | Path, train: Sequence[Recording], test: Sequence[Recording] = ()
) -> None:
    """Write a new dataset. Recordings of one side that share a name share a pose file."""
    folder = Path(folder)
    if len({recording.intervals is None for recording in (*train, *test)}) > 1:
        raise InputError(f"{folder}: only some recordings have intervals; write two datasets")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with new_dataset(folder) as draft:
        add_recordings(draft, train, test)


@contextmanager
def new_dataset(folder: Path) -> Iterator[Path]:
    """An empty folder to fill. All of it becomes the dataset `folder`, unless the block fails."""
    for name in _CONTENTS:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder}: already holds {name}; choose a new folder")
    exists = folder.is_dir()  # then it must stay: it could be a mount, or somebody's working folder
    with staging(folder if exists else folder.parent) as draft, writing(folder):
        yield draft
        if exists:
            for name in _CONTENTS:
                if (draft / name).exists():
                    put_in_place(draft / name, folder / name, overwrite=False)
        else:
            put_in_place(draft, folder, overwrite=False)


def add_recordings(folder: Path, train: Sequence[Recording], test: Sequence[Recording]) -> None:
    """Begin the pose files and the tables of a `new_dataset`."""
    (folder / "poses").mkdir()
    groups: dict[tuple[str, str], list[Recording]] = {}
    for side, recordings in (("train", train), ("test", test)):
        for recording in recordings:
            groups.setdefault((side, recording.name), []).append(recording)
    listing: list[Row] = []
    labels: list[Row] = []
    for number, ((side, name), people) in enumerate(groups.items()):
        stem = re.sub(r"\W+", "_", Path(name).name.partition(".")[0])[:50]
        file = f"poses/{number:04}_{stem}.csv.gz"
        write_pose_file(folder / file, [person.track for person in people])
        listing.append((file, people[0].subject, people[0].activity, side))
        labels += [
            label_row(file, each, person.track.person)
            for person in people
            for each in person.intervals or ()
        ]
    if any(recording.intervals is not None for recording in (*train, *test)):
        append_rows(folder / "labels.csv", LABELS_HEADER, labels)
    append_rows(folder / "recordings.csv", LISTING_HEADER, listing)


def label_row(file: str, interval: Interval, person: int | None) -> Row:
    return file, interval.label, interval.start, interval.end, "+".join(interval.parts), person


def append_rows(path: Path, header: Row, rows: Iterable[Row]) -> None:
    """Add to a table that has this `header`, or begin one. No cell is a spreadsheet's formula."""
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if not file.tell():
            writer.writerow(header)
        writer.writerows(map(inert, row) for row in rows)
