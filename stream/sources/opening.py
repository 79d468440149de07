"""From a SOURCE, as users type it, to its frames."""

from collections.abc import Iterable
from pathlib import Path

from stream.bus import FrameSubscriber
from stream.core.frame import Frame
from stream.sources.pose_file import read_pose_file


def is_address(source: str | Path) -> bool:
    return "://" in str(source)


def open_source(source: str | Path) -> Iterable[Frame]:
    """The frames of a pose file, or of the publisher at a `tcp://` address."""
    if is_address(source):
        return FrameSubscriber(str(source))
    return read_pose_file(source).frames()
