"""Files into frames and models."""

from collections.abc import Iterator
from pathlib import Path

import stream
from benchmarks.speed.baselines import read_table
from benchmarks.speed.bench import Bench
from benchmarks.speed.inputs import pictures_of
from benchmarks.speed.table import PYTHON, Comparison, Row, duration, speed
from benchmarks.speed.timing import best
from stream import models as bundle
from stream.core.frame import Needs

PICTURES = Needs(poses=False)


def read(path: Path, needs: Needs = PICTURES) -> Iterator[stream.Frame]:
    return iter(stream.open_source(path, needs))


def pose_files(bench: Bench) -> Iterator[Row]:
    for name, path, frames in bench.pose_files():
        bare = speed(frames / best(read_table, path))
        reading = Comparison("reading a pose file", name, "`numpy.loadtxt`", bare)
        yield reading.row(PYTHON, speed(frames / best(read, path, Needs())))


def videos(bench: Bench) -> Iterator[Row]:
    for name, path, frames in bench.videos():
        bare = speed(frames / best(pictures_of, path))
        reading = Comparison("reading a video", name, "bare decoding", bare)
        yield reading.row(PYTHON, speed(frames / best(read, path)))


def models(bench: Bench) -> Iterator[Row]:
    for name in bundle.BUNDLED:
        bare = duration(best(Path(bundle.__file__).with_name(f"{name}.model").read_bytes))
        loading = Comparison("loading a model", f"bundled `{name}`", "reading its bytes", bare)
        yield loading.row(PYTHON, duration(best(stream.load_model, name)))
