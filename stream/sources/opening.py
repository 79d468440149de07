"""From a SOURCE, as users type it, to its frames."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from stream.bus import FrameSubscriber
from stream.bus.flow import EVERYTHING, NOTHING, Flow, Source
from stream.core.frame import Frame, Needs
from stream.core.names import public_name
from stream.sources.pose_file import read_pose_file
from stream.sources.vision import has_pictures, watch


def is_address(source: str | Path) -> bool:
    return "://" in str(source)


def open_source(source: str | Path, needs: Needs = EVERYTHING) -> Source:
    """The frames of a pose file, a video, or the publisher at a `tcp://` address."""
    if is_address(source):
        return FrameSubscriber(str(source), needs)
    return _File(source, needs)


class _File(Source):
    def __init__(self, path: str | Path, needs: Needs) -> None:
        super().__init__(public_name(path), needs)
        self._frames: Iterable[Frame]
        if has_pictures(path):
            with closing(watch(path, lambda: NOTHING)) as trial:
                next(trial, None)  # a bad file is refused now, and not once someone subscribes
            self._frames = watch(path, lambda: self.needs)
        else:
            self._frames = read_pose_file(path).frames()

    def flow(self) -> Flow:
        yield from self._frames
