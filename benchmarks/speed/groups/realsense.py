"""RealSense recordings of a mannequin, which the SDK's software device makes."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import stream
from benchmarks.speed.baselines import pose_network
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import command
from benchmarks.speed.groups.reading import read
from benchmarks.speed.inputs import RATE, mannequins
from benchmarks.speed.table import COMMAND, PYTHON, Comparison, Row, per_frame
from benchmarks.speed.timing import best, least

_SECONDS = 1, 5
_SILENCE_MS = 300  # after which the SDK has played all that it will


def recordings(bench: Bench) -> Iterator[Row]:
    bench.require("realsense")
    bench.require("camera")
    from benchmarks.stand_ins.realsense import record, rs

    model = stream.load_model("pose")
    for seconds in sorted({bench.scaled(each) for each in _SECONDS}):
        shots = [(number, *shot) for number, shot in enumerate(mannequins(1, seconds))]
        path, frames = record(bench.new(".db3"), shots), seconds * RATE
        name, playback = f"1 mannequin, {seconds} s", least(_bare_playback, rs, path) / frames
        reading = Comparison("reading RealSense", name, "the SDK's playback", per_frame(playback))
        yield reading.row(PYTHON, per_frame(best(read, path) / frames))
        bare = "the SDK's playback and the bare pose network", per_frame(playback + pose_network())
        whole = Comparison("RealSense path", name, *bare)
        yield whole.row(PYTHON, per_frame(best(stream.run, path, stream.Engine(model)) / frames))
        yield whole.row(COMMAND, per_frame(best(command, "run", path) / frames))


def _bare_playback(sdk: Any, path: Path) -> float:
    """The seconds from opening the file to its last frame, with no conversion or alignment."""
    began = last = time.perf_counter()
    pipeline, config = sdk.pipeline(), sdk.config()
    config.enable_device_from_file(str(path), False)
    pipeline.start(config).get_device().as_playback().set_real_time(False)
    while pipeline.try_wait_for_frames(_SILENCE_MS)[0]:
        last = time.perf_counter()
    pipeline.stop()
    return last - began
