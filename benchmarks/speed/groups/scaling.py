"""Time and memory with one thing ten times as large.

A stream's time leaves out the start-up, which would hide its growth. Training's includes it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.bench import CLIP, LONG, SHORT, Bench, Sample, Trained
from benchmarks.speed.commands import Usage, Word, metered_after, published
from benchmarks.speed.groups.training import FEW_CLASSES, FEW_RECORDINGS
from benchmarks.speed.table import Growth

_USUAL = LONG // 5  # seconds of poses
_FEW_CLIP_CLASSES, _FEW_CLIPS = 2, 4


def pose_streams(bench: Bench) -> Iterator[Growth]:
    short, samples = bench.poses(SHORT).path, (bench.poses(_USUAL), bench.poses(10 * _USUAL))

    def from_the_bus(file: Path) -> Usage:
        with published(file) as address:
            return _cost("run", short, address)

    for verb in ("run", "annotate"):
        costs = (_cost(verb, short, each.path) for each in samples)
        yield Growth(f"`{verb} FILE`, pose model", _lengths(*samples), *costs)
    costs = (from_the_bus(each.path) for each in samples)
    yield Growth("`run` from the bus, pose model", _lengths(*samples), *costs)
    costs = (_cost("run", short, bench.poses(LONG).path, "--window", s) for s in ("10", "100"))
    yield Growth("`run FILE`, pose model", "window: 10 to 100 s", *costs)


def pose_training(bench: Bench) -> Iterator[Growth]:
    def trained(classes: int, recordings: int) -> Trained:
        return bench.trained(bench.gestures(classes, recordings), "pose")

    def running(model: Path) -> Usage:
        return _cost("run", bench.poses(SHORT).path, bench.poses(_USUAL).path, "--model", model)

    yield from _by_training("pose model", trained, running, FEW_CLASSES, FEW_RECORDINGS)


def video_streams(bench: Bench) -> Iterator[Growth]:
    """The long video is the short one ten times over, since the cost depends on what is shown."""
    usual = bench.footage("ucf101_sample", CLIP)
    samples = usual, usual._replace(path=bench.new(".mp4"), frames=10 * usual.frames)
    inputs.write_video(samples[1].path, inputs.pictures_of(*[usual.path] * 10))
    for verb in ("run", "annotate"):
        costs = (_cost(verb, bench.two_pictures(), s.path, "--model", "video") for s in samples)
        yield Growth(f"`{verb} FILE`, detector", _lengths(*samples), *costs)


def video_training(bench: Bench) -> Iterator[Growth]:
    dataset, video = bench.folder("jhmdb"), bench.footage("ucf101_sample", CLIP).path

    def trained(classes: int, clips: int) -> Trained:
        part = inputs.excerpt(dataset, bench.new(), classes=classes, each=clips // classes)
        return bench.trained(part, "video")

    def running(model: Path) -> Usage:
        return _cost("run", bench.two_pictures(), video, "--model", model)

    yield from _by_training("detector", trained, running, _FEW_CLIP_CLASSES, _FEW_CLIPS)


def _by_training(
    name: str,
    trained: Callable[[int, int], Trained],
    running: Callable[[Path], Usage],
    classes: int,
    files: int,
) -> Iterator[Growth]:
    """Many classes need the larger dataset, so both numbers of classes are trained at its size."""
    job, small, large = f"`train`, {name}", trained(classes, files), trained(classes, 10 * files)
    yield Growth(job, f"dataset: {files} to {10 * files} files", small.usage, large.usage)
    varied, what = trained(10 * classes, 10 * files), f"classes: {classes} to {10 * classes}"
    yield Growth(job, what, large.usage, varied.usage)
    yield Growth(f"`run FILE`, {name}", what, running(large.model), running(varied.model))


def _cost(verb: str, rehearsal: Path, source: Word, *options: Word) -> Usage:
    return metered_after((verb, rehearsal, *options), (verb, source, *options))


def _lengths(usual: Sample, tenfold: Sample) -> str:
    return f"stream: {usual.frames:,} to {tenfold.frames:,} frames"
