"""Sources of pictures: cameras, videos and RealSense recordings. Cheap to import."""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stream.core.extras import require
from stream.core.frame import Frame, Needs
from stream.core.names import public_name
from stream.sources.stopwatch import Stopwatch

if TYPE_CHECKING:
    from stream.sources.cameras.shot import Shots

# With these, a webcam can take a minute to open on Windows, where OpenCV reads the environment
# as it is imported.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

_CAMERAS = ("webcam:", "rtsp://", "rtsps://", "realsense:")
_DEPTH_FILES = (".bag", ".db3")


def is_camera(source: str | Path) -> bool:
    """Whether the source is live: `webcam:N`, `rtsp://`, `rtsps://` or `realsense:[SERIAL]`."""
    return str(source).lower().startswith(_CAMERAS)


def has_pictures(source: str | Path) -> bool:
    """Whether the source is a camera, a video file or a RealSense recording."""
    from stream.sources.video_file import is_video

    return is_camera(source) or str(source).lower().endswith(_DEPTH_FILES) or is_video(source)


def require_estimator() -> None:
    """Raise InputError, with the cure, if the pose estimator cannot be loaded."""
    require("stream.sources.blazepose.estimator", extra="camera")


def watch(
    source: str | Path,
    needs: Callable[[], Needs] = Needs,
    *,
    mirrored: bool = False,
    stopwatch: Stopwatch | None = None,
) -> Generator[Frame, None, None]:
    """The source's frames, each with what `needs()` asks for just before it.

    A file gives every frame, and a camera always its newest. `mirrored` says that the source shows
    a mirror image, which is then turned back. Closing the generator releases the device.
    """
    from stream.sources.cameras.shot import check_size
    from stream.sources.sight import Sight

    sight, wanted = Sight(stopwatch or Stopwatch(), mirrored=mirrored), needs()
    name = public_name(source)
    with closing(_shots(source)) as shots:
        if wanted.poses:  # known at once, whereas a camera may take seconds to open
            require_estimator()
        for shot in shots:
            check_size(name, *shot.image.shape[1::-1])
            yield sight.frame(shot, wanted)
            wanted = needs()


def _shots(source: str | Path) -> "Shots":
    from stream.sources.cameras.live import newest_shots
    from stream.sources.cameras.opencv import ask_for_webcam, rtsp_shots, webcam_shots
    from stream.sources.video_file import video_shots

    name = str(source)
    if is_camera(name):
        kind = name.partition(":")[0].lower()
        if kind == "realsense":
            from stream.sources.cameras.realsense import camera_shots as connect
        elif kind == "webcam":
            ask_for_webcam(name)
            connect = webcam_shots
        else:
            connect = rtsp_shots
        return newest_shots(public_name(name), partial(connect, name))
    if name.lower().endswith(_DEPTH_FILES):
        from stream.sources.cameras.realsense_file import recorded_shots

        return recorded_shots(source)
    return video_shots(source)
