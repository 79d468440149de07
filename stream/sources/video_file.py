"""Video files: upright pictures with their true times."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from stream.core.arrays import Bytes, Doubles
from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.sources.cameras.shot import Shot, Shots, check_size
from stream.sources.video_container import container_fault, ends_abruptly, ends_in_zeros

if TYPE_CHECKING:
    import cv2

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".flv", ".ogv"),
)

_LEAD_IN = 600  # packets that may fail to decode before a captured stream's first key frame
_LOOK_PAST = 32, 100_000  # packets tried after a failure, to tell damage from the end
_COVER_ART_RATE = 90_000  # the frame rate that FFmpeg gives to a sound file's cover
_CONVERT = "copy it again, or convert it to H.264 MP4"
_REWOUND = 1.0  # seconds by which a time goes back when a clock starts again

log = logging.getLogger(__name__)


class VideoInfo(NamedTuple):
    """The count of decodable frames, their upright size, and the seconds that they last."""

    frames: int
    width: int
    height: int
    duration: float


def is_video(path: str | Path) -> bool:
    """Whether the name is a video file's."""
    return str(path).lower().endswith(SUFFIXES)


def read_video(path: str | Path) -> Iterator[Frame]:
    """Every frame in turn, numbered and timed from 0.

    A bad file is refused at once. Only damage amid its pictures is found on reaching it.
    """
    rest = (Frame(shot.time, image=shot.image, number=shot.number) for shot in video_shots(path))
    return chain([next(rest)], rest)


def video_shots(path: str | Path) -> Shots:
    with _open(path) as video:
        aspect = pixel_aspect(video.capture)
        for number, time in enumerate(video.times()):
            yield Shot(video.picture(), time=time, number=number, aspect=aspect)


def probe_video(path: str | Path) -> VideoInfo:
    """What `read_video` would deliver.

    Headers and packets both miscount a video that was trimmed without re-encoding, so this decodes
    every frame, but converts only the first to a picture.
    """
    with _open(path) as video:
        later = video.times()
        first = next(later)
        height, width = video.picture().shape[:2]
        times: Doubles = np.array([first, *later])
        period = np.median(np.diff(times)) if len(times) > 1 else video.period
        return VideoInfo(len(times), width, height, float(times[-1] + period))


class _Video(NamedTuple):
    path: str | Path
    ends_in_zeros: bool
    capture: "cv2.VideoCapture"
    period: float  # as the header has it

    def times(self) -> Iterator[float]:
        """Decode frame after frame, and give the time of each. There is at least one."""
        import cv2

        if not any(self.capture.grab() for _ in range(_LEAD_IN)):
            raise InputError(f"{self.path}: none of its pictures can be decoded; {_CONVERT}")
        origin = self.capture.get(cv2.CAP_PROP_POS_MSEC)
        time, steps, shortest = 0.0, 0, self.period
        yield time
        while self.capture.grab():
            position = self.capture.get(cv2.CAP_PROP_POS_MSEC)  # 0 if the frame has no time
            if position and (position - origin) / 1000 < time - _REWOUND:
                origin = position - 1000 * (time + shortest)
            stamp = round((position - origin) / 1000, 6)
            if stamp > time:
                shortest = min(shortest, stamp - time) if steps else stamp - time
                time = stamp
            else:  # AVI and MPEG files have no time for the frames that the decoder held back
                time = round(time + shortest, 6)
            steps += 1
            yield time

        # OpenCV reports a bad packet as it does the end. A header's count alone proves nothing.
        missing = self.capture.get(cv2.CAP_PROP_FRAME_COUNT) - steps - 1
        goes_on = any(self.capture.grab() for _ in range(int(np.clip(missing, *_LOOK_PAST))))
        if goes_on or (missing > 0 and self.ends_in_zeros):
            raise InputError(f"{self.path}: damaged after frame {steps} ({time:.2f} s); {_CONVERT}")

    def picture(self) -> Bytes:
        """That of the frame whose time was given last."""
        converted, image = self.capture.retrieve()
        if not converted:
            raise InputError(f"{self.path}: its pictures are of an unknown kind; {_CONVERT}")
        return cast(Bytes, image)


@contextmanager
def _open(path: str | Path) -> Iterator[_Video]:
    import cv2

    prepare_opencv()
    try:
        with Path(path).open("rb") as file:
            if fault := container_fault(file):
                raise InputError(f"{path}: {fault}")
            is_cut, is_unfilled = ends_abruptly(file), ends_in_zeros(file)
            size = file.seek(0, os.SEEK_END)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    # FFmpeg would read a protocol into a bare name. OpenCV crashes on a name that is text but not
    # UTF-8, and on a file object that it has to seek beyond 2 GiB.
    capture = cv2.VideoCapture(cast(str, b"file:" + os.fsencode(path)), cv2.CAP_FFMPEG)
    try:
        rate = capture.get(cv2.CAP_PROP_FPS)
        if not capture.isOpened() or rate == _COVER_ART_RATE:
            raise InputError(
                f"{path}: holds sound alone, or no video that can be decoded; give a file with "
                "pictures, such as an H.264 MP4"
            )
        check_size(path, *map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)))
        if is_cut:
            _tell_of_cut(str(path), size)
        yield _Video(path, is_unfilled, capture, 1 / rate if rate > 0 else 1 / 25)
    finally:
        capture.release()


@cache  # a command opens its file several times
def _tell_of_cut(path: str, size: int) -> None:
    log.warning(
        "%s: cut off after %s bytes, and read that far; if there should be more, copy it again",
        path, f"{size:,}",
    )  # fmt: skip


def pixel_aspect(capture: "cv2.VideoCapture") -> float:
    """An upright pixel's width over its height. Players stretch by it, but OpenCV does not."""
    import cv2

    width, height = map(capture.get, (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))
    if not 0 < height / 4 < width < 4 * height:  # unstated, or nonsense
        return 1.0
    return height / width if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else width / height


def prepare_opencv() -> None:
    """To be called before a video is read or written, since the first use fixes these."""
    import cv2

    # OpenCV takes these from the environment alone. By default it prints FFmpeg's complaints,
    # and ends a video whose picture stands still through some 90 s of sound.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_FFMPEG_READ_ATTEMPTS", "10000000")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
