"""The whole video detector on one core, beside Farneback flow alone at 320x240.

uv run python -m benchmarks.video_speed MODEL VIDEO...

The videos are joined and written at 640x480 and 30 frames/s. Everything is timed in turn.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import stream
from benchmarks.speed import COMMAND, command, over_the_bus, seconds
from stream.sources.video_file import read_video


def join(videos: list[str], path: Path) -> list[stream.Frame]:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for video in videos:
        for frame in read_video(video):
            writer.write(cv2.resize(frame.image, (640, 480)))
    writer.release()
    return list(read_video(path))


def push_times(engine: stream.Engine, frames: list[stream.Frame]) -> np.ndarray:
    marks = [time.perf_counter()]
    for frame in frames:
        engine.push(frame)
        marks.append(time.perf_counter())
    engine.finish()
    return np.diff(marks)


def main(model: str, videos: list[str], file: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # the commands inherit it
    cv2.setNumThreads(1)
    frames = join(videos, file)
    small = [
        cv2.resize(cv2.cvtColor(f.image, cv2.COLOR_BGR2GRAY), (320, 240)) for f in frames[:101]
    ]

    def farneback() -> None:
        for before, after in pairwise(small):
            cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0)

    engine = stream.Engine(stream.load_model(model))
    baseline = seconds(farneback) / (len(small) - 1)
    spans = np.min([push_times(engine, frames) for _ in range(3)], axis=0)
    print(f"{len(frames)} frames, {len(engine.recognisers[0].model.actions)} classes")
    for name, span in {
        "Farneback alone": baseline,
        "Engine.push": spans.mean(),
        "Engine.push, 99th percentile": np.percentile(spans, 99),
        "run FILE, with start-up": seconds(lambda: command("run", file, "--model", model))
        / len(frames),
        "publish and run, with start-up": seconds(lambda: over_the_bus(file, model)) / len(frames),
    }.items():
        print(f"{name:32} {span * 1000:6.2f} ms a frame  {span / baseline:5.2f} x")
    run = subprocess.Popen([*COMMAND, "run", file, "--model", model], stdout=subprocess.DEVNULL)
    peak = 0
    while run.poll() is None:  # getrusage would count the frames that this process holds
        status = Path(f"/proc/{run.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) if status else peak
        time.sleep(0.05)
    print(f"run FILE peaks at {peak >> 10} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2:], Path(folder) / "joined.mp4")
