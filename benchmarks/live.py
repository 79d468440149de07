"""Frames a second held, and the time from capture to result, on a paced 640x480 stream.

uv run python -m benchmarks.live VIDEO [--model M]... [--seconds 30] [--record FILE]

A publisher process plays the start of VIDEO to and fro at 30 frames/s, in place of a camera's
driver. All that follows is the real live path: newest shot, poses, private bus, workers.
"""

import itertools
import multiprocessing
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

import stream
from stream.bus import FrameSubscriber
from stream.bus.address import Address, private_address
from stream.cli.options import Models
from stream.core.events import Event
from stream.core.source import EVERYTHING, Flow, Source
from stream.live import Runner
from stream.live.recorder import Recorder
from stream.online.engine import Recogniser
from stream.sources.cameras.live import newest_shots
from stream.sources.cameras.shot import Shot, Shots
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch
from stream.sources.video_file import read_video

WIDTH, HEIGHT, RATE = 640, 480, 30
HELD_FRAMES = 150
WARM_UP = 3.0  # seconds


class PacedVideo(Source):
    live = True

    def __init__(self, video: Path) -> None:
        super().__init__(str(video))
        frames = itertools.islice(read_video(video), HELD_FRAMES)
        self._pictures = [letterbox(frame.image) for frame in frames]

    def flow(self) -> Flow:
        sight = Sight(Stopwatch(), mirrored=False)
        for shot in newest_shots(self.name, self._shots):
            yield sight.frame(shot, self.needs)

    def _shots(self) -> Shots:
        began = time.monotonic()
        for number, picture in enumerate(itertools.cycle(self._pictures + self._pictures[::-1])):
            time.sleep(max(0.0, began + number / RATE - time.monotonic()))
            yield Shot(picture)


def letterbox(image: np.ndarray) -> np.ndarray:
    scale = min(WIDTH / image.shape[1], HEIGHT / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale)
    return np.pad(image, ((0, HEIGHT - image.shape[0]), (0, WIDTH - image.shape[1]), (0, 0)))


def serve(video: Path, address: Address) -> None:
    stream.publish(PacedVideo(video), address)


class Timed:
    """Notes when each frame was captured, and when it reached and left a recogniser."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser, self.needs, self.finish = recogniser, recogniser.needs, recogniser.finish
        self.arrived: list[tuple[float | None, float]] = []
        self.done: list[tuple[float | None, float]] = []
        self.people: list[int] = []

    def check(self, frame: stream.Frame, source: str) -> None:
        self._recogniser.check(frame, source)
        self.arrived.append((frame.captured, time.time()))
        self.people.append(len(frame.skeletons))

    def push(self, frame: stream.Frame, source: str) -> list[Event]:
        events = self._recogniser.push(frame, source)
        self.done.append((frame.captured, time.time()))
        return events


def show(name: str, times: list[tuple[float | None, float]], since: float) -> None:
    captured, done = np.array([row for row in times if row[0] >= since]).T
    rate = (len(captured) - 1) / (captured[-1] - captured[0])
    spread = np.percentile(1000 * (done - captured), [50, 90, 99, 100])
    print(f"{name:24}{rate:9.1f}" + "".join(f"{value:8.1f}" for value in spread))


def main(
    video: Path,
    models: Models,
    seconds: float = 30.0,
    record: Annotated[Path | None, typer.Option(help="Also record, with pictures.")] = None,
) -> None:
    engine = stream.Engine(*map(stream.load_model, models))
    engine.recognisers = timed = [Timed(each) for each in engine.recognisers]
    first = timed[0].arrived

    def is_over() -> bool:
        return not publisher.is_alive() or (bool(first) and time.time() > since() + seconds)

    def since() -> float:
        return first[0][1] + WARM_UP

    with tempfile.TemporaryDirectory() as folder:
        address = private_address(folder)
        spawn = multiprocessing.get_context("spawn")
        publisher = spawn.Process(target=serve, args=(video, address), daemon=True)
        publisher.start()
        source = FrameSubscriber(address)
        observers = [Recorder({source.name: record}, EVERYTHING)] if record else []
        with Runner(*observers) as runner, closing(runner.run([(source, engine)], is_over)) as run:
            events = sum(1 for _ in run)
        publisher.kill()

    print(f"{np.mean(timed[0].people):.1f} people a frame, {events} events")
    print(f"{'ms from capture to':24}{'frames/s':>9}{'p50':>8}{'p90':>8}{'p99':>8}{'max':>8}")
    show("the engine (baseline)", first, since())
    for model, each in zip(models, timed, strict=True):
        show(f"the result of {Path(model).stem}", each.done, since())


if __name__ == "__main__":
    typer.run(main)
