"""The webcam path beside the bare landmark network, for one, two and four people.

uv run python -m benchmarks.cameras

The path is everything from a 640x480 picture to the bundled pose model's events. The bare network
is the maker's file as it comes, run once for each person on a crop that is already there. The two
take turns, on one core. The people are rendered mannequins, so their true joints are known.
"""

import time

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

import stream
from benchmarks.figure import placed, project, render
from stream.core.frame import Needs
from stream.sources.blazepose.weights import LANDMARKS, read_weights
from stream.sources.cameras.shot import Shot
from stream.sources.performer import ROUTINES, perform, routine
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch

FRAMES, SETTLING, TURN = 210, 30, 15
PLACES = {1: [0.0], 2: [-0.7, 0.7], 4: [-1.5, -0.5, 0.5, 1.5]}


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


def measure(places: list[float], bare: Interpreter) -> str:
    shots, truths = scene(places)
    sight, engine = Sight(Stopwatch(), mirrored=False), stream.Engine(stream.load_model("pose"))
    ours, theirs, found, errors = [], [], [], []
    for number, (shot, truth) in enumerate(zip(shots, truths, strict=True)):
        began = time.perf_counter()
        frame = sight.frame(shot, Needs())
        engine.push(frame)
        ours.append(time.perf_counter() - began)
        found.append(len(frame.skeletons))
        for skeleton in frame.skeletons:
            distances = np.linalg.norm(truth - skeleton.joints, axis=2)
            errors.extend(distances[np.nansum(distances, axis=1).argmin()])
        if number % TURN == 0:  # in bursts, so that neither finds the cache cold each time
            began = time.perf_counter()
            for _ in range(TURN):
                bare.invoke()
            theirs.append((time.perf_counter() - began) / TURN * len(places))
    mean, tail = np.mean(ours[SETTLING:]), np.percentile(ours[SETTLING:], 99)
    return (
        f"{len(places):6}{np.mean(found[SETTLING:]):7.2f}{np.nanmedian(errors):10.1f}"
        f"{1000 * mean:9.1f}{1000 * tail:8.1f}{1000 * np.mean(theirs):9.1f}"
        f"{mean / np.mean(theirs):8.2f}x"
    )


def main() -> None:
    cv2.setNumThreads(1)
    bare = Interpreter(model_content=read_weights(LANDMARKS), num_threads=1)
    bare.allocate_tensors()
    bare.tensor(bare.get_input_details()[0]["index"])()[:] = 0.5
    print("people  found  error px  mean ms  p99 ms  bare ms    ratio")
    for places in PLACES.values():
        print(measure(places, bare))


if __name__ == "__main__":
    main()
