"""From a 640x480 picture to the bundled pose model's events, on one core."""

from collections.abc import Iterator

import numpy as np

import stream
from benchmarks.speed.baselines import pose_network
from benchmarks.speed.bench import FILM, Bench, Sample
from benchmarks.speed.commands import command, run_over_the_bus
from benchmarks.speed.inputs import RATE, pictures_of
from benchmarks.speed.table import BUS, COMMAND, PYTHON, Comparison, Row, duration, per_frame
from benchmarks.speed.timing import best, each, one_core
from stream.sources.cameras.shot import Shot
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch

CROWDS = 1, 2, 4
NETWORK = "the bare pose network, once a person"

_SETTLING = RATE // 2  # frames in which the networks are loaded and everyone is found


def mannequins(bench: Bench) -> Iterator[Row]:
    bench.require("camera")
    for people in CROWDS:
        yield _in_python(bench.mannequins(people), people)


def real_people(bench: Bench) -> Iterator[Row]:
    """One at a time, who come and go, with cuts between the clips."""
    bench.require("camera")
    sample = bench.footage("kth_sample", FILM)
    yield (row := _in_python(sample, 1))
    with one_core():
        run, bus = best(command, "run", sample.path), best(run_over_the_bus, sample.path)
    yield row.against.row(COMMAND, per_frame(run / sample.frames))
    yield row.against.row(BUS, per_frame(bus / sample.frames))


def _in_python(sample: Sample, people: int) -> Row:
    sight, engine = Sight(Stopwatch(), mirrored=False), stream.Engine(stream.load_model("pose"))
    found = []

    def see(shot: Shot) -> None:
        engine.push(frame := sight.frame(shot, engine.needs))
        found.append(len(frame.skeletons))

    shots = (Shot(image, time=n / RATE) for n, image in enumerate(pictures_of(sample.path)))
    with one_core():
        spans, bare = each(see, shots)[_SETTLING:], people * pose_network()
    tail = duration(np.percentile(spans, 99)).text
    note = f"99th percentile {tail}, {np.mean(found[_SETTLING:]):.1f} people found"
    against = Comparison("webcam path", sample.name, NETWORK, per_frame(bare))
    return against.row(PYTHON, per_frame(spans.mean()), note)
