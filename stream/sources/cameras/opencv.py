"""Webcams and RTSP streams, through OpenCV."""

import os
import socket
import sys
import time
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import cv2

from stream.core.arrays import Bytes
from stream.core.errors import InputError
from stream.core.names import escape_password, public_name
from stream.sources.cameras.live import STALL
from stream.sources.cameras.shot import Shot, Shots
from stream.sources.video_file import pixel_aspect

_WEBCAM_MODE = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_FPS: 30}
_STREAM_SETTINGS = (
    *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 15_000),  # opening waits for a key frame
    *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(STALL * 1000)),
    *(cv2.CAP_PROP_N_THREADS, 2),  # each further decoding thread holds back one more frame
)
_BAD_FRAMES = 30  # in a row, after which a device counts as lost
_PORTS = {"rtsp": 554, "rtsps": 322}
_REACH_SECONDS = 1.2  # allows for one lost packet


def ask_for_webcam(source: str) -> None:
    """macOS shows its request for the camera only if the main thread opens it."""
    if sys.platform == "darwin":
        _silence()
        cv2.VideoCapture(_index(source)).release()


def webcam_shots(source: str) -> Shots:
    """The pictures of `webcam:N`, until it is unplugged."""
    index = _index(source)
    _silence()
    capture = cv2.VideoCapture(index)
    if not capture.isOpened():
        raise InputError(f"{source}: {_webcam_fault(Path(f'/dev/video{index}'))}")
    for setting, value in _WEBCAM_MODE.items():
        capture.set(setting, value)
    yield from _shots(capture)


def rtsp_shots(source: str) -> Shots:
    """The pictures of an RTSP stream, until the link drops."""
    name = public_name(source)
    scheme, _, rest = escape_password(source.strip()).partition(":")
    url = f"{scheme.lower()}:{rest}"
    try:
        parts = urlsplit(url)
        address = parts.hostname, parts.port or _PORTS[parts.scheme]
        if not parts.hostname:
            raise ValueError
        socket.create_connection(address, _REACH_SECONDS).close()  # FFmpeg would not say why
    except ValueError:
        raise InputError(f"{name}: write it as rtsp://USER:PASSWORD@HOST:PORT/PATH") from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be reached ({error.strerror or error}); check the address and the "
            "port, and that the camera is on"
        ) from None
    _silence()
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, _STREAM_SETTINGS)
    if not capture.isOpened():
        trust = ", and name a self-signed certificate in SSL_CERT_FILE" * (parts.scheme == "rtsps")
        raise InputError(
            f"{name}: the server gives no video; check the user name, the password and the path"
            + trust
        )
    yield from _shots(capture)


def _shots(capture: cv2.VideoCapture) -> Shots:
    """Each has the device's own time, or 0. OpenCV reports one bad frame as it does the end."""
    try:
        aspect, failures, heard = pixel_aspect(capture), 0, time.monotonic()
        while failures < _BAD_FRAMES:
            if (image := _picture(capture)) is not None:
                yield Shot(image, time=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, aspect=aspect)
                failures, heard = 0, time.monotonic()
            elif time.monotonic() - heard < STALL:
                failures += 1
            else:
                break
    finally:
        capture.release()


def _picture(capture: cv2.VideoCapture) -> Bytes | None:
    try:
        return cast("Bytes | None", capture.read()[1])
    except cv2.error:  # such as an empty MJPEG frame
        return None


def _index(source: str) -> int:
    index = source.partition(":")[2].strip() or "0"
    if not (index.isdecimal() and len(index) < 3):  # OpenCV reads hundreds as a back end
        raise InputError(f"{source}: give the camera's number, as in webcam:0")
    return int(index)


def _silence() -> None:
    """Whatever the user has set, since these logs quote the URL, password and all."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _webcam_fault(device: Path) -> str:
    if sys.platform != "linux":
        return "cannot be opened; plug it in, allow camera access (privacy settings) and try again"
    if not device.exists():
        others = sorted(
            each.name.replace("video", "webcam:") for each in device.parent.glob("video*")
        )
        return "no such camera; plug it in" + (f", or try {', '.join(others)}" if others else "")
    if not os.access(device, os.R_OK | os.W_OK):
        return f"no permission for {device}; join the group `video` and log in again"
    return f"{device} is busy or gives no video; close what is using it, or try another number"
