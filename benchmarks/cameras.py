"""The webcam path beside the bare landmark network, for one, two and four people.

uv run python -m benchmarks.cameras [VIDEO...]

The path is everything from a 640x480 picture to the bundled pose model's events. The bare network
is the maker's file as it comes, run once for each person on a crop that is already there. The two
take turns, on one core, and times are CPU time. Each scene is run again with no optical flow, so
that the network sees every frame. The people are rendered mannequins, whose true joints are known,
or else those in the videos, for whom the error is the distance from that second run.
"""

import sys
import time
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

import stream
from benchmarks.figure import placed, project, render
from stream.core.frame import Needs
from stream.sources.blazepose import keyframe
from stream.sources.blazepose.weights import LANDMARKS, read_weights
from stream.sources.cameras.shot import Shot
from stream.sources.performer import ROUTINES, perform, routine
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch
from stream.sources.video_file import video_shots

FRAMES, SETTLING, TURN = 210, 30, 15
PLACES = {1: [0.0], 2: [-0.7, 0.7], 4: [-1.5, -0.5, 0.5, 1.5]}


class Run(NamedTuple):
    poses: list[np.ndarray]  # (people, 16, 2) for each frame
    seconds: list[float]  # for each frame, once settled
    bare: float  # seconds for one run of the network

    def errors(self, truths: list[np.ndarray]) -> np.ndarray:
        """Each joint's distance from that of the nearest true person."""
        found = []
        for poses, truth in zip(self.poses, truths, strict=True):
            for pose in poses if len(truth) else ():
                distances = np.linalg.norm(truth - pose, axis=2)
                found.append(distances[np.nansum(distances, axis=1).argmin()])
        return np.array(found)

    def row(self, name: str, truths: list[np.ndarray]) -> str:
        people = np.mean([len(each) for each in self.poses[SETTLING:]])
        median, far = np.nanpercentile(self.errors(truths), (50, 90))
        mean, tail = np.mean(self.seconds), np.percentile(self.seconds, 99)
        bare = self.bare * max(people, 1)
        return (
            f"{name[-24:]:24}{people:7.2f}{median:10.2f}{far:8.2f}{1000 * mean:9.1f}"
            f"{1000 * tail:8.1f}{1000 * bare:9.1f}{mean / bare:8.2f}x"
        )


def scene(places: list[float]) -> tuple[list[Shot], np.ndarray]:
    """Shots at 30 frames/s, and the true pixels (frames, people, 16, 2)."""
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
    return [Shot(render(each)[0], time=n / 30) for n, each in enumerate(poses)], project(poses)


def run(shots: list[Shot], bare: Interpreter) -> Run:
    sight, engine = Sight(Stopwatch(), mirrored=False), stream.Engine(stream.load_model("pose"))
    poses, ours, theirs = [], [], []
    for number, shot in enumerate(shots):
        began = time.process_time()
        frame = sight.frame(shot, Needs())
        engine.push(frame)
        ours.append(time.process_time() - began)
        poses.append(np.array([skeleton.joints for skeleton in frame.skeletons]))
        if number % (2 * TURN) == 0:  # in bursts, so that neither finds the cache cold each time
            began = time.process_time()
            for _ in range(TURN):
                bare.invoke()
            theirs.append((time.process_time() - began) / TURN)
    return Run(poses, ours[SETTLING:], float(np.mean(theirs)))


def compare(name: str, shots: list[Shot], truths: np.ndarray | None, bare: Interpreter) -> None:
    ours = run(shots, bare)
    with patch.object(keyframe, "LIFETIME", 0):
        plain = run(shots, bare)
    reference = plain.poses if truths is None else list(truths)
    print(ours.row(name, reference), plain.row("  with no flow", reference), sep="\n", flush=True)


def main(videos: list[str]) -> None:
    cv2.setNumThreads(1)
    bare = Interpreter(model_content=read_weights(LANDMARKS), num_threads=1)
    bare.allocate_tensors()
    bare.tensor(bare.get_input_details()[0]["index"])()[:] = 0.5
    print(f"{'':24} people  error px  p90 px  mean ms  p99 ms  bare ms    ratio")
    for video in videos:
        compare(video, list(video_shots(video)), None, bare)
    for count, places in () if videos else PLACES.items():
        compare(f"{count} rendered", *scene(places), bare)


if __name__ == "__main__":
    main(sys.argv[1:])
