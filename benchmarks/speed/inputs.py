"""Generated inputs, from seeds that no test or setting was tuned to, and parts of datasets."""

import csv
import math
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, cycle, islice, product
from pathlib import Path

import cv2
import numpy as np

import stream
from benchmarks.stand_ins.mannequins import HEIGHT, WIDTH, placed, render
from benchmarks.streams import join
from offline_train import Interval, Recording
from offline_train.synthetic import synthetic_recordings
from stream.core.arrays import Bytes
from stream.core.skeleton import Track
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import PoseFile

RATE = 30  # frames a second
SEED = 7100

_SHOT = 4 * RATE  # frames
_PERFORMER_SECONDS = 24  # the least that one performer's routines last
_MOVES = "wave", "punch", "throw", "kick", "clap"
_LIMBS = [*combinations(stream.PARTS, 1), *combinations(stream.PARTS, 2)]
_TAKES, _TAKE_SECONDS = 4, 2.5  # in one recording of gestures


def performance(seconds: float) -> Track:
    """One performer after another."""
    performers = range(SEED, SEED + math.ceil(seconds / _PERFORMER_SECONDS))
    frames = round(seconds * RATE)
    joints = join(synthetic_recordings(performers))[0].track.joints[:frames]
    return Track(np.arange(frames) / RATE, joints)


def crowd(people: int, seconds: float) -> list[Track]:
    """Everyone is at another point of one performance."""
    track, frames = performance(seconds + people), round(seconds * RATE)
    return [
        Track(track.times[:frames], track.joints[person * RATE :][:frames], person)
        for person in range(people)
    ]


def frames_of(*tracks: Track) -> list[stream.Frame]:
    return list(PoseFile(tracks[0].times, tracks).frames())


def gestures(classes: int, recordings: int) -> list[Recording]:
    """Each class is one move by one or two limbs, and they take turns."""
    kinds = [(move, limbs) for limbs, move in product(_LIMBS, _MOVES)][:classes]
    turns, made = cycle(kinds), []
    for number in range(recordings):
        starts = 0.5 + _TAKE_SECONDS * np.arange(_TAKES)
        cues = [Cue(*next(turns), start, start + 1.5) for start in starts.tolist()]
        takes = [Interval("_".join((c.label, *c.parts)), c.start, c.end, c.parts) for c in cues]
        made.append(Recording(str(number), perform(cues, seed=SEED + number), tuple(takes)))
    return made


def mannequins(people: int, seconds: float) -> Iterator[tuple[Bytes, np.ndarray]]:
    """Pictures and depths of people who perform side by side."""
    places = np.arange(people) - (people - 1) / 2
    for poses in zip(*(track.joints for track in crowd(people, seconds)), strict=True):
        yield render([placed(pose, x, 3.2) for pose, x in zip(poses, places, strict=True)])


def pictures_of(*videos: Path) -> Iterator[Bytes]:
    """Bare decoding by OpenCV."""
    for video in videos:
        capture = cv2.VideoCapture(str(video))
        while (picture := capture.read()[1]) is not None:
            yield picture


def write_video(path: Path, pictures: Iterable[Bytes]) -> None:
    """At a webcam's size and rate."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, (WIDTH, HEIGHT))
    for picture in pictures:
        writer.write(cv2.resize(picture, (WIDTH, HEIGHT)))
    writer.release()


def montage(videos: list[Path], frames: int) -> Iterator[Bytes]:
    """The first seconds of videos from all over the list. Cuts are few, since they save work."""
    spread = videos[:: max(len(videos) * _SHOT // frames, 1)]
    return islice(chain.from_iterable(islice(pictures_of(v), _SHOT) for v in cycle(spread)), frames)


def excerpt(dataset: Path, folder: Path, *, classes: int, each: int) -> Path:
    """A new dataset, with `each` recordings a side of the first few activities."""
    groups = defaultdict(list)
    for row in _read(dataset / "recordings.csv"):
        groups[row["activity"], row["split"]].append(row["file"])
    chosen = sorted({activity for activity, _ in groups})[:classes]
    files = {file for key, group in groups.items() if key[0] in chosen for file in group[:each]}
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(dataset / file, folder / file)
    for table in dataset.glob("*.csv"):
        rows = [row for row in _read(table) if row["file"] in files]
        with (folder / table.name).open("w", newline="") as out:
            csv.writer(out).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return folder


def _read(table: Path) -> list[dict[str, str]]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))
