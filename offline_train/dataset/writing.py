"""Writing a dataset folder."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from offline_train.recording import Recording
from stream.core.errors import InputError
from stream.sources.pose_file import write_pose_file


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
