"""The sources that this process reads itself: files of any kind, and cameras."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stream.core.errors import InputError
from stream.core.frame import Frame, Needs
from stream.core.names import public_name
from stream.core.pace import Pace
from stream.core.source import EVERYTHING, NOTHING, TICK, Flow, Mark, Source
from stream.recording import Recording, is_recording
from stream.sources.pose_file import SUFFIXES, open_pose_file
from stream.sources.tracker import load_solver
from stream.sources.vision import has_pictures, require_estimator, watch


@dataclass(frozen=True, slots=True)
class Replay:
    """How a file is played: `speed` times real time or flat out, from `start` seconds in."""

    speed: float | None = None
    start: float = 0.0
    loop: bool = False


class Camera(Source):
    live = True

    def __init__(self, source: str, needs: Needs = EVERYTHING, *, mirrored: bool = False) -> None:
        super().__init__(public_name(source), needs)
        self._source, self._mirrored = source, mirrored

    def flow(self) -> Flow:
        yield from watch(self._source, self._needs_now, mirrored=self._mirrored)

    def _needs_now(self) -> Needs:
        if self.needs.poses:  # a subscriber may ask long after the camera was opened
            require_estimator()
            load_solver()  # or the stream would stall when a second person comes
        return self.needs


class File(Source):
    """A pose file, a video or a recording. A bad one is refused at once."""

    def __init__(self, path: str | Path, needs: Needs, replay: Replay, *, mirrored: bool) -> None:
        super().__init__(str(path), needs)
        if not replay.start >= 0:
            raise InputError(f"the start must be 0 seconds or more, not {replay.start}")
        self._pace, self._replay = Pace(replay.speed), replay
        self._read: Callable[[], Flow]
        if is_recording(path):
            recording = Recording(path, replay.start)
            self._read = lambda: self._with_poses(recording)
        elif has_pictures(path):
            with closing(watch(path, lambda: NOTHING)) as trial:
                next(trial, None)
            play = partial(watch, path, lambda: self.needs, mirrored=mirrored)
            self._read = lambda: self._from_start(play())
        else:
            play_poses = _open_poses(Path(path))
            self._read = lambda: self._from_start(play_poses())

    def flow(self) -> Flow:
        while True:
            yield from self._paced(self._read()) if self._replay.speed else self._read()
            if not self._replay.loop:
                return
            self._pace.delay(Mark.GAP)
            yield Mark.GAP

    def _paced(self, flow: Flow) -> Flow:
        for item in flow:
            while (delay := self._pace.delay(item)) > TICK:
                time.sleep(TICK)
                yield Mark.IDLE
            time.sleep(delay)
            yield item

    def _from_start(self, frames: Iterable[Frame]) -> Flow:
        rest, first = iter(frames), None
        for frame in rest:
            first = frame.time if first is None else first
            if frame.time - first >= self._replay.start - 1e-6:
                yield frame
                yield from rest
                return
        raise InputError(f"{self.name}: ends before {self._replay.start:g} s; start earlier")

    def _with_poses(self, recording: Recording) -> Flow:
        """A recording of pictures alone is like a video: poses are found in it when wanted."""
        if recording.has_poses:
            yield from recording.flow()
            return
        from stream.sources.cameras.shot import Shot
        from stream.sources.sight import Sight
        from stream.sources.stopwatch import Stopwatch

        sight = Sight(Stopwatch(), mirrored=False)
        for item in recording.flow():
            if isinstance(item, Mark):
                sight = Sight(Stopwatch(), mirrored=False)
            elif self.needs.poses and item.image is not None:
                require_estimator()
                seen = sight.frame(Shot(item.image, time=item.time), self.needs)
                item = replace(item, skeletons=seen.skeletons)
            yield item


def _open_poses(path: Path) -> Callable[[], Iterable[Frame]]:
    """A pose file may have any name. But a bad one not named as a table is more likely a slip."""
    try:
        return open_pose_file(path)
    except InputError:
        if path.name.lower().endswith((*SUFFIXES, ".tsv", ".txt")):
            raise
    if not path.exists():
        problem = "no such file; check the path, or name a camera like webcam:0"
    elif path.suffix.lower() == ".model":
        problem = "is a model; give it after --model, and name a source such as webcam:0"
    else:
        problem = (
            f"is {'a folder, and ' if path.is_dir() else ''}not a video, a recording or a .csv "
            "pose file; name one, or convert another tool's poses with `actionstream import`"
        )
    raise InputError(f"{path}: {problem}")
