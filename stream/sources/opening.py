"""From a SOURCE, as users type it, to its frames."""

from pathlib import Path

from stream.bus import FrameSubscriber
from stream.core.errors import InputError
from stream.core.frame import Needs
from stream.core.names import public_name
from stream.core.source import EVERYTHING, Source
from stream.sources.capture_process import CameraProcess
from stream.sources.local import Camera, File, Replay
from stream.sources.vision import has_pictures, is_camera


def is_file(source: str | Path) -> bool:
    return not (is_camera(source) or "://" in str(source))


def open_source(
    source: str | Path,
    needs: Needs = EVERYTHING,
    *,
    mirrored: bool = False,
    key: str | Path | None = None,
    speed: float | None = None,
    start: float = 0.0,
    loop: bool = False,
    isolate: bool = True,
) -> Source:
    """The frames of a pose file, a video, a recording, a camera or a `tcp://` publisher.

    Pass `engine.needs` to spare the work that your models do not need. `mirrored` declares that a
    camera or video shows a mirror image, and `key` is the key file for a publisher. A file can be
    paced at `speed` times real time, begun `start` seconds in, and looped. A camera gets a process
    of its own, unless `isolate` is off.
    """
    name, replay = public_name(source), Replay(speed, start, loop)
    if mirrored and not (is_camera(source) or (is_file(source) and has_pictures(source))):
        raise InputError(
            f"{name}: only a camera or a video can be declared mirrored; do so where the pictures "
            "are first read"
        )
    if is_file(source):
        return File(source, needs, replay, mirrored=mirrored)
    if replay != Replay():
        raise InputError(f"{name}: keeps its own time; --speed, --start and --loop are for files")
    if is_camera(source):
        return (CameraProcess if isolate else Camera)(str(source), needs, mirrored=mirrored)
    return FrameSubscriber(str(source), needs, key=key)
