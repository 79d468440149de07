"""Training and evaluation, on every core, with nothing cached but the kernels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import stream
from benchmarks.speed.baselines import FARNEBACK, plain_classifier
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import Usage, command, metered
from benchmarks.speed.groups.pose import PUSH, pushing
from benchmarks.speed.inputs import frames_of
from benchmarks.speed.table import COMMAND, PYTHON, Comparison, Row, duration
from benchmarks.speed.timing import best
from benchmarks.streams import join
from offline_train import evaluate, load_clips, load_dataset, load_settings, train, write_dataset

FEW_CLASSES, FEW_RECORDINGS = 4, 8

_FEW_TAKES = "4 gestures, 8 takes of each"


def few_takes(bench: Bench) -> Iterator[Row]:
    dataset, name = bench.gestures(FEW_CLASSES, FEW_RECORDINGS), _FEW_TAKES
    model, usage = bench.trained(dataset, "pose")
    yield (row := _training(dataset, name, usage))
    settings = load_settings(pose={"evidence": {"effort": 0.05}} if bench.quick else {})
    yield row.against.row(PYTHON, duration(best(train, load_dataset(dataset, "train"), settings)))

    yield (row := _evaluation(dataset, name, model))
    test, loaded = load_dataset(dataset, "test"), stream.load_model(model)
    yield row.against.row(PYTHON, duration(best(evaluate, test, loaded)))
    options = "--model", model, "--report", bench.new(".html")
    report = Comparison("`evaluate --report`", name, "`evaluate`", row.figure)
    yield report.row(COMMAND, duration(best(command, "evaluate", dataset, *options)))


def cross_validation(bench: Bench) -> Iterator[Row]:
    """Of the few takes, as if two people had made them."""
    takes = bench.gestures(FEW_CLASSES, FEW_RECORDINGS)
    recordings = enumerate(load_dataset(takes, "train"))
    write_dataset(dataset := bench.new(), [replace(r, subject=str(n % 2)) for n, r in recordings])
    training = "`train`", duration(bench.trained(takes, "pose").usage.seconds)
    against = Comparison("`crossval`, 2 folds", _FEW_TAKES, *training)
    config = bench.config(hasty=bench.quick)
    yield _with_memory(against, metered("crossval", dataset, "--config", config))


def pose_model(bench: Bench) -> Iterator[Row]:
    dataset = bench.dataset("composed")
    model, usage = bench.trained(dataset, "pose")
    yield _training(dataset, "`composed`", usage)
    yield _evaluation(dataset, "`composed`", model)


def video_model(bench: Bench) -> Iterator[Row]:
    dataset = bench.dataset("ucf_sports_83")
    model, training = bench.trained(dataset, "video")
    evaluation = metered("evaluate", dataset, "--model", model, ACTIONSTREAM_CACHE=bench.new())
    for job, side, usage in (("training", "train", training), ("evaluation", "test", evaluation)):
        frames = sum(clip.frames for clip in load_clips(dataset, side))
        flow = f"{FARNEBACK}, on as many frames", duration(frames * bench.farneback())
        yield _with_memory(Comparison(f"{job}, the detector", "`ucf_sports_83`", *flow), usage)


def _training(dataset: Path, name: str, usage: Usage) -> Row:
    plain = duration(plain_classifier(load_dataset(dataset, "train")))
    return _with_memory(Comparison("training", name, "logistic regression on poses", plain), usage)


def _evaluation(dataset: Path, name: str, model: Path) -> Row:
    frames = frames_of(join(load_dataset(dataset, "test"))[0].track)
    against = Comparison(
        "evaluation", name, PUSH, duration(pushing(stream.load_model(model), frames))
    )
    return _with_memory(against, metered("evaluate", dataset, "--model", model))


def _with_memory(against: Comparison, usage: Usage) -> Row:
    return against.row(COMMAND, duration(usage.seconds), f"{usage.megabytes:,} MB")
