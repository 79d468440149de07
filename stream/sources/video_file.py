"""Video files: upright pictures with their true times."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from stream.core.arrays import Bytes, Doubles
from stream.core.errors import InputError
from stream.core.frame import MAX_PIXELS, Frame
from stream.sources.video_container import container_fault

if TYPE_CHECKING:
    import cv2

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".flv", ".ogv"),
)

_LEAD_IN = 600  # packets that may fail to decode before a captured stream's first key frame
_LOOK_PAST = 32  # packets tried after a failure, to tell damage from the end
_COVER_ART_RATE = 90_000  # the frame rate that FFmpeg gives to a sound file's cover
_CONVERT = "copy it again, or convert it to H.264 MP4"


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

    def frames() -> Iterator[Frame]:
        with _open(path) as video:
            for number, time in enumerate(video.times()):
                yield Frame(time, image=video.picture(), number=number)

    rest = frames()
    return chain([next(rest)], rest)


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
    file: BufferedReader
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
            stamp = round((self.capture.get(cv2.CAP_PROP_POS_MSEC) - origin) / 1000, 6)
            if stamp > time:
                shortest = min(shortest, stamp - time) if steps else stamp - time
                time = stamp
            else:  # AVI and MPEG files have no time for the frames that the decoder held back
                time = round(time + shortest, 6)
            steps += 1
            yield time

        # OpenCV reports a bad packet as it does the end, but at the end nothing more is read.
        position = self.file.tell()
        if any(self.capture.grab() for _ in range(_LOOK_PAST)) or self.file.tell() != position:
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
    with ExitStack() as stack:
        try:
            file = stack.enter_context(Path(path).open("rb"))
            fault = container_fault(file)
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
        if fault:
            raise InputError(f"{path}: {fault}")
        file.seek(0)
        # Given a name, FFmpeg would read a protocol or a numbered series into it.
        capture = cv2.VideoCapture(cast("cv2.IStreamReader", file), cv2.CAP_FFMPEG, [])
        stack.callback(capture.release)
        rate = capture.get(cv2.CAP_PROP_FPS)
        if not capture.isOpened() or rate == _COVER_ART_RATE:
            raise InputError(
                f"{path}: holds sound alone, or no video that can be decoded; give a file with "
                "pictures, such as an H.264 MP4"
            )
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_PIXELS:
            raise InputError(
                f"{path}: pictures of {width:.0f}x{height:.0f} are over the limit of "
                f"{MAX_PIXELS:,} pixels; scale the video down"
            )
        yield _Video(path, file, capture, 1 / rate if rate > 0 else 1 / 25)


def prepare_opencv() -> None:
    """To be called before a video is read or written, since the first use fixes these."""
    import cv2

    # OpenCV takes these from the environment alone. By default it prints FFmpeg's complaints,
    # and ends a video whose picture stands still through some 90 s of sound.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_FFMPEG_READ_ATTEMPTS", "10000000")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
