"""Sources of pictures: cameras, videos and RealSense recordings. Cheap to import."""

from collections.abc import Callable, Iterator
from pathlib import Path

from stream.core.frame import Frame, Needs

_CAMERAS = ("webcam:", "rtsp://", "rtsps://", "realsense:")
_DEPTH_FILES = (".bag", ".db3")


def is_camera(source: str | Path) -> bool:
    """Whether the source is live: `webcam:N`, `rtsp://`, `rtsps://` or `realsense:[SERIAL]`."""
    return str(source).lower().startswith(_CAMERAS)


def has_pictures(source: str | Path) -> bool:
    """Whether the source is a camera, a video file or a RealSense recording."""
    from stream.sources.video_file import is_video

    return is_camera(source) or str(source).lower().endswith(_DEPTH_FILES) or is_video(source)


def watch(
    source: str | Path, needs: Callable[[], Needs] = Needs, *, mirrored: bool = False
) -> Iterator[Frame]:
    """The source's frames, with what `needs()` asks for just before each."""
    raise NotImplementedError
