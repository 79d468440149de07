"""A video's trajectories, kept on disk by content and settings, so that training can resume."""

import hashlib
import inspect
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import cv2
import numpy as np
from platformdirs import user_cache_path

from stream.core.arrays import Doubles
from stream.core.errors import InputError
from stream.lastdpm import flow, histograms, slices, trajectories
from stream.lastdpm.options import Optics, Sampling
from stream.lastdpm.slices import Slice, Slicer
from stream.lastdpm.trajectories import Cut
from stream.sources.video_file import read_video

_RUN = 30  # slices
_CACHE_BYTES = 10 << 30


class Run(NamedTuple):
    """Consecutive slices of one shot, few enough to hold in memory."""

    offset: int
    slices: int
    tracks: int
    start: float
    end: float


@dataclass(frozen=True, slots=True, eq=False)
class Footage:
    file: Path
    times: Doubles  # of the video's frames
    runs: tuple[Run, ...]

    def read(self, run: Run) -> list[Slice]:
        with self.file.open("rb") as file:
            file.seek(run.offset)
            return list(pickle.load(file))


def footage_of(video: Path, optics: Optics, sampling: Sampling) -> Footage:
    with video.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256")
    digest.update(f"{optics} {sampling} {_code()}".encode())
    file = _folder() / digest.hexdigest()[:32]
    try:
        with suppress(FileNotFoundError, EOFError, ValueError, pickle.UnpicklingError):
            return _open(file)
        _extract(video, Slicer(optics, sampling), file)
        return _open(file)
    except OSError as error:
        raise InputError(
            f"{file.parent}: {error.strerror}; trajectories are kept there, at about 100 MB for "
            "each minute of video, so make room or set ACTIONSTREAM_CACHE to another folder"
        ) from error


def trim_cache(in_use: set[Path]) -> None:
    """Remove what was used longest ago, down to the limit."""
    others = sorted(set(_folder().glob("*")) - in_use, key=os.path.getmtime, reverse=True)
    for file, total in zip(others, np.cumsum([*map(os.path.getsize, others)]), strict=True):
        if total > _CACHE_BYTES:
            file.unlink(missing_ok=True)


def _folder() -> Path:
    root = os.environ.get("ACTIONSTREAM_CACHE") or user_cache_path("actionstream", appauthor=False)
    return Path(root) / "trajectories"


@cache
def _code() -> str:
    """What else decides the trajectories."""
    modules = flow, histograms, trajectories, slices
    return cv2.__version__ + "".join(inspect.getsource(module) for module in modules)


def _open(file: Path) -> Footage:
    with file.open("rb") as stored:  # its last eight bytes say where its index is
        end = stored.seek(max(file.stat().st_size - 8, 0))
        stored.seek(min(int.from_bytes(stored.read(8)), end + 8))
        footage = Footage(file, *pickle.load(stored))
    file.touch()
    return footage


def _extract(video: Path, slicer: Slicer, destination: Path) -> None:
    times, runs = [], []

    def found() -> Iterator[Slice | Cut]:
        for frame in read_video(video):
            assert frame.image is not None
            times.append(frame.time)
            yield from slicer.push(frame.time, frame.image)
        yield from slicer.finish()

    destination.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=destination.parent, suffix=".partial", delete=False) as file:
        try:
            for _, shot in groupby(found(), type):
                while run := [each for each in islice(shot, _RUN) if isinstance(each, Slice)]:
                    tracks = sum(len(each.points) for each in run)
                    runs.append(Run(file.tell(), len(run), tracks, run[0].start, run[-1].end))
                    pickle.dump(run, file)
            index = file.tell()
            pickle.dump((np.array(times), tuple(runs)), file)
            file.write(index.to_bytes(8))
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).replace(destination)
        finally:
            Path(file.name).unlink(missing_ok=True)
