"""The bundled video detector, on 640x480 pictures and one core."""

from collections.abc import Iterator

import numpy as np

import stream
from benchmarks.speed.baselines import FARNEBACK
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import command, metered, run_over_the_bus
from benchmarks.speed.groups.reading import read
from benchmarks.speed.table import BUS, COMMAND, PYTHON, Comparison, Row, duration, per_frame
from benchmarks.speed.timing import best, each, one_core
from stream.lastdpm.trajectories import Extractor


def trajectories(bench: Bench) -> Iterator[Row]:
    model, flow = stream.load_model("video"), per_frame(bench.farneback())
    stream.Engine(model)  # loads the kernels
    for name, path, _ in bench.videos():
        push = Extractor(model.optics, model.sampling).push
        with one_core():
            spans = each(lambda frame, push=push: push(frame.time, frame.image), read(path))
        yield Comparison("trajectories", name, FARNEBACK, flow).row(PYTHON, per_frame(spans.mean()))


def detection(bench: Bench) -> Iterator[Row]:
    model, flow = stream.load_model("video"), per_frame(bench.farneback())
    for name, path, frames in bench.videos():
        options = "--model", "video", "--json"
        with one_core():
            spans = each(stream.Engine(model).push, read(path))
            run = metered("run", path, *options)
            bus = best(run_over_the_bus, path, *options)
            annotate = best(command, "annotate", path, *options)
        against = Comparison("detection", name, FARNEBACK, flow)
        tail = f"99th percentile {duration(np.percentile(spans, 99)).text}"
        yield against.row(PYTHON, per_frame(spans.mean()), tail)
        yield against.row(COMMAND, per_frame(run.seconds / frames), f"{run.megabytes} MB")
        yield against.row(BUS, per_frame(bus / frames))
        against = Comparison("`annotate`, the detector", name, FARNEBACK, flow)
        yield against.row(COMMAND, per_frame(annotate / frames))
