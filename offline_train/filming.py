"""Back from a recording's track to the pictures in which it was found."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from offline_train.parallel import each
from offline_train.progress import Progress
from offline_train.recording import Recording
from stream.core.frame import Frame, Needs
from stream.core.skeleton import Skeleton
from stream.hierarchy.flow_descriptor import FLOW_SHAPE
from stream.sources.opening import open_source

log = logging.getLogger(__name__)


def filmed_frames(recording: Recording) -> Iterator[Frame]:
    """The recording's person alone, in whatever pictures its file has."""
    track = recording.track
    rows = {time: row for row, time in enumerate(track.times.tolist())}
    for frame in open_source(recording.name, Needs(poses=False)):
        if (row := rows.get(frame.time)) is not None:
            pixels = None if track.pixels is None else track.pixels[row]
            yield Frame(
                frame.time, (Skeleton(track.joints[row], track.person, pixels),), frame.image
            )


def anchored(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Path]]:
    """The recordings and their files, by absolute paths, for workers in folders of their own."""
    files = [Path(one.name).absolute() for one in recordings]
    pairs = zip(recordings, files, strict=True)
    return [replace(one, name=str(file)) for one, file in pairs], files


def with_flow(recording: Recording) -> Recording:
    """The recording with the flow around its joints, unless it has no pictures."""
    track = recording.track
    if track.flow is not None or track.pixels is None:
        return recording
    from stream.hierarchy.joint_flow import JointFlow

    meter, flow = JointFlow(), np.zeros((len(track.times), *FLOW_SHAPE), np.float32)
    for frame in filmed_frames(recording):
        if frame.image is None:
            return recording
        flow[track.times.searchsorted(frame.time)] = meter.push(frame)[track.person]
    return replace(recording, track=replace(track, flow=flow))


def flow_for_training(
    recordings: Sequence[Recording], wanted: bool, progress: Progress
) -> list[Recording]:
    """The recordings, all with flow if that is wanted and possible, and otherwise all without."""
    if wanted and any(one.track.pixels is not None for one in recordings):
        recordings = list(each(with_flow, recordings, progress("Measuring flow")))
    blind = [one for one in recordings if one.track.flow is None]
    if wanted and not blind:
        return list(recordings)
    if wanted and len(blind) < len(recordings):
        log.warning(
            "%s: has no pictures, so the model learns from poses alone; to use the pictures of "
            "the others, leave out the files that have none",
            blind[0].name,
        )
    return [replace(one, track=replace(one.track, flow=None)) for one in recordings]
