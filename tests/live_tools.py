"""What the tests of the live path share."""

import json
import os
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import Future

import cv2
import numpy as np
import pytest

import stream
from stream.core.frame import Needs
from stream.sources.performer import Cue, perform, routine

TIMEOUT = 120  # only ever reached by a hang


def require(condition, reason):
    """Skips the test without it, except in CI, which must have everything."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def background(function, *args, **kwargs):
    """Like an executor's `submit`, but a call that hangs cannot keep pytest from exiting."""
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_until_steady(count, least=1):
    """The value at which `count()` stops rising, once it has reached `least`."""
    wait_until(lambda: count() >= least)
    seen = 0
    while seen < count():
        seen = count()
        time.sleep(0.3)
    return seen


class Processes:
    """Starts programs, and leaves none running."""

    def __init__(self):
        self.started = []

    def __call__(self, *args, **options):
        return self.python("-m", "stream.cli", *args, **options)

    def python(self, *args, prefix=(), **options):
        return self.program(*prefix, sys.executable, *args, **options)

    def program(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        self.started.append(subprocess.Popen([*map(str, args)], **options))
        return self.started[-1]

    def close(self):
        for process in self.started:
            with process:
                process.kill()


def output(process):
    out, err = process.communicate(timeout=2 * TIMEOUT)
    assert process.returncode == 0, err
    return out


def records(process):
    return [json.loads(line) for line in output(process).splitlines()]


def refusal(process):
    out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 1 and not out
    [line] = err.strip().splitlines()
    return line


def frames_of(track, pictures=None):
    """A performer's frames, with noise of the shape `pictures` if that is given."""
    rng = np.random.default_rng(0)
    return [
        stream.Frame(
            float(time),
            (stream.Skeleton(joints),),
            rng.integers(0, 256, pictures, np.uint8) if pictures else None,
            number,
        )
        for number, (time, joints) in enumerate(zip(track.times, track.joints, strict=True))
    ]


def sparring(pictures=None):
    return frames_of(perform(routine("sparring", seed=500), seed=500), pictures)


def half_a_wave(pictures=None):
    """Frames that stop while the wave is under way."""
    return frames_of(
        perform([Cue("wave", ("left_arm",), 0.5, 2.7)], seed=1, duration=2.2), pictures
    )


def write_video(path, frames=30):
    rng = np.random.default_rng(0)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(frames):
        writer.write(rng.integers(0, 256, (48, 64, 3), np.uint8))
    writer.release()
    return path


class Checksums:
    """A recogniser of pictures whose events tell exactly which ones it was given."""

    needs = Needs(poses=False, pictures=True)

    def __init__(self, work=lambda frame: None):
        self.work, self.sum, self.numbers = work, 0, []

    def check(self, frame, source):
        if frame.image is None:
            raise stream.InputError(f"{source}: has no pictures")

    def push(self, frame, source):
        self.work(frame)
        self.numbers.append(frame.number)
        self.sum = zlib.crc32(frame.image.tobytes(), self.sum)
        common = {"source": source, "model": "sums", "time": frame.time, "score": 1.0, "id": 1}
        found = {"label": str(self.sum), "start": 0.0, "end": frame.time}
        return [stream.Detection(**common, **found, boxes=((frame.number, 0, 0, 1, 1),))]

    def finish(self):
        self.sum = 0
        return []


def engine_with(model, detector, *, alone=False):
    engine = stream.Engine(model)
    engine.recognisers = [detector] if alone else [*engine.recognisers, detector]
    engine.needs = Needs(poses=not alone, pictures=True)
    return engine


def in_step(items, engine):
    """A live source's items, none so soon that the engine's first recogniser would skip a frame."""
    recogniser, taken = engine.recognisers[0], threading.Semaphore(0)
    push = recogniser.push
    recogniser.push = lambda *args: taken.release() or push(*args)
    for item in items:
        yield item
        assert not isinstance(item, stream.Frame) or taken.acquire(timeout=TIMEOUT)


def pushed(engine, frames, source=""):
    engine.source = source
    return [event for frame in frames for event in engine.push(frame)] + engine.finish()


def by_model(events):
    """Order is promised only within a model."""
    return sorted(events, key=lambda event: event.model)
