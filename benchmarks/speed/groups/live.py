"""Both bundled models on a live 640x480 stream: the frames held, and the time to each result.

A process plays a video to and fro at 30 frames/s, in place of a camera's driver. All that follows
is the real live path: newest shot, poses, private bus, workers.
"""

import multiprocessing
import time
from collections import deque
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import stream
from benchmarks.speed.baselines import pose_network
from benchmarks.speed.bench import Bench
from benchmarks.speed.groups.webcam import CROWDS, NETWORK
from benchmarks.speed.inputs import RATE, pictures_of
from benchmarks.speed.table import BUS, Comparison, Row, duration
from stream.bus import FrameSubscriber
from stream.bus.address import Address, private_address
from stream.core.events import Event
from stream.core.source import Flow, Source
from stream.live import Runner
from stream.online.engine import Recogniser
from stream.sources.cameras.live import newest_shots
from stream.sources.cameras.shot import Shot, Shots
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch

_MODELS = "pose", "video"
_SETTLING, _SECONDS = 1.5, 5


def both_models(bench: Bench) -> Iterator[Row]:
    bench.require("camera")
    network = pose_network()
    for people in CROWDS:
        timed = _watch(bench, bench.mannequins(people).path, bench.scaled(_SECONDS))
        for model, each in zip(_MODELS, timed, strict=True):
            captured, done = np.array(each.times).T
            settled = captured > captured[0] + _SETTLING
            median, tail = map(duration, np.percentile((done - captured)[settled], [50, 99]))
            held = 1 / np.diff(captured[settled]).mean()
            feature = f"both models live, capture to the {model} model's result"
            against = Comparison(feature, f"{people} in view", NETWORK, duration(people * network))
            yield against.row(BUS, median, f"99th percentile {tail.text}, {held:.1f} frames/s")


class _Timed:
    """Notes when each frame was captured, and when a recogniser was done with it."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self.times: list[tuple[float | None, float]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._recogniser, name)

    def push(self, frame: stream.Frame, source: str) -> list[Event]:
        events = self._recogniser.push(frame, source)
        self.times.append((frame.captured, time.time()))
        return events


def _watch(bench: Bench, video: Path, seconds: float) -> list[_Timed]:
    engine = stream.Engine(*map(stream.load_model, _MODELS))
    engine.recognisers = timed = [_Timed(each) for each in engine.recognisers]
    address, times = private_address(str(bench.scratch)), timed[0].times
    camera = multiprocessing.get_context("spawn").Process(target=_serve, args=(video, address))

    def is_over() -> bool:
        watched = times[-1][1] - times[0][1] if times else 0
        return watched > _SETTLING + seconds or not camera.is_alive()

    camera.start()
    try:
        with Runner() as runner:
            deque(runner.run([(FrameSubscriber(address), engine)], is_over), maxlen=0)
    finally:
        camera.kill()
        camera.join()
    return timed


def _serve(video: Path, address: Address) -> None:
    stream.publish(_PacedVideo(video), address)


class _PacedVideo(Source):
    live = True

    def __init__(self, video: Path) -> None:
        super().__init__(str(video))
        self._pictures = list(pictures_of(video))

    def flow(self) -> Flow:
        sight = Sight(Stopwatch(), mirrored=False)
        for shot in newest_shots(self.name, self._shots):
            yield sight.frame(shot, self.needs)

    def _shots(self) -> Shots:
        began = time.monotonic()
        for number, picture in enumerate(cycle(self._pictures + self._pictures[::-1])):
            time.sleep(max(0.0, began + number / RATE - time.monotonic()))
            yield Shot(picture)
