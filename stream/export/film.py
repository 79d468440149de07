"""An annotation as a video: the source's own pictures, or else its bare skeletons."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from stream.core.arrays import Bytes, Doubles, Floats, Ints
from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.export.outputs import CODECS
from stream.export.painter import Painter
from stream.online.annotation import Annotation
from stream.sources.video_file import prepare_opencv, probe_video

_STAGE = 640, 480
_BACKDROP = 34, 28, 24
_MAX_RATE = 120.0
_LONGEST_STILL = 2.0  # seconds; a longer gap between frames is cut to this

Scene = tuple[Bytes, dict[int, Floats]]  # a picture, and each person's joints in its pixels


def write_film(
    draft: Path,
    annotation: Annotation,
    labels: Sequence[str],
    frames: Sequence[Frame],
    pictures: Iterable[Bytes | None],
) -> None:
    """`pictures` goes with `frames`, which hold the skeletons. `labels` are the models' own."""
    rest = iter(pictures)
    first = next(rest, None)
    scenes = _staged(frames) if first is None else _filmed(frames, first, rest)
    height, width = _STAGE[::-1] if first is None else first.shape[:2]
    rate, repeats = _pace(np.array([frame.time for frame in frames]))
    painter = Painter(annotation, labels, height)
    codec = cv2.VideoWriter.fourcc(*CODECS[draft.suffix])
    prepare_opencv()
    name = cast(str, os.fsencode(draft))  # as text, one that is not UTF-8 would crash OpenCV
    writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, rate, (width, height))
    try:
        for index, (frame, (picture, people)) in enumerate(zip(frames, scenes, strict=False)):
            number = index if frame.number is None else frame.number
            painter.paint(picture, frame.time, number, people)
            for _ in range(repeats[index]):
                writer.write(picture)
    finally:
        writer.release()
    try:  # OpenCV's writer raises nothing on a full disk
        whole = probe_video(draft).frames == repeats.sum()
    except InputError:
        whole = False
    if not whole:
        raise OSError(errno.EIO, "the encoder stopped early")


def _pace(times: Doubles) -> tuple[float, Ints]:
    """A steady frame rate, and how often to show each frame so that it keeps its time."""
    steps = np.diff(times).clip(1e-6, _LONGEST_STILL) if len(times) > 1 else np.array([1 / 30])
    period = max(steps[steps < 1.5 * np.median(steps)].mean(), 1 / _MAX_RATE)
    due = np.cumsum([0, *steps[: len(times) - 1], period]) / period
    return float(1 / period), np.diff(np.floor(due + 0.5)).astype(np.int32)


def _filmed(frames: Sequence[Frame], first: Bytes, rest: Iterator[Bytes | None]) -> Iterator[Scene]:
    image = first
    for frame, newer in zip(frames, chain([first], rest), strict=False):
        image = image if newer is None else newer
        picture = cv2.resize(image, first.shape[1::-1])  # a copy, also where the size is kept
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
        people = {each.person: each.pixels for each in frame.skeletons if each.pixels is not None}
        yield cast(Bytes, picture), people


def _staged(frames: Sequence[Frame]) -> Iterator[Scene]:
    """Seen from the camera, at one scale at which everybody fits."""
    points = np.reshape([each.joints[:, :2] for f in frames for each in f.skeletons], (-1, 2))
    points = points[np.isfinite(points.sum(axis=1))]
    low, high = np.percentile(points, [0.1, 99.9], axis=0) if len(points) else np.zeros((2, 2))
    scale = 0.76 * (np.array(_STAGE) / np.maximum(high - low, 1e-6)).min()
    shift = np.multiply(_STAGE, (0.5, 0.54)) - scale * (low + high) / 2
    backdrop = np.full((*_STAGE[::-1], 3), _BACKDROP, np.uint8)
    for frame in frames:
        yield backdrop.copy(), {s.person: s.joints[:, :2] * scale + shift for s in frame.skeletons}
