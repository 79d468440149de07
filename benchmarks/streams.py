"""Long test streams, joined from a dataset's recordings by plain cuts.

Nothing here is shared with training's montage, so the model has not been tuned to these joins.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from offline_train import Interval, Recording
from stream.core.skeleton import Track


def join(recordings: Sequence[Recording], *, pause: float = 0.0) -> tuple[Recording, list[float]]:
    """One stream, and the time at which each recording ends in it.

    A clip without intervals becomes one interval. In a pause, the person keeps the pose on each
    side of the cut for half the time.
    """
    times, poses, intervals, ends, clock = [], [], [], [], 0.0
    for each in recordings:
        track = each.track
        period = float(np.median(np.diff(track.times)))
        held = round(pause / 2 / period)
        margin = period * np.arange(1, held + 1)
        shift = clock + held * period - track.times[0]
        times += [
            np.r_[track.times[0] - margin[::-1], track.times, track.times[-1] + margin] + shift
        ]
        poses += [np.pad(track.joints, [(held, held), (0, 0), (0, 0)], "edge")]
        whole = Interval(each.activity or "", track.times[0], track.times[-1] + period)
        own = [whole] if each.intervals is None else each.intervals
        intervals += [replace(i, start=i.start + shift, end=i.end + shift) for i in own]
        ends.append(float(track.times[-1] + shift))
        clock = times[-1][-1] + period
    track = Track(np.concatenate(times), np.concatenate(poses))
    return Recording("joined", track, tuple(intervals)), ends


def single_actions(recording: Recording) -> list[Recording]:
    """The recording, cut midway between each interval and the next."""
    track, intervals = recording.track, recording.intervals or ()
    cuts = [-np.inf, *((a.end + b.start) / 2 for a, b in pairwise(intervals)), np.inf]
    pieces = []
    for interval, (start, stop) in zip(intervals, pairwise(cuts), strict=True):
        frames = (start <= track.times) & (track.times < stop)
        if frames.sum() > 1:
            piece = Track(track.times[frames], track.joints[frames])
            pieces.append(replace(recording, track=piece, intervals=(interval,), activity=None))
    return pieces


def shuffled_by_subject(recordings: Sequence[Recording]) -> list[list[Recording]]:
    rng = np.random.default_rng(0)
    subjects = sorted({each.subject or "" for each in recordings})
    groups = [[each for each in recordings if (each.subject or "") == s] for s in subjects]
    return [[group[i] for i in rng.permutation(len(group))] for group in groups]
