"""Writing what was imported: all of it or nothing, and over nothing."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from offline_train.dataset.writing import (
    LABELS_HEADER,
    LISTING_HEADER,
    add_recordings,
    append_rows,
    label_row,
    new_dataset,
)
from offline_train.importing.finding import Take
from offline_train.importing.sheets import Sheet, Span
from offline_train.importing.sightings import with_empty_frames
from offline_train.recording import Interval, Recording
from stream.core.errors import InputError
from stream.core.files import check_writable, put_in_place, staging, writing
from stream.export.tables import Row
from stream.sources.pose_file import PoseFile, write_pose_file


class Imported(NamedTuple):
    """Without `poses`, the take is a video. Without `spans`, only its activity is known."""

    take: Take
    poses: PoseFile | None
    spans: list[Span] | None


def check_new(output: Path, *, is_folder: bool) -> None:
    if not output.absolute().parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist; make it first")
    is_within = is_folder and output.is_dir()
    check_writable(output if is_within else output.parent)
    if any(output.iterdir()) if is_within else os.path.lexists(output):
        raise InputError(f"{output}: exists already, and is left as it is; choose a new name")


def save_poses(output: Path, poses: PoseFile) -> str:
    tracks = with_empty_frames(poses)
    with _drafting(output) as draft:
        write_pose_file(draft, tracks)
    people = _count(len(poses.tracks), "person", "people")
    frames, seconds = _count(len(poses.times), "frame"), poses.times[-1] - poses.times[0]
    return f"{frames} over {seconds:.1f} s, {people} in {tracks[0].joints.shape[2]}D"


def save_labels(output: Path, sheets: Sequence[tuple[Sheet, list[Span]]]) -> str:
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output}: intervals are not compressed; end the name in .csv")
    rows = [row for sheet, spans in sheets for row in _label_rows(sheet.file_name(), spans)]
    with _drafting(output) as draft:
        append_rows(draft, LABELS_HEADER, rows)
    return _count(len(rows), "interval")


def save_dataset(output: Path, imported: Sequence[Imported]) -> str:
    with new_dataset(output) as draft:
        _write(draft, imported)
    labels = {span.label for each in imported for span in each.spans or ()}
    labels |= {each.take.activity for each in imported if each.take.activity}
    n_test = sum(each.take.side == "test" for each in imported)
    return (
        f"{_count(len(imported), 'recording')} ({n_test} to test), {_count(len(labels), 'label')}"
    )


def _write(folder: Path, imported: Sequence[Imported]) -> None:
    sides: dict[str, list[Recording]] = {"train": [], "test": []}
    videos = []
    for number, (take, poses, spans) in enumerate(imported):
        name = re.sub(r"\W+", "_", take.name)[:50]
        activity = _text(take.activity) if take.activity else None
        if poses is None:
            file = f"videos/{number:04}_{name}{take.files[0].suffix}"
            videos.append((file, take, activity, spans))
            continue
        for track in with_empty_frames(poses):
            own = spans and [span for span in spans if span.person in (None, track.person)]
            intervals = None if own is None else tuple(map(_interval, own))
            recording = Recording(f"{number}/{name}", track, intervals, activity, take.subject)
            sides[take.side].append(recording)
    if any(sides.values()):
        add_recordings(folder, sides["train"], sides["test"])
    for file, take, activity, spans in videos:
        (folder / "videos").mkdir(exist_ok=True)
        shutil.copyfile(take.files[0], folder / file)
        append_rows(folder / "recordings.csv", LISTING_HEADER, [(file, None, activity, take.side)])
        if spans is not None:
            append_rows(folder / "labels.csv", LABELS_HEADER, _label_rows(file, spans))


@contextmanager
def _drafting(output: Path) -> Iterator[Path]:
    with staging(output.parent) as drafts, writing(output):
        yield drafts / output.name
        put_in_place(drafts / output.name, output, overwrite=False)


def _interval(span: Span) -> Interval:
    return Interval(_text(span.label), round(span.start, 6), round(span.end, 6), span.parts)


def _label_rows(file: str, spans: Iterable[Span]) -> list[Row]:
    return [label_row(_text(file), _interval(span), span.person) for span in spans]


def _text(name: str) -> str:
    """On one line, and fit for UTF-8."""
    line = normalize("NFC", " ".join(name.split()))
    return line.encode(errors="replace").decode()


def _count(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"
