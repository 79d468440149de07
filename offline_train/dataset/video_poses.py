"""The poses in a dataset's videos and recordings, whose labels know no tracker's numbers."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

import stream.sources
from offline_train.cache import cache_file, storing, trim
from offline_train.progress import Progress
from stream.core.frame import Needs
from stream.core.skeleton import JOINTS, Track
from stream.jobs import spread
from stream.recording import is_recording
from stream.sources.pose_file import PoseFile
from stream.sources.tracks import collect_poses
from stream.sources.vision import has_pictures, is_camera

_RIVAL_SHARE = 0.5  # of the actor's frames, from which somebody else is no passer-by
_CACHE_BYTES = 2 << 30

log = logging.getLogger(__name__)


def is_footage(path: Path) -> bool:
    """Whether the file is a video, a RealSense file or one of our recordings."""
    return (has_pictures(path) and not is_camera(path)) or is_recording(path)


def estimate_poses(path: Path) -> PoseFile:
    """Everyone in the footage, numbered as `run` numbers them."""
    from stream.sources.local import File, Replay

    return collect_poses(File(path, Needs(pictures=False), Replay(), mirrored=False))


def cached_poses(paths: Sequence[Path], progress: Progress) -> dict[Path, PoseFile]:
    """`estimate_poses` for each file, on all cores, and only once for the same content."""
    files = {path: cache_file("poses", path, _code()) for path in paths}
    found = {}
    for path, file in files.items():
        with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile):
            found[path] = _load(file)
    if new := [path for path in paths if path not in found]:
        whole, tick = [path.absolute() for path in new], progress("Finding poses")
        estimates = spread(estimate_poses, whole, tick, threads=True, shared=whole)
        for path, poses in zip(new, estimates, strict=True):
            found[path] = poses
            try:
                _store(files[path], poses)
            except OSError as error:
                log.warning(
                    "%s: its poses cannot be kept in %s (%s); set ACTIONSTREAM_CACHE to another "
                    "folder", path, files[path].parent, error.strerror,
                )  # fmt: skip
        trim("poses", set(files.values()), _CACHE_BYTES)
    for path in paths:
        if not found[path].tracks:
            log.warning("%s: no pose was found in it; people may be too small or hidden", path)
    return found


def actor_alone(poses: PoseFile) -> PoseFile:
    """The person who is seen longest, as person 0 in every frame; or everyone, if that is close.

    A tracker gives a new number to whoever comes back, so tracks that take turns are joined.
    """
    axes = poses.tracks[0].joints.shape[2] if poses.tracks else 2
    joints = np.full((len(poses.times), len(JOINTS), axes), np.nan, np.float32)
    pixels, seen = joints[..., :2].copy(), np.zeros(len(poses.times), dtype=bool)
    rival = 0
    for track in sorted(map(_while_seen, poses.tracks), key=lambda track: -len(track.times)):
        rows = np.searchsorted(poses.times, track.times)
        if seen[rows].any():
            rival = max(rival, len(rows))
        else:
            joints[rows], seen[rows] = track.joints, True
            pixels[rows] = np.nan if track.pixels is None else track.pixels
    if rival > _RIVAL_SHARE * seen.sum():
        return poses
    placed = all(track.pixels is not None for track in poses.tracks)
    return PoseFile(poses.times, (Track(poses.times, joints, 0, pixels if placed else None),))


def _while_seen(track: Track) -> Track:
    seen = np.isfinite(track.joints).any(axis=(1, 2))
    pixels = None if track.pixels is None else track.pixels[seen]
    return Track(track.times[seen], track.joints[seen], track.person, pixels)


@cache
def _code() -> str:
    """What else decides the poses. The estimator's code has its weights' checksums."""
    files = sorted(Path(stream.sources.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def _store(file: Path, poses: PoseFile) -> None:
    arrays: dict[str, NDArray[Any]] = {
        "times": poses.times,
        "people": np.array([one.person for one in poses.tracks]),
    }
    for track in poses.tracks:
        arrays |= {f"times {track.person}": track.times, f"joints {track.person}": track.joints}
        if track.pixels is not None:
            arrays[f"pixels {track.person}"] = track.pixels
    with storing(file) as stored:
        np.savez(stored, **arrays)  # type: ignore[arg-type]


def _load(file: Path) -> PoseFile:
    with file.open("rb") as stored, np.load(stored) as arrays:
        tracks = tuple(
            Track(arrays[f"times {n}"], arrays[f"joints {n}"], n, arrays.get(f"pixels {n}"))
            for n in arrays["people"].tolist()
        )
        poses = PoseFile(arrays["times"], tracks)
    with suppress(OSError):
        file.touch()
    return poses
