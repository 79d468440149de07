"""A video's trajectories, kept on disk by content and settings, so that training can resume."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import msgpack
import numpy as np

from offline_train.cache import cache_file, storing, trim
from stream.core.arrays import Doubles
from stream.core.errors import InputError
from stream.lastdpm import flow, histograms, slices, trajectories
from stream.lastdpm.options import Optics, Sampling
from stream.lastdpm.slices import Slice, Slicer
from stream.lastdpm.trajectories import Cut, Trajectories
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
            return [
                Slice._make((*row[:-1], Trajectories._make(row[-1])))
                for row in _load(file, run.offset)
            ]


def footage_of(video: Path, optics: Optics, sampling: Sampling) -> Footage:
    file = cache_file("trajectories", video, f"{optics} {sampling} {_code()}")
    try:
        with suppress(FileNotFoundError, TypeError, ValueError, msgpack.OutOfData):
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
    trim("trajectories", in_use, _CACHE_BYTES)


@cache
def _code() -> str:
    """What else decides the trajectories."""
    modules = flow, histograms, trajectories, slices
    return cv2.__version__ + "".join(inspect.getsource(module) for module in modules)


def _open(file: Path) -> Footage:
    with file.open("rb") as stored:  # its last eight bytes say where its index is
        end = stored.seek(max(file.stat().st_size - 8, 0))
        times, runs = _load(stored, min(int.from_bytes(stored.read(8)), end + 8))
    file.touch()
    return Footage(file, times, tuple(map(Run._make, runs)))


def _dump(value: object, file: IO[bytes]) -> None:
    """As msgpack and not as a pickle, since a cluster shares the folder and a pickle can run."""

    def encode(array: Any) -> Any:
        return {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}

    msgpack.pack(value, file, default=encode)


def _load(file: IO[bytes], offset: int) -> Any:
    def decode(array: dict[str, Any]) -> Any:
        return np.frombuffer(array["data"], array["dtype"]).reshape(array["shape"]).copy()

    file.seek(offset)
    return msgpack.Unpacker(file, use_list=False, object_hook=decode, max_buffer_size=0).unpack()


def _extract(video: Path, slicer: Slicer, destination: Path) -> None:
    times, runs = [], []

    def found() -> Iterator[Slice | Cut]:
        for frame in read_video(video):
            assert frame.image is not None
            times.append(frame.time)
            yield from slicer.push(frame.time, frame.image)
        yield from slicer.finish()

    with storing(destination) as file:
        for _, shot in groupby(found(), type):
            while run := [each for each in islice(shot, _RUN) if isinstance(each, Slice)]:
                tracks = sum(len(each.points) for each in run)
                runs.append(Run(file.tell(), len(run), tracks, run[0].start, run[-1].end))
                _dump(run, file)
        index = file.tell()
        _dump((np.array(times), runs), file)
        file.write(index.to_bytes(8))
