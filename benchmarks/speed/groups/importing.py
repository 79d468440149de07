"""Other tools' files into pose files, beside merely parsing them and writing as many numbers."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.speed.bench import SHORT, Bench
from benchmarks.speed.commands import command
from benchmarks.speed.inputs import RATE, performance
from benchmarks.speed.table import COMMAND, PYTHON, Comparison, Row, duration
from benchmarks.speed.timing import best
from offline_train.importing import Hints, import_files

_SECONDS = SHORT, 200
# Our nearest joint to each of theirs.
_BODY_25 = [0, 1, 7, 8, 9, 4, 5, 6, 3, 13, 14, 15, 10, 11, 12, 0, 0, 0, 0, 12, 12, 12, 15, 15, 15]
_KINECT = [3, 2, 1, 0, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15, 1, 6, 6, 9, 9]
_TICKS, _TRACKED = 10_000_000, 2
_COLUMNS = 50  # of a pose file in 3D


def openpose(bench: Bench) -> Iterator[Row]:
    def parse(folder: Path) -> np.ndarray:
        frames = [json.loads(file.read_bytes()) for file in sorted(folder.iterdir())]
        return np.array([frame["people"][0]["pose_keypoints_2d"] for frame in frames])

    for seconds in map(bench.scaled, _SECONDS):
        (folder := bench.new()).mkdir()
        for number, pose in enumerate(performance(seconds).joints[:, _BODY_25].astype(float)):
            points = np.c_[320 + 200 * pose[:, :2], np.full(len(pose), 0.9)].round(3)
            frame = {"people": [{"pose_keypoints_2d": points.ravel().tolist()}]}
            (folder / f"take_{number:012}_keypoints.json").write_text(json.dumps(frame))
        yield from _compare(bench, f"OpenPose, {seconds} s", folder, "`json.loads`", parse, RATE)


def kinect(bench: Bench) -> Iterator[Row]:
    def parse(file: Path) -> np.ndarray:
        return np.loadtxt(file, delimiter=",")

    for seconds in map(bench.scaled, _SECONDS):
        track, file = performance(seconds), bench.new(".csv")
        joints = np.insert(track.joints[:, _KINECT] * (-1, -1, 1), 3, _TRACKED, axis=2)
        rows = np.c_[track.times * _TICKS, joints.reshape(len(joints), -1)]
        np.savetxt(file, rows, ["%d", *["%.6f", "%.6f", "%.6f", "%d"] * len(_KINECT)], ",")
        yield from _compare(bench, f"Kinect v2, {seconds} s", file, "`numpy.loadtxt`", parse, None)


def _compare(
    bench: Bench,
    name: str,
    source: Path,
    parser: str,
    parse: Callable[[Path], np.ndarray],
    fps: int | None,
) -> Iterator[Row]:
    options = ("--fps", str(fps)) if fps else ()
    bare = best(lambda: np.savetxt(bench.new(".csv"), parse(source)[:, :_COLUMNS], "%.7g", ","))
    against = Comparison("import", name, f"{parser} and `numpy.savetxt`", duration(bare))
    called = best(lambda: import_files([source], bench.new(".csv"), Hints(fps=fps)))
    yield against.row(PYTHON, duration(called))
    typed = best(lambda: command("import", source, "-o", bench.new(".csv"), *options))
    yield against.row(COMMAND, duration(typed))
