"""What the groups share: inputs and trained models, each made once and only if it is wanted."""

import compileall
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import offline_train
import stream
from benchmarks.speed import baselines, inputs
from benchmarks.speed.commands import Usage, command, metered
from benchmarks.speed.inputs import RATE
from benchmarks.speed.timing import one_core
from offline_train import write_dataset
from stream.core.extras import require
from stream.sources.pose_file import write_pose_file

Result = TypeVar("Result")

SHORT, LONG = 10, 600  # seconds of poses
CLIP, FILM = 4, 16  # seconds of video

_MODULES = {  # by the extra that each needs
    "camera": "stream.sources.blazepose.estimator",
    "realsense": "stream.sources.cameras.realsense",
}
_SHRINK = 10
_LITTLE_EFFORT = "[pose.evidence]\neffort = 0.05\n[video]\ngaussians = 8\nhidden = 16\n"


class UnavailableError(Exception):
    """What a measurement needs is not on this machine."""


class Sample(NamedTuple):
    name: str
    path: Path
    frames: int


class Trained(NamedTuple):
    model: Path
    usage: Usage


def _kept(method: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(method)
    def recall(bench: "Bench", *args: object) -> Result:
        if (method, args) not in bench._made:
            bench._made[method, args] = method(bench, *args)
        return bench._made[method, args]

    return recall


@dataclass
class Bench:
    scratch: Path
    data: Path | None = None
    composed_model: Path | None = None
    quick: bool = False
    _made: dict[object, Any] = field(default_factory=dict)
    _rehearsed: set[str] = field(default_factory=set)
    _numbers: count = field(default_factory=count)

    def new(self, suffix: str = "") -> Path:
        """A path that nothing has yet."""
        return self.scratch / f"{next(self._numbers)}{suffix}"

    def scaled(self, size: int) -> int:
        return max(size // _SHRINK, 1) if self.quick else size

    def warm_up(self) -> None:
        """Cache the bytecode and the kernels, so that no figure includes a compiler by accident."""
        for package in (stream, offline_train):  # as installing does
            compileall.compile_dir(package.__path__[0], quiet=1)
        for verb in ("run", "annotate"):
            command(verb, self.poses(SHORT).path)
            command(verb, self.mannequins(1).path, "--model", "video")

    def folder(self, name: str) -> Path:
        if not (self.data and (self.data / name).is_dir()):
            raise UnavailableError(f"it needs DATA/{name}")
        return self.data / name

    @_kept
    def dataset(self, name: str) -> Path:
        folder = self.folder(name)
        return inputs.excerpt(folder, self.new(), classes=2, each=3) if self.quick else folder

    def require(self, extra: str) -> None:
        try:
            require(_MODULES[extra], extra=extra)
        except stream.InputError as error:
            raise UnavailableError(error) from None

    @_kept
    def poses(self, seconds: int) -> Sample:
        track, path = inputs.performance(self.scaled(seconds)), self.new(".csv")
        write_pose_file(path, [track])
        return Sample(f"poses, {_length(len(track.times))}", path, len(track.times))

    def pose_files(self) -> tuple[Sample, Sample]:
        return self.poses(SHORT), self.poses(LONG)

    @_kept
    def mannequins(self, people: int) -> Sample:
        seconds, path = self.scaled(CLIP), self.new(".mp4")
        inputs.write_video(path, (picture for picture, _ in inputs.mannequins(people, seconds)))
        who = "1 mannequin" if people == 1 else f"{people} mannequins"
        return Sample(f"{who}, {seconds} s", path, seconds * RATE)

    @_kept
    def footage(self, name: str, seconds: int) -> Sample:
        videos = sorted((self.folder(name) / "videos").iterdir())
        frames, path = self.scaled(seconds * RATE), self.new(".mp4")
        inputs.write_video(path, inputs.montage(videos, frames))
        return Sample(f"`{name}`, {_length(frames)}", path, frames)

    def videos(self) -> list[Sample]:
        """The long one is real footage, if there is any."""
        long = self.footage("ucf101_sample", FILM) if self.data else self.mannequins(4)
        return [self.mannequins(1), long]

    @_kept
    def two_pictures(self) -> Path:
        pictures = islice(inputs.pictures_of(self.mannequins(1).path), 2)
        inputs.write_video(path := self.new(".mp4"), pictures)
        return path

    @_kept
    def gestures(self, classes: int, recordings: int) -> Path:
        made = inputs.gestures(classes, 2 * recordings)
        write_dataset(folder := self.new(), made[:recordings], made[recordings:])
        return folder

    @_kept
    def trained(self, dataset: Path, kind: str) -> Trained:
        """By `train`, with nothing cached but the kernels."""
        if not (self.quick or kind in self._rehearsed):  # so that the kernels are cached
            self._rehearsed.add(kind)
            self._train(inputs.excerpt(dataset, self.new(), classes=2, each=2), kind, hasty=True)
        return self._train(dataset, kind, hasty=self.quick)

    def config(self, *, hasty: bool) -> Path:
        (path := self.new(".toml")).write_text(_LITTLE_EFFORT if hasty else "")
        return path

    def paper_size_model(self) -> Path:
        return self.composed_model or self.trained(self.dataset("composed"), "pose").model

    @_kept
    def farneback(self) -> float:
        """Its seconds a frame on one core, which do not depend on what the pictures show."""
        with one_core():
            return baselines.farneback(self.mannequins(1).path)

    def _train(self, dataset: Path, kind: str, *, hasty: bool) -> Trained:
        model = self.new(".model")
        options = "--kind", kind, "--config", self.config(hasty=hasty), "-o", model
        return Trained(model, metered("train", dataset, *options, ACTIONSTREAM_CACHE=self.new()))


def _length(frames: int) -> str:
    seconds = frames / RATE
    return f"{seconds / 60:.3g} min" if seconds >= 120 else f"{seconds:.3g} s"
