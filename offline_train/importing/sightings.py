"""From any tool's rows of keypoints to our joints, axes, units and people."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from offline_train.importing.hints import METRES, Hints
from offline_train.importing.layouts import Layout
from stream.core.arrays import Doubles, Floats, Ints
from stream.core.axes import inhuman_limb
from stream.core.errors import InputError
from stream.core.skeleton import JOINTS, MIRRORED_JOINTS, Track
from stream.sources.pose_file import PoseFile
from stream.sources.pose_order import MAX_UNNUMBERED, check_count, frame_times
from stream.sources.pose_rows import MAX_COORDINATE, Confidence, is_person_number


def our_joints(
    path: Path, points: Doubles, confidence: Doubles | None, layout: Layout, hints: Hints
) -> Floats:
    """Poses (N, 16, 2 or 3) from a tool's `points` (N, count, 2 or 3). NaN is missing."""
    order = np.array(layout.order)
    joints = points[:, order, : 3 if layout.unit else 2]
    lost = (order < 0) | ~(np.abs(joints) < MAX_COORDINATE).all(axis=2) | (joints == 0).all(axis=2)
    if confidence is not None:
        lost |= Confidence().doubtful(confidence[:, order])
    joints[lost] = np.nan
    if layout.unit:
        joints *= np.array(layout.signs) * METRES[hints.unit or layout.unit]
        _check_stature(path, joints, hints.unit or layout.unit)
    elif not lost.all() and np.nanmedian(np.abs(joints)) < 1.5:
        if hints.size is None:
            raise InputError(
                f"{path}: coordinates are fractions of a picture whose shape it does not give; say "
                "the video's upright width and height, like --size 1280x720"
            )
        lowest = -1 if np.nanmedian(joints, axis=(0, 1)).min() < 0 else 0  # a centred scale
        joints[((joints < lowest) | (joints > 1)).any(axis=2)] = np.nan  # guessed, as out of view
        joints *= hints.size
    return joints.astype(np.float32)


def gather(path: Path, times: Doubles, joints: Floats, people: Doubles | None = None) -> PoseFile:
    """Tracks from rows in any order. A row without joints is a frame, perhaps of nobody.

    People are tracked unless every row has a number. Of one person's rows at one time, the first
    is kept.
    """
    rows = np.argsort(times, kind="stable")
    rows = rows[np.isfinite(joints[rows]).any(axis=(1, 2))]
    if people is not None and is_person_number(people[rows]).all():
        numbers = people[rows].astype(np.int64)
    else:
        numbers = _tracked(path, times[rows], joints[rows])
        rows, numbers = rows[numbers >= 0], numbers[numbers >= 0]
    everyone, counts = np.unique(numbers, return_counts=True)
    check_count(path, len(everyone))
    by_person, tracks = rows[np.argsort(numbers, kind="stable")], []
    for person, count, end in zip(everyone.tolist(), counts, counts.cumsum(), strict=True):
        own = by_person[end - count : end]
        own = own[np.unique(times[own], return_index=True)[1]]
        tracks.append(Track(times[own], joints[own], person))
    return PoseFile(frame_times(path, times), tuple(tracks))


def unmirrored(poses: PoseFile) -> PoseFile:
    """The poses that a tracker would have found, had its pictures not been mirror images."""

    def turned(track: Track) -> Track:
        joints = track.joints[:, MIRRORED_JOINTS]
        joints[..., 0] *= -1
        return replace(track, joints=joints)

    return PoseFile(poses.times, tuple(map(turned, poses.tracks)))


def from_zero(poses: PoseFile) -> PoseFile:
    def shifted(times: Doubles) -> Doubles:
        return np.asarray(times - poses.times[0]).round(6)

    tracks = []
    for track in poses.tracks:
        times, rows = np.unique(shifted(track.times), return_index=True)  # rounding may join two
        tracks.append(Track(times, track.joints[rows], track.person))
    return PoseFile(np.unique(shifted(poses.times)), tuple(tracks))


def with_empty_frames(poses: PoseFile) -> list[Track]:
    """The tracks, with each frame that is in none of them as an empty row of the first."""
    nobody = Track(poses.times[:0], np.empty((0, len(JOINTS), 2), np.float32))
    first, *others = poses.tracks or [nobody]
    elsewhere = np.concatenate([nobody.times, *(track.times for track in others)])
    times = np.union1d(first.times, np.setdiff1d(poses.times, elsewhere))
    joints = np.full((len(times), *first.joints.shape[1:]), np.nan, np.float32)
    joints[np.searchsorted(times, first.times)] = first.joints
    return [Track(times, joints, first.person), *others]


def _tracked(path: Path, times: Doubles, joints: Floats) -> Ints:
    """A number for each row, or -1 where an estimator has found one body for the second time."""
    moments, starts, counts = np.unique(times, return_index=True, return_counts=True)
    if len(moments) == len(times):  # as in a pose file, people who never meet are one
        return np.zeros(len(times), np.int64)
    from stream.sources.tracker import Tracker, coincide

    if counts.max() > MAX_UNNUMBERED:
        raise InputError(
            f"{path}: {counts.max():,} people at {moments[counts.argmax()]:.2f} s, over the limit "
            f"of {MAX_UNNUMBERED} at once; give each frame its own time or number"
        )
    numbers, tracker = np.full(len(times), -1), Tracker()
    for time, start, end in zip(moments, starts, starts + counts, strict=True):
        earlier, later = start + _pairs(end - start)
        doubles = later[coincide(joints[earlier], joints[later])]
        rows = np.delete(np.arange(start, end), doubles - start)
        numbers[rows] = tracker.update(time, list(joints[rows]))
    return numbers


@cache
def _pairs(count: int) -> Ints:
    return np.array(np.triu_indices(count, 1))


def _check_stature(path: Path, joints: Doubles, unit: str) -> None:
    if (limb := inhuman_limb(joints)) is not None:
        raise InputError(
            f"{path}: read in {unit}, its limbs are {limb:.3g} m long; give positions in space, "
            f"not in a picture, and say their unit with --unit {'|'.join(METRES)}"
        )
