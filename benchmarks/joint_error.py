"""How far the webcam path's joints are from the truth, for one, two and four people.

uv run python -m benchmarks.joint_error [VIDEO...]

Each scene is run again with no optical flow, so that the network sees every frame. The people are
rendered mannequins, whose true joints are known, or else those in the videos, for whom the error is
the distance from that second run.
"""

import sys
from collections.abc import Sequence
from unittest.mock import patch

import numpy as np

from benchmarks.stand_ins.mannequins import placed, project, render
from stream.core.frame import Needs
from stream.sources.blazepose import keyframe
from stream.sources.cameras.shot import Shot
from stream.sources.performer import ROUTINES, perform, routine
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch
from stream.sources.video_file import video_shots

FRAMES, SETTLING = 210, 30
PLACES = {1: [0.0], 2: [-0.7, 0.7], 4: [-1.5, -0.5, 0.5, 1.5]}

Poses = Sequence[np.ndarray]  # (people, 16, 2) for each frame, in pixels


def scene(places: list[float]) -> tuple[list[Shot], Poses]:
    """Shots at 30 frames/s, and their true poses."""
    tracks = [
        perform(routine(name, seed=seed), seed=seed, duration=FRAMES / 30)
        for seed, name in enumerate(ROUTINES)
    ]
    poses = np.array(
        [
            [placed(track.joints[frame], x, 3.2) for track, x in zip(tracks, places, strict=False)]
            for frame in range(FRAMES)
        ]
    )
    return [Shot(render(each)[0], time=n / 30) for n, each in enumerate(poses)], [*project(poses)]


def estimate(shots: list[Shot]) -> Poses:
    sight = Sight(Stopwatch(), mirrored=False)
    frames = (sight.frame(shot, Needs()) for shot in shots)
    return [np.array([skeleton.joints for skeleton in frame.skeletons]) for frame in frames]


def errors(found: Poses, truths: Poses) -> np.ndarray:
    """Each joint's distance from that of the nearest true person."""
    nearest = []
    for poses, truth in zip(found, truths, strict=True):
        for pose in poses if len(truth) else ():
            distances = np.linalg.norm(truth - pose, axis=2)
            nearest.append(distances[np.nansum(distances, axis=1).argmin()])
    return np.array(nearest)


def compare(name: str, shots: list[Shot], truths: Poses | None = None) -> None:
    ours = estimate(shots)
    with patch.object(keyframe, "LIFETIME", 0):
        plain = estimate(shots)
    for title, found in ((name[-24:], ours), ("  with no flow", plain)):
        people = np.mean([len(each) for each in found[SETTLING:]])
        median, far = np.nanpercentile(errors(found, truths or plain), (50, 90))
        print(f"{title:24}{people:7.2f}{median:10.2f}{far:8.2f}", flush=True)


def main(videos: list[str]) -> None:
    print(f"{'':24} people  error px  p90 px")
    for video in videos:
        compare(video, list(video_shots(video)))
    for count, places in () if videos else PLACES.items():
        compare(f"{count} rendered", *scene(places))


if __name__ == "__main__":
    main(sys.argv[1:])
