"""One person's skeletons into events."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

import stream
from benchmarks.speed import pruning
from benchmarks.speed.bench import SHORT, Bench, Sample
from benchmarks.speed.best400 import best400
from benchmarks.speed.commands import command, run_over_the_bus
from benchmarks.speed.inputs import RATE, SEED, frames_of
from benchmarks.speed.table import (
    BUS,
    COMMAND,
    PYTHON,
    Comparison,
    Figure,
    Row,
    duration,
    per_frame,
    speed,
)
from benchmarks.speed.timing import best, each, one_core
from benchmarks.streams import join
from offline_train import load_dataset
from stream.core.skeleton import Track
from stream.hierarchy.decoder import Decoding
from stream.hierarchy.descriptor import Describer
from stream.hierarchy.model import PoseModel
from stream.online.annotation import observe_all
from stream.sources.pose_file import write_pose_file

PUSH = "`Engine.push`"

_SEARCH = "400-best search"
_SEARCHED, _TRIED, _UNPRUNED = 100, 3000, 150  # steps
_HOUR = 3600  # seconds of poses, beside which a command's start is small


def pushing(model: PoseModel, frames: Sequence[stream.Frame]) -> float:
    """The seconds that an engine takes over frames that are already there, on one core."""
    engine = stream.Engine(model)

    def push_all() -> None:
        for frame in frames:
            engine.push(frame)
        engine.finish()

    with one_core():
        return best(push_all)


def bundled_model(bench: Bench) -> Iterator[Row]:
    for sample in (*bench.pose_files(), bench.poses(_HOUR)):
        seconds = pushing(stream.load_model("pose"), list(stream.open_source(sample.path)))
        yield from _interfaces(sample._replace(name=f"{sample.name}, bundled"), "pose", seconds)


def paper_size_model(bench: Bench) -> Iterator[Row]:
    """`composed` has one frame for each of the model's steps."""
    file, track = bench.paper_size_model(), _test_stream(bench.dataset("composed"))
    model, frames = stream.load_model(file), len(track.times)
    sample = Sample(f"`composed`, {frames:,} frames", bench.new(".csv"), frames)
    search = speed(1 / _searching(model, track))
    seconds = pushing(model, frames_of(track))
    yield Comparison(PUSH, sample.name, _SEARCH, search).row(PYTHON, speed(frames / seconds))
    write_pose_file(sample.path, [track])
    yield from _interfaces(sample, file, seconds)


def stages(bench: Bench) -> Iterator[Row]:
    """In batches, as `annotate` and training use them."""
    model, track = _trial(bench)
    poses, name = track.joints, f"`composed`, {len(track.times):,} frames"
    whole = per_frame(pushing(model, frames_of(track)) / len(poses))
    search, seen = speed(1 / _searching(model, track)), observe_all(model, poses)
    with one_core():
        describing = best(Describer(model.rate, model.dimensions), poses) / len(poses)
        observing = best(observe_all, model, poses) / len(poses)
        decoding = best(Decoding, model.energy, seen) / len(poses)
    yield Comparison("descriptors", name, PUSH, whole).row(PYTHON, per_frame(describing))
    yield Comparison("descriptors and evidence", name, PUSH, whole).row(
        PYTHON, per_frame(observing)
    )
    yield Comparison("decoding alone", name, _SEARCH, search).row(PYTHON, speed(1 / decoding))


def slow_frames(bench: Bench) -> Iterator[Row]:
    """No skeleton is known to defeat the pruning, so the last two cases tamper with the model."""
    model, track = _trial(bench)
    noise = np.random.default_rng(SEED).normal(0, 0.3, track.joints.shape).astype(np.float32)
    cases = {
        "`composed`": (model, track.joints),
        "random joints": (model, noise),
        "flat observations": (pruning.with_flat_observations(model), track.joints),
        "pruning disabled": (pruning.without_pruning(model), noise[: bench.scaled(_UNPRUNED)]),
    }
    for name, (decoder, poses) in cases.items():
        frames = frames_of(Track(track.times[: len(poses)], poses))
        with one_core():
            spans = each(stream.Engine(decoder).push, frames)
        median, tail, worst = map(duration, np.percentile(spans, [50, 99, 100]))
        kept = f"{name}: {pruning.surviving(decoder, poses[:_SEARCHED]):.1%} of states survive"
        against = Comparison(f"{PUSH}, 99th percentile", kept, "the median", median)
        yield against.row(PYTHON, tail, f"slowest {worst.text}")


def _interfaces(sample: Sample, file: str | Path, pushing_seconds: float) -> Iterator[Row]:
    (name, path, frames), model = sample, stream.load_model(file)
    options = "--model", file, "--json"

    def pace(seconds: float) -> Figure:  # a short file's rate would only restate the start-up
        return duration(seconds) if frames <= SHORT * RATE else speed(frames / seconds)

    run = Comparison("`run`", name, PUSH, pace(pushing_seconds))
    yield run.row(PYTHON, pace(best(lambda: stream.run(path, stream.Engine(model)))))
    yield run.row(COMMAND, pace(best(command, "run", path, *options)))
    yield run.row(BUS, pace(best(run_over_the_bus, path, *options)))
    annotate = Comparison("`annotate`", name, PUSH, run.figure)
    yield annotate.row(PYTHON, pace(best(stream.annotate, path, model)))
    yield annotate.row(COMMAND, pace(best(command, "annotate", path, *options)))


@cache
def _test_stream(dataset: Path) -> Track:
    return join(load_dataset(dataset, "test"))[0].track


def _trial(bench: Bench) -> tuple[PoseModel, Track]:
    track, steps = _test_stream(bench.dataset("composed")), bench.scaled(_TRIED)
    model = stream.load_model(bench.paper_size_model())
    return model, Track(track.times[:steps], track.joints[:steps])


def _searching(model: PoseModel, track: Track) -> float:
    """The search's seconds a step. It gets its descriptors and evidence for nothing."""
    seen = observe_all(model, track.joints[:_SEARCHED])
    best400(model, seen.slice(0, 2))  # compiles
    with one_core():
        return best(best400, model, seen) / len(seen.visible)
