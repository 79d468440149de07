"""The poses in a dataset's videos, whose labels were written without knowing tracker numbers."""

import logging
from pathlib import Path

import numpy as np

from stream.core.frame import Needs
from stream.core.skeleton import JOINTS, Track
from stream.sources.pose_file import PoseFile
from stream.sources.tracks import collect_poses
from stream.sources.vision import watch

_RIVAL_SHARE = 0.5  # of the actor's frames, from which somebody else is no passer-by

log = logging.getLogger(__name__)


def estimate_poses(path: Path) -> PoseFile:
    """Everyone in the video, numbered as `run` numbers them."""
    log.info("%s: estimating poses", path)
    poses = collect_poses(watch(path, lambda: Needs(pictures=False)))
    if not poses.tracks:
        log.warning("%s: no pose was found in it; people may be too small or hidden", path)
    return poses


def actor_alone(poses: PoseFile) -> PoseFile:
    """The person who is seen longest, as person 0 in every frame; or everyone, if that is close.

    A tracker gives a new number to whoever comes back, so tracks that take turns are joined.
    """
    axes = poses.tracks[0].joints.shape[2] if poses.tracks else 2
    joints = np.full((len(poses.times), len(JOINTS), axes), np.nan, np.float32)
    seen = np.zeros(len(poses.times), dtype=bool)
    rival = 0
    for track in sorted(poses.tracks, key=lambda track: -len(track.times)):
        rows = np.searchsorted(poses.times, track.times)
        if seen[rows].any():
            rival = max(rival, len(rows))
        else:
            joints[rows], seen[rows] = track.joints, True
    if rival > _RIVAL_SHARE * seen.sum():
        return poses
    return PoseFile(poses.times, (Track(poses.times, joints),))
